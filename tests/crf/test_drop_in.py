import pytest

import crosslu as cl

X = [[{"word": "to"}, {"word": "oslo"}], [{"word": "to"}, {"word": "lima"}]] * 3
y = [["O", "B-city"]] * 6


@pytest.mark.parametrize("algorithm", ["lbfgs", "l2sgd", "ap", "pa", "arow"])
def test_takes_sklearn_crfsuites_calls(algorithm):
    crf = cl.CRF(algorithm, verbose=True).fit(X=X, y=y, X_dev=X[:1], y_dev=y[:1])
    assert (crf.dev_score_, sorted(crf.tagger_.labels())) == (1, ["B-city", "O"])
    assert crf.tagger_.tag(X[0]) == y[0]
    assert crf.fit(X, y).dev_score_ is None


def test_a_dev_set_needs_its_labels():
    with pytest.raises(cl.InputError, match="both X_dev and y_dev"):
        cl.CRF().fit(X, y, X_dev=X)


def test_predictions_compare_with_rows_of_equal_and_of_unequal_length():
    crf = cl.CRF().fit(X, y)
    assert (crf.predict(X) == y).all()
    assert (crf.predict(X[:1]) != ["O", "O"]).tolist() == [[False, True]]
    assert (crf.predict([X[0], X[0][:1]]) == [y[0], ["B-city"]]).tolist() == [True, False]
    assert crf.predict(X)[0] == y[0]

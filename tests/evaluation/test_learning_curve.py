import pytest
from sklearn.pipeline import make_pipeline

import crosslu as cl
from tests.toy import mirrored, toy_corpus


def test_the_best_model_is_fitted_on_fewer_labelled_rows(tmp_path):
    train, more, test = toy_corpus(), mirrored(*toy_corpus(40, 1)), mirrored(*toy_corpus(30, 2))
    weak = make_pipeline(cl.WindowFeatures(), cl.CRF(c2=1e4))
    given = {"weak": weak, "good": cl.JointTagger()}, train, {"xx": test}
    curve = cl.compare(*given, labelled=more, keep=tmp_path).learning_curve
    assert [point[:3] for point in curve] == [("good", "xx", n) for n in (0, 5, 10, 20, 40)]
    unported = cl.slot_f1(test[1], cl.JointTagger().fit(*train).predict(test[0]))
    assert curve[0].scores["slot_f1"] == pytest.approx(unported)
    assert unported < curve[2].scores["slot_f1"] <= curve[4].scores["slot_f1"]
    assert cl.compare(*given, labelled=more, keep=tmp_path).learning_curve == curve


def test_rows_that_no_model_or_test_would_use_are_refused():
    models, train = {"crf": cl.JointTagger()}, toy_corpus()
    with pytest.raises(cl.InputError, match="needs a test set"):
        cl.compare(models, train, labelled=train)
    with pytest.raises(cl.InputError, match="add a SelfTraining"):
        cl.compare(models, train, unlabelled=["hello"])

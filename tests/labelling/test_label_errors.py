import pytest
from sklearn.pipeline import make_pipeline

import crosslu as cl
from tests.toy import toy_corpus


def planted():
    """Return a corpus with a wrong intent, a dropped span and a shifted edge, and the truth."""
    X, truth = toy_corpus(200)
    y, first = list(truth), {}
    for row, u in enumerate(X):
        if X.count(u) == 1:
            first.setdefault(u.tokens[0], row)
    a, b, c = first["book"], first["will"], first["get"]
    y[a] = cl.Frame(y[a].tags, "alarm")
    y[b] = cl.Frame([tag if "day" in tag else "O" for tag in y[b].tags], y[b].intent)
    y[c] = cl.Frame(["O", "O", "B-goal", "I-goal", *y[c].tags[4:]], y[c].intent)
    return X, y, truth, {a, b, c}


def test_planted_mistakes_come_first_with_the_right_labels():
    X, y, truth, rows = planted()
    suspects = cl.find_label_errors(cl.JointTagger(), X, y)
    assert {suspect.row for suspect in suspects[:3]} == rows
    assert all((s.given, s.suggested) == (y[s.row], truth[s.row]) for s in suspects[:3])


def test_a_pipeline_judges_typed_texts_by_their_slots():
    X, y, _, rows = planted()
    texts, tags = [" ".join(u.tokens).upper() for u in X], [list(frame.tags) for frame in y]
    suspects = cl.find_label_errors(make_pipeline(cl.WindowFeatures(), cl.CRF()), texts, tags)
    assert {suspect.row for suspect in suspects[:2]} < rows


def test_copies_do_not_vouch_for_each_other_and_open_tags_are_no_mistakes():
    X, y, _, rows = planted()
    X, y = X + [X[min(rows)]] * 5, y + [y[min(rows)]] * 5
    sound = next(row for row in range(200) if row not in rows)
    y[sound] = cl.Frame([None] * len(X[sound]))
    found = [suspect.row for suspect in cl.find_label_errors(cl.JointTagger(), X, y)]
    assert set(range(200, 205)) <= set(found)
    assert sound not in found


def test_too_few_rows_are_refused():
    with pytest.raises(cl.InputError, match="lower cv"):
        cl.find_label_errors(cl.JointTagger(), ["a"], [["O"]])

from itertools import pairwise, product

import pytest

import crosslu as cl
from crosslu.core.tags import allowed_transitions, respell
from crosslu.core.validation import check_labels
from crosslu.utils import optional


@pytest.mark.parametrize(
    ("scheme", "prefixes"), [("bio", "BI"), ("bioes", "BIES"), ("bilou", "BILU")]
)
def test_the_allowed_transitions_admit_just_the_valid_sequences(scheme, prefixes):
    labels = ["O"] + [f"{prefix}-{name}" for prefix in prefixes for name in "ab"]
    moves, first, last = allowed_transitions(labels)
    for path in (p for n in (1, 2, 3) for p in product(range(len(labels)), repeat=n)):
        tags = [labels[k] for k in path]
        is_allowed = (
            first[path[0]] and last[path[-1]] and all(moves[step] for step in pairwise(path))
        )
        assert is_allowed == (tags == respell(tags, scheme))


def test_weight_and_group_are_outside_equality():
    assert cl.Frame(["O"], weight=2, group=1) == cl.Frame(("O",)) != cl.Frame(["O"], "intent")
    assert (
        len(
            {
                cl.Utterance(["a"], columns={"c": ["x"]}),
                cl.Utterance(("a",), columns={"c": ("x",)}),
            }
        )
        == 1
    )


def test_labels_that_are_no_spans_have_no_scheme():
    assert check_labels([["NN", "S-BAR", "O"]], [3]).scheme is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: cl.Utterance("a b"), "list of tokens"),
        (lambda: cl.Utterance(["a", 1]), "must be a string, got 1"),
        (lambda: cl.Utterance(["a"], text="a", offsets=[(0, 2)]), "outside"),
        (lambda: cl.Utterance(["a"], columns={"pos": []}), "1 tokens but 0"),
        (lambda: cl.Frame([0]), "a tag must be"),
        (lambda: cl.Frame([], weight=float("nan")), "weight"),
        (lambda: check_labels([["O"], ["O"]], [1, 1], [1, -1]), "row 1"),
    ],
)
def test_values_check_themselves(make, message):
    with pytest.raises(cl.InputError, match=message):
        make()


def test_a_missing_extra_names_the_install_command(monkeypatch):
    monkeypatch.setattr(optional, "find_spec", lambda name: None)
    with pytest.raises(ImportError, match=r'pip install "\.\[neural\]"'):
        optional.require("torch", "BLSTMCRF")

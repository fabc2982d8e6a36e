import random
from itertools import product

import numpy as np
import pytest

import crosslu as cl
from crosslu.align import hmm
from crosslu.align.lexical import _JUMPS
from crosslu.core.tags import respell


def links_between(aligner, source, target):
    source, target = source.split(), target.split()
    return [(source[i], target[j]) for i, j in aligner.align([source], [target])[0]]


def test_strings_align_across_reordering_inflection_and_replacement():
    found = links_between(
        cl.StringAligner(),
        "cancel cheap flights for tomorrow now",
        "annul Flight cheaper for morning now",
    )
    assert dict(found) == {
        "cancel": "annul",
        "cheap": "cheaper",
        "flights": "Flight",
        "for": "for",
        "tomorrow": "morning",
        "now": "now",
    }


def test_neighbours_tell_equal_words_apart():
    source, target = ["new", "york", "to", "new", "delhi"], ["new", "delhi", "to", "new", "york"]
    assert cl.StringAligner().align([source], [target]) == [
        [(0, 3), (1, 4), (2, 2), (3, 0), (4, 1)]
    ]


def cipher_corpus(rng, n):
    """Each word has a translation unlike it, and the first two swap places."""
    sources = [[f"s{k}x" for k in rng.sample(range(30), rng.randint(3, 7))] for _ in range(n)]
    targets = [[chr(0x4E00 + int(word[1:-1])) for word in [s[1], s[0], *s[2:]]] for s in sources]
    return sources, targets


def test_a_lexicon_is_learned_from_parallel_text():
    rng = random.Random(0)
    aligner = cl.LexicalAligner().fit(*cipher_corpus(rng, 400))
    sources, targets = cipher_corpus(rng, 50)
    assert aligner.align(sources, targets) == [
        [(0, 1), (1, 0), *((k, k) for k in range(2, len(s)))] for s in sources
    ]
    assert links_between(aligner, "s1x unseen s2x Quito", "quito 丁 nuevo 丂") == [
        ("s1x", "丁"),
        ("unseen", "nuevo"),
        ("s2x", "丂"),
        ("Quito", "quito"),
    ]


@pytest.mark.parametrize("aligner", [cl.StringAligner(), cl.LexicalAligner()])
def test_a_pair_aligns_the_same_in_any_batch(aligner):
    rng = random.Random(1)
    sources, targets = (
        [rng.choices(["a", "ab", "abc", "b", "É", ""], k=rng.randrange(6)) for _ in range(60)]
        for _ in range(2)
    )
    aligner.fit(sources[:20], targets[:20])
    assert aligner.align(sources, targets) == [
        aligner.align([s], [t])[0] for s, t in zip(sources, targets, strict=True)
    ]
    assert aligner.align([], []) == []
    with pytest.raises(cl.InputError, match="Row 0 has 2,001 tokens"):
        aligner.align([["a"] * 2001], [["a"]])


@pytest.mark.parametrize(("n_states", "n_steps"), [(1, 1), (3, 4), (7, 3)])
def test_the_hmm_equals_enumeration(n_states, n_steps):
    emissions = np.random.default_rng(0).random((n_states, n_steps))

    def jump(a, b):
        weights = [
            _JUMPS[k - a + hmm.REACH] if abs(k - a) <= hmm.REACH else _JUMPS[-1]
            for k in range(n_states + 2)
        ]
        return weights[b] / sum(weights)

    expected, total = np.zeros_like(emissions), 0
    for path in product(range(n_states + 1), repeat=n_steps):  # 0 is "emitted by nothing".
        chance, position = 1.0, 0
        for t, state in enumerate(path):
            chance *= jump(position, state) * emissions[state - 1, t] if state else 0.1
            position = state or position
        chance *= jump(position, n_states + 1)
        total += chance
        expected += chance * (np.array(path) == np.arange(1, n_states + 1)[:, None])
    sizes = np.array([0, emissions.size]), np.array([n_states]), np.array([n_steps])
    np.testing.assert_allclose(
        hmm.link_probabilities(emissions.ravel(), *sizes, True, _JUMPS, 0.1),
        expected.ravel() / total,
    )
    np.testing.assert_allclose(
        hmm.link_probabilities(emissions.T.ravel(), *sizes, False, _JUMPS, 0.1),
        expected.T.ravel() / total,
    )


@pytest.mark.parametrize(
    ("tags", "links", "expected"),
    [
        ("B-c I-c I-c", [(0, 4), (1, 2), (2, 0)], "B-c I-c I-c I-c I-c"),
        ("B-a B-a", [(0, 1), (1, 0)], "B-a B-a"),
        ("B-a I-a B-b", [(0, 0), (1, 1), (2, 1)], "B-a B-b"),
        ("B-a I-a O O O", [(0, 0), (1, 1), (2, 2), (3, 3), (4, 4), (1, 5)], "B-a I-a O O O O"),
        ("B-a O", [(1, 0)], "O"),
        ("S-a B-b E-b", [(0, 2), (1, 0), (2, 1)], "B-b I-b B-a"),
        ("DET NOUN", [(0, 1), (1, 0)], "NOUN DET"),
    ],
)
def test_projection(tags, links, expected):
    moved = cl.project(cl.Frame(tags.split(), "i", 2.0, "g"), links, len(expected.split()))
    assert (moved, moved.weight, moved.group) == (cl.Frame(expected.split(), "i"), 2.0, "g")


def test_projection_is_valid_for_any_links_and_keeps_unknown_labels_unknown():
    rng = random.Random(0)
    for _ in range(500):
        frame, n = (
            cl.Frame(rng.choices(["O", "B-a", "I-a", "B-b", "I-b"], k=rng.randint(1, 6))),
            rng.randint(1, 6),
        )
        moved = cl.project(
            frame,
            [(i, j) for i in range(len(frame.tags)) for j in range(n) if rng.random() < 0.3],
            n,
        )
        assert list(moved.tags) == respell(moved.tags, "bio")
        assert len(moved.spans) <= len(frame.spans)
    assert cl.project([None, "B-a", "O"], [(0, 2), (1, 1), (2, 0)], 3).tags == ("O", "B-a", None)
    with pytest.raises(cl.InputError, match="outside"):
        cl.project(["O"], [(0, 1)], 1)


def test_a_cognate_parts_two_words_that_always_occur_together():
    sources = [f"{word} low priority".split() for word in ("open", "close", "find", "show")]
    targets = [f"{word} prioridad baja".split() for word in ("abre", "cierra", "busca", "muestra")]
    aligner = cl.LexicalAligner().fit(sources, targets)
    assert aligner.align(sources[:1], targets[:1]) == [[(0, 0), (1, 2), (2, 1)]]

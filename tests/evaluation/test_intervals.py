"""The intervals' coverage and the test's error rate, by simulation. ``pytest -s`` shows them."""

import numpy as np
import pytest

import crosslu as cl
from crosslu.evaluation import intervals
from crosslu.metrics.frames import row_ratios
from tests.toy import toy_corpus

TRIALS = 400


def accuracy(rng, n, p):
    return np.column_stack([rng.random(n) < p, np.ones(n)])


def spans(rng, gold, p):
    """Each gold span is found with chance p, or else replaced by a wrong one half the time."""
    right = rng.binomial(gold, p)
    return np.column_stack([2 * right, gold + right + rng.binomial(gold - right, 0.5)])


def coverage(draw, truth):
    rng = np.random.default_rng(0)
    found = [intervals.estimate(*draw(rng)) for _ in range(TRIALS)]
    print("coverage", share := np.mean([e.low <= truth <= e.high for e in found]))
    return share


@pytest.mark.parametrize(("n", "p"), [(30, 0.97), (100, 0.5), (700, 0.98)])
def test_coverage_of_an_accuracy(n, p):
    assert 0.92 <= coverage(lambda rng: ([accuracy(rng, n, p)], np.arange(n)), p) <= 0.995


@pytest.mark.parametrize("n", [40, 900])
def test_coverage_of_f1_where_a_rows_errors_come_together(n):
    def draw(rng):
        return [spans(rng, rng.poisson(2, n), rng.beta(2, 0.5, n))], np.arange(n)

    assert 0.92 <= coverage(draw, 1.6 / 1.9) <= 0.98


def test_coverage_where_groups_of_rows_or_seeds_vary():
    def grouped(rng):
        return [accuracy(rng, 40, 0.7).repeat(10, axis=0)], np.arange(40).repeat(10)

    def seeded(rng):
        return [accuracy(rng, 500, rng.normal(0.7, 0.05)) for _ in range(3)], np.arange(500)

    assert 0.92 <= coverage(grouped, 0.7) <= 0.98
    assert 0.92 <= coverage(seeded, 0.7) <= 0.99


def test_the_paired_test_keeps_its_level_and_finds_a_small_steady_gain():
    rng, units = np.random.default_rng(0), np.arange(500)

    def share_found(gain):
        found = []
        for _ in range(TRIALS):
            shared = accuracy(rng, 500, 0.8)
            first, second = shared.copy(), shared.copy()
            first[:50], second[:50] = accuracy(rng, 50, 0.5 + 10 * gain), accuracy(rng, 50, 0.5)
            found.append(intervals.difference([first], [second], units).p < 0.05)
        print("found", np.mean(found))
        return np.mean(found)

    assert share_found(0) <= 0.075
    assert share_found(0.03) > 0.8


def test_equal_and_perfect_scores():
    perfect, units = [np.ones((20, 2))], np.arange(20)
    assert intervals.difference(perfect, perfect, units)[::3] == (0, 1)
    assert intervals.estimate(perfect, units) == (1, pytest.approx(0.883, abs=0.01), 1)
    assert intervals.holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])


def test_the_rows_ratios_add_up_to_the_metrics():
    X, y = toy_corpus(80, seed=1)
    y = [cl.Frame([None, *f.tags[1:]], f.intent if k % 3 else None, k % 4) for k, f in enumerate(y)]
    predicted = cl.JointTagger().fit(*toy_corpus(4)).predict(X)
    ratios = row_ratios(y, predicted)
    assert list(ratios) == ["slot_f1", "intent_accuracy", "frame_accuracy"]
    for name, parts in ratios.items():
        assert 0 < intervals.ratio(parts) == pytest.approx(getattr(cl, name)(y, predicted))

import numpy as np
import pytest
from numpy.testing import assert_allclose

from crosslu.chain import Chain, lattice
from crosslu.chain.rowwise import RowSolver
from crosslu.core.tags import allowed_transitions
from tests.oracle import Enumerated


def draw(rng, n_labels, lengths, scale=1.0, forbid=0.0, dtype=np.float32):
    def values(*shape):
        drawn = (rng.normal(size=shape) * scale).astype(dtype)
        drawn[rng.random(shape) < forbid] = -np.inf
        return drawn

    chain = Chain(values(n_labels, n_labels), values(n_labels), values(n_labels))
    return chain, values(sum(lengths), n_labels), np.cumsum([0, *lengths])


def solve_rows(chain, scores, offsets):
    return RowSolver(chain.transitions, chain.start, chain.end).solve(scores, offsets)


def counts_of(posterior, weights):
    counts = np.zeros((posterior.marginals.shape[1],) * 2)
    posterior.add_transition_counts(weights, counts)
    return counts


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("scale", [1, 20, 10_000])
@pytest.mark.parametrize("forbid", [0, 0.3])
@pytest.mark.parametrize("n_labels", [1, 2, 4])
def test_everything_equals_enumeration(n_labels, forbid, scale, dtype):
    rng = np.random.default_rng(n_labels)
    chain, scores, offsets = draw(rng, n_labels, rng.integers(0, 6, 37), scale, forbid, dtype)
    posterior, best = chain.posterior(scores, offsets), chain.viterbi(scores, offsets)
    paths, totals = chain.nbest(scores, offsets, 7)
    best_totals = chain.path_scores(scores, offsets, best)
    log_z, steps, exact = solve_rows(chain, scores, offsets)
    weights, counts = rng.normal(size=37), np.zeros((n_labels, n_labels))
    for row, tokens in enumerate(map(slice, offsets[:-1], offsets[1:], strict=False)):
        truth = Enumerated(scores[tokens], chain.transitions, chain.start, chain.end)
        counts += weights[row] * truth.pairs.sum(axis=0)
        assert_allclose(posterior.log_z[row], truth.log_z, atol=1e-5)
        assert_allclose(posterior.marginals[tokens], truth.marginals, atol=1e-5)
        if dtype == np.float32:
            assert_allclose(log_z[row], truth.log_z, atol=1e-5)
            assert_allclose(steps.cells[0, tokens, :n_labels], truth.marginals, atol=1e-5)
        if dtype == np.float32 and row not in exact:
            _, before, after = steps.cells[:, tokens, :n_labels]
            pairs = before[:, :, None] * steps.moves[:n_labels, :n_labels] * after[:, None]
            assert_allclose(pairs, truth.pairs, atol=1e-5)
        if truth.log_z == -np.inf:
            assert (best[tokens] == -1).all()
        else:
            assert_allclose([truth.total(best[tokens]), best_totals[row]], truth.totals.max())
        ranked = np.sort(truth.totals[truth.totals > -np.inf])[::-1][:7]
        found = {tuple(path): truth.total(path) for path in paths[: len(ranked), tokens]}
        assert_allclose(list(found.values()), ranked)
        assert_allclose(totals[row], [*ranked, *[-np.inf] * (7 - len(ranked))])
    assert_allclose(counts_of(posterior, weights), counts, atol=1e-4)


@pytest.mark.parametrize("n_slots", [4, 8, 16, 35])
@pytest.mark.parametrize("prefixes", ["BI", "BIES"])
def test_float32_equals_float64_under_tag_constraints(n_slots, prefixes):
    labels = ["O"] + [f"{p}-{slot}" for slot in range(n_slots) for p in prefixes]
    rng = np.random.default_rng(n_slots)
    chain, scores, offsets = draw(rng, len(labels), rng.integers(1, 12, 20))
    scores *= 4
    parts = chain.transitions, chain.start, chain.end
    for values, allowed in zip(parts, allowed_transitions(labels), strict=True):
        values[~allowed] = -np.inf
    fast, exact = chain.posterior(scores, offsets), chain.posterior(scores.astype(float), offsets)
    assert (len(fast.log_rows), len(exact.log_rows)) == (0, 20)
    assert_allclose(fast.log_z, exact.log_z, atol=1e-5)
    assert_allclose(fast.marginals, exact.marginals, atol=1e-5)
    assert (fast.marginals[exact.marginals == 0][: len(labels) // 4] == 0).all()
    log_z, steps, in_logs = solve_rows(chain, scores, offsets)
    assert not in_logs
    assert_allclose(log_z, exact.log_z, atol=1e-5)
    assert_allclose(steps.cells[0, :-1, : len(labels)], exact.marginals, atol=1e-5)
    weights = rng.normal(size=20)
    assert_allclose(counts_of(fast, weights), counts_of(exact, weights), atol=1e-5)
    assert (chain.viterbi(scores, offsets) == chain.viterbi(scores.astype(float), offsets)).all()


def test_a_path_that_underflows_and_then_wins_is_not_lost():
    chain = Chain(np.where(np.eye(2), 0, -np.inf).astype(np.float32))
    scores = np.array([[0, -30]] * 5 + [[-30, 0]] * 6 + [[0, 1]], np.float32)
    posterior = chain.posterior(scores, np.array([0, 11, 12]))
    assert list(posterior.log_rows) == [0] == list(solve_rows(chain, scores, np.r_[0, 11, 12])[2])
    assert_allclose(posterior.log_z[0], -150)
    assert_allclose(posterior.marginals[:11, 1], 1)


@pytest.mark.parametrize("poison", [np.nan, np.inf])
def test_a_score_that_is_no_number_spoils_its_own_row_only(poison):
    chain, scores, offsets = draw(np.random.default_rng(0), 5, [3, 4, 2])
    clean = chain.posterior(scores, offsets)
    scores[4, 2] = poison
    spoilt = chain.posterior(scores, offsets)
    assert not np.isfinite(spoilt.log_z[1])
    assert np.isfinite(solve_rows(chain, scores, offsets)[0]).tolist() == [True, False, True]
    assert (spoilt.log_z[[0, 2]] == clean.log_z[[0, 2]]).all()
    assert (chain.viterbi(scores, offsets) < 0).tolist() == [False] * 3 + [True] * 4 + [False] * 2


def test_a_row_too_long_for_a_block_is_solved_alone(monkeypatch):
    chain, scores, offsets = draw(np.random.default_rng(0), 5, [3, 40])
    expected = chain.posterior(scores, offsets)
    monkeypatch.setattr(lattice, "_MAX_CELLS", 200)
    posterior = chain.posterior(scores, offsets)
    assert list(posterior.log_rows) == [1]
    assert_allclose(posterior.marginals, expected.marginals, atol=1e-6)


def test_n_best_of_equal_paths_are_distinct():
    paths, totals = Chain(np.zeros((3, 3))).nbest(np.zeros((200, 3)), np.array([0, 200]), 50)
    assert len({tuple(path) for path in paths}) == 50
    assert (totals == 0).all()

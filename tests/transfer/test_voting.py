import itertools
import math
import random

import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.core.tags import Span, spell_spans
from crosslu.transfer import ballots
from crosslu.transfer.ballots import elect_spans
from tests.toy import Mirror, mirrored, toy_corpus

X, y = toy_corpus(200)
TAGGER = make_pipeline(cl.WindowFeatures(), cl.CRF())

RULES = ballots.VotingRules()


def ballot(weight, spans, n=5, intent=None, sure=None):
    frame = cl.Frame(spell_spans(spans, n), intent)
    return weight, [cl.Hypothesis(frame, 1.0, [spans[span] for span in frame.spans], sure)]


@pytest.mark.parametrize("seed", range(30))
def test_the_ranking_is_that_of_all_sets_of_spans(seed):
    rng = random.Random(seed)
    n = rng.randint(1, 5)
    drawn = [Span(rng.choice("ab"), *sorted(rng.sample(range(n + 1), 2))) for _ in range(6)]
    votes = [(span, 6 * rng.random()) for span in dict.fromkeys(drawn)]
    scores = {}
    for size in range(len(votes) + 1):
        for some in itertools.combinations(sorted(votes, key=lambda v: v[0].start), size):
            if all(a.end <= b.start for (a, _), (b, _) in itertools.pairwise(some)):
                total = sum(p / 6 - RULES.threshold for _, p in some)
                scores[tuple(span for span, _ in some)] = math.exp(RULES.sharpness * total)
    ranked = ballots.elect_spans(
        [ballot(1 / 6, dict([vote]), n) for vote in votes], "bio", 4, RULES
    )
    best = sorted(scores, key=scores.get, reverse=True)[:4]
    assert [tuple(h.frame.spans) for h in ranked] == best
    assert [h.probability for h in ranked] == pytest.approx(
        [scores[s] / sum(scores.values()) for s in best]
    )


def test_confidence_decides_between_overlapping_spans_and_intents():
    votes = [
        ballot(0.25, {Span("a", 0, 2): 0.9, Span("b", 4, 5): 0.5}, intent="x", sure=0.4),
        ballot(0.25, {Span("a", 0, 2): 1.0}, intent="y", sure=0.9),
        ballot(0.5, {Span("a", 1, 3): 0.9}),
    ]
    (best,) = ballots.elect_spans(votes, "bioes", 1, RULES)
    assert (best.frame.tags, best.span_confidences) == (("B-a", "E-a", "O", "O", "O"), (0.475,))
    assert ballots.elect_intents(votes) == [("y", 0.45), ("x", 0.2)]


@pytest.mark.parametrize("strategy", ["vote", "train", "test"])
def test_each_strategy_ports_a_model(strategy):
    model = cl.make_ported(Mirror(), "xx", strategy=strategy).fit(X, y)
    assert model.score(*mirrored(*toy_corpus(30, seed=1))) == model.score(X, y) == 1


def test_members_are_searched_by_name():
    voting = cl.VotingTagger([("crf", TAGGER), ("joint", cl.JointTagger())], weights=[1, 0])
    search = GridSearchCV(voting, {"crf__crf__c2": [1e4, 0.1]}, cv=2).fit(X, y)
    assert search.best_params_ == {"crf__crf__c2": 0.1}
    assert voting.set_params(joint=TAGGER).get_params()["joint__crf__c2"] == 0.1


def test_labels_that_are_no_spans_are_voted_by_token():
    tags = [["long" if len(token) > 4 else "short" for token in u.tokens] for u in X]
    assert list(cl.VotingTagger([TAGGER, cl.JointTagger()]).fit(X, tags).predict(X)) == tags


@pytest.mark.parametrize(
    ("estimators", "weights"),
    [([], None), (TAGGER, None), ([("a", TAGGER)] * 2, None), ([TAGGER], [1, 2]), ([TAGGER], [-1])],
)
def test_bad_parameters(estimators, weights):
    with pytest.raises(cl.InputError):
        cl.VotingTagger(estimators, weights).fit(X, y)


def test_a_span_takes_no_translation_from_a_model_that_doubts_it():
    frame = cl.Frame(["B-level"])
    for confidence, expected in (0.004, None), (0.6, "low"):
        own = cl.Hypothesis(frame, 0.99, [0.99])
        translated = cl.Hypothesis(frame, confidence, [confidence], None, ["low"])
        (best,) = elect_spans([(0.5, [own]), (0.5, [translated])], "bio", 1, RULES)
        assert best.span_translations == (expected,)


def test_a_shared_runner_up_wins():
    rankings = [[("a", 0.55), ("c", 0.45)], [("b", 0.55), ("c", 0.45)]]
    votes = [(0.5, [cl.Hypothesis(cl.Frame([]), 1.0, []).with_intents(r)]) for r in rankings]
    assert ballots.elect_intents(votes) == [("c", 0.45), ("a", 0.275), ("b", 0.275)]

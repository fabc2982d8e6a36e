"""A fitted model's confidences on a test set."""

from collections.abc import Sequence

from crosslu.core.frame import Frame
from crosslu.core.protocols import Model, Texts
from crosslu.core.ranking import IntentRanking
from crosslu.metrics.confidence_report import ConfidenceReport, confidence_report
from crosslu.tagger.inference import nbest, taggers_in


def judge(model: Model, X: Texts, y: Sequence[Frame]) -> tuple[list[Frame], ConfidenceReport]:
    """Return the best frames, and the report of their confidences.

    A row is off topic if it has the model's ``off_topic`` intent, or one that the model lacks.
    """
    ranked = nbest(model, X, 1)
    lists = {IntentRanking.of(best.intent_ranking).names for best, *_ in ranked}
    known = {name for names in lists for name in names}
    unknown = {frame.intent for frame in y} - known if known else set()
    named = {getattr(tagger, "off_topic", None) for tagger in taggers_in(model)}
    off_topic = [name for name in unknown | named if name is not None]
    return [best.frame for best, *_ in ranked], confidence_report(y, ranked, off_topic=off_topic)

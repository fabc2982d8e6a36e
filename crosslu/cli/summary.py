"""What can be told of a fitted model."""

from typing import Any

from crosslu.crf.fitted import FittedCRF
from crosslu.intents.joint import JointTagger
from crosslu.tagger.inference import taggers_in, unwrap
from crosslu.transfer.multistyle import MultiStyle
from crosslu.transfer.self_training import SelfTraining
from crosslu.transfer.translate_test import TranslateTest


def _outline(model: Any) -> str:
    tagger = unwrap(model)[1]
    name, inner = type(tagger).__name__, list(map(_outline, tagger.children()))
    return f"{name}({', '.join(inner)})" if len(inner) > 1 else " > ".join([name, *inner])


def describe(model: Any, n_features: int = 0) -> dict[str, Any]:
    """Return a summary as JSON, with the first feature CRF's strongest features for each label."""
    taggers = list(taggers_in(model))
    summary: dict[str, Any] = {"model": _outline(model)}
    summary["labels"] = len(taggers[-1].classes_)
    summary["has_intents"] = taggers[0].has_intents_
    for tagger in taggers:
        if isinstance(tagger, TranslateTest):
            summary["languages"] = [tagger.primary_, *tagger.aligners_]
        if isinstance(tagger, MultiStyle):
            summary.setdefault("augmentation", []).extend(map(str, tagger.reports_))
        if isinstance(tagger, JointTagger) and tagger.encoder_ is not None:
            summary["needs"] = "the encoder extra"
        if isinstance(tagger, SelfTraining):
            summary["logs"] = f"learned from {tagger.n_kept_:,} of {tagger.n_messages_:,} messages"
        for name in ("c2_", "best_score_", "best_epoch_"):
            if hasattr(tagger, name):
                summary.setdefault(name[:-1], getattr(tagger, name))
        if n_features and isinstance(tagger, FittedCRF) and "features" not in summary:
            summary["features"] = tagger.top_features(n_features)
    return summary

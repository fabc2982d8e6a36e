"""The models that the command line builds, and what it tells of a fitted one."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sklearn.pipeline import make_pipeline

import crosslu as cl
from crosslu.core.errors import InputError
from crosslu.crf.joint import default_tagger
from crosslu.inference import unwrap

_C2S = (0.03, 0.1, 0.3, 1.0, 3.0)


def make_model(
    kind: str,
    *,
    search: bool,
    to: Sequence[str],
    translator: str,
    vectors: Path | None,
    seed: int,
) -> Any:
    """Return an unfitted model; with ``to``, one that translates its input (He et al. 2013)."""
    if kind == "blstm":
        if search:
            raise InputError("--search is for --model crf. A BLSTM stops early on held-out rows.")
        model = cl.BLSTMCRF(vectors=vectors, random_state=seed)
    else:
        if vectors is not None:
            raise InputError("--vectors is for --model blstm.")
        features, crf = default_tagger()
        model = cl.JointTagger(
            make_pipeline(features, cl.CRFCV(_C2S, margin=crf.margin) if search else crf)
        )
    if not to:
        return model
    if translator != "apertium" and not Path(translator).is_file():
        raise InputError(
            f"--translator must be apertium or a file of translations, got {translator!r}."
        )
    mt = cl.ApertiumTranslator() if translator == "apertium" else cl.TableTranslator(translator)
    return cl.TranslateTest(
        cl.MultiStyle(model, [cl.RoundTrip(mt, code) for code in to]), mt, languages=to
    )


def taggers_in(model: Any) -> Iterator[Any]:
    """Yield a fitted model's taggers, from the outermost in."""
    while model is not None:
        tagger = unwrap(model)[1]
        yield tagger
        model = getattr(tagger, "estimator_", None) or getattr(tagger, "tagger_", None)


def describe(model: Any, n_features: int = 0) -> dict[str, Any]:
    """Return a summary as JSON, with a feature CRF's ``n_features`` strongest for each label."""
    taggers = list(taggers_in(model))
    summary: dict[str, Any] = {"model": " > ".join(type(tagger).__name__ for tagger in taggers)}
    summary["labels"] = len(taggers[-1].classes_)
    summary["has_intents"] = taggers[0].has_intents_
    for tagger in taggers:
        if hasattr(tagger, "aligners_"):
            summary["languages"] = [tagger.primary_, *tagger.aligners_]
        if hasattr(tagger, "reports_"):
            summary["augmentation"] = list(map(str, tagger.reports_))
        for name in ("c2_", "best_score_", "best_epoch_"):
            if hasattr(tagger, name):
                summary[name[:-1]] = getattr(tagger, name)
        if n_features and hasattr(tagger, "top_features"):
            summary["features"] = tagger.top_features(n_features)
    return summary

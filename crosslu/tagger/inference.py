"""Using a fitted model, also one inside Pipelines and searches."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from crosslu.core.errors import InputError
from crosslu.core.frame import Hypothesis
from crosslu.core.parameters import as_list
from crosslu.core.parse import Parse, Slot
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_rows
from crosslu.tagger.base import BaseTagger
from crosslu.text.inputs import as_utterances
from crosslu.text.splitter import Splitter


def unwrap(model: Any) -> tuple[list[Any], BaseTagger]:
    """Look through fitted Pipelines and searches: return the transformers and the tagger."""
    *transformers, tagger = _steps(model)
    if not isinstance(tagger, BaseTagger):
        check_is_fitted(tagger)
        raise InputError(
            "Wanted a crosslu tagger, or a Pipeline or refitted search that ends in one; "
            f"got {type(tagger).__module__}.{type(tagger).__name__}."
        )
    check_is_fitted(tagger)
    return transformers, tagger


def _steps(model: Any) -> list[Any]:
    if isinstance(model, Pipeline):
        steps = [step for _, step in model.steps if step not in (None, "passthrough")]
        return [inner for step in steps for inner in _steps(step)]
    if not isinstance(model, BaseTagger) and hasattr(model, "best_estimator_"):
        return _steps(model.best_estimator_)
    return [model]


def inner_models(tagger: BaseTagger) -> list[Any]:
    """Return the fitted models that a tagger holds."""
    found = (getattr(tagger, name, []) for name in ("estimator_", "tagger_", "estimators_"))
    return [model for value in found for model in as_list(value)]


def taggers_in(model: Any) -> Iterator[Any]:
    """Yield the crosslu taggers of a fitted model, from the outermost in."""
    tagger = _steps(model)[-1]
    if isinstance(tagger, BaseTagger):
        yield tagger
        for inner in inner_models(tagger):
            yield from taggers_in(inner)


def splitter_of(model: Any) -> Splitter:
    """Return what splits raw text the way that the model's training corpus was split."""
    learned = (step.splitter_ for step in _steps(model) if hasattr(step, "splitter_"))
    return next(learned, Splitter())


def nbest(model: Any, X: Any, n: int) -> list[list[Hypothesis]]:
    """Return the ``n`` most probable frames of each utterance, best first.

    An utterance gets fewer if it has fewer valid tag sequences.
    """
    transformers, tagger = unwrap(model)
    for transformer in transformers:
        X = transformer.transform(X)
    return tagger.hypotheses(X, n)


def parse(model: Any, texts: Any, lang: str | None = None) -> list[Parse]:
    """Return the intent and slots of each text, with offsets and confidences.

    Parameters
    ----------
    model : fitted tagger, Pipeline or search
    texts : sequence of str, token lists or Utterance
    lang : str, optional
        The language of the texts that state none.
    """
    splitter = splitter_of(model)
    rows = as_rows(texts, "texts")
    utterances = as_utterances(
        [splitter.split(row, lang, trim=True) if isinstance(row, str) else row for row in rows]
    )
    if lang is not None:
        utterances = [u if u.lang else replace(u, lang=lang) for u in utterances]
    best = nbest(model, utterances, 1)
    return [_read(u, hypotheses[0]) for u, hypotheses in zip(utterances, best, strict=True)]


def _read(utterance: Utterance, best: Hypothesis) -> Parse:
    text, offsets = utterance.located()
    slots = []
    for k, span in enumerate(best.frame.spans):
        start, end = offsets[span.start][0], offsets[span.end - 1][1]
        confidence = float(best.span_confidences[k])
        translation = best.span_translations[k] if best.span_translations else None
        slots.append(Slot(span.name, text[start:end], start, end, confidence, translation))
    overall = best.probability if best.intent_confidence is None else best.intent_confidence
    return Parse(text, best.frame.intent, float(overall), slots)

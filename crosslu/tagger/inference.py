"""Using a fitted model, also one inside Pipelines and searches."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any

from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from crosslu.core.errors import InputError
from crosslu.core.frame import Hypothesis
from crosslu.core.parameters import check_number
from crosslu.core.parse import Parse, Slot
from crosslu.core.protocols import Model, Texts
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_rows, convert_rows
from crosslu.tagger.base import BaseTagger
from crosslu.tagger.estimator import TextEstimator
from crosslu.text.inputs import Batch
from crosslu.text.reading import Reading
from crosslu.text.speller import Speller
from crosslu.text.splitter import Splitter


def unwrap(model: Model) -> tuple[list[Any], BaseTagger]:
    """Look through fitted Pipelines and searches: return the transformers and the tagger."""
    *transformers, tagger = _steps(model)
    if not isinstance(tagger, BaseTagger):
        check_is_fitted(tagger)
        raise InputError(
            "Wanted a crosslu tagger, or a Pipeline or refitted search that ends in one; "
            f"got {type(tagger).__module__}.{type(tagger).__name__}."
        )
    if not tagger.__sklearn_is_fitted__():
        raise NotFittedError(f"This {type(tagger).__name__} is not fitted yet: call fit first.")
    return transformers, tagger


def _steps(model: Any) -> list[Any]:
    if Pipeline in type(model).__mro__:  # isinstance is slow on an abstract base.
        steps = []
        for _, step in model.steps:
            steps += _steps(step) if step not in (None, "passthrough") else []
        return steps
    if hasattr(model, "best_estimator_") and not isinstance(model, BaseTagger):
        return _steps(model.best_estimator_)
    return [model]


def taggers_in(model: Model) -> Iterator[BaseTagger]:
    """Yield the crosslu taggers of a fitted model, from the outermost in."""
    tagger = _steps(model)[-1]
    if isinstance(tagger, BaseTagger):
        yield tagger
        for inner in tagger.children():
            yield from taggers_in(inner)


def calibrated(
    model: Model, ranked: list[list[Hypothesis]], langs: Sequence[str | None]
) -> list[list[Hypothesis]]:
    """Return what a model states for the hypotheses that it gave under ``uncalibrated``."""
    tagger = unwrap(model)[1]
    for inner in tagger.children()[:1]:
        ranked = calibrated(inner, ranked, langs)
    return ranked if tagger.calibration_ is None else tagger.calibration_.apply(ranked, langs)


def splitter_of(model: Model) -> Splitter:
    """Return what splits raw text the way that the model's training corpus was split."""
    return _learned(model, "splitter_") or Splitter()


def speller_of(model: Model) -> Speller:
    """Return what mends the words that a model does not know."""
    return _learned(model, "speller_") or Speller()


def _learned(model: Model, name: str) -> Any:
    for step in _steps(model):
        if isinstance(step, TextEstimator) and name in vars(step):
            return vars(step)[name]
    return None


def nbest(model: Model, X: Texts, n: int) -> list[list[Hypothesis]]:
    """Return the ``n`` most probable frames of each utterance, best first.

    They differ in their tags. Each has the most probable intent, and the ranking of all intents.

    Parameters
    ----------
    model : tagger, Pipeline or search
        It must be fitted.
    X : sequence of str, token lists or Utterance
        The rows to tag.
    n : int
        An utterance gets fewer if it has fewer valid tag sequences.

    Returns
    -------
    list of list of Hypothesis
        One list for each row.

    See Also
    --------
    parse : The best reading alone, with the slots' values.

    Examples
    --------
    >>> import crosslu as cl
    >>> model = cl.JointTagger().fit(["to oslo"], [["O", "B-city"]])
    >>> cl.nbest(model, ["to oslo"], 2)[0][0].frame.tags
    ('O', 'B-city')
    """
    transformers, tagger = unwrap(model)
    for transformer in transformers:
        X = transformer.transform(X)
    return tagger.hypotheses(X, n)


def parse(
    model: Model,
    texts: Texts,
    lang: str | None = None,
    *,
    now: datetime | None = None,
    accept: float = 0.95,
) -> list[Parse]:
    """Return the intent and slots of each text, with offsets and confidences.

    Parameters
    ----------
    model : tagger, Pipeline or search
        It must be fitted.
    texts : sequence of str, token lists or Utterance
        As people typed them.
    lang : str, optional
        The language of the texts that state none.
    now : datetime, optional
        The user's time, from which a ``ValueResolver`` counts "tomorrow". By default, the clock's.
    accept : float, default=0.95
        The share of in-scope input that is to count as ``understood``. With less, more of the
        off-topic input is turned away.

    Returns
    -------
    list of Parse
        One for each text.

    See Also
    --------
    nbest : Several readings of each text.

    Examples
    --------
    >>> import crosslu as cl
    >>> model = cl.JointTagger().fit(["to oslo"], [cl.Frame(["O", "B-city"], "travel")])
    >>> answer = cl.parse(model, ["To Oslo!"])[0]
    >>> answer.intent, answer.slots[0].value
    ('travel', 'Oslo')
    """
    if not (now is None or isinstance(now, datetime)):
        raise InputError(f"now must be a datetime, or None; got {now!r:.60}.")
    check_number("accept", accept, 0, 1)
    splitter = splitter_of(model)

    def read(row: Any) -> Reading:
        if isinstance(row, str):
            return splitter.reading(row, lang, trim=True)
        given = row if isinstance(row, Utterance) else Utterance(row)
        given = given if given.lang or lang is None else replace(given, lang=lang)
        reading = splitter.reread(given) if splitter.normalises else None
        return reading.within(given) if reading else Reading(given, *given.located())

    readings = convert_rows(as_rows(texts, "texts"), read, "texts")
    best = nbest(model, Batch([reading.utterance for reading in readings], splitter), 1)
    parses = [
        _parse(reading, ranked[0], accept)
        if splitter.has_words(reading.utterance)
        else Parse(reading.text, None, 0.0, [], (), False)
        for reading, ranked in zip(readings, best, strict=True)
    ]
    return unwrap(model)[1].resolve(parses, [r.utterance.lang for r in readings], now)


def _parse(reading: Reading, best: Hypothesis, accept: float) -> Parse:
    text, slots = reading.text, list[Slot]()
    for k, span in enumerate(best.frame.spans):
        start, end = reading.value(span.start, span.end)
        start = max(start, slots[-1].end) if slots else start
        confidence = float(best.span_confidences[k])
        translation = best.span_translations[k] if best.span_translations else None
        slots.append(Slot(span.name, text[start:end], start, end, confidence, translation))
    overall = best.probability if best.intent_confidence is None else best.intent_confidence
    understood = bool(best.familiarity > 1 - accept)
    return Parse(text, best.frame.intent, float(overall), slots, best.intent_ranking, understood)

"""Whole frames from a text classifier and a tagger."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.pipeline import Pipeline, make_pipeline

from crosslu.augment.list_values import ListValues
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.protocols import Model
from crosslu.core.ranking import IntentRanking
from crosslu.core.tags import OUTSIDE
from crosslu.core.utterance import Utterance, with_constant
from crosslu.core.validation import tag_set
from crosslu.crf.cv import CRFCV
from crosslu.crf.estimator import CRF
from crosslu.features.window import WindowFeatures
from crosslu.hub.frozen import ROWS_AT_ONCE, EncoderChoice, FrozenEncoder, chosen_encoder
from crosslu.intents.blend import Blend
from crosslu.intents.classifier import (
    SHARPNESS,
    check_classifier,
    classify,
    default_classifier,
    fit_classifier,
)
from crosslu.persist.registry import register
from crosslu.persist.state import ensure
from crosslu.tagger.calibration.calibration import Calibration, Deferred, uncalibrated
from crosslu.tagger.calibration.twins import calibrate_by_twins, check_off_topic
from crosslu.tagger.estimator import parts_of
from crosslu.tagger.inference import speller_of
from crosslu.tagger.reuse import once_in_a_search
from crosslu.tagger.wrapper import Wrapper
from crosslu.text.inputs import like
from crosslu.utils.consent import Connecting

INTENT_COLUMN = "intent"


def default_tagger(encoder: EncoderChoice = None) -> Pipeline:
    """Return the recipe that did best in held-out tests over several corpora."""
    crf = CRF(c2=0.3, margin=5.0, delta=0.003)  # Its answers settle long before its objective.
    if encoder:
        crf.set_params(c2=0.15, margin=4.0, tie=6.0, all_possible_transitions=True)
    return make_pipeline(WindowFeatures(conditions=(INTENT_COLUMN,)), crf)


@register("JointTagger")
class JointTagger(Connecting, Wrapper):
    """Predicts the intent with a text classifier, and then the slots with a tagger.

    It takes utterances directly. Without intents in ``y`` it fills slots only. Parameters of the
    default parts can be set like any others, as in ``tagger__crf__c2``.

    Parameters
    ----------
    tagger : tagger or Pipeline, optional
        By default ``WindowFeatures(conditions=["intent"])`` and ``CRF(c2=0.3, margin=5,
        delta=0.003)``. With an encoder, it has ``c2=0.15, margin=4, tie=6`` and
        ``all_possible_transitions``. A tagger that names "intent" in its ``conditions`` gets the
        intent as a column.
    classifier : scikit-learn classifier of strings, optional
        By default a linear SVM over TF-IDF of word and character n-grams. It sees each
        utterance's tokens in lower case, with spaces between them.
    encoder : bool, str or path, optional
        A pretrained encoder whose vectors help both parts, most of all on a small corpus. It
        stays frozen. ``True`` is a multilingual MiniLM. "auto" is the larger all-mpnet-base-v2 if
        every row states English as its language, and else the same. Any other string is a name
        on the Hugging Face Hub or a folder. It needs the ``encoder`` extra.
    gazetteers : mapping of str to phrases, optional
        Lookup lists, named after their slots. Their matches are features, and their values are
        put into copies of the training rows, as ``ListValues`` describes.
    patterns : mapping of str to regular expressions, optional
        Their matches are features of the words.
    off_topic : str, optional
        The intent of the rows that are out of scope. A text that gets it is not ``understood``.

    Attributes
    ----------
    tagger_, classifier_ : estimator
        The fitted parts. The second is ``None`` without intents.
    encoder_ : FrozenEncoder or None
        In 8 bits. A model file holds it.
    sharpness_ : float
        Turns the margins of a classifier that gives no probabilities into logits.

    See Also
    --------
    BLSTMCRF, TransformerCRF : The neural taggers.
    make_ported : Carries a tagger into another language.

    Examples
    --------
    >>> y = [Frame(["O", "B-day"], "alarm"), Frame(["O", "B-city"], "weather")]
    >>> JointTagger().fit(["wake monday", "rain oslo"], y).predict(["wake monday"])[0].intent
    'alarm'
    """

    tagger_: Model
    classifier_: Model | Blend | None
    encoder_: FrozenEncoder | None
    passes_intent_: bool
    sharpness_: float

    def __init__(
        self,
        tagger: Model | None = None,
        classifier: Model | None = None,
        encoder: EncoderChoice = None,
        *,
        gazetteers: Mapping[str, Iterable[str | Sequence[str]]] | None = None,
        patterns: Mapping[str, str | Iterable[str]] | None = None,
        off_topic: str | None = None,
    ) -> None:
        self.tagger = tagger
        self.classifier = classifier
        self.encoder = encoder
        self.gazetteers = gazetteers
        self.patterns = patterns
        self.off_topic = off_topic

    def set_params(self, **params: Any) -> Self:
        """Set parameters. One of a part that is ``None`` applies to the default part."""
        tagger = partial(default_tagger, params.get("encoder", self.encoder))
        for name, default in (("tagger", tagger), ("classifier", default_classifier)):
            is_nested = any(key.startswith(f"{name}__") for key in params)
            if is_nested and params.get(name, getattr(self, name)) is None:
                params[name] = default()
        return super().set_params(**params)

    def learn(self, utterances: list[Utterance], frames: list[Frame]) -> None:
        """Fit both parts. Rows without an intent train the slots only."""
        check_off_topic(self.off_topic, frames)
        tagger = default_tagger(self.encoder) if self.tagger is None else clone(self.tagger)
        choice = chosen_encoder(self.encoder, utterances)
        encoder = None if choice is None else FrozenEncoder.of(choice, self._may_connect)
        lists = self._hand_down(tagger, choice if tag_set(frames) - {OUTSIDE} else None)
        fit = partial(fit_classifier, self.classifier, utterances, frames, encoder)
        classifier = once_in_a_search("intents", fit, (self.classifier, choice), utterances, frames)
        if lists:
            new = ListValues(lists).augment(utterances, frames)
            utterances, frames = like(utterances, [*utterances, *new.X]), [*frames, *new.y]
        conditioned = [
            p for p in parts_of(tagger) if INTENT_COLUMN in (getattr(p, "conditions", None) or ())
        ]
        if classifier is None:
            for part in conditioned:
                part.set_params(conditions=[c for c in part.conditions if c != INTENT_COLUMN])
        elif conditioned:
            unknown = [u for u, f in zip(utterances, frames, strict=True) if f.intent is None]
            guesses = (ranking.best[0] for ranking in classify(classifier, unknown, SHARPNESS))
            intents = [next(guesses) if f.intent is None else f.intent for f in frames]
            utterances = _with_intents(utterances, intents)
        if classifier is not None and not tag_set(frames):  # Intents alone.
            frames = [replace(frame, tags=[OUTSIDE] * len(frame.tags)) for frame in frames]
        with uncalibrated():
            self.tagger_, self.classifier_ = tagger.fit(utterances, frames), classifier
        self.passes_intent_ = classifier is not None and bool(conditioned)
        self.sharpness_, self.encoder_ = SHARPNESS, encoder

    def children(self) -> list[Model]:
        return [self.tagger_]

    def predicts_intents(self, frames: list[Frame]) -> bool:
        return self.classifier_ is not None

    def tag(self, utterances: list[Utterance]) -> list[Frame]:
        if self.classifier_ is None:
            return super().tag(utterances)
        if self._is_many(utterances):
            return _in_parts(self.tag, utterances)
        conditioned, rankings = self._classify(utterances)
        found = zip(super().tag(conditioned), rankings, strict=True)
        return [Frame(frame.tags, ranking.best[0]) for frame, ranking in found]

    def rank(self, utterances: list[Utterance], n: int) -> list[list[Hypothesis]]:
        if self.classifier_ is None:
            return super().rank(utterances, n)
        if self._is_many(utterances):
            return _in_parts(lambda some: self.rank(some, n), utterances)
        conditioned, rankings = self._classify(utterances)
        found = zip(super().rank(conditioned, n), rankings, strict=True)
        return [[hypothesis.with_intents(ranking) for hypothesis in row] for row, ranking in found]

    def marginals(self, utterances: list[Utterance]) -> list[np.ndarray]:
        """Return the tagger's marginals, given the predicted intents."""
        return super().marginals(
            self._classify(utterances)[0] if self.passes_intent_ else utterances
        )

    def check_state(self) -> None:
        super().check_state()
        ensure(self.has_intents_ == (self.classifier_ is not None), self, "the parts")
        if self.classifier_ is not None:
            check_classifier(self.classifier_)

    def _hand_down(self, tagger: Model, encoder: EncoderChoice) -> Any:
        """Give the tagger's features what is set here, and return the lookup lists."""
        given = {"encoder": encoder, "gazetteers": self.gazetteers, "patterns": self.patterns}
        steps = [part for part in parts_of(tagger) if isinstance(part, WindowFeatures)]
        if self.patterns and not steps:
            raise InputError("patterns are features: use a tagger that has a WindowFeatures.")
        for step in steps:
            step.set_params(**{name: value for name, value in given.items() if value is not None})
        return next((part.gazetteers for part in [self, *steps] if part.gazetteers), None)

    def _is_many(self, utterances: list[Utterance]) -> bool:
        """Vectors take far more memory than their words."""
        return self.encoder_ is not None and len(utterances) > 4 * ROWS_AT_ONCE

    def _calibrate(
        self, utterances: list[Utterance], frames: list[Frame]
    ) -> Calibration | Deferred:
        twin, drifts = clone(self), not isinstance(self.classifier_, Blend)
        name, last = self.tagger_.steps[-1] if isinstance(self.tagger_, Pipeline) else ("", None)
        if isinstance(last, CRFCV):  # A twin does not search again.
            twin.tagger.set_params(**{name: last.chosen()})
        return calibrate_by_twins(twin, utterances, frames, self.off_topic, drifts=drifts)

    def _known_shares(self, rows: list[Utterance]) -> list[float]:
        weight = 0.5 if isinstance(self.classifier_, Blend) else 1.0  # An encoder reads new words.
        return [weight * share for share in map(speller_of(self.tagger_).known_share, rows)]

    def _classify(self, utterances: list[Utterance]) -> tuple[list[Utterance], list[IntentRanking]]:
        utterances = like(utterances, map(speller_of(self.tagger_).mend, utterances))
        rankings = classify(self.classifier_, utterances, self.sharpness_)
        if self.passes_intent_:
            utterances = _with_intents(utterances, [ranking.best[0] for ranking in rankings])
        return utterances, rankings


def _in_parts(answer: Callable[[list[Utterance]], list[Any]], rows: list[Utterance]) -> list[Any]:
    size = 4 * ROWS_AT_ONCE
    parts = (like(rows, rows[first : first + size]) for first in range(0, len(rows), size))
    return [found for part in parts for found in answer(part)]


def _with_intents(utterances: list[Utterance], intents: Sequence[str]) -> list[Utterance]:
    rows = [with_constant(u, INTENT_COLUMN, i) for u, i in zip(utterances, intents, strict=True)]
    return like(utterances, rows)

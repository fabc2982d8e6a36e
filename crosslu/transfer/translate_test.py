"""Answering in any language with a model of one."""

import warnings
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import clone

from crosslu.align.lexical import check_aligner, fit_aligner
from crosslu.align.projection import Links, project_columns, project_frame
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.languages import base_language, full_language, primary_language
from crosslu.core.limits import MAX_ALIGNED_TOKENS
from crosslu.core.parameters import as_list, check_estimator
from crosslu.core.tags import OUTSIDE, spell_spans, split_tag
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_frames
from crosslu.mt.calls import check_translator, text_of, translate
from crosslu.tagger.base import BaseTagger, object_array, parts_of
from crosslu.tagger.inference import nbest, splitter_of, unwrap
from crosslu.text.conventions import CLOSING
from crosslu.text.inputs import check_training

_MOST_PAIRS = 30_000  # Training texts that an aligner learns from.
_MOST_GUESSED_LANGUAGES = 3
_PATHS_FOR_MARGINALS = 32


class TranslateTest(BaseTagger):
    """Translates input into the training language, tags it, and moves the slots back.

    The answer is on the user's own tokens. Input in the primary language, or in none, goes
    straight to the estimator.

    Parameters
    ----------
    estimator : tagger or Pipeline
    translator : translator
    aligner : aligner, optional
        ``LexicalAligner()`` by default. A clone for each language learns from translations of the
        training texts, never from what is being predicted.
    primary : str, optional
        The estimator's language. By default, the one that the training utterances state.
    languages : sequence of str, optional
        The languages to expect. By default the estimator's pivots, or else those that the
        translator lists. If there are none, the model keeps its training texts, and prepares for a
        language when it first meets it.

    Attributes
    ----------
    estimator_ : the fitted estimator
    primary_ : str
    aligners_ : dict of str to aligner
    """

    def __init__(
        self,
        estimator: Any,
        translator: Any,
        aligner: Any = None,
        primary: str | None = None,
        languages: Sequence[str] | None = None,
    ) -> None:
        self.estimator = estimator
        self.translator = translator
        self.aligner = aligner
        self.primary = primary
        self.languages = languages

    def fit(self, X: Any, y: Any, sample_weight: Any = None, **fit_params: Any) -> Self:
        """Fit a clone of the estimator, and an aligner for each language."""
        check_translator(self.translator)
        utterances, labels = check_training(X, y, sample_weight)
        check_aligner(self.aligner)
        check_estimator(self.estimator)
        primary = primary_language(utterances, self.primary, "primary", as_list(self.languages))
        languages = self._expected_languages(primary)
        utterances = [u if u.lang else replace(u, lang=primary) for u in utterances]
        self.estimator_ = clone(self.estimator).fit(utterances, labels.frames, **fit_params)
        self.primary_, self.splitter_ = primary, splitter_of(self.estimator_)
        usable = [
            text_of(u)
            for u, frame in zip(utterances, labels.frames, strict=True)
            if frame.weight and base_language(u.lang or primary) == primary
        ]
        texts = list(dict.fromkeys(usable))
        texts = texts[:: -(-len(texts) // _MOST_PAIRS) or 1]
        self.codes_ = languages
        self.aligners_ = {lang: self._learn_aligner(texts, lang) for lang in languages}
        self.texts_ = [] if languages else texts
        self._remember(labels, has_intents=unwrap(self.estimator_)[1].has_intents_)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return marginals over ``classes_``; for translated rows, from the 32 best paths."""
        utterances, number = self._utterances(X), {tag: k for k, tag in enumerate(self.classes_)}
        translated, links = self._translate(utterances)
        results = [np.zeros((len(u), len(number))) for u in utterances]
        own = [row for row in range(len(utterances)) if row not in links]
        columns = [number[tag] for tag in unwrap(self.estimator_)[1].classes_]
        for row, p in zip(
            own, self.estimator_.predict_proba([utterances[r] for r in own]), strict=True
        ):
            results[row][:, columns] = p
        ranked = nbest(self.estimator_, [translated[row] for row in links], _PATHS_FOR_MARGINALS)
        for row, hypotheses in zip(links, ranked, strict=True):
            weights = np.array([h.probability for h in hypotheses]).clip(min=1e-300)
            for hypothesis, weight in zip(hypotheses, weights / weights.sum(), strict=True):
                tags = self._move(hypothesis.frame, links[row], utterances[row])[0].tags
                for token, tag in enumerate(tags):
                    results[row][token, number[str(tag)]] += weight
        return object_array(results)

    @property
    def classes_(self) -> list[str]:
        """The estimator's labels, then any others that a span of another length needs."""
        self._check_fitted()
        labels = unwrap(self.estimator_)[1].classes_
        if self.scheme_:
            for name in sorted({split_tag(label)[1] for label in labels} - {""}):
                labels = [*labels, *spell_spans([(name, 0, 3), (name, 3, 4)], 5, self.scheme_)]
        return list(dict.fromkeys([*labels, *[OUTSIDE] * bool(self.scheme_)]))

    def translations(self, X: Any) -> list[tuple[Utterance, Links] | None]:
        """Return what the estimator reads for each foreign row, and its links to that row."""
        translated, links = self._translate(self._utterances(X))
        return [(u, links[row]) if row in links else None for row, u in enumerate(translated)]

    def _decode(self, X: Any) -> list[Frame]:
        utterances = self._utterances(X)
        translated, links = self._translate(utterances)
        frames = as_frames(self.estimator_.predict(translated))
        for row, of_row in links.items():
            frames[row] = self._move(frames[row], of_row, utterances[row])[0]
        return frames

    def _hypotheses(self, X: Any, n: int) -> list[list[Hypothesis]]:
        utterances = self._utterances(X)
        translated, links = self._translate(utterances)
        ranked = nbest(self.estimator_, translated, n)
        for row, of_row in links.items():
            distinct: dict[Frame, Hypothesis] = {}
            for hypothesis in ranked[row]:
                frame, origins = self._move(hypothesis.frame, of_row, utterances[row])
                confidences = tuple(hypothesis.span_confidences[k] for k in origins)
                spans = hypothesis.frame.spans
                values = tuple(translated[row].value(*spans[k][1:]) for k in origins)
                moved = Hypothesis(
                    frame, hypothesis.probability, confidences, hypothesis.intent_confidence, values
                )
                distinct.setdefault(frame, moved)
            ranked[row] = list(distinct.values())
        return ranked

    def _move(self, frame: Frame, links: Links, onto: Utterance) -> tuple[Frame, list[int]]:
        moved, origins = project_frame(frame, links, len(onto), self.scheme_)
        if None in moved.tags:  # Labels that are no spans: a token without a link continues.
            tags, last = [], next((tag for tag in moved.tags if tag), self.classes_[0])
            for tag in moved.tags:
                tags.append(last := tag or last)
            moved = replace(moved, tags=tags)
        return moved, origins

    def _translate(self, utterances: list[Utterance]) -> tuple[list[Utterance], dict[int, Links]]:
        """Return all rows in the primary language, and links back for those that were not."""
        rows_in: dict[str, list[int]] = {}
        spelled = {full_language(code): code for code in self.languages or ()}
        for row, utterance in enumerate(utterances):
            if base_language(utterance.lang or self.primary_) != self.primary_:
                if len(utterance) > MAX_ALIGNED_TOKENS:
                    raise InputError(
                        f"Row {row} has {len(utterance):,} tokens, and translation takes up to "
                        f"{MAX_ALIGNED_TOKENS:,}: split it into sentences."
                    )
                lang = base_language(utterance.lang or "")
                code = spelled.get(full_language(utterance.lang or ""), self.codes_.get(lang, lang))
                rows_in.setdefault(code, []).append(row)
        translated, links = list(utterances), {}
        for code, rows in rows_in.items():
            originals, lang = [utterances[row] for row in rows], base_language(code)
            texts = translate(self.translator, list(map(text_of, originals)), code, self.primary_)
            # A closing mark that is no token of a row must not come back in its translation.
            outputs = [
                self._split(text, self.primary_, trim="".join(u.tokens[-1:])[-1:] not in CLOSING)
                for text, u in zip(texts, originals, strict=True)
            ]
            found = self._aligner(lang).align(
                [u.tokens for u in outputs], [u.tokens for u in originals]
            )
            for row, old, new, of_row in zip(rows, originals, outputs, found, strict=True):
                if old.columns:
                    forth = [(j, i) for i, j in of_row]
                    new = replace(new, columns=project_columns(old.columns, forth, len(new)))
                translated[row], links[row] = new, of_row
        return translated, links

    def _split(self, text: str, lang: str, *, trim: bool = False) -> Utterance:
        utterance = self.splitter_.split(text, lang, trim=trim)
        if len(utterance) > MAX_ALIGNED_TOKENS:  # A translator has run into a loop.
            return Utterance(utterance.tokens[:MAX_ALIGNED_TOKENS], lang)
        return utterance

    def _aligner(self, lang: str) -> Any:
        if lang not in self.aligners_:
            if not self.texts_:
                raise InputError(
                    f"This model is prepared for {', '.join([self.primary_, *self.aligners_])}, "
                    f"but not for {lang}: fit it with languages={[*self.aligners_, lang]}."
                )
            self.aligners_[lang] = self._learn_aligner(self.texts_, lang)
        return self.aligners_[lang]

    def _expected_languages(self, primary: str) -> dict[str, str]:
        """Return for each language the code that the translator is to be given."""
        if isinstance(self.languages, str):
            raise InputError(f"languages must be a list, as in [{self.languages!r}].")
        pivots = [part.pivot for part in parts_of(self.estimator) if hasattr(part, "pivot")]
        codes = self.languages or [code for pivot in pivots for code in as_list(pivot)]
        spelled = {base_language(code): code for code in codes if isinstance(code, str)}
        if not self.languages and callable(getattr(self.translator, "languages", None)):
            listed = {base_language(code): code for code in self.translator.languages(primary)}
            if 0 < len(listed) <= _MOST_GUESSED_LANGUAGES:
                spelled = {lang: spelled.get(lang, code) for lang, code in listed.items()}
        return {lang: code for lang, code in sorted(spelled.items()) if lang != primary}

    def _learn_aligner(self, texts: list[str], lang: str) -> Any:
        """Fit to the training texts and their round trips, each beside the text between them."""
        code = self.codes_.get(lang, lang)
        there = self._look_up(texts, self.primary_, code)
        back = self._look_up(list(there.values()), code, self.primary_)
        pairs = [*((other, own) for own, other in there.items()), *back.items()]
        if not pairs and hasattr(self.translator, "pairs"):
            warnings.warn(
                "The table translates none of the training texts, so the aligner learns from its "
                "other rows. Add those texts for a test that is independent of the aligner.",
                stacklevel=2,
            )
            pairs = self.translator.pairs(code, self.primary_)
        tokens = {text: self._split(text, lang).tokens for pair in pairs for text in pair}
        sides = [tokens[own] for _, own in pairs], [tokens[other] for other, _ in pairs]
        return fit_aligner(self.aligner, *sides)

    def _look_up(self, texts: list[str], source: str, target: str) -> dict[str, str]:
        """Translate all the texts, or those that a table has."""
        if hasattr(self.translator, "known"):
            return self.translator.known(texts, source, target)
        return dict(zip(texts, translate(self.translator, texts, source, target), strict=True))

"""New training rows with a speech recogniser's errors."""

import random
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any, Self

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import Levenshtein

from crosslu.augment.augmentation import (
    MOST_VARIANTS,
    Augmentation,
    AugmentationReport,
    corpus_bleu,
    has_same_words,
)
from crosslu.augment.base import Augmenter
from crosslu.augment.edits import Row, function_words, python_random, rewrite, with_groups
from crosslu.augment.spoken_forms import spoken
from crosslu.core.errors import InputError
from crosslu.core.languages import base_language, primary_language
from crosslu.core.parameters import check_number
from crosslu.core.protocols import Annotations, Texts
from crosslu.core.tags import OUTSIDE
from crosslu.core.utterance import Utterance
from crosslu.core.validation import as_rows
from crosslu.persist.registry import register
from crosslu.text.atoms import spaced_words
from crosslu.text.inputs import as_utterances, check_training

_RATE = 0.1
_DROPPED, _REPLACED = 0.3, 0.8  # Of the errors, cumulatively. The others add a word.
_PRIOR = 2.0  # How many sightings of a word the general errors are worth.
_NEIGHBOURS, _MOST_CANDIDATES = 5, 2000


@register("SpeechNoise")
class SpeechNoise(Augmenter):
    """Rewrites utterances as a speech recogniser might hear them.

    Numbers are spelled out, case and punctuation go, and some words are dropped, added or swapped
    for one spelled alike. ``fit`` learns a real recogniser's errors, and ``clone`` keeps them.

    Parameters
    ----------
    rate : float, optional
        The share of words that get a general error. By default 0.1, or after ``fit`` the
        recogniser's word error rate, for the words that its output tells little about.
    n_variants : int, default=1
        Rows for each utterance.
    min_similarity : float, default=0.7
        A slot whose value is misheard to less than this likeness, from 0 to 1, loses its label, so
        that the model learns to report no nonsense. 0 keeps every label.
    source : str, optional
        The language of the utterances that state none.
    random_state : int, RandomState or None, default=0
        Draws the errors.

    Attributes
    ----------
    heard_ : dict of str to Counter
        For each word, what was heard in its place and how often.
    error_rate_ : float
        The share of words that were misheard.

    See Also
    --------
    MultiStyle : Trains on the noisy rows.

    Examples
    --------
    >>> new = SpeechNoise(rate=0, source="en").augment(["Gate 21 !"], [["O", "B-gate", "O"]])
    >>> new.X[0].tokens, new.y[0].tags
    (('gate', 'twenty', 'one'), ('O', 'B-gate', 'I-gate'))
    """

    heard_: dict[str, Counter[str]]
    error_rate_: float

    def __init__(
        self,
        rate: float | None = None,
        n_variants: int = 1,
        min_similarity: float = 0.7,
        source: str | None = None,
        random_state: Any = 0,
    ) -> None:
        self.rate = rate
        self.n_variants = n_variants
        self.min_similarity = min_similarity
        self.source = source
        self.random_state = random_state

    def fit(self, references: Texts, hypotheses: Texts) -> Self:
        """Learn from what was said and what was recognised, as texts or token lists."""
        said, found = _word_lists(references, "references"), _word_lists(hypotheses, "hypotheses")
        if len(said) != len(found) or not any(said):
            raise InputError(
                f"Got {len(said)} references and {len(found)} hypotheses: give one for each, "
                "and at least one."
            )
        heard: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for reference, hypothesis in zip(said, found, strict=True):
            for word, words in zip(reference, _heard_as(reference, hypothesis), strict=False):
                heard[word][" ".join(words)] += 1
        self.heard_ = {word: Counter(dict(sorted(heard[word].items()))) for word in sorted(heard)}
        plain = [(c[word], c.total()) for word, c in heard.items() if word.isalpha()] or [(1, 1)]
        self.error_rate_ = 1 - sum(right for right, _ in plain) / sum(n for _, n in plain)
        return self

    def __sklearn_clone__(self) -> Self:
        twin = super().__sklearn_clone__()
        vars(twin).update({name: value for name, value in vars(self).items() if name[-1] == "_"})
        return twin

    def augment(self, X: Texts, y: Annotations) -> Augmentation:
        """Return noisy copies of the rows."""
        rate = getattr(self, "error_rate_", _RATE) if self.rate is None else self.rate
        check_number("rate", rate, 0, 1)
        check_number("min_similarity", self.min_similarity, 0, 1)
        check_number("n_variants", self.n_variants, 1, MOST_VARIANTS, whole=True)
        utterances, labels = check_training(X, y)
        languages = [u.lang and base_language(u.lang) for u in utterances]
        usual = "" if all(languages) else primary_language(utterances, self.source, "source")
        rows_in = defaultdict(list)
        for utterance, lang in zip(utterances, languages, strict=True):
            rows_in[lang or usual].append(utterance)
        # What was learned holds for one language: that with most of its words.
        heard, rng = getattr(self, "heard_", {}), python_random(self.random_state)
        words = {lang: {t.lower() for u in own for t in u.tokens} for lang, own in rows_in.items()}
        learned = max(
            words, key=lambda lang: len(words[lang] & heard.keys()) / (1 + len(words[lang]))
        )
        ears = {
            lang: _Ear(own, lang, heard if lang == learned else {}, rate, rng)
            for lang, own in rows_in.items()
        }
        made, firsts = [], []
        for place, row in enumerate(with_groups(zip(utterances, labels.frames, strict=True))):
            ear = ears[languages[place] or usual]
            copies = [self._mishear(row, ear, labels.scheme) for _ in range(self.n_variants)]
            made += [(place, *copy) for copy in copies if copy[0].tokens]
            firsts.append(copies[0][0])
        n_kept = len({place for place, _, _ in made})
        report = AugmentationReport(
            len(utterances),
            n_kept,
            sum(
                bool(new.tokens) and has_same_words(new, u)
                for new, u in zip(firsts, utterances, strict=True)
            ),
            {"empty": len(utterances) - n_kept},
            corpus_bleu(firsts, utterances),
            n_variants=len(made) - n_kept,
        )
        sources = np.array([place for place, _, _ in made], np.intp)
        return Augmentation([u for _, u, _ in made], [f for _, _, f in made], sources, report)

    def _mishear(self, row: Row, ear: _Ear, scheme: str | None) -> Row:
        utterance, frame = row
        heard, tags = list(map(ear.hear, utterance.tokens)), list(frame.tags)
        for _, start, end in frame.spans if scheme else ():
            value = " ".join(utterance.tokens[start:end])
            said, found = ("".join(chain(*s)) for s in ([spoken(value, None)], heard[start:end]))
            # A number has several right readings.
            is_garbled = fuzz.ratio(said, found) < 100 * self.min_similarity
            if is_garbled and not any(map(str.isdigit, value)):
                tags[start:end] = [OUTSIDE] * (end - start)
        return rewrite((utterance, replace(frame, tags=tags)), dict(enumerate(heard)), scheme)


class _Ear:
    """Draws what is heard for a token of one language."""

    def __init__(
        self,
        utterances: Sequence[Utterance],
        lang: str,
        heard: Mapping[str, Counter[str]],
        rate: float,
        rng: random.Random,
    ) -> None:
        self.lang, self.rate, self.rng = lang, rate, rng
        self.pools = {word: [*map(str.split, found.elements())] for word, found in heard.items()}
        tokens = Counter(chain.from_iterable(u.tokens for u in utterances))
        common = [token for token, _ in tokens.most_common(_MOST_CANDIDATES)]
        self.words = list(dict.fromkeys(w for token in common for w in spoken(token, lang)))
        self.fillers = function_words(utterances)
        self.neighbours: dict[str, list[str]] = {}

    def hear(self, token: str) -> Sequence[str]:
        pool = self.pools.get(_key(token), ()) if self.pools else ()
        if pool and self.rng.random() * (len(pool) + _PRIOR) < len(pool):
            return self.rng.choice(pool)
        return [heard for word in spoken(token, self.lang) for heard in self._err(word)]

    def _err(self, word: str) -> list[str]:
        draw = self.rng.random()
        if draw >= self.rate:
            return [word]
        if draw < _DROPPED * self.rate:
            return []
        if draw >= _REPLACED * self.rate:
            return [word, self.rng.choice(self.fillers or [word])]
        if word not in self.neighbours:
            found = process.extract(word, self.words, scorer=fuzz.ratio, limit=_NEIGHBOURS + 1)
            self.neighbours[word] = [other for other, _, _ in found if other != word] or [word]
        return [self.rng.choice(self.neighbours[word])]


def _key(token: str) -> str:
    return " ".join(spoken(token, None))


def _word_lists(rows: Any, name: str) -> list[list[str]]:
    """Return the words without case or punctuation; of a script without spaces, the characters."""
    split = [
        [row[a:b] for a, b in spaced_words(row)] if isinstance(row, str) else row
        for row in as_rows(rows, name)
    ]
    return [list(filter(None, map(_key, u.tokens))) for u in as_utterances(split)]


def _heard_as(reference: list[str], hypothesis: list[str]) -> list[list[str]]:
    """Share out the words of a hypothesis among those of its reference."""
    shares: list[list[str]] = [[] for _ in reference or [""]]
    for kind, first, _, start, stop in Levenshtein.opcodes(reference, hypothesis).as_list():
        # An added word goes with the word before, unless it may be part of the number after.
        opens_number = any(map(str.isdigit, "".join(reference[first : first + 1])))
        for step, word in enumerate(hypothesis[start:stop]):
            place = first + step if kind != "insert" else max(0, first - (not opens_number))
            shares[place].append(word)
    return shares

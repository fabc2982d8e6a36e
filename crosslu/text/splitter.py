"""From text to the tokens of a corpus, and to those of a model."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate
from typing import Any

from crosslu.core.frame import Frame
from crosslu.core.limits import MAX_TOKENS
from crosslu.core.utterance import Utterance, with_fitting
from crosslu.persist.registry import register
from crosslu.text.atoms import HAS_UNSPACED
from crosslu.text.conventions import (
    CLOSING,
    JOIN,
    JOINER,
    joins_words,
    learn_conventions,
    own_scripts,
)
from crosslu.text.decoration import PICTURE, drop_edges, drop_pictures
from crosslu.text.draft import Draft, Place
from crosslu.text.fragments import SPELLED_UNSPACED
from crosslu.text.label_conventions import learn_marks
from crosslu.text.normaliser import (
    has_telling_case,
    normal_form,
    normalise_case,
    normalise_forms,
    normalise_spaces,
)
from crosslu.text.reading import Reading, cut_at, located_text
from crosslu.text.speller import Speller
from crosslu.text.token_rules import (
    ABBREVIATIONS,
    TokenRules,
    check_text,
)

_PLAIN_REMEMBERED = 20_000


@register("Splitter")
@dataclass(frozen=True)
class Splitter(TokenRules):
    """Splits text as a corpus was split, and reads it as a model of that corpus should see it.

    Attributes
    ----------
    ends_bare : bool
        Whether most utterances end without a closing mark.
    has_joiners : bool
        Whether ``_`` stands for a space.
    kept : frozenset of str
        The emoji, emoticons and marks that the corpus labels.
    clinging : frozenset of str
        Words with a last mark that belongs to a slot's value, such as ``st.``.
    wordlike : frozenset of str
        The characters of the rows that have an intent and no word, such as a lone 👍.
    speller : Speller or None
        Knows the corpus's words in Thai and like scripts, where a typo makes ICU cut wrongly.
    """

    ends_bare: bool = False
    has_joiners: bool = False
    kept: frozenset[str] = frozenset()
    clinging: frozenset[str] = field(default=frozenset(), repr=False)
    wordlike: frozenset[str] = field(default=frozenset(), repr=False)
    speller: Speller | None = field(default=None, repr=False, compare=False)

    @classmethod
    def learn(
        cls, utterances: Sequence[Utterance], frames: Sequence[Frame] | None = None
    ) -> Splitter:
        """Learn the conventions of a tokenised corpus. With its spans, the result normalises."""
        if frames is None:
            return cls(**learn_conventions(utterances))
        utterances = list(map(_in_normal_form, utterances))
        fields: dict[str, Any] = learn_conventions(utterances) | learn_marks(utterances, frames)
        fields["clinging"] = (fields["clinging"] - fields.get("not_last", set())) | ABBREVIATIONS
        scripts = own_scripts(utterances)
        if not scripts:
            fields["words"] = {}
        splitter = cls(
            **fields, normalises=True, scripts=scripts, has_joiners=joins_words(utterances)
        )
        return replace(splitter, **splitter._learn_words(utterances, frames))

    def has_words(self, utterance: Utterance) -> bool:
        """Tell whether a text has a letter, a digit, or an emoji or mark that the corpus labels."""
        text = "".join(utterance.tokens)
        if any(map(str.isalnum, text)) or not self.wordlike.isdisjoint(text):
            return True
        return any(mark in text for mark in self.kept)

    def read(self, text: str, lang: str | None = None, *, trim: bool = False) -> Utterance:
        """Return what a model sees of a text."""
        return self.reading(text, lang, trim=trim).utterance

    def reading(self, text: str, lang: str | None = None, *, trim: bool = False) -> Reading:
        """Return what a model sees of a text, and where each of those tokens stands in it."""
        if not self.normalises:
            utterance = self.split(text, lang, trim=trim)
            return Reading(utterance, text, utterance.offsets or ())
        draft, offsets = self._normalised(text, lang)
        ours, origins = _utterance(draft.text, offsets, lang), draft.origins(offsets)
        return Reading(ours, text, origins, (), self.clinging, self.inside.get("a'a") == JOIN)

    def reread(self, given: Utterance, frame: Frame | None = None) -> Reading | None:
        """Read the text of an utterance anew, or return ``None`` if that would change nothing.

        Tokens are cut at the ends of the frame's slots.
        """
        text = " ".join(given.tokens)
        if given.text in (None, text) and self._is_plain(text, given.tokens):
            return None
        text, places = located_text(given)
        draft, offsets = self._normalised(text, given.lang)
        origins = draft.origins(offsets)
        if frame is not None and origins != places:
            ends = _slot_ends(frame, places)
            if ends.difference(*origins):
                origins = draft.origins(offsets := cut_at(ends, draft, offsets))
        ours = _utterance(draft.text, offsets, given.lang)
        reading = Reading(
            ours, text, origins, places, self.clinging, self.inside.get("a'a") == JOIN
        )
        if given.columns:
            columns = {k: tuple(v[t] for t in reading.owners) for k, v in given.columns.items()}
            with_fitting(ours, ours.offsets, columns)
        return reading

    def _normalised(self, text: str, lang: str | None) -> tuple[Draft, list[Place]]:
        check_text(text)
        draft = Draft(text)
        start, end = len(text) - len(text.lstrip("¿¡ ")), len(text.rstrip(".?! "))
        words = text[start:end].split(" ")
        is_trimmed = not (self.kept and any(map(text.__contains__, self.kept)))
        if is_trimmed and len(words) <= MAX_TOKENS and self._is_plain(text[start:end], words):
            draft.keep(start, end)
            ends = accumulate([len(word) + 1 for word in words])
            return draft, [(k - 1 - len(word), k - 1) for word, k in zip(words, ends, strict=True)]
        return self._in_full(draft, lang)

    def _is_plain(self, text: str, words: Sequence[str]) -> bool:
        """Tell, from what is remembered of each word, that reading would give just these words."""
        if not (text[:1].isalnum() and text[-1].isalnum() and has_telling_case(text)):
            return False
        plain = self._plain_words
        for word in () if plain.issuperset(words) else set(words) - plain:
            if len(word) > 32 or word in self._other_words:
                return False
            is_plain = (
                word.isascii()
                and word.isalpha()
                and not (self.prefixes or self.suffixes or PICTURE.match(word))
            )
            if not is_plain:
                draft, offsets = self._in_full(Draft(f"a {word} a"), None)
                is_plain = draft.text == f"a {word} a" and offsets[1:-1] == [(2, 2 + len(word))]
            known = plain if is_plain else self._other_words
            if len(known) > _PLAIN_REMEMBERED:
                known.clear()
            known.add(word)
            if not is_plain:
                return False
        return True

    def _in_full(self, draft: Draft, lang: str | None) -> tuple[Draft, list[Place]]:
        normalise_forms(draft)
        drop_pictures(draft, self.kept)
        if self.has_joiners:
            draft.text = JOINER.sub(" ", draft.text)
        normalise_spaces(draft)
        drop_edges(draft, self.kept)
        normalise_case(draft, lang)
        text = draft.text
        offsets = self._for_model.offsets(text)
        if self.speller is not None:
            offsets = self.speller.recut(text, offsets)
        if "." in text:  # People write an abbreviation with its dot or without.
            offsets = [
                (a, b - (text[b - 1] == "." and text[a : b - 1][-1:].isalpha())) for a, b in offsets
            ]
        return draft, offsets

    def _learn_words(
        self, utterances: Sequence[Utterance], frames: Sequence[Frame]
    ) -> dict[str, Any]:
        """Return the ``cuts`` and the ``speller``, from the rows that ICU splits."""
        rows: list[Sequence[str]] = []
        votes: defaultdict[str, Counter[tuple[int, ...]]] = defaultdict(Counter)
        seen: Counter[str] = Counter()
        for given, frame in zip(utterances, frames, strict=True):
            text = "".join(given.tokens)
            match = None if text.isascii() else HAS_UNSPACED.search(text)
            if match and not self._for_model._follows_corpus(match[0]):
                whole = parted = self.reread(given)
                if whole is not None and _slot_ends(frame, whole.given).difference(*whole.places):
                    parted = self.reread(given, frame)
                if whole is None or parted is None:
                    continue
                seen.update(whole.utterance.tokens)
                if SPELLED_UNSPACED.match(match[0]) and frame.weight:
                    rows.append(parted.utterance.tokens)
                starts = [start for start, _ in parted.utterance.offsets or ()]
                words = zip(whole.utterance.tokens, whole.utterance.offsets or (), strict=True)
                for word, (a, b) in words if parted is not whole else ():
                    if cuts := tuple(start - a for start in starts if a < start < b):
                        votes[word][cuts] += 1
        found = ((word, *counts.most_common(1)[0]) for word, counts in sorted(votes.items()))
        return {
            "cuts": {word: cuts for word, cuts, n in found if n > seen[word] - votes[word].total()},
            "speller": Speller.learn(rows) if rows else None,
        }

    def split(self, text: str, lang: str | None = None, *, trim: bool = False) -> Utterance:
        """Return the tokens of ``text`` as the corpus would have them, with their offsets.

        With ``trim``, leave out the closing punctuation if the corpus mostly does without. A
        model of such a corpus takes the end of the utterance as a cue, and may count the mark
        into a slot.
        """
        if self.normalises and isinstance(text, str) and not text.isascii():
            check_text(text)
            normalise_forms(draft := Draft(text))
            return _utterance(text, draft.origins(self.offsets(draft.text)), lang)
        # A corpus's words may hold a closing mark, which would then escape the trimming.
        is_bare = trim and self.ends_bare and self.words and isinstance(text, str)
        offsets = self.offsets(text.rstrip().rstrip(CLOSING) if is_bare else text)
        while trim and self.ends_bare and offsets and text[slice(*offsets[-1])] in CLOSING:
            offsets.pop()
        return _utterance(text, offsets, lang)

    @cached_property
    def _for_model(self) -> Splitter:
        """A model learns best from a Chinese corpus's characters, and else from ICU's words."""
        return replace(self, words={}, scripts=(self.scripts or frozenset()) & {"Han"})

    @cached_property
    def _plain_words(self) -> set[str]:
        return set()

    @cached_property
    def _other_words(self) -> set[str]:
        return set()


def _slot_ends(frame: Frame, places: Sequence[Place]) -> set[int]:
    return {end for _, a, b in frame.spans for end in (places[a][0], places[b - 1][1])}


def _utterance(text: str, offsets: list[Place], lang: str | None) -> Utterance:
    tokens = [text[start:end] for start, end in offsets]
    return with_fitting(Utterance(tokens, lang, text), tuple(offsets))


def _in_normal_form(utterance: Utterance) -> Utterance:
    text = "".join(utterance.tokens)
    if text.isascii() or normal_form(text) == text:
        return utterance
    tokens = list(map(normal_form, utterance.tokens))
    return with_fitting(Utterance(tokens, utterance.lang, utterance.text), utterance.offsets)


def tokenize(text: str, lang: str | None = None) -> Utterance:
    """Split a text into tokens, keeping their offsets.

    Punctuation, symbols and emoji are tokens of their own, and so is each character of a script
    without spaces. Numbers with their signs, times, abbreviations and web and mail addresses stay
    whole. A fitted model splits raw text the way that its training corpus was split instead.

    Parameters
    ----------
    text : str
        Any text.
    lang : str, optional
        Travels on the utterance.

    Returns
    -------
    Utterance
        With the text and the offsets.

    See Also
    --------
    parse : Takes raw text, with no need to split it first.

    Examples
    --------
    >>> tokenize("Is St. Paul's open at 8:45?").tokens
    ('Is', 'St.', 'Paul', "'s", 'open', 'at', '8:45', '?')
    """
    return Splitter().split(text, lang)

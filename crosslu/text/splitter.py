"""Text to tokens."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any

import regex

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.limits import MAX_CHARACTERS, MAX_TOKENS
from crosslu.core.utterance import Utterance, with_fitting
from crosslu.persist.registry import register
from crosslu.text.atoms import (
    CHUNK,
    DIGITS,
    HAS_UNSPACED,
    LETTERS,
    MARK,
    UNSPACED,
    Atom,
    atoms_of,
    fold,
)
from crosslu.text.conventions import (
    CLOSING,
    CUT,
    JOIN,
    JOINER,
    LEFT,
    MAX_ATOMS,
    RIGHT,
    affix_cut,
    joins_words,
    learn_conventions,
    own_scripts,
)
from crosslu.text.decoration import drop_edges, drop_pictures
from crosslu.text.draft import Draft, Place
from crosslu.text.label_conventions import learn_marks
from crosslu.text.normaliser import normal_form, normalise_case, normalise_forms, normalise_spaces
from crosslu.text.reading import Reading
from crosslu.text.segmenter import WordModel, dictionary_words, script_of

_WORDLIKE = (LETTERS, DIGITS)
_APART = "apart"
_REMEMBERED = 5_000
_ABBREVIATIONS = frozenset(
    f"{word}." for word in ("dr", "dra", "ft", "jr", "mr", "mrs", "mt", "prof", "sr", "sra", "st")
)
_CLITIC = regex.compile(r"s|d|m|ll|re|ve")
_ELIDED = regex.compile(r"[cdjlmnst]|un|(?:jus|lors|puis)?qu|(?:a|da|de|ne|que|su)ll|quest")
_SIGNED = regex.compile(r"[(\[]?([-–−]?\.|[-–−])0")  # Folded atoms, as of -3 and .5.
_PLAIN = re.compile(r"[a-z]+(?: [a-z]+)*+")
_VOWEL = regex.compile(r"[aeiouyhàâèéêìíîïòóôùúû]")
_SAYS_SOMETHING = frozenset("#%&@*§‰")


@register("Splitter")
@dataclass(frozen=True)
class Splitter:
    """Splits raw text the way that a corpus was split, or without one in a general way.

    Text is looked up in lower case, with ``0`` for each number.

    Attributes
    ----------
    marks : frozenset of str or None
        The punctuation marks that are tokens; the others are dropped. ``None`` keeps all.
    ends_bare : bool
        Whether most utterances end without a closing mark.
    inside : mapping of str to str
        What becomes of a mark between letters or digits, as in ``{"0:0": "cut", "a'a": "join"}``.
    compounds : frozenset of str
        Tokens that stay whole, such as ``st.`` and ``0pm``.
    not_last : frozenset of str
        The compounds whose last mark, at the end of a text, is taken for the sentence's own.
    units : frozenset of str
        Words that are parted from a number before them.
    words : mapping of str to int
        Counts of the words of scripts without spaces. If empty, each character is a token.
    prefixes, suffixes, wholes : frozenset of str
        Parts that are cut off any word but those in ``wholes``.
    normalises : bool
        Whether a model reads its own tokens of the normalised text, whatever tokens it is given.
        Otherwise it takes them as they are, which labels that are no spans need.
    scripts : frozenset of str or None
        The unspaced scripts that are split as ``words`` says. ICU splits the others. None is all.
        A model that normalises reads characters if Han is among them, and otherwise ICU's words.
    cuts : mapping of str to tuple of int
        The words of ICU inside which slots end, and where.
    has_joiners : bool
        Whether ``_`` stands for a space.
    kept : frozenset of str
        The emoji, emoticons and marks that the corpus labels.
    clinging : frozenset of str
        Words with a last mark that belongs to a slot's value, such as ``st.``.
    """

    marks: frozenset[str] | None = None
    ends_bare: bool = False
    inside: Mapping[str, str] = field(default_factory=dict, hash=False)
    compounds: frozenset[str] = field(default=_ABBREVIATIONS, repr=False)
    not_last: frozenset[str] = field(default=frozenset(), repr=False)
    units: frozenset[str] = field(default=frozenset(), repr=False)
    words: Mapping[str, int] = field(default_factory=dict, hash=False, repr=False)
    prefixes: frozenset[str] = field(default=frozenset(), repr=False)
    suffixes: frozenset[str] = field(default=frozenset(), repr=False)
    wholes: frozenset[str] = field(default=frozenset(), repr=False)
    normalises: bool = False
    scripts: frozenset[str] | None = None
    cuts: Mapping[str, tuple[int, ...]] = field(default_factory=dict, hash=False, repr=False)
    has_joiners: bool = False
    kept: frozenset[str] = frozenset()
    clinging: frozenset[str] = field(default=frozenset(), repr=False)

    @classmethod
    def learn(
        cls, utterances: Sequence[Utterance], frames: Sequence[Frame] | None = None
    ) -> "Splitter":
        """Learn the conventions of a tokenised corpus. With its spans, the result normalises."""
        if frames is None:
            return cls(**learn_conventions(utterances))
        utterances = list(map(_in_normal_form, utterances))
        fields: dict[str, Any] = learn_conventions(utterances) | learn_marks(utterances, frames)
        fields["clinging"] = (fields["clinging"] - fields.get("not_last", set())) | _ABBREVIATIONS
        scripts = own_scripts(utterances)
        if not scripts:
            fields["words"] = {}
        splitter = cls(
            **fields, normalises=True, scripts=scripts, has_joiners=joins_words(utterances)
        )
        return replace(splitter, cuts=splitter._learn_cuts(utterances, frames))

    def read(self, text: str, lang: str | None = None, *, trim: bool = False) -> Utterance:
        """Return what a model sees of a text."""
        return self.reading(text, lang, trim=trim).utterance

    def reading(self, text: str, lang: str | None = None, *, trim: bool = False) -> Reading:
        """Return what a model sees of a text, and where each of those tokens stands in it."""
        if not self.normalises:
            utterance = self.split(text, lang, trim=trim)
            return Reading(utterance, text, utterance.offsets or ())
        draft, offsets = self._normalised(text, lang)
        return Reading(
            _utterance(draft.text, offsets, lang), text, draft.origins(offsets), (), self.clinging
        )

    def reread(self, given: Utterance, frame: Frame | None = None) -> Reading | None:
        """Read the text of an utterance anew, or return ``None`` if that would change nothing.

        Tokens are cut at the ends of the frame's slots.
        """
        text = " ".join(given.tokens)
        is_plain = given.text in (None, text) and text.count(" ") < len(given.tokens)
        if is_plain and _PLAIN.fullmatch(text) and not (self.prefixes or self.suffixes):
            return None
        text, places = _text_of(given)
        draft, offsets = self._normalised(text, given.lang)
        origins = draft.origins(offsets)
        if frame is not None and origins != places:
            ends = {places[a][0] for _, a, _ in frame.spans}
            ends |= {places[b - 1][1] for _, _, b in frame.spans}
            if ends.difference(*origins):
                origins = draft.origins(offsets := _cut_at(ends, draft, offsets))
        ours = _utterance(draft.text, offsets, given.lang)
        reading = Reading(ours, text, origins, places, self.clinging)
        if given.columns:
            columns = {k: tuple(v[t] for t in reading.owners) for k, v in given.columns.items()}
            with_fitting(ours, ours.offsets, columns)
        return reading

    def _normalised(self, text: str, lang: str | None) -> tuple[Draft, list[Place]]:
        _check_text(text)
        draft = Draft(text)
        if not _PLAIN.fullmatch(text):
            normalise_forms(draft)
            drop_pictures(draft, self.kept)
            if self.has_joiners:
                draft.text = JOINER.sub(" ", draft.text)
            normalise_spaces(draft)
            drop_edges(draft, self.kept)
            normalise_case(draft, lang)
        text = draft.text
        offsets = self._for_model.offsets(text)
        if "." in text:  # People write an abbreviation with its dot or without.
            offsets = [
                (a, b - (text[b - 1] == "." and text[a : b - 1][-1:].isalpha())) for a, b in offsets
            ]
        return draft, offsets

    def _learn_cuts(
        self, utterances: Sequence[Utterance], frames: Sequence[Frame]
    ) -> dict[str, tuple[int, ...]]:
        votes: defaultdict[str, Counter[tuple[int, ...]]] = defaultdict(Counter)
        for given, frame in zip(utterances, frames, strict=True):
            text = "".join(given.tokens)
            match = None if text.isascii() else HAS_UNSPACED.search(text)
            if match and not self._for_model._follows_corpus(match[0]):
                whole, parted = (self.reread(given, f) for f in (None, frame))
                if whole is None or parted is None:
                    continue
                starts = [start for start, _ in parted.utterance.offsets or ()]
                for word, (a, b) in zip(
                    whole.utterance.tokens, whole.utterance.offsets or (), strict=True
                ):
                    votes[word][tuple(start - a for start in starts if a < start < b)] += 1
        found = ((word, counts.most_common(1)[0][0]) for word, counts in sorted(votes.items()))
        return {word: places for word, places in found if places}

    def _follows_corpus(self, letter: str) -> bool:
        return self.scripts is None or script_of(letter) in self.scripts

    def split(self, text: str, lang: str | None = None, *, trim: bool = False) -> Utterance:
        """Return the tokens of ``text`` as the corpus would have them, with their offsets.

        With ``trim``, leave out the closing punctuation if the corpus mostly does without. A
        model of such a corpus takes the end of the utterance as a cue, and may count the mark
        into a slot.
        """
        if self.normalises and isinstance(text, str) and not text.isascii():
            _check_text(text)
            normalise_forms(draft := Draft(text))
            return _utterance(text, draft.origins(self.offsets(draft.text)), lang)
        # A corpus's words may hold a closing mark, which would then escape the trimming.
        is_bare = trim and self.ends_bare and self.words and isinstance(text, str)
        offsets = self.offsets(text.rstrip().rstrip(CLOSING) if is_bare else text)
        while trim and self.ends_bare and offsets and text[slice(*offsets[-1])] in CLOSING:
            offsets.pop()
        return _utterance(text, offsets, lang)

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """Return where each token of ``text`` starts and ends."""
        _check_text(text)
        offsets: list[tuple[int, int]] = []
        start, last = 0, len(text.rstrip())
        is_spaced = text.isascii() or not HAS_UNSPACED.search(text)
        for word in text.split(" "):
            end = start + len(word)
            if is_spaced and word.isalpha():
                offsets.append((start, end))
            else:
                offsets += [(start + a, start + b) for a, b in self._split_word(word, end >= last)]
                if len(offsets) > MAX_TOKENS:
                    break
            start = end + 1
        if len(offsets) > MAX_TOKENS:
            raise _too_long(f"{MAX_TOKENS:,} tokens")
        if self.prefixes or self.suffixes:
            return [part for span in offsets for part in self._without_affix(text, *span)]
        return offsets

    def _split_word(self, word: str, is_last: bool) -> list[tuple[int, int]]:
        """Split what stands between two spaces, and remember the answer."""
        offsets = self._remembered.get((word, is_last))
        if offsets is None:
            offsets, last = [], len(word.rstrip()) if is_last else None
            for match in CHUNK.finditer(word):
                offsets += self._split_chunk(atoms_of(match[0], match.start()), match.end() == last)
            if len(self._remembered) > _REMEMBERED:
                self._remembered.clear()
            if len(word) <= 32:
                self._remembered[word, is_last] = offsets
        return offsets

    def _split_chunk(self, atoms: list[Atom], is_last: bool) -> list[tuple[int, int]]:
        if len(atoms) > MAX_TOKENS:
            raise _too_long(f"{MAX_TOKENS:,} tokens")
        if "n't" in self.compounds:
            atoms = list(_with_negations(atoms))
        joined = self._joins_by_rule(atoms)
        self._join_compounds(atoms, joined, is_last)
        cuts = [index for index, join in enumerate(joined) if not join]
        pieces = [atoms[a] if b == a + 1 else _merged(atoms[a:b]) for a, b in pairwise(cuts)]
        offsets = [(piece.start, piece.end) for piece in pieces]
        letter = next((piece.key for piece in pieces if piece.kind == UNSPACED), None)
        if letter and not self._follows_corpus(letter):
            offsets = list(dictionary_words(pieces, self.cuts))
        elif self.words:
            offsets = self._word_model.segment(pieces)
        if self.marks is None:
            return offsets
        dropped = {(p.start, p.end) for p in pieces if p.key not in self.marks and _is_idle(p)}
        return [span for span in offsets if span not in dropped]

    def _joins_by_rule(self, atoms: list[Atom]) -> list[bool]:
        """Tell for each atom, and for the end, whether it continues the token before it."""
        joined = [False] * (len(atoms) + 1)
        if opening := _SIGNED.match("".join(atom.key for atom in atoms[:4])):
            signs = slice(*opening.span(1))
            joined[signs.start + 1 : signs.stop + 1] = [True] * len(opening[1])
        for index in range(1, len(atoms)):
            before, atom = atoms[index - 1], atoms[index]
            if before.kind not in _WORDLIKE:
                continue
            if atom.kind in _WORDLIKE:
                joined[index] = not (before.kind == DIGITS and atom.key in self.units)
            elif (
                atom.kind == MARK and index + 1 < len(atoms) and atoms[index + 1].kind in _WORDLIKE
            ):
                mode = self._mode(before, atom.key, atoms[index + 1])
                joined[index], joined[index + 1] = mode in (JOIN, LEFT), mode in (JOIN, RIGHT)
            elif self.marks is None and atom.key == "." and index > 2 and joined[index - 1]:
                joined[index] = before.kind == LETTERS and atoms[index - 2].key == "."
        return joined

    def _mode(self, before: Atom, mark: str, after: Atom) -> str:
        shape = before.kind + mark + after.kind
        if self.normalises and (
            shape == "0.0" or (shape == "0,0" and after.end - after.start == 3)
        ):
            return JOIN  # A corpus's "june 1 , 2030" says nothing of 1,200.50.
        if (
            self.normalises
            and shape == "a'a"
            and _ELIDED.fullmatch(before.key)
            and _VOWEL.match(after.key)
        ):
            return LEFT  # Nor does its "what's" of another language's articles.
        if shape in self.inside:
            return self.inside[shape]
        if shape in ("0.0", "0,0", "0:0", "0/0", "0٫0", "0٬0") or mark in "_·׳״":
            return JOIN
        if shape == "a.a" and len(before.key) == len(after.key) == 1:
            return JOIN
        if shape != "a'a" or not (self.marks is None or mark in self.marks):
            return CUT
        if _CLITIC.fullmatch(after.key):
            return RIGHT
        return LEFT if _ELIDED.fullmatch(before.key) else JOIN

    def _join_compounds(self, atoms: list[Atom], joined: list[bool], is_last: bool) -> None:
        """Join the longest known token at each place where a token begins."""
        keys = [atom.key for atom in atoms]
        for start in range(len(atoms) - 1):
            if joined[start]:
                continue
            tokens = enumerate(accumulate(keys[start : start + MAX_ATOMS]), start + 1)
            known = [(end, token) for end, token in tokens if token in self.compounds]
            if known and is_last and known[-1][0] == len(atoms) and known[-1][1] in self.not_last:
                known.pop()
            if known:
                end = known[-1][0]
                joined[start + 1 : end] = [True] * (end - start - 1)
                if keys[end - 1] == "." and self.marks is not None and "a.a" not in self.inside:
                    joined[end] = False

    def _without_affix(self, text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        word = fold(text[start:end])
        cut = 0 if word in self.wholes else affix_cut(word, self.prefixes, self.suffixes)
        # Folding may change the length of a word.
        places = range(end - 1, start, -1) if cut else ()
        cut = next((place for place in places if fold(text[start:place]) == word[:cut]), 0)
        return pairwise([start, cut, end] if cut else [start, end])

    @cached_property
    def _for_model(self) -> "Splitter":
        """A model learns best from a Chinese corpus's characters, and else from ICU's words."""
        return replace(self, words={}, scripts=(self.scripts or frozenset()) & {"Han"})

    @cached_property
    def _word_model(self) -> WordModel:
        return WordModel(self.words)

    @cached_property
    def _remembered(self) -> dict[tuple[str, bool], list[tuple[int, int]]]:
        return {}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def _check_text(text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"wanted a text, got {text!r:.60}")
    if len(text) > MAX_CHARACTERS:
        raise _too_long(f"{MAX_CHARACTERS:,} characters")


def _utterance(text: str, offsets: list[Place], lang: str | None) -> Utterance:
    tokens = [text[start:end] for start, end in offsets]
    return with_fitting(Utterance(tokens, lang, text), tuple(offsets))


def _in_normal_form(utterance: Utterance) -> Utterance:
    text = "".join(utterance.tokens)
    if text.isascii() or normal_form(text) == text:
        return utterance
    tokens = list(map(normal_form, utterance.tokens))
    return with_fitting(Utterance(tokens, utterance.lang, utterance.text), utterance.offsets)


def _text_of(given: Utterance) -> tuple[str, list[Place]]:
    """Return an utterance's own text if its tokens are all of its words, and else them spaced."""
    text, offsets = given.located()
    if given.text is not None:
        found, gaps = (
            [text[a:b] for a, b in offsets],
            pairwise([(0, 0), *offsets, (len(text),) * 2]),
        )
        rest = [text[a:b] if a <= b else "a" for (_, a), (b, _) in gaps]
        if tuple(found) != given.tokens or any(map(str.isalnum, "".join(rest))):
            text, offsets = Utterance(given.tokens).located()
    return text, list(offsets)


def _cut_at(ends: set[int], draft: Draft, offsets: list[Place]) -> list[Place]:
    """Cut tokens where some places of the original text have come to lie."""
    parts: list[Place] = []
    for start, end in offsets:
        origins = draft.origins([(k, k + 1) for k in range(start, end)])
        pairs = enumerate(pairwise(origins), start + 1)
        cuts = [k for k, (a, b) in pairs if a != b and (a[1] in ends or b[0] in ends)]
        parts += pairwise([start, *cuts, end])
    return parts


def _with_negations(atoms: list[Atom]) -> Iterator[Atom]:
    """Make an atom of each ``n't``, which the Penn Treebank cuts out of the middle of a word."""
    index = 0
    while index < len(atoms):
        word, *rest = atoms[index : index + 3]
        if [atom.key for atom in rest] == ["'", "t"] and word.key[1:].endswith("n"):
            yield Atom(LETTERS, word.key[:-1], word.start, word.end - 1)
            yield Atom(_APART, "n't", word.end - 1, rest[-1].end)
            index += 3
        else:
            yield word
            index += 1


def _merged(atoms: list[Atom]) -> Atom:
    return Atom(LETTERS, "".join(atom.key for atom in atoms), atoms[0].start, atoms[-1].end)


def _is_idle(piece: Atom) -> bool:
    """Tell whether a piece is punctuation that a sentence can do without."""
    is_punctuation = piece.kind == MARK and unicodedata.category(piece.key[0])[0] == "P"
    return is_punctuation and piece.key[0] not in _SAYS_SOMETHING


def _too_long(limit: str) -> InputError:
    return InputError(f"a text is longer than the limit of {limit}: split it into sentences")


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

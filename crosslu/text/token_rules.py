"""The rules that cut a text into tokens."""

import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, pairwise

import regex

from crosslu.core.errors import InputError
from crosslu.core.limits import MAX_CHARACTERS, MAX_TOKENS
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
    CUT,
    JOIN,
    LEFT,
    MAX_ATOMS,
    RIGHT,
    affix_cut,
)
from crosslu.text.segmenter import WordModel, script_of, split_runs

_WORDLIKE = (LETTERS, DIGITS)
_APART = "apart"
_REMEMBERED = 5_000
ABBREVIATIONS = frozenset(
    f"{word}." for word in ("dr", "dra", "ft", "jr", "mr", "mrs", "mt", "prof", "sr", "sra", "st")
)
_CLITIC = regex.compile(r"s|d|m|ll|re|ve")
_ELIDED = regex.compile(r"[cdjlmnst]|un|(?:jus|lors|puis)?qu|(?:a|da|de|ne|que|su)ll|quest")
_SIGNED = regex.compile(r"[(\[]?([-–−]?\.|[-–−])0")  # Folded atoms, as of -3 and .5.
_VOWEL = regex.compile(r"[aeiouyhàâèéêìíîïòóôùúû]")
_SAYS_SOMETHING = frozenset("#%&@*§‰")


@dataclass(frozen=True)
class TokenRules:
    """Where the tokens of a text start and end. Text is looked up in lower case, numbers as ``0``.

    Attributes
    ----------
    marks : frozenset of str or None
        The punctuation marks that are tokens; the others are dropped. ``None`` keeps all.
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
    """

    marks: frozenset[str] | None = None
    inside: Mapping[str, str] = field(default_factory=dict, hash=False)
    compounds: frozenset[str] = field(default=ABBREVIATIONS, repr=False)
    not_last: frozenset[str] = field(default=frozenset(), repr=False)
    units: frozenset[str] = field(default=frozenset(), repr=False)
    words: Mapping[str, int] = field(default_factory=dict, hash=False, repr=False)
    prefixes: frozenset[str] = field(default=frozenset(), repr=False)
    suffixes: frozenset[str] = field(default=frozenset(), repr=False)
    wholes: frozenset[str] = field(default=frozenset(), repr=False)
    normalises: bool = False
    scripts: frozenset[str] | None = None
    cuts: Mapping[str, tuple[int, ...]] = field(default_factory=dict, hash=False, repr=False)

    def _follows_corpus(self, letter: str) -> bool:
        return self.scripts is None or script_of(letter) in self.scripts

    def offsets(self, text: str) -> list[tuple[int, int]]:
        """Return where each token of ``text`` starts and ends."""
        check_text(text)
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
                atoms = atoms_of(match[0], match.start(), runs=self.normalises and not self.words)
                offsets += self._split_chunk(atoms, match.end() == last)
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
        letter = next((piece.key[0] for piece in pieces if piece.kind == UNSPACED), None)
        if letter and not self._follows_corpus(letter):
            offsets = split_runs(pieces, self.cuts)
        elif self.words:
            offsets = self._word_model.segment(pieces)
        elif letter and self.normalises:
            offsets = split_runs(pieces, None)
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
    def _word_model(self) -> WordModel:
        return WordModel(self.words)

    @cached_property
    def _remembered(self) -> dict[tuple[str, bool], list[tuple[int, int]]]:
        return {}

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if not name.startswith("_")}


def check_text(text: object) -> None:
    if not isinstance(text, str):
        raise InputError(f"wanted a text, got {text!r:.60}")
    if len(text) > MAX_CHARACTERS:
        raise _too_long(f"{MAX_CHARACTERS:,} characters")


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

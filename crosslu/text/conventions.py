"""What a tokenised corpus shows about how its text was split."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, pairwise
from typing import Any

from crosslu.core.utterance import Utterance
from crosslu.text.atoms import DIGITS, HAS_UNSPACED, LETTERS, MARK, Atom, atoms_of, fold
from crosslu.text.segmenter import script_of

JOIN, CUT, LEFT, RIGHT = "join", "cut", "left", "right"
"""What becomes of a mark inside a word: ``a'b``, ``a ' b``, ``a' b`` or ``a 'b``."""

CLOSING = ".?!…。？！؟।"
"""The marks that end a sentence."""

MAX_ATOMS = 12
"""The length of the longest token that is remembered whole."""

# A mark is a common token if one in so many utterances has it, and it stays inside words
# if one in so many has it there.
_RARE_TOKEN, _RARE_INSIDE = 2_000, 200
_SAMPLE, _ROWS_FOR_A_SCRIPT = 4_000, 2_000
JOINER = re.compile(r"(?<=[^\W_])_(?=[^\W_])")
_LONE_MARK = re.compile(r" ([^\w\s]) (?=(\S*))")
_AFTER_NUMBER = re.compile(r"[0-9] ([^\W\d]+)(?!\S)")


def learn_conventions(utterances: Sequence[Utterance]) -> dict[str, Any]:
    """Return the fields of a ``Splitter``."""
    counts: Counter[str] = Counter()
    for token, count in Counter(chain.from_iterable(u.tokens for u in utterances)).items():
        if len(token) <= 64 and token.split() == [token]:
            counts[fold(token)] += count
    if not counts:
        return {}
    step = -(-len(utterances) // _SAMPLE)
    sample = utterances[::step]
    text = " \n ".join(["", *(" ".join(u.tokens) for u in sample), ""]).lower()
    spaced = Counter({context: n * step for context, n in Counter(_contexts(text)).items()})
    unspaced = {t: n for t, n in counts.items() if not t.isascii() and HAS_UNSPACED.search(t)}
    mixed = {t: atoms_of(t) for t in counts if not t.isalpha() and t not in unspaced}
    marks = frozenset(t for t, atoms in mixed.items() if [atom.kind for atom in atoms] == [MARK])
    common = frozenset(mark for mark in marks if counts[mark] * _RARE_TOKEN >= len(utterances))
    modes = _modes(mixed, counts, spaced, common, len(utterances))
    dropped = {shape[1:-1] for shape, mode in modes.items() if mode == CUT and shape[0] == LETTERS}
    compounds = _compounds(mixed, counts, spaced, dropped - common)
    closed = sum(u.tokens[-1][-1:] in tuple(CLOSING) for u in sample if u.tokens)
    in_words = sum(
        n for token, n in unspaced.items() if len(token) > 1 and len(atoms_of(token)) > 1
    )
    return {
        "marks": marks,
        "ends_bare": 2 * closed < len(sample),
        "inside": modes,
        "compounds": compounds,
        "not_last": frozenset(
            t for t in compounds if t[-1] in ".?!" and counts[t[:-1]] > counts[t]
        ),
        "units": frozenset(map(fold, _AFTER_NUMBER.findall(text))),
        "words": dict(sorted(unspaced.items())) if 10 * in_words > sum(unspaced.values()) else {},
        **_affixes(sample, counts),
    }


def own_scripts(utterances: Sequence[Utterance]) -> frozenset[str]:
    """Return the unspaced scripts of which a corpus has enough to show how they are split."""
    texts = ["".join(utterance.tokens) for utterance in utterances]
    found = (HAS_UNSPACED.search(text) for text in texts if not text.isascii())
    counts = Counter(script_of(match[0]) for match in found if match)
    return frozenset(s for s, n in counts.items() if n >= min(len(texts) / 2, _ROWS_FOR_A_SCRIPT))


def joins_words(utterances: Sequence[Utterance]) -> bool:
    """Tell whether a corpus writes the spaces inside its tokens as ``_``, as Vietnamese ones do."""
    texts = (" ".join(utterance.tokens) for utterance in utterances)
    return 20 * sum("_" in text and bool(JOINER.search(text)) for text in texts) > len(utterances)


def _contexts(text: str) -> Iterator[tuple[str, str, str]]:
    """Yield each mark that is a token, with the tokens on either side."""
    position = 0
    while match := _LONE_MARK.search(text, position):
        before = text[text.rfind(" ", 0, match.start()) + 1 : match.start()].strip()
        yield fold(before), fold(match[1]), fold(match[2])
        position = match.end() - 1


def _kind(text: str) -> str:
    return DIGITS if text.isdigit() else LETTERS if text.isalpha() else MARK


def _modes(
    mixed: dict[str, list[Atom]],
    counts: Counter[str],
    spaced: Counter[tuple[str, str, str]],
    marks: frozenset[str],
    n_utterances: int,
) -> dict[str, str]:
    """Return the commonest treatment of each mark between letters or digits."""
    votes: dict[str, Counter[str]] = defaultdict(Counter)
    for (before, mark, after), count in spaced.items():
        if MARK not in (left := _kind(before[-1:]), right := _kind(after[:1])):
            votes[left + mark + right][CUT] += count
    for token, atoms in mixed.items():
        if token == "n't":
            continue
        for left_atom, atom, right_atom in zip(atoms, atoms[1:], atoms[2:], strict=False):
            if atom.kind == MARK and MARK not in (left_atom.kind, right_atom.kind):
                votes[left_atom.kind + atom.key + right_atom.kind][JOIN] += counts[token]
        if len(atoms) == 2 and token.strip("'").isalpha():
            votes["a'a"][RIGHT if token[0] == "'" else LEFT] += counts[token]
    modes = {}
    for shape, vote in sorted(votes.items()):
        mode, count = max(sorted(vote.items()), key=lambda item: item[1])
        is_exception = count * _RARE_INSIDE < n_utterances and shape[1:-1] not in marks
        modes[shape] = CUT if is_exception and DIGITS not in shape else mode
    return modes


def _compounds(
    mixed: dict[str, list[Atom]],
    counts: Counter[str],
    spaced: Counter[tuple[str, str, str]],
    dropped: set[str],
) -> frozenset[str]:
    """Return the tokens of several atoms that occur whole at least as often as split."""
    split: Counter[str] = Counter()
    for (before, mark, after), count in spaced.items():
        split[before + mark] += count
        split[before + mark + after] += count
    for token, atoms in mixed.items():
        if len(atoms) == 3 and atoms[1].key in dropped and atoms[2].kind != MARK:
            split[token] = min(counts[atoms[0].key], counts[atoms[2].key])
    return frozenset(
        token
        for token, atoms in mixed.items()
        if 1 < len(atoms) <= MAX_ATOMS and counts[token] >= split[token]
    )


def _affixes(sample: Sequence[Utterance], counts: Counter[str]) -> dict[str, frozenset[str]]:
    """Find the word parts at which slots begin or end, such as Korean particles."""
    pairs = [
        (fold(u.tokens[index]), fold(u.tokens[index + 1]))
        for u in sample
        for index, (before, after) in enumerate(pairwise(u.offsets or ()))
        if before[1] == after[0] and (u.tokens[index][-1:] + u.tokens[index + 1][:1]).isalpha()
    ]
    pairs = [pair for pair in pairs if all(pair) and not HAS_UNSPACED.search("".join(pair))]
    if not pairs:
        return {}
    starts = Counter(word[:size] for word in counts for size in range(1, len(word)))
    ends = Counter(word[size:] for word in counts for size in range(1, len(word)))
    heads, tails = (Counter(side) for side in zip(*pairs, strict=True))
    prefixes = frozenset(head for head, n in heads.items() if n >= max(2, starts[head] / 2))
    suffixes = frozenset(tail for tail, n in tails.items() if n >= max(2, ends[tail] / 2))
    parted = Counter(map("".join, pairs))
    wholes = frozenset(
        word
        for word, count in counts.items()
        if count >= parted[word] and affix_cut(word, prefixes, suffixes)
    )
    return {"prefixes": prefixes, "suffixes": suffixes, "wholes": wholes}


def affix_cut(word: str, prefixes: frozenset[str], suffixes: frozenset[str]) -> int:
    """Return where the longest suffix begins, or else the longest prefix ends, or else 0."""
    places = range(1, len(word) if len(word) <= 64 else 0)
    cuts = chain(
        (place for place in places if word[place:] in suffixes),
        (place for place in reversed(places) if word[:place] in prefixes),
    )
    return next(cuts, 0)

"""How a file counts the places of its spans: in which unit, and whether the end is included."""

import re
import unicodedata
from collections.abc import Callable, Sequence
from itertools import accumulate

import regex

from crosslu.core.errors import InputError
from crosslu.corpora.options import COUNTINGS, hint
from crosslu.corpora.source import Claim, Row, Source, composed, spread
from crosslu.corpora.spans import CharSpan, flattened, is_in_word, tag_spans
from crosslu.text.atoms import spaced_words
from crosslu.text.identity import content_of

_SIZES: dict[str, Callable[[str], int]] = {
    "utf16": lambda part: 1 + (part > "\uffff"),
    "bytes": lambda part: len(part.encode(errors="surrogatepass")),
    "composed": lambda part: len(composed(part)),
}
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")
_NOWHERE = (-1, -1)
_SAMPLE = 1_000
_NEAR = 8
_Reading = list[tuple[str, bool]]  # Each span's value, and whether it fits.


def _places(row: Row, counting: str) -> list[tuple[int, int]]:
    """Return the characters that a row's spans cover, if they are counted in this way."""
    text, (unit, _, ends) = row.text or "", counting.partition("-")
    before, after = ends == "from-1", ends == "inclusive"
    pairs = [(claim[0] - before, claim[1] + after) for claim in row.claims or ()]
    if unit == "tokens":
        words = row.offsets or spaced_words(text)
        fit = range(len(words) + 1)
        return [
            (words[a][0], words[b - 1][1]) if a < b and a in fit and b in fit else _NOWHERE
            for a, b in pairs
        ]
    if unit == "characters" or text.isascii() or (unit == "composed" and composed(text) == text):
        return pairs
    parts = regex.findall(r"\X", text) if unit == "composed" else text
    counted = accumulate(map(_SIZES[unit], parts), initial=0)
    at = dict(zip(counted, accumulate(map(len, parts), initial=0), strict=True))
    return [(at[a], at[b]) if a in at and b in at else _NOWHERE for a, b in pairs]


def _bad_edges(text: str, start: int, end: int) -> tuple[bool, bool]:
    return (
        text[start].isspace() or is_in_word(text, start),
        text[end - 1].isspace() or is_in_word(text, end),
    )


def _fits(text: str, start: int, end: int, claim: Claim) -> bool:
    """Tell whether a span is its stated text or, if that may be normalised, is on word edges."""
    if not 0 <= start < end <= len(text):
        return False
    if claim[3] == text[start:end]:
        return True
    if claim[3] and (claim[4] or (claim[3] in text and claim[3] not in text[start:end])):
        return content_of(text[start:end]) == content_of(claim[3])
    return not any(_bad_edges(text, start, end))


def _read(rows: Sequence[Row], counting: str) -> _Reading:
    return [
        (text[start:end], _fits(text, start, end, claim))
        for row in rows
        for text in [row.text or ""]
        for (start, end), claim in zip(_places(row, counting), row.claims or (), strict=True)
    ]


def choose_counting(source: Source, rows: Sequence[Row]) -> str:
    """Return the counting that the user or the format states, unless only another one fits."""
    if source.reading.offsets != "auto":
        return source.reading.offsets
    usual = source.counting or "characters"
    rows = [row for row in rows if row.claims]
    wide = [row for row in rows if not (row.text or "").isascii()]
    odd = [row for row in wide if _is_odd(row.text or "")]
    sample = list({id(r): r for part in (rows, wide, odd) for r in spread(part, _SAMPLE)}.values())
    given = _read(sample, usual)
    if not odd and all(fits for _, fits in given):
        return usual
    readings = {usual: given}
    for counting in COUNTINGS:
        if (reading := _read(sample, counting)) not in readings.values():
            readings[counting] = reading
    claims = [(row, claim) for row in sample for claim in row.claims or ()]

    def refusal(problem: str, *countings: str) -> InputError:
        first, *others = (readings[counting] for counting in countings)
        spans = range(len(first))
        at = next(i for i in spans if (first[i] != others[0][i] if others else not first[i][1]))
        row, (start, end, name, *_) = claims[at]
        shown = ", or ".join(
            f"{readings[c][at][0]!r:.40} with {hint('offsets', c)}" for c in countings
        )
        return source.error(f"{problem}: {name} from {start} to {end} is {shown}", row.line)

    scores = {counting: _gain_and_loss(given, reading) for counting, reading in readings.items()}
    rivals = {
        counting: gain - loss
        for counting, (gain, loss) in scores.items()
        if gain >= max(1, 5 * loss)
        and (_is_unicode(counting, usual) or 2 * sum(f for _, f in readings[counting]) > len(given))
    }
    if best := [counting for counting in rivals if rivals[counting] == max(rivals.values())]:
        is_plain = _is_unicode(best[0], usual) or any(claim[3] for _, claim in claims)
        if best[1:] and not _is_unicode(best[0], usual):
            raise refusal("the spans may be counted in several ways", *best[:2])
        # Tokens always end at word edges, so it takes more of them to tell.
        is_easy = best[0].startswith("tokens") and sample[0].offsets is None
        if not (is_plain or rivals[best[0]] > (4 if is_easy else 1)):
            raise refusal("the spans may be counted in two ways", usual, best[0])
        return best[0]
    for counting in (c for c in readings if scores[c] == (0, 0) and _is_unicode(c, usual)):
        # Neither cuts a word, as in a script without spaces. Undisputed values may decide.
        pairs = [(a, b) for (a, _), (b, _) in zip(given, readings[counting], strict=True)]
        if not all(b or not a for a, b in pairs):
            continue
        known = {a for a, b in pairs if a == b}
        lead = sum((b in known) - (a in known) for a, b in pairs)
        if lead > 0:
            return counting
        if not lead and counting.startswith("composed"):
            raise refusal("the text has decomposed accents, counted or not", usual, counting)
        if not lead and source.counting is None:
            raise refusal("an emoji may count once or twice", usual, counting)
    starts = [
        0 <= a < b <= len(row.text or "") and not claim[3] and _is_cut_off(row.text or "", a)
        for row in sample
        for (a, b), claim in zip(_places(row, usual), row.claims or (), strict=True)
    ]
    if sum(starts) > max(1, len(starts) / 2):
        raise refusal("most spans start inside a word, so correct them or confirm it", usual)
    return usual


def _is_odd(text: str) -> bool:
    return bool(_ASTRAL.search(text)) or not unicodedata.is_normalized("NFC", text)


def _is_unicode(counting: str, usual: str) -> bool:
    """Tell whether a counting differs from the usual one only on emoji or decomposed accents."""
    unit, _, ends = counting.partition("-")
    is_near = unit in ("characters", "utf16", "composed") and ends == usual.partition("-")[2]
    return is_near and counting != usual


def _is_cut_off(text: str, start: int) -> bool:
    """Tell a start inside a word, but not in Arabic or Hebrew, which join prefixes to words."""
    return is_in_word(text, start) and text[start].lower() != text[start].upper()


def _gain_and_loss(given: _Reading, other: _Reading) -> tuple[int, int]:
    changes = [new - old for (_, old), (_, new) in zip(given, other, strict=True)]
    return changes.count(1), changes.count(-1)


def settle(row: Row, counting: str, source: Source) -> None:
    """Give a row the tokens and tags of its claims."""
    text, claims = row.text or "", row.claims or []
    if counting != "characters":
        places = zip(_places(row, counting), claims, strict=True)
        claims = [(*place, claim[2], claim[3], claim[4]) for place, claim in places]
    spans: list[CharSpan] = []
    for start, end, name, stated, is_literal in claims:
        if not 0 <= start < end <= len(text):
            start, end, *_ = (row.claims or [])[len(spans)]
            raise InputError(
                f"slot {name!r} runs from {start} to {end} in a text of {len(text)} characters: "
                "count characters from 0, with the end exclusive"
            )
        value = text[start:end]
        if stated and is_literal and counting.startswith("tokens") and text.count(stated) == 1:
            start = text.index(stated)  # The file's tokens may part punctuation from words.
            end = start + len(stated)
        elif stated and stated != value:
            _check_quotation(text, start, end, stated.strip(), is_literal)
            if not is_literal:
                source.lexicon.add_synonyms(name, stated, [value.strip()])
        elif " " in value and not stated and text[start - 1] != " ":
            _check_edges(text, start, end, source)
        spans.append((start, end, name))
    tag_spans(row, flattened(spans, source.reading.nested)).claims = None


def _check_edges(text: str, start: int, end: int, source: Source) -> None:
    if not start or source.reading.offsets != "auto":
        return
    if all(_bad_edges(text, start, end)) and (_is_cut_off(text, start) or _is_cut_off(text, end)):
        raise InputError(
            f"the span {text[start:end]!r:.40} is shifted against the words: correct it, or say "
            f"how it counts, as in {hint('offsets', 'characters')}"
        )


def _check_quotation(text: str, start: int, end: int, quoted: str, is_literal: bool) -> None:
    """Refuse a span that misses its text. A value that is not literal may be a synonym."""
    found = text[start:end].strip()
    near = text[max(start - _NEAR, 0) : end + _NEAR]
    is_close = quoted in near and quoted not in found and abs(len(found) - len(quoted)) <= 1
    is_cut = quoted in text and (is_in_word(text, start) or is_in_word(text, end))
    if (is_literal or is_close or is_cut) and content_of(found) != content_of(quoted):
        raise InputError(
            f"characters {start} to {end} are {found!r:.40}, not {quoted!r:.40}: "
            "count characters from 0, with the end exclusive"
        )

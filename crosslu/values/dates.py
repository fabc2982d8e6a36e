"""Calendar dates. dateparser turns a language's words into English, and one reading serves all.

Its own parser is not used, as it makes up what a text leaves out: "March" gets a day.
"""

from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache

import regex
from babel.dates import get_day_names, get_month_names

from crosslu.text.folding import plain
from crosslu.values.language import Language, any_of
from crosslu.values.numbers import in_digits

_WEEKDAYS = [name.lower() for _, name in sorted(get_day_names(locale="en").items())]
_MONTHS = [name.lower() for _, name in sorted(get_month_names(locale="en").items())]
_PARTS = regex.compile(
    r"(?P<offset>in \d+ (?:day|week)|\d+ (?:day|week) ago)\b"
    r"|(?P<clock>\d+:\d\d(?: [ap]m\b)?|\d+ [ap]m\b)"
    r"|(?P<numeric>\d+(?:[./-]\d+){1,2})|(?P<number>\d+)[oaº]?\b"
    r"(?:\.? day\b(?<=\p{L} \d+\.? day)|(?<=\d{4}) year\b)?"
    r"|(?P<weekday>\L<weekdays>)\b|(?P<month>\L<months>)\b|(?P<word>[^\s.,]+)",
    weekdays=_WEEKDAYS,
    months=_MONTHS,
)
_ENGLISH_PERIODS = {"morning", "afternoon", "evening", "night"}
_FURTHEST_YEARS = 150  # Beyond lie the years of other calendars.


def read_date(text: str, language: Language, now: datetime) -> str | None:
    """Return the ISO date that a text names. Without a year or a month, it is the next such day."""
    phrases = language.relative_phrases
    if set(phrases.get("in 1 day", ())) & set(phrases.get("1 day ago", ())):
        # Hindi has one word for tomorrow and yesterday, and one for the days beyond them.
        both_ways = {*phrases["1 day ago"], *phrases.get("2 day ago", ())}
        if both_ways & set(plain(text).split()):
            return None
    for spelling in dict.fromkeys([text, in_digits(text, language)]):
        with suppress(ValueError, OverflowError):
            if not spelling.isdigit() and (day := _read(spelling, language, now.date())):
                return day.isoformat()
    return None


def _read(text: str, language: Language, today: date) -> date | None:
    parts: dict[str, list[str]] = {}
    for match in _PARTS.finditer(language.in_english(text)):
        kind = next(name for name, found in match.groupdict().items() if found)
        parts.setdefault(kind, []).append(match[kind])
    words, numbers = set(parts.pop("word", ())), parts.pop("number", [])
    parts.pop("clock", None)
    periods = words & {*_ENGLISH_PERIODS, *map(plain, language.day_periods)}
    idle = words & set(map(plain, language.idle_words))
    shifts = _shifts(language)
    if (words := words - periods - idle) - shifts.keys() or any(len(p) > 1 for p in parts.values()):
        return None
    if _has_stray_after(text, language, "offset" in parts):
        return None
    named = {kind: found for kind, [found] in parts.items()}
    weekday = _WEEKDAYS.index(named.pop("weekday")) if "weekday" in named else None
    if not (named or numbers):
        return None if weekday is None else _weekday(today, weekday, {shifts[w] for w in words})
    if words:
        return None
    if "offset" in named:
        # With an article, "mañana" and "Morgen" are the morning.
        if numbers or len(named) > 1 or (idle and not periods and weekday is None):
            return None
        day = _offset(named["offset"], today, weekday, text, language)
    elif "numeric" in named:
        day = None if numbers or len(named) > 1 else _numeric(named["numeric"], today, language)
    else:
        days, years = ([int(n) for n in numbers if (len(n) == 4) == wanted] for wanted in (0, 1))
        month = _MONTHS.index(named["month"]) + 1 if named else None
        is_whole = len(days) == 1 and len(years) <= bool(month)
        day = _coming(today, days[0], month, *years) if is_whole else None
    return day if day and weekday in (None, day.weekday()) else None


def _has_stray_after(text: str, language: Language, has_offset: bool) -> bool:
    """Tell whether an "after" has no amount, as in "after tomorrow". The dictionary drops it."""
    phrases = any_of(p for some in language.relative_phrases.values() for p in some)
    rest, n_phrases = phrases.subn(" ", plain(any_of(language.day_periods).sub(" ", text)))
    has_amount = has_offset and not n_phrases
    return not has_amount and bool(any_of(map(plain, language.words_for_ahead)).search(rest))


def _weekday(today: date, weekday: int, shifts: set[int]) -> date | None:
    """Return the day of "Friday", or of this, next or last Friday where people agree on it."""
    ahead = weekday - today.weekday()
    if not shifts:
        return today + timedelta(ahead % 7 or 7)
    is_clear = {-1: ahead >= 0, 0: ahead >= 0, 1: ahead <= 0}[shift := min(shifts)]
    return today + timedelta(ahead + 7 * shift) if is_clear and len(shifts) == 1 else None


def _offset(
    offset: str, today: date, weekday: int | None, text: str, language: Language
) -> date | None:
    count = int(regex.sub(r"\D", "", offset)) * (-1 if offset.endswith("ago") else 1)
    if "day" in offset:
        return today + timedelta(count)
    if weekday is not None:
        return today + timedelta(7 * count + weekday - today.weekday())
    # "Next week" is no one day, as "in a week" is.
    is_period = any_of(language.relative_phrases.get(offset, [])).search(plain(text))
    return None if is_period or not count else today + timedelta(7 * count)


def _numeric(text: str, today: date, language: Language) -> date | None:
    fields = regex.findall(r"\d+", text)
    numbers = list(map(int, fields))
    if len(fields[0]) == 4:
        return _coming(today, *numbers[::-1]) if len(fields) == 3 else None
    pattern = language.locale.date_formats["short"].pattern
    first, second, *year = numbers
    if year and len(fields[2]) != 4:
        if (
            pattern.index("y") < pattern.index("d")
            or not 0 <= year[0] - today.year % 100 + 10 <= 20
        ):
            return None
        year[0] += today.year - today.year % 100
    days = [_coming(today, first, second, *year), _coming(today, second, first, *year)]
    if len(valid := {day for day in days if day}) < 2:
        return min(valid, default=None)
    if language.code == "en" and not language.locale.territory:
        return None
    return days[pattern.index("M") < pattern.index("d")]


def _coming(today: date, day: int, month: int | None, year: int | None = None) -> date | None:
    """Return the first date from today on that has the given fields, or the one that they fix."""
    if year is not None and abs(year - today.year) > _FURTHEST_YEARS:
        return None
    for each_year in range(today.year, today.year + 9) if year is None else [year]:
        for each_month in range(1, 13) if month is None else [month]:
            with suppress(ValueError):
                if (found := date(each_year, each_month, day)) >= today or year:
                    return found
    return None


@lru_cache(maxsize=256)
def _shifts(language: Language) -> dict[str, int]:
    """Return the words that tell last, this and next month, week or year apart."""
    words = {
        shift: {
            word
            for unit in ("week", "month", "year")
            for phrase in language.relative_phrases.get(meaning.format(unit), ())
            for word in phrase.split()
        }
        for shift, meaning in {-1: "1 {} ago", 0: "0 {} ago", 1: "in 1 {}"}.items()
    }
    return {
        w: shift
        for shift in words
        for w in words[shift]
        if sum(w in ws for ws in words.values()) == 1
    }

"""Times of day."""

from datetime import UTC, datetime, time, timedelta

import regex
from babel.dates import get_period_id

from crosslu.values.language import Language, any_of
from crosslu.values.numbers import in_digits

_DAY = 24 * 60
_CLOCK = regex.compile(
    r"(?P<hour>\d\d?)(?:(?:[:.]| ?[h時时点點시] ?| )(?P<minute>\d\d)[分분]?| ?[時时点點시])?"
)
# English alone has these, as it is also what other languages are translated into.
_BESIDE = regex.compile(r"(?:an? )?(quarter|half|\d\d?)(?: min\w*)? (past|after|to|before) (\d\d?)")
_FRACTIONS = {"quarter": 15, "half": 30}
_OFFSET = regex.compile(
    r"(?P<ahead>in )?(?:(?P<hours>\d{1,2}) hour ?)?(?:(?P<minutes>\d{1,3}) minute ?)?(?P<ago>ago)?"
)
_HOURS_OFF = range(-3, 2)  # People stretch the parts of a day, as in "11 in the evening".


def read_time(text: str, language: Language, now: datetime) -> str | None:
    """Return a time as ``19:30``. Without a part of the day, its hour is taken as it is written."""
    text = in_digits(text.replace("half an hour", "30 minutes"), language)
    pattern = any_of(language.day_periods)
    periods = [language.day_periods[phrase] for phrase in pattern.findall(text)]
    rest = " ".join(any_of(language.idle_words).sub(" ", pattern.sub(" ", text)).split()).rstrip(
        " ."
    )
    if len(periods) > 1:
        return None
    if not rest:
        minutes = {"noon": _DAY // 2, "midnight": 0}.get("".join(periods))
    elif (clock := _clock(rest, language)) is None:
        minutes = _from_now(language.in_english(text), now)
    else:
        hour = _in_period(clock[0], periods[0], language) if periods else clock[0]
        minutes = None if hour is None else hour * 60 + clock[1]
    return None if minutes is None else "{:02}:{:02}".format(*divmod(minutes % _DAY, 60))


def _clock(text: str, language: Language) -> tuple[int, int] | None:
    """Return the hour that is named, and the minutes from it."""
    if match := _CLOCK.fullmatch(text):
        hour, minute, sign = int(match["hour"]), int(match["minute"] or 0), 1
    elif language.code == "en" and (match := _BESIDE.fullmatch(text)):
        hour, minute = int(match[3]), _FRACTIONS.get(match[1]) or int(match[1])
        sign = 1 if match[2] in ("past", "after") else -1
        # "9 to 5" and "10 to 12" may be ranges.
        if sign < 0 and minute <= 12 and "min" not in text:
            return None
    else:
        return None
    return (hour, sign * minute) if hour <= 24 and minute < 60 else None


def _in_period(hour: int, period: str, language: Language) -> int | None:
    """Return whichever of an hour and its twin lies in a part of the day."""
    if period == "pm":
        return hour % 12 + 12 if hour < 24 else None
    if period == "am" or period.startswith("morning"):
        return hour % 12 if hour <= 12 else None
    if period.startswith("night") and 6 <= hour < 12:
        return hour + 12

    def fits(hour: int) -> bool:
        near = (time((hour + off) % 24, minute) for off in _HOURS_OFF for minute in (0, 30))
        return any(get_period_id(each, locale=language.locale) == period for each in near)

    fitting = list(filter(fits, [hour] if hour > 12 else [hour % 12, hour % 12 + 12]))
    return fitting[0] if len(fitting) == 1 else None


def _from_now(english: str, now: datetime) -> int | None:
    match = _OFFSET.fullmatch(english)
    if (
        not match
        or bool(match["ahead"]) == bool(match["ago"])
        or not any(map(str.isdigit, english))
    ):
        return None
    step = timedelta(hours=int(match["hours"] or 0), minutes=int(match["minutes"] or 0))
    step *= 1 if match["ahead"] else -1
    then = (now.astimezone(UTC) + step).astimezone(now.tzinfo) if now.tzinfo else now + step
    return then.hour * 60 + then.minute

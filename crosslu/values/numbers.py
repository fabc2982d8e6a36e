"""Numbers, in digits or in words."""

from contextlib import suppress
from decimal import Decimal
from functools import lru_cache

import regex
from babel.numbers import format_compact_decimal, get_decimal_symbol
from num2words import num2words
from text_to_num import alpha2digit

from crosslu.values.language import Language, any_of, tidy

_OF_TEXT2NUM = ("da", "de", "en", "es", "fr", "it", "nl", "pt")
_MOST_SPELLED = 1000
_MOST_DIGITS = 15  # What JSON carries exactly.
_QUANTITY = regex.compile(r"(?P<before>\D*?)(?P<sign>-?)(?P<digits>\d(?:[., ']?\d)*)(?P<after>\D*)")
_GROUPED = regex.compile(r"[1-9]\d{0,2}(?P<mark>[., '])(?:\d{3}(?P=mark)|\d\d,)*\d{3}|\d+")
# A word that makes "2 ..." no count of two, by its beginning in the languages of text2num.
_NO_NOUN = regex.compile(
    r"do[zcu]z?[eaz]|d[uú][tzs]|pa[ia]+r|par(?:es|ej|$)|coppi|couple|grand$|hal[fbv]|medi[oa]|demi"
    r"|quart|cuart|third|ter[czç]|tiers|[mb]ill?[ijhó]|hund|t[h]?[oau]+s[ea]|lakh|crore|plus|ish"
)


def read_number(text: str, language: Language) -> int | float | None:
    """Return the number of a text that has just one, and at most the noun that it counts."""
    if (found := quantity(text, language)) is None:
        return None
    before, amount, after = found
    is_noun = language.code in _OF_TEXT2NUM and regex.fullmatch(r" \p{L}{3,}", after)
    if before or (after and not (is_noun and not _NO_NOUN.match(after.strip()))):
        return None
    return int(amount) if amount == int(amount) else float(amount)


def quantity(text: str, language: Language) -> tuple[str, Decimal, str] | None:
    """Return the one number of a text, with what stands before and after it."""
    scales = _scales(language)
    # Digits stay apart from a word that scales them, which would else become a second number.
    written = _QUANTITY.fullmatch(text)
    scaled = written and any_of(scales).match(written["after"].lstrip())
    match = written if scaled else _QUANTITY.fullmatch(in_digits(text, language))
    if not match or (amount := _decimal(match["digits"], language)) is None:
        return None
    if " " in match["digits"] and match["digits"] not in text:  # Two numbers, as "five 200" has.
        return None
    after = match["after"]
    if scaled:
        amount, after = amount * scales[scaled[0]], after.lstrip()[scaled.end() :]
    if amount.adjusted() >= _MOST_DIGITS or in_digits(after, language) != after:
        return None
    return match["before"].strip(), -amount if match["sign"] else amount, after


def in_digits(text: str, language: Language) -> str:
    """Return a text with its number words as digits."""
    if language.code in _OF_TEXT2NUM:
        return str(alpha2digit(text, language.code, 0))
    numbers, pattern = _spelled(language.code)
    # Numbers that touch must not run together, as 2 and 1000 would into 21000.
    return (
        pattern.sub(lambda word: f"\0{numbers[word[0]]}\0", text)
        .replace("\0\0", "|")
        .translate({0: None})
    )


def _decimal(digits: str, language: Language) -> Decimal | None:
    whole, fraction = digits, "0"
    if last := regex.fullmatch(r"(.+)([.,])(\d+)", digits):
        front, mark, tail = last.groups()
        if mark not in front and not _GROUPED.fullmatch(digits):
            whole, fraction = front, tail
        elif front.isdigit() and mark == get_decimal_symbol(language.locale):
            return None  # An English 1.500 may well be a visitor's fifteen hundred.
    return (
        Decimal(regex.sub(r"\D", "", whole) + "." + fraction) if _GROUPED.fullmatch(whole) else None
    )


@lru_cache(maxsize=256)
def _scales(language: Language) -> dict[str, int]:
    """Return the words for thousands and more, such as ``k``, ``million`` and ``万``."""
    scales = {"k": 1000}
    for power in range(3, 13):
        for count in (1, 2, 5):
            for width in ("short", "long"):
                text = format_compact_decimal(
                    count * 10**power, format_type=width, locale=language.locale
                )
                if word := regex.fullmatch(rf"{count} ?(\D+)", tidy(text, language.code)):
                    scales[word[1]] = 10**power
    return {
        word: n for word, n in scales.items() if word == "k" or not regex.fullmatch("[a-z]", word)
    }


@lru_cache(maxsize=256)
def _spelled(code: str) -> tuple[dict[str, int], regex.Pattern[str]]:
    numbers = {"两": 2, "兩": 2} if code == "zh" else {}
    # Up to a hundred, Chinese writes its numbers as Japanese does.
    lang, most = ("ja", 99) if code == "zh" else (code, _MOST_SPELLED)
    with suppress(NotImplementedError):
        for number in range(most + 1):
            numbers[tidy(num2words(number, lang=lang), code)] = number
    return numbers, any_of(numbers)

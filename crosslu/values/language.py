"""What the Unicode CLDR and dateparser know of one language."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache

import regex
from babel import Locale, UnknownLocaleError
from dateparser.conf import settings
from dateparser.languages.loader import default_loader
from dateparser.languages.locale import Locale as Calendar

from crosslu.core.languages import full_language
from crosslu.text.atoms import UNSPACED_LETTER
from crosslu.text.folding import plain
from crosslu.text.normaliser import lower, normal_form

_LETTER = rf"[\p{{L}}--{UNSPACED_LETTER}]"
# Articles and the like, which change no date or time. Neither library lists them.
_IDLE_WORDS = {
    "ca": "a el la les dia",
    "da": "på den kl klokken",
    "de": "am um den dem der uhr",
    "en": "at around o'clock oclock",
    "es": "a el la las día por",
    "fr": "à le heure heures h",
    "id": "hari tanggal pukul jam",
    "it": "il alle le ore",
    "ja": "に",
    "ko": "에",
    "nl": "op om de uur",
    "pt": "à às no na dia h",
    "ru": "в во",
    "sv": "på den kl klockan",
    "th": "วันที่ เวลา น นาฬิกา",
    "tr": "günü saat",
    "zh": "号 號 整 钟 鐘",
}


def tidy(text: str, lang: str | None = None) -> str:
    """Return a text in lower case, with ASCII digits and single spaces."""
    text = regex.sub(r"[^\D0-9]", lambda digit: str(int(digit[0])), normal_form(text))
    return " ".join(lower(text, lang).replace("−", "-").split())


def any_of(phrases: Iterable[str]) -> regex.Pattern[str]:
    """Return a pattern for the longest of some phrases, where it is no part of a word."""
    return _any_of(tuple(phrases) or ("\0",))


@lru_cache(maxsize=1024)
def _any_of(phrases: tuple[str, ...]) -> regex.Pattern[str]:
    return regex.compile(rf"(?V1)(?<!{_LETTER})\L<phrases>(?!{_LETTER})", phrases=phrases)


class Language:
    """The words of one language for dates and times."""

    def __init__(self, locale: Locale) -> None:
        self.locale, self.code = locale, locale.language
        self.idle_words = _IDLE_WORDS.get(self.code, "").split()

    @cached_property
    def calendar(self) -> Calendar | None:
        """The dictionary of dateparser, if it has one."""
        for name in (f"{self.code}-{self.locale.script}", {"no": "nb"}.get(self.code, self.code)):
            with suppress(ValueError):
                return default_loader.get_locale(name)
        return None

    def in_english(self, text: str) -> str:
        """Return a text with its calendar words in dateparser's English, as in ``in 1 day``."""
        english = self.calendar.translate(text, settings=settings) if self.calendar else text
        return " ".join(english.split())

    @cached_property
    def relative_phrases(self) -> dict[str, list[str]]:
        """The phrases for ``in 1 week``, ``0 day ago`` and the like, without accents."""
        found = self.calendar.info.get("relative-type", {}) if self.calendar else {}
        return {meaning: list(map(plain, phrases)) for meaning, phrases in found.items()}

    @cached_property
    def words_for_ahead(self) -> list[str]:
        """The words for "in", as of "in two days"."""
        found = self.calendar.info.get("in", ()) if self.calendar else ()
        return [word for word in found if word not in self.idle_words]

    @cached_property
    def day_periods(self) -> dict[str, str]:
        """The CLDR's name, such as ``evening1`` or ``pm``, for each phrase for a part of a day."""
        found = {form.format(x): f"{x}m" for x in "ap" for form in ("{}m", "{}.m", "{}.m.")}
        for context in ("stand-alone", "format"):
            for width in ("abbreviated", "wide"):
                for period, phrase in self.locale.day_periods[context][width].items():
                    found[tidy(phrase, self.code)] = period
        return {words: period for words, period in found.items() if words not in self.idle_words}


@lru_cache(maxsize=256)
def language_of(code: str) -> Language | None:
    """Return the language of a code, with its region if the CLDR has that."""
    code = full_language(code)
    for name in (code, code.partition("-")[0]):
        with suppress(ValueError, UnknownLocaleError):
            return Language(Locale.parse(name, sep="-"))
    return None

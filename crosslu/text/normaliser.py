"""One spelling for texts that a reader takes to be the same."""

import re
import unicodedata
from functools import lru_cache

import regex

from crosslu.core.languages import base_language
from crosslu.text.atoms import HAS_UNSPACED, UNSPACED_LETTER
from crosslu.text.draft import Draft

_JOINED = r"[\p{Arabic}\p{Syriac}\p{InCB=Consonant}\p{InSC=Virama}\p{InSC=Consonant}\p{InSC=Nukta}]"
_JOINER = "[\u200c\u200d]"
# A joiner means something after an Arabic or Indic letter, and between the parts of an emoji.
_INVISIBLE = regex.compile(
    rf"(?V1)[[\p{{DI}}\p{{Emoji_Modifier}}\u0640]--{_JOINER}]+"
    rf"|(?<!{_JOINED}\p{{M}}*){_JOINER}(?!\p{{ExtPict}})|(?<!\p{{ExtPict}}.?){_JOINER}(?=\p{{ExtPict}})"
    rf"|(?<![\p{{InSC=Virama}}]){_JOINER}(?![\p{{L}}\p{{M}}\p{{ExtPict}}])"
)
_UNUSUAL = re.compile("[`\u00ad\u02bc\u034f\u0530-\u4dff\ua000-\U0010ffff]")
_CLUSTER = regex.compile(r"(?=.?[^\x00-\x7f])\X", regex.DOTALL)
_SARA_AM = re.compile("\u0e4d[\u0e48-\u0e4b]?\u0e32|\u0ecd[\u0ec8-\u0ecb]?\u0eb2")
_LOOK_ALIKES = str.maketrans(
    dict.fromkeys("’‘‚‛ʼ´`", "'") | dict.fromkeys("“”„‟", '"') | dict.fromkeys("‐‑", "-")
)
_ODD_SPACE = re.compile(r"[\s\x00-\x1f\x7f-\x9f]{2,}|[^\S ]|[\x00-\x1f\x7f-\x9f]")
_IDLE_SPACE = regex.compile(
    rf"(?V1)(?<={UNSPACED_LETTER}\p{{M}}*) | (?=[{UNSPACED_LETTER}[\p{{M}}&&\p{{Thai}}]])"
)
_IN_LOWER_CASE = regex.compile(r"(?<!\S)\p{Ll}")
_DOTLESS_LANGUAGES = ("tr", "az")


def normalise_forms(draft: Draft) -> None:
    """Drop invisible characters, and take Unicode's compatible form (NFKC) with plain quotes.

    Thai and Lao keep the vowel am as one character, as people type it.
    """
    if draft.text.isascii():
        draft.text = draft.text.replace("`", "'")
        return
    if not _UNUSUAL.search(draft.text) and unicodedata.is_normalized("NFKC", draft.text):
        return
    draft.sub(_INVISIBLE, "")
    draft.text = draft.text.replace("´", "'")
    if not unicodedata.is_normalized("NFKC", draft.text):
        draft.sub(_CLUSTER, _compatible)
    draft.sub(_SARA_AM, _as_one_vowel)
    draft.text = draft.text.translate(_LOOK_ALIKES)


def normalise_spaces(draft: Draft) -> None:
    """Leave single spaces, and none beside a script that is written without them."""
    if "  " in draft.text or not draft.text.isprintable():
        draft.sub(_ODD_SPACE, " ")
    if not draft.text.isascii() and HAS_UNSPACED.search(draft.text):
        draft.sub(_IDLE_SPACE, "")


def normalise_case(draft: Draft, lang: str | None) -> None:
    """Take the capitals off a text in which every word has one, as they then tell nothing."""
    if not has_telling_case(draft.text):
        draft.text = lower(draft.text, lang)


def has_telling_case(text: str) -> bool:
    """Tell whether a text has no capitals, or a word without one."""
    return text.islower() or text == text.lower() or bool(_IN_LOWER_CASE.search(text))


def lower(text: str, lang: str | None = None) -> str:
    """Return a text in lower case and at the same length, with the Turkish i kept apart."""
    if "I" in text and (_is_dotless(lang) or ("İ" in text and text.isupper())):
        text = text.replace("I", "ı")
    return text.replace("İ", "i").lower()


def upper(text: str, lang: str | None = None) -> str:
    """Return a text in capitals, as a writer of its language would have it."""
    return (text.replace("i", "İ") if _is_dotless(lang) else text).upper()


def normal_form(text: str) -> str:
    """Return a text after ``normalise_forms``."""
    normalise_forms(draft := Draft(text))
    return draft.text


def _is_dotless(lang: str | None) -> bool:
    return lang is not None and base_language(lang) in _DOTLESS_LANGUAGES


@lru_cache(maxsize=1 << 12)
def _compatible(cluster: str) -> str:
    return _SARA_AM.sub(lambda m: _as_one_vowel(m[0]), unicodedata.normalize("NFKC", cluster))


def _as_one_vowel(parts: str) -> str:
    return parts[1:-1] + chr(ord(parts[-1]) + 1)

"""Which model translates a direction, where the user names none.

A saved model with ``HFTranslator()`` translates by this table, so add to it but change no entry.
"""

from typing import NamedTuple

from crosslu.core.languages import base_language, closest_code

MANY_LANGUAGES = "facebook/m2m100_418M"  # MIT licence.
_OPUS = "Helsinki-NLP/opus-mt-"
_BOTH_WAYS = "ar bg ca cs da de es et fi fr hi hu id it ml mr nl ru sk sv tl uk ur vi"
_INDO_IRANIAN = "tc-bible-big-deu_eng_fra_por_spa-iir"
# For each language: the model out of English, the token that it needs, and the model into English.
# None is the many-language model: Opus-MT's en-jap is from the Bible, and tc-big-en-ko is broken.
_WITH_ENGLISH: dict[str, tuple[str | None, str, str | None]] = {
    **{code: (f"en-{code}", "", f"{code}-en") for code in _BOTH_WAYS.split()},
    "bn": (_INDO_IRANIAN, "ben", "bn-en"),
    "bs": ("tc-base-en-sh", "bos_Latn", "tc-big-zls-en"),
    "el": ("en-el", "", "tc-big-el-en"),
    "fa": (_INDO_IRANIAN, "pes", "tc-bible-big-iir-en"),
    "gu": (_INDO_IRANIAN, "guj", "tc-bible-big-iir-en"),
    "he": ("en-he", "", "tc-big-he-en"),
    "hr": ("tc-base-en-sh", "hrv", "tc-big-zls-en"),
    "ja": (None, "", "ja-en"),
    "kn": ("en-dra", "kan", "dra-en"),
    "ko": (None, "", "ko-en"),
    "lt": ("tc-big-en-lt", "", "tc-big-lt-en"),
    "lv": ("tc-big-en-lv", "", "lv-en"),
    "ms": (None, "", None),
    "nb": ("en-gmq", "nob", "tc-big-gmq-en"),
    "nn": ("en-gmq", "nno", "tc-big-gmq-en"),
    "pa": (_INDO_IRANIAN, "pan", "pa-en"),
    "pl": ("en-zlw", "pol", "pl-en"),
    "pt": ("tc-big-en-pt", "por", "ROMANCE-en"),
    "pt-BR": ("tc-big-en-pt", "pob", "ROMANCE-en"),
    "ro": ("en-ro", "", "ROMANCE-en"),
    "sl": ("en-zls", "slv", "tc-big-zls-en"),
    "sr": ("tc-base-en-sh", "srp_Cyrl", "tc-big-zls-en"),
    "sr-Latn": ("tc-base-en-sh", "srp_Latn", "tc-big-zls-en"),
    "sw": ("en-sw", "", None),
    "ta": ("en-dra", "tam", "dra-en"),
    "te": ("en-dra", "tel", "dra-en"),
    "th": (None, "", "th-en"),
    "tr": ("tc-big-en-tr", "", "tr-en"),
    "zh": ("en-zh", "cmn_Hans", "zh-en"),
    "zh-Hant": ("en-zh", "cmn_Hant", "zh-en"),
}


class Choice(NamedTuple):
    """A model on the hub, and its own code for the target language."""

    name: str
    target: str


def default_models(source: str, target: str) -> list[Choice]:
    """Return the models to try for a direction, best first. The table's is the only one."""
    first, second = base_language(source), base_language(target)
    other = target if first == "en" else source if second == "en" else None
    if other is None or (code := closest_code(other, _WITH_ENGLISH)) is None:
        return [Choice(f"{_OPUS}{first}-{second}", target), Choice(MANY_LANGUAGES, target)]
    outward, token, inward = _WITH_ENGLISH[code]
    name, own = (outward, token or target) if first == "en" else (inward, target)
    return [Choice(f"{_OPUS}{name}" if name else MANY_LANGUAGES, own)]

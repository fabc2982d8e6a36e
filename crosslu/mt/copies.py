"""Noticing a translator that hands its input back."""

import warnings
from collections.abc import Iterable

import regex

_NOT_LETTERS = regex.compile(r"\W+")
_FEWEST_WORDS = 3  # Shorter texts are often names, which rightly stay.
_FEWEST_TEXTS, _MOST_COPIED = 5, 0.2
_SAMPLE = 200


def is_copy(text: str, output: str) -> bool:
    """Tell whether a sentence came back as it was, apart from case and punctuation."""
    if text.count(" ") < _FEWEST_WORDS - 1 or abs(len(text) - len(output)) > len(text) // 4 + 2:
        return False
    return _letters(text) == _letters(output)


def _letters(text: str) -> str:
    joined = text.replace(" ", "")
    return (joined if joined.isalpha() else _NOT_LETTERS.sub("", joined)).lower()


def warn_of_copies(translator: object, pairs: Iterable[tuple[str, str]], target: str) -> None:
    """Warn if many of the texts were not translated. A sample clears most translators."""
    pairs = list(pairs)
    sample = pairs[:: 1 + len(pairs) // _SAMPLE]
    if sum(is_copy(*pair) for pair in sample) < _MOST_COPIED / 2 * len(sample):
        return
    copies = [is_copy(*pair) for pair in pairs]
    if sum(copies) >= max(_FEWEST_TEXTS, _MOST_COPIED * len(copies)):
        warnings.warn(
            f"{type(translator).__name__} copied {sum(copies):,} of {len(copies):,} texts instead "
            f"of translating them into {target}. That teaches nothing, and looks like a high BLEU: "
            "check the texts' language, or use another model.",
            stacklevel=3,
        )

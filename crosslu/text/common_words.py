"""The common words of a language, from wordfreq."""

from collections.abc import Mapping
from functools import cache
from itertools import islice

from crosslu.core.languages import base_language
from crosslu.text.folding import without_accents
from crosslu.text.speller import is_word
from crosslu.utils.optional import is_installed

_MOST = 100_000  # Commands such as "recuérdame" are rare in the texts that the lists count.


def frequencies(lang: str, distance: int = 0, size: str = "small") -> Mapping[str, float]:
    """Return those of a language's words, the largest first, or none if it has no list.

    A kindred language may stand in, up to a ``distance`` as langcodes counts it.
    """
    import langcodes
    import wordfreq

    if not langcodes.tag_is_valid(language := base_language(lang)):
        return {}
    known = list(wordfreq.available_languages(size))
    found, _ = langcodes.closest_match(language, known, max_distance=distance)
    return wordfreq.get_frequency_dict(found, size) if found in known else {}


@cache
def usual_words(lang: str, size: str = "small") -> tuple[str, ...]:
    """Return a language's words, the commonest first, if wordfreq is there and has them.

    A spelling without accents is left out if one with them is commoner.
    """
    words, seen = [], set()
    for word in islice(frequencies(lang, size=size) if is_installed("wordfreq") else (), _MOST):
        word = f"{word[:-1]}ς" if word[-1] == "σ" else word  # The list has no final sigma.
        if word not in seen and is_word(word):
            words.append(word)
        seen.add(without_accents(word))
    return tuple(words)


@cache
def accented_words(lang: str) -> tuple[str, ...]:
    """Return the words of a language that are mostly written with accents."""
    usual = {without_accents(word): word for word in reversed(usual_words(lang, "best"))}
    return tuple(sorted(word for bare, word in usual.items() if word != bare))

"""Utterances through any translator."""

from collections.abc import Sequence
from typing import Any

from crosslu.core.errors import InputError, TranslationError
from crosslu.core.utterance import Utterance
from crosslu.mt.base import Translator
from crosslu.mt.copies import warn_of_copies
from crosslu.text.atoms import join_tokens


def text_of(utterance: Utterance) -> str:
    """Return what a translator should see: the user's own text, or else the joined tokens."""
    return join_tokens(utterance.tokens) if utterance.text is None else utterance.text


def check_translator(translator: Any) -> None:
    """Refuse what cannot translate."""
    if isinstance(translator, (str, type)) or not callable(getattr(translator, "translate", None)):
        raise InputError(
            f"translator must have translate(texts, source, target), as ApertiumTranslator() does; "
            f"got {translator!r}."
        )


def translate(translator: Any, texts: Sequence[str], source: str, target: str) -> list[str]:
    """Translate each distinct text that is not blank, and check what comes back."""
    check_translator(translator)
    distinct = [text for text in dict.fromkeys(texts) if text.strip()]
    results = list(translator.translate(distinct, source, target)) if distinct else []
    if len(results) != len(distinct) or not all(isinstance(text, str) for text in results):
        raise TranslationError(
            f"{type(translator).__name__} must give one string for each text: it gave "
            f"{len(results)} results for {len(distinct)} texts."
        )
    found = dict(zip(distinct, results, strict=True))
    if not isinstance(translator, Translator):  # Ours warn by themselves.
        warn_of_copies(translator, found.items(), target)
    return [found.get(text, "") for text in texts]

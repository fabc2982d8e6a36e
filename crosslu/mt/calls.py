"""Utterances through any translator."""

from collections.abc import Sequence

from crosslu.core.errors import TranslationError
from crosslu.core.protocols import AnyTranslator
from crosslu.core.utterance import Utterance
from crosslu.mt.base import as_translator
from crosslu.mt.copies import warn_of_copies
from crosslu.text.atoms import join_tokens


def text_of(utterance: Utterance) -> str:
    """Return what a translator should see: the user's own text, or else the joined tokens."""
    return join_tokens(utterance.tokens) if utterance.text is None else utterance.text


def translate(
    translator: AnyTranslator, texts: Sequence[str], source: str, target: str
) -> list[str]:
    """Translate each distinct text that is not blank, and check what comes back."""
    distinct = [text for text in dict.fromkeys(texts) if text.strip()]
    results = (
        list(as_translator(translator).translate(distinct, source, target)) if distinct else []
    )
    if len(results) != len(distinct) or not all(isinstance(text, str) for text in results):
        raise TranslationError(
            f"{type(translator).__name__} must give one string for each text: it gave "
            f"{len(results)} results for {len(distinct)} texts."
        )
    found = dict(zip(distinct, results, strict=True))
    if not as_translator(translator).warns_of_copies:
        warn_of_copies(translator, found.items(), target)
    return [found.get(text, "") for text in texts]

"""Utterances through any translator."""

from collections.abc import Sequence
from typing import Any

import regex
from sklearn.base import clone

from crosslu.align.lexical import LexicalAligner
from crosslu.core.atoms import HAS_UNSPACED
from crosslu.core.errors import InputError, TranslationError
from crosslu.core.utterance import Utterance
from crosslu.mt.base import Translator
from crosslu.mt.copies import warn_of_copies

_UNSPACED = HAS_UNSPACED.pattern.removeprefix("(?V1)")
_NEEDLESS_SPACE = regex.compile(rf"(?V1)(?<={_UNSPACED}\p{{M}}*) (?={_UNSPACED})")


def text_of(utterance: Utterance) -> str:
    """Return what a translator should see: the user's own text, or else the joined tokens."""
    if utterance.text is not None:
        return utterance.text
    text = " ".join(utterance.tokens)
    return text if text.isascii() else _NEEDLESS_SPACE.sub("", text)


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


def fit_aligner(aligner: Any, sources: Sequence[Any], targets: Sequence[Any]) -> Any:
    """Return a fitted clone of an aligner, or of the default one."""
    fitted = LexicalAligner() if aligner is None else clone(aligner, safe=False)
    fitted.fit(sources, targets)
    return fitted

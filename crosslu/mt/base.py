"""What every translator shares."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

from sklearn.base import BaseEstimator

from crosslu.core.checks import as_rows
from crosslu.core.errors import InputError
from crosslu.core.languages import base_language, full_language
from crosslu.mt.cache import cached_translations


class Translator(BaseEstimator, ABC):
    """Base of our translators. Elsewhere in crosslu, any object with ``translate`` will do."""

    def translate(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        """Return one translation for each text, whatever the other texts are.

        Runs of white space count as one space, and a blank text gives an empty one.
        """
        texts = as_rows(texts, "texts")
        for row, text in enumerate(texts):
            if not isinstance(text, str):
                raise InputError(f"texts, row {row}: wanted a string, got {text!r:.60}.")
        for code in (source, target):
            if not (isinstance(code, str) and code):
                raise InputError(f"Wanted a language code such as 'es', got {code!r}.")
        source, target = full_language(source), full_language(target)
        if source == target or base_language(source) == target or source == base_language(target):
            return texts
        texts = [" ".join(text.split()) for text in texts]
        found = self._translate_distinct(list(filter(None, dict.fromkeys(texts))), source, target)
        return [found[text] if text else "" for text in texts]

    def languages(self, target: str) -> list[str]:
        """Return the languages that it is known to translate into ``target``."""
        return []

    @abstractmethod
    def _translate_distinct(self, texts: list[str], source: str, target: str) -> dict[str, str]:
        """Translate texts that are distinct and not blank."""


class CachedTranslator(Translator):
    """A translator with an engine, which is asked for each text only once."""

    _batch_size = 64

    @abstractmethod
    def _identity(self, source: str, target: str) -> Any:
        """Return JSON that changes whenever the translations could; refuse an unknown pair."""

    @abstractmethod
    def _run(self, texts: list[str], source: str, target: str) -> list[str]:
        """Translate one batch."""

    def _translate_distinct(self, texts: list[str], source: str, target: str) -> dict[str, str]:
        identity = [type(self).__name__, source, target, self._identity(source, target)]
        return cached_translations(
            identity, texts, lambda batch: self._run(batch, source, target), self._batch_size
        )

"""What every translator shares."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar

from sklearn.base import BaseEstimator

from crosslu.core.errors import InputError
from crosslu.core.languages import base_language, full_language
from crosslu.core.protocols import AnyTranslator
from crosslu.core.validation import as_rows
from crosslu.mt.cache import cached_translations
from crosslu.mt.copies import warn_of_copies
from crosslu.mt.marks import Marked, tidy, unmark, with_symbols
from crosslu.persist.state import Saved


class Translator(Saved, BaseEstimator, ABC):
    """The base of every translator, and of one of your own.

    A subclass provides ``translate``. It declares what else it can do, and then provides that too.
    Any other object with ``translate`` works as well, but cannot be saved with a model.

    Attributes
    ----------
    carries_markers : bool
        Declares ``translate_marked``, which keeps slot markers on their words.
    ranks_translations : bool
        Declares ``translate_n_best``, which gives several translations of a text.

    See Also
    --------
    make_ported : Ports a model with a translator.
    register : Let a subclass be saved.

    Examples
    --------
    >>> class WordByWord(Translator):
    ...     def __init__(self, words):
    ...         self.words = words
    ...     def translate(self, texts, source, target):
    ...         return [" ".join(self.words.get(w, w) for w in text.split()) for text in texts]
    >>> WordByWord({"to": "a"}).translate(["to Lima"], "en", "es")
    ['a Lima']
    """

    carries_markers: ClassVar[bool] = False
    ranks_translations: ClassVar[bool] = False
    warns_of_copies: ClassVar[bool] = False  # Else its caller looks out for untranslated texts.

    @abstractmethod
    def translate(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        """Return one translation for each text, whatever the other texts are."""

    def translate_marked(self, texts: Sequence[Marked], source: str, target: str) -> list[Marked]:
        """Translate texts given as ``(piece, slot numbers)`` pairs, and return the same form."""
        raise NotImplementedError(f"{type(self).__name__} carries no slot markers.")

    def translate_n_best(
        self, texts: Sequence[str], source: str, target: str, n: int
    ) -> list[list[str]]:
        """Return ``n`` translations of each text: that of ``translate``, then the next best."""
        raise NotImplementedError(f"{type(self).__name__} gives one translation only.")

    def languages(self, target: str) -> list[str]:
        """Return the languages that it is known to translate into ``target``."""
        return []

    def known(self, texts: list[str], source: str, target: str) -> dict[str, str] | None:
        """Return those translations that a fixed stock has, or ``None`` if any text will do."""
        return None

    def pairs(self, source: str, target: str) -> list[tuple[str, str]]:
        """Return every text and translation of one direction in a fixed stock."""
        return []


class _Adapted(Translator):
    def __init__(self, translator: AnyTranslator) -> None:
        self.translator = translator

    def translate(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        return self.translator.translate(texts, source, target)


def as_translator(value: object) -> Translator:
    """Return a ``Translator`` for any object with ``translate``."""
    if isinstance(value, Translator):
        return value
    if isinstance(value, (str, type)) or not isinstance(value, AnyTranslator):
        raise InputError(
            f"translator must have translate(texts, source, target), as ApertiumTranslator() does; "
            f"got {value!r}."
        )
    return _Adapted(value)


class CheckingTranslator(Translator):
    """A translator that checks its input and output, and translates each distinct text once."""

    warns_of_copies = True

    def translate(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        """Return one translation for each text, whatever the other texts are.

        Runs of white space count as one space, and a blank text gives an empty one.
        """
        texts, (source, target) = check_texts(texts), check_direction(source, target)
        if source == target or base_language(source) == target or source == base_language(target):
            return texts
        texts = [" ".join(text.split()) for text in texts]
        found = self._translate_distinct(list(filter(None, dict.fromkeys(texts))), source, target)
        warn_of_copies(self, found.items(), target)
        return [found[text] if text else "" for text in texts]

    @abstractmethod
    def _translate_distinct(self, texts: list[str], source: str, target: str) -> dict[str, str]:
        """Translate texts that are distinct and not blank."""


class CachedTranslator(CheckingTranslator):
    """A translator with an engine, which is asked for each text only once."""

    _batch_size = 64

    @abstractmethod
    def _identity(self, source: str, target: str) -> Any:
        """Return JSON that changes whenever the translations could; refuse an unknown pair."""

    @abstractmethod
    def _run(self, texts: list[str], source: str, target: str) -> list[str]:
        """Translate one batch."""

    def _batches(self, texts: list[str]) -> list[list[str]]:
        """Divide the texts that the cache lacks."""
        size = self._batch_size
        return [texts[first : first + size] for first in range(0, len(texts), size)]

    def _translate_distinct(self, texts: list[str], source: str, target: str) -> dict[str, str]:
        return self._cached(texts, source, target, lambda batch: self._run(batch, source, target))

    def _cached(
        self,
        texts: list[str],
        source: str,
        target: str,
        run: Callable[[list[str]], list[str]],
        *kind: Any,
    ) -> dict[str, str]:
        identity = [type(self).__name__, source, target, self._identity(source, target), *kind]
        return cached_translations(identity, texts, run, self._batches)


class MarkingTranslator(CachedTranslator):
    """A translator whose engine keeps markup on the words that it was put on."""

    carries_markers = True

    def translate_marked(self, texts: Sequence[Marked], source: str, target: str) -> list[Marked]:
        """Translate texts with slot markers, and return the markers in their new places."""
        source, target = check_direction(source, target)

        def run(batch: list[str]) -> list[str]:
            inputs = [text_of[key] for key in batch]
            outputs = map(
                with_symbols,
                map(tidy, self._run_marked(inputs, source, target)),
                inputs,
                strict=False,
            )
            return [json.dumps(output, ensure_ascii=False) for output in outputs]

        text_of = {json.dumps(text, ensure_ascii=False): text for text in set(texts) if text}
        found = {
            text_of[key]: tuple([(piece, tuple(slots)) for piece, slots in json.loads(output)])
            for key, output in self._cached(sorted(text_of), source, target, run, "marked").items()
        }
        warn_of_copies(self, ((unmark(old), unmark(new)) for old, new in found.items()), target)
        return [found.get(text, ()) for text in texts]

    @abstractmethod
    def _run_marked(self, texts: list[Marked], source: str, target: str) -> list[Marked]:
        """Translate one batch."""


def check_texts(texts: Any) -> list[str]:
    """Return a list of strings."""
    texts = as_rows(texts, "texts")
    for row, text in enumerate(texts):
        if not isinstance(text, str):
            raise InputError(f"texts, row {row}: wanted a string, got {text!r:.60}.")
    return texts


def check_direction(source: Any, target: Any) -> tuple[str, str]:
    """Return two language codes in one spelling."""
    for code in (source, target):
        if not (isinstance(code, str) and code):
            raise InputError(f"Wanted a language code such as 'es', got {code!r}.")
    return full_language(source), full_language(target)

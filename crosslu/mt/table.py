"""Translations that are already in a file."""

import os
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from crosslu.core.errors import WITHOUT_TRANSLATOR, InputError, TranslationError
from crosslu.core.languages import base_language, closest_code, full_language
from crosslu.mt.base import CheckingTranslator
from crosslu.mt.table_files import Table, read_translations
from crosslu.persist.paths import WithheldPath, withhold
from crosslu.persist.registry import register
from crosslu.persist.state import Role
from crosslu.text.decoration import drop_pictures
from crosslu.text.draft import Draft
from crosslu.text.identity import content_of
from crosslu.text.normaliser import normalise_forms


@register("TableTranslator")
class TableTranslator(CheckingTranslator):
    """Looks translations up in a file: a workbook, or CSV, TSV or JSON Lines in UTF-8.

    Either its columns are ``source``, ``target``, ``text`` and ``translation``, the first two
    being language codes; or they are language codes, and each row serves in every direction.
    A text is found exactly or else whatever its case, spaces, punctuation and emoji; of several
    rows, the first counts. A saved model holds the table only if it translates its input.

    Parameters
    ----------
    path : path
        The file.

    See Also
    --------
    HFTranslator, ApertiumTranslator : They translate any text.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "t.csv").write_text("en,es\\nstop,para")
    ...     TableTranslator(f"{folder}/t.csv").translate(["Stop"], "en", "es")
    ['para']
    """

    table_: Table  # Only in one that was saved, whose file need not exist any more.

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self.path = path

    def languages(self, target: str) -> list[str]:
        """Return the languages from which the table has translations into ``target``."""
        return sorted(
            first for first, second in self._table if base_language(second) == base_language(target)
        )

    def pairs(self, source: str, target: str) -> list[tuple[str, str]]:
        """Return every text and translation of one direction."""
        return list(self._table.get(self._direction(source, target), {}).items())

    def known(self, texts: list[str], source: str, target: str) -> dict[str, str]:
        """Return the translations of those texts that the table has."""
        pair = self._direction(source, target)
        exact, indexes = self._table.get(pair, {}), self._by_loose_text
        if pair not in indexes:
            indexes[pair] = {_loose(text): t for text, t in reversed(exact.items())}
        found = {t: exact[t] if t in exact else indexes[pair].get(_loose(t)) for t in texts}
        return {text: translation for text, translation in found.items() if translation is not None}

    def set_params(self, **params: Any) -> Self:
        """Set the path, and forget the old table."""
        self.__dict__ = {"path": self.path}
        return super().set_params(**params)

    def for_saving(self, role: Role) -> Self:
        twin = type(self)(withhold("path", self.path))
        if role is not Role.RECIPE:
            twin.table_ = self._table
        return twin

    def __getstate__(self) -> dict[str, Any]:
        is_read = "table_" in vars(self) or not isinstance(self.path, WithheldPath)
        return {"path": self.path} | ({"table_": self._table} if is_read else {})

    def __sklearn_clone__(self) -> Self:
        twin = type(self)(self.path)
        if "table_" in vars(self):
            twin.__dict__.update(vars(self))
        return twin

    @cached_property
    def _table(self) -> Table:
        if "table_" in vars(self):
            return self.table_
        if not isinstance(self.path, (str, os.PathLike)):
            raise InputError(f"path must name a file of translations, got {self.path!r:.60}.")
        return read_translations(Path(self.path))

    @cached_property
    def _by_loose_text(self) -> Table:
        return {}

    def _direction(self, source: str, target: str) -> tuple[str, str]:
        """Return the table's codes for a pair: with the same regions if it has those."""
        asked = full_language(source), full_language(target)
        alike = [pair for pair in self._table if all(map(_serves, pair, asked, strict=False))]
        return max(alike, key=lambda p: (p[0] == asked[0]) + (p[1] == asked[1]), default=asked)

    def _translate_distinct(self, texts: list[str], source: str, target: str) -> dict[str, str]:
        if self._direction(source, target) not in self._table:
            known = ", ".join(f"{first} to {second}" for first, second in self._table)
            raise TranslationError(
                f"{self.path} has no translations from {source} to {target} (it has {known}): "
                f"add them, or use another translator. {WITHOUT_TRANSLATOR}"
            )
        found = self.known(texts, source, target)
        if missing := [text for text in texts if text not in found]:
            raise TranslationError(
                f"{self.path} has no translation from {source} to {target} of {missing[0]!r:.100} "
                f"({len(missing):,} missing in all): add a row, or use another translator."
            )
        return found


def _loose(text: str) -> str:
    normalise_forms(draft := Draft(text))
    drop_pictures(draft, frozenset())
    return content_of(draft.text)


def _serves(own: str, asked: str) -> bool:
    """Tell whether a table's language will do: ``es-ES`` for ``es-MX``, but no other script."""
    if base_language(own) != base_language(asked):
        return False
    return own == asked or "-" not in own or "-" not in asked or bool(closest_code(asked, [own]))

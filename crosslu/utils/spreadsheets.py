"""Keeping text as text in a spreadsheet."""

import re
from typing import Any

_NOT_TEXT = re.compile(r"'*+(?:\s*+[=+\-@]|\d[\d.,:/-]*+$)")


def guard(cell: Any) -> Any:
    """Put an apostrophe before text that would be taken for a formula, a number or a date."""
    return f"'{cell}" if isinstance(cell, str) and _NOT_TEXT.match(cell) else cell


def unguard(cell: str) -> str:
    """Do the reverse of ``guard``."""
    return cell[1:] if cell.startswith("'") and _NOT_TEXT.match(cell) else cell

"""Checks of constructor parameters."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from crosslu.core.errors import InputError


def check_number(name: str, value: Any, low: float, *, whole: bool = False) -> None:
    """Refuse a parameter that is not a finite number of at least ``low``."""
    if not (isinstance(value, Integral if whole else Real) and low <= float(value) < math.inf):
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{name} must be {kind} from {low} up, got {value!r}.")


def check_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    """Refuse a parameter that is none of ``choices``."""
    choices = list(choices)
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")

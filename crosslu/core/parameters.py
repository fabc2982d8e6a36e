"""Checks of constructor parameters."""

import math
from collections.abc import Iterable
from numbers import Integral, Real
from typing import Any

from crosslu.core.errors import InputError


def check_number(
    name: str, value: Any, low: float, high: float = math.inf, *, whole: bool = False
) -> None:
    """Refuse a parameter that is not a finite number from ``low`` to ``high``."""
    is_number = isinstance(
        value, (int, Integral) if whole else (float, Real)
    )  # The first is quick.
    if not (is_number and math.isfinite(value) and low <= value <= high):
        kind = "a whole number" if whole else "a number"
        reach = "up" if high == math.inf else f"to {high}"
        raise InputError(f"{name} must be {kind} from {low} {reach}, got {value!r}.")


def check_choice(name: str, value: Any, choices: Iterable[Any]) -> None:
    """Refuse a parameter that is none of ``choices``."""
    choices = list(choices)
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}; got {value!r}.")


def is_listlike(value: Any) -> bool:
    """Tell whether a value has items in an order, and is no text."""
    return type(value) in (list, tuple) or (
        hasattr(value, "__iter__") and not isinstance(value, (str, bytes, dict, set))
    )


def as_list(value: Any) -> list[Any]:
    """Return the items of a parameter that may be one thing or a list of them."""
    return list(value) if isinstance(value, (list, tuple)) else [value]


def check_estimator(value: Any) -> None:
    """Refuse what cannot be fitted."""
    if isinstance(value, type) or not (hasattr(value, "fit") and hasattr(value, "get_params")):
        raise InputError(f"{value!r:.60} is no estimator: give one such as JointTagger().")

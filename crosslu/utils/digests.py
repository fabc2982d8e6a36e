"""Hashes of any value."""

import pickle

import joblib

from crosslu.core.errors import CrossluError


def digest(value: object) -> str:
    """Return a hash of a value, or nothing if it cannot be pickled."""
    try:
        return joblib.hash(value)
    except pickle.PicklingError, AttributeError, TypeError, CrossluError:
        return ""

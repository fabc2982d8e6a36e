"""An object as a model file describes it."""

from dataclasses import dataclass
from typing import Any

from crosslu.persist.registry import State


@dataclass(eq=False)
class Record:
    """A class's name, the versions of it and of its bases, and a state that may hold records."""

    name: str
    versions: dict[str, Any]
    state: State

"""How a corpus is to be read. The commands and experiment files take their options from here."""

from dataclasses import dataclass, field
from typing import Any


def _option(default: str | None, help: str, *kinds: type) -> Any:
    """Declare an option: its help, and the types that it takes besides a string."""
    return field(default=default, metadata={"help": help, "kinds": (str, *kinds)})


@dataclass(frozen=True)
class Reading:
    """The options of :func:`load_corpus`. Each may be a string, as on the command line."""

    split: str | None = _option(None, "Read only this split: train, dev or test.")
    format: str = _option("auto", "The format of the input, if it is not to be detected.")
    encoding: str = _option("utf-8", "The encoding of the input.")
    columns: str | list[str] | None = _option(
        None, "Names for further CoNLL columns, as in pos,ne.", list
    )
    errors: str = _option("raise", "For bad rows: raise, skip, or repair broken tags.")

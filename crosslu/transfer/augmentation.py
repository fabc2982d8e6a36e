"""What an augmenter returns."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance


@dataclass(frozen=True)
class AugmentationReport:
    """What became of the rows.

    Attributes
    ----------
    n_rows, n_kept : int
    n_unchanged : int
        Kept rows that have their source's words.
    dropped : dict of str to int
        By reason: "empty", "loop", "unknown_token" and "lost_slot".
    bleu : float or None
        sacrebleu's BLEU of all outputs against their sources, from 0 to 1, ignoring case.
        ``None`` where they are in different languages.
    """

    n_rows: int
    n_kept: int
    n_unchanged: int
    dropped: dict[str, int]
    bleu: float | None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, ready for ``json.dumps``."""
        return asdict(self)

    def __str__(self) -> str:
        reasons = [f"{n:,} {reason.replace('_', ' ')}" for reason, n in self.dropped.items() if n]
        parts = [f"kept {self.n_kept:,} of {self.n_rows:,} rows ({self.n_unchanged:,} unchanged)"]
        parts += [f"dropped {', '.join(reasons)}"] * bool(reasons)
        return "; ".join(parts if self.bleu is None else [*parts, f"BLEU {self.bleu:.3f}"])


@dataclass(frozen=True, eq=False)
class Augmentation:
    """New labelled rows.

    Attributes
    ----------
    X : list of Utterance
    y : list of Frame
        With the intent, weight and group of their sources.
    source : (n_new,) int
        The row that each came from.
    report : AugmentationReport
    """

    X: list[Utterance]
    y: list[Frame]
    source: np.ndarray
    report: AugmentationReport

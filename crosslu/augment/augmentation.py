"""What an augmenter returns."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from crosslu.core.frame import Frame
from crosslu.core.utterance import Utterance
from crosslu.persist.registry import register
from crosslu.persist.state import Role, Saved

MOST_VARIANTS = 64
_MOST_SCORED = 10_000


@register("AugmentationReport")
@dataclass(frozen=True)
class AugmentationReport(Saved):
    """What became of the rows.

    Attributes
    ----------
    n_rows, n_kept : int
        Each pivot or target counts a row once. Variants are not counted.
    n_unchanged : int
        Kept rows that have their source's words.
    dropped : dict of str to int
        By reason: "empty", "loop", "unknown_token" and "lost_slot".
    bleu : float or None
        sacrebleu's BLEU of all outputs against their sources, from 0 to 1, ignoring case.
        Past 10,000 rows, of an even sample. ``None`` where they are in different languages.
    n_copied : int
        Rows that the translator handed back untranslated. They raise the BLEU.
    n_variants : int
        Further rows made from the kept ones.
    changed_values : dict of str to int
        By slot, the values that came back changed; in another language, with other digits.
    commonest_changes : list of (slot, old value, new value, count)
        These are parts of training texts, so a model file leaves them out.
    edge_words : list of (slot, "start" or "end", word, count)
        Words that begin or end a quarter of a slot's distinct values, whatever their sources were.
        That is often a preposition which the slot has swallowed. A model file leaves them out.
    """

    n_rows: int
    n_kept: int
    n_unchanged: int
    dropped: dict[str, int]
    bleu: float | None
    n_copied: int = 0
    n_variants: int = 0
    changed_values: dict[str, int] = field(default_factory=dict)
    commonest_changes: list[tuple[str, str, str, int]] = field(default_factory=list)
    edge_words: list[tuple[str, str, str, int]] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, ready for ``json.dumps``."""
        return asdict(self)

    def for_saving(self, role: Role) -> Self:
        return replace(self, commonest_changes=[], edge_words=[])

    def __str__(self) -> str:
        reasons = [f"{n:,} {reason.replace('_', ' ')}" for reason, n in self.dropped.items() if n]
        parts = [f"kept {self.n_kept:,} of {self.n_rows:,} rows ({self.n_unchanged:,} unchanged)"]
        parts += [f"dropped {', '.join(reasons)}"] * bool(reasons)
        for n, what in (
            (self.n_copied, "copied by the translator"),
            (self.n_variants, "variants"),
            (sum(self.changed_values.values()), "slot values changed"),
        ):
            parts += [f"{n:,} {what}"] * bool(n)
        parts += [
            f"{n:,} values of {name} {side} with {word!r}"
            for name, side, word, n in self.edge_words[:3]
        ]
        return "; ".join(parts if self.bleu is None else [*parts, f"BLEU {self.bleu:.3f}"])


@dataclass(frozen=True, eq=False)
class Augmentation:
    """New labelled rows, as an augmenter returns them.

    Parameters
    ----------
    X : list of Utterance
        The rows.
    y : list of Frame
        With the intent, weight and group of their sources.
    source : sequence of int
        The row that each came from.
    report : AugmentationReport, optional
        How many rows were kept, changed and dropped.

    See Also
    --------
    Augmenter : What makes one.

    Examples
    --------
    >>> import crosslu as cl
    >>> new = cl.SpeechNoise(rate=0, source="en").augment(["gate 9"], [["O", "B-gate"]])
    >>> new.X[0].tokens, new.source.tolist(), new.report.n_kept
    (('gate', 'nine'), [0], 1)
    """

    X: list[Utterance]
    y: list[Frame]
    source: np.ndarray | Sequence[int]
    report: AugmentationReport | None = None


def corpus_bleu(outputs: Sequence[Utterance], references: Sequence[Utterance]) -> float:
    """Return sacrebleu's BLEU over the tokens, from 0 to 1, ignoring case."""
    from sacrebleu.metrics import BLEU

    step = max(1, -(-len(outputs) // _MOST_SCORED))
    hypotheses, gold = (
        [" ".join(u.tokens) for u in side[::step]] for side in (outputs, references)
    )
    metric = BLEU(lowercase=True, force=True, tokenize="none", effective_order=True)
    return min(1.0, metric.corpus_score(hypotheses, [gold]).score / 100) if outputs else 0.0


def has_same_words(first: Utterance, second: Utterance) -> bool:
    """Tell whether two utterances differ in case at most."""
    return " ".join(first.tokens).lower() == " ".join(second.tokens).lower()

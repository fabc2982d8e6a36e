"""The scores of each intent, and which intents are taken for each other."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass

from numpy.typing import ArrayLike

from crosslu.core.frame import Frame
from crosslu.metrics.frames import LabelScores, intent_rows, is_intent_right, table_of


@dataclass(frozen=True)
class IntentReport:
    """Scores by intent, and ``(gold, predicted, rows)`` for each confusion, commonest first."""

    intents: dict[str, LabelScores]
    confusions: list[tuple[str, str | None, float]]

    def to_dict(self) -> dict[str, object]:
        """Return the fields, ready for ``json.dumps``."""
        return asdict(self)

    def __str__(self) -> str:
        return table_of("intent", list(self.intents.items()))


def intent_report(
    y_true: Iterable[Frame | str | None],
    y_pred: Iterable[Frame | str | None],
    *,
    sample_weight: ArrayLike | None = None,
) -> IntentReport:
    """Return precision, recall and F1 of each intent, and the confusions between them.

    Parameters
    ----------
    y_true, y_pred : sequence of Frame or str
        Rows without a gold intent are left out.
    sample_weight : array-like of shape (n_rows,), optional
        Multiplies each gold frame's own weight.

    Returns
    -------
    IntentReport
        It has ``intents`` by name, each with ``precision``, ``recall``, ``f1`` and ``support``, and
        ``confusions`` as ``(gold, predicted, rows)``. It prints as a table.

    See Also
    --------
    intent_accuracy : One number for all intents.
    slot_report : The same for slots.

    Examples
    --------
    >>> report = intent_report(["stop", "stop", "pause"], ["stop", "pause", "pause"])
    >>> print(report)
    intent  precision  recall      f1  support
    pause      0.5000  1.0000  0.6667        1
    stop       1.0000  0.5000  0.6667        2
    >>> report.confusions
    [('stop', 'pause', 1.0)]
    """
    counts: defaultdict[str, list[float]] = defaultdict(lambda: [0.0, 0.0, 0.0])
    confusions: defaultdict[tuple[str, str | None], float] = defaultdict(float)
    for gold, guess, weight in intent_rows(y_true, y_pred, sample_weight):
        wanted, is_right = str(gold.intent), is_intent_right(gold, guess)
        counts[wanted][0] += weight * is_right
        counts[wanted][1] += weight
        if guess.intent is not None:
            counts[wanted if is_right else guess.intent][2] += weight
        if weight and not is_right:
            confusions[wanted, guess.intent] += weight
    return IntentReport(
        {name: LabelScores.from_counts(*counts[name]) for name in sorted(counts)},
        sorted(((*pair, n) for pair, n in confusions.items()), key=lambda row: (-row[2], row[0])),
    )

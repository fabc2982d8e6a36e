"""What a model's confidences are worth on labelled rows, and what turning input away gains."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.parameters import check_number
from crosslu.core.protocols import Annotations
from crosslu.core.validation import as_rows
from crosslu.metrics.confidence import calibration_error, outcomes_of, reliability
from crosslu.metrics.frames import are_slots_right, is_intent_right, tag_rows

_ACCEPTS = (1.0, 0.99, 0.95, 0.9, 0.8, 0.7, 0.5)


@dataclass(frozen=True, eq=False)
class ConfidenceReport:
    """The outcome of each answer, from which the figures follow. It prints as two tables.

    Attributes
    ----------
    outcomes : dict of str to (n, 3) array
        For "intent" and "slot", where there are any: confidence, whether it was right, and weight.
        Without intents, "tags" has those of whole tag sequences.
    rows : (n, 4) array
        Each row's familiarity, whether it was right, whether it is off topic, and its weight.
    """

    outcomes: dict[str, np.ndarray]
    rows: np.ndarray

    @classmethod
    def joined(cls, parts: Sequence[ConfidenceReport]) -> ConfidenceReport:
        """Return the report of the rows of several."""
        kinds = dict.fromkeys(kind for part in parts for kind in part.outcomes)
        found = {k: np.vstack([p.outcomes[k] for p in parts if k in p.outcomes]) for k in kinds}
        return cls(found, np.vstack([part.rows for part in parts]))

    @property
    def calibration_errors(self) -> dict[str, float]:
        """For each kind of answer, the mean gap between confidence and accuracy."""
        return {kind: calibration_error(found) for kind, found in self.outcomes.items()}

    def at(self, accept: float = 0.95) -> dict[str, float]:
        """Return the share of in-scope rows that is understood, and the accuracy on those.

        With off-topic rows, the share of them that is turned away comes too.
        """
        check_number("accept", accept, 0, 1)
        familiarity, is_right, is_off, weights = self.rows.T
        is_understood, in_scope = familiarity > 1 - accept, weights * (1 - is_off)
        shares = {
            "understood": (is_understood, in_scope),
            "accuracy": (is_right, in_scope * is_understood),
            "off_topic_recall": (~is_understood, weights * is_off),
        }
        return {k: float(v @ w / w.sum()) for k, (v, w) in shares.items() if w.any()}

    def acceptance(self) -> tuple[np.ndarray, np.ndarray]:
        """Return each share of the in-scope rows that can be accepted, and the accuracy there."""
        rows = self.rows[(self.rows[:, 2] == 0) & (self.rows[:, 3] > 0)]
        familiarity, is_right, _, weights = rows[np.argsort(-rows[:, 0])].T
        ends = np.flatnonzero(np.diff(familiarity, append=-1))
        totals = weights.cumsum()[ends]
        return totals / weights.sum(), (weights * is_right).cumsum()[ends] / totals

    def to_dict(self) -> dict[str, Any]:
        """Return the errors and both tables, ready for ``json.dumps``."""
        names = "confidence", "accuracy", "answers"
        return {
            "calibration_errors": self.calibration_errors,
            "reliability": {
                kind: [dict(zip(names, row, strict=True)) for row in reliability(found).tolist()]
                for kind, found in self.outcomes.items()
            },
            "acceptance": [{"accept": accept, **self.at(accept)} for accept in _ACCEPTS],
        }

    def __str__(self) -> str:
        from tabulate import tabulate

        found = self.to_dict()
        bins = [{"answer": k, **row} for k, rows in found["reliability"].items() for row in rows]
        shares = [{k.replace("_", " "): v for k, v in row.items()} for row in found["acceptance"]]
        tables = (bins, ("", ".3f", ".3f", ".7g")), (shares, (".2f", ".4f", ".4f", ".4f"))
        return "\n\n".join(tabulate(rows, "keys", "plain", floatfmt=form) for rows, form in tables)


def confidence_report(
    y_true: Annotations,
    hypotheses: Sequence[Sequence[Hypothesis]],
    *,
    off_topic: Collection[str] = (),
    sample_weight: ArrayLike | None = None,
) -> ConfidenceReport:
    """Return how often answers of each confidence are right, and accuracy by the share accepted.

    A row is right if its intent is or, without intents, if all its tags are.

    Parameters
    ----------
    y_true : sequence of tag lists or Frame
        The gold labels.
    hypotheses : sequence of lists of Hypothesis
        What ``nbest`` gives. The first of each row counts.
    off_topic : collection of str, default=()
        The gold intents of rows that should be turned away. They count for nothing else.
    sample_weight : array-like of shape (n_rows,), optional
        Multiplies each gold frame's own weight.

    Returns
    -------
    ConfidenceReport
        ``calibration_errors`` has the expected calibration errors, over ten bins of equal width.
        ``at(accept)`` gives the share understood, its accuracy, and the recall of off-topic rows.

    See Also
    --------
    plot_reliability, plot_acceptance : Draw the same for the models of a comparison.

    Examples
    --------
    >>> found = [[Hypothesis(Frame([], "stop"), 1, [], 0.75, familiarity=f)] for f in (0.5, 0.01)]
    >>> report = confidence_report([Frame([], "stop"), Frame([], "pause")], found)
    >>> report.calibration_errors, report.at(0.95)
    ({'intent': 0.25}, {'understood': 0.5, 'accuracy': 1.0})
    """
    ranked = as_rows(hypotheses, "hypotheses")
    if not all(isinstance(r, Sequence) and r and isinstance(r[0], Hypothesis) for r in ranked):
        raise InputError("hypotheses must be what nbest gives: a list of them for each row.")
    off_topic = {off_topic} if isinstance(off_topic, str) else set(off_topic)
    checked = tag_rows(y_true, [row[0].frame for row in ranked], sample_weight)
    pairs = [
        (Frame(gold.tags, gold.intent, weight), row[0])
        for (gold, _, weight), row in zip(checked, ranked, strict=True)
    ]
    intents, spans, paths = outcomes_of(pair for pair in pairs if pair[0].intent not in off_topic)
    kinds = {"intent": intents, "slot": spans, "tags": [] if intents else paths}
    rows = [
        (
            best.familiarity,
            is_intent_right(gold, best.frame)
            if intents
            else are_slots_right(gold, best.frame, False),
            gold.intent in off_topic,
            gold.weight,
        )
        for gold, best in pairs
        if gold.intent is not None or not intents
    ]
    outcomes = {kind: np.array(found, np.float64) for kind, found in kinds.items() if found}
    return ConfidenceReport(outcomes, np.array(rows, np.float64))

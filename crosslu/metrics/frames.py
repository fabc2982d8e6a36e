"""Scores of predicted frames against gold ones, as fractions from 0 to 1."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import asdict, dataclass
from itertools import starmap

import numpy as np
from numpy.typing import ArrayLike

from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.protocols import Annotations
from crosslu.core.tags import OUTSIDE, Span, Tag, find_spans, respell
from crosslu.core.validation import as_frames, as_rows, as_weights, check_scheme

_Intents = Iterable[Frame | str | None]
_Row = tuple[Frame, Frame, float]


@dataclass(frozen=True)
class LabelScores:
    """Precision, recall and F1, with the weighted numbers of gold and predicted items."""

    precision: float
    recall: float
    f1: float
    support: float
    predicted: float

    @classmethod
    def from_counts(cls, correct: float, gold: float, predicted: float) -> LabelScores:
        """Return the scores of counts. A ratio of nothing to nothing is 0."""
        return cls(
            correct / predicted if predicted else 0.0,
            correct / gold if gold else 0.0,
            2 * correct / (gold + predicted) if correct else 0.0,
            gold,
            predicted,
        )


@dataclass(frozen=True)
class SlotReport:
    """Scores per slot name, and ``overall`` (micro-averaged). Prints as a table."""

    slots: dict[str, LabelScores]
    overall: LabelScores

    def to_dict(self) -> dict[str, object]:
        """Return the fields, ready for ``json.dumps``."""
        return asdict(self)

    def __str__(self) -> str:
        return table_of("slot", [*self.slots.items(), ("overall", self.overall)])


def table_of(kind: str, rows: Sequence[tuple[str, LabelScores]]) -> str:
    """Lay out the scores of some slots or intents."""
    width = max(map(len, [kind, *(name for name, _ in rows)]))
    lines = [f"{kind:<{width}}  precision  recall      f1  support"]
    lines += [
        f"{name:<{width}}  {s.precision:9.4f}  {s.recall:6.4f}  {s.f1:6.4f}  {s.support:7.7g}"
        for name, s in rows
    ]
    return "\n".join(lines)


def slot_report(
    y_true: Annotations,
    y_pred: Annotations,
    *,
    sample_weight: ArrayLike | None = None,
    strict: bool = False,
) -> SlotReport:
    """Return precision, recall and F1 of each slot name and of all together.

    Parameters
    ----------
    y_true, y_pred : sequence of tag lists or Frame
        Tokens that ``y_true`` leaves unlabelled are left out on both sides.
    sample_weight : array-like of shape (n_rows,), optional
        Multiplies each gold frame's own weight.
    strict : bool, default=False
        Count only spans that are spelled validly, as in ``slot_f1``.

    Returns
    -------
    SlotReport
        It has ``slots`` by name and ``overall``, each with ``precision``, ``recall``, ``f1`` and
        ``support``. It prints as a table.

    See Also
    --------
    slot_f1 : The overall F1 alone.

    Examples
    --------
    >>> print(slot_report([["B-city", "O", "B-day"]], [["B-city", "O", "O"]]))
    slot     precision  recall      f1  support
    city        1.0000  1.0000  1.0000        1
    day         0.0000  0.0000  0.0000        1
    overall     1.0000  0.5000  0.6667        2
    """
    rows = tag_rows(y_true, y_pred, sample_weight)
    scheme, predicted_scheme = _schemes(rows)
    if scheme is None or predicted_scheme is None:
        raise InputError(
            f"The tags of {'y_pred' if scheme else 'y_true'} spell no spans: write them as 'O', "
            "'B-city' and 'I-city', or score them with token_accuracy."
        )
    correct: dict[str, float] = defaultdict(float)
    wanted: dict[str, float] = defaultdict(float)
    found: dict[str, float] = defaultdict(float)
    for gold, guess, weight in rows:
        gold_spans, guess_spans, matches = matched_spans(gold, guess, scheme if strict else None)
        for totals, spans in (wanted, gold_spans), (found, guess_spans), (correct, matches):
            for span in spans:
                totals[span.name] += weight
    counts = correct, wanted, found
    names = sorted({*wanted, *found})
    slots = {name: LabelScores.from_counts(*(c[name] for c in counts)) for name in names}
    overall = LabelScores.from_counts(*(sum((c[name] for name in names), 0.0) for c in counts))
    return SlotReport(slots, overall)


def slot_f1(
    y_true: Annotations,
    y_pred: Annotations,
    *,
    sample_weight: ArrayLike | None = None,
    strict: bool = False,
) -> float:
    """Return the micro-averaged F1 of whole spans, as conlleval computes it.

    Parameters
    ----------
    y_true, y_pred : sequence of tag lists or Frame
        Tokens that ``y_true`` leaves unlabelled are left out on both sides.
    sample_weight : array-like of shape (n_rows,), optional
        Multiplies each gold frame's own weight.
    strict : bool, default=False
        Count only spans that are spelled validly. By default an ``I-`` tag that continues
        nothing begins a span.

    Returns
    -------
    float
        From 0 to 1.

    See Also
    --------
    slot_report : Precision, recall and F1 of each slot.
    value_f1 : Scores the values, where the tokens differ.

    Examples
    --------
    >>> slot_f1([["B-city", "O", "B-day"]], [["B-city", "B-day", "I-day"]])
    0.5
    """
    return slot_report(y_true, y_pred, sample_weight=sample_weight, strict=strict).overall.f1


def token_accuracy(
    y_true: Annotations, y_pred: Annotations, *, sample_weight: ArrayLike | None = None
) -> float:
    """Return the share of labelled tokens with the right tag, or with one of the right tags.

    Parameters
    ----------
    y_true, y_pred : sequence of tag lists or Frame
        Tokens that ``y_true`` leaves unlabelled are left out on both sides.
    sample_weight : array-like of shape (n_rows,), optional
        Multiplies each gold frame's own weight.

    Returns
    -------
    float
        From 0 to 1.

    See Also
    --------
    slot_f1 : Scores whole spans, which suits slots better.

    Examples
    --------
    >>> token_accuracy([["DET", "NOUN", None]], [["DET", "VERB", "ADV"]])
    0.5
    """
    right = total = 0.0
    for gold, guess, weight in tag_rows(y_true, y_pred, sample_weight):
        hits = _token_hits(gold, guess)
        right += weight * sum(hits)
        total += weight * len(hits)
    return right / total if total else 0.0


def intent_accuracy(
    y_true: _Intents,
    y_pred: _Intents,
    *,
    sample_weight: ArrayLike | None = None,
    any_of: bool = False,
) -> float:
    """Return the share of right intents among the rows that have a gold intent.

    Parameters
    ----------
    y_true, y_pred : sequence of Frame or str
        Several intents are joined with ``#``, in any order.
    sample_weight : array-like of shape (n_rows,), optional
        Multiplies each gold frame's own weight.
    any_of : bool, default=False
        Count any one of several gold intents as right, as most papers on ATIS do.

    Returns
    -------
    float
        From 0 to 1.

    See Also
    --------
    frame_accuracy : Also needs every slot to be right.

    Examples
    --------
    >>> intent_accuracy(["fare#flight", "city"], ["fare", "city"], any_of=True)
    1.0
    """
    rows = intent_rows(y_true, y_pred, sample_weight)
    return _mean((is_intent_right(gold, guess, any_of), weight) for gold, guess, weight in rows)


def frame_accuracy(
    y_true: Annotations,
    y_pred: Annotations,
    *,
    sample_weight: ArrayLike | None = None,
    any_of: bool = False,
) -> float:
    """Return the share of rows with every slot right, and the intent too if there is a gold one.

    Parameters
    ----------
    y_true, y_pred : sequence of tag lists or Frame
        Tokens that ``y_true`` leaves unlabelled are left out on both sides.
    sample_weight : array-like of shape (n_rows,), optional
        Multiplies each gold frame's own weight.
    any_of : bool, default=False
        Count any one of several gold intents as right.

    Returns
    -------
    float
        From 0 to 1.

    See Also
    --------
    intent_accuracy : The intents alone.
    slot_f1 : The slots alone.

    Examples
    --------
    >>> gold = [Frame(["B-city"], "fly"), Frame(["O"], "stop")]
    >>> frame_accuracy(gold, [Frame(["O"], "fly"), Frame(["O"], "stop")])
    0.5
    """
    rows = tag_rows(y_true, y_pred, sample_weight)
    spelled = all(_schemes(rows))
    return _mean((_frame_right(gold, guess, spelled, any_of), w) for gold, guess, w in rows)


def row_ratios(y_true: Annotations, y_pred: Annotations) -> dict[str, np.ndarray]:
    """Return, for each metric that applies, every row's weighted numerator and denominator.

    The metric is the ratio of their sums.
    """
    rows = tag_rows(y_true, y_pred, None)
    golds, guesses, weights = zip(*rows, strict=True)
    pairs, spelled = list(zip(golds, guesses, strict=True)), all(_schemes(rows))
    has_intents, ratios = both_have_intents(golds, guesses), {}
    if not spelled:
        ratios["token_accuracy"] = [(sum(h), len(h)) for h in starmap(_token_hits, pairs)]
    else:
        spans = [(2 * len(m), len(a) + len(b)) for a, b, m in starmap(matched_spans, pairs)]
        if any(total for _, total in spans) or not has_intents:
            ratios["slot_f1"] = spans
    if has_intents:
        ratios["intent_accuracy"] = [
            (0, 0) if a.intent is None else (is_intent_right(a, b), 1) for a, b in pairs
        ]
    if has_intents or all(gold.intent is None for gold in golds):
        ratios["frame_accuracy"] = [(_frame_right(a, b, spelled, False), 1) for a, b in pairs]
    return {name: np.array(parts) * np.array(weights)[:, None] for name, parts in ratios.items()}


def matched_spans(
    gold: Frame, guess: Frame, strict_scheme: str | None = None
) -> tuple[list[Span], list[Span], Collection[Span]]:
    """Return the gold spans that count, the predicted ones, and those that are both."""
    gold_tags, guess_tags = _comparable(gold.tags, guess.tags)
    wanted = _spans(gold_tags, strict_scheme)
    if gold_tags == guess_tags:
        return wanted, wanted, wanted
    found = _spans(guess_tags, strict_scheme)
    return wanted, found, set(wanted).intersection(found)


def both_have_intents(gold: Sequence[Frame], predicted: Sequence[Frame]) -> bool:
    """Tell whether there are intents to score: some in the labels, and some from the model."""
    return all(any(frame.intent is not None for frame in side) for side in (gold, predicted))


def _rows(y_true: Annotations, y_pred: Annotations, sample_weight: ArrayLike | None) -> list[_Row]:
    golds, guesses = as_frames(y_true, "y_true"), as_frames(y_pred, "y_pred")
    if len(golds) != len(guesses):
        raise InputError(
            f"y_true has {len(golds)} rows but y_pred has {len(guesses)}: give one prediction "
            "per row."
        )
    if not golds:
        raise InputError("y_true and y_pred are empty: give at least one row.")
    weights = as_weights(sample_weight, len(golds)).tolist()
    return [(g, p, g.weight * w) for g, p, w in zip(golds, guesses, weights, strict=True)]


def tag_rows(
    y_true: Annotations, y_pred: Annotations, sample_weight: ArrayLike | None
) -> list[_Row]:
    """Return each row's gold frame, predicted one of as many tags, and weight."""
    rows = _rows(y_true, y_pred, sample_weight)
    for row, (gold, guess, _) in enumerate(rows):
        if len(gold.tags) != len(guess.tags):
            raise InputError(
                f"Row {row} has {len(gold.tags)} tags in y_true but {len(guess.tags)} in y_pred: "
                "predict on the tokens that the gold tags belong to."
            )
    return rows


def intent_rows(y_true: _Intents, y_pred: _Intents, sample_weight: ArrayLike | None) -> list[_Row]:
    """Return the gold frame, the predicted one and the weight of each row with a gold intent."""
    rows = _rows(_intents(y_true, "y_true"), _intents(y_pred, "y_pred"), sample_weight)
    rows = [row for row in rows if row[0].intent is not None]
    if not rows:
        raise InputError("y_true has no intents: pass Frames that have one, or intent names.")
    return rows


def _schemes(rows: Sequence[_Row]) -> tuple[str | None, str | None]:
    golds, guesses, _ = zip(*rows, strict=True)
    return check_scheme(golds, "y_true"), check_scheme(guesses, "y_pred")


def _intents(y: _Intents, name: str) -> list[Frame]:
    rows = as_rows(y, name)
    return [Frame((), row) if row is None or isinstance(row, str) else row for row in rows]


def _token_hits(gold: Frame, guess: Frame) -> list[bool]:
    return [
        tag in wanted if isinstance(wanted, frozenset) else tag == wanted
        for wanted, tag in zip(gold.tags, guess.tags, strict=True)
        if wanted is not None
    ]


def _frame_right(gold: Frame, guess: Frame, spelled: bool, any_of: bool) -> bool:
    return are_slots_right(gold, guess, spelled) and is_intent_right(gold, guess, any_of)


def are_slots_right(gold: Frame, guess: Frame, spelled: bool) -> bool:
    """Tell whether the tags agree or, if both are ``spelled`` in a scheme, their spans."""
    wanted, found = _comparable(gold.tags, guess.tags)
    return wanted == found or (spelled and find_spans(wanted) == find_spans(found))


def is_intent_right(gold: Frame, guess: Frame, any_of: bool = False) -> bool:
    """Tell whether the intents agree, as they do where there is no gold one."""
    if gold.intent is None or gold.intent == guess.intent:
        return True
    if guess.intent is None:
        return False
    wanted, found = set(gold.intent.split("#")), set(guess.intent.split("#"))
    return found <= wanted if any_of else found == wanted


def _comparable(gold: Sequence[Tag], guess: Sequence[Tag]) -> tuple[Sequence[Tag], Sequence[Tag]]:
    """Blank, on both sides, the tokens at which an uncertain gold label admits the prediction."""
    if set(map(type, gold)) <= {str}:
        return gold, guess
    wanted, found = list(gold), list(guess)
    for position, tag in enumerate(gold):
        if tag is None or (isinstance(tag, frozenset) and guess[position] in tag):
            wanted[position] = found[position] = None
        elif isinstance(tag, frozenset):
            wanted[position] = OUTSIDE if OUTSIDE in tag else min(tag)
    return wanted, found


def _spans(tags: Sequence[Tag], strict_scheme: str | None) -> list[Span]:
    spans = find_spans(tags)
    if strict_scheme is None:
        return spans
    valid = respell(tags, strict_scheme)
    return [s for s in spans if list(tags[s.start : s.end]) == valid[s.start : s.end]]


def _mean(outcomes: Iterable[tuple[bool, float]]) -> float:
    right = total = 0.0
    for outcome, weight in outcomes:
        right += weight * outcome
        total += weight
    return right / total if total else 0.0

"""Which unlabelled texts a person should label next."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy.sparse import csr_array

from crosslu.core.parameters import check_number
from crosslu.core.protocols import Model, Texts
from crosslu.core.utterance import Utterance
from crosslu.tagger.inference import nbest, splitter_of, unwrap
from crosslu.text.inputs import like
from crosslu.text.logs import distinct_messages
from crosslu.utils.progress import task

_ROWS_AT_ONCE = 10_000
_DECAY = 0.3  # What is left of an n-gram's worth once a chosen row has it.
_FIXED_COST = 15.0  # The effort of labelling a row, in words, beside that of its own words.


def suggest(model: Model, texts: Texts, n: int, lang: str | None = None) -> list[int]:
    """Return the indices of the ``n`` texts that are most worth labelling, best first.

    They cover the words and pairs of words that the logs often have where the model is in doubt.
    A text is chosen once however often it is repeated, and never if it has no words.

    Parameters
    ----------
    model : tagger, Pipeline or search
        It must be fitted.
    texts : sequence of str, token lists or Utterance
        Unlabelled logs.
    n : int
        You get fewer if the logs have fewer distinct texts.
    lang : str, optional
        The language of the texts that state none.

    Returns
    -------
    list of int
        Indices into ``texts``. The first ``k`` are the answer for ``n=k``.

    See Also
    --------
    SelfTraining : Learns from the logs that nobody labels.
    find_label_errors : Checks the labels that you have.

    Examples
    --------
    >>> import crosslu as cl
    >>> model = cl.JointTagger().fit(["to oslo", "stop"], [["O", "B-city"], ["O"]])
    >>> suggest(model, ["", "from new york", "From New York!", "stop"], 5)
    [1, 3]
    """
    unwrap(model)
    check_number("n", n, 0, whole=True)
    logs, rows, counts = distinct_messages(texts, splitter_of(model), lang, "texts")
    if not (n and logs):
        return []
    doubts = _doubts(model, logs) * (1 + np.log(counts))
    return [rows[row] for row in cover(logs, doubts, n)]


def _doubts(model: Model, logs: list[Utterance]) -> np.ndarray:
    """Return the chance that each row's answer is wrong."""
    doubts: list[float] = []
    with task("Reading the logs", len(logs)) as advance:
        for first in range(0, len(logs), _ROWS_AT_ONCE):
            chunk = like(logs, logs[first : first + _ROWS_AT_ONCE])
            for best, *_ in nbest(model, chunk, 1):
                intent = 1.0 if best.intent_confidence is None else best.intent_confidence
                doubts.append(1 - intent * best.probability)
            advance(len(chunk))
    return np.clip(doubts, 1e-6, 1)


def cover(logs: Sequence[Utterance], doubts: np.ndarray, n: int) -> list[int]:
    """Choose rows one by one, each with the most worth in uncovered n-grams for its length."""
    has = _ngrams(logs)
    by_ngram = has.tocsc()
    worth = _worth(doubts @ has, np.diff(by_ngram.indptr))
    scale = _scale(doubts, np.array([len(u.tokens) for u in logs]))
    gains, chosen = has @ worth * scale, []
    for _ in range(min(n, len(logs))):
        chosen.append(row := int(gains.argmax()))
        gains[row] = -np.inf
        for ngram in has.indices[has.indptr[row] : has.indptr[row + 1]]:
            others = by_ngram.indices[by_ngram.indptr[ngram] : by_ngram.indptr[ngram + 1]]
            gains[others] -= (1 - _DECAY) * worth[ngram] * scale[others]
            worth[ngram] *= _DECAY
    return chosen


def _worth(doubt: np.ndarray, n_rows: np.ndarray) -> np.ndarray:
    """An n-gram is worth what it can teach about the other rows that have it."""
    return np.log1p(doubt * (n_rows - 0.99) / n_rows)


def _scale(doubts: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """A row teaches more if the model is likely to be wrong on it, and costs more if it is long."""
    return doubts**1.5 / (_FIXED_COST + lengths)


def _ngrams(logs: Sequence[Utterance]) -> csr_array:
    """Return ``[row, n-gram]``: 1 for each word and each pair of neighbours that a row has."""
    numbers: defaultdict[str, int] = defaultdict(count().__next__)
    words = np.array([numbers[token.lower()] for u in logs for token in u.tokens], np.int64)
    rows = np.arange(len(logs)).repeat([len(u.tokens) for u in logs])
    is_pair = rows[:-1] == rows[1:]
    pairs = np.unique((words[:-1] * len(numbers) + words[1:])[is_pair], return_inverse=True)[1]
    cells = np.concatenate([rows, rows[1:][is_pair]]), np.concatenate([words, len(numbers) + pairs])
    return csr_array((np.ones(len(cells[0])), cells)).sign()

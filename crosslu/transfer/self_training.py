"""Learning from unlabelled logs, through the answers of a teacher."""

import math
import warnings
from collections import defaultdict
from collections.abc import Sequence
from copy import copy
from dataclasses import replace
from typing import Self

from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from crosslu.augment.speech import SpeechNoise
from crosslu.augment.translate import Translate
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame, Hypothesis
from crosslu.core.languages import base_language
from crosslu.core.parameters import as_list, check_estimator, check_number
from crosslu.core.protocols import Model, Texts
from crosslu.core.utterance import Utterance
from crosslu.persist.registry import register
from crosslu.persist.state import Role
from crosslu.tagger.estimator import parts_of
from crosslu.tagger.folds import rows_under_test
from crosslu.tagger.inference import nbest, splitter_of
from crosslu.tagger.wrapper import Wrapper
from crosslu.text.inputs import Batch, like, splitter_in
from crosslu.text.logs import distinct_messages
from crosslu.utils.cache import keeping_text
from crosslu.utils.progress import task

_ROWS_AT_ONCE = 1000
# A text is off topic if less than this share of in-scope input looks stranger: the first where the
# teacher's answer is more likely right than wrong, and the second where it is not.
_STRANGE, _STRANGE_IN_DOUBT = 0.02, 0.05


@register("SelfTraining")
class SelfTraining(Wrapper):
    """Lets a teacher label your logs, and fits a student to those rows beside the labelled ones.

    The teacher may be slow, or need torch or a translator: the fitted model holds the student
    alone. ``fit(X, y, unlabelled=texts, lang=None)`` takes the logs and their language. Repeats,
    blanks and chatter may be among them.

    Parameters
    ----------
    student : tagger or Pipeline
        The model that answers in the end, such as ``JointTagger()``.
    teacher : tagger or Pipeline, optional
        It is fitted to the labelled rows, unless it is fitted already and wrapped in
        scikit-learn's ``FrozenEstimator``. A ``VotingTagger`` makes one teacher of several. By
        default the student teaches itself.
    keep : float, default=0.9
        The share of the logs to learn from: of each intent, those that the teacher is surest of.

    Attributes
    ----------
    estimator_ : estimator
        The fitted student.
    n_messages_, n_kept_ : int
        The distinct messages in the logs, and those that the student learned from.

    See Also
    --------
    make_ported : Gives a teacher for another language.
    suggest : Picks the rows of the logs that a person should label.

    Examples
    --------
    >>> import crosslu as cl
    >>> X, y = ["fly to oslo", "fly to lima", "stop that"], [["O", "O", "B-city"]] * 2 + [["O"] * 2]
    >>> model = cl.SelfTraining(cl.JointTagger()).fit(X, y, unlabelled=["Fly to Rome!", ""])
    >>> model.n_kept_, model.predict(["rome"])[0]
    (1, ['B-city'])
    """

    estimator_: Model
    n_messages_: int
    n_kept_: int

    def __init__(self, student: Model, teacher: Model | None = None, *, keep: float = 0.9) -> None:
        self.student = student
        self.teacher = teacher
        self.keep = keep

    def learn(
        self,
        utterances: list[Utterance],
        frames: list[Frame],
        unlabelled: Texts | None = None,
        lang: str | None = None,
    ) -> None:
        """Fit the teacher, label the logs, and fit the student."""
        teacher = self.student if self.teacher is None else self.teacher
        for part in (self.student, teacher):
            check_estimator(part)
        check_number("keep", self.keep, 0, 1)
        if unlabelled is None:
            raise InputError("SelfTraining needs logs: call fit(X, y, unlabelled=texts).")
        splitter, taken = splitter_in(utterances), [*utterances, *rows_under_test()]
        logs = distinct_messages(unlabelled, splitter, lang, "unlabelled", without=taken).utterances
        if logs:
            answers = _answers(_fitted(teacher, utterances, frames), logs)
        elif distinct_messages(unlabelled, splitter, lang, "unlabelled").utterances:
            warnings.warn("Every message of the logs is labelled already.", stacklevel=1)
            answers = []
        else:
            raise InputError("unlabelled has no text with words.")
        kept = _surest(answers, self.keep)
        langs = {logs[row].lang and base_language(logs[row].lang or "") for row in kept}
        is_own = [bool(u.lang and base_language(u.lang) in langs) for u in utterances]
        is_own = [True] * len(frames) if langs == {None} else is_own
        # A person's labels in the language of the logs would otherwise be drowned out.
        own = sum(frame.weight for frame, flag in zip(frames, is_own, strict=True) if flag)
        factor = math.sqrt(max(1.0, len(kept) / (own or math.inf)))
        y = [
            replace(f, weight=f.weight * factor) if k else f
            for f, k in zip(frames, is_own, strict=True)
        ]
        y += [answers[row].frame for row in kept]
        X = Batch([*utterances, *(logs[row] for row in kept)], splitter)
        is_private = _may_translate(self.student, langs)
        with keeping_text(not is_private, overrules=is_private):
            self.estimator_ = clone(self.student).fit(X, y)
        self.n_messages_, self.n_kept_ = len(logs), len(kept)

    def children(self) -> list[Model]:
        return [self.estimator_]

    def for_saving(self, role: Role) -> Self:
        if not isinstance(self.teacher, FrozenEstimator):
            return self
        twin = copy(self)
        twin.teacher = clone(self.teacher.estimator)
        return twin


def _may_translate(student: Model, langs: set[str | None]) -> bool:
    """Tell whether fitting might send rows of these languages to a translator."""
    parts = list(parts_of(student))
    found = (each for part in parts for each in as_list(getattr(part, "augmenter", [])))
    augmenters = [each for each in found if type(each) is not SpeechNoise]
    passes_over = [
        type(each) is Translate and langs <= set(map(base_language, each.target_languages()))
        for each in augmenters
    ]
    others = [part for part in parts if hasattr(part, "translator") and part not in augmenters]
    return not passes_over or not all(passes_over) or bool(others)


def _fitted(teacher: Model, utterances: list[Utterance], frames: list[Frame]) -> Model:
    if isinstance(teacher, FrozenEstimator):
        return teacher.estimator
    return clone(teacher).fit(utterances, frames)


@keeping_text(False, overrules=True)
def _answers(teacher: Model, logs: Batch) -> list[Hypothesis]:
    """Return the teacher's best answers, on the tokens of the logs."""
    answers: list[Hypothesis] = []
    is_same = splitter_of(teacher) == logs.splitter
    with task("Labelling the logs", len(logs)) as advance:
        for first in range(0, len(logs), _ROWS_AT_ONCE):
            chunk = logs[first : first + _ROWS_AT_ONCE]
            ranked = nbest(teacher, like(logs, chunk) if is_same else chunk, 1)
            answers += [best for best, *_ in ranked]
            advance(len(chunk))
    return answers


def _surest(answers: Sequence[Hypothesis], share: float) -> list[int]:
    """Return a share of the rows of each intent, so that the hard intents are not lost."""
    by_intent = defaultdict(list)
    for row, best in enumerate(answers):
        sureness = best.probability if best.intent_confidence is None else best.intent_confidence
        if best.familiarity >= (_STRANGE if sureness > 0.5 else _STRANGE_IN_DOUBT):
            by_intent[best.frame.intent].append((-sureness, row))
    kept = (sorted(rows)[: math.ceil(share * len(rows))] for rows in by_intent.values())
    return sorted(row for rows in kept for _, row in rows)

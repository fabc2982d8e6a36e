"""A tagger that also says what its slots mean."""

import re
import warnings
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache
from typing import Any

from sklearn.base import clone

from crosslu.augment.translate import Translate
from crosslu.core.errors import InputError
from crosslu.core.frame import Frame
from crosslu.core.languages import base_language
from crosslu.core.parameters import check_choice, check_estimator
from crosslu.core.parse import Parse, Resolved, Slot
from crosslu.core.protocols import Model
from crosslu.core.utterance import Utterance
from crosslu.persist.registry import register
from crosslu.persist.state import ensure
from crosslu.tagger.estimator import parts_of
from crosslu.tagger.wrapper import Wrapper
from crosslu.transfer.translate_test import TranslateTest
from crosslu.utils.optional import require
from crosslu.values.synonyms import Synonyms, Table, look_up, pairs_in, table_of, translations

KINDS = ("number", "money", "date", "time")
_UNSETTLED = re.compile(r"\d[.,/-]\d|[$¥]")


@register("ValueResolver")
class ValueResolver(Wrapper):
    """Answers as its estimator does, and has ``parse`` fill in ``Slot.resolved``.

    A value is read in the language of its utterance: by default that of the training rows, or else
    English. Where that fails, ``Slot.translation`` is read. What is not clear stays ``None``.

    Parameters
    ----------
    estimator : tagger or Pipeline
        It finds the slots, and gets any further arguments of ``fit``. If it is ported with a
        translator, that also translates the synonyms.
    types : mapping
        From a slot's name to "number", "money", "date" or "time", which need the ``values`` extra,
        or to ``{canonical: [synonyms]}``.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone.
    lang_ : str
        The language of an utterance that states none.
    kinds_ : dict of str to str
        The kind of each slot that has one.
    synonyms_ : dict
        For each other slot, its index of synonyms, and under a language that of their translations.

    See Also
    --------
    parse : Gives the values, and takes the time from which dates count.

    Examples
    --------
    >>> import crosslu as cl
    >>> model = cl.ValueResolver(cl.JointTagger(), {"city": {"OSL": ["Oslo"]}})
    >>> model = model.fit(["to oslo"], [["O", "B-city"]])
    >>> cl.parse(model, ["To Oslo!"])[0].slots[0].resolved
    'OSL'
    """

    estimator_: Model
    lang_: str
    kinds_: dict[str, str]
    synonyms_: dict[str, dict[str, Table]]

    def __init__(self, estimator: Model, types: Mapping[str, str | Synonyms]) -> None:
        self.estimator = estimator
        self.types = types

    def learn(self, utterances: list[Utterance], frames: list[Frame], **fit_params: Any) -> None:
        """Fit a clone of the estimator, and index the synonyms."""
        check_estimator(self.estimator)
        self._check_types({span.name for frame in frames for span in frame.spans})
        self.kinds_ = {
            slot: str(kind) for slot, kind in self.types.items() if isinstance(kind, str)
        }
        if self.kinds_:
            _require_readers()
        self.estimator_ = clone(self.estimator).fit(utterances, frames, **fit_params)
        self.lang_ = _source_language(self.estimator, utterances)
        pairs = {
            s: pairs_in(lists) for s, lists in self.types.items() if not isinstance(lists, str)
        }
        self.synonyms_ = {slot: {"": table_of(own)} for slot, own in pairs.items()}
        phrases = list(dict.fromkeys(phrase for own in pairs.values() for phrase, _ in own))
        for lang, found in translations(self.estimator, phrases, self.lang_):
            for slot, own in pairs.items():
                self.synonyms_[slot][lang] = table_of((found[p], v) for p, v in own if p in found)

    def children(self) -> list[Model]:
        return [self.estimator_]

    def check_state(self) -> None:
        super().check_state()
        ensure(set(self.kinds_.values()) <= set(KINDS), self, "the slots and their kinds")

    def resolve(
        self, parses: list[Parse], langs: Sequence[str | None], now: datetime | None
    ) -> list[Parse]:
        if self.kinds_:
            _require_readers()
        now = now or datetime.now()
        return [
            replace(
                parse, slots=[self._resolved(slot, lang or self.lang_, now) for slot in parse.slots]
            )
            for parse, lang in zip(super().resolve(parses, langs, now), langs, strict=True)
        ]

    def _resolved(self, slot: Slot, lang: str, now: datetime) -> Slot:
        value = self._meaning(slot.name, slot.value, lang, now)
        # A translation keeps 1.500, 3/4 and $ as they are, so it cannot settle what they mean.
        is_open = not _UNSETTLED.search(slot.value) or slot.name in self.synonyms_
        if value is None and slot.translation not in (None, slot.value) and is_open:
            value = self._meaning(slot.name, slot.translation or "", self.lang_, now)
        return slot if value is None else replace(slot, resolved=value)

    def _meaning(self, name: str, text: str, lang: str, now: datetime) -> Resolved:
        if name in self.kinds_:
            from crosslu.values.kinds import read_value

            return read_value(self.kinds_[name], text, lang, now)
        tables = self.synonyms_.get(name, {})
        return look_up(text, [tables[key] for key in ("", base_language(lang)) if key in tables])

    def _check_types(self, slots: set[str]) -> None:
        if not isinstance(self.types, Mapping):
            raise InputError(
                f"types must be a dict, as in {{'when': 'date'}}; got {self.types!r:.60}."
            )
        for slot, kind in self.types.items():
            if not isinstance(kind, Mapping):
                check_choice(f"The type of {slot!r}", kind, KINDS)
            elif not all(
                isinstance(others, (list, tuple))
                and all(isinstance(w, str) for w in (value, *others))
                for value, others in kind.items()
            ):
                raise InputError(
                    f"The synonyms of {slot!r} must be lists of strings, as in "
                    f"{{'credit': ['visa']}}; got {kind!r:.60}."
                )
            if slot not in slots:  # No error, as a fold of a search may lack a rare slot.
                warnings.warn(
                    f"types names the slot {slot!r}, which no training row has.", stacklevel=4
                )


def _source_language(estimator: Model, utterances: list[Utterance]) -> str:
    """Return the language that a model is ported from, or else the commonest of its rows."""
    counts = Counter(utterance.lang for utterance in utterances)
    named = [
        part.source if isinstance(part, Translate) else part.primary
        for part in parts_of(estimator)
        if isinstance(part, (Translate, TranslateTest))
    ]
    stated = [lang for lang, _ in counts.most_common() if lang]
    source = next(filter(None, [*named, *stated]), "en")
    return next(
        (lang for lang in stated if base_language(lang) == source), source
    )  # With its region.


@cache
def _require_readers() -> None:
    for package in ("babel", "dateparser", "text_to_num"):
        require(package, "Resolving numbers, money, dates and times")

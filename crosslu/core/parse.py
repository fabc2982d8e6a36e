"""What an application wants from a model."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

_RANKED_IN_JSON = 10
Resolved = int | float | str | dict[str, float | str | None] | None


@dataclass(frozen=True, slots=True)
class Slot:
    """A filled slot of a ``Parse``.

    Parameters
    ----------
    name : str
        The slot's name, such as "city".
    value : str
        ``text[start:end]`` of the user's own text.
    start, end : int
        Where the value stands, in characters.
    confidence : float
        The probability of this slot with exactly these ends.
    translation : str, optional
        The value in the model's own language, where the text was translated.
    resolved : int, float, str or dict, optional
        What the value means, from a ``ValueResolver`` that is sure of it: ``7``, ``"2022-03-16"``,
        ``"19:30"``, ``"credit"`` or ``{"amount": 20.0, "currency": "EUR"}``.

    See Also
    --------
    parse : Gives the slots of a text.

    Examples
    --------
    >>> Slot("city", "Oslo", 3, 7, 0.9).to_dict()
    {'name': 'city', 'value': 'Oslo', 'start': 3, 'end': 7, 'confidence': 0.9}
    """

    name: str
    value: str
    start: int
    end: int
    confidence: float
    translation: str | None = None
    resolved: Resolved = field(default=None, hash=False)

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that have a value, ready for ``json.dumps``."""
        fields = {name: getattr(self, name) for name in self.__slots__}
        return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True, slots=True)
class Parse:
    """The intent and slots of one text.

    Parameters
    ----------
    text : str
        As the user wrote it.
    intent : str or None
        The most probable one. ``None`` from a model without intents, or for a text with no words.
    confidence : float
        The probability of the intent or, from a model without intents, of the whole tag sequence.
    slots : list of Slot
        From left to right.
    intent_ranking : sequence of (str, float)
        Every intent with its probability, best first.
    understood : bool
        False when the model takes the text to be outside what it was trained for.

    See Also
    --------
    parse : Gives one for each text.

    Examples
    --------
    >>> answer = Parse("stop", "cancel", 0.9, [], [("cancel", 0.9), ("pause", 0.1)])
    >>> answer.intent_ranking[1]
    ('pause', 0.1)
    """

    text: str
    intent: str | None
    confidence: float
    slots: list[Slot]
    intent_ranking: Sequence[tuple[str, float]] = field(default=(), repr=False)
    understood: bool = True

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, with the ten best intents, ready for ``json.dumps``."""
        return {
            "text": self.text,
            "intent": self.intent,
            "confidence": self.confidence,
            "understood": self.understood,
            "slots": [slot.to_dict() for slot in self.slots],
            "intent_ranking": list(map(list, self.intent_ranking[:_RANKED_IN_JSON])),
        }

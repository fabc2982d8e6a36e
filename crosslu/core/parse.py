"""What an application wants from a model."""

from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True, slots=True)
class Slot:
    """A filled slot. ``value`` is ``text[start:end]`` of the user's own text.

    ``translation`` is the value in the model's own language, where the text was translated.
    """

    name: str
    value: str
    start: int
    end: int
    confidence: float
    translation: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the fields that have a value, ready for ``json.dumps``."""
        fields = {name: getattr(self, name) for name in self.__slots__}
        return {name: value for name, value in fields.items() if value is not None}


@dataclass(frozen=True, slots=True)
class Parse:
    """The reading of one text.

    ``confidence`` is the probability of the intent or, from a model without intents, of the
    whole tag sequence.
    """

    text: str
    intent: str | None
    confidence: float
    slots: list[Slot]

    def to_dict(self) -> dict[str, Any]:
        """Return the fields, ready for ``json.dumps``."""
        return {
            "text": self.text,
            "intent": self.intent,
            "confidence": self.confidence,
            "slots": [slot.to_dict() for slot in self.slots],
        }

"""The stand-in for a translator that a model file could not hold."""

from collections.abc import Sequence

from crosslu.core.errors import InputError
from crosslu.mt.base import Translator
from crosslu.persist.registry import register


@register("AbsentTranslator")
class AbsentTranslator(Translator):
    """Has the name of a class that is not registered, and says how to supply the real thing."""

    def __init__(self, name: str) -> None:
        self.name = name

    def translate(self, texts: Sequence[str], source: str, target: str) -> list[str]:
        raise InputError(
            f"This model translates with a {self.name}, which a model file cannot hold: "
            "pass one, as in load(path, translator=...)."
        )

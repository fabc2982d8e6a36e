"""The least that a part must have. The public base classes add defaults and optional abilities."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, runtime_checkable

from crosslu.core.frame import Frame
from crosslu.core.tags import Tag
from crosslu.core.utterance import Utterance

Texts = Iterable[str | Sequence[str] | Utterance]
"""An ``X``: strings, token lists or utterances."""

Annotations = Iterable[Frame | Sequence[Tag]]
"""A ``y``: frames or tag lists."""


@runtime_checkable
class Model(Protocol):
    """A tagger or a classifier, alone or in a Pipeline or a search."""

    def fit(self, X: Any, y: Any, *arguments: Any, **options: Any) -> Any: ...

    def predict(self, X: Any) -> Any: ...

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...


@runtime_checkable
class AnyTranslator(Protocol):
    """See ``Translator``."""

    def translate(self, texts: Sequence[str], source: str, target: str) -> list[str]: ...


@runtime_checkable
class AnyAligner(Protocol):
    """See ``Aligner``."""

    def fit(self, sources: Texts, targets: Texts) -> Any: ...

    def align(self, sources: Texts, targets: Texts) -> list[list[tuple[int, int]]]: ...


@runtime_checkable
class AnyAugmenter(Protocol):
    """See ``Augmenter``."""

    def augment(self, X: Texts, y: Annotations) -> Any: ...

"""Training rows in the target language."""

from collections.abc import Mapping, Sequence
from typing import Any

from crosslu.augment.translating import TranslatingAugmenter
from crosslu.core.parameters import as_list
from crosslu.core.protocols import AnyAligner, AnyTranslator
from crosslu.persist.registry import register


@register("Translate")
class Translate(TranslatingAugmenter):
    """Translates the training data into the target language.

    Parameters
    ----------
    translator : translator
    target : str or list of str
    aligner, source, filter, n_variants, protect, substitute, random_state
        As for ``RoundTrip``. Rows that are in a target language already are passed over.
    """

    _is_round_trip = False

    def __init__(
        self,
        translator: AnyTranslator,
        target: str | Sequence[str],
        aligner: AnyAligner | None = None,
        source: str | None = None,
        filter: bool = True,
        *,
        n_variants: int | None = None,
        protect: bool | Sequence[str] = (),
        substitute: Mapping[str, Sequence[str]] | None = None,
        random_state: Any = 0,
    ) -> None:
        self.translator = translator
        self.target = target
        self.aligner = aligner
        self.source = source
        self.filter = filter
        self.n_variants = n_variants
        self.protect = protect
        self.substitute = substitute
        self.random_state = random_state

    def target_languages(self) -> list[str]:
        return [code for code in as_list(self.target) if isinstance(code, str)]

    def _others(self) -> tuple[str, Any]:
        return "target", self.target

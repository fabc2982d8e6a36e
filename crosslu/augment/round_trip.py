"""Training rows with the noise of translating there and back (He et al. 2013)."""

from collections.abc import Mapping, Sequence
from typing import Any

from crosslu.augment.translating import TranslatingAugmenter
from crosslu.core.parameters import as_list
from crosslu.core.protocols import AnyAligner, AnyTranslator
from crosslu.persist.registry import register


@register("RoundTrip")
class RoundTrip(TranslatingAugmenter):
    """Translates into another language and back, which adds MT noise (He et al. 2013).

    Parameters
    ----------
    translator : translator
    pivot : str or list of str
        The other language. Each of several gives rows of its own.
    aligner : aligner, optional
        By default the translator's slot markers, if it carries them, and else a
        ``LexicalAligner``, which learns from the translations.
    source : str, optional
        The language of the rows to augment. By default, the one that the utterances state.
    filter : bool, default=True
        Drop rows that lost a slot, ran into a loop or hold marks for unknown tokens. Empty rows
        are always dropped.
    n_variants : int, optional
        Rows for each utterance and pivot. Those after the first have other function
        words in their slots, and come from the next best translations if the translator has any.
        By default one, and two inside a ``MultiStyle`` with 1,000 rows or more.
    protect : list of str, or True, default=()
        The slots that keep their original values, such as names; ``True`` is all.
    substitute : dict of str to list of str, optional
        By slot, values to draw from in place of the translated ones.
    random_state : int, RandomState or None, default=0
    """

    _is_round_trip = True

    def __init__(
        self,
        translator: AnyTranslator,
        pivot: str | Sequence[str],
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
        self.pivot = pivot
        self.aligner = aligner
        self.source = source
        self.filter = filter
        self.n_variants = n_variants
        self.protect = protect
        self.substitute = substitute
        self.random_state = random_state

    def pivot_languages(self) -> list[str]:
        return [code for code in as_list(self.pivot) if isinstance(code, str)]

    def _others(self) -> tuple[str, Any]:
        return "pivot", self.pivot

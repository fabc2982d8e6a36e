"""Training rows with the noise of translating there and back (He et al. 2013)."""

from collections.abc import Mapping, Sequence
from typing import Any

from crosslu.augment.translating import TranslatingAugmenter
from crosslu.core.parameters import as_list
from crosslu.core.protocols import AnyAligner, AnyTranslator
from crosslu.mt.terms import Glossary
from crosslu.persist.registry import register


@register("RoundTrip")
class RoundTrip(TranslatingAugmenter):
    """Translates into another language and back, which adds MT noise (He et al. 2013).

    Parameters
    ----------
    translator : Translator
        It must work in both directions.
    pivot : str or list of str
        The other language. Each of several gives rows of its own.
    aligner : aligner, optional
        Moves the slots onto the new rows. By default a ``LexicalAligner`` learns from the
        translations, and checks the translator's slot markers if it carries any.
    source : str, optional
        The language of the rows to augment. By default, the one that the utterances state.
    filter : bool, default=True
        Drop rows that lost a slot, ran into a loop or hold marks for unknown tokens. Empty rows
        are always dropped.
    n_variants : int, optional
        Rows for each utterance and language. Those after the first have other function words in
        their slots, and come from the next best translations if the translator has any. Every
        second one keeps names and numbers as they were. By default one, and two inside a
        ``MultiStyle`` with 1,000 rows or more.
    protect : list of str, or True, default=()
        The slots that keep their original values in all rows; ``True`` is all slots.
    substitute : dict of str to list of str, optional
        By slot, values to draw from in place of the translated ones.
    glossary : dict, list or path, optional
        Fixes the translation of terms, as in ``make_ported``.
    random_state : int, RandomState or None, default=0
        Draws the variants and the substitutes.

    See Also
    --------
    MultiStyle : Trains on the rows.
    TranslateTest : Gives a model the noisy input that these rows prepare it for.

    Examples
    --------
    >>> import crosslu as cl
    >>> class Spanish(cl.Translator):
    ...     def translate(self, texts, source, target):
    ...         old, new = ("fly to", "vuela a") if target == "es" else ("vuela a", "it flies at")
    ...         return [text.replace(old, new) for text in texts]
    >>> new = RoundTrip(Spanish(), "es", source="en").augment(["fly to Lima"], [["O", "O", "B-to"]])
    >>> new.X[0].tokens, new.y[0].tags
    (('it', 'flies', 'at', 'Lima'), ('O', 'O', 'O', 'B-to'))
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
        glossary: Glossary | None = None,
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
        self.glossary = glossary
        self.random_state = random_state

    def pivot_languages(self) -> list[str]:
        return [code for code in as_list(self.pivot) if isinstance(code, str)]

    def _others(self) -> tuple[str, Any]:
        return "pivot", self.pivot

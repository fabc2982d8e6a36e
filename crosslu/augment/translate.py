"""Training rows in the target language."""

from collections.abc import Mapping, Sequence
from typing import Any

from crosslu.augment.translating import TranslatingAugmenter
from crosslu.core.parameters import as_list
from crosslu.core.protocols import AnyAligner, AnyTranslator
from crosslu.mt.terms import Glossary
from crosslu.persist.registry import register


@register("Translate")
class Translate(TranslatingAugmenter):
    """Translates the training data into the target language, with its labels.

    Parameters
    ----------
    translator : Translator
        It is needed in one direction only.
    target : str or list of str
        Each language gives rows of its own. Rows that are in one of them already are passed over.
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
    names : list of str, default=()
        Values that count as names, such as those of a lookup list. Any value whose first and last
        words have a capital, or no letter, is a name too.
    random_state : int, RandomState or None, default=0
        Draws the variants and the substitutes.

    See Also
    --------
    MultiStyle : Trains on the rows.
    CodeSwitch : Needs no translator.

    Examples
    --------
    >>> import crosslu as cl
    >>> class Spanish(cl.Translator):
    ...     def translate(self, texts, source, target):
    ...         return [t.replace("pay with", "paga con").replace("Visa", "visado") for t in texts]
    >>> translate = Translate(Spanish(), "es", source="en", n_variants=2)
    >>> [u.tokens for u in translate.augment(["pay with Visa"], [["O", "O", "B-card"]]).X]
    [('paga', 'con', 'visado'), ('paga', 'con', 'Visa')]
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
        glossary: Glossary | None = None,
        names: Sequence[str] = (),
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
        self.glossary = glossary
        self.names = names
        self.random_state = random_state

    def target_languages(self) -> list[str]:
        return [code for code in as_list(self.target) if isinstance(code, str)]

    def _others(self) -> tuple[str, Any]:
        return "target", self.target

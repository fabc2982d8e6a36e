"""Ready combinations of the parts, for porting a model to other languages."""

from collections.abc import Mapping, Sequence

from crosslu.augment.round_trip import RoundTrip
from crosslu.augment.translate import Translate
from crosslu.core.errors import InputError
from crosslu.core.parameters import as_list, check_choice
from crosslu.core.protocols import AnyTranslator, Model
from crosslu.intents.joint import JointTagger
from crosslu.mt.terms import Glossary, read_glossary
from crosslu.tagger.estimator import parts_of
from crosslu.tagger.wrapper import Wrapper
from crosslu.transfer.multistyle import MultiStyle
from crosslu.transfer.translate_test import TranslateTest
from crosslu.transfer.voting import VotingTagger
from crosslu.transfer.zero_shot import make_zero_shot

STRATEGIES = {
    "vote": "translate-train and translate-test, voting",
    "train": "translate-train",
    "test": "translate-test with round-trip training",
}


def make_ported(
    translator: AnyTranslator | None,
    target: str | Sequence[str],
    estimator: Model | None = None,
    strategy: str = "vote",
    source: str | None = None,
    *,
    glossary: Glossary | None = None,
    protect: bool | Sequence[str] = (),
) -> Wrapper:
    """Return an unfitted model that learns from one language and works in others.

    Parameters
    ----------
    translator : Translator or None
        With ``None``, the estimator also trains on rows of ``CodeSwitch``, and is by default
        a multilingual ``TransformerCRF``. Nothing is translated, whatever the strategy.
    target : str or list of str
        The languages to port to.
    estimator : tagger or Pipeline, optional
        By default ``JointTagger()``. A value in one of its gazetteers stays untranslated in half
        of the translated rows, as names and numbers do.
    strategy : {"vote", "train", "test"}, default="vote"
        "train" learns from translated rows, and needs no translator afterwards. It is the one to
        use with some labelled rows in the target language, or with a ``TransformerCRF``. "test"
        translates its input. "vote" does both.
    source : str, optional
        The training language. By default, the one that the utterances state.
    glossary : dict, list or path, optional
        Fixes the translation of terms, in both directions. It is a dict of translations by term,
        a list of terms to keep as they are, or a dict of those by target language. A CSV, TSV or
        Excel file has the columns ``term`` and ``translation``, or one for each language code.
    protect : list of str, or True, default=()
        The slots whose values are never translated; ``True`` is all.

    Returns
    -------
    VotingTagger, MultiStyle or TranslateTest
        For the three strategies, in the order above.

    See Also
    --------
    Translate, RoundTrip, CodeSwitch : What makes its training rows.

    Examples
    --------
    >>> import crosslu as cl
    >>> class Spanish(cl.Translator):
    ...     def translate(self, texts, source, target):
    ...         words = {"pay": "paga", "with": "con", "Visa": "visado"}
    ...         return [" ".join(words.get(w, w) for w in text.split()) for text in texts]
    >>> model = make_ported(Spanish(), "es", strategy="train", source="en", glossary=["Visa"])
    >>> model = model.fit(["pay with Visa"], [["O", "O", "B-card"]])
    >>> cl.parse(model, ["paga con Visa"], lang="es")[0].slots[0].value
    'Visa'
    """
    check_choice("strategy", strategy, STRATEGIES)
    codes = [code for code in as_list(target) if isinstance(code, str)]
    terms = read_glossary(glossary, codes, source) or None
    if translator is None:
        if protect:
            raise InputError("protect needs a translator: list the values in a glossary instead.")
        return make_zero_shot(target, estimator, source, terms)
    estimator = JointTagger() if estimator is None else estimator
    there = Translate(translator, target, source=source, n_variants=2, names=_listed(estimator))
    native = MultiStyle(estimator, there.set_params(glossary=terms, protect=protect))
    if strategy == "train":
        return native
    trip = RoundTrip(translator, target, source=source, n_variants=3)
    robust = MultiStyle(estimator, trip.set_params(glossary=terms, protect=protect))
    translating = TranslateTest(robust, translator, None, source, as_list(target), terms)
    if strategy == "test":
        return translating
    return VotingTagger([("train", native), ("test", translating)])


def _listed(estimator: Model) -> list[str]:
    """Return the phrases in an estimator's gazetteers."""
    found = [part.get_params(deep=False).get("gazetteers") for part in parts_of(estimator)]
    lists = [some for given in found if isinstance(given, Mapping) for some in given.values()]
    phrases = [p for some in lists if isinstance(some, (list, tuple, set)) for p in some]
    return sorted({" ".join(map(str, as_list(phrase))) for phrase in phrases})

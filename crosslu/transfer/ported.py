"""Ready combinations of the parts, for porting a model to other languages."""

from collections.abc import Sequence
from typing import Any

from crosslu.augment.round_trip import RoundTrip
from crosslu.augment.translate import Translate
from crosslu.core.parameters import as_list, check_choice
from crosslu.intents.joint import JointTagger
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
    translator: Any,
    target: str | Sequence[str],
    estimator: Any = None,
    strategy: str = "vote",
    source: str | None = None,
) -> Any:
    """Return an unfitted model that learns from one language and works in others.

    Parameters
    ----------
    translator : translator or None
        With ``None``, the estimator also trains on the rows of ``CodeSwitch``, and by default it is
        a multilingual ``TransformerCRF``. Nothing is translated, whatever the strategy.
    target : str or list of str
    estimator : tagger or Pipeline, optional
        By default ``JointTagger()``.
    strategy : {"vote", "train", "test"}, default="vote"
        "train" learns from translated rows, and needs no translator afterwards. It is the one to
        use with some labelled rows in the target language, or with a ``TransformerCRF``. "test"
        translates its input. "vote" does both.
    source : str, optional
        The training language. By default, the one that the utterances state.
    """
    check_choice("strategy", strategy, STRATEGIES)
    if translator is None:
        return make_zero_shot(target, estimator, source)
    estimator = JointTagger() if estimator is None else estimator
    native = MultiStyle(estimator, Translate(translator, target, source=source, n_variants=2))
    if strategy == "train":
        return native
    robust = MultiStyle(estimator, RoundTrip(translator, target, source=source, n_variants=3))
    translating = TranslateTest(robust, translator, primary=source, languages=as_list(target))
    if strategy == "test":
        return translating
    return VotingTagger([("train", native), ("test", translating)])

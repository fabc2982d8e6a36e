"""The best model for other languages that needs no translator."""

from collections.abc import Sequence

from crosslu.augment.code_switch import CodeSwitch
from crosslu.core.protocols import Model
from crosslu.hub.pretrained import LABSE
from crosslu.mt.terms import Glossary
from crosslu.tagger.estimator import parts_of
from crosslu.transfer.multistyle import MultiStyle
from crosslu.utils.optional import require


def default_encoder() -> Model:
    """Return the ``TransformerCRF`` that carries most into a language that it is not trained in.

    An encoder's middle layers are the most alike across languages, so the top quarter goes.
    """
    require("transformers", "Porting with no translator")
    from crosslu.neural.transformer.estimator import TransformerCRF

    return TransformerCRF(
        LABSE,
        n_layers=0.75,
        n_frozen=1 / 3,
        update_rank=32,
        n_probe_rows=5000,
        learning_rate=2e-4,
        max_steps=500,
        batch_size=16,
        max_epochs=10,
    )


def make_zero_shot(
    target: str | Sequence[str],
    estimator: Model | None,
    source: str | None,
    glossary: Glossary | None,
) -> MultiStyle:
    """Return an estimator, by default the encoder, that also trains on code-switched rows.

    The dictionary comes from the estimator's own encoder, if it has one.
    """
    estimator = default_encoder() if estimator is None else estimator
    own = [part.model for part in parts_of(estimator) if type(part).__name__ == "TransformerCRF"]
    return MultiStyle(
        estimator, CodeSwitch(target, model=[*own, LABSE][0], source=source, glossary=glossary)
    )

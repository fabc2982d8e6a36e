"""The settings that train a network."""

from dataclasses import dataclass

from crosslu.core.parameters import check_choice, check_number


@dataclass(frozen=True)
class Recipe:
    """How a network is trained. See ``BLSTMCRF``."""

    optimizer: str
    learning_rate: float
    learning_rate_decay: float
    batch_size: int
    dropout: float
    word_dropout: float
    intent_weight: float
    average: bool
    max_epochs: int | None
    patience: int
    max_steps: int | None = None  # With this, the rate rises briefly and then falls to zero.

    def __post_init__(self) -> None:
        check_choice("optimizer", self.optimizer, ("adam", "sgd"))
        check_choice("average", self.average, (True, False))
        check_number("dropout", self.dropout, 0, 0.99)
        for name in (
            "learning_rate",
            "learning_rate_decay",
            "word_dropout",
            "dropout",
            "intent_weight",
        ):
            check_number(name, getattr(self, name), 0)
            object.__setattr__(self, name, float(getattr(self, name)))
        limits = [name for name in ("max_epochs", "max_steps") if getattr(self, name) is not None]
        for name in ("batch_size", "patience", *limits):
            check_number(name, getattr(self, name), 1, whole=True)

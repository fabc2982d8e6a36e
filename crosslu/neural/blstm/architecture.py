"""The parts and sizes of a ``BLSTMCRF``, and its presets."""

from dataclasses import dataclass
from typing import Any

from crosslu.core.parameters import check_choice, check_number
from crosslu.persist.registry import register

_LARGEST_SIZE = 8192
PRESETS: dict[str, dict[str, Any]] = {
    "default": {
        "optimizer": "adam",
        "n_filters": 100,
        "intent_weight": 4.0,
        "learning_rate": 0.004,
        "learning_rate_decay": 0.05,
        "batch_size": 32,
        "dropout": 0.5,
        "word_dropout": 0.25,
        "average": True,
        "patience": 16,
        "shortcuts": True,
    },
    "paper": {
        "optimizer": "sgd",
        "n_filters": 30,
        "intent_weight": 1.0,
        "learning_rate": 0.015,
        "learning_rate_decay": 0.05,
        "batch_size": 20,
        "dropout": 0.5,
        "word_dropout": 0.0,
        "average": False,
        "max_epochs": 30,
        "patience": 30,
        "shortcuts": False,
    },
}


@register("Architecture")
@dataclass(frozen=True)
class Architecture:
    """What fixes the shape of a network, beside its lexicons. See ``BLSTMCRF``."""

    char_encoder: str | None
    crf: bool
    share: str
    hidden_size: int
    char_dim: int
    n_filters: int
    filter_width: int
    attention_dim: int
    shortcuts: bool

    def __post_init__(self) -> None:
        check_choice("char_encoder", self.char_encoder, ("cnn", "lstm", None))
        check_choice("crf", self.crf, (True, False))
        check_choice("shortcuts", self.shortcuts, (True, False))
        check_choice("share", self.share, ("all", "none", "chars", "chars+encoder"))
        for name in ("hidden_size", "char_dim", "n_filters", "filter_width", "attention_dim"):
            check_number(name, getattr(self, name), 1, _LARGEST_SIZE, whole=True)
            object.__setattr__(self, name, int(getattr(self, name)))

"""The encoders of BERT's kind, and where each keeps its sizes and weights."""

import re
from typing import Any, NamedTuple

from crosslu.core.errors import InputError

Settings = dict[str, Any]

KINDS = ("bert", "camembert", "distilbert", "electra", "mpnet", "roberta", "xlm-roberta")
ACTIVATIONS = ("gelu", "gelu_fast", "gelu_new", "gelu_pytorch_tanh", "relu", "silu", "swish")
_AFTER_PADDING = ("camembert", "mpnet", "roberta", "xlm-roberta")  # Where their positions begin.
_WORDS_ALLOWED = ("model_type", "hidden_act", "activation")
_BERTS_NAME_FOR = {
    r"^(bert|distilbert|electra|mpnet|roberta)\.": "",
    r"^(encoder|transformer)\.": "",
    r"^embeddings\.word_embeddings\.weight": "table",
    r"attention\.(attn\.q|q_lin)\.": "attention.self.query.",
    r"attention\.(attn\.k|k_lin)\.": "attention.self.key.",
    r"attention\.(attn\.v|v_lin)\.": "attention.self.value.",
    r"attention\.(attn\.o|out_lin)\.": "attention.output.dense.",
    r"(attention\.LayerNorm|sa_layer_norm)\.": "attention.output.LayerNorm.",
    r"ffn\.lin1\.": "intermediate.dense.",
    r"ffn\.lin2\.": "output.dense.",
    r"output_layer_norm\.": "output.LayerNorm.",
    r"LayerNorm\.gamma": "LayerNorm.weight",
    r"LayerNorm\.beta": "LayerNorm.bias",
}
_USED = re.compile(
    r"table|layer\.|embeddings[._](?!position_ids|token_type_ids)|relative_attention"
)


class Architecture(NamedTuple):
    """What the shapes of an encoder's weights do not tell."""

    n_heads: int
    activation: str
    epsilon: float
    first_position: int

    @classmethod
    def of(cls, settings: Settings) -> Architecture:
        """Read a model's ``config.json``, or refuse it."""
        kind = settings.get("model_type")
        activation = settings.get("hidden_act", settings.get("activation", "gelu"))
        positions = settings.get("position_embedding_type") or "absolute"
        if kind not in KINDS or activation not in ACTIVATIONS or positions != "absolute":
            raise InputError(
                f"The encoder must be one of {', '.join(KINDS)}, with absolute positions and a "
                f"usual activation; got {kind!r:.40} with {positions!r:.40} and {activation!r:.40}."
            )
        return cls(
            settings.get("num_attention_heads") or settings.get("n_heads", 12),
            activation,
            settings.get("layer_norm_eps", 1e-12),
            settings.get("pad_token_id", 1) + 1 if kind in _AFTER_PADDING else 0,
        )


def plain_settings(config: Settings) -> Settings:
    """Keep an encoder's sizes and kind. Other entries could name code to fetch."""
    Architecture.of(config)
    return {
        name: value
        for name, value in config.items()
        if (isinstance(value, (int, float)) and name[0] != "_") or name in _WORDS_ALLOWED
    }


def berts_name(name: str) -> str | None:
    """Return one name for a weight in all kinds of encoder, or None if no state needs it."""
    for pattern, replacement in _BERTS_NAME_FOR.items():
        name = re.sub(pattern, replacement, name)
    return name if _USED.match(name) else None

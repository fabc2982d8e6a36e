"""A pretrained encoder under our heads."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

from crosslu.core.errors import InputError
from crosslu.hub.pretrained import Pretrained
from crosslu.neural.dropout import Noise
from crosslu.neural.heads import Heads, Outputs, Tagging
from crosslu.neural.transformer.lexicon import PieceBatch, PieceLexicon
from crosslu.utils.optional import require

_KINDS = ("bert", "camembert", "distilbert", "electra", "roberta", "xlm-roberta")
_WORDS_ALLOWED = ("model_type", "hidden_act", "activation")
_ATTENTION_DIM = 100
_HEAD_RATE = 20.0  # The heads begin from nothing, so they learn this much faster.
_PIECES_ON_A_CPU, _PIECES_ON_A_GPU = 2048, 8192  # At once.


def safe_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Keep an encoder's sizes and kind. Other entries could name code to fetch."""
    if config.get("model_type") not in _KINDS:
        raise InputError(
            f"TransformerCRF takes the encoders {', '.join(_KINDS)}; "
            f"got {config.get('model_type')!r:.40}."
        )
    return {
        name: value
        for name, value in config.items()
        if (isinstance(value, (int, float)) and name[0] != "_") or name in _WORDS_ALLOWED
    }


class PretrainedNetwork(Tagging):
    """A word's state is the mean of its pieces' states.

    The table of pieces stays as it was pretrained, so that the pieces of languages which training
    lacks keep their place among the others. It is held in half precision.
    """

    has_fixed_shapes = False
    table: Tensor

    def __init__(self, settings: dict[str, Any], lexicon: PieceLexicon, has_crf: bool) -> None:
        require("transformers", "TransformerCRF")
        from transformers import AutoConfig, AutoModel

        super().__init__()
        unused: dict[str, Any] = {"vocab_size": (settings.get("pad_token_id") or 0) + 3}
        config = AutoConfig.for_model(**safe_settings(settings) | unused)
        self.encoder = AutoModel.from_config(config, dtype=torch.float32)
        self.encoder.pooler = None
        self.encoder.get_input_embeddings().requires_grad_(False)
        self.register_buffer("table", torch.zeros(0))
        heads = Heads()
        heads.add_heads(config.hidden_size, lexicon, has_crf, _ATTENTION_DIM)
        self.branches = nn.ModuleList([heads.float()])

    def take(self, model: Pretrained) -> None:
        """Begin from a pretrained model's weights."""
        source = model.load("AutoModel", dtype=torch.float32)
        self.table = source.get_input_embeddings().weight.detach().half()
        source.set_input_embeddings(self.encoder.get_input_embeddings())
        source.pooler = None
        self.encoder.load_state_dict(source.state_dict())

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        trained = [parameter for parameter in self.encoder.parameters() if parameter.requires_grad]
        return [(trained, 1.0), (list(self.branches.parameters()), _HEAD_RATE)]

    def forward(self, branch: Heads, batch: PieceBatch, noise: Noise) -> Outputs:
        if self.encoder.training != torch.is_grad_enabled():
            self.encoder.train(torch.is_grad_enabled())
        at_once = _PIECES_ON_A_CPU if batch.pieces.is_cpu else _PIECES_ON_A_GPU
        size = max(1, at_once // batch.pieces.shape[1])
        parts = (t.split(size) for t in (batch.pieces, batch.attended, batch.counted))
        # A batch of long rows would fill the memory, so its gradient computes each part again.
        encode: Any = self._encode
        if self.encoder.training and size < len(batch.pieces):
            encode = partial(checkpoint, encode, use_reentrant=False)
        states = torch.cat([encode(*part) for part in zip(*parts, strict=True)])
        sums = states.new_zeros(batch.mask.numel(), states.shape[1]).index_add(
            0, batch.owners, states
        )
        means = sums / batch.owners.bincount(minlength=len(sums)).clamp(min=1)[:, None]
        return branch.read(noise(means.view(*batch.mask.shape, -1)), batch.mask)

    def _encode(self, pieces: Tensor, attended: Tensor, counted: Tensor) -> Tensor:
        inputs = self.table[pieces].float()
        return self.encoder(inputs_embeds=inputs, attention_mask=attended)[0][counted]

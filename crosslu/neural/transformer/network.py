"""A pretrained encoder under our heads."""

from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.utils.checkpoint import checkpoint

from crosslu.core.errors import InputError
from crosslu.hub.architecture import KINDS, Architecture, plain_settings
from crosslu.hub.pretrained import Pretrained
from crosslu.neural.dropout import Noise
from crosslu.neural.heads import Heads, Outputs, Tagging
from crosslu.neural.tag_head import SharedTags
from crosslu.neural.transformer.lexicon import PieceBatch, PieceLexicon
from crosslu.neural.transformer.tuning import TunedLinear
from crosslu.utils.optional import require

_ATTENTION_DIM = 100
_HEAD_RATE = 20.0  # The heads begin from nothing, so they learn this much faster.
_LOW_RANK_RATE = 8.0  # A change of low rank needs larger steps to go as far.
_PIECES_ON_A_CPU, _PIECES_ON_A_GPU = 2048, 8192  # At once.


def safe_settings(config: dict[str, Any]) -> dict[str, Any]:
    """Return the ``plain_settings`` of an encoder that can read rows laid end to end."""
    if config.get("model_type") not in (kinds := [kind for kind in KINDS if kind != "mpnet"]):
        raise InputError(
            f"TransformerCRF takes the encoders {', '.join(kinds)}; "
            f"got {config.get('model_type')!r:.40}."
        )
    return plain_settings(config)


class PretrainedNetwork(Tagging):
    """A word's state is the mean of its pieces' states.

    The table of pieces stays as it was pretrained, so that the pieces of languages which training
    lacks keep their place among the others. It is held in half precision.
    """

    has_fixed_shapes = pads_rows = False
    table: Tensor

    def __init__(
        self, settings: dict[str, Any], lexicon: PieceLexicon, has_crf: bool, shares_tags: bool
    ) -> None:
        require("transformers", "TransformerCRF")
        from transformers import AutoConfig, AutoModel

        super().__init__()
        unused: dict[str, Any] = {"vocab_size": (settings.get("pad_token_id") or 0) + 3}
        config = AutoConfig.for_model(**safe_settings(settings) | unused)
        self.encoder = AutoModel.from_config(config, dtype=torch.float32).eval()
        self.encoder.pooler = None
        self.first_position = Architecture.of(settings).first_position
        self.encoder.get_input_embeddings().requires_grad_(False)
        self.register_buffer("table", torch.zeros(0))
        heads = Heads()
        heads.add_heads(config.hidden_size, lexicon, has_crf, _ATTENTION_DIM)
        if shares_tags:
            heads.tags = SharedTags(config.hidden_size, lexicon.labels)
        self.branches = nn.ModuleList([heads.float()])

    def take(self, model: Pretrained, n_frozen: int) -> None:
        """Begin from a pretrained model's weights, and keep those of its lowest layers."""
        n_layers = self.encoder.config.num_hidden_layers
        source = model.load("AutoModel", dtype=torch.float32, num_hidden_layers=n_layers)
        self.table = source.get_input_embeddings().weight.detach().half()
        source.set_input_embeddings(self.encoder.get_input_embeddings())
        source.pooler = None
        self.encoder.load_state_dict(source.state_dict())
        if n_frozen:
            layers = next(m for m in self.encoder.modules() if isinstance(m, nn.ModuleList))
            for part in (self.encoder.embeddings, layers[:n_frozen]):
                part.requires_grad_(False)

    def rates(self) -> list[tuple[list[nn.Parameter], float]]:
        trained = [parameter for parameter in self.encoder.parameters() if parameter.requires_grad]
        is_low_rank = any(isinstance(m, TunedLinear) and m.change for m in self.encoder.modules())
        heads = list(self.branches.parameters())
        return [(trained, _LOW_RANK_RATE if is_low_rank else 1.0), (heads, _HEAD_RATE)]

    def forward(self, branch: Heads, batch: PieceBatch, noise: Noise) -> Outputs:
        return branch.read(noise(self.states(batch)), batch.mask)

    def states(self, batch: PieceBatch) -> Tensor:
        """Return the words' states ``(row, time, state)``, which are zero in the padding."""
        at_once = _PIECES_ON_A_CPU if batch.pieces.is_cpu else _PIECES_ON_A_GPU
        size = max(1, at_once // batch.pieces.shape[1])
        parts = (t.split(size) for t in (batch.pieces, batch.windows, batch.positions))
        # A batch of long rows would fill the memory, so its gradient computes each part again.
        encode: Any = self._encode
        if torch.is_grad_enabled() and size < len(batch.pieces):
            encode = partial(checkpoint, encode, use_reentrant=False)
        states = torch.cat([encode(*part) for part in zip(*parts, strict=True)]).flatten(0, 1)
        means = F.embedding_bag(batch.members, states, batch.firsts)
        return means.view(*batch.mask.shape, -1)

    def _encode(self, pieces: Tensor, windows: Tensor, positions: Tensor) -> Tensor:
        inputs = self.table[pieces].float()
        is_apart = windows[:, None, :, None] != windows[:, None, None, :]
        return self.encoder(
            inputs_embeds=inputs,
            attention_mask=is_apart.to(inputs.dtype) * torch.finfo(inputs.dtype).min,
            position_ids=positions + self.first_position,
        )[0]

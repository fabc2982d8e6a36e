import numpy as np
import pytest
import torch
from torch import nn

import crosslu as cl
from crosslu.neural.devices import fastest_type
from crosslu.neural.transformer.tuning import tuning
from tests.toy import toy_corpus


@pytest.mark.parametrize("rank", [None, 2])
@pytest.mark.parametrize(("dtype", "error"), [(torch.float32, 1e-5), (torch.bfloat16, 0.05)])
def test_what_is_learned_stays_in_the_plain_layers(rank, dtype, error):
    torch.manual_seed(0)
    layers = nn.Sequential(nn.Linear(6, 8).requires_grad_(False), nn.Tanh(), nn.Linear(8, 5))
    inputs, before = torch.randn(3, 4, 6), {k: v.clone() for k, v in layers.state_dict().items()}
    start = layers(inputs)
    with tuning(layers, dtype, rank):
        torch.testing.assert_close(layers(inputs), start, atol=error, rtol=0)
        optimizer = torch.optim.Adam([p for p in layers.parameters() if p.requires_grad], 0.03)
        for _ in range(30):
            optimizer.zero_grad()
            (outputs := layers(inputs)).square().sum().backward()
            optimizer.step()
        outputs = layers(inputs)
    assert outputs.square().sum() < start.square().sum() / 3
    torch.testing.assert_close(layers(inputs), outputs, atol=error, rtol=0)
    changes = {name: value - before[name] for name, value in layers.state_dict().items()}
    assert not changes["0.weight"].any()
    assert torch.linalg.matrix_rank(changes["2.weight"], atol=1e-5) == (rank or 5)


def test_a_cpu_without_bfloat16_trains_in_float32(monkeypatch):
    monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_f": True})
    assert fastest_type(torch.device("cpu")) == torch.float32


def test_a_model_of_low_rank_has_the_weights_of_any_other(tiny_encoder):
    X, y = toy_corpus(30)
    still, low = (
        cl.TransformerCRF(tiny_encoder, max_steps=4, batch_size=15, **options)
        .fit(X, y, X_val=X, y_val=y)
        .weights_
        for options in ({"learning_rate": 0}, {"learning_rate": 0.01, "update_rank": 2})
    )
    assert still.keys() == low.keys()
    name = next(name for name in low if name.endswith("query.weight"))
    assert not np.array_equal(still[name], low[name])
    with pytest.raises(cl.InputError, match="rank"):
        cl.TransformerCRF(tiny_encoder, update_rank=0).fit(X, y)

"""Enumeration checks every back end on tiny chains; the reference checks the others on the rest."""

import copy
import io
import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose
from torch.testing import assert_close

from crosslu import InputError
from crosslu.neural import CRFLayer, bio_constraints
from crosslu.neural.crf_layer import backends
from tests.oracle import Enumerated

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning:triton")
ON_GPU = torch.cuda.is_available()
BIO = ["O", "B-a", "I-a", "B-b", "I-b"]


@pytest.fixture(params=["torch", "numba", "triton"])
def backend(request, monkeypatch):
    """A back end's name. The test fails unless that back end runs."""
    if request.param == "triton":
        pytest.importorskip("triton")
    ran, get = [], backends.get
    monkeypatch.setattr(backends, "get", lambda name: ran.append(name) or get(name))
    yield request.param
    assert request.param in ran


def draw(backend, lengths, n_tags, scale=1.0, allowed=None, seed=0):
    torch.manual_seed(seed)
    layer = CRFLayer(n_tags, batch_first=True, allowed=allowed, backend=backend)
    for parameter in layer.parameters():
        torch.nn.init.normal_(parameter, std=scale)
    emissions = torch.randn(len(lengths), max(lengths), n_tags) * scale
    mask = torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]
    tags = twin(layer).decode_tensor(torch.randn_like(emissions) * scale * 3, mask)
    device = "cuda" if ON_GPU and backend != "numba" else "cpu"
    return [part.to(device) for part in (layer, emissions, tags, mask)]


def twin(layer):
    """The same layer on the float64 reference."""
    reference = copy.deepcopy(layer).double()
    reference.backend = "torch"
    return reference


def everything(layer, emissions, tags, mask):
    """Values, gradients under a random upstream gradient, marginals and best paths."""
    emissions = emissions.detach().requires_grad_()
    values = layer(emissions, tags, mask, reduction="none")
    upstream = torch.randn(len(values), generator=torch.Generator().manual_seed(1)).to(values)
    gradients = torch.autograd.grad(values, [emissions, *layer.parameters()], upstream)
    rest = layer.marginals(emissions, mask), layer.decode_tensor(emissions, mask)
    return [part.detach().double().cpu() for part in (values, *gradients, *rest)]


def assert_like_reference(layer, emissions, tags, mask, tolerance=3e-5):
    expected = everything(twin(layer), emissions.double(), tags, mask)
    for got, wanted in zip(everything(layer, emissions, tags, mask), expected, strict=True):
        assert_close(got, wanted, atol=tolerance * max(1, len(emissions) ** 0.5), rtol=tolerance)


def enumerate_row(layer, emissions):
    parts = emissions, layer.transitions, layer.start_transitions, layer.end_transitions
    return Enumerated(*(part.detach().cpu().numpy() for part in parts))


@pytest.mark.parametrize("n_tags", [1, 2, 3])
def test_equals_enumeration(backend, n_tags):
    lengths = [1, 4, 2, 0, 3]
    layer, emissions, tags, mask = draw(backend, lengths, n_tags, scale=2)
    values = layer(emissions, tags, mask, reduction="none").tolist()
    log_z, marginals = layer.log_partition(emissions, mask), layer.marginals(emissions, mask).cpu()
    paths, ranked = layer.decode(emissions, mask), layer.nbest(emissions, 4, mask)
    counts = np.zeros((n_tags, n_tags))
    for row, length in enumerate(lengths):
        truth = enumerate_row(layer, emissions[row, :length])
        gold = truth.total(tags[row, :length].tolist())
        assert_allclose(
            [values[row], log_z[row].item()], [gold - truth.log_z, truth.log_z], atol=1e-5
        )
        assert_allclose(marginals[row, :length], truth.marginals, atol=1e-5)
        assert paths[row] == truth.best == ranked[row][0][0]
        best = np.sort(truth.totals)[::-1][:4] - truth.log_z
        assert_allclose([score for _, score in ranked[row]], best, atol=1e-5)
        counts += truth.pairs.sum(axis=0)
    assert (marginals[~mask.cpu()] == 0).all()
    log_z.sum().backward()
    assert_allclose(layer.transitions.grad.cpu(), counts, atol=1e-5)


@pytest.mark.parametrize("name", ["torch", "numba"])
def test_gradients_equal_finite_differences(name):
    layer, emissions, tags, mask = draw(name, [3, 1, 4, 0], 5, allowed=bio_constraints(BIO))
    mask[2, 3] = False
    inputs = emissions.double().requires_grad_(), *layer.double().parameters()
    assert torch.autograd.gradcheck(lambda e, *_: layer(e, tags, mask, "none"), inputs)


SHAPES = [(2, [1]), (9, [5, 1, 18]), (17, [2, 1] * 9), (121, [3, 1]), (400, [2])]
LARGE_SHAPES = [(9, [5, 1, 40]), (121, [4, 1, 6]), (400, [3, 1]), (512, [2])]
if ON_GPU:  # Elsewhere Triton is interpreted, which takes a second for a few steps.
    SHAPES += LARGE_SHAPES
    SHAPES += [(n, [1 + 7 * row % 70 for row in range(259)]) for n in (9, 33, 121, 200, 400)]


@pytest.mark.parametrize(("n_tags", "lengths"), SHAPES)
def test_equals_the_reference(backend, n_tags, lengths):
    assert_like_reference(*draw(backend, lengths, n_tags))


@pytest.mark.parametrize("name", ["torch", "numba"])
@pytest.mark.parametrize(("n_tags", "lengths"), LARGE_SHAPES)
def test_equals_the_reference_on_large_shapes(name, n_tags, lengths):
    assert_like_reference(*draw(name, lengths, n_tags))


def test_holes_and_masked_first_steps_give_the_compacted_result(backend):
    layer, emissions, tags, _ = draw(backend, [6, 6, 6], 4)
    mask = torch.tensor([[0, 1, 1, 0, 1, 0], [0] * 6, [1, 0, 0, 0, 0, 1]], device=tags.device)
    values, paths = layer(emissions, tags, mask, "none"), layer.decode(emissions, mask)
    for row, kept in enumerate(mask.bool()):
        alone = emissions[row, kept][None]
        assert_close(values[row], layer(alone, tags[row, kept][None]))
        assert [paths[row]] == layer.decode(alone)
    assert (values[1], paths[1]) == (0, [])
    assert_like_reference(layer, emissions, tags, mask.byte())


@pytest.mark.parametrize("poison", [torch.nan, -torch.inf, torch.inf])
def test_masked_steps_are_never_read(backend, poison):
    layer, emissions, tags, mask = draw(backend, [5, 2, 0], 4)
    mask[0, 0] = mask[0, 2] = False
    expected = everything(layer, emissions, tags.clamp(min=0), mask)
    emissions[~mask], tags[~mask] = poison, -100
    assert_close(everything(layer, emissions, tags, mask), expected, atol=0, rtol=0)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
@pytest.mark.parametrize("whole_layer", [False, True])
def test_half_precision_sums_in_float32(backend, dtype, whole_layer):
    layer, emissions, tags, mask = draw(backend, [12, 5], 6)
    emissions = (emissions + 40).to(dtype).requires_grad_()
    layer = layer.to(dtype) if whole_layer else layer
    loss = layer(emissions, tags, mask)
    assert loss.dtype == torch.float32
    assert_close(loss, twin(layer)(emissions.double(), tags, mask).float(), atol=1e-4, rtol=1e-6)
    loss.backward()
    expected = torch.nn.functional.one_hot(tags.clamp(min=0), 6) * mask[..., None]
    assert_close(emissions.grad, (expected - twin(layer).marginals(emissions, mask)).to(dtype))


@pytest.mark.parametrize("scale", [1, 30, 10_000])
def test_long_rows_large_scores_and_forbidden_transitions(backend, scale):
    steps = 2000 if ON_GPU else 12 if backend == "triton" else 300
    assert_like_reference(*draw(backend, [steps, 7], 5, scale, bio_constraints(BIO)), 1e-4)


@pytest.mark.slow
def test_a_small_loss_survives_many_large_scores(backend):
    steps = 2000 if ON_GPU or backend != "triton" else 200
    layer, emissions, tags, mask = draw(backend, [steps], 5, allowed=bio_constraints(BIO))
    emissions += 10_000 * emissions[..., :1].sign() + 12 * torch.nn.functional.one_hot(tags, 5)
    expected = twin(layer)(emissions.double(), tags, mask).item()
    assert -20 < expected < 0
    with torch.no_grad():
        assert layer(emissions, tags, mask).item() == pytest.approx(expected, abs=2e-3)


def test_a_path_that_underflows_and_then_wins_is_not_lost(backend):
    layer, emissions, tags, mask = draw(backend, [11], 2, allowed=torch.eye(2))
    emissions[0, :5, 1] -= 40
    emissions[0, 5:, 0] -= 40
    assert layer.marginals(emissions)[0, :, 1].min() > 0.999
    assert_like_reference(layer, emissions, tags, mask)


def test_a_row_is_the_same_alone_as_in_a_batch(backend):
    lengths = [7, 1, 3] * 100 if ON_GPU else [4, 1, 2] * 6
    layer, emissions, tags, mask = draw(backend, lengths, 130 if ON_GPU else 20)
    emissions[1] *= 1000
    together = everything(layer, emissions, tags, mask)
    for row, length in enumerate(lengths[:3]):
        alone = everything(layer, emissions[None, row, :length], tags[None, row, :length], None)
        assert_close(alone[0][0], together[0][row], atol=1e-6, rtol=1e-6)
        for part in (-2, -1):
            assert_close(alone[part][0], together[part][row, :length], atol=1e-6, rtol=0)


def test_partial_labels_sum_over_the_candidates(backend):
    layer, emissions, _, mask = draw(backend, [4, 3], 3)
    candidates = torch.rand_like(emissions) < 0.5
    candidates[..., 1] = True
    values = layer(emissions, candidates, mask, "none")
    for row, length in enumerate([4, 3]):
        truth = enumerate_row(layer, emissions[row, :length])
        fits = candidates[row].cpu().numpy()[np.arange(length), truth.paths].all(axis=1)
        assert_allclose(values[row].exp().item(), truth.probabilities[fits].sum(), atol=1e-6)
    assert_like_reference(layer, emissions, candidates, mask)


@pytest.mark.parametrize(
    ("gold", "message"),
    [
        ([0, 0, 2], "Row 1, step 2: .* tag 2 may not follow tag 0"),
        ([4, 4, 4], "Row 1, step 0: .* tag 4 may not begin"),
        ([0, -100, 0], "Row 1, step 1: tag -100 is not from 0 to 4"),
        ([0, 0, 5], "Row 1, step 2: tag 5 is not from 0 to 4"),
    ],
)
def test_a_forbidden_gold_path_is_an_error(backend, gold, message):
    layer, emissions, tags, mask = draw(backend, [3, 3], 5, allowed=bio_constraints(BIO))
    tags[1] = torch.tensor(gold)
    with pytest.raises(InputError, match=message):
        layer(emissions, tags, mask)


@pytest.mark.parametrize("poison", [torch.nan, -torch.inf])
def test_a_row_without_a_path_is_marked_or_refused(backend, poison):
    layer, emissions, tags, mask = draw(backend, [3, 3], 4)
    emissions[1, 1, 0 if poison != poison else slice(None)] = poison
    assert (layer.decode_tensor(emissions) < 0).tolist() == [[False] * 3, [True] * 3]
    assert layer.log_partition(emissions).isfinite().tolist() == [True, False]
    with pytest.raises(InputError, match="Row 1 has no best path"):
        layer.decode(emissions)
    with pytest.raises(InputError, match="Row 0: every path"):
        layer(emissions, torch.zeros_like(emissions, dtype=torch.bool))


@pytest.mark.parametrize("reduction", ["sum", "mean", "token_mean", "none"])
def test_stands_in_for_pytorch_crf(backend, reduction):
    peer = pytest.importorskip("torchcrf").CRF(6)
    _, emissions, tags, mask = draw(backend, [5, 2, 4], 6)
    inputs = [part.transpose(0, 1).contiguous() for part in (emissions, tags.clamp(min=0), mask)]
    layer = CRFLayer(6, allowed=torch.ones(6, 6), backend=backend).to(tags.device)
    layer.load_state_dict(peer.to(tags.device).state_dict())
    assert_close(layer(*inputs, reduction), peer(*inputs, reduction))
    assert layer.decode(inputs[0], inputs[2]) == peer.decode(inputs[0], inputs[2])


def test_compiles_into_one_graph(backend):
    layer, emissions, tags, mask = draw(backend, [5, 2, 4], 5, allowed=bio_constraints(BIO))

    def run(emissions):
        loss = layer(emissions * 2, tags, mask, "mean") + layer.log_partition(emissions).sum()
        return loss, layer.decode_tensor(emissions, mask), layer.marginals(emissions, mask)

    torch.compiler.reset()
    compiler = "inductor" if ON_GPU and backend == "triton" else "aot_eager"
    results = []
    for function in (run, torch.compile(run, fullgraph=True, backend=compiler)):
        outputs = function(emissions.requires_grad_())
        results.append([outputs, torch.autograd.grad(outputs[0], [emissions, *layer.parameters()])])
    assert_close(*results)


class Recordable(torch.nn.Module):
    def __init__(self, layer):
        super().__init__()
        self.layer = layer

    def forward(self, emissions, tags, mask):
        return self.layer(emissions, tags, mask, "none"), self.layer.decode_tensor(emissions, mask)


def script_of(module):
    if not hasattr(torch.jit, "script"):
        pytest.skip("this torch has no TorchScript")
    return torch.jit.script(module)


def scripted(module, inputs):
    script = script_of(module)
    torch.jit.save(script, file := io.BytesIO())
    assert b"crosslu::" not in file.getvalue()
    return torch.jit.load(io.BytesIO(file.getvalue()))


def exported(module, inputs):
    batch = {0: torch.export.Dim("batch")}
    program = torch.export.export(module, inputs, dynamic_shapes=[batch] * 3)
    assert "crosslu" not in program.graph_module.code
    return program.module()


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.parametrize("partial", [False, True])
@pytest.mark.parametrize("record", [scripted, exported])
def test_a_recorded_layer_needs_torch_alone(record, partial):
    layer, emissions, tags, mask = draw("auto", [5, 2, 4, 0], 5, allowed=bio_constraints(BIO))
    if partial:
        tags = tags[..., None] == torch.arange(5, device=tags.device)
    module, results = Recordable(layer), []
    for run in (module, record(module, (emissions[:3], tags[:3], mask[:3]))):
        values, best = run(emissions.requires_grad_(), tags, mask)
        gradients = torch.autograd.grad(values.sum(), [emissions, *run.parameters()])
        results.append([values, best, gradients])
    assert_close(*results)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_scripted_layer_decodes_and_checks_its_input():
    layer, emissions, _, mask = draw("auto", [5, 2, 4], 6)
    script = script_of(layer)
    assert script.decode(emissions, mask) == layer.decode(emissions, mask)
    assert_close(script.log_partition(emissions), layer.log_partition(emissions))
    with pytest.raises(torch.jit.Error, match="mask must have shape"):
        script.decode(emissions, mask[:1])


def test_a_named_back_end_exports_for_rows_of_any_length():
    layer, emissions, tags, mask = draw("numba", [5, 2, 4], 6)
    free = [{1: torch.export.Dim("time")}] * 3
    shorter = tuple(part[:, :3].contiguous() for part in (emissions, tags, mask))
    program = torch.export.export(Recordable(layer), shorter, dynamic_shapes=free).module()
    assert_close(program(emissions, tags, mask), Recordable(layer)(emissions, tags, mask))


@pytest.mark.parametrize("compiler", ["no-such-compiler", "false"])
def test_auto_does_without_triton_if_it_cannot_build(cuda, compiler, tmp_path):
    code = (
        "import torch; from crosslu.neural import CRFLayer; "
        "print(CRFLayer(2).cuda().decode(9 * torch.eye(2).cuda()[:, None]))"
    )
    settings = os.environ | {"CC": compiler, "TRITON_CACHE_DIR": str(tmp_path)}
    assert subprocess.check_output([sys.executable, "-c", code], env=settings) == b"[[0, 1]]\n"


def test_replays_in_a_cuda_graph(cuda):
    layer, emissions, tags, mask = draw("auto", [9, 2, 4], 5, allowed=bio_constraints(BIO))
    inputs = [emissions.requires_grad_(), *layer.parameters()]

    def run():
        loss = layer(emissions, tags, mask)
        return (
            loss.detach(),
            torch.autograd.grad(loss, inputs),
            layer.decode_tensor(emissions, mask),
        )

    run()
    with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
        captured = run()
    emissions.detach().normal_()
    mask[0, 5:] = False
    graph.replay()
    assert_close(captured, run(), atol=0, rtol=0)


def test_auto_takes_triton_where_it_can(cuda):
    def chosen(n_tags, dtype):
        layer, emissions, _, _ = draw("auto", [2], n_tags)
        return backends.choose("auto", layer._problem(emissions.to(dtype), None))

    assert chosen(512, torch.bfloat16) == "triton"
    assert chosen(513, torch.float32) == chosen(5, torch.float64) == "torch"


@pytest.mark.parametrize("shape", [(0, 4), (3, 0)])
def test_empty_batches(shape):
    layer, emissions = CRFLayer(2, batch_first=True), torch.zeros(*shape, 2, requires_grad=True)
    loss = layer(emissions, torch.zeros(shape, dtype=torch.long))
    loss.backward()
    assert (loss, layer.transitions.grad.abs().sum()) == (0, 0)
    assert layer.decode(emissions) == [[]] * shape[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: CRFLayer(0), "num_tags"),
        (lambda: CRFLayer(2, backend="gpu"), "backend must be one of"),
        (lambda: CRFLayer(2, allowed=torch.ones(3, 3)), r"\(2, 2\) mask"),
        (lambda: CRFLayer(2).decode(torch.zeros(1, 1, 3)), r"\(time, batch, 2\)"),
        (lambda: CRFLayer(2).decode(torch.zeros(1, 4, 2), torch.ones(4, 1)), "mask must have"),
        (lambda: CRFLayer(2)(torch.zeros(1, 1, 2), torch.zeros(1, 1)), "integers"),
        (lambda: CRFLayer(513, backend="triton").decode(torch.zeros(1, 1, 513)), "up to 512"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_autograd_rules_hold(backend):
    layer, emissions, tags, mask = draw(backend, [3, 2], 3)
    loss = layer(emissions, tags, mask)
    first, again = (
        torch.autograd.grad(loss, layer.transitions, retain_graph=True) for _ in range(2)
    )
    assert_close(first, again)
    with pytest.raises(InputError, match="no second derivatives"):
        torch.autograd.grad(loss, layer.transitions, create_graph=True)
    with torch.no_grad():
        layer.transitions.add_(1)
    with pytest.raises(RuntimeError, match="inplace operation"):
        loss.backward()


def test_an_additive_mask_is_not_taken_for_allowed():
    with pytest.raises(InputError, match="allowed must be True"):
        CRFLayer(2, allowed=torch.eye(2).log())

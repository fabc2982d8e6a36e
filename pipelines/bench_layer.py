"""Time CRFLayer beside pytorch-crf, torch-struct and a plain loop, after checking that they agree.

python pipelines/bench_layer.py [--device cuda] [--tags 121] [--batches 20] [--lengths atis]
"""

import argparse
import statistics
import time
import warnings
from collections.abc import Callable
from itertools import product

import torch
import torch_struct
import torchcrf
from timing import seconds
from torch import Tensor

from crosslu.neural import CRFLayer

Job = Callable[[], object]


class Loop(torchcrf.CRF):
    """The best that plain torch does: one exp-matmul a step, and a backtrace on the device."""

    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        steps = emissions.gather(2, tags[..., None])[..., 0]
        last = tags.gather(1, mask.sum(1, keepdim=True) - 1)[:, 0]
        pairs = (tags[:, :-1] * self.num_tags + tags[:, 1:]).flatten()
        moves = self.transitions.flatten().gather(0, pairs) * mask[:, 1:].flatten()
        edges = self.start_transitions.gather(0, tags[:, 0]) + self.end_transitions.gather(0, last)
        factors, (first, *rest) = self.transitions.exp(), emissions.unbind(1)
        alpha = self.start_transitions + first
        for emission, live in zip(rest, mask[:, 1:, None].unbind(1), strict=True):
            peak = alpha.detach().amax(1, keepdim=True)
            alpha = (((alpha - peak).exp() @ factors).log() + peak + emission).where(live, alpha)
        log_z = (alpha + self.end_transitions).logsumexp(1)
        return (steps * mask).sum() + moves.sum() + (edges - log_z).sum()

    def decode(self, emissions: Tensor, mask: Tensor) -> Tensor:
        best, pointers = self.start_transitions + emissions[:, 0], []
        stay = torch.arange(self.num_tags, device=mask.device)
        for t in range(1, emissions.shape[1]):
            through, source = (best[:, None, :] + self.transitions.T).max(2)
            best = (through + emissions[:, t]).where(mask[:, t, None], best)
            pointers.append(source.where(mask[:, t, None], stay))
        path = [(best + self.end_transitions).argmax(1, keepdim=True)]
        for source in reversed(pointers):
            path.append(source.gather(1, path[-1]))
        return torch.cat(path[::-1], 1)


class Struct(torchcrf.CRF):
    """torch-struct, given the edge potentials that it wants."""

    def chain(self, emissions: Tensor, mask: Tensor) -> torch_struct.LinearChainCRF:
        lengths = mask.sum(1)
        is_last = torch.arange(mask.shape[1], device=mask.device) == lengths[:, None] - 1
        emissions = emissions + is_last[..., None] * self.end_transitions
        edges = emissions[:, 1:, :, None] + self.transitions.T
        edges[:, 0] += (emissions[:, 0] + self.start_transitions)[:, None]
        return torch_struct.LinearChainCRF(edges, lengths)

    def forward(self, emissions: Tensor, tags: Tensor, mask: Tensor) -> Tensor:
        gold = self._compute_score(emissions.transpose(0, 1), tags.T, mask.T)
        return (gold - self.chain(emissions, mask).partition).sum()

    def decode(self, emissions: Tensor, mask: Tensor) -> Tensor:
        with torch.enable_grad():
            edges = self.chain(emissions, mask).argmax
        return torch.cat([edges[:, :1].sum(2), edges.sum(3)], 1).argmax(2)


def captured(job: Job) -> Job:
    """Return the job as a CUDA graph."""
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        job()
    return graph.replay


def make_batch(n_tags: int, batch: int, kind: str, device: str) -> list[Tensor]:
    """Draw a batch. "atis" lengths have the mean and spread of that corpus, 11.3 and 4.4."""
    lengths = torch.distributions.Gamma(6.6, 0.584).sample((batch,)).round().clamp(min=2)
    lengths = lengths if kind == "atis" else torch.full((batch,), int(kind))
    mask = torch.arange(lengths.max()) < lengths[:, None]
    parts = torch.randn(*mask.shape, n_tags), torch.randint(n_tags, mask.shape), mask
    return [part.to(device) for part in parts]


def measure(
    task: str, n_tags: int, batch: int, kind: str, args: argparse.Namespace
) -> dict[str, float]:
    """Return the seconds of each contestant that fits in memory."""
    torch.manual_seed(0)
    emissions, tags, mask = make_batch(n_tags, batch, kind, args.device)
    emissions.requires_grad_(task == "loss")
    ours = CRFLayer(n_tags, batch_first=True).to(args.device)
    torch.nn.init.normal_(ours.transitions)
    layers: dict[str, torch.nn.Module] = {"ours": ours}
    pair_bytes = 4 * emissions.numel() * n_tags
    needs = {
        "pytorch-crf": 2 * pair_bytes * (task == "loss"),
        "torch-struct": 5 * pair_bytes * n_tags,
    }
    for name, peer in (("pytorch-crf", torchcrf.CRF), ("torch-struct", Struct), ("loop", Loop)):
        if needs.get(name, 0) < args.memory * 2**30:
            layers[name] = peer(n_tags, batch_first=True).to(args.device)
            layers[name].load_state_dict(ours.state_dict())

    def job(layer: torch.nn.Module, method: str = "decode") -> Job:
        inputs = [emissions, *layer.parameters()]
        if task == "loss":
            return lambda: torch.autograd.grad(layer(emissions, tags, mask), inputs)
        return torch.no_grad()(lambda: getattr(layer, method)(emissions, mask))

    times, expected = {}, job(ours)()
    for name, layer in layers.items():
        start = time.perf_counter()
        check(name, job(layer)(), expected)
        once = time.perf_counter() - start
        times[name] = once if once > 2 else seconds(job(layer), args.budget, args.device)
    if args.device == "cuda":
        for name, method in (("ours", "decode_tensor"), ("loop", "decode")):
            replay = captured(job(layers[name], method))
            times[f"{name}, graph"] = seconds(replay, args.budget, args.device)
    return times


def check(name: str, got: object, expected: object) -> None:
    """Stop unless a peer gives our gradients or, but for its rounding at near ties, our paths."""
    if isinstance(expected, tuple):
        pairs = zip(got, expected, strict=True)
        error = max(float((a - b).norm() / b.norm()) for a, b in pairs)
    else:
        rows = zip(got.tolist() if isinstance(got, Tensor) else got, expected, strict=True)
        error = statistics.mean(a != b for row in rows for a, b in zip(*row, strict=False))
    if not error < 2e-3:
        raise SystemExit(f"{name} differs from CRFLayer by {error:.2g}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda"])
    parser.add_argument("--tags", type=int, nargs="+", default=[9, 121, 400])
    parser.add_argument("--batches", type=int, nargs="+", default=[1, 20, 256])
    parser.add_argument("--lengths", nargs="+", default=["atis", "256"])
    parser.add_argument("--budget", type=float, default=0.2, help="seconds per figure")
    parser.add_argument("--memory", type=float, default=12, help="GiB that a peer may need")
    args = parser.parse_args()
    warnings.simplefilter("ignore")
    torch.set_num_threads(1)
    on_gpu = args.device == "cuda"
    print(
        torch.cuda.get_device_name() if on_gpu else "CPU, one thread", "- torch", torch.__version__
    )
    peers = ["pytorch-crf", "torch-struct", "loop"]
    header = ["Task", "Tags", "Batch", "Steps", "Ours, ms", *peers]
    header += ["Ours in a graph, ms", "loop in a graph"] * on_gpu
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for shape in product(["loss", "decode"], args.tags, args.batches, args.lengths):
        times = measure(*shape, args)
        cells = [*shape, f"{times['ours'] * 1e3:.3g}"]
        cells += [f"{times[p] / times['ours']:.1f}x" if p in times else "-" for p in peers]
        if on_gpu:
            ours = times["ours, graph"]
            cells += [f"{ours * 1e3:.3g}", f"{times['loop, graph'] / ours:.1f}x"]
        print("| " + " | ".join(map(str, cells)) + " |", flush=True)


if __name__ == "__main__":
    main()

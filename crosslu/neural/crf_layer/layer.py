"""A linear-chain CRF as a PyTorch module."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from crosslu.core.errors import InputError
from crosslu.core.parameters import check_choice, check_number
from crosslu.core.tags import allowed_transitions
from crosslu.neural.crf_layer import backends, function
from crosslu.neural.crf_layer.problem import Problem, loss_type, mask_of


class Allowed(NamedTuple):
    """Boolean masks of the allowed ``transitions[from, to]``, first tags and last tags.

    Attributes
    ----------
    transitions : (tags, tags) bool tensor
        Whether the column's tag may follow the row's.
    start, end : (tags,) bool tensor
        Whether a tag may be the first, or the last.

    See Also
    --------
    bio_constraints : Makes one from the names of the tags.

    Examples
    --------
    >>> first_only = torch.tensor([True, False])
    >>> allowed = Allowed(torch.ones(2, 2).bool(), first_only, ~first_only)
    >>> CRFLayer(2, allowed=allowed).decode(torch.zeros(2, 1, 2))
    [[0, 1]]
    """

    transitions: Tensor
    start: Tensor
    end: Tensor


def bio_constraints(labels: Collection[str]) -> Allowed:
    """Return what ``CRFLayer(allowed=...)`` needs to keep BIO, BIOES or BILOU tags valid.

    Parameters
    ----------
    labels : sequence of str
        The name of each tag, in the order of the emissions.

    Returns
    -------
    Allowed
        The masks.

    See Also
    --------
    CRFLayer : Takes the masks as ``allowed``.

    Examples
    --------
    >>> bio_constraints(["O", "B-city", "I-city"]).start
    tensor([ True,  True, False])
    """
    return Allowed(*map(torch.from_numpy, allowed_transitions(labels)))


class CRFLayer(nn.Module):
    """A linear-chain conditional random field, with the interface of pytorch-crf.

    A path ``y`` scores ``start[y0] + sum(emissions[t, yt] + transitions[yt-1, yt]) + end[yT]``.
    Emissions are ``(time, batch, tags)``, and tags and masks ``(time, batch)``; with
    ``batch_first`` the first two are swapped. A row consists of its unmasked steps, wherever they
    lie, and masked steps are never read. Results are float32, or float64 from float64 input.

    Parameters
    ----------
    num_tags : int
        How many tags there are.
    batch_first : bool, default=False
        Whether the batch is the first axis, and time the second.
    allowed : (tags, tags) bool tensor or Allowed, optional
        The transitions that may occur, in training and in decoding. See ``bio_constraints``.
    backend : {"auto", "triton", "numba", "torch"}, default="auto"
        "auto" takes Triton on a recent NVIDIA GPU, numba on the CPU, and plain torch elsewhere.

    See Also
    --------
    bio_constraints : Keeps BIO tags valid.
    BLSTMCRF : A whole tagger that ends in this layer.

    Examples
    --------
    >>> crf = CRFLayer(3, batch_first=True)
    >>> emissions = 9 * torch.eye(3)[None]
    >>> loss = -crf(emissions, torch.tensor([[0, 1, 2]]))
    >>> loss.backward()
    >>> crf.decode(emissions)
    [[0, 1, 2]]
    """

    allowed: Tensor | None

    def __init__(
        self,
        num_tags: int,
        batch_first: bool = False,
        allowed: Allowed | Tensor | None = None,
        backend: str = "auto",
    ) -> None:
        super().__init__()
        check_number("num_tags", num_tags, 1, whole=True)
        check_choice("backend", backend, backends.NAMES)
        self.num_tags, self.batch_first, self.backend = num_tags, batch_first, backend
        self.start_transitions = nn.Parameter(torch.empty(num_tags))
        self.end_transitions = nn.Parameter(torch.empty(num_tags))
        self.transitions = nn.Parameter(torch.empty(num_tags, num_tags))
        table = None if allowed is None else _stack(allowed, num_tags).to(self.transitions.device)
        self.register_buffer("allowed", table, persistent=False)
        self.reset_parameters()

    def reset_parameters(self) -> None:
        """Draw every score uniformly from -0.1 to 0.1."""
        for parameter in self.parameters():
            nn.init.uniform_(parameter, -0.1, 0.1)

    def extra_repr(self) -> str:
        return f"num_tags={self.num_tags}, batch_first={self.batch_first}"

    def forward(
        self, emissions: Tensor, tags: Tensor, mask: Tensor | None = None, reduction: str = "sum"
    ) -> Tensor:
        """Return the log-likelihood ``score(tags) - log_partition``; negate it for a loss.

        Parameters
        ----------
        tags : int tensor, or bool tensor shaped like ``emissions``
            The gold tags, or each step's candidate tags for partial labels.
        reduction : {"sum", "mean", "token_mean", "none"}, default="sum"
        """
        if reduction not in ("sum", "mean", "token_mean", "none"):
            raise InputError(
                f"reduction must be 'sum', 'mean', 'token_mean' or 'none'; got '{reduction}'."
            )
        if isinstance(tags, Tensor) and tags.dtype == torch.bool and tags.shape == emissions.shape:
            free = self._problem(emissions, mask)
            problem = self._problem(emissions.masked_fill(~tags, -torch.inf), mask)
            values = function.row_values(self.backend, problem, needs_path=True)
            values = values - function.row_values(self.backend, free, needs_path=False)
            values = values.to(loss_type(problem))
        else:
            problem = self._problem(emissions, mask, tags)
            values = function.row_values(self.backend, problem, needs_path=True)
        if reduction == "none":
            return values
        if reduction == "token_mean":
            return values.sum() / mask_of(problem).sum().clamp(min=1)
        return values.sum() if reduction == "sum" else values.mean()

    @torch.jit.export
    def log_partition(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return ``(batch,)``: the log of the sum of ``exp(score)`` over each row's paths."""
        problem = self._problem(emissions, mask)
        return function.row_values(self.backend, problem, needs_path=False).to(loss_type(problem))

    def marginals(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return each tag's probability at each step, zero where masked. Not differentiable."""
        return self._swap(function.marginals(self.backend, self._problem(emissions, mask)))

    @torch.jit.export
    def decode(self, emissions: Tensor, mask: Tensor | None = None) -> list[list[int]]:
        """Return the best tags of each row's unmasked steps."""
        problem = self._problem(emissions, mask)
        tags = function.best_tags(self.backend, problem).cpu()
        if not torch.jit.is_scripting() and function.is_exporting():
            if mask is not None:
                raise InputError("torch.export fixes the length of a list: use decode_tensor.")
            return tags.tolist()
        kept = mask_of(problem).cpu()
        flat: list[int] = tags.masked_select(kept).tolist()
        lengths: list[int] = kept.sum(1).tolist()
        paths: list[list[int]] = []
        first = 0
        for length in lengths:
            paths.append(flat[first : first + length])
            if length and flat[first] < 0:
                raise InputError(_no_path(len(paths) - 1))
            first += length
        return paths

    @torch.jit.export
    def decode_tensor(self, emissions: Tensor, mask: Tensor | None = None) -> Tensor:
        """Return the best tags, shaped like the mask, without waiting for the device.

        Masked steps get -1, as does every step of a row that has no best path.
        """
        return self._swap(function.best_tags(self.backend, self._problem(emissions, mask)))

    def nbest(
        self, emissions: Tensor, n: int, mask: Tensor | None = None
    ) -> list[list[tuple[list[int], float]]]:
        """Return up to ``n`` paths per row with their log probabilities, best first.

        The search runs on the CPU.
        """
        from crosslu.neural.crf_layer.backends.cpu import pack

        check_number("n", n, 1, whole=True)
        chain, scores, offsets, *_ = pack(self._problem(emissions, mask))
        labels, totals = chain.nbest(scores, offsets, n)
        log_z = chain.posterior(scores, offsets).log_z
        for row in np.flatnonzero(~np.isfinite(log_z)):
            raise InputError(_no_path(int(row)))
        return [
            [
                (path.tolist(), float(total - log_z[row]))
                for path, total in zip(labels[:, first:stop], totals[row], strict=True)
                if total > -torch.inf
            ]
            for row, (first, stop) in enumerate(zip(offsets[:-1], offsets[1:], strict=True))
        ]

    def _swap(self, tensor: Tensor) -> Tensor:
        return tensor if self.batch_first else tensor.transpose(0, 1)

    def _problem(
        self, emissions: Tensor, mask: Tensor | None, tags: Tensor | None = None
    ) -> Problem:
        shape, transitions = emissions.shape, self.transitions
        if len(shape) != 3 or shape[2] != self.num_tags or not emissions.is_floating_point():
            axes = "batch, time" if self.batch_first else "time, batch"
            raise InputError(
                f"emissions must be floats of shape ({axes}, {self.num_tags}); "
                f"got {emissions.dtype} of shape {list(shape)}."
            )
        device = emissions.device
        if mask is not None:
            _check_like("mask", mask, emissions)
            mask = self._swap(mask.to(torch.bool))
        if tags is not None:
            _check_like("tags", tags, emissions)
            if tags.is_floating_point():
                raise InputError(f"tags must be integers, got {tags.dtype}.")
            tags = self._swap(tags)
        if transitions.device != device:
            raise InputError(f"The layer is on {transitions.device}: move it to {device}.")
        allowed = self.allowed
        if allowed is not None:
            allowed = allowed.to(torch.bool)
        scores = transitions, self.start_transitions, self.end_transitions
        return Problem(self._swap(emissions), *scores, allowed, mask, tags)


def _check_like(name: str, tensor: Tensor, emissions: Tensor) -> None:
    if not isinstance(tensor, Tensor):
        raise InputError(f"{name} must be a tensor, got {type(tensor).__name__}.")
    if tensor.shape != emissions.shape[:2] or tensor.device != emissions.device:
        raise InputError(
            f"{name} must have shape {list(emissions.shape[:2])} and be on {emissions.device}, "
            f"like the emissions; got {list(tensor.shape)} on {tensor.device}."
        )


def _no_path(row: int) -> str:
    return f"Row {row} has no best path: all are forbidden, or a score is NaN."


def _stack(allowed: Allowed | Tensor, num_tags: int) -> Tensor:
    given = allowed if isinstance(allowed, tuple) else (allowed, *[[True] * num_tags] * 2)
    parts = [torch.as_tensor(part, device="cpu") for part in given]
    if any(((part != 0) & (part != 1)).any() for part in parts):
        raise InputError(
            "allowed must be True, or 1, where a transition may occur, and else False."
        )
    if [part.shape for part in parts] != [(num_tags, num_tags), (num_tags,), (num_tags,)]:
        raise InputError(
            f"allowed must be a ({num_tags}, {num_tags}) mask or the result of bio_constraints; "
            f"got shapes {[tuple(part.shape) for part in parts]}."
        )
    return torch.vstack([part != 0 for part in parts]).contiguous()

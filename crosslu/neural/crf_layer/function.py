"""The back ends as differentiable functions, for eager, compiled and recorded code."""

import math
from typing import Any, Protocol

import torch
from torch import Tensor

from crosslu.core.errors import InputError
from crosslu.neural.crf_layer import backends
from crosslu.neural.crf_layer.backends import reference
from crosslu.neural.crf_layer.problem import Problem, loss_type, mask_of, table_of, value_type

_ARGUMENTS = (
    "str backend, Tensor emissions, Tensor transitions, Tensor start, Tensor end, "
    "Tensor? allowed, Tensor? mask, Tensor? tags"
)


class _Context(Protocol):
    """What autograd carries from a forward pass to its backward pass."""

    name: str
    backend: backends.Backend
    state: object
    saved_tensors: tuple[Tensor, ...]
    needs_input_grad: tuple[bool, ...]

    def save_for_backward(self, *tensors: Tensor | None) -> None: ...


def row_values(backend: str, problem: Problem, needs_path: bool) -> Tensor:
    """Return each row's log-likelihood or, without tags, log partition.

    With ``needs_path``, a row whose gold tags are forbidden is an error, unless this is recorded.
    """
    if torch.jit.is_scripting() or _exports_plainly(backend):
        return reference.forward(problem, False)[0]
    return _row_values(backend, problem, needs_path)


def best_tags(backend: str, problem: Problem) -> Tensor:
    """Return the best path of each row, as ``Backend.viterbi`` does."""
    if torch.jit.is_scripting() or _exports_plainly(backend):
        return reference.viterbi(problem)
    return _best_tags(backend, problem)


@torch.jit.unused
def is_exporting() -> bool:
    """Tell whether ``torch.export`` is recording, in a way that TorchScript passes over."""
    return torch.compiler.is_exporting()


@torch.jit.unused
def _exports_plainly(backend: str) -> bool:
    """An exported program needs torch alone, unless one of our own back ends was named."""
    return is_exporting() and backend in ("auto", "torch")


@torch.jit.unused
def _row_values(backend: str, problem: Problem, needs_path: bool) -> Tensor:
    if torch.compiler.is_compiling():
        return _values_op(backend, *problem, needs_path)
    tracked = torch.is_grad_enabled() and any(part.requires_grad for part in problem[:4])
    return _Values.apply(backend, *problem, needs_path, tracked)


def marginals(backend: str, problem: Problem) -> Tensor:
    """Return the gradient of the log partition with respect to the emissions."""
    upstream = problem.emissions.new_ones(len(problem.emissions), dtype=loss_type(problem))
    with torch.no_grad():
        return _gradients_op(backend, *problem, upstream)[0]


@torch.jit.unused
def _best_tags(backend: str, problem: Problem) -> Tensor:
    with torch.no_grad():
        return (_viterbi_op if torch.compiler.is_compiling() else _viterbi)(backend, *problem)


def _forward(
    name: str, problem: Problem, needs_path: bool, for_backward: bool
) -> tuple[Tensor, backends.Backend, object]:
    backend = backends.get(backends.choose(name, problem))
    values, state = backend.forward(problem, for_backward)
    can_wait = not (values.is_cuda and torch.cuda.is_current_stream_capturing())
    if needs_path and can_wait and not math.isfinite(sum(values.tolist())):
        _refuse_bad_tags(problem, values)
    return values, backend, state


def _refuse_bad_tags(problem: Problem, values: Tensor) -> None:
    """Explain a value that is not finite, unless it comes from NaN or infinite scores."""
    row = int((~values.isfinite()).nonzero()[0])
    if problem.tags is None:
        if values[row] == -torch.inf:
            raise InputError(f"Row {row}: every path through its candidate tags is forbidden.")
        return
    table = table_of(problem, loss_type(problem)).cpu()
    previous = n_tags = table.shape[1]
    for step in mask_of(problem)[row].nonzero()[:, 0].tolist():
        tag, where = int(problem.tags[row, step]), f"Row {row}, step {step}"
        if not 0 <= tag < n_tags:
            raise InputError(
                f"{where}: tag {tag} is not from 0 to {n_tags - 1}. Mask that step, or pass "
                "candidate tags to leave it unlabelled."
            )
        if table[previous, tag] == -torch.inf:
            move = "begin a row" if previous == n_tags else f"follow tag {previous}"
            raise InputError(f"{where}: the gold path is forbidden, as tag {tag} may not {move}.")
        if problem.emissions[row, step, tag] == -torch.inf:
            raise InputError(f"{where}: the gold path is forbidden, as tag {tag} scores -inf.")
        previous = tag
    if table[-1, previous] == -torch.inf:
        raise InputError(
            f"Row {row}: the gold path is forbidden, as tag {previous} may not end it."
        )


def _input_gradients(gradients: tuple[Tensor, Tensor], n_inputs: int) -> tuple:
    d_emissions, d_table = gradients
    return None, d_emissions, d_table[:-2], d_table[-2], d_table[-1], *[None] * (n_inputs - 5)


class _Values(torch.autograd.Function):
    @staticmethod
    def forward(ctx: _Context, backend: str, *arguments: Any) -> Tensor:
        problem = Problem(*arguments[:-2])
        values, ctx.backend, ctx.state = _forward(backend, problem, *arguments[-2:])
        if arguments[-1]:
            ctx.save_for_backward(*problem)
        return values

    @staticmethod
    def backward(ctx: _Context, upstream: Tensor) -> tuple:
        if torch.is_grad_enabled():
            raise InputError("CRFLayer has no second derivatives: leave out create_graph=True.")
        # The state is let go at once, so a graph that is used again has to compute it again.
        problem, state, ctx.state = Problem(*ctx.saved_tensors), ctx.state, None
        gradients = ctx.backend.backward(state or ctx.backend.forward(problem, True)[1], upstream)
        return _input_gradients(gradients, len(ctx.needs_input_grad))


# A compiled graph sees the back ends as opaque operators. They can pass on tensors only, so the
# gradient operator runs the recursions again.


@torch.library.custom_op(
    "crosslu::crf_values", mutates_args=(), schema=f"({_ARGUMENTS}, bool needs_path) -> Tensor"
)
def _values_op(backend: str, *arguments: Any) -> Tensor:
    return _forward(backend, Problem(*arguments[:-1]), arguments[-1], False)[0]


@torch.library.custom_op(
    "crosslu::crf_gradients",
    mutates_args=(),
    schema=f"({_ARGUMENTS}, Tensor upstream) -> (Tensor, Tensor)",
)
def _gradients_op(name: str, *arguments: Any) -> tuple[Tensor, Tensor]:
    problem = Problem(*arguments[:-1])
    _, backend, state = _forward(name, problem, False, True)
    d_emissions, d_table = backend.backward(state, arguments[-1])
    return d_emissions.to(loss_type(problem)).contiguous(), d_table.to(loss_type(problem))


def _viterbi(backend: str, *arguments: Any) -> Tensor:
    problem = Problem(*arguments)
    return backends.get(backends.choose(backend, problem)).viterbi(problem).contiguous()


_viterbi_op = torch.library.custom_op(
    "crosslu::crf_viterbi", _viterbi, mutates_args=(), schema=f"({_ARGUMENTS}) -> Tensor"
)


@_values_op.register_fake
def _values_shape(backend: str, *arguments: Any) -> Tensor:
    problem = Problem(*arguments[:-1])
    return problem.emissions.new_empty(problem.emissions.shape[0], dtype=value_type(problem))


@_gradients_op.register_fake
def _gradient_shapes(backend: str, *arguments: Any) -> tuple[Tensor, Tensor]:
    problem = Problem(*arguments[:-1])
    emissions, dtype = problem.emissions, loss_type(problem)
    return emissions.new_empty(emissions.shape, dtype=dtype), table_of(problem, dtype)


@_viterbi_op.register_fake
def _viterbi_shape(backend: str, emissions: Tensor, *arguments: Tensor | None) -> Tensor:
    return emissions.new_empty(emissions.shape[:2], dtype=torch.int64)


def _keep_inputs(ctx: _Context, inputs: tuple, output: Tensor) -> None:
    ctx.name = inputs[0]
    ctx.save_for_backward(*inputs[1:-1])


def _values_op_backward(ctx: _Context, upstream: Tensor) -> tuple:
    gradients = _gradients_op(ctx.name, *ctx.saved_tensors, upstream)
    return _input_gradients(gradients, len(ctx.saved_tensors) + 2)


_values_op.register_autograd(_values_op_backward, setup_context=_keep_inputs)

"""Compile each launch of the Triton back end for a GPU that need not be there.

Run as a program, since Triton decides at import whether it compiles or interprets.
"""

import sys

import torch
import triton
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
from triton.runtime.jit import mangle_type

from crosslu.neural.crf_layer.backends import cuda, kernels
from crosslu.neural.crf_layer.problem import Problem

KERNELS = "prepare", "sweep", "token_gradients", "table_gradients", "viterbi"


class Compiler:
    def __init__(self, kernel, capability):
        self.kernel, self.target = kernel, GPUTarget("cuda", capability, 32)

    def __getitem__(self, grid):
        return self.compile

    def compile(self, *positional, num_warps=4, num_stages=3, **named):
        arguments = dict(zip(self.kernel.arg_names, positional, strict=False)) | named
        signature, constants, attributes = {}, {}, {}
        for parameter in self.kernel.params:
            value = arguments[parameter.name]
            if parameter.is_constexpr or value is None:
                signature[parameter.name], constants[parameter.name] = "constexpr", value
            else:
                signature[parameter.name] = mangle_type(value)
            if isinstance(value, torch.Tensor):
                attributes[parameter.num,] = [["tt.divisibility", 16]]
        source = ASTSource(self.kernel, signature, constants, attributes)
        options = {"num_warps": num_warps, "num_stages": num_stages}
        compiled = triton.compile(source, self.target, options)
        print(compiled.name, len(compiled.asm["cubin"]), compiled.metadata.shared)
        return compiled


def launch_all(batch, n_tags):
    scores = (
        torch.zeros(batch, 3, n_tags).half(),
        *torch.zeros(n_tags + 2, n_tags).split([n_tags, 1, 1]),
    )
    allowed, mask = torch.ones(n_tags + 2, n_tags).bool(), torch.ones(batch, 3).bool()
    problem = Problem(scores[0], scores[1], scores[2][0], scores[3][0], allowed, mask, mask.long())
    cuda.backward(cuda.forward(problem, True)[1], torch.ones(batch))
    cuda.viterbi(problem._replace(allowed=None, mask=None, tags=None))


if __name__ == "__main__":
    originals = {name: getattr(kernels, name) for name in KERNELS}
    for case in sys.argv[1:]:
        capability, batch, n_tags = map(int, case.split(","))
        for name, kernel in originals.items():
            setattr(kernels, name, Compiler(kernel, capability))
        launch_all(batch, n_tags)

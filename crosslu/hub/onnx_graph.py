"""An encoder's layers as a graph for ONNX Runtime.

We write the graph from plain arrays, so a model file names no operator and no path.
"""

from typing import Any

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from crosslu.hub.architecture import Architecture
from crosslu.hub.quantisation import SCALE, Weights

_RUNTIME = "com.microsoft"  # The domain of ONNX Runtime's own operators.


def open_session(architecture: Architecture, weights: Weights, depth: int) -> Any:
    """Return a session from ``vectors[row, piece, :]`` to the states "0" to ``str(depth)``.

    All rows have one length. An encoder with relative positions also takes ``bias``.
    """
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # With no threads of its own, it survives a fork.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_ENABLE_EXTENDED
    options.enable_mem_pattern = False  # It would keep a plan for each shape of input.
    options.log_severity_level = 4
    options.add_session_config_entry("session.x64quantprecision", "1")  # AVX2 may else overflow.
    onnxruntime.disable_telemetry_events()
    model = _Graph(architecture, weights).model(depth)
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


class _Graph:
    """Collects nodes. Each method returns the name of the value that it adds."""

    def __init__(self, architecture: Architecture, weights: Weights) -> None:
        self.architecture, self.weights = architecture, weights
        self.nodes: list[Any] = []
        self.constants: list[Any] = []
        self.inputs = ["vectors"] + ["bias"] * ("relative_attention_bias.weight" in weights)

    def model(self, depth: int) -> bytes:
        norm, epsilon = self._affine("embeddings.LayerNorm"), self.architecture.epsilon
        states = [self._node("LayerNormalization", "vectors", *norm, epsilon=float(epsilon))]
        if "embeddings_project.weight" in self.weights:
            states = [self._node("Add", *self._linear(states[0], "embeddings_project"))]
        for number in range(depth):
            states.append(self._layer(states[-1], f"layer.{number}."))
        outputs = [str(number) for number in range(depth + 1)]
        self.nodes += [
            helper.make_node("Identity", [a], [b]) for a, b in zip(states, outputs, strict=True)
        ]
        ends = (
            [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in names]
            for names in (self.inputs, outputs)
        )
        graph = helper.make_graph(self.nodes, "encoder", next(ends), next(ends), self.constants)
        sets = [helper.make_opsetid("", 17), helper.make_opsetid(_RUNTIME, 1)]
        return helper.make_model(graph, opset_imports=sets, ir_version=8).SerializeToString()

    def _layer(self, states: str, layer: str) -> str:
        parts = [f"{layer}attention.self.{part}" for part in ("query", "key", "value")]
        three = self._node("Split", self._node("Add", *self._linear(states, *parts)), axis=-1)
        self.nodes[-1].output.extend([f"{three}k", f"{three}v"])
        inputs = [three, f"{three}k", f"{three}v"]
        inputs += ["", "", "bias"] * ("bias" in self.inputs)
        heads = int(self.architecture.n_heads)
        mixed = self._node("MultiHeadAttention", *inputs, num_heads=heads, domain=_RUNTIME)
        states = self._residual(states, mixed, f"{layer}attention.output")
        inner = self._activated(*self._linear(states, f"{layer}intermediate.dense"))
        return self._residual(states, inner, f"{layer}output")

    def _activated(self, product: str, bias: str) -> str:
        activation = self.architecture.activation
        if activation.startswith("gelu"):
            kind = "BiasGelu" if activation == "gelu" else "FastGelu"
            return self._node(kind, product, bias, domain=_RUNTIME)
        total = self._node("Add", product, bias)
        if activation == "relu":
            return self._node("Relu", total)
        return self._node("Mul", total, self._node("Sigmoid", total))

    def _residual(self, states: str, update: str, name: str) -> str:
        product, bias = self._linear(update, f"{name}.dense")
        inputs = product, states, *self._affine(f"{name}.LayerNorm"), bias
        epsilon = float(self.architecture.epsilon)
        return self._node("SkipLayerNormalization", *inputs, epsilon=epsilon, domain=_RUNTIME)

    def _linear(self, inputs: str, *names: str) -> tuple[str, str]:
        """Return the product with some matrices side by side, and the bias that it still lacks.

        Each piece is rounded to 8 bits on a scale of its own and the sums are integers, so a row's
        states are the same in any batch. The runtime's own rounding has one scale for the batch.
        """

        def joined(suffix: str) -> np.ndarray:
            return np.concatenate([self.weights[name + suffix] for name in names])

        matrix, bias = self._constant(joined(".weight").T), self._constant(joined(".bias"))
        if f"{names[0]}.weight{SCALE}" not in self.weights:
            return self._node("MatMul", inputs, matrix), bias
        step, zero = self._constant(np.float32(1 / 127)), self._constant(np.uint8(128))
        reach = self._node("ReduceMax", self._node("Abs", inputs), axes=[-1])
        rounded = self._node("QuantizeLinear", self._node("Div", inputs, reach), step, zero)
        scales = step, self._constant(joined(f".weight{SCALE}")), zero
        product = self._node("MatMulIntegerToFloat", rounded, matrix, *scales, domain=_RUNTIME)
        return self._node("Mul", product, reach), bias

    def _affine(self, name: str) -> list[str]:
        return [self._constant(self.weights[f"{name}.{part}"]) for part in ("weight", "bias")]

    def _constant(self, array: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(array), f"c{len(self.constants)}"))
        return self.constants[-1].name

    def _node(self, kind: str, *inputs: str, **attributes: Any) -> str:
        name = f"n{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

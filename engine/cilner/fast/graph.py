"""A small writer of ONNX graphs, and linear layers in 8 bits."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor

from cilner.fast.rounding import round_weights
from cilner.model.runtime.stack import Affine, Norm

OPSET = 17
RUNTIME_DOMAIN = "com.microsoft"
# How much of a large channel's excess goes into its weights, as in SmoothQuant.
SMOOTHING = 0.6
# The other pieces have their largest value clipped, which harms less than a coarser step.
PIECES_IN_RANGE = 0.99
# A layer that gives a few logits costs nothing, and its rounding would go straight into the answer.
MOST_OUTPUTS_IN_FLOAT = 16


@dataclass(frozen=True, slots=True)
class Calibrated:
    """A linear layer, with the range of its inputs: `(input - centre) / spread` fits a byte."""

    affine: Affine
    centre: Tensor
    spread: Tensor
    zero: int
    integers: Tensor
    """The weights for those bytes, in units of each row's step."""
    steps: Tensor

    @classmethod
    def on(cls, affine: Affine, sample: Tensor) -> Self:
        # GELU's outputs are best left where they are, with their many zeros exact.
        centre = sample.mean(dim=0) * (sample.min() < -0.2)
        reach = (sample - centre).abs().amax(dim=0).clamp(min=1e-6)
        spread = (reach / reach.median()).clamp(min=0.7) ** SMOOTHING
        smoothed = (sample - centre) / spread
        high = smoothed.amax(dim=1).quantile(PIECES_IN_RANGE).clamp(min=1e-3)
        low = smoothed.amin(dim=1).quantile(1 - PIECES_IN_RANGE).clamp(max=0)
        step = (high - low) / 255
        rounded = round_weights(affine.weight * (spread * step), smoothed / step)
        return cls(affine, centre, spread * step, round(float(-low / step)), *rounded)

    def __call__(self, states: Tensor) -> Tensor:
        return self.affine(states)

    def rows(self, which: slice) -> Self:
        integers, steps = self.integers[which], self.steps[which]
        return replace(self, affine=self.affine.rows(which), integers=integers, steps=steps)


class Graph:
    """Values are names. Anything else that an operator is given becomes a constant."""

    def __init__(self, *, quantised: bool) -> None:
        self._quantised = quantised
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[onnx.TensorProto] = []
        self._inputs: list[onnx.ValueInfoProto] = []
        self._rounded: dict[tuple[str, Tensor], str] = {}

    def input(self, name: str, dtype: type, *shape: str) -> str:
        kind = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        self._inputs.append(helper.make_tensor_value_info(name, kind, shape))
        return name

    def __call__(self, operator: str, *operands: Any, **attributes: Any) -> str:
        domain, _, kind = operator.rpartition(".")
        names = [each if isinstance(each, str) else self._constant(each) for each in operands]
        output = f"{kind}{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, names, [output], domain=domain, **attributes))
        return output

    def linear(self, states: str, layer: Calibrated) -> str:
        weight, bias = layer.affine
        if not self._quantised or len(bias) <= MOST_OUTPUTS_IN_FLOAT:
            return self("Gemm", states, weight, bias, transB=1)
        zero, key = np.uint8(layer.zero), (states, layer.spread)
        if key not in self._rounded:
            centred = self("Sub", states, layer.centre) if layer.centre.any() else states
            scaled = self("Mul", centred, 1 / layer.spread)
            self._rounded[key] = self("QuantizeLinear", scaled, 1.0, zero)
        operands = self._rounded[key], layer.integers.T, 1.0, layer.steps, zero, ""
        return self(f"{RUNTIME_DOMAIN}.MatMulIntegerToFloat", *operands, layer(layer.centre))

    def look_up(self, table: Tensor, rows: str, *, in_bytes: bool) -> str:
        """The table is stored in 16 bits, or else in 8 with a scale for each row."""
        if not in_bytes:
            return self.to_float(self("Gather", table.half(), rows))
        steps = table.abs().amax(dim=1, keepdim=True).clamp(min=1e-12) / 127
        integers = self("Gather", (table / steps).round().to(torch.int8), rows)
        return self("Mul", self.to_float(integers), self("Gather", steps, rows))

    def gelu(self, states: str) -> str:
        return self(f"{RUNTIME_DOMAIN}.Gelu", states)

    def norm(self, states: str, residue: str, norm: Norm) -> str:
        total = self("Add", states, residue)
        return self("LayerNormalization", total, norm.weight, norm.bias, epsilon=norm.epsilon)

    def to_float(self, values: str) -> str:
        return self("Cast", values, to=onnx.TensorProto.FLOAT)

    def where(self, flags: str) -> str:
        """The indices of the true rows in a column of flags, for `take` and `put`."""
        return self("Transpose", self("NonZero", self("Reshape", flags, [-1])))

    def take(self, values: str, rows: str) -> str:
        return self("Gather", values, self("Reshape", rows, [-1]))

    def put(self, values: str, rows: str, updates: str) -> str:
        return self("ScatterND", values, rows, updates)

    def serialise(self, output: str) -> bytes:
        result = helper.make_tensor_value_info(output, onnx.TensorProto.FLOAT, None)
        graph = helper.make_graph(self._nodes, "cilner", self._inputs, [result], self._constants)
        opsets = [helper.make_opsetid("", OPSET), helper.make_opsetid(RUNTIME_DOMAIN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=8)
        return bytes(model.SerializeToString())

    def _constant(self, value: Any) -> str:
        array = value.detach().numpy() if torch.is_tensor(value) else np.asarray(value)
        if array.dtype == np.float64:
            array = array.astype(np.float32)
        name = f"constant{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(array, name))
        return name

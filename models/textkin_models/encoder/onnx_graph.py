"""Builds an ONNX graph an operator at a time, with its matrix products in float32 or int8."""

import math
import shutil
from pathlib import Path
from typing import Any, Literal

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper
from onnx.external_data_helper import set_external_data
from scipy.linalg import hadamard

from textkin_schema.arrays import Floats

#: A value in the graph is known by its name.
Value = str
#: How rows are rounded depends on whether they have outliers, come from GELU, or neither.
RowKind = Literal["outliers", "gelu", "plain"]
#: The graph's one input holds token ids with no padding: [texts, tokens].
IDS = "input_ids"

_OPSET, _IR_VERSION, _RUNTIMES_OWN = 20, 10, "com.microsoft"
_RUNTIMES_OPERATORS = {"MatMulIntegerToFloat", "MultiHeadAttention", "QuickGelu", "RotaryEmbedding"}
_LEAST_SCALE, _ROTATED_TOGETHER, _MOST_INLINE = 1e-12, 32, 4096
# GELU is never below -0.17, so most of a byte's range can go to its positive values.
_LEAST_GELU, _GELU_ZERO = -0.17, 16


class Graph:
    """A graph in the making. Calling it adds an operator, whose inputs are values or constants."""

    def __init__(self, int8: bool) -> None:
        self._int8 = int8
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def __call__(self, operator: str, *inputs: Value | ArrayLike, **attributes: Any) -> Value:
        names = [one if isinstance(one, Value) else self.constant(one) for one in inputs]
        output = f"{operator}{len(self._nodes)}"
        domain = _RUNTIMES_OWN if operator in _RUNTIMES_OPERATORS else ""
        self._nodes.append(helper.make_node(operator, names, [output], domain=domain, **attributes))
        return output

    def constant(self, values: ArrayLike) -> Value:
        array = np.asarray(values)
        array = array.astype(np.float32) if array.dtype == np.float64 else array
        self._constants.append(numpy_helper.from_array(array, f"constant{len(self._constants)}"))
        return self._constants[-1].name

    def products(self, rows: Value, *matrices: Floats, kind: RowKind) -> list[Value]:
        """Multiply [rows, inputs] by each of the matrices, which are [outputs, inputs].

        In int8 each row has a scale of its own. ONNX Runtime's dynamic quantisation has one for
        the whole batch, which would let a text's vector depend on the others.
        """
        if not self._int8:
            return [self("MatMul", rows, matrix.T) for matrix in matrices]
        if kind == "outliers":
            rows, matrices = self._rotated(rows, matrices)
        top = self("ReduceMax", rows, [1])
        if kind == "gelu":
            zero = self.constant(np.uint8(_GELU_ZERO))
            scales = self("Max", self("Div", top, 255.0 - _GELU_ZERO), -_LEAST_GELU / _GELU_ZERO)
        else:
            zero = self.constant(np.uint8(128))
            top = self("Max", top, self("Neg", self("ReduceMin", rows, [1])), _LEAST_SCALE)
            scales = self("Div", top, 127.0)
        flat = self("Reshape", scales, [-1])
        zeros = self("Expand", zero, self("Shape", flat))
        rounded = self("QuantizeLinear", rows, flat, zeros, axis=0)

        def product(matrix: Floats) -> Value:
            steps = np.maximum(np.abs(matrix).max(axis=1), _LEAST_SCALE) / 127
            weights = np.rint(matrix / steps[:, None]).astype(np.int8).T
            return self("MatMulIntegerToFloat", rounded, weights, scales, steps, zero)

        return list(map(product, matrices))

    def save(self, vectors: Value, path: Path) -> None:
        graph = helper.make_graph(
            self._nodes,
            "encoder",
            [helper.make_tensor_value_info(IDS, TensorProto.INT64, ["texts", "tokens"])],
            [helper.make_tensor_value_info(vectors, TensorProto.FLOAT, ["texts", "width"])],
            self._constants,
        )
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(_RUNTIMES_OWN, 1)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=_IR_VERSION)
        # ONNX Runtime maps weights in a file of their own, so unused tokens take no memory.
        for tensor in model.graph.initializer:
            if math.prod(tensor.dims) > _MOST_INLINE:
                set_external_data(tensor, f"{path.name}.data")
        onnx.save(model, path)
        # onnx lets only their owner read the weights, though several users may share a cache.
        for weights in path.parent.glob(f"{path.name}.data"):
            shutil.copymode(path, weights)

    def _rotated(
        self, rows: Value, matrices: tuple[Floats, ...]
    ) -> tuple[Value, tuple[Floats, ...]]:
        """Spread each input over its neighbours, by a rotation that leaves the products the same.

        A few inputs are many times larger than the rest, and would else set each row's scale.
        """
        width = matrices[0].shape[1]
        block = math.gcd(width, _ROTATED_TOGETHER)
        turn = hadamard(block, np.float64)
        turned = self("MatMul", self("Reshape", rows, [-1, block]), turn)
        # Sums in float64 give every machine the same weights.
        back = ((one.reshape(-1, block) @ turn / block).reshape(one.shape) for one in matrices)
        return self("Reshape", turned, [-1, width]), tuple(one.astype(np.float32) for one in back)

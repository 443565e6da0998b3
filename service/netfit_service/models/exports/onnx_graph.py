"""Builds an ONNX graph of doubles from expressions."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper


class Value:
    """A tensor of the graph. Arithmetic on it adds nodes."""

    def __init__(self, graph: "Graph", name: str) -> None:
        self.graph, self.name = graph, name

    def op(self, kind: str, *others: "Operand", **attributes: Any) -> "Value":
        return self.graph.node(kind, self, *others, **attributes)

    def __add__(self, other: "Operand") -> "Value":
        return self.op("Add", other)

    def __sub__(self, other: "Operand") -> "Value":
        return self.op("Sub", other)

    def __mul__(self, other: "Operand") -> "Value":
        return self.op("Mul", other)

    def __truediv__(self, other: "Operand") -> "Value":
        return self.op("Div", other)

    def __neg__(self) -> "Value":
        return self.op("Neg")

    def dot(self, rows: ArrayLike) -> "Value":
        """self @ rows.T. Runtimes fold a factor beside a MatMul into it in single precision."""
        return self.op("Gemm", rows, transB=1)

    def column(self, index: int) -> "Value":
        return self.op("Gather", self.graph.constant([index], np.int64), axis=1)

    def as_double(self) -> "Value":
        return self.op("Cast", to=TensorProto.DOUBLE)

    def map_rows(self, function: Callable[["Value"], "Value"], width: int) -> "Value":
        """Stack the function's result (1, width) for each row (1, D)."""
        body, axis = Graph(self.graph.names), self.graph.constant([1], np.int64)
        row = Value(body, next(body.names))
        result = function(row)
        described = helper.make_tensor_value_info
        inputs = [described(row.name, TensorProto.DOUBLE, [1, None])]
        outputs = [described(result.name, TensorProto.DOUBLE, [1, width])]
        loop = helper.make_graph(body.nodes, "row", inputs, outputs, body.constants)
        # One more row goes in and is cut off again, since ONNX Runtime cannot scan none.
        rows = self.op("Pad", self.graph.constant([0, 0, 1, 0], np.int64)).op("Unsqueeze", axis)
        results = rows.op("Scan", body=loop, num_scan_inputs=1).op("Squeeze", axis)
        return results.op("Slice", *(self.graph.constant([end], np.int64) for end in (0, -1)))


Operand = Value | ArrayLike


class Graph:
    def __init__(self, names: Iterator[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self.names = names

    def constant(self, values: ArrayLike, dtype: type = np.float64) -> Value:
        name = next(self.names)
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return Value(self, name)

    def node(
        self, kind: str, *operands: Operand, output: str | None = None, **attributes: Any
    ) -> Value:
        inputs = [(one if isinstance(one, Value) else self.constant(one)).name for one in operands]
        name = output or next(self.names)
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return Value(self, name)

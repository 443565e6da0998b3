"""Translates a program into the nodes of an ONNX graph in double precision."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

from netfit_engine.host import Operation, Program

# Other elementwise operations have the same name in ONNX as in NumPy, but capitalized.
_NAMES = {
    "subtract": "Sub",
    "multiply": "Mul",
    "divide": "Div",
    "maximum": "Max",
    "minimum": "Min",
    "negative": "Neg",
}
_TESTS = {"equal": "Equal", "greater_equal": "GreaterOrEqual", "isnan": "IsNaN"}


class Graph:
    """An ONNX graph under construction. Each value has a name, which is taken from `names`."""

    def __init__(self, names: Iterator[str]) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._names = names
        # Tables are keyed by the array's `id`, since several operations may share an array.
        self._tables: dict[int, str] = {}

    def constant(self, values: ArrayLike, dtype: type = np.float64) -> str:
        name = next(self._names)
        self.constants.append(numpy_helper.from_array(np.asarray(values, dtype), name))
        return name

    def integers(self, values: ArrayLike) -> str:
        return self.constant(values, np.int64)

    def node(self, kind: str, *inputs: str, output: str | None = None, **attributes: Any) -> str:
        name = output or next(self._names)
        self.nodes.append(helper.make_node(kind, inputs, [name], **attributes))
        return name

    def add_program(self, program: Program, inputs: Sequence[str]) -> list[str]:
        """Add a program's nodes, and return the names of its outputs."""
        values: dict[Operation, str] = {}
        for one in program.operations:
            if one.kind == "input":
                values[one] = inputs[one.arrays[0].item()]
            else:
                values[one] = self._add(one, *(values[operand] for operand in one.operands))
        return [values[output] for output in program.outputs]

    def _add(self, one: Operation, *operands: str) -> str:
        match one.kind:
            case "constant":
                return self.constant(one.arrays[0])
            case "concatenate":
                return self.node("Concat", *operands, axis=1)
            case "take":
                return self.node("Gather", *operands, self.integers(one.arrays[0]), axis=1)
            case "lookup":
                return self._lookup(one, *operands)
            case "linear":
                return self._linear(one.arrays[0], *operands)
            case "sum":
                return self.node("ReduceSum", *operands, self.integers([1]))
            case "max":
                return self.node("ReduceMax", *operands, axes=[1])
            case "radial":
                return self._radial(one, *operands)
        return self._elementwise(one.kind, *operands)

    def _elementwise(self, kind: str, first: str, *others: str) -> str:
        if kind == "where":
            return self.node("Where", self.node("Cast", first, to=TensorProto.BOOL), *others)
        if kind in _TESTS:
            return self.node("Cast", self.node(_TESTS[kind], first, *others), to=TensorProto.DOUBLE)
        return self.node(_NAMES.get(kind, kind.capitalize()), first, *others)

    def _linear(self, matrix: ArrayLike, x: str) -> str:
        # MatMul is avoided, since runtimes fuse an adjacent factor into it in single precision.
        return self.node("Gemm", x, self._table(matrix), transB=1)

    def _lookup(self, one: Operation, positions: str) -> str:
        table, whole = one.arrays[0], self.node("Cast", positions, to=TensorProto.INT64)
        rows = self.node("Clip", whole, self.integers(0), self.integers(len(table) - 1))
        return self.node("Flatten", self.node("Gather", self._table(table), rows))

    def _table(self, array: ArrayLike) -> str:
        if id(array) not in self._tables:
            self._tables[id(array)] = self.constant(array)
        return self._tables[id(array)]

    def _radial(self, one: Operation, x: str) -> str:
        """Add an RBF layer that loops over rows. All at once would hold many N·M arrays."""
        assert one.body is not None
        (centers, widths, weights), body, row = one.arrays, Graph(self._names), next(self._names)
        # Distances are computed from differences. A matrix product of rows and centres would suffer
        # from cancellation near a centre.
        offsets = body.node("Sub", body.node("Transpose", row), body.constant(centers.T))
        squares = body.node(
            "Gemm", body.constant([widths**-2.0]), body.node("Mul", offsets, offsets)
        )
        result = body._linear(weights, *body.add_program(one.body, [squares]))
        inputs = [helper.make_tensor_value_info(row, TensorProto.DOUBLE, [1, None])]
        outputs = [helper.make_tensor_value_info(result, TensorProto.DOUBLE, [1, one.width])]
        loop, axis = (
            helper.make_graph(body.nodes, "row", inputs, outputs, body.constants),
            self.integers([1]),
        )
        # A padding row is added and removed again, since ONNX Runtime cannot scan zero rows.
        rows = self.node("Unsqueeze", self.node("Pad", x, self.integers([0, 0, 1, 0])), axis)
        results = self.node("Squeeze", self.node("Scan", rows, body=loop, num_scan_inputs=1), axis)
        return self.node("Slice", results, self.integers([0]), self.integers([-1]))

"""A prediction as a list of array operations, which each export prints in its own language.

The list is recorded by running the engine's own NumPy code on a `Symbol` in place of an array, so
no export has to repeat the mathematics. Every value is a row of numbers, and a boolean is 0 or 1.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, cast

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike, NDArray

from netfit_engine.common.arrays import Floats

# The names are NumPy's. An operand of width 1 is broadcast to match the others.
ELEMENTWISE = frozenset(
    [
        "add",
        "subtract",
        "multiply",
        "divide",
        "maximum",
        "minimum",
        "equal",
        "greater_equal",
        "where",
        "negative",
        "exp",
        "log",
        "sqrt",
        "tanh",
        "sin",
        "floor",
        "isnan",
    ]
)


@dataclass(frozen=True, eq=False)
class Operation:
    """Gives `width` numbers for each row. Beside ELEMENTWISE, the kinds and their `arrays` are:

    input        the function's argument at position [0]
    constant     the numbers [0], the same for all rows
    concatenate  its operands side by side
    take         the operand's entries at the positions [0]
    lookup       for each entry of the operand, that row of the table [0]
    linear       the matrix [0] (width, inputs) times the operand
    sum, max     of the operand's entries
    radial       weights [2] · body(‖(operand − centers [0]) / widths [1]‖²)
    """

    kind: str
    width: int
    operands: tuple["Operation", ...] = field(default=(), repr=False)
    arrays: tuple[NDArray[Any], ...] = ()
    body: "Program | None" = None


@dataclass(frozen=True)
class Program:
    """A list of `operations` in topological order: each comes after its operands."""

    operations: tuple[Operation, ...]
    outputs: tuple[Operation, ...]

    @classmethod
    def record(cls, function: Callable[..., Sequence[Floats]], *widths: int) -> "Program":
        """Trace `function`, which takes an array (N, width) for each width and returns arrays."""
        inputs = [Operation("input", w, arrays=(np.array(i),)) for i, w in enumerate(widths)]
        outputs = tuple(map(_operation, function(*map(Symbol, inputs))))
        # Sort depth first, so that few values are live at once. Chains can be too long for
        # recursion, so this uses a stack.
        ordered: dict[Operation, None] = {}
        stack = list(reversed(outputs))
        while stack:
            if waiting := [one for one in stack[-1].operands if one not in ordered]:
                stack += reversed(waiting)
            else:
                ordered[stack.pop()] = None
        return cls(tuple(ordered), outputs)

    def variables(self) -> dict[Operation, int]:
        """Assign a variable number to each computed value.

        After a value's last use, a later value of the same width may reuse its number.
        """
        last_use = {operand: one for one in self.operations for operand in one.operands}
        numbers: dict[Operation, int] = {}
        unused: dict[int, list[int]] = {}
        for one in self.operations:
            if one.kind not in ("input", "constant"):
                numbers[one] = unused[one.width].pop() if unused.get(one.width) else len(numbers)
            for operand in dict.fromkeys(one.operands):
                if last_use[operand] is one and operand in numbers and operand not in self.outputs:
                    unused.setdefault(operand.width, []).append(numbers[operand])
        return numbers


class Symbol(NDArrayOperatorsMixin):
    """Stands for an array (N, width), and records what NumPy is asked to do with it."""

    def __init__(self, operation: Operation) -> None:
        self.operation = operation

    @property
    def shape(self) -> tuple[int, int]:
        return 1, self.operation.width

    def __getitem__(self, index: tuple[slice, Any]) -> "Symbol":
        positions = np.arange(self.operation.width)[index[1]]
        return _apply("take", len(positions), [self], positions)

    def sum(self, axis: Literal[1, -1], keepdims: Literal[True]) -> "Symbol":
        return _apply("sum", 1, [self])

    def max(self, axis: Literal[1, -1], keepdims: Literal[True]) -> "Symbol":
        return _apply("max", 1, [self])

    def __array_ufunc__(self, ufunc: Any, method: Any, *operands: Any, **options: Any) -> "Symbol":
        if ufunc is np.matmul:
            result = _apply("linear", operands[1].shape[1], [self], _transposed(operands[1]))
        elif ufunc is np.less_equal:
            result = _elementwise("greater_equal", operands[::-1])
        else:
            result = _elementwise(ufunc.__name__, operands)
        for written in options.get("out", ()):
            written.operation, result = result.operation, written
        return result

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        if function is np.concatenate:
            return _apply("concatenate", sum(one.shape[1] for one in arguments[0]), arguments[0])
        return _elementwise(function.__name__, arguments)


def lookup(table: Floats, positions: Floats) -> Floats:
    """Return the rows of `table` (L, E) at the integer `positions` (N, n), joined as (N, n·E)."""
    width = positions.shape[1] * table.shape[1]
    if is_symbol(positions):
        return cast(Floats, _apply("lookup", width, [positions], table))
    return table.take(positions.astype(np.intp), axis=0, mode="clip").reshape(-1, width)


def last_at_most(ascending: Floats, x: Floats) -> Floats:
    """Return, for each entry of x, the index of the last number that is ≤ it, or 0 if none is."""
    if not is_symbol(x):
        return np.asarray(np.maximum(ascending.searchsorted(x, "right") - 1.0, 0))
    table, found = ascending[:, None], x * 0
    for power in reversed(range(len(ascending).bit_length())):
        tried = np.minimum(found + 2**power, len(ascending) - 1)
        found = np.where(x >= lookup(table, tried), tried, found)
    return found


def radial(
    x: Floats, centers: Floats, widths: Floats, weights: Floats, kernel: Callable[[Floats], Floats]
) -> Floats:
    """Record a weighted sum of radial functions. `x` must be a symbol.

    As a single operation, it does not need to store a number for each row and centre.
    """
    body, arrays = Program.record(lambda squares: [kernel(squares)], 1), (centers, widths, weights)
    return cast(Floats, Symbol(Operation("radial", len(weights), (_operation(x),), arrays, body)))


def is_symbol(x: object) -> bool:
    return type(x) is Symbol


def _transposed(matrix: NDArray[Any]) -> NDArray[Any]:
    """Return `W` itself for `W.T`, so that the operations which use one matrix can share it."""
    base = matrix.base
    is_whole = (
        isinstance(base, np.ndarray) and base.T.__array_interface__ == matrix.__array_interface__
    )
    return cast(NDArray[Any], base) if is_whole else matrix.T


def _elementwise(name: str, operands: Sequence[Any]) -> Symbol:
    if name not in ELEMENTWISE:
        raise NotImplementedError(f"No export has the operation {name}.")
    return _apply(name, max(_operation(one).width for one in operands), operands)


def _apply(kind: str, width: int, operands: Sequence[Any], *arrays: NDArray[Any]) -> Symbol:
    return Symbol(Operation(kind, width, tuple(map(_operation, operands)), arrays))


def _operation(value: ArrayLike | Symbol) -> Operation:
    if isinstance(value, Symbol):
        return value.operation
    numbers = np.ravel(value).astype(np.float64)
    return Operation("constant", len(numbers), arrays=(numbers,))

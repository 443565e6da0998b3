"""Prints a program as the body of a Python generator that yields NumPy arrays (N, width)."""

from collections.abc import Iterator, Sequence
from typing import Any

from netfit_engine.host import Operation, Program

# {0}, {1} and so on are the operands, and {a[0]} and so on are the operation's arrays. Operations
# not listed here are functions of NumPy.
_EXPRESSIONS = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "equal": "({0} == {1}) * 1.0",
    "greater_equal": "({0} >= {1}) * 1.0",
    "isnan": "np.isnan({0}) * 1.0",
    "take": "{0}[:, {a[0]}]",
    "lookup": '{a[0]}.take({0}.astype(int), axis=0, mode="clip").reshape(-1, {width})',
    "linear": "{0} @ {a[0]}.T",
    "sum": "{0}.sum(axis=1, keepdims=True)",
    "max": "{0}.max(axis=1, keepdims=True)",
    "concatenate": "np.hstack([{all}])",
    "radial": "_radial({0}, {a[0]}, {a[1]}, {a[2]}, kernel)",
}


def python_body(
    program: Program, inputs: Sequence[str], arrays: dict[int, tuple[int, Any]], prefix: str = "v"
) -> Iterator[str]:
    """Yield the lines of the body, which read their arrays from a list `A`.

    Each array that they use is added to `arrays`, with its index in `A`.
    """
    names = {one: f"{prefix}{number}" for one, number in program.variables().items()}
    outputs, known = list(program.outputs), set[Operation]()

    def stored(array: Any) -> str:
        return f"A[{arrays.setdefault(id(array), (len(arrays), array))[0]}]"

    for one in program.operations:
        if one.kind == "input":
            names[one] = inputs[one.arrays[0].item()]
        elif one.kind == "constant":
            names[one] = stored(one.arrays[0])
        else:
            if one.body is not None:
                yield "def kernel(square):"
                yield from (
                    f"    {line}" for line in python_body(one.body, ["square"], arrays, "k")
                )
            operands = [names[operand] for operand in one.operands]
            expression = _EXPRESSIONS.get(one.kind, f"np.{one.kind}({{all}})").format(
                *operands, all=", ".join(operands), a=list(map(stored, one.arrays)), width=one.width
            )
            yield f"{names[one]} = {expression}"
        known.add(one)
        while outputs and outputs[0] in known:
            yield f"yield {names[outputs.pop(0)]}"

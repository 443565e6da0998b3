"""Prints a program as the body of a C function that predicts one row."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from netfit_engine.host import Operation, Program

# Operations not listed here are functions of math.h. fmax and fmin are avoided, since they would
# turn a NaN into a number.
_EXPRESSIONS = {
    "add": "{0} + {1}",
    "subtract": "{0} - {1}",
    "multiply": "{0} * {1}",
    "divide": "{0} / {1}",
    "maximum": "{0} < {1} ? {1} : {0}",
    "minimum": "{0} > {1} ? {1} : {0}",
    "equal": "{0} == {1}",
    "greater_equal": "{0} >= {1}",
    "where": "{0} != 0 ? {1} : {2}",
    "negative": "-{0}",
    "isnan": "isnan({0}) != 0",
}
_NUMBERS_PER_LINE = 4


def c_body(program: Program, inputs: Sequence[str], outputs: Sequence[str]) -> str:
    """Return the function's body. `inputs` and `outputs` name its array parameters.

    The C function returns early at the first output that is NULL.
    """
    printer, lines = _Printer(program, inputs, "v"), []
    for name, output in zip(outputs, program.outputs, strict=True):
        lines += [f"if (!{name}) return;", *printer.statements_for(output)]
        lines.append(f"{_loop('i', output.width)} {name}[i] = {printer.entry(output, 'i')};")
    return "\n".join([*printer.declarations(), *lines])


def c_array(numbers: ArrayLike) -> str:
    """Return a C initializer in row-major order, whose numbers read back exactly."""
    texts = list(map(_number, np.ravel(numbers).tolist()))
    starts = range(0, len(texts), _NUMBERS_PER_LINE)
    lines = (", ".join(texts[start : start + _NUMBERS_PER_LINE]) for start in starts)
    return "{\n    " + ",\n    ".join(lines) + "}"


class _Printer:
    def __init__(self, program: Program, inputs: Sequence[str], prefix: str) -> None:
        self._operations, self._inputs, self._prefix = program.operations, inputs, prefix
        self._names = {one: f"{prefix}{number}" for one, number in program.variables().items()}
        self._widths = {name: one.width for one, name in self._names.items()}
        # Tables are keyed by the array's `id`, since several operations may share an array.
        self._tables: dict[int, tuple[str, str]] = {}
        self._printed = 0

    def statements_for(self, output: Operation) -> list[str]:
        """Return the statements that are not yet printed, up to those that compute `output`."""
        start = self._printed
        self._printed = max(start, self._operations.index(output) + 1)
        waiting = self._operations[start : self._printed]
        return [line for one in waiting for line in self._statements(one)]

    def declarations(self) -> list[str]:
        tables = (declaration for _, declaration in self._tables.values())
        return [*tables, *(f"double {name}[{n}];" for name, n in self._widths.items())]

    def entry(self, value: Operation, index: str) -> str:
        if value.kind == "constant" and value.width == 1:
            return f"({_number(value.arrays[0].item())})"
        return f"{self._names[value]}[{index if value.width > 1 else 0}]"

    def _table(self, numbers: ArrayLike, kind: str = "double") -> str:
        if id(numbers) not in self._tables:
            name = f"{self._prefix}_table{len(self._tables)}"
            self._tables[id(numbers)] = name, f"static const {kind} {name}[] = {c_array(numbers)};"
        return self._tables[id(numbers)][0]

    def _statements(self, one: Operation) -> Iterator[str]:
        if one.kind == "input":
            self._names[one] = self._inputs[one.arrays[0].item()]
        elif one.kind == "constant":
            self._names[one] = self._table(one.arrays[0]) if one.width > 1 else ""
        elif one.kind == "concatenate":
            start = 0
            for part in one.operands:
                target = f"{self._names[one]}[{start} + i]"
                yield f"{_loop('i', part.width)} {target} = {self.entry(part, 'i')};"
                start += part.width
        elif one.kind in ("linear", "sum", "max"):
            yield from self._reduction(one)
        elif one.kind == "radial":
            yield from self._radial(one)
        else:
            yield f"{_loop('i', one.width)} {self._names[one]}[i] = {self._expression(one)};"

    def _expression(self, one: Operation) -> str:
        if one.kind == "take":
            positions = self._table(one.arrays[0], "int")
            return f"{self._names[one.operands[0]]}[{positions}[i]]"
        if one.kind == "lookup":
            rows, size = one.arrays[0].shape
            row = f"(int)fmin(fmax({self.entry(one.operands[0], f'i / {size}')}, 0), {rows - 1})"
            return f"{self._table(one.arrays[0])}[{row} * {size} + i % {size}]"
        entries = (self.entry(operand, "i") for operand in one.operands)
        return _EXPRESSIONS.get(one.kind, one.kind + "({0})").format(*entries)

    def _reduction(self, one: Operation) -> Iterator[str]:
        result, count = f"{self._names[one]}[i]", one.operands[0].width
        term = self.entry(one.operands[0], "j")
        if one.kind == "linear":
            term += f" * {self._table(one.arrays[0])}[i * {count} + j]"
        first, step = (
            ("-INFINITY", f"= fmax({result}, {term})") if one.kind == "max" else ("0", f"+= {term}")
        )
        yield f"{_loop('i', one.width)} {{"
        yield f"    {result} = {first};"
        yield f"    {_loop('j', count)} {result} {step};"
        yield "}"

    def _radial(self, one: Operation) -> Iterator[str]:
        assert one.body is not None
        (count, inputs), result = one.arrays[0].shape, f"{self._names[one]}[i]"
        centers, widths, weights = map(self._table, one.arrays)
        x, kernel = self.entry(one.operands[0], "j"), _Printer(one.body, ["square"], "k")
        yield f"{_loop('i', one.width)} {result} = 0;"
        yield f"{_loop('m', count)} {{"
        yield "    double square[1] = {0};"
        yield f"    {_loop('j', inputs)} {{"
        yield f"        double offset = ({x} - {centers}[m * {inputs} + j]) / {widths}[j];"
        yield "        square[0] += offset * offset;"
        yield "    }"
        statements = kernel.statements_for(one.body.outputs[0])
        yield from (f"    {line}" for line in (*kernel.declarations(), *statements))
        term = f"{weights}[i * {count} + m] * {kernel.entry(one.body.outputs[0], '0')}"
        yield f"    {_loop('i', one.width)} {result} += {term};"
        yield "}"


def _loop(index: str, count: int) -> str:
    return f"for (int {index} = 0; {index} < {count}; {index}++)"


def _number(number: float) -> str:
    return repr(number).replace("inf", "INFINITY").replace("nan", "NAN")

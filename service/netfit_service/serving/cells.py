"""From JSON values to the cells of a model's features."""

import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache, partial
from itertools import chain, starmap
from typing import Any, NamedTuple, TypeVar

import numpy as np

from netfit_engine import Categorical, PredictionError, Table
from netfit_engine.host import (
    CategoricalFeature,
    Column,
    Feature,
    Floats,
    Label,
    label_text,
    unseen_labels,
)
from netfit_service.errors import Fault, ProblemError
from netfit_service.ingest.features import is_flag, read_formatted
from netfit_service.ingest.inputs import unit_source
from netfit_service.ingest.names import tidy
from netfit_service.ingest.problems import LISTED, listed, quoted
from netfit_service.ingest.types.times import as_timedeltas
from netfit_service.ingest.types.units import known_unit, split_text
from netfit_service.ingest.types.values import (
    read_category,
    read_datetime,
    read_flag,
    read_number,
    read_time,
)
from netfit_service.models.loaded import LoadedModel

T = TypeVar("T")


class Inputs(NamedTuple):
    """A request's `cells`, and by feature the labels in it that the model does not know.

    `spelt` has the columns whose cells lose something: its texts, and those with such labels.
    """

    cells: Floats
    unseen: Mapping[str, Sequence[str]] = {}
    spelt: Mapping[str, Column] = {}


def cells_of_rows(loaded: LoadedModel, rows: Sequence[Sequence[Any]]) -> Inputs:
    """Each row holds a value for each feature, in their order."""
    if (cells := cells_of_numbers(loaded, rows)) is not None:
        return cells
    return cells_of_values(loaded, list(chain.from_iterable(rows)))


def cells_of_numbers(loaded: LoadedModel, rows: Iterable[Any]) -> Inputs | None:
    """The usual case in one pass. None unless each row is just a number for each feature."""
    if not loaded.takes_only_numbers:
        return None
    width = len(loaded.feature_names)
    try:
        packed = b"".join(starmap(_packer(width), rows))
    except (struct.error, TypeError):
        return None
    return Inputs(np.ndarray((len(packed) // (8 * width), width), np.float64, packed))


def cells_of_values(loaded: LoadedModel, values: list[Any]) -> Inputs:
    """`values` holds the rows one after another. Overwrites it."""
    width = len(loaded.feature_names)
    if loaded.model.encoding.texts:
        features = enumerate(loaded.model.features)
        return cells_of_table(
            loaded, {f.name: column_of(f, values[at::width]) for at, f in features}
        )
    unseen, spelt = dict[str, list[str]](), dict[str, Column]()
    for at, feature in loaded.non_numeric:
        if (cells := _known_positions(feature, values[at::width])) is None:
            column = column_of(feature, values[at::width])
            found = feature.cells(column)
            unseen |= unseen_labels([feature], {feature.name: column}, found[:, None])
            spelt |= {feature.name: column} if feature.name in unseen else {}
            cells = found.tolist()
        values[at::width] = cells
    if (numbers := plain_numbers(values)) is not None:
        return Inputs(numbers.reshape(-1, width), unseen, spelt)
    columns = [
        column_of(feature, values[at::width]) if feature.type == "numeric" else values[at::width]
        for at, feature in enumerate(loaded.model.features)
    ]
    return Inputs(np.array(columns, np.float64).T, unseen, spelt)


def cells_of_table(loaded: LoadedModel, table: Table) -> Inputs:
    try:
        cells = loaded.model.encoding.cells(table)
    except PredictionError as error:
        raise ProblemError(422, error.code, error.message) from None
    unseen = unseen_labels(loaded.model.features, table, cells)
    texts = (one.name for one in loaded.model.encoding.texts.values())
    return Inputs(cells, unseen, {name: table[name] for name in (*texts, *unseen)})


def column_of(feature: Feature, values: Sequence[Any]) -> Column:
    if markers := feature.missing:
        # Among numbers and labels, the model itself finds the markers that are numbers.
        kinds = (str, int, float) if feature.type == "datetime" else str
        values = [
            None if isinstance(one, kinds) and tidy(label_text(one)) in markers else one
            for one in values
        ]
    if feature.units or unit_source(feature):
        values = read_each(feature, values, partial(_part_for, feature))
    if isinstance(feature, CategoricalFeature):
        known = frozenset(feature.categories)
        if numbers := read_formatted(values, feature):
            found = {text: one for text, one in numbers.items() if one is not None}
            values = [found.get(one, one) if isinstance(one, str) else one for one in values]
        return Categorical.of(read_each(feature, values, lambda value: _label(value, known)))
    if feature.type == "text":
        return Categorical.of(read_each(feature, values, lambda value: _label(value, frozenset())))
    if feature.type == "datetime":
        read_date = partial(read_datetime, feature=feature)
        return np.array(read_each(feature, values, read_date), "datetime64[us]")
    if feature.type == "time":
        return as_timedeltas(np.array(read_each(feature, values, read_time)))
    if (plain := plain_numbers(values)) is not None:
        return plain
    return np.array(read_each(feature, values, _number_reader(feature, values)))


def plain_numbers(values: Sequence[Any]) -> Floats | None:
    """None unless all are numbers. Twice as fast as NumPy, which would also take any text."""
    try:
        return np.frombuffer(struct.Struct(f"{len(values)}d").pack(*values))
    except struct.error:
        return None


def invalid_values(
    faults: Sequence[Fault], code: str = "invalid_value", advice: str = ""
) -> ProblemError:
    first = faults[0]
    place = f"row {first.row}" + (f", column {quoted(first.column)}" if first.column else "")
    return ProblemError(422, code, f"In {place}: {first.message}{advice}", errors=faults)


@lru_cache(maxsize=256)
def _packer(count: int) -> Callable[..., bytes]:
    return struct.Struct(f"{count}d").pack


def _known_positions(feature: Feature, values: list[Any]) -> Sequence[float] | None:
    """The usual case for labels: each is a known one, or a whole number that is one."""
    if not isinstance(feature, CategoricalFeature):
        return None
    positions = feature.spellings
    try:
        return [positions[str(value) if type(value) is int else value] for value in values]
    except (KeyError, TypeError):
        return None


def _part_for(feature: Feature, value: object) -> object:
    """Return the part of a value such as `12 kg` that the feature takes: its number or its unit."""
    amount, unit = split_text(tidy(value)) if isinstance(value, str) else (value, None)
    known = unit and known_unit(unit, feature.units)
    if unit_source(feature):
        return known or unit
    if unit and amount and not known and feature.type == "numeric":
        raise ValueError(
            f"{quoted(value)} has a unit that the model does not know. In training, this "
            f"column's numbers were in {listed(feature.units)}."
        )
    return amount if known else value


def _number_reader(feature: Feature, values: Sequence[Any]) -> Callable[[Any], float]:
    read_plain = read_flag if is_flag(feature) else read_number
    formatted = read_formatted(values, feature)

    def read(value: object) -> float:
        if not (isinstance(value, str) and value in formatted):
            return read_plain(value)
        if formatted[value] is None:
            raise ValueError(
                f"{quoted(value)} is not written like the numbers of training, {feature.format}. "
                "Write all of the column's values so, or send them as JSON numbers."
            )
        return read_number(formatted[value])

    return read if formatted else read_plain


def _label(value: object, known: frozenset[str]) -> Label | None:
    if isinstance(value, str) and value in known:
        return value
    label = read_category(value, known)
    # As text, since a dict would take true and 1 for the same key.
    return None if label is None else label_text(label)


def read_each(feature: Feature, values: Sequence[Any], read: Callable[[Any], T]) -> list[T]:
    cells, faults = [], []
    for row, value in enumerate(values):
        try:
            cells.append(read(value))
        except ValueError as error:
            faults.append(Fault(row=row, column=feature.name, message=str(error)))
            if len(faults) == LISTED:
                break
    if faults:
        raise invalid_values(faults)
    return cells

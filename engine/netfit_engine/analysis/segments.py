"""How a model does for each part of a table, and the parts for which it does worst."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from netfit_engine.analysis.scored import ScoredRows
from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.table.columns import (
    Categorical,
    Column,
    Label,
    Table,
    as_numbers,
    label_text,
    type_of,
)
from netfit_engine.validation.metrics import Metrics

# A number is cut into this many ranges, unless it has no more values than the second number.
RANGES, FEW_VALUES = 5, 10
MOST_LABELS, OTHERS = 50, "(other)"
# A weak segment has at least this many rows, and this many times the loss of all other rows.
FEWEST_ROWS, WEAKER = 20, 1.25
# The share of tables with even errors in which one is found all the same, and how many are told.
FALSE_ALARMS, MOST_WEAK = 0.005, 5


@dataclass(frozen=True)
class Segment:
    """The rows with one `value` of a column: a label, a range in words, or None if missing."""

    column: str
    value: Label | None
    rows: int
    metrics: Metrics


def segments_by(scored: ScoredRows, columns: Table) -> list[Segment]:
    """Return every segment of each column."""
    return [
        _segment(scored, name, value, codes == at)
        for name, column in columns.items()
        for values, codes in [_cut(column)]
        for at, value in enumerate(values)
        if (codes == at).any()
    ]


def weakest_segments(scored: ScoredRows, columns: Table) -> list[Segment]:
    """Return the few segments whose loss is clearly above that of the other rows, worst first."""
    cuts = {name: _cut(column) for name, column in columns.items()}
    losses = np.nan_to_num(scored.losses)
    found = [
        (z, name, at) for name, (_, codes) in cuts.items() for z, at in _excesses(losses, codes)
    ]
    # Bonferroni's bound allows for the number of segments that are looked at.
    least = -NormalDist().inv_cdf(FALSE_ALARMS / max(len(found), 1))
    weakest, is_told = list[Segment](), np.zeros(len(scored), bool)
    for _, name, at in sorted((one for one in found if one[0] > least), reverse=True):
        values, codes = cuts[name]
        # A segment is told only if it is still weak without the rows of those before it.
        left = {own: z for z, own in _excesses(losses[~is_told], codes[~is_told])}
        if left.get(at, 0) > least and len(weakest) < MOST_WEAK:
            weakest.append(_segment(scored, name, values[at], codes == at))
            is_told |= codes == at
    return weakest


def _segment(scored: ScoredRows, name: str, value: Label | None, rows: Mask) -> Segment:
    return Segment(name, value, int(rows.sum()), scored.only(rows).metrics())


def _excesses(losses: Floats, codes: Integers) -> Iterator[tuple[float, int]]:
    """Yield how many standard errors each segment's mean loss lies above that of the others."""
    counts, sums, squares = (np.bincount(codes, one) for one in (None, losses, losses * losses))
    for at in np.flatnonzero(
        (counts >= FEWEST_ROWS) & (len(codes) - counts >= FEWEST_ROWS)
    ).tolist():
        rest = len(codes) - counts[at]
        mean, other = sums[at] / counts[at], (sums.sum() - sums[at]) / rest
        # The larger variance keeps a few far rows, on either side, from making a segment weak.
        overall = squares.sum() / len(codes) - (sums.sum() / len(codes)) ** 2
        variance = max(squares[at] / counts[at] - mean**2, overall, 1e-24)
        error = math.sqrt(variance / counts[at] + max(overall, 0) / rest)
        yield float((mean - other) / error) * (mean > WEAKER * other), at


def _cut(column: Column) -> tuple[list[Label | None], Integers]:
    """Return the values that name a column's segments, and each row's position among them."""
    if isinstance(column, Categorical):
        counts = np.bincount(column.codes + 1, minlength=len(column.levels) + 1)[1:]
        kept = np.sort(np.argsort(-counts, kind="stable")[:MOST_LABELS])
        places = np.append(np.full(len(counts), len(kept)), len(kept) + 1)
        places[kept] = np.arange(len(kept))
        return [*(column.levels[at] for at in kept), OTHERS, None], places[column.codes]
    numbers, kind = as_numbers(column), type_of(column)
    distinct = np.unique(present := numbers[~np.isnan(numbers)])
    values: list[Label | None]
    if len(distinct) <= FEW_VALUES:
        edges, values = distinct[1:], [_shown(one, kind) for one in distinct.tolist()]
    else:
        edges = np.quantile(present, np.arange(1, RANGES) / RANGES, method="higher")
        # Round edges read better, and none of them is a row's own value.
        step = np.diff(np.quantile(distinct, [0.25, 0.75]))[0]
        digits = 1 - math.floor(math.log10(step))
        edges = edges.round(digits) if kind == "numeric" else edges
        edges = edges // 86_400 * 86_400 if kind == "datetime" and step > 86_400 * RANGES else edges
        edges = (
            np.unique(edges[edges > distinct[0]]) if edges.max() > distinct[0] else distinct[1:2]
        )
        ends = [label_text(_shown(one, kind)) for one in edges.tolist()]
        between = map("{} to under {}".format, ends, ends[1:])
        values = [f"under {ends[0]}", *between, f"{ends[-1]} or more"]
    codes = np.where(np.isnan(numbers), len(values), np.searchsorted(edges, numbers, "right"))
    return [*values, None], codes


def _shown(number: float, kind: str) -> Label:
    if kind == "numeric":
        return int(number) if number.is_integer() and abs(number) < 2**53 else number
    moment = np.datetime64(round(number), "s")
    return str(moment)[11:] if kind == "time" else str(np.datetime_as_string(moment, unit="auto"))

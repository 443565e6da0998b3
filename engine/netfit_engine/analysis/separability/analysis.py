"""Answers a separability question about a table, with one finding for each feature map."""

import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from netfit_engine.analysis.separability.maps import dimension, fixed_values, radial_values
from netfit_engine.analysis.separability.question import AnyMap, Question
from netfit_engine.analysis.separability.separation import chance, is_separable, orthonormal
from netfit_engine.common.arrays import Floats, Integers, Mask
from netfit_engine.common.errors import SpecError, TrainingError
from netfit_engine.common.notices import MOST_LISTED, Notice, listing
from netfit_engine.common.options import given
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.options import (
    AllCenters,
    AutoCenters,
    GivenCenters,
    KMeansCenters,
    OlsCenters,
    Rbf,
)
from netfit_engine.families.rbf.points import first_equal_rows
from netfit_engine.families.rbf.solving_plan import least_degree
from netfit_engine.optimize.stopping import Stopping
from netfit_engine.pipeline.train import train
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.roles import assign_roles
from netfit_engine.planning.spec import Spec
from netfit_engine.preparation.encoder import Encoder
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.scaling import Scaling
from netfit_engine.table.columns import Categorical, ColumnSummary, Table, row_count, summarize
from netfit_engine.validation.splits import Split

MOST_ROWS = 100_000
# Limits on the rows times a map's dimension, and on the dimension itself. The cost of the linear
# programme grows with the cube of the dimension.
MOST_VALUES, MOST_DIMENSIONS = 4_000_000, 2000


@dataclass(frozen=True)
class Finding:
    type: str
    dimension: int = field(
        metadata={"description": "m: the number of the map's terms, including the constant."}
    )
    rank: int = field(metadata={"description": "How many terms are independent on these points."})
    separable: bool | None = field(metadata={"description": "Null if it was not decided in time."})
    capacity: int = field(
        metadata={"description": "2m: the number of points at which `chance` is ½."}
    )
    chance: float = field(
        metadata={
            "description": "The probability that random labels on points in general position are "
            "separable."
        }
    )


@dataclass(frozen=True)
class Analysis:
    """The findings of an analysis.

    `points` is the number of distinct inputs. Warnings identify rows by their `row_numbers`.
    """

    items: list[Finding]
    points: int
    warnings: list[Notice]


def plan_columns(
    question: Question, columns: Sequence[ColumnSummary], rows: int
) -> tuple[Spec, list[Notice]]:
    """Return the spec of a job that reads the same columns, with its warnings. Raises SpecError."""
    spec = Spec(
        target=question.target,
        features=question.features,
        categorical=question.categorical,
        task="classification",
        scaling="none",
        split=Split(validation=0, test=0),
        seed=question.seed,
    )
    spec, notices = assign_roles(spec, {column.name: column for column in columns}, rows, None)
    if rows > MOST_ROWS or rows * len(spec.features or ()) > MOST_VALUES:
        raise SpecError(
            "features",
            f"The limits are {MOST_ROWS:,} rows and {MOST_VALUES:,} values, and this is {rows:,} "
            f"rows of {len(spec.features or ()):,} features. Use fewer, or a sample of the rows.",
        )
    return spec, notices


def analyze(table: Table, question: Question, row_numbers: Integers | None = None) -> Analysis:
    """Test whether each of the question's maps separates the classes. Raises SpecError."""
    deadline = time.perf_counter() + question.max_seconds
    summaries = [summarize(name, column) for name, column in table.items()]
    spec, left_out = plan_columns(question, summaries, row_count(table))
    examples, dropped = Examples.gather(table, spec, None, row_numbers)
    sides = _Sides(examples, _is_positive(examples, question), question)
    maps = []
    for index, asked in enumerate(question.maps):
        with _blamed_on(index):
            maps.append(sides.sized(asked))
    findings, warnings = [], [*left_out, *dropped, *sides.conflicts]
    for index, one in enumerate(maps):
        with _blamed_on(index):
            findings.append(sides.finding(one, deadline))
        warnings += _doubts(index, one, findings[-1], len(sides.distinct))
    return Analysis(findings, len(sides.distinct), warnings)


@dataclass(frozen=True)
class _Sides:
    """The rows, divided into the positive class and the rest."""

    examples: Examples
    is_positive: Mask
    question: Question

    @cached_property
    def distinct(self) -> Integers:
        return np.unique(self._firsts)

    @cached_property
    def conflicts(self) -> list[Notice]:
        clashing = self._firsts[self.is_positive != self.is_positive[self._firsts]]
        rows = self.examples.numbers[np.isin(self._firsts, clashing)]
        message = "Some rows have equal inputs and different classes, which no map can separate."
        listed = tuple(rows[:MOST_LISTED].tolist())
        return [Notice("conflicting_classes", message, None, len(rows), listed)] if listed else []

    def sized(self, asked: AnyMap) -> AnyMap:
        """Return the map with its number of centres set, or raise SpecError if it is too large."""
        inputs, rows = self._encoding.width, len(self.examples)
        most = min(MOST_DIMENSIONS, MOST_VALUES // rows)
        if isinstance(asked, Rbf) and inputs < most:
            terms = 1 + inputs * (given(asked.degree, least_degree(asked)) == 1)
            asked, count = _with_count(asked, len(self.distinct), max(1, most - terms))
            size = count + terms
        else:
            size = inputs + 1 if isinstance(asked, Rbf) else dimension(asked, inputs)
        if size > most:
            raise SpecError(
                "",
                f"This map has {min(size, 10**15):,} dimensions or more, and on {rows:,} rows the "
                f"limit is {most:,}. Use fewer features, rows or centres, or a lower degree.",
            )
        return asked

    def finding(self, one: AnyMap, deadline: float) -> Finding:
        if isinstance(one, Rbf):
            values = self._radial_values(one, deadline)
        else:
            values = fixed_values(one, self._x[self.distinct])
        (points, size), columns = values.shape, orthonormal(values)
        separable = not self.conflicts and is_separable(
            columns, self.is_positive[self.distinct], deadline
        )
        return Finding(one.type, size, columns.shape[1], separable, 2 * size, chance(points, size))

    @cached_property
    def _encoding(self) -> Encoding:
        spec = replace(self.examples.spec, scaling=given(self.question.scaling, "none"))
        rows = np.arange(len(self.examples))
        return Encoder.learn(replace(self.examples, spec=spec), rows).template.encoding

    @cached_property
    def _x(self) -> Floats:
        return self._encoding.encode(self.examples.table)

    @cached_property
    def _firsts(self) -> Integers:
        return first_equal_rows(self._x)

    def _radial_values(self, model: Rbf, deadline: float) -> Floats:
        """Return the RBF map's values, with the centres and widths that a job would choose."""
        stopping = Stopping(max_seconds=max(0.01, (deadline - time.perf_counter()) / 2))
        scaling: Scaling = given(self.question.scaling, "standard")
        spec = replace(self.examples.spec, model=model, scaling=scaling, stopping=stopping)
        sides = Categorical(self.is_positive.astype(np.int32), (False, True))
        trained = train({**self.examples.table, self.question.target: sides}, spec).model
        network = trained.members[0].network
        assert isinstance(network, RbfNetwork)
        return radial_values(network, trained.encoding.encode(self.examples.table)[self.distinct])


def _is_positive(examples: Examples, question: Question) -> Mask:
    classes = examples.classes
    assert classes is not None
    position = 0 if question.positive is None else classes.index.position(question.positive)
    if position < 0 or (question.positive is None and classes.width > 2):
        raise SpecError(
            "positive", f"Name the class to set against the rest: {listing(classes.classes)}."
        )
    return np.equal(classes.actual(examples.table), position)


def _with_count(model: Rbf, points: int, most: int) -> tuple[Rbf, int]:
    """Return the options with the number of centres filled in, and that number.

    A centre on every point separates any labels, so the default is only about 2√N.
    """
    centers = KMeansCenters() if isinstance(model.centers, AutoCenters) else model.centers
    if isinstance(centers, AllCenters):
        return model, points
    if isinstance(centers, GivenCenters):
        return model, len(centers.points)
    count = given(centers.count, min(most, points, round(2 * points**0.5)))
    return replace(model, centers=replace(centers, count=count)), count


def _doubts(index: int, one: AnyMap, finding: Finding, points: int) -> Iterator[Notice]:
    name = f"maps[{index}], {one.type},"
    if finding.separable is None:
        yield Notice("undecided", f"{name} was not decided. Raise max_seconds, or ask for less.")
    if finding.rank < min(points, finding.dimension):
        yield Notice(
            "not_general_position",
            f"Under {name} only {finding.rank:,} of {finding.dimension:,} terms are independent "
            "to working precision, so chance is too high. Categories and wide kernels cause this.",
        )
    is_fitted = isinstance(one, Rbf) and (
        one.width == "auto" or one.train_centers or isinstance(one.centers, OlsCenters)
    )
    if is_fitted and finding.separable and finding.chance < 1:
        yield Notice(
            "map_fitted_to_classes",
            f"{name} learned its widths or centres from these classes, so chance is too low. "
            "Give a width, and centres other than ols.",
        )


@contextmanager
def _blamed_on(index: int) -> Iterator[None]:
    """Re-raise an error about a job's `model` as a SpecError about the map at `index`."""
    try:
        yield
    except SpecError as error:
        within = error.field.removeprefix("model") if error.field.startswith("model") else ""
        raise SpecError(f"maps[{index}]{within}", error.message) from None
    except TrainingError as error:
        raise SpecError(f"maps[{index}]", error.message) from None

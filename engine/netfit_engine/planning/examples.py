"""The rows of a table that can be learned from, with their weights."""

from collections import ChainMap
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.common.errors import SpecError
from netfit_engine.common.notices import Notice, listing
from netfit_engine.common.options import given
from netfit_engine.common.positions import compact, distinct
from netfit_engine.defaults import ROWS_PER_RARE_ROW, USUAL_KURTOSIS
from netfit_engine.model.model import Model
from netfit_engine.planning.spec import Spec
from netfit_engine.preprocess.rows import LazyInputs, Rows
from netfit_engine.preprocess.targets import ClassTarget, Targets
from netfit_engine.preprocess.transforms import Angle
from netfit_engine.table.columns import (
    Categorical,
    Column,
    Label,
    Table,
    TablePart,
    as_categorical,
    as_numbers,
    is_missing,
    row_count,
)
from netfit_engine.table.frames import Frame, as_table, holds_booleans
from netfit_engine.validation.duplicates import repeated_rows
from netfit_engine.validation.splits import PARTS, ByGroup, ByTime, Partition, RowOrder

# The inputs decide which rows repeat only if they leave under this share of the distinct rows.
MOST_UNCOPIED = 0.8


@dataclass(frozen=True)
class Examples:
    """`positions` are the rows' places in the user's table, and `numbers` their names there.

    `weights` are the user's row weights; class weights shape training but not the scores.
    """

    spec: Spec
    table: Table
    positions: Integers
    numbers: Integers
    weights: Floats | None
    classes: ClassTarget | None
    table_rows: int

    @classmethod
    def gather(
        cls, table: Table, spec: Spec, parent: Model | None, row_numbers: Integers | None
    ) -> tuple["Examples", list[Notice]]:
        table = {name: table[name] for name in spec.columns}
        _check_finite(table)
        positions = compact(np.arange(row_count(table)))
        weights = None if spec.sample_weight is None else as_numbers(table[spec.sample_weight])
        numbers = positions if row_numbers is None else row_numbers
        examples, notices = cls(spec, table, positions, numbers, weights, None, len(positions)), []

        unusable = np.logical_or.reduce([is_missing(table[name]) for name in spec.targets])
        if unusable.any():
            message = (
                f"{unusable.sum():,} of the rows have no {listing(spec.targets)} to learn from."
            )
            notice = Notice.about_rows("rows_dropped", message, spec.targets[0], unusable)
            notices.append(replace(notice, rows=tuple(numbers[list(notice.rows or ())].tolist())))
        if weights is not None:
            unusable |= weights == 0
        if unusable.any():
            examples = examples.part(positions[~unusable])
        if len(examples) < 2:
            raise SpecError("target", "Training needs at least 2 rows with a target and a weight.")
        if spec.task == "classification":
            classes = examples._learn_classes(parent)
            _check_named_classes(spec, classes)
            examples = replace(examples, classes=classes)
        return examples, notices

    def __len__(self) -> int:
        return len(self.positions)

    def part(self, rows: Integers) -> "Examples":
        return replace(
            self,
            table=TablePart(self.table, rows),
            positions=self.positions[rows],
            numbers=self.numbers[rows],
            weights=None if self.weights is None else self.weights[rows],
        )

    @cached_property
    def groups(self) -> Integers | None:
        """For each row, a number that it shares with those that must be in the same part."""
        split = self.spec.split
        if isinstance(split.by, ByGroup):
            return as_categorical(self.table[split.by.group]).codes + 1
        if isinstance(split.by, ByTime):
            # A row with no time counts as the earliest, so that it is learned from.
            times = np.nan_to_num(as_numbers(self.table[split.by.time]), nan=-np.inf)
            return np.unique(times, return_inverse=True)[1]
        if split.by == "order" or split.repeats == "apart":
            return None
        features = self.spec.features or ()
        if not (compared := given(split.repeats_in, None)):
            return self._repeats_in(features)
        # Rows that share one value alone are no copies, unless they share their targets too.
        of_inputs = self._repeats_in(features + self.spec.targets * (len(features) == 1))
        repeats = self._repeats_in(compared)
        # Copies may differ in a column that is no input, and must stay together all the same.
        kinds = len(self) if repeats is None else repeats.max()
        are_copied = of_inputs is not None and of_inputs.max() < MOST_UNCOPIED * kinds
        return of_inputs if are_copied else repeats

    @cached_property
    def units(self) -> Integers:
        """For each row, a number that it shares only with other rows of its subject."""
        if not isinstance(self.spec.split.by, ByGroup) or self.groups is None:
            return compact(np.arange(len(self)))
        return self.groups

    @cached_property
    def independent_share(self) -> float:
        """How much these rows tell of a model's error, beside as many ordinary ones.

        It is less if they come in groups, if a class is rare, or if a few targets are huge.
        """
        if self.classes is not None:
            worth = ROWS_PER_RARE_ROW * (
                1 - np.bincount(self.classes.actual(self.table)).max() / len(self)
            )
        else:
            worth = USUAL_KURTOSIS / max(_kurtosis(self.table[name]) for name in self.spec.targets)
        return float(np.clip(worth, 1 / len(self), len(distinct(self.units)) / len(self)))

    def with_columns(self, columns: dict[str, Column]) -> "Examples":
        """Return the same examples with these columns in place of their own."""
        return replace(self, table=ChainMap(columns, cast(Any, self.table))) if columns else self

    def at_random(self) -> "Examples":
        """Return the same examples under a random split."""
        return replace(self, spec=replace(self.spec, split=replace(self.spec.split, by="random")))

    def row_order(self) -> RowOrder:
        by, random, groups = (
            self.spec.split.by,
            np.random.default_rng([self.spec.seed, 0]),
            self.groups,
        )
        if by == "order":
            return RowOrder.in_order(len(self))
        if groups is not None and not self.spec.split.is_random:
            return (
                RowOrder.grouped(groups, random)
                if isinstance(by, ByGroup)
                else RowOrder.by_place(groups)
            )
        classes = (
            np.zeros(len(self), np.intp)
            if self.classes is None
            else self.classes.actual(self.table)
        )
        order = RowOrder.shuffled(classes, random)
        if groups is None:
            return order
        # Each repeat follows the first row of its kind, and all other rows stay where they were.
        return RowOrder.by_place(
            np.argsort(order.rows)[np.unique(groups, return_index=True)[1]][groups]
        )

    def parts(self, partition: Partition) -> Integers:
        """For each row of the user's table, its position in PARTS, or -1 if it was left out."""
        parts = np.full(self.table_rows, -1, dtype=np.int8)
        for code, part in enumerate(PARTS):
            parts[self.positions[getattr(partition, part)]] = code
        return parts

    def rows(self, inputs: Floats | LazyInputs, targets: Targets) -> Rows:
        y, weights = targets.encode(self.table), self.weights
        if self.classes is not None and self.spec.class_weight is not None:
            row_weights = np.ones(len(self)) if weights is None else weights
            weights = row_weights * (y @ self._class_weights(self.classes, row_weights @ y))
        if weights is not None:
            weights = weights / weights.mean()
        return Rows(inputs, np.asfortranarray(y), weights, self.numbers)

    def _repeats_in(self, names: Sequence[str]) -> Integers | None:
        targets = [self.table[name] for name in self.spec.targets]
        return repeated_rows([self.table[name] for name in names], targets)

    def _learn_classes(self, parent: Model | None) -> ClassTarget:
        name = self.spec.targets[0]
        own = ClassTarget.learn(name, self.table[name])
        if parent is None or not isinstance(parent.output, ClassTarget):
            if own.width < 2:
                raise SpecError("target", "The rows that have a weight are all of one class.")
            return own
        if new := [label for label in own.classes if parent.output.index.position(label) < 0]:
            raise SpecError(
                "init_from", f"That model lacks the class {listing(new)}. Leave init_from out."
            )
        return parent.output

    def _class_weights(self, classes: ClassTarget, totals: Floats) -> Floats:
        if not isinstance(self.spec.class_weight, dict):
            return 1 / np.where(totals > 0, totals, 1)
        weights = np.ones(classes.width)
        for label, weight in self.spec.class_weight.items():
            weights[classes.index.position(label)] = weight
        return weights


def table_for(
    spec: Spec, frame: Frame, parent: Model | None, clocks: dict[str, float] | None = None
) -> Table:
    """Return the frame in the engine's own form, with labels wherever the job expects them."""
    labels = {*spec.categorical, *(parent.label_columns if parent else ())}
    if isinstance(spec.target, str) and spec.task != "regression":
        is_labels = spec.task == "classification" or holds_booleans(frame, spec.target)
        labels |= {spec.target} if is_labels else set()
    labels |= set(spec.forecast.series if spec.forecast else ())
    if isinstance(spec.split.by, ByGroup):
        labels.add(spec.split.by.group)
    table = dict(as_table(frame, labels=labels, clocks=clocks))
    for name in list(table):
        if spec.targets == component_names(name) and spec.targets[0] not in table:
            angles = as_numbers(table[name])
            table |= zip(spec.targets, Angle.fit(angles).components(angles).T, strict=True)
    return table


def component_names(angle: str) -> tuple[str, str]:
    """Return the targets that a job names to learn the cosine and the sine of a column."""
    return f"{angle} (cosine)", f"{angle} (sine)"


@np.errstate(all="ignore")
def _kurtosis(column: Column) -> float:
    values = as_numbers(column)
    return float(np.fmax(np.mean(np.square(np.square((values - values.mean()) / values.std()))), 1))


def _check_named_classes(spec: Spec, classes: ClassTarget) -> None:
    named: dict[str, list[Label]] = {
        "class_weight": list(spec.class_weight) if isinstance(spec.class_weight, dict) else [],
        "decision.positive": [spec.decision.positive] if spec.decision else [],
    }
    for field, labels in named.items():
        if unknown := [label for label in labels if classes.index.position(label) < 0]:
            raise SpecError(
                field, f"There is no class {listing(unknown)}. They are {listing(classes.classes)}."
            )


def _check_finite(table: Table) -> None:
    for name, column in table.items():
        if (
            not isinstance(column, Categorical)
            and column.dtype.kind == "f"
            and np.isinf(column).any()
        ):
            raise SpecError(
                "features", f"{listing([name])} holds an infinity. Use NaN for missing."
            )

"""Finds a column that names the subject of each row, such as a patient with several visits.

Rows of one subject err alike, so a random split scores a model on subjects that it has seen. A town
has an effect too, but new rows come from the same towns. What tells them apart is how the rows were
gathered: subjects are many and small, or their rows come as a bundle that shares attributes.
"""

import re
from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats, Integers
from netfit_engine.defaults import LEAST_GROUP_EFFECT, MOST_SMOOTHNESS
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.additive import (
    Effect,
    affordable_rows,
    residuals_without,
    standard_targets,
)
from netfit_engine.preparation.numbering import could_be_codes, whole_numbers
from netfit_engine.table.columns import Categorical, Column, as_numbers, type_of

# Where the rows leave it open, a column's name may say that it holds subjects, or places and kinds.
_OF_SUBJECTS = re.compile(
    r"(^|[\W_])(id|(subject|patient|participant|person|customer|client|user|student|child|animal"
    r"|specimen)[\W_]*(id|no|nr|number)?)$"
)
_OF_KINDS = re.compile(
    r"(^|[\W_])((zip|post|postal)[\W_]*(code)?|town|city|suburb|county|country|region|district"
    r"|state|store|shop|occupation|brand|category)([\W_]*(id|code|name|no))?$"
)
# The fewest subjects: if a name or an attribute shows them, and if only their sizes do.
FEWEST, FEWEST_BY_SIZE = 10, 50
# Subjects are many and small if their number is this many times the size of a row's own.
MANY = 10
# Sizes are even if their deviation is below this share of their mean.
EVEN = 0.75
# If more rows than this share are alone of their label, a random split meets many new labels. A
# name or an attribute that shows subjects allows the second share.
MOST_ALONE, MOST_ALONE_OF_SHOWN = 0.15, 0.5
MOST_TESTED, SAMPLED_GROUPS = 20, 200


@dataclass(frozen=True)
class Subjects:
    """The `column` that names them, their `count`, and whether each has a single target.

    They `are_series` if they are few and long, as the products of a forecast are.
    """

    column: str
    count: int
    fixes_target: bool
    are_series: bool


@dataclass(frozen=True)
class _Grouping:
    """Each row's group by one column, numbered in the order of its values, and how they lie."""

    name: str
    groups: Integers
    sizes: Integers
    is_number: bool
    could_be_codes: bool

    @classmethod
    def of(cls, name: str, column: Column, *, is_labels: bool) -> "_Grouping | None":
        """Return None if the column cannot name subjects, whatever the other columns hold."""
        values = column.codes if isinstance(column, Categorical) else whole_numbers(column)
        if values is None and _is_named(_OF_SUBJECTS, name) and type_of(column) == "numeric":
            values = as_numbers(column)
        if values is None or _is_named(_OF_KINDS, name) or np.mean(~(values >= 0)) > MOST_ALONE:
            return None
        distinct, groups, sizes = np.unique(values, return_inverse=True, return_counts=True)
        if len(sizes) < FEWEST:
            return None
        is_number = not (is_labels or isinstance(column, Categorical))
        are_codes = not is_number or could_be_codes(as_numbers(distinct[distinct >= 0]))
        own = cls(name, groups, sizes, is_number, are_codes)
        is_shaped = (
            own.is_named or own.are_adjacent or (are_codes and (own.are_many or own.are_even))
        )
        return own if is_shaped and own.share_alone < MOST_ALONE_OF_SHOWN else None

    @property
    def is_named(self) -> bool:
        return _is_named(_OF_SUBJECTS, self.name)

    @property
    def share_alone(self) -> float:
        return np.count_nonzero(self.sizes == 1) / len(self.groups)

    @property
    def are_many(self) -> bool:
        return bool(len(self.sizes) >= MANY * np.average(self.sizes, weights=self.sizes))

    @property
    def are_even(self) -> bool:
        return bool(self.sizes.std() < EVEN * self.sizes.mean())

    @property
    def are_adjacent(self) -> bool:
        return bool(np.count_nonzero(np.diff(self.groups)) < 1.2 * len(self.sizes))

    @property
    def shows_subjects_alone(self) -> bool:
        """Labels that were drawn row by row would be neither adjacent nor equal in number."""
        is_bundled = self.are_adjacent or self.sizes.var() < self.sizes.mean() / 4
        is_shaped = (self.are_many or is_bundled) and len(self.sizes) >= FEWEST_BY_SIZE
        return is_shaped and self.could_be_codes and self.share_alone < MOST_ALONE


def find_subjects(examples: Examples) -> Subjects | None:
    """Of several such columns, as children and their schools are, the finest is returned."""
    spec = examples.spec
    taken = {*spec.targets, spec.sample_weight, spec.split.column, *(spec.monotone or ())}
    found = [
        grouping
        for name in spec.columns
        # Labels whose words predict the target describe kinds of things.
        if name not in taken and (spec.treatment(name) != "text" or _is_named(_OF_SUBJECTS, name))
        if (
            grouping := _Grouping.of(name, examples.table[name], is_labels=name in spec.categorical)
        )
    ]
    # An id comes before an attribute that happens to tell the subjects apart too.
    found.sort(key=lambda one: (-len(one.sizes), not one.is_named, one.is_number))
    each = (_as_subjects(examples, grouping) for grouping in found[:MOST_TESTED])
    return next(filter(None, each), None)


def _is_named(pattern: re.Pattern[str], name: str) -> bool:
    return bool(pattern.search(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name[-100:]).lower()))


def _as_subjects(examples: Examples, grouping: _Grouping) -> Subjects | None:
    rows, spec = _whole_groups(grouping.groups, affordable_rows(examples)), examples.spec
    rows = rows[np.argsort(grouping.groups[rows], kind="stable")]
    part, groups = examples.part(rows), grouping.groups[rows]
    fixed = {name for name in spec.columns if _is_fixed_by(groups, part.table[name])}
    has_attributes = bool(fixed - {grouping.name, *spec.targets})
    if not (grouping.is_named or has_attributes or grouping.shows_subjects_alone):
        return None
    plain = Effect.of(groups, standard_targets(part))
    own = Effect.of(groups, residuals_without(part, fixed | {grouping.name}))
    # An amount has an effect as well, but one that changes gradually with its value.
    is_smooth = max(plain.smoothness, own.smoothness) > MOST_SMOOTHNESS
    fixes_target = set(spec.targets) <= fixed
    if grouping.is_number and is_smooth and not grouping.is_named:
        return None
    if not (own.share > LEAST_GROUP_EFFECT or fixes_target):
        return None
    are_series = not (grouping.is_named or grouping.are_many or fixes_target)
    return Subjects(grouping.name, len(grouping.sizes), fixes_target, are_series)


def _whole_groups(groups: Integers, most: int) -> Integers:
    """Return about `most` rows: some groups, or if they are few, a part of each."""
    count, random = int(groups.max()) + 1, np.random.default_rng(0)
    kept = max(int(count * most / len(groups)), min(count, SAMPLED_GROUPS))
    rows = np.flatnonzero(random.permutation(count)[groups] < kept)
    return np.sort(random.permutation(rows)[: 2 * most])


def _is_fixed_by(groups: Integers, column: Column) -> bool:
    """Return whether the column varies between the groups, and all but never within one.

    The rows are in the order of their groups.
    """
    values: Floats = column.codes * 1.0 if isinstance(column, Categorical) else as_numbers(column)
    values = np.nan_to_num(values, nan=np.inf)
    changes, is_within = values[1:] != values[:-1], np.diff(groups) == 0
    by_chance = np.mean(values != np.random.default_rng(0).permutation(values))
    return bool(by_chance > 0.05 and changes[is_within].sum() <= 0.02 * by_chance * is_within.sum())

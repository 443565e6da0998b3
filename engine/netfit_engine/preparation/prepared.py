"""All that is settled about a table before any network trains: its parts and its treatments."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from netfit_engine.common.arrays import Integers, Mask
from netfit_engine.common.notices import Notice
from netfit_engine.common.positions import union
from netfit_engine.common.resources import Cores
from netfit_engine.model.model import Model
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.spec import Spec
from netfit_engine.preparation.choices import choose_treatments
from netfit_engine.preparation.evidence import choose_scales
from netfit_engine.preparation.outlying import (
    outliers_notice,
    outlying_rows,
    rows_without_logarithm,
)
from netfit_engine.preparation.unseen_categories import unseen_category_warnings
from netfit_engine.preprocess.treatments import Treatment
from netfit_engine.table.columns import Table, as_numbers
from netfit_engine.validation.splits import Partition, RowOrder


@dataclass(frozen=True)
class Prepared:
    """The examples' spec has its treatments filled in. `usable` rows may be learned and scored.

    `optimistic_in` names a date along which a random split gives too good a score, if there is one.
    """

    examples: Examples
    order: RowOrder
    partition: Partition
    usable: Mask
    warnings: tuple[Notice, ...]
    optimistic_in: str | None

    @classmethod
    def of(
        cls,
        table: Table,
        spec: Spec,
        parent: Model | None,
        row_numbers: Integers | None,
        cores: Cores = Cores(),  # noqa: B008
        *,
        by_evidence: bool = False,
    ) -> "Prepared":
        """`by_evidence` lets a Gaussian process choose the scales of the columns."""
        examples, notices = Examples.gather(table, spec, parent, row_numbers)
        order = examples.row_order()
        whole = order.divide(spec.split)

        def leaving_out(outlying: dict[str, Mask]) -> "Prepared":
            usable = ~np.logical_or.reduce([np.zeros(len(examples), bool), *outlying.values()])
            partition, treated, optimistic = whole.only(usable), examples, None
            found = [outliers_notice(examples, name, rows) for name, rows in outlying.items()]
            if parent is not None:
                found += unseen_category_warnings(parent, examples)
            elif spec.scaling == "auto":
                chosen, of_choices, optimistic = _with_treatments(
                    examples, partition, cores, by_evidence=by_evidence
                )
                transforms = dict(chosen.transforms or {})
                transforms |= {n: "drop_markers" for n in outlying if transforms[n] == "none"}
                treated = replace(examples, spec=replace(chosen, transforms=transforms))
                found += of_choices
            return cls(treated, order, partition, usable, (*notices, *found), optimistic)

        learned = whole.learning if spec.mixes and parent is None else whole.train
        far = outlying_rows(examples, learned)
        # These are left out only where that wins the others a logarithm.
        low = rows_without_logarithm(examples, learned, parent)
        while True:
            prepared = leaving_out(far | {n: rows | far.get(n, False) for n, rows in low.items()})
            treatment = prepared.examples.spec.treatment
            if parent is not None or all(treatment(name) == "log" for name in low):
                return prepared
            low = {name: rows for name, rows in low.items() if treatment(name) == "log"}

    @cached_property
    def for_folds(self) -> tuple[Examples, RowOrder]:
        """The examples and the order by which candidates are compared.

        Later rows are the right ones to score on, but too few and too alike to choose by.
        """
        if not self.examples.spec.split.is_ordered:
            return self.examples, self.order
        return (examples := self.examples.at_random()), examples.row_order()

    @property
    def folds(self) -> list[Partition]:
        return [fold.only(self.usable) for fold in self.order.folds(self.examples.spec.split)]

    @property
    def everything(self) -> Partition:
        rows = np.flatnonzero(self.usable)
        return Partition(rows, rows[:0], rows[:0])


def _with_treatments(
    examples: Examples, partition: Partition, cores: Cores, *, by_evidence: bool
) -> tuple[Spec, list[Notice], str | None]:
    spec = examples.spec
    # A column that is named needs no pilot.
    plain: dict[str, Treatment] = dict.fromkeys(spec.warps or (), "none")
    plain |= dict.fromkeys(spec.targets if by_evidence else (), "none")
    settled = replace(examples, spec=replace(spec, transforms=plain | (spec.transforms or {})))
    if spec.mixes:
        partition = Partition(partition.learning, partition.learning[:0], partition.test)
    transforms, notices, date = choose_treatments(
        settled, partition, cores, by_evidence=by_evidence
    )
    if not by_evidence:
        return replace(spec, transforms=transforms), notices, date
    # A held-out target with no logarithm would have the finished spec refused.
    rows = union(partition.learning, partition.test)
    fixed = {
        n: transforms[n] for n in spec.targets if as_numbers(examples.table[n])[rows].min() <= 0
    }
    settled = replace(examples, spec=replace(spec, transforms=fixed | (spec.transforms or {})))
    return choose_scales(settled, partition.train, transforms), notices, date

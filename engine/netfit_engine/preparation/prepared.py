"""All that is settled about a table before any network trains: its parts and its treatments."""

from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Integers, Mask
from netfit_engine.common.notices import Notice
from netfit_engine.model.model import Model
from netfit_engine.optimize.run import Run
from netfit_engine.planning.examples import Examples
from netfit_engine.planning.process import trains_process
from netfit_engine.planning.spec import Spec
from netfit_engine.preparation.choices import choose_treatments
from netfit_engine.preparation.cores import ONE_CORE, Cores
from netfit_engine.preparation.log_scales import choose_logs
from netfit_engine.preparation.outlying import far_rows, outliers_notice, rows_without_logarithm
from netfit_engine.preparation.unseen_categories import unseen_category_warnings
from netfit_engine.preprocess.treatments import Treatment
from netfit_engine.table.columns import Table
from netfit_engine.validation.splits import Partition, RowOrder


@dataclass(frozen=True)
class Prepared:
    """The examples' spec has its treatments filled in. `usable` rows may be learned and scored."""

    examples: Examples
    order: RowOrder
    partition: Partition
    usable: Mask
    warnings: tuple[Notice, ...]

    @classmethod
    def of(
        cls,
        table: Table,
        spec: Spec,
        parent: Model | None,
        row_numbers: Integers | None,
        run: Run | None = None,
        cores: Cores = ONE_CORE,
    ) -> "Prepared":
        examples, notices = Examples.gather(table, spec, parent, row_numbers)
        order = examples.row_order()
        whole = order.divide(spec.split)

        def leaving_out(outlying: dict[str, Mask]) -> "Prepared":
            usable = ~np.logical_or.reduce([np.zeros(len(examples), bool), *outlying.values()])
            partition, treated = whole.only(usable), examples
            found = [outliers_notice(examples, name, rows) for name, rows in outlying.items()]
            if parent is not None:
                found += unseen_category_warnings(parent, examples)
            elif spec.scaling == "auto":
                transforms, of_choices = _treatments(examples, partition, run or Run(), cores)
                transforms |= {name: "trim" for name in outlying if transforms[name] == "none"}
                treated = replace(examples, spec=replace(spec, transforms=transforms))
                found += of_choices
            return cls(treated, order, partition, usable, (*notices, *found))

        far = far_rows(examples, whole.train)
        # These are left out only where that wins the others a logarithm.
        low = rows_without_logarithm(examples, whole.train, parent)
        while True:
            prepared = leaving_out(far | {n: rows | far.get(n, False) for n, rows in low.items()})
            treatment = prepared.examples.spec.treatment
            if parent is not None or all(treatment(name) == "log" for name in low):
                return prepared
            low = {name: rows for name, rows in low.items() if treatment(name) == "log"}

    @property
    def folds(self) -> list[Partition]:
        return [fold.only(self.usable) for fold in self.order.folds(self.examples.spec.split)]

    @property
    def everything(self) -> Partition:
        rows = np.flatnonzero(self.usable)
        return Partition(rows, rows[:0], rows[:0])


def _treatments(
    examples: Examples, partition: Partition, run: Run, cores: Cores
) -> tuple[dict[str, Treatment], list[Notice]]:
    spec, by_evidence = examples.spec, trains_process(examples.spec)
    # Named, they need no pilot.
    plain: dict[str, Treatment] = dict.fromkeys(spec.targets if by_evidence else (), "none")
    settled = replace(spec, transforms=plain | (spec.transforms or {}))
    usual, notices = choose_treatments(replace(examples, spec=settled), partition, cores)
    return choose_logs(examples, partition, usual, run) if by_evidence else usual, notices

"""All that is settled about a table before any network trains: its parts and its treatments."""

from dataclasses import dataclass, replace

import numpy as np

from netfit_engine.common.arrays import Integers, Mask
from netfit_engine.common.notices import MOST_LISTED, Notice, listing
from netfit_engine.data.outliers import MOST_SHARE, inlier_range
from netfit_engine.data.table import Table, as_numbers
from netfit_engine.data.treatments import Treatment
from netfit_engine.model.model import Model
from netfit_engine.optimize.run import Run
from netfit_engine.training.choices import choose_treatments
from netfit_engine.training.cores import ONE_CORE, Cores
from netfit_engine.training.examples import Examples
from netfit_engine.training.log_scales import choose_logs
from netfit_engine.training.process_planning import trains_process
from netfit_engine.training.spec import Spec
from netfit_engine.training.splits import Partition, RowOrder
from netfit_engine.training.unseen_categories import unseen_category_warnings

# A target is left out if it lies this many times the others' range away from them.
TARGET_GAP = 8.0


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
        partition = order.divide(spec.split)
        outlying = _outlying_targets(examples, partition.train)
        usable = ~np.logical_or.reduce([np.zeros(len(examples), bool), *outlying.values()])
        partition = partition.only(usable)
        notices += [_outliers_notice(examples, name, rows) for name, rows in outlying.items()]
        if spec.scaling == "auto" and parent is None:
            transforms, found = _treatments(examples, partition, run or Run(), cores)
            transforms |= {name: "trim" for name in outlying if transforms[name] == "none"}
            examples = replace(examples, spec=replace(spec, transforms=transforms))
            notices += found
        notices += unseen_category_warnings(parent, examples) if parent else []
        return cls(examples, order, partition, usable, tuple(notices))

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
    return choose_logs(examples, partition.train, usual, run) if by_evidence else usual, notices


def _outlying_targets(examples: Examples, train: Integers) -> dict[str, Mask]:
    spec, found = examples.spec, {}
    for name in () if examples.classes else spec.targets:
        named = (spec.transforms or {}).get(name)
        if named == "trim" or (named != "none" and spec.scaling == "auto"):
            y = as_numbers(examples.table[name])
            low, high = inlier_range(y[train], TARGET_GAP)
            is_outlying = (y < low) | (y > high)
            # So many are no slips, but later rows of a growing table, or a part unlike the others.
            if 0 < np.count_nonzero(is_outlying) <= max(3, MOST_SHARE * len(y)):
                found[name] = is_outlying
    return found


def _outliers_notice(examples: Examples, name: str, is_outlying: Mask) -> Notice:
    rows, values = examples.numbers[is_outlying], as_numbers(examples.table[name])[is_outlying]
    sizes = ", ".join(f"{value:g}" for value in np.unique(values)[:MOST_LISTED])
    message = (
        f"Rows {', '.join(map(str, rows[:MOST_LISTED]))} have a {listing([name])} far from all "
        f"others ({sizes}), and were left out of training and the scores. If it is real, give the "
        "column the transform none."
    )
    return Notice("outlying_targets", message, name, len(rows), tuple(rows[:MOST_LISTED].tolist()))

"""Under `scaling: auto`, lets a Gaussian process's evidence choose the columns that take a log."""

from dataclasses import replace
from typing import cast

import numpy as np

from netfit_engine.families.base import LogChoice
from netfit_engine.families.registry import FAMILIES, PROCESS_BLEND
from netfit_engine.optimize.run import Run
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.encoder import Encoder
from netfit_engine.preprocess.targets import NumericTargets
from netfit_engine.preprocess.treatments import Treatment
from netfit_engine.table.columns import as_numbers, type_of
from netfit_engine.validation.splits import Partition

# Over a narrower range than this ratio, a logarithm is all but a straight line.
LEAST_RATIO = 1.1
FEWEST_ROWS = 8


def choose_logs(
    examples: Examples, partition: Partition, usual: dict[str, Treatment], run: Run
) -> dict[str, Treatment]:
    """`usual` has every column's treatment. Those that the spec names stay as they are."""
    spec, train = examples.spec, partition.train
    offered = [
        name
        for name, treatment in usual.items()
        if name not in (spec.transforms or {})
        and treatment in ("none", "log")
        and _can_take_log(examples, name, partition)
    ]
    if not offered or len(train) < FEWEST_ROWS:
        return usual
    both: tuple[Treatment, ...] = ("none", "log")
    specs = (replace(spec, transforms=usual | dict.fromkeys(offered, one)) for one in both)
    plain, logged = (Encoder.learn(replace(examples, spec=one), train) for one in specs)
    encoding = plain.template.encoding
    choice = LogChoice(
        encoding,
        plain.rows(train),
        logged.rows(train),
        np.array([name in offered for name in encoding.names]),
        np.array([name in offered for name in spec.targets]),
        cast(NumericTargets, plain.template.output),
        cast(NumericTargets, logged.template.output),
    )
    inputs, targets = FAMILIES[PROCESS_BLEND[0].type].choose_logs(choice, run)
    is_log = dict(zip((*encoding.names, *spec.targets), (*inputs, *targets), strict=True))
    return usual | {name: "log" if is_log[name] else "none" for name in offered}


def _can_take_log(examples: Examples, name: str, partition: Partition) -> bool:
    """Held-out rows must be positive too, or the finished spec would be refused."""
    column = examples.table[name]
    if type_of(column) != "numeric":
        return False
    values, train = as_numbers(column), partition.train
    is_target = name in examples.spec.targets
    used = values[np.r_[train, partition.validation, partition.test]] if is_target else values
    seen = np.unique(values[train][~np.isnan(values[train])])
    return len(seen) > 2 and not (used <= 0).any() and seen[-1] / LEAST_RATIO > seen[0]

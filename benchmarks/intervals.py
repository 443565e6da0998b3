"""How often prediction intervals hold rows that the model never saw."""

from collections.abc import Sequence

import numpy as np

from benchmarks.harness.data import TARGETS, standard_split
from benchmarks.harness.page import table
from netfit_engine import Spec, train
from netfit_engine.common.arrays import Floats

PROBABILITIES = (0.5, 0.8, 0.9, 0.95)
METHOD = """## Prediction intervals

The share of unseen rows that lie within their interval, averaged over {splits} standard splits.
On each split a model is trained with the defaults on the 90%, of which it holds out its own test
rows to calibrate, and is then asked about the other 10%. The last two columns are of the 90%
interval; its half width is in the target's units."""


def measure(tables: Sequence[str] = ("concrete", "power_plant"), splits: int = 20) -> str:
    header = [
        "Data",
        *(f"Asked for {p:.0%}" for p in PROBABILITIES),
        "Range of splits",
        "Half width",
    ]
    rows = (_row(name, splits) for name in tables)
    return f"{METHOD.format(splits=splits)}\n\n{table(header, rows)}"


def _row(name: str, splits: int) -> list[str]:
    coverages, half_widths = np.array([_split(name, index) for index in range(splits)]).T
    at_90 = PROBABILITIES.index(0.9)
    return [
        name,
        *(f"{mean:.1%}" for mean in coverages.mean(axis=1)),
        f"{coverages[at_90].min():.0%} to {coverages[at_90].max():.0%}",
        f"{half_widths[at_90].mean():.2f}",
    ]


def _split(name: str, index: int) -> Floats:
    """For each probability, the coverage and the half width."""
    seen, unseen = standard_split(name, index)
    model = train(seen, Spec(target=TARGETS[name], seed=index)).model
    truth, found = unseen[TARGETS[name]][:, None], []
    for probability in PROBABILITIES:
        answer = model.predict(unseen, interval=probability)
        assert answer.lower is not None
        assert answer.upper is not None
        is_held = (answer.lower <= truth) & (truth <= answer.upper)
        found.append([is_held.mean(), (answer.upper - answer.values).mean()])
    return np.array(found)

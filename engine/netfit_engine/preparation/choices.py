"""Chooses each column's treatment under `scaling: auto`, from the training rows alone."""

from functools import partial

import numpy as np

from netfit_engine.common.notices import Notice, listing
from netfit_engine.common.resources import Cores
from netfit_engine.defaults import (
    MOST_LOG_ERROR,
    MOST_LOG_SHARE,
    SPARES_LARGE,
    WIDE_SPAN,
)
from netfit_engine.objective.losses import LOG_LINKED
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.chronology import choose_for_dates
from netfit_engine.preparation.pilot import Pilot
from netfit_engine.preprocess.effects import binned, spread_of_means
from netfit_engine.preprocess.outliers import VAST_SPAN
from netfit_engine.preprocess.treatments import (
    MOST_ONE_HOT,
    Treatment,
    default_treatment,
    straight_treatment,
)
from netfit_engine.table.columns import as_numbers, summarize, type_of
from netfit_engine.validation.paired import LogRatio
from netfit_engine.validation.splits import Partition

# With fewer rows, a pilot's errors are too noisy to choose by.
FEWEST_FOR_PILOT = 20
# Skewed inputs stay linear if transforming them significantly raises a pilot's loss by this factor.
DISTORTED = 1.1
# A nearly constant input is kept if the target's means over its bins vary this many times as much
# as sampling error explains.
INFORMATIVE = 4.0


def choose_treatments(
    examples: Examples, partition: Partition, cores: Cores, *, by_evidence: bool
) -> tuple[dict[str, Treatment], list[Notice], str | None]:
    """Return a treatment for every input and numeric target, any notices, and a date to split by.

    Treatments that the spec names are kept. `by_evidence` means that a Gaussian process will choose
    the scales of the columns, so no pilot tests whether skewed inputs should stay linear.
    """
    spec, train = examples.spec, partition.train
    part, named = examples.part(train), spec.transforms or {}
    chosen = plain_treatments(part)
    shuffled = Pilot.on(examples, np.random.default_rng(1).permutation(train))
    if len(train) >= FEWEST_FOR_PILOT:
        # A single validation row without a logarithm would dominate early stopping.
        chosen |= {
            name: treatment
            for name, treatment in _log_targets(shuffled, part, chosen, cores).items()
            if (as_numbers(examples.table[name])[partition.validation] > 0).all()
        }
        if spec.mixes and not by_evidence:
            chosen |= _straight_inputs(shuffled, part, chosen, cores)
    notices = [
        _ignored(name) for name in chosen if chosen[name] == "constant" and name not in named
    ]
    chosen, optimistic = choose_for_dates(shuffled, train, chosen, cores)
    return chosen, notices, optimistic


def plain_treatments(part: Examples) -> dict[str, Treatment]:
    """Return the treatments that the spec names or that each column's own spread suggests."""
    spec, named = part.spec, part.spec.transforms or {}
    chosen = {n: named.get(n) or _input_treatment(part, n) for n in spec.features or ()}
    return chosen | {n: named.get(n, "none") for n in (() if part.classes else spec.targets)}


def _input_treatment(part: Examples, name: str) -> Treatment:
    column, kind = part.table[name], type_of(part.table[name])
    if kind == "categorical" or name in part.spec.categorical:
        return "effects" if summarize(name, column).distinct > MOST_ONE_HOT else "one_hot"
    if kind != "numeric":
        return "cycles" if kind == "time" else "clip"
    values = as_numbers(column)
    treatment = default_treatment(values[~np.isnan(values)])
    if treatment == "constant":
        numbers = [as_numbers(part.table[t]) for t in part.spec.targets if not part.classes]
        y = part.classes.encode(part.table) if part.classes else np.column_stack(numbers)
        return "clip" if spread_of_means(binned(values) // 4, y) > INFORMATIVE else treatment
    return treatment


def _straight_inputs(
    pilot: Pilot, part: Examples, chosen: dict[str, Treatment], cores: Cores
) -> dict[str, Treatment]:
    """Return linear treatments for the transformed inputs, if a pilot does better with those.

    All are reverted or none, since quantities in one unit may act through their differences.
    """
    straight: dict[str, Treatment] = {}
    for name in part.spec.features or ():
        if chosen[name] in ("log", "asinh") and name not in (part.spec.transforms or {}):
            values = as_numbers(part.table[name])
            straight[name] = straight_treatment(values[~np.isnan(values)])
    if not straight:
        return {}
    works = [partial(pilot.errors, one) for one in (chosen, chosen | straight)]
    reshaped, plain = (np.square(one.residuals).sum(axis=1) for one in cores.each(works, len(part)))
    return straight if LogRatio.of(reshaped, plain).exceeds(DISTORTED) else {}


def _log_targets(
    pilot: Pilot, part: Examples, chosen: dict[str, Treatment], cores: Cores
) -> dict[str, Treatment]:
    """Return `log` for the targets whose errors are likelier to have constant variance in logs.

    The likelihoods are compared as by Box and Cox (1964).
    """
    spec = part.spec
    if part.classes or spec.loss in LOG_LINKED:
        return {}
    values = {name: as_numbers(part.table[name]) for name in spec.targets}
    named = spec.transforms or {}
    values = {name: y for name, y in values.items() if name not in named and y.min() > 0}
    spans = {name: np.divide(*np.quantile(y, [0.99, 0.01])) for name, y in values.items()}
    logged: dict[str, Treatment] = {name: "log" for name in spans if spans[name] > WIDE_SPAN}
    if not logged:
        return {}
    works = [partial(pilot.errors, one) for one in (chosen, chosen | logged)]
    plain, of_log = cores.each(works, len(part))

    def is_better(name: str) -> bool:
        k, logs = spec.targets.index(name), np.log(values[name])
        as_likely = plain.costs[k] / np.exp(2 * (logs.mean() - np.log(pilot.units[k])))
        is_likelier = of_log.costs[k] < min(MOST_LOG_ERROR, MOST_LOG_SHARE * logs.var(), as_likely)
        return bool(is_likelier) and bool(
            spans[name] > VAST_SPAN or of_log.plain_costs[k] < SPARES_LARGE * plain.costs[k]
        )

    return {name: "log" for name in logged if is_better(name)}


def _ignored(name: str) -> Notice:
    message = (
        f"{listing([name])} varies only in its last digits, so it is held constant. "
        "To use it, give it the transform none."
    )
    return Notice("near_constant", message, name)

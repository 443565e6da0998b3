"""Chooses each column's treatment under `scaling: auto`, from the training rows alone."""

import math
from functools import partial

import numpy as np

from netfit_engine.common.notices import Notice, listing
from netfit_engine.common.resources import Cores
from netfit_engine.defaults import (
    CONTINUE_TREND,
    ESSENTIAL_TREND,
    KEEP_TREND,
    MOST_LOG_ERROR,
    MOST_LOG_SHARE,
    SPARES_LARGE,
    WIDE_SPAN,
)
from netfit_engine.objective.losses import LOG_LINKED
from netfit_engine.planning.examples import Examples
from netfit_engine.preparation.pilot import Pilot, PilotErrors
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
FEWEST_FOR_PILOT, FEWEST_FOR_TIME = 20, 100
# A random split is optimistically biased if later rows have this many times its error. The ratio is
# raised by SAMPLING_MARGIN / √rows to allow for sampling error.
LATER_ERROR_RATIO, SAMPLING_MARGIN = 1.4, 6.0
# It is also biased if the residuals of rows close in time are this correlated, since a random split
# then leaks them into the test rows.
MOST_CORRELATION = 0.05
# Skewed inputs stay linear if transforming them significantly raises a pilot's loss by this factor.
DISTORTED = 1.1
MOST_TESTED_DATES = 3
# A nearly constant input is kept if the target's means over its bins vary this many times as much
# as sampling error explains.
INFORMATIVE = 4.0


def choose_treatments(
    examples: Examples, partition: Partition, cores: Cores, *, by_evidence: bool
) -> tuple[dict[str, Treatment], list[Notice]]:
    """Return a treatment for every input and numeric target, and any warnings.

    Treatments that the spec names are kept. `by_evidence` means that a Gaussian process will choose
    the scales of the columns, so no pilot tests whether skewed inputs should stay linear.
    """
    spec, train = examples.spec, partition.train
    part = examples.part(train)
    named = spec.transforms or {}
    chosen = {name: _input_treatment(part, name) for name in spec.features or ()}
    chosen |= dict.fromkeys(() if examples.classes else spec.targets, "none")
    chosen |= named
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
    dates = [
        name
        for name in spec.features or ()
        if type_of(part.table[name]) == "datetime" and name not in spec.categorical
    ]
    for name in dates[:MOST_TESTED_DATES]:
        times = as_numbers(part.table[name])
        in_time = train[np.argsort(times, kind="stable")][: np.count_nonzero(~np.isnan(times))]
        if len(in_time) >= FEWEST_FOR_TIME:
            later = Pilot.on(examples, in_time)
            chosen[name], found = _choose_for_date(name, chosen, shuffled, later, cores)
            notices += found
    return chosen, notices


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
    spans = {
        name: np.divide(*np.quantile(y, [0.99, 0.01]))
        for name, y in values.items()
        if y.min() > 0 and name not in (spec.transforms or {})
    }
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


def _choose_for_date(
    name: str, chosen: dict[str, Treatment], shuffled: Pilot, later: Pilot, cores: Cores
) -> tuple[Treatment, list[Notice]]:
    """Return a date's treatment, and a warning if a random split is optimistically biased.

    The trend is extrapolated (`none`), clipped (`clip`) or dropped (`cycles`). The pilot `shuffled`
    is validated on random rows, and the pilot `later` on the latest ones.
    """
    spec = later.examples.spec

    def pilot(is_later: bool, treatment: Treatment) -> PilotErrors:
        return (later if is_later else shuffled).errors(chosen | {name: treatment})

    # The pilots that most tables need run in parallel, and the others only on demand.
    common: list[tuple[bool, Treatment]] = [(True, "none"), (True, "clip"), (True, "cycles")]
    common += [] if spec.split.is_ordered else [(False, "cycles")]
    common = [] if name in (spec.transforms or {}) else common
    found = cores.each([partial(pilot, *one) for one in common], len(later.examples))
    known: dict[tuple[bool, Treatment], PilotErrors] = dict(zip(common, found, strict=True))

    def tried(is_later: bool, treatment: Treatment) -> PilotErrors:
        if (is_later, treatment) not in known:
            known[is_later, treatment] = pilot(is_later, treatment)
        return known[is_later, treatment]

    def error(is_later: bool, treatment: Treatment) -> float:
        return tried(is_later, treatment).cost

    if name in (spec.transforms or {}):
        treatment = chosen[name]
    elif error(True, "none") < CONTINUE_TREND * min(error(True, "clip"), error(True, "cycles")):
        treatment = "none"
    else:
        is_kept = error(True, "clip") < KEEP_TREND * error(True, "cycles") or (
            not spec.split.is_ordered
            and error(False, "clip") < ESSENTIAL_TREND * error(False, "cycles")
        )
        treatment = "clip" if is_kept else "cycles"
    if spec.split.is_ordered:
        return treatment, []
    is_worse = error(True, treatment) > error(False, treatment) * (
        LATER_ERROR_RATIO + SAMPLING_MARGIN / math.sqrt(len(later.validation))
    )
    times = as_numbers(later.examples.table[name])[shuffled.validation]
    persistence = tried(False, treatment).persistence(np.argsort(times, kind="stable"))
    is_persistent = persistence > MOST_CORRELATION + SAMPLING_MARGIN / 2 / math.sqrt(len(times))
    return treatment, [_optimistic_split_notice(name)] if is_worse or is_persistent else []


def _optimistic_split_notice(name: str) -> Notice:
    message = (
        f"The rows run in time by {listing([name])}: later ones are harder to predict, or those "
        "close in time err alike. If the model is to predict later rows, these scores flatter it: "
        'set split.by to {"time": …} with that column.'
    )
    return Notice("random_split_flatters", message, name)


def _ignored(name: str) -> Notice:
    message = (
        f"{listing([name])} varies only in its last digits, so it is held constant. "
        "To use it, give it the transform none."
    )
    return Notice("near_constant", message, name)

"""Finds the targets that are directions, for which the two ends of the range are the same."""

from dataclasses import replace

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.families.registry import SMALL_MODEL
from netfit_engine.planning.examples import Examples, component_names
from netfit_engine.preparation.additive import sample_of
from netfit_engine.preparation.choices import FEWEST_FOR_PILOT, plain_treatments
from netfit_engine.preparation.pilot import Pilot
from netfit_engine.preprocess.transforms import Angle
from netfit_engine.table.columns import as_numbers
from netfit_engine.validation.paired import LogRatio

# The gap between the last value and the first may be this many times the usual one near the ends.
MOST_GAP, NEAR_ENDS, FEWEST_DISTINCT = 12, 6, 4
# If both ends occur, and more rows than this share are at the upper one, that is a cap.
MOST_AT_END = 0.1
# A pilot on the cosine and sine must significantly cut the error around the circle by this factor.
ANGLE_GAIN = 1.2


def is_angle(examples: Examples) -> bool:
    """Return whether the only target closes a circle, and is better predicted on that."""
    name, values = examples.spec.targets[0], as_numbers(examples.table[examples.spec.targets[0]])
    if len(values) < FEWEST_FOR_PILOT or not closes_circle(values):
        return False
    part, angle = sample_of(examples), Angle.fit(values)
    actual, names = as_numbers(part.table[name]), component_names(name)
    table = {**part.table, **dict(zip(names, angle.components(actual).T, strict=True))}
    circular = replace(part, table=table, spec=replace(part.spec, target=names))
    order, errors = np.random.default_rng(1).permutation(len(part)), []
    for own in part, circular:
        pilot = Pilot.on(own, order)
        predicted = pilot.predict(SMALL_MODEL, plain_treatments(own), levels=True)[1]
        predicted = (predicted if own is part else angle.of_components(predicted))[:, 0]
        truth = actual[pilot.validation]
        errors.append(np.abs(angle.nearest(predicted, truth) - truth))
    return LogRatio.of(errors[0], errors[1]).exceeds(ANGLE_GAIN)


def closes_circle(values: Floats) -> bool:
    """Return whether the values stay within one turn, and run on across its ends with no gap."""
    angle, distinct = Angle.fit(values), np.unique(values[~np.isnan(values)])
    is_capped = distinct[0] == angle.low and np.mean(values == angle.high) > MOST_AT_END
    if len(distinct) < FEWEST_DISTINCT or is_capped:
        return False
    rounding = angle.period / 1000
    if distinct[0] < angle.low - rounding or distinct[-1] > angle.high + rounding:
        return False
    steps = np.diff(distinct)
    usual = np.mean([*steps[:NEAR_ENDS], *steps[-NEAR_ENDS:]])
    return bool(angle.period - np.ptp(distinct) <= min(MOST_GAP * usual, angle.period / 7))

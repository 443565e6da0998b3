"""Mends what a blend gets wrong as a whole, as far as held-out rows bear that out.

A mean of classifiers is less sure than it should be, and a sharpness mends that. Networks are also
smoother than some tables, in which close rows err alike. A correction adds the mean error of the
training rows nearby, where near is measured by how much each input moves the prediction.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask, rounded
from netfit_engine.families.registry import Correction
from netfit_engine.model.ensemble import FLOOR, Ensemble, adjusted
from netfit_engine.model.model import Model
from netfit_engine.search.blend import Selection
from netfit_engine.search.data import Fold, SearchData
from netfit_engine.validation.held_out import HeldOut

SHARPNESSES = (0.8, 0.9, 1.0, 1.1, 1.2, 1.35, 1.5)
# An input's width falls as one of these powers of how much it moves the prediction.
POWERS = (0.0, 0.5, 1.0)
# Shares of the usual distance to the nearest centre. The first reaches only a row's repeats, even
# where rows lie dense.
REACHES = (0.01, 0.25, 0.5, 0.7, 1.0)
PRIORS = (0.01, 0.1, 1.0, 10.0)
# The share of the mean error that is added: to scaled targets, or to log probabilities.
STEPS, CLASS_STEPS = (0.5, 1.0), (2.0, 4.0, 8.0)
# A gain counts less so many standard errors: more where there are more settings to be lucky.
SHARPNESS_DOUBT, CORRECTION_DOUBT = 0.5, 1.0
# A correction makes a model larger and slower, so it must lower the cost by this share.
LEAST_GAIN = 0.005
MOST_HARM = 0.01
# The centres are the rows with the largest errors, up to so many, or so many numbers.
MOST_CENTERS, MOST_NUMBERS = 8000, 400_000
# Among more rows, so few centres would mend little.
MOST_ROWS = 100_000
MOST_JUDGED, SENSED_ROWS = 3000, 200
SECONDS_PER_PAIR = 6e-9


def correcting_seconds(data: SearchData, seconds_per_row: float, scored_rows: int) -> float:
    """To find a correction for networks that predict at this pace, and to score rows with it."""
    rows = len(data.final_rows)
    if rows > MOST_ROWS:
        return math.inf
    # A fold has about half as many networks as the finished model.
    predicted = rows + sum(len(fold.train) for fold in data.folds) / 2
    corrected = len(POWERS) * min(len(data.held_out_rows), MOST_JUDGED) + scored_rows
    return predicted * seconds_per_row + corrected * min(rows, MOST_CENTERS) * SECONDS_PER_PAIR


@dataclass(frozen=True)
class Errors:
    """Of networks, on the training rows where they are largest. `x` lacks the categories' codes."""

    rows: Integers
    x: Floats
    errors: Floats
    weights: Floats

    @classmethod
    def of(cls, data: SearchData, ensemble: Ensemble, rows: Integers) -> "Errors":
        learned, width = data.encoder.rows(rows, codes=True), data.template.encoding.width
        blocks = data.template.encoding.blocks(len(rows))
        errors = learned.y - np.concatenate([ensemble(learned.inputs[one]) for one in blocks])
        weights = np.ones(len(rows)) if learned.weights is None else learned.weights
        order = np.argsort(-weights * np.square(errors).sum(axis=1), kind="stable")
        kept = order[: min(MOST_CENTERS, MOST_NUMBERS // (width + errors.shape[1]))]
        return cls(rows[kept], data.encoder.rows(rows[kept]).x, errors[kept], weights[kept])

    def correction(self, widths: Floats) -> Correction:
        return Correction(self.x, widths, self.weights, self.errors.T, prior=1.0)


@dataclass(frozen=True)
class Setting:
    """A correction, but for its centres."""

    widths: Floats
    prior: float
    step: float

    def on(self, found: Errors) -> Correction:
        # Rounding keeps the JSON short, and moves no centre by a hundredth of a width.
        places = np.ceil(-np.log10(self.widths.min() / 100)).clip(max=300)
        centers, shifts = found.x.round(int(places)), rounded(self.step * found.errors.T, 4)
        return Correction(centers, self.widths, found.weights, shifts, self.prior)


@dataclass(frozen=True)
class Corrector:
    """`values` are the blend's held-out outputs, once they are mended."""

    data: SearchData
    sharpness: float | None
    setting: Setting | None
    values: Floats

    @classmethod
    def of(cls, data: SearchData, blend: Selection, *, may_correct: bool) -> "Corrector":
        sharpness = _sharpness(data.held_out, blend.values)
        values = adjusted(blend.values, sharpness)
        if not may_correct:
            return cls(data, sharpness, None, values)
        ensembles = [Ensemble(blend.members_of(at), sharpness) for at in range(len(data.folds))]
        errors = [Errors.of(data, e, f.train) for e, f in zip(ensembles, data.folds, strict=True)]
        setting = _best_setting(data, ensembles, errors)
        if setting is not None:
            shifts = [
                setting.on(found)(data.encoder.rows(fold.held_out).x)
                for found, fold in zip(errors, data.folds, strict=True)
            ]
            values = adjusted(blend.values, sharpness, np.concatenate(shifts))
        return cls(data, sharpness, setting, values)

    def mended(self, model: Model, rows: Integers) -> Model:
        """`rows` are those that its members learned from."""
        model = replace(model, sharpness=None if self.sharpness == 1 else self.sharpness)
        if self.setting is None:
            return model
        return replace(
            model, correction=self.setting.on(Errors.of(self.data, model.ensemble, rows))
        )


def _sharpness(judges: HeldOut, probabilities: Floats) -> float | None:
    """It allows for one more error than was seen, or rows that are all right would ask for any."""
    if not judges.is_classifier:
        return None
    rows, doubt = judges.rows, 1 / (len(judges.rows) + 2)
    shares = (1 - doubt) * rows.y + doubt / rows.y.shape[1]
    shares *= 1 if rows.weights is None else rows.weights[:, None]

    def gain(sharpness: float) -> float:
        ratios = (adjusted(probabilities, sharpness) + FLOOR) / (probabilities + FLOOR)
        return _sure_gain((shares * np.log(ratios)).sum(axis=1), SHARPNESS_DOUBT)

    return max(SHARPNESSES, key=gain)


def _sure_gain(gains: Floats, doubt: float) -> float:
    return float(gains.mean() - doubt * gains.std() / math.sqrt(len(gains)))


def _best_setting(
    data: SearchData, ensembles: Sequence[Ensemble], errors: Sequence[Errors]
) -> Setting | None:
    judged = [_Judged.of(data, *one) for one in zip(data.folds, ensembles, errors, strict=True)]
    before = np.concatenate([one.losses(0.0) for one in judged])
    steps = CLASS_STEPS if data.held_out.is_classifier else STEPS
    is_new = np.concatenate([one.is_new for one in judged])
    best, most = None, LEAST_GAIN * before.mean()
    for unit in _units(data, ensembles[0], judged[0]):
        sums = [one.sums_by_reach(unit) for one in judged]
        for (at, reach), prior, step in product(enumerate(REACHES), PRIORS, steps):
            after = [
                one.losses(step * own[:, at, :-1] / (own[:, at, -1:] + prior))
                for one, own in zip(judged, sums, strict=True)
            ]
            gains = before - np.concatenate(after)
            # Later rows may not repeat, so recalling repeats must not come at the cost of new rows.
            harms = gains[is_new].mean() < -MOST_HARM * before[is_new].mean()
            if not harms and (gain := _sure_gain(gains, CORRECTION_DOUBT)) > most:
                best, most = Setting(reach * unit, prior, step), gain
    return best


def _units(data: SearchData, ensemble: Ensemble, judged: "_Judged") -> Iterator[Floats]:
    """For each of the POWERS, widths (D,) in which the nearest centre is usually 1 away."""
    x = data.encoder.rows(data.folds[0].train[:SENSED_ROWS], codes=True).x
    gradients = ensemble.input_gradients(x, range(data.template.encoding.width))
    sensitivities = np.sqrt(np.square(gradients).mean(axis=(0, 1)))
    if not 0 < sensitivities.max() < math.inf:
        return
    for power in POWERS:
        widths = (sensitivities / sensitivities.max()).clip(min=1e-3) ** -power
        nearest = judged.nearest(widths)
        # Rows of a few coarse columns mostly have a centre at the very spot.
        if (apart := nearest[nearest > 0]).size:
            yield widths * np.median(apart)


@dataclass(frozen=True)
class _Judged:
    """The rows of one fold that judge a correction on these errors, with the blend's outputs."""

    rows: Integers
    is_new: Mask
    judges: HeldOut
    outputs: Floats
    found: Errors

    @classmethod
    def of(cls, data: SearchData, fold: Fold, ensemble: Ensemble, found: Errors) -> "_Judged":
        count = min(len(fold.held_out), MOST_JUDGED // len(data.folds))
        rows = np.random.default_rng(0).permutation(fold.held_out)[:count]
        # No held-out row repeats a training row, but new rows may, as often as training rows do.
        if data.spec.split.by == "random" and (groups := data.examples.groups) is not None:
            sample = fold.train[:count]
            rows = np.append(rows, sample[np.bincount(groups[fold.train])[groups[sample]] > 1])
        judges = data.judges(rows, codes=True)
        return cls(rows, np.arange(len(rows)) < count, judges, ensemble(judges.rows.x), found)

    def losses(self, shifts: Floats | float) -> Floats:
        sharpness = 1.0 if self.judges.is_classifier else None
        return self.judges.losses(adjusted(self.outputs, sharpness, shifts))

    def nearest(self, widths: Floats) -> Floats:
        return self.found.correction(widths).nearest(self.judges.rows.x[:SENSED_ROWS])

    def sums_by_reach(self, widths: Floats) -> Floats:
        """A repeat is judged by its twins, and not by itself."""
        centers = {row: at for at, row in enumerate(self.found.rows.tolist())}
        own = np.array([centers.get(row, -1) for row in self.rows.tolist()])
        return self.found.correction(widths).sums_by_reach(self.judges.rows.x, REACHES, own)

"""Finds a correction for a model that is smoother than its table, if held-out rows bear that out.

In some tables close rows err alike, as neighbouring houses do, or rows repeat with their targets.
A correction adds the mean error of the training rows nearby, where distance is measured by how much
each input moves the prediction.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from netfit_engine.common.arrays import Floats, Integers, Mask, rounded
from netfit_engine.common.threads import in_order
from netfit_engine.defaults import LEAST_CORRECTION_GAIN
from netfit_engine.families.registry import Correction
from netfit_engine.model.ensemble import Ensemble, adjusted
from netfit_engine.preparation.encoder import Encoder
from netfit_engine.validation.held_out import HeldOut
from netfit_engine.validation.splits import Partition

# An input's width falls as one of these powers of how much it moves the prediction.
POWERS = (0.0, 0.5, 1.0)
# These are shares of the median distance to the nearest centre. The first reaches only a row's
# repeats, even where rows lie dense.
REACHES = (0.01, 0.25, 0.5, 0.7, 1.0)
PRIORS = (0.01, 0.1, 1.0, 10.0)
# The share of the mean error that is added to scaled targets, or to log probabilities.
STEPS, CLASS_STEPS = (0.5, 1.0), (2.0, 4.0, 8.0)
# A correction may raise the loss of rows that repeat no other by at most this share.
MOST_HARM = 0.01
# The centres are the rows with the largest errors, up to this many rows or this many numbers.
MOST_CENTERS, MOST_NUMBERS = 8000, 400_000
# Among more rows than this, so few centres would mend little.
MOST_ROWS = 100_000
MOST_SCORED, SENSED_ROWS = 3000, 200


@dataclass(frozen=True)
class _Errors:
    """The largest errors of some networks on their training rows, at the inputs `x`."""

    rows: Integers
    x: Floats
    errors: Floats
    weights: Floats

    @classmethod
    def of(cls, encoder: Encoder, ensemble: Ensemble, rows: Integers, threads: int) -> "_Errors":
        learned, encoding = encoder.rows(rows, codes=True), encoder.template.encoding
        blocks = encoding.blocks(len(rows))
        outputs = in_order(lambda block: ensemble(learned.inputs[block]), blocks, threads)
        errors = learned.y - np.concatenate(list(outputs))
        weights = np.ones(len(rows)) if learned.weights is None else learned.weights
        order = np.argsort(-weights * np.square(errors).sum(axis=1), kind="stable")
        kept = order[: min(MOST_CENTERS, MOST_NUMBERS // (encoding.width + errors.shape[1]))]
        return cls(rows[kept], encoder.rows(rows[kept]).x, errors[kept], weights[kept])

    def correction(self, widths: Floats) -> Correction:
        return Correction(self.x, widths, self.weights, self.errors.T, prior=1.0)


@dataclass(frozen=True)
class Setting:
    """All of a correction but its centres."""

    widths: Floats
    prior: float
    step: float

    def correction(
        self, encoder: Encoder, ensemble: Ensemble, rows: Integers, threads: int = 1
    ) -> tuple[Correction, Integers]:
        """Return the correction of an ensemble's errors on these rows, and the rows it holds."""
        found = _Errors.of(encoder, ensemble, rows, threads)
        # Rounding keeps the JSON short, and moves no centre by a hundredth of a width.
        places = np.ceil(-np.log10(self.widths.min() / 100)).clip(max=300)
        centers, shifts = found.x.round(int(places)), rounded(self.step * found.errors.T, 4)
        return Correction(centers, self.widths, found.weights, shifts, self.prior), found.rows


def best_setting(
    encoder: Encoder, folds: Sequence[Partition], ensembles: Sequence[Ensemble], threads: int
) -> Setting | None:
    """Return the setting that helps most, if any does. Each fold has the ensemble it trained."""
    count = MOST_SCORED // len(folds)
    pairs = zip(folds, ensembles, strict=True)
    scored = [_Fold.of(encoder, *pair, count, threads) for pair in pairs]
    before = np.concatenate([one.losses(0.0) for one in scored])
    is_new = np.concatenate([one.is_new for one in scored])
    steps = CLASS_STEPS if scored[0].held_out.is_classifier else STEPS
    best, most = None, LEAST_CORRECTION_GAIN * before.mean()
    for unit in _units(encoder, ensembles[0], scored[0]):
        sums = [one.sums_by_reach(unit, threads) for one in scored]
        for (at, reach), prior, step in product(enumerate(REACHES), PRIORS, steps):
            after = [
                one.losses(step * own[:, at, :-1] / (own[:, at, -1:] + prior))
                for one, own in zip(scored, sums, strict=True)
            ]
            gains = before - np.concatenate(after)
            gain = gains.mean() - gains.std() / math.sqrt(len(gains))
            # Later rows may not repeat, so recalling repeats must not come at the cost of new rows.
            if gain > most and gains[is_new].mean() >= -MOST_HARM * before[is_new].mean():
                best, most = Setting(reach * unit, prior, step), gain
    return best


def _units(encoder: Encoder, ensemble: Ensemble, fold: "_Fold") -> Iterator[Floats]:
    """Yield, for each of the POWERS, widths (D,) that put the nearest centre about 1 away."""
    x = fold.held_out.rows.x[:SENSED_ROWS]
    gradients = ensemble.input_gradients(x, range(encoder.template.encoding.width))
    sensitivities = np.sqrt(np.square(gradients).mean(axis=(0, 1)))
    if not 0 < sensitivities.max() < math.inf:
        return
    for power in POWERS:
        widths = (sensitivities / sensitivities.max()).clip(min=1e-3) ** -power
        nearest = fold.found.correction(widths).nearest(x)
        # Rows of a few coarse columns mostly have a centre at the very spot.
        if (apart := nearest[nearest > 0]).size:
            yield widths * np.median(apart)


@dataclass(frozen=True)
class _Fold:
    """The `rows` of one fold that score a correction, with the uncorrected `outputs` for them."""

    rows: Integers
    is_new: Mask
    held_out: HeldOut
    outputs: Floats
    found: _Errors

    @classmethod
    def of(
        cls, encoder: Encoder, fold: Partition, ensemble: Ensemble, count: int, threads: int
    ) -> "_Fold":
        random, examples = np.random.default_rng(0), encoder.examples
        rows = new = random.permutation(fold.validation)[:count]
        # No held-out row repeats a training row, but new rows may, as often as training rows do.
        if examples.spec.split.is_random and (groups := examples.groups) is not None:
            sample = random.permutation(fold.train)[: len(new)]
            rows = np.append(rows, sample[np.bincount(groups[fold.train])[groups[sample]] > 1])
        held_out = HeldOut(encoder.rows(rows, codes=True), examples.classes is not None)
        found = _Errors.of(encoder, ensemble, fold.train, threads)
        return cls(
            rows, np.arange(len(rows)) < len(new), held_out, ensemble(held_out.rows.x), found
        )

    def losses(self, shifts: Floats | float) -> Floats:
        sharpness = 1.0 if self.held_out.is_classifier else None
        return self.held_out.losses(adjusted(self.outputs, sharpness, shifts))

    def sums_by_reach(self, widths: Floats, threads: int) -> Floats:
        """A repeat is corrected by its twins, and not by itself."""
        centers = {row: at for at, row in enumerate(self.found.rows.tolist())}
        own = np.array([centers.get(row, -1) for row in self.rows.tolist()])
        correction = self.found.correction(widths)
        return correction.sums_by_reach(self.held_out.rows.x, REACHES, own, threads)

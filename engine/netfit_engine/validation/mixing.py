"""Mixes candidates by their out-of-fold loss, and scores the mix without the bias of that fit."""

from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.defaults import FOLDS, INVERSE_TEMPERATURES
from netfit_engine.model.ensemble import FLOOR, adjusted
from netfit_engine.objective.activations import softmax
from netfit_engine.objective.temperature import fit_inverse_temperature
from netfit_engine.validation.held_out import LEAST_PROBABILITY, HeldOut


@dataclass(frozen=True)
class Mix:
    """The candidates' `shares`, which sum to 1, and a classifier's inverse temperature."""

    shares: Floats
    sharpness: float | None

    @classmethod
    def fit(cls, held_out: HeldOut, outputs: Floats, priors: Floats) -> "Mix":
        """Fit the mix to the candidates' `outputs` (candidates, N, K) for the held-out rows."""
        shares, rows = stacking_shares(held_out, outputs, priors), held_out.rows
        if not held_out.is_classifier:
            return cls(shares, None)
        scores = np.log(np.tensordot(shares, outputs, 1) + FLOOR)
        sharpness = fit_inverse_temperature(scores, rows.y, INVERSE_TEMPERATURES, rows.weights)
        return cls(shares, round(sharpness, 2))

    def __call__(self, outputs: Floats) -> Floats:
        return adjusted(np.tensordot(self.shares, outputs, 1), self.sharpness)


def cross_fitted(held_out: HeldOut, outputs: Floats, priors: Floats) -> Floats:
    """Return each row's mixed outputs, under a mix that was fitted to other rows."""
    mixed, folds = np.empty(outputs.shape[1:]), np.arange(outputs.shape[1]) % FOLDS
    for fold in np.unique(folds):
        is_own = folds == fold
        others = ~is_own if folds.any() else is_own
        mix = Mix.fit(held_out.only(others), outputs[:, others], priors)
        mixed[is_own] = mix(outputs[:, is_own])
    return mixed


@np.errstate(all="ignore")
def stacking_shares(held_out: HeldOut, outputs: Floats, priors: Floats) -> Floats:
    """Return the shares of stacking (Wolpert, 1992), shrunk by a Dirichlet prior.

    The prior counts for `priors` rows of evidence, so a few rows give about equal shares and many
    give the best ones. A regression's errors are taken to be normal, with the mix's own variance.
    """
    from scipy.optimize import minimize  # It is slow to import, and prediction does not need it.

    if len(outputs) == 1:
        return np.ones(1)
    residuals, weights = held_out.residuals(outputs), held_out.robust_for(outputs).rows.weights
    weights = np.ones((residuals.shape[1], 1)) if weights is None else weights[:, None]

    # Uneven weights leave fewer effective rows (Kish, 1965).
    count = weights.sum() ** 2 / np.square(weights).sum()
    weights = weights * (count / weights.sum())

    def cost_and_gradient(logits: Floats) -> tuple[float, Floats]:
        shares = softmax(logits[None].copy())[0]
        mixed = np.tensordot(shares, residuals, 1)
        if held_out.is_classifier:
            mixed += LEAST_PROBABILITY
            cost, slopes = -np.vdot(weights, np.log(mixed)), -weights / mixed
        else:
            squares = np.vdot(weights * mixed, mixed) + 1e-300
            cost, slopes = count / 2 * np.log(squares), count * weights * mixed / squares
        by_shares = np.tensordot(residuals, slopes, 2)
        gradient = shares * (by_shares - shares @ by_shares + priors.sum()) - priors
        return float(cost - priors @ np.log(shares + 1e-300)), gradient

    start, bounds = np.zeros(len(priors)), [(-20, 20)] * len(priors)
    found = minimize(cost_and_gradient, start, jac=True, method="L-BFGS-B", bounds=bounds)
    return np.asarray(softmax(found.x[None])[0])

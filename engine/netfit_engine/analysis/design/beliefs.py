"""Estimates of a model's uncertainty, and of how much further runs would reduce it."""

from statistics import NormalDist
from typing import Protocol

import numpy as np

from netfit_engine.analysis.design.search import Search
from netfit_engine.analysis.design.spacing import Nearest
from netfit_engine.common.arrays import Floats
from netfit_engine.model.uncertainty import Posterior

# In scaled units. A smaller standard deviation is lost in the rounding error of its variance.
LEAST_DEVIATION = 1e-6
_REFERENCE_POINTS = 256
# The standard deviation assumed for a model that has no prediction interval, and the amount that
# each unit of novelty above 1 adds.
_UNMEASURED, _OF_NOVELTY = 0.1, 0.5
_MOST_GROWTH = 3.0
# This caps each side of an interval, because on a log scale one that reaches 0 is infinitely wide.
_WIDEST_SIDE = 3.0


class Belief(Protocol):
    def expect(self, points: Floats) -> None:
        """Assume that these points were run and gave the predicted results.

        They replace the points of any earlier call.
        """

    def deviations(self, points: Floats) -> Floats:
        """Return the standard deviations (N, K) of the outputs."""

    def information(self, points: Floats) -> Floats:
        """Return scores (N,) proportional to the variance that a run at each point would remove."""


class ProcessBelief:
    """A Gaussian process, conditioned on the expected runs (Ginsbourger's kriging believer)."""

    def __init__(self, search: Search, posterior: Posterior) -> None:
        self._posterior, self._surface = posterior, search.surface
        self._reference = self._inputs(search.points[:_REFERENCE_POINTS])
        self.expect(search.points[:0])

    def expect(self, points: Floats) -> None:
        self._expected = x = self._inputs(points)
        if len(x):
            values, vectors = np.linalg.eigh(self._posterior.covariance(x, x))
            floor = LEAST_DEVIATION**2 + 1e-8 * np.abs(values).max(axis=1, keepdims=True)
            self._whitening = vectors / np.sqrt(np.maximum(values, 0) + floor)[:, None]
        self._of_reference = self._explained(self._reference).transpose(0, 2, 1)

    def deviations(self, points: Floats) -> Floats:
        x = self._inputs(points)
        return np.sqrt(self._variances(x, self._explained(x)))

    def information(self, points: Floats) -> Floats:
        """Return the variance removed over the whole space and all targets (Cohn's criterion)."""
        x = self._inputs(points)
        explained = self._explained(x)
        shared = self._posterior.covariance(x, self._reference) - explained @ self._of_reference
        removed = (shared * shared).mean(axis=2).T / self._variances(x, explained)
        return np.asarray(removed.sum(axis=1))

    def _inputs(self, points: Floats) -> Floats:
        return self._surface.inputs(points)[:, : self._posterior.centers.shape[1]]

    def _explained(self, x: Floats) -> Floats:
        """Return an array (K, N, P) whose squares sum to the variance that the P runs remove."""
        if not len(self._expected):
            return np.empty((self._surface.targets.width, len(x), 0))
        return np.asarray(self._posterior.covariance(x, self._expected) @ self._whitening)

    def _variances(self, x: Floats, explained: Floats) -> Floats:
        left = self._posterior.variance(x) - (explained * explained).sum(axis=2).T
        return np.asarray(np.maximum(left, 0) + LEAST_DEVIATION**2)


class DistanceBelief:
    """The uncertainty of a model that is not a Gaussian process.

    It is the model's own error estimate, scaled by the distance to the nearest run. The prediction
    interval was calibrated on rows at a typical distance from the others, so it is taken to hold at
    that distance.
    """

    def __init__(self, search: Search, runs: Floats) -> None:
        self._surface, self._space = search.surface, search.space
        self._from_runs = Nearest(self._space, runs)
        distances = self._from_runs(search.points[:_REFERENCE_POINTS])
        self._usual = float(np.median(distances[distances > 0])) if distances.any() else 1.0
        self.expect(runs[:0])

    def expect(self, points: Floats) -> None:
        self._from_expected = Nearest(self._space, points)

    def deviations(self, points: Floats) -> Floats:
        distances = np.minimum(self._from_runs(points), self._from_expected(points))
        growth = _MOST_GROWTH * np.tanh(distances / (_MOST_GROWTH * self._usual))
        return self._admitted(points) * growth[:, None] + LEAST_DEVIATION

    def information(self, points: Floats) -> Floats:
        return np.asarray((self.deviations(points) ** 2).sum(axis=1))

    def _admitted(self, points: Floats) -> Floats:
        """Return the model's own estimate of its standard deviations (N, K).

        They come from the interval's width, or from the members' disagreement and the novelty if
        those give more.
        """
        surface, answers = self._surface, self._surface.model.answers(points)
        doubt = np.sqrt(answers.disagreement) + _OF_NOVELTY * np.clip(answers.novelty - 1, 0, 2)
        if surface.interval is None:
            return np.asarray(np.hypot(doubt, _UNMEASURED))
        predicted = surface.scaled(answers.values)
        sides = np.abs([surface.scaled(edge) - predicted for edge in surface.bounds(points)])
        z = NormalDist().inv_cdf(0.5 + max(surface.interval, 0.01) / 2)
        return np.asarray(np.maximum(np.minimum(sides, _WIDEST_SIDE).mean(axis=0) / z, doubt))

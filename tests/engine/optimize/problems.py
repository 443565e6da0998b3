"""Sums of squares with known minima, and one setting of every optimizer to run on them."""

import numpy as np

from netfit_engine.optimize.bfgs import Bfgs
from netfit_engine.optimize.conjugate_gradient import ConjugateGradient, ScaledConjugateGradient
from netfit_engine.optimize.fixed_rate import Adam, GradientDescent
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt
from netfit_engine.optimize.newton import GaussNewton, Newton
from netfit_engine.optimize.problem import Problem
from netfit_engine.optimize.soap import Soap

METHODS = {
    "batch": GradientDescent(),
    "mini_batch": GradientDescent(batch_size=8),
    "incremental": GradientDescent(batch_size=1),
    "adam": Adam(batch_size=16),
    "averaged_adam": Adam(batch_size=16, averaging=0.9),
    "soap": Soap(batch_size=16, learning_rate=0.005),
    "polak_ribiere": ConjugateGradient(),
    "fletcher_reeves": ConjugateGradient(beta="fletcher_reeves"),
    "hestenes_stiefel": ConjugateGradient(beta="hestenes_stiefel"),
    "scaled_conjugate_gradient": ScaledConjugateGradient(),
    "newton": Newton(),
    "gauss_newton": GaussNewton(),
    "levenberg": LevenbergMarquardt(),
    "marquardt": LevenbergMarquardt(damping="marquardt"),
    "fixed_factor": LevenbergMarquardt(factor=10),
    "bfgs": Bfgs(),
    "lbfgs": Lbfgs(memory=8),
}
DESCENDING = [name for name, method in METHODS.items() if method.descends]


class LeastSquares(Problem):
    """Half the mean square of `residuals(w)`, which must broadcast over trailing axes of w."""

    def __init__(self, residuals, start, minimum=None):
        self.residuals = residuals
        self.start = np.array(start, dtype=float)
        self.minimum = minimum
        self.matrices = [(0, (len(self.start), 1))]
        self.rows = len(self._linearised(self.start)[0])

    def _linearised(self, weights):
        # A complex step has no cancellation, so the Jacobian is exact to rounding.
        stepped = np.asarray(self.residuals(weights[:, None] + 1e-100j * np.eye(len(weights))))
        return stepped.real[:, 0], stepped.imag * 1e100

    def cost_and_gradient(self, weights):
        residuals, jacobian = self._linearised(weights)
        return float(residuals @ residuals) / (2 * self.rows), residuals @ jacobian / self.rows

    def batch_gradient(self, weights, rows):
        residuals, jacobian = self._linearised(weights)
        return residuals[rows] @ jacobian[rows] / len(rows)

    def gauss_newton(self, weights, damping=0.0):
        jacobian = self._linearised(weights)[1]
        return jacobian.T @ jacobian / self.rows

    def hessian(self, weights):
        steps = 1e-4 * np.eye(len(weights))
        ahead = np.array([self.cost_and_gradient(weights + step)[1] for step in steps])
        behind = np.array([self.cost_and_gradient(weights - step)[1] for step in steps])
        return (ahead - behind + (ahead - behind).T) / 4e-4


def quadratic(unknowns=5, condition=10.0, rows=24):
    random = np.random.default_rng(0)
    left = np.linalg.qr(random.normal(size=(rows, unknowns)))[0]
    right = np.linalg.qr(random.normal(size=(unknowns, unknowns)))[0]
    matrix = left * np.sqrt(rows * np.geomspace(1, condition, unknowns)) @ right
    minimum = random.normal(size=unknowns)
    return LeastSquares(lambda w: matrix @ (w - minimum[:, None]), np.zeros(unknowns), minimum)


def rosenbrock():
    return LeastSquares(lambda w: [10 * (w[1] - w[0] ** 2), 1 - w[0]], [-1.2, 1], [1, 1])


def beale():
    def residuals(w):
        return [y - w[0] * (1 - w[1] ** k) for k, y in enumerate([1.5, 2.25, 2.625], start=1)]

    return LeastSquares(residuals, [1, 1], [3, 0.5])


def decay_curve():
    times = np.linspace(0, 3, 24)[:, None]
    observed = 2 * np.exp(-1.5 * times) + 0.5
    return LeastSquares(
        lambda w: w[0] * np.exp(-w[1] * times) + w[2] - observed, [1, 1, 0], [2, 1.5, 0.5]
    )


def double_well():
    """Starts beside a saddle, where the Hessian is indefinite."""
    return LeastSquares(lambda w: [w[0] ** 2 - 1, w[1]], [0.05, 1], [1, 0])


def bumpy_fit():
    """Six tanh units on noisy points, which keep any method busy for more than forty steps."""
    random = np.random.default_rng(1)
    inputs = random.normal(size=(48, 2))
    observed = np.sin(2 * inputs[:, :1]) * inputs[:, 1:] + 0.1 * random.normal(size=(48, 1))

    def residuals(w):
        units = w.reshape(6, 4, -1)
        return sum(unit[3] * np.tanh(inputs @ unit[:2] + unit[2]) for unit in units) - observed

    return LeastSquares(residuals, 0.5 * random.normal(size=24))


KNOWN_MINIMA = [quadratic, rosenbrock, beale, decay_curve, double_well]

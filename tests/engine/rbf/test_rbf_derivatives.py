"""Every analytic derivative against a numerical one, and leave-one-out against refitting."""

import numpy as np
import pytest

from netfit_engine.families.rbf.basis import Basis
from netfit_engine.families.rbf.kernels import KERNELS
from netfit_engine.families.rbf.network import RbfNetwork
from netfit_engine.families.rbf.points import Points
from netfit_engine.families.rbf.polynomial import spanned
from netfit_engine.families.rbf.solvers.interpolation import interpolate
from netfit_engine.families.rbf.solvers.iterative import _SmoothObjective
from netfit_engine.families.rbf.solvers.layout import Layout
from netfit_engine.families.rbf.tuning.criteria import FewCenters, LeaveOneOut
from netfit_engine.objective.losses import ErrorLoss
from netfit_engine.objective.misfit import Misfit
from netfit_engine.preprocess.rows import Rows
from tests.engine.rbf.support import numerical, scattered

X, Y = scattered(20)
CENTERS = scattered(6, seed=1)[0]
WIDTHS = np.array([1.0, 1.5, 2.0])
TARGETS = np.column_stack([Y, np.cos(X[:, 1])])
ROWS = Rows(X, TARGETS, np.linspace(0.5, 1.5, len(X)))
each_kernel = pytest.mark.parametrize("kernel", KERNELS)


@each_kernel
def test_input_gradients(kernel):
    random = np.random.default_rng(0)
    parts = (random.normal(size=shape) for shape in ((2, 6), 2, (2, 3)))
    network = RbfNetwork(kernel, CENTERS, WIDTHS, *parts)
    expected = numerical(lambda move: network.predict(X + move), np.zeros(3))
    np.testing.assert_allclose(network.input_gradients(X), expected.transpose(1, 2, 0), atol=1e-6)
    assert np.isfinite(network.input_gradients(CENTERS)).all()


def layout_and_vector(kernel, moving):
    tied = spanned(CENTERS, min(0, KERNELS[kernel].least_degree))
    columns = np.array([0, 1, 1]) if moving else None
    layout = Layout(Basis(kernel, CENTERS, WIDTHS, 1), 2, tied, columns)
    return layout, layout.vector(None) + 0.2 * np.random.default_rng(0).normal(size=layout.size)


@pytest.mark.parametrize("moving", [False, True])
@each_kernel
def test_gradient_hessian_and_gauss_newton(kernel, moving):
    layout, vector = layout_and_vector(kernel, moving)
    misfit = Misfit(layout, ErrorLoss(), ROWS)
    objective = _SmoothObjective(misfit, layout, 0.0)
    gradient = objective.cost_and_gradient(vector)[1]
    np.testing.assert_allclose(gradient, numerical(objective.cost, vector), rtol=1e-6, atol=1e-6)
    expected = numerical(lambda v: objective.cost_and_gradient(v)[1], vector)
    np.testing.assert_allclose(objective.hessian(vector), expected, rtol=1e-5, atol=1e-5)
    roots = np.sqrt(ROWS.weights)[:, None]
    jacobian = numerical(lambda v: (roots * layout.network(v).predict(X)).ravel(), vector)
    np.testing.assert_allclose(
        misfit.gauss_newton(vector, np.float64),
        jacobian @ jacobian.T / len(X),
        rtol=1e-5,
        atol=1e-5,
    )


@pytest.mark.parametrize("moving", [False, True])
@pytest.mark.parametrize("kernel", ["gaussian", "exponential", "multiquadric"])
def test_gradient_of_smoothness(kernel, moving):
    layout, vector = layout_and_vector(kernel, moving)
    objective = _SmoothObjective(Misfit(layout, ErrorLoss(), ROWS), layout, 0.7)
    expected = numerical(lambda v: objective.cost_and_gradient(v)[0], vector)
    np.testing.assert_allclose(objective.cost_and_gradient(vector)[1], expected, atol=1e-6)
    assert objective.cost(vector) == pytest.approx(objective.cost_and_gradient(vector)[0])


@pytest.mark.parametrize("is_few", [False, True])
@each_kernel
def test_criteria_by_widths_and_smoothing(kernel, is_few):
    repeated = Rows(np.vstack([X, X[:4]]), np.vstack([TARGETS, TARGETS[:4] + 0.3]))
    points = Points.of(repeated)
    criterion = FewCenters(points, CENTERS, 1) if is_few else LeaveOneOut([points], 1)

    def score(logs):
        return criterion.score(kernel, np.exp(logs[:-1]), np.exp(logs[-1]))

    logs = np.log([*WIDTHS, 0.1])
    found = [*score(logs).by_widths, score(logs).by_smoothing]
    np.testing.assert_allclose(found, numerical(lambda at: score(at).value, logs), atol=1e-6)


@pytest.mark.parametrize(("kernel", "degree"), [("gaussian", -1), ("linear", 0), ("cubic", 1)])
def test_leave_one_out_equals_refitting_without_each_row(kernel, degree):
    points, squares = Points.of(ROWS), 0
    for row in range(len(X)):
        others = points[np.delete(np.arange(len(X)), row)]
        network = interpolate(Basis(kernel, others.x, WIDTHS, degree), others, 0.1).network
        squares += ROWS.weights[row] * ((network.predict(X[[row]]) - TARGETS[row]) ** 2).sum()
    score = LeaveOneOut([points], degree).score(kernel, WIDTHS, 0.1)
    assert np.exp(2 * score.value) == pytest.approx(squares)

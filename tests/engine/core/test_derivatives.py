import numpy as np
import pytest

from netfit_engine.families.mlp.backprop import Layout
from netfit_engine.objective.losses import BinaryCrossEntropy, ErrorLoss, SoftmaxCrossEntropy
from netfit_engine.objective.misfit import Misfit
from netfit_engine.objective.objective import Objective
from netfit_engine.objective.regularizers import Decay, Elimination
from netfit_engine.preprocess.rows import Rows

SHAPES = [(3, 1), (3, 4), (3, 4, 1), (3, 4, 3), (2, 4, 3, 1), (2, 3, 4, 2, 3)]
LOSSES = {
    "squared": ErrorLoss(),
    "huber": ErrorLoss(delta=0.5),
    "logistic output": ErrorLoss("logistic"),
    "huber on tanh_half": ErrorLoss("tanh_half", 0.5),
    "bits": BinaryCrossEntropy(),
    "softmax": SoftmaxCrossEntropy(),
}
PENALTIES = {"decay": Decay, "elimination": lambda strengths: Elimination(strengths, 0.7)}


def numerical(function, at, step=1e-6):
    steps = step * np.eye(len(at))
    return np.array([(function(at + move) - function(at - move)) / (2 * step) for move in steps])


def example(sizes, activation="tanh", loss=LOSSES["squared"], rows=30):
    random = np.random.default_rng(0)
    y = random.normal(size=(rows, sizes[-1]))
    if loss.is_likelihood:
        y = np.eye(sizes[-1])[y.argmax(axis=1)]
    examples = Rows(random.normal(size=(rows, sizes[0])), y, random.uniform(0.5, 1.5, rows))
    layout = Layout(sizes, activation)
    return Misfit(layout, loss, examples), random.normal(size=layout.size)


def objective_of(misfit, penalty):
    layers = misfit.architecture.groups()
    return Objective(misfit, penalty(0.01 * (layers + 1.0)), second_order=True)


def assert_gradient_and_hessian_match(objective, weights):
    gradient = objective.cost_and_gradient(weights)[1]
    np.testing.assert_allclose(gradient, numerical(objective.cost, weights), atol=1e-7)
    expected = numerical(lambda w: objective.cost_and_gradient(w)[1], weights)
    np.testing.assert_allclose(objective.hessian(weights), expected, atol=1e-6)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize("activation", ["tanh", "logistic", "tanh_half", "relu"])
@pytest.mark.parametrize("sizes", SHAPES)
def test_gradient_and_hessian_for_every_shape(sizes, activation, penalty):
    misfit, weights = example(sizes, activation)
    assert_gradient_and_hessian_match(objective_of(misfit, PENALTIES[penalty]), weights)


@pytest.mark.parametrize("loss", LOSSES)
def test_gradient_and_hessian_for_every_loss(loss):
    misfit, weights = example((2, 4, 3, 3), loss=LOSSES[loss])
    assert_gradient_and_hessian_match(objective_of(misfit, Decay), weights)


@pytest.mark.parametrize("precision", [np.float64, np.float32])
@pytest.mark.parametrize("sizes", SHAPES)
def test_gauss_newton_is_the_product_of_numerical_jacobians(sizes, precision):
    misfit, weights = example(sizes, rows=2500)
    rows = misfit.rows

    def residuals(w):
        outputs = misfit.architecture.network(w, "linear").predict(rows.x)
        return (np.sqrt(rows.weights)[:, None] * (outputs - rows.y)).ravel()

    jacobian = numerical(residuals, weights)
    np.testing.assert_allclose(
        misfit.gauss_newton(weights, precision),
        jacobian @ jacobian.T / len(rows),
        atol=1e-7 if precision is np.float64 else 1e-4,
    )


@pytest.mark.parametrize("loss", ["squared", "bits", "softmax"])
def test_gauss_newton_is_the_hessian_of_a_linear_model_with_its_penalty(loss):
    misfit, weights = example((3, 4), loss=LOSSES[loss])
    objective = objective_of(misfit, Decay)
    expected = numerical(lambda w: objective.cost_and_gradient(w)[1], weights)
    np.testing.assert_allclose(objective.gauss_newton(weights), expected, atol=1e-7)


def test_the_cost_is_half_the_mean_square_plus_a_penalty_that_spares_biases():
    layout = Layout((1, 1), "tanh")
    misfit = Misfit(layout, ErrorLoss(), Rows(np.array([[0.0], [1.0]]), np.array([[1.0], [1.0]])))
    penalty = Decay(0.1 * (layout.groups() >= 0))
    slope, bias = 2.0, 3.0
    cost = Objective(misfit, penalty, second_order=True).cost(np.array([slope, bias]))
    assert cost == pytest.approx((2**2 + 4**2) / 4 + 0.1 * slope**2)

import numpy as np
import pytest

from netfit_engine.common.errors import TrainingError
from netfit_engine.optimize.fixed_rate import Adam, GradientDescent
from netfit_engine.optimize.loop import minimize
from netfit_engine.optimize.problem import Problem
from netfit_engine.optimize.stopping import Rules
from tests.engine.optimize.problems import METHODS, LeastSquares, bumpy_fit, quadratic

SLOW = GradientDescent(learning_rate=0.05, momentum=0)


class Rounded(Problem):
    """A quadratic that sees its weights in float32 until it is sharpened."""

    def __init__(self):
        self.exact, self.dtype = quadratic(), np.float32
        self.start = self.exact.start
        self.gauss_newton, self.hessian = self.exact.gauss_newton, self.exact.hessian

    def cost_and_gradient(self, weights):
        return self.exact.cost_and_gradient(weights.astype(self.dtype).astype(float))

    def raise_precision(self):
        was, self.dtype = self.dtype, np.float64
        return was is np.float32


class Retuned(LeastSquares):
    """After the first step the minimum moves from 1 to 2, and its cost rises."""

    def __init__(self):
        super().__init__(lambda w: [np.arcsinh(w[0] - 1), 0 * w[1]], [-1, 0])

    def update_penalty(self, weights, iteration):
        if iteration == 1:
            self.residuals = lambda w: [np.arcsinh(w[0] - 2), 1 + 0 * w[1]]
        return iteration == 1


def run(problem, method, validation_cost=None, **rules):
    seen = []
    outcome = minimize(
        problem,
        method,
        problem.start,
        Rules(**rules),
        validation_cost=validation_cost,
        on_iteration=seen.append,
    )
    assert [progress.iteration for progress in seen] == list(range(outcome.iterations + 1))
    return outcome, seen


@pytest.mark.parametrize(
    ("rule", "limit", "measure"),
    [
        ("epsilon", 1e-3, lambda progress: progress.gradient_norm / progress.first_gradient_norm),
        ("gradient_norm", 1e-2, lambda progress: progress.gradient_norm),
        ("cost", 1e-3, lambda progress: progress.state.cost),
    ],
)
def test_a_threshold_stops_the_first_iteration_that_meets_it(rule, limit, measure):
    outcome, seen = run(quadratic(), SLOW, **{rule: limit})
    assert outcome.stop_reason == rule
    assert measure(seen[-1]) <= limit < min(map(measure, seen[:-1]))
    assert outcome.weights is seen[-1].state.weights


@pytest.mark.parametrize("limit", [0, 7])
def test_max_iterations(limit):
    outcome, _ = run(quadratic(), SLOW, max_iterations=limit, epsilon=1e-9)
    assert (outcome.stop_reason, outcome.iterations) == ("max_iterations", limit)


def test_max_seconds():
    outcome, seen = run(bumpy_fit(), SLOW, max_seconds=0.05)
    assert outcome.stop_reason == "max_seconds"
    assert seen[-1].seconds >= 0.05 > max((progress.seconds for progress in seen[:-1]), default=0)


def test_time_before_a_checkpoint_counts():
    problem = quadratic()
    saved = run(problem, SLOW, max_iterations=3)[1][-1].save(problem)
    saved["loop/seconds"] = np.array(1000.0)
    outcome = minimize(problem, SLOW, problem.start, Rules(max_seconds=999), resume=saved)
    assert (outcome.stop_reason, outcome.iterations) == ("max_seconds", 3)


def test_the_observer_can_stop_a_run():
    problem = quadratic()
    outcome = minimize(
        problem, SLOW, problem.start, Rules(), on_iteration=lambda now: now.iteration == 4
    )
    assert (outcome.stop_reason, outcome.iterations) == ("stopped", 4)


@pytest.mark.parametrize(
    ("rule", "limit", "iterations"), [("patience", 5, 15), ("max_iterations", 30, 30)]
)
def test_the_weights_with_the_best_validation_cost_are_kept(rule, limit, iterations):
    tenth = run(quadratic(), SLOW, max_iterations=10)[0].weights
    outcome, _ = run(quadratic(), SLOW, lambda w: np.linalg.norm(w - tenth), **{rule: limit})
    assert (outcome.stop_reason, outcome.iterations) == (rule, iterations)
    assert outcome.best_iteration == 10
    np.testing.assert_array_equal(outcome.weights, tenth)


def test_with_no_validation_the_lowest_cost_is_kept():
    outcome, seen = run(quadratic(), Adam(learning_rate=0.3, batch_size=4), max_iterations=150)
    lowest = min(seen, key=lambda progress: progress.state.cost)
    assert lowest is not seen[-1]
    np.testing.assert_array_equal(outcome.weights, lowest.state.weights)


@pytest.mark.parametrize("name", [name for name in METHODS if name not in ("adam", "soap")])
def test_a_tight_epsilon_is_met_in_full_precision(name):
    problem = Rounded()
    outcome, seen = run(problem, METHODS[name], epsilon=1e-11, max_iterations=5000)
    assert outcome.stop_reason == "epsilon"
    gradient = problem.exact.cost_and_gradient(outcome.weights)[1]
    assert np.linalg.norm(gradient) <= 1e-11 * seen[0].gradient_norm


@pytest.mark.parametrize("name", METHODS)
def test_a_retuned_cost_is_followed(name):
    outcome, _ = run(Retuned(), METHODS[name], max_iterations=2500, gradient_norm=1e-3)
    assert outcome.weights[0] == pytest.approx(2, abs=0.01)


@pytest.mark.parametrize("rate", [1, 1e300])
def test_a_cost_that_explodes_has_diverged(rate):
    with pytest.raises(TrainingError, match="learning_rate") as failure:
        run(quadratic(), GradientDescent(learning_rate=rate), max_iterations=1000)
    assert failure.value.code == "diverged"


@pytest.mark.parametrize("kind", [GradientDescent, Adam])
def test_a_bounded_cost_that_ends_far_worse_has_diverged(kind):
    problem = LeastSquares(lambda w: [np.tanh(w[0]) - 0.2], [0])
    with pytest.raises(TrainingError, match="learning_rate") as failure:
        run(problem, kind(learning_rate=100), epsilon=1e-6, max_iterations=50)
    assert failure.value.code == "diverged"


def test_a_stop_in_the_middle_of_a_swing_keeps_the_best_weights():
    problem = LeastSquares(lambda w: [np.tanh(w[0]) - 0.2], [0])
    outcome = minimize(
        problem,
        Adam(learning_rate=100),
        problem.start,
        Rules(max_iterations=50),
        on_iteration=lambda progress: progress.state.cost > 2 * progress.first_cost,
    )
    assert (outcome.stop_reason, list(outcome.weights)) == ("stopped", [0])


def test_jitter_around_a_good_start_is_no_divergence():
    problem = quadratic()
    problem.start = problem.minimum + 1e-7
    outcome, seen = run(problem, Adam(), max_iterations=5)
    assert seen[-1].state.cost > 100 * seen[0].state.cost
    assert outcome.best_iteration == 0

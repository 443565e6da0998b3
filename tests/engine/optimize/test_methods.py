import io
from itertools import pairwise
from typing import get_args

import numpy as np
import pytest

from netfit_engine.optimize.bfgs import Bfgs
from netfit_engine.optimize.conjugate_gradient import ConjugateGradient
from netfit_engine.optimize.fixed_rate import Adam, GradientDescent
from netfit_engine.optimize.lbfgs import Lbfgs
from netfit_engine.optimize.levenberg_marquardt import LevenbergMarquardt
from netfit_engine.optimize.loop import minimize
from netfit_engine.optimize.methods import AnyMethod
from netfit_engine.optimize.newton import GaussNewton, Newton
from netfit_engine.optimize.stopping import Rules
from tests.engine.optimize.problems import (
    DESCENDING,
    KNOWN_MINIMA,
    METHODS,
    LeastSquares,
    bumpy_fit,
    quadratic,
    rosenbrock,
)


def states(problem, method, steps, seed=0):
    """The first state, and the state after each step."""
    seen = []
    rules = Rules(max_iterations=steps)
    minimize(problem, method, problem.start, rules, seed=seed, on_iteration=seen.append)
    return [progress.state for progress in seen]


def test_the_grid_has_every_method():
    assert {type(method) for method in METHODS.values()} == set(get_args(AnyMethod))


@pytest.mark.parametrize("make", KNOWN_MINIMA)
@pytest.mark.parametrize("name", METHODS)
def test_every_method_finds_every_known_minimum(name, make):
    problem, method = make(), METHODS[name]
    if name == "incremental":
        # The default rate would take a million epochs through Rosenbrock's valley.
        method = GradientDescent(batch_size=1, learning_rate=3e-4)
    if name == "soap":
        rules, tolerance = Rules(cost=1e-7, max_iterations=4000), 1e-2
    elif method.descends:
        rules, tolerance = Rules(epsilon=1e-10, max_iterations=500), 1e-6
    else:
        rules, tolerance = Rules(cost=1e-7, max_iterations=50_000), 1e-2
    outcome = minimize(problem, method, problem.start, rules)
    assert outcome.stop_reason in ("epsilon", "cost")
    np.testing.assert_allclose(outcome.weights, problem.minimum, atol=tolerance)


@pytest.mark.parametrize("name", METHODS)
def test_twenty_steps_a_saved_state_and_twenty_more_are_forty_steps(name):
    problem, method, seen = bumpy_fit(), METHODS[name], []
    rules = Rules(max_iterations=40)
    whole = minimize(problem, method, problem.start, rules, seed=7, on_iteration=seen.append)
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **seen[20].save(problem))
    saved, rest = dict(np.load(io.BytesIO(file.getvalue()))), []

    resumed = minimize(
        bumpy_fit(), method, problem.start, rules, seed=7, resume=saved, on_iteration=rest.append
    )

    assert [progress.iteration for progress in rest] == list(range(20, 41))
    np.testing.assert_array_equal(rest[-1].state.weights, seen[40].state.weights)
    np.testing.assert_array_equal(resumed.weights, whole.weights)


@pytest.mark.parametrize("name", DESCENDING)
def test_each_step_lowers_the_cost(name):
    costs = [state.cost for state in states(bumpy_fit(), METHODS[name], 30)]
    assert all(after < before for before, after in pairwise(costs))


@pytest.mark.parametrize("name", METHODS)
def test_a_start_at_the_minimum_makes_no_progress(name):
    outcome = minimize(rosenbrock(), METHODS[name], np.ones(2), Rules(max_iterations=5))
    assert (outcome.stop_reason, outcome.iterations) == ("no_progress", 0)


@pytest.mark.parametrize("name", DESCENDING)
def test_a_run_with_no_rule_ends_at_the_limit_of_rounding(name):
    problem = LeastSquares(lambda w: [w[0] - 1, w[0] - 3, w[0] * w[1] - 4], [1, 1])
    outcome = minimize(problem, METHODS[name], problem.start, Rules())
    assert outcome.stop_reason == "no_progress"
    np.testing.assert_allclose(outcome.weights, [2, 2], atol=1e-6)


@pytest.mark.parametrize("name", DESCENDING)
def test_steps_into_overflow_are_taken_back(name):
    problem = LeastSquares(lambda w: [np.exp(900 * w[0]) - 2], [-0.01])
    outcome = minimize(problem, METHODS[name], problem.start, Rules(max_iterations=200))
    np.testing.assert_allclose(outcome.weights, [np.log(2) / 900], rtol=1e-6)


@pytest.mark.parametrize("name", DESCENDING)
def test_a_singular_matrix_is_survived(name):
    problem = LeastSquares(lambda w: [w[0] + w[1] - 2, 0 * w[2]], [0, 0, 5])
    outcome = minimize(problem, METHODS[name], problem.start, Rules(cost=1e-20, max_iterations=99))
    assert outcome.stop_reason == "cost"
    assert outcome.weights[2] == 5


@pytest.mark.parametrize("method", [Newton(), GaussNewton()])
def test_newton_ends_a_quadratic_in_one_step(method):
    problem = quadratic(condition=1000)
    np.testing.assert_allclose(states(problem, method, 1)[1].weights, problem.minimum, atol=1e-7)


@pytest.mark.parametrize("beta", ["polak_ribiere", "fletcher_reeves", "hestenes_stiefel"])
def test_conjugate_gradients_end_a_quadratic_in_n_exact_searches(beta):
    problem = quadratic(unknowns=5, condition=10)
    path = states(problem, ConjugateGradient(beta=beta, line_tolerance=1e-8), 5)
    assert np.abs(path[4].weights - problem.minimum).max() > 1e-3
    np.testing.assert_allclose(path[5].weights, problem.minimum, atol=1e-9)


@pytest.mark.parametrize(
    ("beta", "share"),
    [
        ("fletcher_reeves", lambda g, last, s: g @ g / (last @ last)),
        ("polak_ribiere", lambda g, last, s: g @ (g - last) / (last @ last)),
        ("hestenes_stiefel", lambda g, last, s: g @ (g - last) / (s @ (g - last))),
    ],
)
def test_each_conjugate_rule_follows_its_formula(beta, share):
    path = states(bumpy_fit(), ConjugateGradient(beta=beta), 12)
    continued = [pair for pair in pairwise(path) if pair[1].streak > 1]
    assert len(continued) >= 3
    for before, after in continued:
        kept = share(before.gradient, before.last_gradient, before.direction) * before.direction
        np.testing.assert_allclose(after.direction, kept - before.gradient, atol=1e-12)


def test_conjugate_gradients_restart_as_often_as_asked():
    path = states(quadratic(12, 1000), ConjugateGradient(restart_every=3, line_tolerance=1e-6), 7)
    assert [state.streak for state in path] == [0, 1, 2, 3, 1, 2, 3, 1]


def test_bfgs_meets_the_secant_condition():
    before, after = states(bumpy_fit(), Bfgs(), 6)[-2:]
    inverse = np.triu(after.inverse) + np.triu(after.inverse, 1).T
    mapped = inverse @ (after.gradient - before.gradient)
    np.testing.assert_allclose(mapped, after.weights - before.weights, atol=1e-10)


def test_lbfgs_heads_where_bfgs_updates_from_its_memory_would():
    before, after = states(bumpy_fit(), Lbfgs(memory=4), 10)[-2:]
    assert len(before.steps) == 4
    identity, newest = np.eye(len(before.weights)), before.changes[-1]
    inverse = identity * (before.steps[-1] @ newest) / (newest @ newest)
    for step, change in zip(before.steps, before.changes, strict=True):
        turn = identity - np.outer(step, change) / (step @ change)
        inverse = turn @ inverse @ turn.T + np.outer(step, step) / (step @ change)
    expected, taken = -inverse @ before.gradient, after.weights - before.weights
    np.testing.assert_allclose(taken / np.linalg.norm(taken), expected / np.linalg.norm(expected))


@pytest.mark.parametrize("damping", ["levenberg", "marquardt"])
def test_levenberg_marquardt_follows_its_formula(damping):
    problem = quadratic()
    first, second = states(problem, LevenbergMarquardt(damping=damping, mu=2, factor=5), 1)
    matrix = problem.gauss_newton(first.weights)
    added = np.eye(5) if damping == "levenberg" else np.diag(matrix.diagonal())
    np.testing.assert_allclose(second.weights, -np.linalg.solve(matrix + 2 * added, first.gradient))
    assert second.mu == 2 / 5


def test_momentum_keeps_a_share_of_the_last_update():
    first, second, third = states(quadratic(), GradientDescent(learning_rate=0.01, momentum=0.5), 2)
    update = second.weights - first.weights
    np.testing.assert_allclose(update, -0.01 * first.gradient)
    np.testing.assert_allclose(third.weights - second.weights, update / 2 - 0.01 * second.gradient)


def test_adams_first_update_moves_each_weight_by_the_rate():
    first, second = states(quadratic(), Adam(learning_rate=0.02, batch_size=None), 1)
    np.testing.assert_allclose(second.weights, -0.02 * np.sign(first.gradient), rtol=1e-6)


def test_averaging_gives_the_running_mean_of_adams_own_path():
    path = [state.weights for state in states(bumpy_fit(), Adam(batch_size=None), 6)[1:]]
    averaged = states(bumpy_fit(), Adam(batch_size=None, averaging=0.8), 6)[-1]
    expected = np.average(path, axis=0, weights=0.8 ** np.arange(6)[::-1])
    np.testing.assert_allclose(averaged.weights, expected)
    assert averaged.cost == bumpy_fit().cost(averaged.weights)


@pytest.mark.parametrize("kind", [GradientDescent, Adam])
def test_an_epoch_takes_each_row_once_in_an_order_of_its_own(kind):
    def batches(seed):
        problem, asked = quadratic(rows=25), []
        problem.batch_gradient = lambda weights, rows: asked.append(list(rows)) or np.ones(5)
        states(problem, kind(learning_rate=1e-4, batch_size=8), 2, seed)
        return asked

    asked = batches(seed=0)
    assert [len(rows) for rows in asked] == [6, 6, 6, 7] * 2
    assert sorted(np.concatenate(asked[:4])) == sorted(np.concatenate(asked[4:])) == [*range(25)]
    assert asked[:4] != asked[4:]
    assert batches(seed=0) == asked != batches(seed=1)


@pytest.mark.parametrize("condition", [10, 1e4])
def test_the_default_rate_follows_the_steepest_curvature(condition):
    rate = states(quadratic(condition=condition), GradientDescent(), 0)[0].rate
    assert rate == pytest.approx(1 / condition, rel=0.05)


def test_the_default_rate_shrinks_where_the_cost_steepens():
    problem = LeastSquares(lambda w: [w[0] ** 5 - 30], [0.2])
    outcome = minimize(problem, GradientDescent(), problem.start, Rules(cost=1e-12))
    assert outcome.weights[0] == pytest.approx(30**0.2)

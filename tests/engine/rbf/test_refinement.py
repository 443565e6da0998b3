"""A factorisation in float32 gives the weights of one in float64, or gives way to it."""

import tracemalloc

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator

from netfit_engine.families.rbf.basis import Basis
from netfit_engine.families.rbf.points import Points
from netfit_engine.families.rbf.solvers import interpolation, refinement
from netfit_engine.families.rbf.solvers.interpolation import interpolate
from netfit_engine.preprocess.rows import Rows
from tests.engine.rbf.support import ALL, NONE, predicted, rbf, scattered, table_of

X, Y = scattered(refinement.FEWEST_POINTS, 6)
NEW = scattered(50, 6, seed=1)[0]


@pytest.fixture
def refined(monkeypatch):
    """For each try at refinement, whether it succeeded."""
    outcomes = []

    def watched(*arguments):
        solved = refinement.by_refinement(*arguments)
        outcomes.append(solved is not None)
        return solved

    monkeypatch.setattr(interpolation, "by_refinement", watched)
    return outcomes


def both_ways(kernel, degree, width, rows, smoothing=0.0):
    basis = Basis(kernel, rows.x, np.full(rows.x.shape[1], width), degree)
    return [interpolate(basis, Points.of(rows), smoothing, mixed=way) for way in (True, False)]


@pytest.mark.parametrize(
    ("kernel", "name", "epsilon", "degree", "precision"),
    [
        ("gaussian", "gaussian", 0.5**0.5, -1, "mixed"),
        ("gaussian", "gaussian", 0.5**0.5, -1, "double"),
        ("inverse_multiquadric", "inverse_multiquadric", 1, 1, "mixed"),
        ("multiquadric", "multiquadric", 1, 0, "mixed"),
        ("linear", "linear", 1, 0, "mixed"),
        ("cubic", "cubic", 1, 1, "mixed"),
        ("thin_plate", "thin_plate_spline", 1, 1, "mixed"),
    ],
)
def test_jobs_agree_with_scipy_at_either_precision(
    kernel, name, epsilon, degree, precision, refined
):
    model = {"kernel": kernel, "centers": ALL, "degree": degree, "width": 1}
    ours = rbf(table_of(X, Y), model, regularizer=NONE, scaling="none", precision=precision)
    theirs = RBFInterpolator(X, Y, kernel=name, epsilon=epsilon, degree=degree)
    np.testing.assert_allclose(predicted(ours, table_of(NEW)), theirs(NEW), rtol=0, atol=1e-10)
    assert refined == [True] * (precision == "mixed")


def test_weighted_rows_and_targets_of_any_size_keep_their_digits(refined):
    sizes = np.array([1e-9, 1, 1e9])
    targets = np.column_stack([Y[:, None] * sizes, 0 * Y])
    weights = np.random.default_rng(0).uniform(0.1, 10, len(X))
    mixed, double = both_ways("matern32", 1, 2.0, Rows(X, targets, weights), 0.01)
    assert refined == [True]
    difference = np.abs(mixed.network.predict(NEW) - double.network.predict(NEW)).max(axis=0)
    assert (difference <= 1e-11 * np.append(sizes, 0)).all()
    assert mixed.cost == pytest.approx(double.cost, rel=1e-10)


@pytest.mark.parametrize(
    ("width", "size", "smoothing", "tries"),
    [(4.0, 1, 0, 1), (100.0, 1, 0, 1), (1.0, 1e60, 0, 1), (1.0, 1e-60, 0, 1), (4.0, 1, 1e-8, 0)],
)
def test_what_float32_cannot_solve_is_left_to_float64(width, size, smoothing, tries, refined):
    mixed, double = both_ways("gaussian", 0, width, Rows(X, size * Y[:, None]), smoothing)
    assert refined == [False] * tries
    np.testing.assert_array_equal(mixed.network.parameters(), double.network.parameters())


@pytest.mark.parametrize("width", [1.0, 6.0], ids=["refined", "given up"])
def test_refinement_takes_the_memory_of_one_matrix(width):
    x, y = scattered(2000, 6)
    tracemalloc.start()
    interpolate(Basis("gaussian", x, np.full(6, width), 0), Points.of(Rows(x, y[:, None])), 0.0)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.1 * 8 * len(x) ** 2

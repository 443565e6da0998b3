"""Direct solves against SciPy, the textbook's formulas and known answers."""

import numpy as np
import pytest
from scipy.interpolate import RBFInterpolator
from scipy.spatial.distance import cdist

from netfit_engine import TrainingError, train
from netfit_engine.families.rbf.basis import Basis, stabilize
from netfit_engine.families.rbf.solvers import least_squares
from tests.engine.rbf.support import (
    ALL,
    NONE,
    XOR,
    counted,
    decay,
    error_on,
    given,
    network_of,
    predicted,
    rbf,
    scattered,
    smoothness,
    table_of,
    warned,
)
from tests.engine.tables import NO_SPLIT, Recorder, spec_of

C = 0.8
# Ours: SciPy's name, its epsilon, the least degree, and its smoothing for s = 1.
IN_SCIPY = {
    "gaussian": ("gaussian", 1 / (C * np.sqrt(2)), -1, 1),
    "inverse_multiquadric": ("inverse_multiquadric", 1 / C, -1, C),
    "multiquadric": ("multiquadric", 1 / C, 0, 1 / C),
    "linear": ("linear", 1, 0, 1),
    "cubic": ("cubic", 1, 1, 1),
    "thin_plate": ("thin_plate_spline", 1, 1, 1),
}
TEXTBOOK = {
    "gaussian": lambda r: np.exp(-(r**2) / (2 * C**2)),
    "inverse_multiquadric": lambda r: 1 / np.hypot(r, C),
    "multiquadric": lambda r: -np.hypot(r, C),
    "exponential": lambda r: np.exp(-r / C),
    "matern32": lambda r: (1 + 3**0.5 * r / C) * np.exp(-(3**0.5) * r / C),
    "matern52": lambda r: (1 + 5**0.5 * r / C + 5 / 3 * (r / C) ** 2) * np.exp(-(5**0.5) * r / C),
    "linear": lambda r: -r,
    "cubic": lambda r: r**3,
    "thin_plate": lambda r: r**2 * np.log(np.where(r > 0, r, 1)),
}
X, Y = scattered()
NEW = scattered(seed=1)[0]


def unscaled(kernel, centers, degree, regularizer, x=X, y=Y, **fields):
    model = {"kernel": kernel, "centers": centers, "degree": degree, "width": C}
    return rbf(table_of(x, y), model, regularizer=regularizer, scaling="none", **fields)


@pytest.mark.parametrize("strength", [0, 0.1])
@pytest.mark.parametrize(
    ("kernel", "degree"), [(k, d) for k, row in IN_SCIPY.items() for d in range(row[2], 2)]
)
def test_interpolants_agree_with_scipy(kernel, degree, strength):
    name, epsilon, _, factor = IN_SCIPY[kernel]
    theirs = RBFInterpolator(
        X, Y, kernel=name, epsilon=epsilon, degree=degree, smoothing=strength * factor
    )
    ours = unscaled(kernel, ALL, degree, smoothness(strength) if strength else NONE)
    np.testing.assert_allclose(predicted(ours, table_of(NEW)), theirs(NEW), rtol=0, atol=1e-10)
    assert ours.stop_reason == "solved"
    assert "ill_conditioned" not in warned(ours)


@pytest.mark.parametrize("kernel", TEXTBOOK)
def test_with_no_polynomial_the_weights_solve_the_plain_system(kernel):
    weights = np.linalg.solve(TEXTBOOK[kernel](cdist(X, X)), Y)
    np.testing.assert_allclose(
        predicted(unscaled(kernel, ALL, -1, NONE), table_of(NEW)),
        TEXTBOOK[kernel](cdist(NEW, X)) @ weights,
        atol=1e-8,
    )


@pytest.mark.parametrize("count", [12, len(X)])
@pytest.mark.parametrize("kernel", TEXTBOOK)
def test_weight_decay_minimises_the_stated_cost_and_spares_the_bias(kernel, count):
    def design(x):
        return np.column_stack([TEXTBOOK[kernel](cdist(x, X[:count])), np.ones(len(x))])

    penalty = np.diag([2 * len(X) * 1e-3] * count + [0])
    weights = np.linalg.solve(design(X).T @ design(X) + penalty, design(X).T @ Y)
    result = unscaled(kernel, ALL if count == len(X) else given(X[:count]), 0, decay(1e-3))
    np.testing.assert_allclose(predicted(result, table_of(NEW)), design(NEW) @ weights, atol=1e-7)


@pytest.mark.parametrize("precision", ["mixed", "double"])
def test_rows_streamed_in_blocks_minimise_the_stated_smoothness(precision, monkeypatch):
    monkeypatch.setattr(least_squares, "BLOCK_ROWS", 128)
    x, y = scattered(700)
    design, among = (TEXTBOOK["exponential"](cdist(rows, x[:310])) for rows in (x, x[:310]))
    weights = np.linalg.solve(design.T @ design + 0.2 * among, design.T @ y)
    result = unscaled("exponential", given(x[:310]), -1, smoothness(0.2), x, y, precision=precision)
    np.testing.assert_allclose(predicted(result, table_of(x)), design @ weights, atol=1e-7)


@pytest.mark.parametrize("kernel", ["gaussian", "multiquadric", "thin_plate"])
def test_least_squares_on_all_points_is_smoothed_interpolation(kernel):
    one, other = (unscaled(kernel, centers, 1, smoothness(0.1)) for centers in (ALL, given(X)))
    np.testing.assert_allclose(network_of(one).weights, network_of(other).weights, atol=1e-7)


def test_the_history_ends_at_the_stated_cost():
    model = {"type": "rbf", "kernel": "gaussian", "centers": ALL, "width": C}
    spec = spec_of(
        target="y", model=model, regularizer=smoothness(0.3), scaling="none", split=NO_SPLIT
    )
    result = train(table_of(X, Y), spec, observer=(recorder := Recorder()))
    weights = network_of(result).weights[0]
    penalty = 0.3 / (2 * len(X)) * weights @ TEXTBOOK["gaussian"](cdist(X, X)) @ weights
    assert [point.cost for point in recorder.history] == pytest.approx(
        [np.mean(Y**2) / 2, result.metrics["train"]["rmse"] ** 2 / 2 + penalty]
    )


def test_two_gaussians_solve_xor():
    model = {"kernel": "gaussian", "centers": given([[1, 1], [0, 0]]), "width": 0.5**0.5}
    result = rbf(XOR, model, regularizer=NONE, scaling="none", task="regression")
    network = network_of(result)
    basis = Basis(network.kernel, network.centers, network.widths, network.degree)
    np.testing.assert_allclose(
        basis.values(np.column_stack([XOR["a"], XOR["b"]])),
        [[1, 0.1353], [0.3679, 0.3679], [0.1353, 1], [0.3679, 0.3679]],
        atol=5e-5,
    )
    assert error_on(result, XOR) < 1e-12


@pytest.mark.parametrize("kernel", ["auto", *TEXTBOOK])
def test_strict_interpolation_with_learned_widths_is_exact(kernel):
    result = rbf(table_of(X, Y), {"kernel": kernel, "centers": ALL}, regularizer=NONE)
    assert result.metrics["train"]["rmse"] < 1e-6
    assert not result.warnings


@pytest.mark.parametrize("centers", [ALL, counted("kmeans", 20), counted("ols", 20)], ids=str)
@pytest.mark.parametrize("kernel", ["gaussian", "thin_plate"])
def test_constant_and_collinear_inputs_fit(kernel, centers):
    table = table_of(X[:, :1], np.sin(X[:, 0])) | {"same": np.full(40, 7.0), "twice": 2 * X[:, 0]}
    model = {"kernel": kernel, "centers": centers, "degree": 1}
    assert error_on(rbf(table, model, features=["x0", "same", "twice"]), table) < 0.01


def test_equal_inputs_are_named_under_strict_interpolation_and_averaged_under_smoothing():
    table = {"x": np.array([0.0, 1, 2, 1, 3]), "y": np.array([0.0, 1, 4, 3, 9])}
    model = {"type": "rbf", "kernel": "gaussian", "centers": ALL, "width": 0.5}
    spec = spec_of(target="y", model=model, regularizer=NONE, split=NO_SPLIT)
    with pytest.raises(TrainingError, match=r"Rows 3 and 5 have equal inputs.*smoothness"):
        train(table, spec, row_numbers=np.arange(2, 7))
    smoothed = rbf(table, model, regularizer=smoothness(1e-9))
    np.testing.assert_allclose(predicted(smoothed, table), [0, 2, 4, 2, 9], atol=1e-6)


def test_a_repeated_row_does_not_hinder_strict_interpolation():
    table = table_of(np.vstack([X, X[:5]]), np.append(Y, Y[:5]))
    result = rbf(table, {"centers": ALL, "width": 0.5}, regularizer=NONE)
    assert result.details["centers"] == len(X)
    assert error_on(result, table) < 1e-10


@pytest.mark.parametrize("centers", [ALL, counted("kmeans", 30)], ids=str)
def test_a_hopeless_width_is_steadied_with_a_warning_and_gives_no_noise(centers):
    x = np.linspace(0, 1, 50)
    model = {"kernel": "gaussian", "centers": centers, "width": 100}
    result = rbf({"x": x, "y": np.sin(6 * x)}, model, regularizer=NONE, scaling="none")
    (notice,) = (notice for notice in result.warnings if notice.code == "ill_conditioned")
    assert "width of 100" in notice.message
    assert "smoothness" in notice.message
    curve = predicted(result, {"x": np.linspace(0, 1, 2001)})
    assert np.abs(curve).max() < 2
    assert np.abs(np.diff(curve, 2)).max() < 1e-4


def test_a_damping_that_cannot_shrink_the_weights_enough_is_not_tried():
    basis, tried = Basis("gaussian", X, np.ones(3), 0), []

    def solve(damping):
        tried.append(damping)
        return np.array([[1e-3 / (2e-14 + damping)]]), None

    plain, shortened = (stabilize(solve, basis, np.ones(1), shift)[0] for shift in (0.0, 2e-14))
    assert shortened == plain
    assert tried == pytest.approx([0, 1e-14, 1e-12, 0, 1e-12], rel=1e-6, abs=0)


def test_inputs_far_from_the_origin_keep_their_digits():
    near, far = (unscaled("exponential", ALL, 0, NONE, X + shift) for shift in (0, 1e6))
    np.testing.assert_allclose(predicted(far, table_of(X + 1e6)), Y, atol=1e-10)
    np.testing.assert_allclose(
        predicted(far, table_of(NEW + 1e6)), predicted(near, table_of(NEW)), atol=1e-7
    )


@pytest.mark.parametrize("centers", [ALL, given(X[:10])], ids=["all", "given"])
def test_a_row_of_weight_two_is_that_row_twice(centers):
    model = {"kernel": "matern32", "centers": centers, "width": 1}
    weighted = table_of(X, Y) | {"w": 1.0 + (np.arange(len(X)) < 9)}
    doubled = table_of(np.vstack([X, X[:9]]), np.append(Y, Y[:9]))
    np.testing.assert_allclose(
        predicted(rbf(weighted, model, regularizer=decay(1e-3), sample_weight="w"), table_of(NEW)),
        predicted(rbf(doubled, model, regularizer=decay(1e-3)), table_of(NEW)),
        atol=1e-9,
    )

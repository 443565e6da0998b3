from fractions import Fraction
from math import comb, inf

import numpy as np
import pytest
from pydantic import TypeAdapter

from netfit_engine import Categorical, SpecError
from netfit_engine.analysis.separability.analysis import analyze
from netfit_engine.analysis.separability.question import Question
from netfit_engine.analysis.separability.separation import chance, is_separable, orthonormal
from tests.engine.rbf.support import ALL, XOR, counted, given, scattered, table_of, warned
from tests.engine.tables import blobs, read_table

QUESTION = TypeAdapter(Question)
LINEAR = {"type": "linear"}


def ask(table, *maps, target="y", **fields):
    fields |= {"maps": maps} if maps else {}
    return analyze(table, QUESTION.validate_python({"target": target, **fields}))


def answers(analysis):
    return [finding.separable for finding in analysis.items]


def polynomial(degree):
    return {"type": "polynomial", "degree": degree}


def test_xor_is_separable_by_a_quadric_but_not_by_a_line_or_a_circle():
    found = [(f.type, f.dimension, f.capacity, f.separable, f.chance) for f in ask(XOR).items]
    assert found == [
        ("linear", 3, 6, False, pytest.approx(7 / 8)),
        ("spherical", 4, 8, False, 1),
        ("quadric", 6, 12, True, 1),
    ]


def test_xor_is_separable_after_two_gaussians():
    gaussians = {"type": "rbf", "centers": given([[1, 1], [0, 0]]), "width": 0.5**0.5}
    (finding,) = ask(XOR, gaussians, scaling="none").items
    assert (finding.dimension, finding.separable) == (3, True)


def test_chance_is_covers_sum_and_a_half_at_capacity():
    for points, size in [(1, 1), (2, 1), (5, 9), (30, 7), (3000, 1480)]:
        exact = Fraction(sum(comb(points - 1, k) for k in range(size)), 2 ** (points - 1))
        assert chance(points, size) == pytest.approx(float(exact), rel=1e-9)
    assert [chance(2 * m, m) for m in (1, 7, 2000)] == pytest.approx([0.5] * 3, abs=1e-11)
    assert chance(100_000, 10) == 0


@pytest.mark.parametrize(("points", "size"), [(8, 4), (12, 4)])
def test_chance_agrees_with_a_simulation(points, size):
    random, trials = np.random.default_rng(0), 200
    outcomes = [
        is_separable(
            orthonormal(random.normal(size=(points, size))), random.random(points) < 0.5, inf
        )
        for _ in range(trials)
    ]
    assert np.mean(outcomes) == pytest.approx(chance(points, size), abs=3 * 0.5 / trials**0.5)


def test_all_labellings_of_seven_points_give_covers_count_exactly():
    columns = orthonormal(np.random.default_rng(0).normal(size=(7, 3)))
    labellings = (np.arange(64)[:, None] >> np.arange(7)) % 2 == 1
    assert sum(is_separable(columns, one, inf) for one in labellings) == round(64 * chance(7, 3))


def test_each_map_separates_its_own_shape_and_those_before_it():
    x = scattered(400, 2)[0] * [1, 3]
    a, b = x.T
    shapes = [a + b > 0.3, (a - 0.2) ** 2 + b**2 < 3, a * b > 0.3, b > 2 * a**3 - 4 * a]
    maps = [LINEAR, {"type": "spherical"}, {"type": "quadric"}, polynomial(3)]
    for index, inside in enumerate(shapes):
        found = ask(table_of(1000 * x + 1e9, inside * 1.0), *maps)
        assert answers(found) == [position >= index for position in range(4)]
        assert [finding.dimension for finding in found.items] == [3, 4, 6, 10]
        assert not found.warnings


def test_a_sphere_is_measured_in_the_scaling_that_is_given():
    x = scattered(300, 2)[0] * [1, 50]
    table = table_of(x, ((x / x.std(axis=0)) ** 2).sum(axis=1) // 2 % 9 == 0)
    table["y"] = table["y"] * 1.0
    assert answers(ask(table, {"type": "spherical"})) == [False]
    assert answers(ask(table, {"type": "spherical"}, scaling="standard")) == [True]


def test_a_high_degree_needs_one_root_for_each_change_of_class():
    x = np.linspace(0, 1, 250)
    table = {"x": x, "y": np.arange(250) // 10 % 2 * 1.0}
    assert answers(ask(table, polynomial(23), polynomial(24))) == [False, True]


def test_one_row_among_many_decides():
    x = scattered(20_000)[0]
    y = (x.sum(axis=1) > 0.5) * 1.0
    assert answers(ask(table_of(x, y), LINEAR)) == [True]
    y[np.abs(x).sum(axis=1).argmin()] = 1
    assert answers(ask(table_of(x, y), LINEAR)) == [False]


def test_one_class_against_the_rest():
    table = {"x": np.arange(6.0), "y": Categorical.of("aabbcc")}
    found = [answers(ask(table, LINEAR, positive=label)) for label in "abc"]
    assert found == [[True], [False], [True]]
    for fields in ({}, {"positive": "d"}):
        with pytest.raises(SpecError, match="against the rest: 'a', 'b', 'c'"):
            ask(table, **fields)


def test_equal_inputs_count_once_and_are_named_if_their_classes_differ():
    twice = {name: np.append(column, column[1]) for name, column in XOR.items()}
    assert ask(twice).items == ask(XOR).items
    twice["y"][-1] = 0
    found = ask(twice)
    assert answers(found) == [False] * 3
    assert (found.warnings[0].code, found.warnings[0].rows) == ("conflicting_classes", (1, 4))


def test_categories_missing_cells_and_rows_with_no_class():
    table = {
        "kind": Categorical.of("pqrpqrpq"),
        "x": np.array([1, 2, np.nan, 4, 5, 6, 7, 8]),
        "y": Categorical.of([*"abaabaa", None]),
    }
    found = ask(table, LINEAR)
    assert (found.points, found.items[0].dimension, found.items[0].rank) == (7, 6, 5)
    assert answers(found) == [True]
    assert warned(found) == {"rows_dropped", "not_general_position"}


def test_radial_maps():
    x = scattered(60, 2)[0]
    noise = table_of(x, np.arange(60) % 2 * 1.0)
    everywhere = {"type": "rbf", "centers": ALL, "width": 0.3}
    few = {"type": "rbf", "kernel": "cubic", "centers": counted("random", 5)}
    found = ask(noise, everywhere, few)
    assert [(f.dimension, f.separable) for f in found.items] == [(61, True), (8, False)]
    learned = ask(blobs(60), {"type": "rbf"}, positive="c1")
    assert answers(learned) == [True]
    assert learned.items[0].dimension == 16
    assert "map_fitted_to_classes" in warned(learned)


def test_out_of_time_is_no_answer():
    found = ask(XOR, LINEAR, max_seconds=1e-9)
    assert answers(found) == [None]
    assert warned(found) == {"undecided"}


@pytest.mark.parametrize(
    ("rows", "one", "field"),
    [
        (100_001, LINEAR, "features"),
        (50, polynomial(100), "maps[1]"),
        (20_000, polynomial(9), "maps[1]"),
        (3000, {"type": "rbf", "centers": ALL}, "maps[1]"),
        (50, {"type": "rbf", "width": {"x0": 1}}, "maps[1].width"),
        (50, {"type": "rbf", "centers": counted("kmeans", 51)}, "maps[1].centers.count"),
    ],
)
def test_refusals_name_the_map(rows, one, field):
    x, y = scattered(rows)
    with pytest.raises(SpecError) as raised:
        ask(table_of(x, (y > 0) * 1.0), LINEAR, one)
    assert raised.value.field == field


def test_known_answers_on_public_tables(data):
    cancer = ask(read_table(data / "tabular/breast_cancer.csv"), LINEAR, target="diagnosis")
    assert answers(cancer) == [True]
    notes = ask(read_table(data / "tabular/banknote.csv"), target="class")
    assert answers(notes)[::2] == [False, True]

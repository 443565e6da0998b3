"""The predict route, with JSON requests."""

import gzip
import json
import zlib

import numpy as np
import pandas as pd
import pytest

from tests.service.jobs.support import ended, submit, upload
from tests.service.serving.zoo import (
    MIXED,
    ZOO,
    document,
    instances_for,
    mlp,
    predict,
    problem,
    store,
)

CLEAN = {"a": 10, "b": -1, "kind": "blue", "code": 1, "when": "2020-03-01"}


@pytest.fixture(scope="module")
def mixed(api):
    return store(api, ZOO["every_kernel"])


def post(api, ref, body, **more):
    return api.post(f"/v1/models/{ref}/predict", json=body, **more)


def test_scaling_imputation_and_categories_are_applied_as_documented(api):
    content = document(mlp(hidden=()), features=MIXED[:3])
    content["members"][0]["network"]["layers"][0] |= {
        "weights": [[1, 2, 3, 4, 5, 6]],
        "biases": [7],
    }
    answer = predict(api, store(api, content), [[12, 0, "blue"], [None] * 3, [10, -1, "green"]])
    assert answer["predictions"] == [100 + 3 * y for y in (1 + 4 + 5 + 7, -4 + 3 + 6 + 7, 7)]


def test_tanh_is_right_to_the_last_digits_in_a_large_batch(api):
    layer = {"weights": [[1]], "biases": [0], "activation": "tanh"}
    members = [{"network": {"type": "mlp", "layers": [layer]}}]
    content = document(features=[{"name": "x"}]) | {"members": members, "targets": [{"name": "y"}]}
    x = np.r_[0, 1e308, -1e308, np.linspace(-4, 4, 3000) ** 3]
    answer = predict(api, store(api, content), x.tolist())
    np.testing.assert_allclose(answer["predictions"], np.tanh(x), rtol=0, atol=5e-16)


@pytest.mark.parametrize("model", ["plain", "every_kernel", "integers", "awkward"])
def test_every_shape_of_request_gives_the_same_answer(api, model):
    name, rows = store(api, ZOO[model]), instances_for(ZOO[model])
    names, lists = list(rows[0]), [list(row.values()) for row in rows]
    backwards = [["extra", *values[::-1]] for values in lists]
    expected = predict(api, name, rows)
    for body in (
        {"instances": lists},
        {"instances": rows[:9] + lists[9:]},
        {"instances": [{"other": [], **dict(reversed(row.items()))} for row in rows]},
        {"dataframe_records": rows},
        {"dataframe_split": {"columns": ["id", *names[::-1]], "data": backwards, "index": [0]}},
        {"dataframe_split": {"columns": list(range(len(names))), "data": lists}},
        {"dataframe_split": {"data": lists}},
        {"inputs": lists},
        {"inputs": {name: [row[name] for row in rows] for name in names}},
    ):
        assert post(api, name, body).json() == expected


def test_bodies_come_as_programs_write_them(api, mixed):
    rows = [CLEAN, CLEAN | {"a": None, "kind": "NaN"}]
    expected = predict(api, mixed, rows)
    with_nan = json.dumps({"dataframe_records": pd.DataFrame(rows).to_dict("records")}).encode()
    assert b": NaN" in with_nan
    for content, encoding in [
        (b"\xef\xbb\xbf\r\n" + with_nan, "identity"),
        (gzip.compress(with_nan), "gzip"),
        (zlib.compress(with_nan), "deflate"),
    ]:
        sent = {"content": content, "headers": {"Content-Encoding": encoding}}
        assert api.post(f"/v1/models/{mixed}/predict", **sent).json() == expected


def test_the_training_schema_decides_the_types(api, mixed):
    typed = {"A": "10.0", " b": " -1", "Kind": " blue", "code": "1.0", "when": "2020-03-01T01+01"}
    assert predict(api, mixed, [typed]) == predict(api, mixed, [CLEAN])


def test_names_that_differ_only_by_case_must_match_exactly(api):
    name = store(api, document(features=[{"name": "t"}, {"name": "T"}]))
    assert predict(api, name, [{"T": 2, "t": 1}]) == predict(api, name, [[1, 2]])
    problem(post(api, name, {"instances": [{"t": 1}]}), 422, "missing_columns")


def test_a_model_of_one_input_takes_bare_values(api):
    name = store(api, document(features=[{"name": "x"}]))
    assert predict(api, name, [1, None, 0.5]) == predict(api, name, [[1], [None], {"x": 0.5}])


@pytest.mark.parametrize(
    ("model", "shape"), [("plain", ()), ("list_of_one", (1,)), ("every_kernel", (2,))]
)
def test_bounds_and_gradients_nest_as_predictions_do(api, model, shape):
    name = store(api, ZOO[model])
    for rows in (3, 0):
        answer = predict(api, name, instances_for(ZOO[model], rows), interval=0.5, gradients=True)
        for field in ("predictions", "lower", "upper", "gradients"):
            assert np.shape(answer[field]) == ((rows, *shape) if rows else (0,))


@pytest.mark.parametrize("model", ["softmax", "booleans", "integers", "fractions"])
def test_a_classifier_answers_in_the_type_of_its_classes(api, model):
    name, classes = store(api, ZOO[model]), ZOO[model]["classes"]
    answer = predict(api, name, instances_for(ZOO[model]))
    likeliest = [classes[index] for index in np.argmax(answer["probabilities"], axis=1)]
    assert json.dumps([answer["classes"], answer["predictions"]]) == json.dumps(
        [classes, likeliest]
    )
    assert np.sum(answer["probabilities"], axis=1) == pytest.approx(1)
    assert predict(api, name, [], gradients=True)["probabilities"] == []


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"a": None}, "imputed"),
        ({"kind": ""}, "imputed"),
        ({"when": None}, "imputed"),
        ({"a": 19.1}, "extrapolation"),
        ({"when": "1999-01-01"}, "extrapolation"),
        ({"code": 3}, "unseen_category"),
    ],
)
def test_a_doubtful_value_warns_or_under_strict_is_refused(api, mixed, change, code):
    rows, (column,) = [CLEAN, CLEAN | change, CLEAN | {"a": 18.9}], change
    (warning,) = predict(api, mixed, rows)["warnings"]
    assert [warning[key] for key in ("code", "column", "count", "rows")] == [code, column, 1, [1]]
    refused = post(api, mixed, {"instances": rows, "strict": True})
    (fault,) = problem(refused, 422, "doubtful_input")["errors"]
    assert (fault["row"], fault["column"]) == (1, column)
    assert predict(api, mixed, rows[::2], strict=True)["warnings"] == []


def test_warnings_are_bounded(api):
    name = store(api, document(features=[{"name": f"x{index}"} for index in range(80)]))
    warnings = predict(api, name, [[None] * 80] * 30)["warnings"]
    assert (warnings[0]["count"], warnings[0]["rows"]) == (30, list(range(10)))
    assert (len(warnings), warnings[-1]["code"], warnings[-1]["count"]) == (50, "more_warnings", 31)


@pytest.mark.parametrize("model", ["linear", "integers"])
def test_an_overflow_is_null_with_a_warning(api, model):
    answer = predict(api, store(api, ZOO[model]), [[10, -1], [1.7e308, 1.7e308]], gradients=True)
    assert [value is None for value in answer["predictions"]] == [False, True]
    assert (answer["warnings"][0]["code"], answer["warnings"][0]["rows"]) == ("overflow", [1])


@pytest.mark.parametrize(
    ("row", "code", "column"),
    [
        ({"a": 1}, "missing_columns", "b"),
        (CLEAN | {"a": "ten"}, "invalid_value", "a"),
        (CLEAN | {"a": "1,5"}, "invalid_value", "a"),
        (CLEAN | {"a": "1e999"}, "invalid_value", "a"),
        (CLEAN | {"b": [1]}, "invalid_value", "b"),
        (CLEAN | {"kind": {}}, "invalid_value", "kind"),
        (CLEAN | {"when": "01/02/2020"}, "invalid_value", "when"),
        (CLEAN | {"when": 1.6e9}, "invalid_value", "when"),
        ([1, 2], "invalid_value", None),
        (None, "invalid_value", None),
    ],
)
def test_a_bad_row_is_named(api, mixed, row, code, column):
    fault = problem(post(api, mixed, {"instances": [CLEAN, row]}), 422, code)["errors"][0]
    assert (fault["row"], fault.get("column")) == (1, column)


@pytest.mark.parametrize(
    ("body", "query", "field"),
    [
        ({"instances": CLEAN}, "", "instances"),
        ({"instances": [], "inputs": []}, "", "inputs"),
        ({"instances": [], "intervall": 0.9}, "", "intervall"),
        ({"instances": [], "interval": 90}, "", "interval"),
        ({"instances": [], "strict": "no"}, "", "strict"),
        ({"instances": [], "interval": 0.9}, "interval=0.8", "interval"),
        ({"instances": []}, "interval=nan", "interval"),
        ({"instances": []}, "delimiter=;", "delimiter"),
        ({"instances": []}, "gradient=true", "gradient"),
        ({"dataframe_split": {"data": 1}}, "", "dataframe_split.data"),
        ({"inputs": {name: [] for name in CLEAN} | {"a": [1]}}, "", "inputs"),
    ],
)
def test_a_bad_field_is_named(api, mixed, body, query, field):
    refusal = problem(post(api, mixed, body, params=query), 422, "invalid_request")
    assert refusal["errors"][0]["field"] == field


@pytest.mark.parametrize(
    ("content", "encoding", "status", "code"),
    [
        (b'{"instances": [[1, 2]', "identity", 400, "invalid_json"),
        (b"{'instances': []}", "identity", 400, "invalid_json"),
        (gzip.compress(b'{"instances": []}', mtime=0)[:-4], "gzip", 400, "invalid_encoding"),
        (b"{}", "br", 415, "unsupported_encoding"),
    ],
)
def test_an_unreadable_body_is_refused(api, mixed, content, encoding, status, code):
    sent = {"content": content, "headers": {"Content-Encoding": encoding}}
    problem(api.post(f"/v1/models/{mixed}/predict", **sent), status, code)


@pytest.mark.parametrize("body", [{"rows": [[1, 2]]}, {"instances": None}, {}, []])
def test_json_with_no_rows_is_shown_the_right_form(api, mixed, body):
    answer = post(api, mixed, body)
    assert answer.status_code == 422
    assert '{"instances": [' in answer.json()["detail"]


@pytest.mark.parametrize(("probability", "rank"), [(0.9, 18), (0.91, 19), (0.95, 19), (1e-9, 1)])
def test_an_interval_is_the_conformal_rank_of_the_errors(api, probability, rank):
    name = store(api, document() | {"held_out_errors": [list(range(19, 0, -1))]})
    answer = post(api, name, {"instances": [[9, 0]]}, params={"interval": probability}).json()
    (value,) = answer["predictions"]
    assert (answer["lower"], answer["upper"]) == ([value - rank], [value + rank])


@pytest.mark.parametrize(
    ("model", "words"),
    [("plain", "needs 99 held-out errors"), ("linear", "has 0"), ("booleans", "has 0")],
)
def test_an_interval_that_cannot_be_given_is_refused(api, model, words):
    answer = post(api, store(api, ZOO[model]), {"instances": [[9, 0]], "interval": 0.99})
    assert words in problem(answer, 422, "interval_unavailable")["detail"]


@pytest.mark.parametrize(
    "fields",
    [
        {"split": {"test": 0.5}},
        {
            "split": {"test": 0, "folds": 3},
            "model": {"type": "rbf", "centers": {"type": "random", "count": 30}},
        },
    ],
)
def test_intervals_cover_unseen_rows(api, fields):
    random = np.random.default_rng(0)
    x = random.uniform(-3, 3, 5000)
    frame = pd.DataFrame({"x": x, "y": np.sin(x) + 0.1 * random.standard_t(3, len(x))})
    job = ended(api, submit(api, upload(api, frame[:2000].to_csv(index=False)), **fields))
    answer = predict(api, job["result"]["model_id"], x[2000:].tolist(), interval=0.9)
    assert 0.87 < frame.y[2000:].between(answer["lower"], answer["upper"]).mean() < 0.93


@pytest.mark.parametrize("model", ZOO)
def test_gradients_match_numerical_ones(api, model):
    name, rows = store(api, ZOO[model]), instances_for(ZOO[model], 6, clean=True)
    gradients = np.reshape(predict(api, name, rows, gradients=True)["gradients"], (6, -1))
    numeric = [feature["name"] for feature in ZOO[model]["features"] if "type" not in feature]
    assert list(gradients[0, 0]) == numeric
    for column in numeric[:2]:
        moved = [row | {column: row[column] + step} for step in (1e-5, -1e-5) for row in rows]
        answer = predict(api, name, moved)
        above, below = np.reshape(answer.get("probabilities", answer["predictions"]), (2, 6, -1))
        exact = [[one[column] for one in row] for row in gradients]
        np.testing.assert_allclose(exact, (above - below) / 2e-5, rtol=1e-6, atol=1e-7)

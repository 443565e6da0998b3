import io
import json
import unicodedata
import uuid

import numpy as np
import polars as pl
import pytest

from tests.engine.listings import LANGUAGES, listings
from tests.service.jobs.support import ended, submit, upload
from tests.service.serving.test_exports import assert_export_matches
from tests.service.serving.zoo import predict, problem

LINEAR = {"target": "price", "model": {"type": "linear"}}
ODD_TEXTS = [
    "RENOVATED, Leaking; renovating leaks",
    unicodedata.normalize("NFD", "Café РЕМОНТ сырой 주택"),
    "Café ½ ﬁne İyi ılık Straße ℍouse 😀房 c++ #1",
    'a "quoted" \\ text ??/ */',
    "renovated" * 40,
    " NA ".strip(),
    "...",
    "",
    None,
]


@pytest.fixture(scope="module")
def frame():
    frame = pl.concat(pl.DataFrame(listings(150, language=one)) for one in LANGUAGES)
    ids = [
        uuid.UUID(int=int(n) ** 2).hex for n in np.random.default_rng(0).integers(2**63, size=900)
    ]
    # The row numbers would predict a price by which the table is sorted.
    return frame.sort("price").with_columns(
        ref=pl.format("ORD-{}", pl.int_range(pl.len())),
        email=pl.format("user{}@example.org", pl.int_range(pl.len())),
        digest=pl.Series(ids),
    )


@pytest.fixture(scope="module")
def job(api, frame):
    return ended(api, submit(api, upload(api, frame.write_csv()), **LINEAR))


def test_words_are_read_and_identifiers_are_not(api, job):
    described = api.get(f"/v1/models/{job['name']}").json()
    assert [(f["name"], f["type"]) for f in described["features"]] == [
        ("about", "text"),
        ("area", "numeric"),
    ]
    assert described["has_novelty"]
    assert job["result"]["metrics"]["test"]["r2"] > 0.85


def test_every_way_to_ask_gives_the_same_prediction_and_words(api, job):
    rows = [{"about": "Renovated house, near a park", "area": 50.0}, {"about": None, "area": 70.0}]
    served, path = (
        predict(api, job["name"], rows, explain=True),
        f"/v1/models/{job['name']}/predict",
    )
    assert next(iter(served["words"][0]["about"])) == "renovated"
    assert served["words"][1] == {"about": {}}

    content = pl.DataFrame(rows).write_csv()
    answer = api.post(
        path, params={"explain": True}, content=content, headers={"Accept": "text/csv"}
    )
    scored = pl.read_csv(io.BytesIO(answer.content))
    assert scored["price"].to_list() == pytest.approx(served["predictions"])
    assert scored["price_words_of_about"][0].startswith("renovated +")
    stored = api.post(path, json={"dataset_id": upload(api, content)}).json()
    assert stored["predictions"] == pytest.approx(served["predictions"])

    inputs = [
        {"name": "about", "datatype": "BYTES", "shape": [1], "data": [rows[0]["about"]]},
        {"name": "area", "datatype": "FP64", "shape": [1], "data": [50.0]},
    ]
    body = {"inputs": inputs, "parameters": {"explain": True}}
    outputs = api.post(f"/v2/models/{job['name']}/infer", json=body).json()["outputs"]
    data = {one["name"]: one["data"] for one in outputs}
    assert data["predict"] == pytest.approx(served["predictions"][:1])
    assert json.loads(data["words"][0])["about"] == pytest.approx(served["words"][0]["about"])
    assert api.get(f"/v1/models/{job['name']}/drift").json()["rows"] >= 5


@pytest.mark.parametrize("kind", ["python", "c"])
def test_an_export_reads_text_as_the_service_does(api, job, frame, kind, tmp_path):
    texts = [*ODD_TEXTS, *frame["about"].gather_every(20)]
    rows = [{"about": text, "area": 60.0} for text in texts]
    assert_export_matches(api, job["name"], kind, rows, tmp_path)


def test_onnx_refuses_and_names_the_column(api, job):
    answer = api.get(f"/v1/models/{job['name']}/export", params={"format": "onnx"})
    assert "about" in problem(answer, 422, "export_unavailable")["detail"]


def test_a_review_can_be_the_only_input_and_the_next_version_is_served(api):
    def trained(seed, **fields):
        reviews = pl.DataFrame(listings(200, seed)).select(
            "about", y=pl.col("about").str.contains("leaking")
        )
        dataset_id = upload(api, reviews.write_csv())
        return ended(api, submit(api, dataset_id, model={"type": "linear"}, **fields))

    name = trained(0)["name"]
    assert trained(1, name=name)["result"]["serving"]["promoted"]
    assert predict(api, name, ["a leaking old room", "quiet garden"])["predictions"] == [
        True,
        False,
    ]


def test_a_column_that_the_upload_calls_categorical_stays_so(api):
    content = pl.DataFrame(listings(60)).write_csv()
    dataset = api.post("/v1/datasets", params={"type": "about:categorical"}, content=content).json()
    name = ended(api, submit(api, dataset["id"], **LINEAR))["name"]
    assert api.get(f"/v1/models/{name}").json()["features"][0]["type"] == "categorical"

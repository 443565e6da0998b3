from concurrent.futures import ThreadPoolExecutor

import pytest

from netfit_service.models.example import XOR as XOR_MODEL
from tests.service.jobs.support import upload
from tests.service.marks import on_sqlite

pytestmark = on_sqlite


XOR = "a,b,y\n1,1,no\n0,1,yes\n0,0,no\n1,0,yes"


@pytest.fixture(scope="module")
def xor(client):
    return upload(client, XOR)


def ask(client, dataset, **body):
    return client.post(f"/v1/datasets/{dataset}/separability", json={"target": "y", **body})


def test_xor(client, xor):
    centers = {"type": "given", "points": [[1, 1], {"a": 0, "b": 0}]}
    maps = [
        {"type": "linear"},
        {"type": "quadric"},
        {"type": "rbf", "centers": centers, "width": 0.7071},
    ]
    found = ask(client, xor, maps=maps, scaling="none").raise_for_status().json()
    assert found["items"][0] == {
        "type": "linear",
        "dimension": 3,
        "rank": 3,
        "separable": False,
        "capacity": 6,
        "chance": pytest.approx(0.875),
    }
    assert [item["separable"] for item in found["items"]] == [False, True, True]
    assert (found["points"], found["warnings"]) == (4, [])


def test_warnings_name_columns_and_lines_of_the_file(client):
    dataset = upload(client, "x,same,y\n0,1,3\n1,1,4\n2,1,\n1,1,5\n7,1,5")
    found = ask(client, dataset, positive=5).raise_for_status().json()
    assert [(one["code"], one.get("column"), one.get("rows")) for one in found["warnings"]] == [
        ("columns_left_out", "same", None),
        ("rows_dropped", "y", [4]),
        ("conflicting_classes", None, [3, 5]),
    ]


@pytest.mark.parametrize(
    ("body", "field"),
    [
        ({"target": "z"}, "target"),
        ({"features": ["a", "y"]}, "features"),
        ({"positive": "maybe"}, "positive"),
        ({"map": []}, "map"),
        ({"maps": []}, "maps"),
        ({"max_seconds": 1000}, "max_seconds"),
        ({"maps": [{"type": "cubic"}]}, "maps[0].type"),
        ({"maps": [{"type": "polynomial"}]}, "maps[0].degree"),
        ({"maps": [{"type": "polynomial", "degree": 0}]}, "maps[0].degree"),
        ({"maps": [{"type": "polynomial", "degree": 100}]}, "maps[0]"),
        ({"maps": [{"type": "linear", "degree": 2}]}, "maps[0].degree"),
        ({"maps": [{"type": "rbf", "width": {"a": 1}}]}, "maps[0].width"),
    ],
    ids=str,
)
def test_bad_input_names_its_field(client, xor, body, field):
    answer = ask(client, xor, **body)
    assert answer.status_code == 422
    assert [fault.get("field") for fault in answer.json()["errors"]] == [field]


def test_an_unknown_dataset(client):
    assert ask(client, "ds_none").json()["code"] == "dataset_not_found"


def test_too_many_rows(client):
    answer = ask(client, upload(client, "x,y\n" + "0.5,0\n1.5,1\n" * 50_001))
    assert answer.status_code == 422
    assert "100,000 rows" in answer.json()["detail"]


def test_predictions_are_answered_while_an_analysis_stands_still(server, client, xor):
    model = client.post("/v1/models/import?name=beside-analysis", json=XOR_MODEL).json()["id"]
    ask(client, xor).raise_for_status()
    helpers = server.forked("task")
    assert helpers
    with ThreadPoolExecutor(1) as pool:
        try:
            for helper in helpers:
                helper.suspend()
            analysis = pool.submit(ask, client, xor)
            for _ in range(20):
                answer = client.post(f"/v1/models/{model}/predict", json={"instances": [[0, 1]]})
                assert answer.status_code == 200
            assert not analysis.done()
        finally:
            for helper in helpers:
                helper.resume()
        assert analysis.result().status_code == 200

import pytest

from tests.service.serving.zoo import ZOO, predict, problem, store


@pytest.fixture(scope="module")
def mixed(api):
    return store(api, ZOO["deep_mixed"])


@pytest.mark.parametrize("route", ["optimize", "suggest"])
def test_an_item_can_be_sent_back(api, mixed, route):
    inputs = {"a": {"integer": True}, "code": [1, True], "when": {"min": "2020-01-01"}, "b": -1}
    body = {"minimize": "y", "inputs": inputs}
    (item,) = api.post(f"/v1/models/{mixed}/{route}", json=body).json()["items"]
    (again,) = predict(api, mixed, [item["inputs"]])["predictions"]
    assert again == pytest.approx(list(item["predictions"].values()))
    body["pending"] = [item["inputs"]]
    (other,) = api.post(f"/v1/models/{mixed}/{route}", json=body).json()["items"]
    assert other["inputs"] != item["inputs"]


@pytest.mark.parametrize(
    ("fields", "field"),
    [
        ({"minimize": []}, "minimize"),
        ({"maximize": "y"}, "maximize"),
        ({"inputs": {"nope": 1}}, "inputs.nope"),
        ({"inputs": {"kind": "green"}}, "inputs.kind"),
        ({"inputs": {"when": {"min": "soon"}}}, "inputs.when"),
        ({"inputs": {"a": {"mni": 1}}}, "inputs.a.mni"),
        ({"constraints": {"z": {}}}, "constraints.z"),
        ({"pending": [{"a": 1}]}, "pending[0]"),
    ],
)
def test_refusals(api, mixed, fields, field):
    answer = api.post(f"/v1/models/{mixed}/optimize", json={"minimize": "y"} | fields)
    assert problem(answer, 422, "invalid_request")["errors"][0]["field"] == field


def test_a_plan_as_csv(api):
    inputs = {
        "n": {"min": 1, "max": 4, "integer": True},
        "=k": "=1+1",
        "at": {"min": "08:00", "max": "09:00"},
    }
    answer = api.post(
        "/v1/plans", json={"inputs": inputs, "count": 4}, headers={"Accept": "text/csv"}
    )
    header, *lines = answer.text.splitlines()
    assert header == "n,'=k,at"
    assert sorted(line[:-6] for line in lines) == [f"{n},'=1+1,08" for n in range(1, 5)]

import re

import pytest
from typer.testing import CliRunner

from netfit_service.cli import app
from netfit_service.models.example import XOR
from tests.service.http.keys import FULL, PAGE, PREDICT, SECOND, bearer

OPEN = {"GET /healthz", "GET /readyz", "GET /v2/health/live", "GET /v2/health/ready"}
FOR_PREDICTION = {
    "GET /metrics",
    "GET /v1/models",
    "GET /v1/models/{ref}",
    "POST /v1/models/{ref}/predict",
    "POST /v1/models/{ref}/forecast",
    "POST /v1/models/{ref}/optimize",
    "POST /v1/plans",
    "GET /v2",
    "GET /v2/models/{name}",
    "GET /v2/models/{name}/ready",
    "POST /v2/models/{name}/infer",
    "GET /v2/models/{name}/versions/{version}",
    "GET /v2/models/{name}/versions/{version}/ready",
    "POST /v2/models/{name}/versions/{version}/infer",
}


@pytest.fixture(scope="module")
def operations(stranger):
    paths = stranger.get("/openapi.json").json()["paths"]
    return {f"{m.upper()} {path}": one for path in paths for m, one in paths[path].items()}


def not_answered_with(status, client, routes, headers=None):
    def ask(route):
        method, path = re.sub(r"\{\w+\}", "absent", route).split()
        return client.request(method, path, headers=headers).status_code

    return {route for route in routes if ask(route) != status}


@pytest.mark.parametrize("headers", [None, bearer("wrong")])
def test_only_health_answers_without_a_good_key(stranger, operations, headers):
    assert not_answered_with(401, stranger, operations, headers) == OPEN


def test_a_prediction_key_only_predicts_and_describes(stranger, operations):
    assert not_answered_with(403, stranger, operations, bearer(PREDICT)) == OPEN | FOR_PREDICTION


@pytest.mark.parametrize("key", [FULL, SECOND])
def test_each_full_key_opens_everything(stranger, operations, key):
    for status in (401, 403):
        assert not_answered_with(status, stranger, operations, bearer(key)) == set(operations)


def test_the_document_marks_what_needs_a_key(operations):
    assert {route for route, one in operations.items() if "security" not in one} == OPEN


def test_a_prediction_key_gets_predictions_from_both_apis(keyed, stranger):
    keyed.client.post("/v1/models/import?name=keyed", json=XOR).raise_for_status()
    rows = {"instances": [[0, 1]]}
    answer = stranger.post("/v1/models/keyed/predict", json=rows, headers=bearer(PREDICT))
    assert answer.json()["predictions"] == [1]
    tensors = {"inputs": [{"name": "x", "shape": [1, 2], "datatype": "FP64", "data": [0, 1]}]}
    answer = stranger.post("/v2/models/keyed/infer", json=tensors, headers=bearer(PREDICT))
    assert answer.json()["outputs"][0]["data"] == [1]


@pytest.mark.parametrize(
    ("authorization", "code"),
    [
        (FULL, "key_required"),
        (f"Basic {FULL}", "key_required"),
        ("Bearer", "invalid_key"),
        (f"Bearer {FULL[:-1]}", "invalid_key"),
        (f"Bearer {FULL},{SECOND}", "invalid_key"),
        ("Bearer clé".encode(), "invalid_key"),
    ],
)
def test_a_refusal_says_what_is_wrong(stranger, authorization, code):
    answer = stranger.get("/v1/jobs", headers={"Authorization": authorization})
    assert (answer.status_code, answer.json()["code"]) == (401, code)
    assert answer.headers["www-authenticate"].startswith("Bearer")


def test_the_scheme_may_be_in_any_case(stranger):
    assert stranger.get("/v1/jobs", headers={"Authorization": f"bearer  {FULL}"}).is_success


def test_a_refusal_under_v2_has_that_protocols_shape(stranger):
    answer = stranger.post("/v2/models/any/infer")
    assert (answer.headers["content-type"], list(answer.json())) == ("application/json", ["error"])


@pytest.mark.parametrize("path", ["/v1/jobs/", "/v1/%6Aobs", "/v1/models/a%2Fexport", "/v3"])
def test_a_path_that_is_not_listed_needs_all_rights(stranger, path):
    assert stranger.get(path, headers=bearer(PREDICT)).status_code == 403


def test_with_keys_any_host_name_will_do(keyed):
    assert keyed.client.get("/v1/jobs", headers={"Host": "netfit.example"}).is_success


def test_the_page_and_the_reference_load_from_here_with_no_key(stranger):
    for page in ("/", "/docs"):
        html = stranger.get(page).raise_for_status().text
        links = re.findall(r'<(?:script|link)[^>]* (?:src|href)="(?!data:)([^"]+)"', html)
        assert links
        for link in links:
            assert "//" not in link
            assert stranger.get(link).is_success, link


def test_only_listed_origins_pass_a_preflight(stranger):
    def preflight(origin):
        asks = {"Access-Control-Request-Method": "POST"}
        asks["Access-Control-Request-Headers"] = "authorization"
        return stranger.options("/v1/jobs", headers={"Origin": origin, **asks})

    assert preflight(PAGE).raise_for_status().headers["access-control-allow-origin"] == PAGE
    assert "access-control-allow-origin" not in preflight("https://other.example").headers


def test_a_listed_page_can_read_a_refusal(stranger):
    answer = stranger.get("/v1/jobs", headers={"Origin": PAGE})
    assert (answer.status_code, answer.headers["access-control-allow-origin"]) == (401, PAGE)
    assert "X-Request-ID" in answer.headers["access-control-expose-headers"]


@pytest.mark.parametrize(("key", "status"), [("", 4), ("wrong", 4), (PREDICT, 4), (f"{FULL}\r", 0)])
def test_the_command_line_sends_its_key(keyed, monkeypatch, key, status):
    monkeypatch.setenv("NETFIT_API_KEY", key)
    assert CliRunner().invoke(app, ["jobs", "--url", keyed.url]).exit_code == status


def test_a_prediction_key_cannot_read_a_dataset_through_a_model(stranger):
    full = bearer(FULL)
    model = stranger.post("/v1/models/import?name=reader", json=XOR, headers=full).json()
    dataset = stranger.post("/v1/datasets", content="x1,x2\n0,1\n1,1\n", headers=full).json()
    path, body = f"/v1/models/{model['id']}/predict", {"dataset_id": dataset["id"], "keep": "*"}
    assert stranger.post(path, json=body, headers=full).status_code == 200
    assert stranger.post(path, json=body, headers=bearer(PREDICT)).status_code == 403


def test_a_prediction_key_learns_no_identifiers(keyed, stranger):
    labels = {
        "customer_id": ["7", "8", "9"],
        "patient": ["Ann", "Bo"],
        "code": [f"K{number}" for number in range(30)],
        "street": [f"{a}{b} Street" for a in "ABCDEFGHIJKL" for b in "abcdefghijkl"],
        "customer_type": ["new", "regular"],
        "hour": list(map(str, range(24))),
    }
    shown = {name: labels[name] for name in ("customer_type", "hour")}
    features = [{"name": n, "type": "categorical", "categories": c} for n, c in labels.items()]
    weights = [[0.1] * sum(map(len, labels.values()))]
    layer = {"weights": weights, "biases": [0], "activation": "linear"}
    document = {
        "format_version": 1,
        "features": [one | {"fill": one["categories"][0]} for one in features],
        "targets": [{"name": "y"}],
        "members": [{"network": {"type": "mlp", "layers": [layer]}}],
    }
    full = keyed.client.post("/v1/models/import?name=ids", json=document).json()
    assert {one["name"]: one["categories"] for one in full["features"]} == labels

    def ask(method, path, **request):
        return stranger.request(method, f"/v1/models{path}", headers=bearer(PREDICT), **request)

    for model in ask("GET", "/ids").json(), ask("GET", "?name=ids").json()["items"][0]:
        told = [one for one in model["features"] if one["categories"] or one["typical"]]
        assert {one["name"]: one["categories"] for one in told} == shown
    search = {"minimize": "y", "count": 5}
    assert ask("POST", "/ids/optimize", json=search).json()["code"] == "key_not_allowed"
    fixed = {name: own[0] for name, own in labels.items() if name not in shown}
    assert ask("POST", "/ids/optimize", json=search | {"inputs": fixed}).json()["items"]
    unknown = ask("POST", "/ids/optimize", json=search | {"inputs": fixed | {"code": "zz"}})
    assert unknown.status_code == 422
    assert "K1" not in unknown.text

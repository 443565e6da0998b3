import re

from netfit_service.settings import Settings


def test_health(client):
    assert client.get("/healthz").json() == {"status": "ok"}
    assert client.get("/readyz").json() == {"status": "ok"}


def test_unknown_routes_and_methods_are_problems(client):
    missing = client.get("/v1/nothing")
    assert missing.headers["content-type"] == "application/problem+json"
    assert (missing.json()["status"], missing.json()["code"]) == (404, "not_found")
    refused = client.delete("/healthz")
    assert (refused.status_code, refused.json()["code"]) == (405, "method_not_allowed")
    assert "GET" in refused.headers["allow"]


def test_errors_under_v2_have_that_protocols_shape(client):
    answer = client.get("/v2/nothing")
    assert (answer.status_code, answer.headers["content-type"]) == (404, "application/json")
    assert list(answer.json()) == ["error"]


def test_json_is_read_as_plain_curl_sends_it(client):
    paths = client.get("/openapi.json").json()["paths"]
    routes = [
        (method, re.sub(r"{\w+}", "any", path))
        for path, operations in paths.items()
        for method, operation in operations.items()
        if path.startswith("/v1")
        and list(operation.get("requestBody", {}).get("content", ())) == ["application/json"]
    ]
    assert ("post", "/v1/jobs") in routes
    form = {"Content-Type": "application/x-www-form-urlencoded"}
    for method, path in routes:
        as_json = client.request(method, path, json={"version": 1})
        as_form = client.request(method, path, content='{"version": 1}', headers=form)
        assert as_form.json() == as_json.json(), path
        # A forecast's body holds rows, so it has the larger limit of a prediction.
        if not path.endswith("/forecast"):
            assert client.request(method, path, content=" " * 9 * 2**20).status_code == 413, path


def test_openapi_describes_problems(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    assert {"code", "detail", "errors"} <= set(schemas["Problem"]["properties"])
    assert "Fault" in schemas


def test_every_size_takes_a_unit(monkeypatch):
    sizes = [name for name in Settings.model_fields if name.endswith(("_bytes", "_memory"))]
    for name in sizes:
        monkeypatch.setenv(f"NETFIT_{name.upper()}", "2MiB")
    assert "max_body_bytes" in sizes
    assert {getattr(Settings(), name) for name in sizes} == {2 * 2**20}

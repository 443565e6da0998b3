"""No route, field, Python name, command or setting of a release is gone, or newly required."""

import copy
import json
from pathlib import Path

import pytest

from tests.releases import interface
from tests.service.conftest import unwinding_on_sigterm  # noqa: F401
from tests.service.processes import Server

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/openapi.json"))
each_release = pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)


@pytest.fixture(scope="module")
def document(tmp_path_factory):
    with Server(f"sqlite:///{tmp_path_factory.mktemp('database')}/netfit.db", slots=0) as server:
        return server.client.get("/openapi.json").raise_for_status().json()


@each_release
def test_the_http_api_holds(release, document):
    released = json.loads((release / "openapi.json").read_text())
    assert interface.breaks(interface.routes(released), interface.routes(document)) == []


@each_release
def test_python_names_commands_and_settings_hold(release):
    released = json.loads((release / "names.json").read_text())
    assert interface.breaks(released, interface.names()) == []


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (lambda mlp: mlp["properties"].pop("hidden"), "gone: {mlp} hidden"),
        (lambda mlp: mlp["properties"].update(activation={"const": "tanh"}), "gone: =relu"),
        (lambda mlp: mlp.update(required=["hidden"]), "now required: {mlp} hidden"),
        (
            lambda mlp: mlp.update(properties=mlp["properties"] | {"new": {}}, required=["new"]),
            "now required: {mlp} new",
        ),
    ],
)
def test_a_break_is_noticed(change, fault):
    released = json.loads((RELEASES[0] / "openapi.json").read_text())
    changed = copy.deepcopy(released)
    for name, schema in changed["components"]["schemas"].items():
        if "Mlp" in name:
            change(schema)
    kind, _, ending = fault.partition(": ")
    found = interface.breaks(interface.routes(released), interface.routes(changed))
    assert any(
        one.startswith(f"{kind}: POST:/v1/jobs body") and one.endswith(ending) for one in found
    )

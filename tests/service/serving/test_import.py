import copy
import gzip
import json
import re
from functools import reduce
from operator import getitem
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from netfit_engine import DocumentError, Model
from netfit_service.models.example import XOR
from tests.service.serving.zoo import ZOO, document, mlp, new_name, predict, problem, rbf, store

CORNERS = [[0, 0], [0, 1], [1, 0], [1, 1]]
FORMAT_PAGE = Path(__file__).parents[3] / "docs/reference/model-format.md"
LAYER, RBF = ("members", 0, "network", "layers", 0), ("members", 1, "network")


def changed(content, path, value):
    content = copy.deepcopy(content)
    reduce(getitem, path[:-1], content)[path[-1]] = value
    return content


def paths_in(part, path=()):
    keys = part if isinstance(part, dict) else range(len(part))[:2]
    for key in keys:
        yield (*path, key)
        if isinstance(part[key], dict | list):
            yield from paths_in(part[key], (*path, key))


def test_the_hand_written_network_answers_xor(api):
    assert predict(api, store(api, XOR), CORNERS)["predictions"] == [0, 1, 1, 0]


def test_the_documented_examples_answer_xor(api):
    examples = re.findall(r"```json\n(.*?)```", FORMAT_PAGE.read_text(), re.DOTALL)
    answers = [predict(api, store(api, json.loads(one)), CORNERS) for one in examples]
    assert [answer["predictions"] for answer in answers] == [
        [0, 1, 1, 0],
        ["same", "different", "different", "same"],
    ]


def test_every_field_is_documented():
    exported = [Model.from_document(content).to_document() for content in ZOO.values()]
    fields = {path[-1] for one in exported for path in paths_in(one) if isinstance(path[-1], str)}
    assert [field for field in fields if f"`{field}`" not in FORMAT_PAGE.read_text()] == []


def test_a_document_comes_as_people_send_it(api):
    text = json.dumps(XOR, indent=2).replace("\n", "\r\n").encode()
    for sent in (
        {"content": b"\xef\xbb\xbf" + text},
        {"content": gzip.compress(text), "headers": {"Content-Encoding": "gzip"}},
        {"files": {"file": ("xor.json", text)}},
    ):
        name = api.post(f"/v1/models/import?name={new_name()}", **sent).json()["name"]
        assert predict(api, name, CORNERS)["predictions"] == [0, 1, 1, 0]


def test_any_text_survives_the_database(client):
    features = [{"name": "a\0b"}, {"name": "é", "type": "categorical", "categories": ["\0", "🙂"]}]
    described = client.get(f"/v1/models/{store(client, document(features=features))}").json()
    assert [feature["name"] for feature in described["features"]] == ["a\0b", "é"]


@pytest.mark.parametrize(
    ("path", "value", "field"),
    [
        (("format_version",), 2, "format_version"),
        (("featurs",), [], "featurs"),
        (("features",), [], "features"),
        (("features", 1, "name"), "y", "features"),
        (("features", 0, "scale"), 0, "features[0].scale"),
        (("features", 0, "min"), 17, "features[0].min"),
        (("members",), [document()["members"][0] | {"weight": 1e308}] * 2, "members"),
        (("members", 0, "weight"), -1, "members[0].weight"),
        (("members", 0, "network", "type"), "os.system", "members[0].network.type"),
        ((*LAYER, "weights", 0), [1, 2], "members[0].network.layers[0].weights"),
        ((*LAYER, "weights", 0, 0), "1", "members[0].network.layers[0].weights"),
        ((*LAYER, "weights", 0, 0), float("nan"), "members[0].network.layers[0].weights"),
        ((*LAYER, "biases"), [0], "members[0].network.layers[0].biases"),
        ((*LAYER, "activation"), "softmax", "members[0].network.layers[0].activation"),
        ((*RBF, "widths", 0), 0, "members[1].network.widths"),
        ((*RBF, "weights", 0), [1], "members[1].network.weights"),
        (("held_out_errors", 0, 0), -1, "held_out_errors"),
        (("targets",), [{"name": "y"}, {"name": "z"}], "members[0].network"),
    ],
)
def test_a_fault_is_named_and_nothing_is_stored(api, path, value, field):
    name, text = new_name(), json.dumps(changed(document(mlp(), rbf()), path, value))
    refusal = problem(
        api.post(f"/v1/models/import?name={name}", content=text), 422, "invalid_model"
    )
    assert refusal["errors"][0]["field"] == field
    assert api.get(f"/v1/models/{name}").status_code == 404


def test_what_is_no_document_is_refused(api):
    for body in (b"", b"\x80\x04cos\nsystem\n.", b"[" * 10**5, b'{"format_version": 1e999}'):
        problem(api.post("/v1/models/import?name=a", content=body), 400, "invalid_json")
    problem(api.post("/v1/models/import?name=a", json=[XOR]), 422, "invalid_model")
    for query in ("", "name=mdl_a", "name=My Model", f"name={'a' * 64}"):
        problem(api.post(f"/v1/models/import?{query}", json=XOR), 422, "invalid_request")


@pytest.mark.parametrize("model", ["deep_mixed", "integers", "fractions"])
@given(data=st.data())
def test_any_change_gives_a_sound_model_or_a_named_fault(model, data):
    path = data.draw(st.sampled_from(list(paths_in(ZOO[model]))))
    value = data.draw(st.sampled_from([None, True, -1, 0, 1e308, "", "x", [], [[]], [None], {}]))
    try:
        exported = Model.from_document(changed(ZOO[model], path, value)).to_document()
    except DocumentError:
        return
    assert Model.from_document(exported).to_document() == exported

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.service.upkeep.support import DOCUMENT, OTHER_INPUTS, refused, wave


def at_once(request):
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda _: request(), range(4))
    assert others == [first] * 3
    return first


def test_an_upload_is_stored_once(api, name):
    dataset = at_once(lambda: api.upload(wave(), name=name, tag="a", idempotency_key=name))
    assert list(api.datasets(name=name)) == [dataset]
    for content, options in ((wave(1), {"tag": "a"}), (wave(), {})):
        with refused("idempotency_key_reused", dataset["id"]):
            api.upload(content, name=name, idempotency_key=name, **options)
    api.delete_dataset(dataset["id"])
    assert api.upload(wave(1), idempotency_key=name)["id"] != dataset["id"]


def test_a_form_is_the_same_whatever_its_boundary(client, name):
    form = {"files": {"file": ("wave.csv", wave())}, "headers": {"Idempotency-Key": name}}
    first, second = (client.post("/v1/datasets", **form) for _ in range(2))
    assert (second.status_code, second.json()) == (201, first.json())
    assert second.headers["location"] == first.headers["location"]


def test_a_refused_upload_leaves_its_key_free(api, name):
    with pytest.raises(Exception, match="empty"):
        api.upload(b"", idempotency_key=name)
    assert api.upload(wave(), idempotency_key=name)["rows"] == 200


def test_datasets_are_stacked_once(api, name):
    parts = [api.upload(wave(seed))["id"] for seed in range(2)]
    stacked = at_once(lambda: api.concat(parts, name=name, idempotency_key=name))
    with refused("idempotency_key_reused"):
        api.concat(parts[::-1], name=name, idempotency_key=name)
    api.delete_dataset(parts[0])
    assert api.concat(parts, name=name, idempotency_key=name) == stacked


def test_a_model_is_imported_once(api, name):
    api.import_model(name, OTHER_INPUTS)
    model = at_once(lambda: api.import_model(name, DOCUMENT, idempotency_key=name))
    assert (model["version"], model["warnings"][0]["code"]) == (2, "schema_changed")
    with refused("idempotency_key_reused"):
        api.import_model(name, OTHER_INPUTS, idempotency_key=name)
    assert api.import_model(name, DOCUMENT)["version"] == 3

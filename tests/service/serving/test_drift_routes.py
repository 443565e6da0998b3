import numpy as np
import polars as pl
import pytest
from prometheus_client.parser import text_string_to_metric_families

from netfit_engine import Mlp, Spec, train
from netfit_service.models.loaded import LoadedModel
from netfit_service.serving.traffic.sample import MOST_ROWS, Asked, Sample
from tests.service.jobs.support import ended, submit, upload
from tests.service.marks import on_postgresql
from tests.service.processes import eventually
from tests.service.serving.zoo import document, predict, problem, store


def demand(rows, seed, price=0.0, slope=-3.0):
    random = np.random.default_rng(seed)
    prices, rain = random.normal(price, size=rows), random.normal(size=rows)
    y = slope * prices + rain + 0.3 * random.normal(size=rows)
    shop = random.permutation(np.resize(["north", "south"], rows))
    return pl.DataFrame({"price": prices, "rain": rain, "shop": shop, "y": y})


def trained(client):
    dataset_id = upload(client, demand(600, 0).write_csv())
    return ended(client, submit(client, dataset_id, model={"hidden": []}))["name"]


def drifted(report):
    return [column["name"] for column in report["columns"] if column["drifted"]]


def test_a_dataset_is_compared_with_training(api):
    ref = trained(api)

    def report(table):
        body = {"dataset_id": upload(api, table.write_csv())}
        return api.post(f"/v1/models/{ref}/drift", json=body).raise_for_status().json()

    fresh, dearer = report(demand(100, 1)), report(demand(300, 2, price=4).drop("y"))
    assert (fresh["drifted"], fresh["rows"]) == (False, 100)
    assert fresh["score"]["value"] == pytest.approx(fresh["score"]["test"], abs=0.01)
    assert (drifted(dearer), dearer["score"]) == (["price"], None)
    assert dearer["unfamiliar"] > 0.3
    # The inputs are as before, and what they mean is not.
    changed = report(demand(300, 3, slope=1))
    assert (changed["drifted"], drifted(changed), changed["score"]["fell"]) == (True, [], True)


def test_a_model_with_no_histograms_says_so(api):
    problem(api.get(f"/v1/models/{store(api, document())}/drift"), 409, "drift_unavailable")


@on_postgresql
def test_the_requests_of_all_processes_are_merged(server, start_server):
    first, second = server.client, start_server(database_url=server.database_url, slots=0).client
    ref = trained(first)
    path = f"/v1/models/{ref}/drift"
    assert first.get(path).json()["rows"] == 0
    predict(first, ref, demand(200, 1).to_dicts())
    predict(first, ref, demand(200, 1, price=9).to_dicts(), monitor=False)
    assert (first.get(path).json()["rows"], first.get(path).json()["drifted"]) == (200, False)
    # Large enough for a child process to read it.
    second.post(f"/v1/models/{ref}/predict", content=demand(40_000, 2, price=1).write_csv())
    eventually(lambda: first.get(path).json()["rows"] == 40_200)
    assert drifted(first.get(path).json()) == ["price"]

    second.post(f"/v1/models/{ref}/predict", json={"instances": [{}]})
    second.get(path)
    samples = {
        (one.name, one.labels.get("status")): one.value
        for family in text_string_to_metric_families(second.get("/metrics").text)
        for one in family.samples
        if one.labels.get("model") == ref
    }
    assert samples["netfit_model_requests_total", "200"] == 1
    assert samples["netfit_model_requests_total", "422"] == 1
    assert samples["netfit_model_request_duration_seconds_count", None] == 2
    assert samples["netfit_model_drifted_columns", None] == 1
    assert first.delete(f"/v1/models/{ref}@1").status_code == 204


def test_a_sample_stays_small_and_gives_each_row_the_same_chance():
    x = np.linspace(0, 1, 50)
    model = train({"x": x, "y": x}, Spec(target="y", model=Mlp(hidden=()))).model
    sample = Sample(LoadedModel("mdl_1", "line", 1, model))
    for _ in range(10_000):
        sample.add(Asked(1, 0, np.array([[-1.0]])))
    sample.add(Asked(30_000, 0, np.full((MOST_ROWS, 1), 2.0)))
    tally = sample.tally()
    assert tally.rows**2 / tally.squared_weights < 1.1 * MOST_ROWS
    assert tally.counts["x"][0] == pytest.approx(10_000, rel=0.1)
    assert sum(tally.counts["x"]) == pytest.approx(40_000)

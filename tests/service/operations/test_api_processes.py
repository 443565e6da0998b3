"""One `netfit serve` with several API processes, each of which answers some connections."""

from contextlib import closing

import httpx
import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

from tests.service.jobs.support import ended, is_alive, submit, upload
from tests.service.processes import Netfit, Server, eventually

QUICK = {"model": {"hidden": [2]}, "stopping": {"max_iterations": 3}}


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('several') / 'netfit.db'}"
    with Server(url, api_processes=2, slots=1) as several:
        ended(several.client, submit(several.client, upload(several.client), name="m", **QUICK))
        yield several


def clients_of_each_process(server):
    """Return a client for each process, whose connection stays open. A request's id tells whose."""
    clients = {}

    def connect():
        client = httpx.Client(base_url=server.url, trust_env=False)
        process = client.get("/healthz").headers["x-request-id"][:-6]
        if clients.setdefault(process, client) is not client:
            client.close()
        return len(clients) == 2

    eventually(connect)
    return list(clients.values())


def total(client, name, **labels):
    families = text_string_to_metric_families(client.get("/metrics").text)
    samples = (sample for family in families for sample in family.samples)
    return sum(s.value for s in samples if s.name == name and labels.items() <= s.labels.items())


def ask(client, rows, **options):
    client.post("/v1/models/m/predict", json={"instances": rows, **options}).raise_for_status()


def test_metrics_and_drift_cover_all_processes_and_outlive_one(server):
    clients = clients_of_each_process(server)
    names = [one["name"] for one in server.client.get("/v1/models/m").json()["features"]]
    far = np.random.default_rng(0).uniform(100, 200, (50, len(names))).tolist()
    for number, client in enumerate(clients):
        for _ in range(5):
            ask(client, far)
        ask(client, [{"id": number, **dict.fromkeys(names, 150)}], id_column="id")

    def agree(client):
        return (
            total(client, "netfit_model_requests_total", model="m") == 12
            and total(client, "netfit_model_request_duration_seconds_count") == 12
            and total(client, "netfit_log_written_rows_total") == 2
            and total(client, "netfit_model_drifted_columns", model="m") == len(names)
            and client.get("/v1/models/m/drift").json()["rows"] == 502
        )

    eventually(lambda: all(map(agree, clients)), 20)
    (further,) = server.forked("api")
    further.kill()
    eventually(lambda: server.forked("api") not in ([], [further]))
    replaced = clients_of_each_process(server)
    assert all(map(agree, replaced))
    for client in *clients, *replaced:
        client.close()


def test_a_second_server_cannot_join_the_port(server):
    with Netfit("serve", **server.settings | {"slots": 0}) as second:
        assert second.process.wait(60) != 0
        assert "address already in use" in second.log()


def test_work_goes_on_after_the_fork_servers_are_killed_and_all_end_with_the_first(server):
    for process in (others := server.descendants()):
        if process.name() == "netfit-forks":
            process.kill()
    for client in clients_of_each_process(server):
        with closing(client):
            dataset_id = upload(client)
            scores = client.post("/v1/models/m/evaluate", json={"dataset_id": dataset_id})
            assert scores.json()["metrics"]["rmse"] > 0
            assert ended(client, submit(client, dataset_id, **QUICK))["status"] == "succeeded"
    assert server.stop() == 0
    eventually(lambda: not any(map(is_alive, others)), 20)

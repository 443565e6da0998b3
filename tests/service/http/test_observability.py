import json
import logging
import os
import subprocess
import sys

import pytest
from prometheus_client.parser import text_string_to_metric_families

from netfit_service.db import Database
from netfit_service.http.metrics import Metrics
from netfit_service.http.request_metrics import RequestMetrics
from netfit_service.logs import TextFormatter
from netfit_service.serving.log.book import Logbook
from netfit_service.serving.log.chunks import Retention
from netfit_service.serving.traffic.monitor import Monitor
from tests.service.http.keys import FULL, PREDICT, SECOND, bearer
from tests.service.jobs.support import ended, submit, upload
from tests.service.processes import eventually


def logged(server, **fields):
    """The entries with these fields. Every finished line must be JSON."""
    entries = map(json.loads, server.log().split("\n")[:-1])
    return [entry for entry in entries if fields.items() <= entry.items()]


def samples(server, name, **labels):
    families = text_string_to_metric_families(server.client.get("/metrics").text)
    every = (sample for family in families for sample in family.samples)
    return [one for one in every if one.name == name and labels.items() <= one.labels.items()]


def total(server, name, **labels):
    return sum(sample.value for sample in samples(server, name, **labels))


@pytest.fixture(scope="module")
def job(keyed):
    return ended(keyed.client, submit(keyed.client, upload(keyed.client), model={"hidden": [2]}))


def test_a_request_is_logged_under_the_id_in_its_answer(keyed, stranger):
    first, second = (stranger.get("/v1/jobs").headers["x-request-id"] for _ in range(2))
    assert first != second
    (entry,) = eventually(lambda: logged(keyed, request_id=first))
    assert (entry["method"], entry["path"], entry["status"]) == ("GET", "/v1/jobs", 401)


def test_a_callers_id_is_kept_if_it_is_plain(stranger):
    def id_for(given):
        return stranger.get("/healthz", headers={"X-Request-ID": given}).headers["x-request-id"]

    assert id_for("trace-42") == "trace-42"
    assert id_for('a "b"').startswith("req_")
    assert id_for("x" * 101).startswith("req_")


def test_a_jobs_id_links_its_requests_to_its_worker(keyed, job):
    assert logged(keyed, job_id=job["id"], method="POST", status=202)
    eventually(lambda: logged(keyed, job_id=job["id"], method="GET"))
    assert len({entry["pid"] for entry in logged(keyed, job_id=job["id"])}) == 2


def test_no_key_is_ever_logged(keyed, stranger, job):
    for key in (FULL, PREDICT, f"{SECOND}-mistyped"):
        answer = stranger.get("/v1/jobs", params={"key": key}, headers=bearer(key))
    eventually(lambda: logged(keyed, request_id=answer.headers["x-request-id"]))
    assert not [key for key in (FULL, SECOND, PREDICT) if key in keyed.log()]


def test_quoted_text_cannot_pass_for_an_entry_or_steer_a_terminal():
    record = logging.makeLogRecord({"msg": "a\n12:00:00 b\x1b[2J", "levelno": logging.INFO})
    assert TextFormatter().format(record)[9:] == "a\n    12:00:00 b\\x1b[2J"


def test_requests_are_counted_by_route(keyed):
    labels = {"method": "GET", "route": "/v1/datasets/{dataset_id}"}
    names = ("netfit_http_requests_total", "netfit_http_request_duration_seconds_count")
    before = [total(keyed, name, **labels) for name in names]
    for number in range(3):
        keyed.client.get(f"/v1/datasets/ds_{number}")
    assert [total(keyed, name, **labels) - 3 for name in names] == before


def test_durations_are_summed_over_statuses_into_cumulative_buckets():
    metrics = RequestMetrics("x", "request", ["route"], (0.5, 1))
    for status, seconds in [(200, 0.25), (200, 0.5), (404, 1.0), (200, 7.0)]:
        metrics.count(("/a",), status, seconds)
    requests, durations = ([one[:3] for one in family.samples] for family in metrics.collect())
    assert [(labels["status"], value) for _, labels, value in requests] == [("200", 3), ("404", 1)]
    assert [(name.rpartition("_")[2], labels.get("le"), n) for name, labels, n in durations] == [
        ("bucket", "0.5", 2),
        ("bucket", "1.0", 3),
        ("bucket", "+Inf", 4),
        ("count", None, 4),
        ("sum", None, 8.75),
    ]


def test_callers_cannot_add_labels(keyed, stranger):
    def labels_after(word, method):
        for client in (keyed.client, stranger):
            for path in (f"/{word}", f"/v1/models/{word}", f"/ui/{word}", f"/docs/assets/{word}"):
                client.get(path)
                client.request(method, path)
        keyed.client.get("/metrics")
        return [sample.labels for sample in samples(keyed, "netfit_http_requests_total")]

    assert labels_after("one", "LINK") == labels_after("two", "PURGE")


def test_the_queue_and_the_workers_are_measured(keyed, job):
    assert total(keyed, "netfit_jobs", status="succeeded") == 1
    assert [sample.value for sample in samples(keyed, "netfit_jobs", status="failed")] == [0]
    for name in ("netfit_database_up", "netfit_workers", "netfit_worker_slots"):
        assert total(keyed, name) == 1


def test_metrics_outlive_the_database(tmp_path):
    (tmp_path / "netfit.db").mkdir()
    database = Database(f"sqlite:///{tmp_path / 'netfit.db'}")
    scrape = Metrics(database, 10, Monitor(database), Logbook(database, Retention(1, 1, 1))).text()
    assert b"\nnetfit_database_up 0.0\n" in scrape
    assert b"netfit_workers" not in scrape


def test_a_terminal_gets_text():
    code = (
        "from netfit_service import logs, settings; logs.start_logging(settings.Settings());"
        "logs.logging.warning('Look.')"
    )
    screen, terminal = os.openpty()
    with os.fdopen(screen, "rb", buffering=0) as shown, os.fdopen(terminal, "wb") as stderr:
        subprocess.run([sys.executable, "-c", code], stderr=stderr, check=True)
        assert shown.read(100).endswith(b" WARNING: Look.\r\n")

"""What each release stored still opens and predicts the same, and its unfinished jobs finish."""

import gzip
import json
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.service.conftest import (  # noqa: F401
    new_database_url,
    postgres,
    postgres_binaries,
    unwinding_on_sigterm,
)
from tests.service.jobs.support import ended, running, submit, versions
from tests.service.processes import Server

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/sqlite.sql.gz"))
SAME_MODEL = 1e-9
# Training again repeats every rounding, which differs from one processor's BLAS to another's.
SAME_TRAINING = 1e-3


@pytest.fixture(scope="module", params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    return request.param


@pytest.fixture(scope="module")
def restored(release, new_database_url):  # noqa: F811
    """The URL of a copy of the release's database, and the facts that were stored with it."""
    url = new_database_url()
    kind = url.partition(":")[0]
    sql = gzip.decompress((release / f"{kind}.sql.gz").read_bytes()).decode()
    if kind == "sqlite":
        with closing(sqlite3.connect(url.removeprefix("sqlite:///"))) as connection:
            connection.executescript(sql)
    else:
        with psycopg.connect(url) as connection:
            connection.execute(sql)
    return url, json.loads((release / f"{kind}.json").read_text())


@pytest.fixture(scope="module")
def client(restored):
    with Server(restored[0], slots=2, job_niceness=0) as server:
        # This job never ends by itself.
        endless = restored[1]["jobs"]["running"]
        running(server.client, endless, attempt=2)
        server.client.post(f"/v1/jobs/{endless}/stop").raise_for_status()
        yield server.client


def assert_holds(found, stored, where, tolerance=SAME_MODEL):
    """All that was stored is still there. Objects may have gained fields."""
    if isinstance(stored, dict):
        assert stored.keys() <= found.keys(), where
        for name, value in stored.items():
            assert_holds(found[name], value, f"{where}.{name}", tolerance)
    elif isinstance(stored, list):
        assert len(found) == len(stored), where
        for index, value in enumerate(stored):
            assert_holds(found[index], value, f"{where}[{index}]", tolerance)
    elif isinstance(stored, float):
        assert found == pytest.approx(stored, rel=tolerance, abs=tolerance), where
    else:
        assert found == stored, where


def assert_answers(client, reference, stored, tolerance=SAME_MODEL):
    answer = client.post(f"/v1/models/{reference}/predict", json=stored["request"])
    found = answer.raise_for_status().json()
    # Later releases may warn of more.
    warned = {(one["code"], one.get("column")) for one in stored["answer"].get("warnings", ())}
    found["warnings"] = [w for w in found["warnings"] if (w["code"], w.get("column")) in warned]
    assert_holds(found, stored["answer"], reference, tolerance)


def assert_trained_alike(client, reference, stored):
    # A new model's intervals are calibrated in today's way.
    answer = {k: v for k, v in stored["answer"].items() if k not in ("lower", "upper")}
    assert_answers(client, reference, stored | {"answer": answer}, SAME_TRAINING)


def costs(client, job_id):
    points = client.get(f"/v1/jobs/{job_id}/history").raise_for_status().json()["items"]
    return {point["iteration"]: point["cost"] for point in points}


def test_stored_models_and_aliases_predict_the_same(client, restored):
    for reference, stored in restored[1]["answers"].items():
        assert_answers(client, reference, stored)


def test_stored_datasets_and_jobs_open(client, restored):
    dataset = restored[1]["dataset"]
    described = client.get(f"/v1/datasets/{dataset['id']}").raise_for_status().json()
    assert_holds(described, dataset, "dataset")
    jobs = client.get("/v1/jobs", params={"status": "succeeded"}).raise_for_status().json()["items"]
    assert jobs
    for job in jobs:
        client.get(f"/v1/jobs/{job['id']}/predictions").raise_for_status()
        client.get(f"/v1/jobs/{job['id']}/history").raise_for_status()


def test_exported_models_predict_the_same(client, release):
    answers = json.loads((release / "sqlite.json").read_text())["answers"]
    for name in (name for name in answers if "@" not in name):
        document = gzip.decompress((release / "models" / f"{name}.json.gz").read_bytes())
        client.post(f"/v1/models/import?name=new-{name}", content=document).raise_for_status()
        assert_answers(client, f"new-{name}", answers[name])


def test_unfinished_jobs_finish(client, restored):
    for name, job_id in restored[1]["jobs"].items():
        job = ended(client, job_id)
        assert len(versions(client, job)) == 1
        client.get(f"/v1/jobs/{job_id}/predictions").raise_for_status()
        if name == "searching":
            # The trials of a released search are of another form, so it begins again.
            assert sum(row["share"] for row in job["leaderboard"]) == pytest.approx(1)
        elif name in restored[1]["first_points"]:
            # A job that began again from nothing would have timed its first point anew.
            history = client.get(f"/v1/jobs/{job_id}/history").json()["items"]
            assert history[0] == restored[1]["first_points"][name]


def test_the_running_job_goes_on_as_if_unbroken(client, restored):
    job = ended(client, restored[1]["jobs"]["running"])
    stopping = job["spec"]["stopping"] | {"max_iterations": job["result"]["iterations"]}
    again = submit(client, **job["spec"] | {"name": "unbroken", "stopping": stopping})
    ended(client, again)
    resumed, unbroken = costs(client, job["id"]), costs(client, again)
    both = sorted(resumed.keys() & unbroken.keys())
    assert both[-1] == job["result"]["iterations"]
    assert [resumed[i] for i in both] == pytest.approx([unbroken[i] for i in both], rel=1e-5)


def test_the_queued_job_trains_as_it_was_planned(client, restored):
    """It was queued with the fields of the model `mlp@production`."""
    job = ended(client, restored[1]["jobs"]["queued"])
    assert_trained_alike(client, job["name"], restored[1]["answers"]["mlp@production"])


def test_every_name_has_default_on_the_version_that_it_served(client, restored):
    """The name `mlp` had two versions and no `default`. What it answers is checked above."""
    for name in (name for name in restored[1]["answers"] if "@" not in name):
        newest = client.get("/v1/models", params={"name": name}).json()["items"][0]
        assert "default" in newest["aliases"]


def test_stored_specs_can_be_submitted_again(client):
    jobs = client.get("/v1/jobs", params={"status": "succeeded"}).raise_for_status().json()["items"]
    # The dataset of one job lacks a date of its `init_from` model, which is now required.
    for spec in (job["spec"] for job in jobs if not job["spec"]["init_from"]):
        answer = client.post("/v1/jobs", params={"dry_run": True}, json=spec)
        assert answer.status_code == 200, answer.text
        assert answer.json()["spec"]["split"]["repeats"] == spec["split"]["repeats"]


def test_a_stored_model_is_guarded_by_the_gate(client, restored):
    dataset_id = restored[1]["dataset"]["id"]
    linear = {"features": ["x", "z", "metal"], "model": {"hidden": []}}
    serving = ended(client, submit(client, dataset_id, name="rbf", **linear))["result"]["serving"]
    assert (serving["reason"], serving["version"]) == ("worse", 1)
    client.delete("/v1/models/rbf@2").raise_for_status()

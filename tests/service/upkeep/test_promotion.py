from contextlib import closing

import numpy as np
import pytest
from sqlalchemy import select

from netfit_service.db import Database
from netfit_service.jobs.orm import BlobRow
from netfit_service.models.documents import Packed
from netfit_service.models.operations import add_version, load_model
from netfit_service.worker.messages import end_job
from netfit_service.worker.trained import Trained
from tests.service.marks import on_sqlite
from tests.service.upkeep.support import GOOD, POOR, refused, train, wave

PRODUCTION = {"alias": "production"}


@pytest.fixture(scope="session")
def first(api):
    return api.upload(wave(0))["id"]


@pytest.fixture(scope="session")
def second(api):
    return api.upload(wave(1))["id"]


def promote(api, dataset_id, name, **fields):
    job = train(api, dataset_id, name, **{"promote": PRODUCTION, **fields})
    return job, job["result"]["promotion"]


def test_an_alias_moves_only_to_a_model_that_is_no_worse(api, first, second, name):
    outcomes = [promote(api, first, name, **POOR), promote(api, second, name, **GOOD)]
    job, worse = promote(api, first, name, **POOR)
    assert [found["reason"] for _, found in outcomes] == ["no_holder", "no_worse"]
    assert (worse["promoted"], worse["reason"], worse["holder_version"]) == (False, "worse", 2)
    held_out = (job["result"]["metrics"][part]["rmse"] ** 2 for part in ("validation", "test"))
    assert worse["score"] == pytest.approx(np.sqrt(sum(held_out) / 2))
    assert worse["holder_score"] < worse["score"] / 10
    assert (worse["rows"], worse["holder_may_have_seen_rows"]) == (60, False)
    assert job["warnings"][-1]["code"] == "not_promoted"
    assert api.predict(f"{name}@production", [[0, 0]])["model"]["version"] == 2
    moves = [(one["to_version"], one["job_id"]) for one in api.alias_history(name, "production")]
    assert moves == [(2, outcomes[1][0]["id"]), (1, outcomes[0][0]["id"])]
    assert "promote" not in job["spec"]


@pytest.mark.parametrize("order", [(GOOD, POOR), (POOR, GOOD)])
def test_jobs_that_end_together_leave_the_better(api, first, name, order):
    jobs = [api.submit(first, "y", name=name, promote=PRODUCTION, **one) for one in order * 2]
    for job in jobs:
        api.wait(job["id"])
    assert api.model(f"{name}@production")["metrics"]["test"]["r2"] > 0.99


def test_a_verdict_is_reached_again_if_the_alias_has_moved(api, server, first, name):
    """The holder changes just after the two were scored, as when another job ends."""
    api.set_alias(name, "production", train(api, first, name, **POOR)["result"]["version"])
    train(api, first, name, **GOOD)
    middling = promote(api, first, name + "x", model={"hidden": [1]})[0]
    with closing(Database(server.database_url)) as database:
        with database.reading() as session:
            blobs = session.scalars(select(BlobRow).filter_by(job_id=middling["id"]))
            kept = {blob.kind: blob.content for blob in blobs}
        model = Packed.of(load_model(database, middling["result"]["model_id"]))
        spec = middling["spec"] | {"name": name}
        trained = Trained(model, spec, {"metrics": {}}, [], kept["parts"], kept["held_out"])
        verdicts = []

        def save(ending):
            verdicts.append(ending.verdicts.promotion.found["reason"])
            api.set_alias(name, "production", 2)
            with database.writing() as session:
                row = add_version(session, name, model, None, [])
                ending.verdicts.apply(session, row, "job_0")

        end_job(database, middling["id"], trained, save)
    assert verdicts == ["no_worse", "worse"]
    assert api.model(f"{name}@production")["version"] == 2


@on_sqlite
def test_the_bare_name_is_guarded_on_request_though_default_was_removed(api, first, name):
    train(api, first, name, **GOOD)
    api.delete_alias(name, "default")
    found = promote(api, first, name, **POOR, promote={"alias": "default"})[1]
    assert (found["reason"], api.model(name)["version"]) == ("worse", 1)


@on_sqlite
def test_other_inputs_are_not_promoted_however_good(api, first, name):
    promote(api, first, name, **POOR, features=["x"])
    found = promote(api, first, name, **GOOD)[1]
    assert (found["promoted"], found["reason"]) == (False, "schema_changed")
    only_z = api.upload(b"z,y\n" + b"".join(b"%d,%d\n" % (z, z % 7) for z in range(60)))["id"]
    found = promote(api, only_z, name, **POOR)[1]
    assert (found["reason"], found["holder_score"]) == ("schema_changed", None)


@on_sqlite
def test_a_holder_is_scored_as_it_was_before_it_learned_from_the_rows(api, first, name):
    holder = promote(api, first, name, **GOOD, split={"refit": True})[0]
    found = promote(api, first, name, **POOR)[1]
    held_out = (holder["result"]["metrics"][part]["rmse"] ** 2 for part in ("validation", "test"))
    assert found["holder_score"] == pytest.approx(np.sqrt(sum(held_out) / 2))
    assert not found["holder_may_have_seen_rows"]


@on_sqlite
def test_added_rows_do_not_excuse_a_worse_method(api, first, name):
    promote(api, first, name, **GOOD)
    grown = api.concat([first, api.upload(wave(2, 400))["id"]])["id"]
    found = promote(api, grown, name, **POOR)[1]
    assert (found["reason"], found["holder_may_have_seen_rows"]) == ("worse", False)


@on_sqlite
def test_an_imported_holder_may_have_seen_anything(api, first, second, name):
    source = train(api, first, name + "x", **GOOD)
    api.import_model(name, api.export(source["name"]))
    api.set_alias(name, "production", 1)
    assert promote(api, second, name, **POOR)[1]["holder_may_have_seen_rows"]


@on_sqlite
def test_rows_that_the_parent_learned_from_are_no_test(api, first, name):
    promote(api, first, name, **GOOD, split={"refit": True})
    found = promote(api, first, name, init_from=name, stopping={"max_iterations": 2})[1]
    assert (found["promoted"], found["reason"]) == (False, "not_comparable")


@on_sqlite
def test_a_process_is_judged_by_the_rows_that_it_left_out(api, name):
    small = [api.upload(wave(seed, 30))["id"] for seed in (3, 4)]
    promote(api, small[0], name, **POOR, split={"test": 0.2})
    job, found = promote(api, small[1], name)
    assert (found["promoted"], found["rows"]) == (True, 30)
    assert found["score"] == pytest.approx(job["result"]["metrics"]["test"]["rmse"])


@on_sqlite
def test_classifiers_are_judged_by_the_metric_asked_for(api, name):
    x = np.random.default_rng(0).uniform(-1, 1, 200)
    lines = (f"{one},{'in' if abs(one) < 0.5 else 'out'}" for one in x)
    dataset_id = api.upload("\n".join(["x,y", *lines]).encode())["id"]
    promote(api, dataset_id, name, **POOR)
    found = promote(api, dataset_id, name, **GOOD, promote=PRODUCTION | {"metric": "accuracy"})[1]
    assert found["promoted"]
    assert found["score"] > found["holder_score"] + 0.05
    assert promote(api, dataset_id, name, **POOR)[1]["metric"] == "log_loss"


@on_sqlite
def test_a_search_promotes_and_its_candidates_replace_nothing(api, first):
    search = {"model": {"type": "auto"}, "stopping": {"max_seconds": 0.5}}
    job, found = promote(api, api.upload(wave(), name="searched")["id"], None, **search)
    alone = api.wait(api.submit(**job["leaderboard"][0]["spec"])["id"])
    assert found["promoted"]
    assert alone["name"] == "searched-y-candidate"
    assert api.model("searched-y")["id"] == job["result"]["model_id"]


@on_sqlite
@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"promote": {"alias": "Prod"}}, "promote.alias"),
        ({"promote": PRODUCTION | {"metric": "accuracy"}}, "promote.metric"),
        ({"promote": "production"}, "promote: Must be an object"),
    ],
)
def test_a_promotion_that_cannot_work_is_refused(api, first, fields, words):
    with refused("invalid_request", words):
        api.submit(first, "y", **fields)


@on_sqlite
def test_two_versions_are_compared_on_a_dataset(api, first, second, name):
    for fields in (GOOD, POOR):
        train(api, first, name, **fields)
    found = api.compare(f"{name}@2", name, second)
    assert (found["better"], found["metric"], found["rows"]) == ("against", "rmse", 200)
    assert found["model"]["metrics"] == api.evaluate(f"{name}@2", second)["metrics"]
    assert not found["against"]["may_have_seen_rows"]
    same = api.compare(name, name, first, metric="r2")
    assert (same["better"], same["rows"], same["warnings"][0]["code"]) == (None, 30, "rows_seen")
    train(api, first, name, "z", **POOR)
    with refused("invalid_request", "predict the same"):
        api.compare(f"{name}@3", name, second)


@on_sqlite
def test_a_model_that_recalls_its_rows_is_not_called_better_on_them(api, name):
    random = np.random.default_rng(0)
    lines = (f"{x},{np.sin(x) + random.normal(0, 0.5)}" for x in np.linspace(-3, 3, 150))
    noisy = api.upload("\n".join(["x,y", *lines]).encode())["id"]
    train(api, noisy, name, **GOOD)
    exact = {"type": "rbf", "kernel": "linear", "centers": {"type": "all"}}
    recalling = {"model": exact, "regularizer": {"type": "none"}}
    for split in {}, {"validation": 0, "test": 0}:
        version = train(api, noisy, name, **recalling, split=split)["result"]["version"]
        assert api.compare(f"{name}@{version}", f"{name}@1", noisy)["better"] != "model"
    api.import_model(f"{name}-copy", api.export(f"{name}@{version}"))
    found = api.compare(f"{name}-copy", f"{name}@1", noisy)
    assert found["model"]["score"] < found["against"]["score"] / 10
    assert found["better"] is None
    assert "may have learned" in found["warnings"][-1]["message"]

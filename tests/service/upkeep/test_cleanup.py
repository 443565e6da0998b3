from contextlib import closing

from sqlalchemy import select

from netfit_service.db import Database
from netfit_service.db.tags import TagRow
from tests.service.jobs.support import endless
from tests.service.upkeep.support import DOCUMENT, POOR, train, wave


def test_only_what_is_old_and_unused_is_removed(own_server, own_api, name):
    api = own_api
    loose, spent, serving, busy = (api.upload(wave(), name=name, tag=name)["id"] for _ in range(4))
    api.upload(wave(), name=name, tag="keep")
    jobs = [train(api, one, name, **POOR, tags=[name])["id"] for one in (spent, serving)]
    for tag in ([], ["keep"], [name], []):
        api.import_model(name, DOCUMENT, tag=tag)
    api.delete_alias(name, "default")
    api.set_alias(name, "live", 3, force=True)
    api.set_alias(name, "live", 2, force=True)
    active = api.submit(busy, "y", name=name, **endless())["id"]

    def clean(days=0, **fields):
        found = api.cleanup(days, keep_tags=["keep"], **fields)
        ours = (found[kind] for kind in ("models", "jobs", "datasets"))
        return [
            [one.get("version", one["id"]) for one in all_ if one["name"] == name] for all_ in ours
        ]

    assert clean(1) == [[], [], []]
    assert clean(dry_run=True, only=["datasets"]) == [[], [], [loose]]
    assert clean(dry_run=True, keep_versions=0)[0] == [1, 5]
    assert clean(dry_run=True) == clean() == [[1, 5], jobs[:1], [loose, spent]]
    assert clean() == [[], [], []]
    assert [model["version"] for model in api.models(name=name)] == [6, 4, 3, 2]
    assert api.roll_back(name, "live")["version"] == 3
    with closing(Database(own_server.database_url)) as database, database.reading() as session:
        tagged = set(session.scalars(select(TagRow.owner_id).filter_by(tag=name)))
    assert tagged == {serving, busy, jobs[1], api.model(f"{name}@2")["id"]}
    assert api.cancel(active)["status"] == "cancelled"


def test_the_job_of_every_served_model_is_kept(own_api, name):
    api, follower = own_api, f"{name}-newest"
    jobs = [train(api, api.upload(wave())["id"], one, **POOR) for one in (name, follower, follower)]
    api.delete_alias(follower, "default")
    removed = {job["id"] for job in api.cleanup(0, dry_run=True, keep_versions=0)["jobs"]}
    assert [job["id"] in removed for job in jobs] == [False, True, False]

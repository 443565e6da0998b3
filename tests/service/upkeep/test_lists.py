from contextlib import closing
from datetime import datetime, timedelta, timezone

import pytest
from sqlalchemy import update

from netfit_service.db import Database
from netfit_service.jobs.orm import JobRow
from netfit_service.models.orm import ModelRow
from tests.service.marks import on_sqlite
from tests.service.upkeep.support import DOCUMENT, POOR, refused, train, wave


def ids(items):
    return [item["id"] for item in items]


def test_lists_filter_by_tag_name_and_time(api, name):
    tags = [[name, "a%"], [name, "ab", "ab"], [name.upper()]]
    old, new, _ = (api.upload(wave(), name=f"{name}{at}", tag=one) for at, one in enumerate(tags))
    assert new["tags"] == ["ab", name]
    assert ids(api.datasets(tag=name)) == [new["id"], old["id"]]
    assert ids(api.datasets(tag=name, limit=1)) == [new["id"]]
    assert ids(api.datasets(tag=[name, "a%"])) == ids(api.datasets(name=f"{name}0")) == [old["id"]]
    elsewhere = datetime.fromisoformat(old["created_at"]).astimezone(timezone(timedelta(hours=5)))
    assert ids(api.datasets(tag=name, created_after=elsewhere)) == [new["id"]]
    assert ids(api.datasets(tag=name, created_before=new["created_at"].rstrip("Z"))) == [old["id"]]
    assert len(ids(api.datasets(tag=name, created_after="0001-01-01T00:00+05:00"))) == 2
    assert ids(api.datasets(tag=name, created_before="2001-01-01")) == []


def test_a_dataset_is_renamed_and_tagged_again(api, name):
    dataset = api.upload(wave(), tag=["a", "b"])
    assert api.update_dataset(dataset["id"], name=name) == dataset | {"name": name}
    api.update_dataset(dataset["id"], tags=["b", "c"])
    assert api.dataset(dataset["id"]) == dataset | {"name": name, "tags": ["b", "c"]}
    with refused("invalid_request", "tags"):
        api.update_dataset(dataset["id"], tags=["two\nlines"])


def test_a_model_begins_with_the_tags_of_its_job(api, name):
    job = train(api, api.upload(wave())["id"], name, tags=[name], **POOR)
    imported = api.import_model(name, DOCUMENT, tag=[name, "old"])
    assert ids(api.jobs(tag=name)) == ids(api.jobs(name=name)) == [job["id"]]
    assert api.update_job(job["id"], tags=[])["tags"] == []
    assert ids(api.models(tag=name)) == [imported["id"], job["result"]["model_id"]]
    assert api.update_model(f"{name}@2", tags=["new"])["tags"] == ["new"]
    assert ids(api.models(tag=name)) == [job["result"]["model_id"]]


@on_sqlite
@pytest.mark.parametrize("is_of_an_earlier_release", [False, True])
def test_a_brief_list_has_no_scores_by_class(api, server, name, is_of_an_earlier_release):
    rows = (f"{at % 4 + at / 1000},c{at % 4}" for at in range(120))
    job = train(api, api.upload("\n".join(["x,y", *rows]).encode())["id"], name, **POOR)
    if is_of_an_earlier_release:
        with closing(Database(server.database_url)) as database, database.writing() as session:
            session.execute(update(JobRow).filter_by(name=name).values(brief_result=None))
            session.execute(update(ModelRow).filter_by(name=name).values(brief_metrics=None))
    (brief,), (model,) = api.jobs(name=name, brief=True), api.models(name=name, brief=True)
    whole, short = (one["result"]["metrics"]["test"] for one in (job, brief))
    assert list(api.jobs(name=name)) == [job]
    assert brief | {"result": None} == job | {"result": None}
    assert model["metrics"] == brief["result"]["metrics"]
    assert "confusion" in whole.keys() - short.keys()
    for kept in ("accuracy", "log_loss", "standard_errors"):
        assert short[kept] == whole[kept]

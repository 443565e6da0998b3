import json

from tests.service.marks import on_sqlite

pytestmark = on_sqlite


def test_datasets_are_uploaded_listed_renamed_and_deleted(netfit, wave, name):
    dataset_id = netfit("datasets", "upload", wave, "--tag", name).out.strip()
    netfit("datasets", "rename", dataset_id, "[b]Wave")
    listed = netfit("datasets", "--tag", name, "--after", "2001-01-01").out.splitlines()
    assert listed[1].split()[:4] == [dataset_id, "[b]Wave", "100", "3"]
    assert json.loads(netfit("datasets", "--before", "2001-01-01", "--json").out) == []
    assert "numeric" in netfit("datasets", "show", dataset_id).out
    preview = netfit("cleanup", "--older-than-days", 0, "--only", "datasets", "--dry-run").out
    assert dataset_id in preview
    assert "Would remove models: 0, jobs: 0, datasets: " in preview
    netfit("datasets", "tag", dataset_id)
    assert dataset_id not in netfit("datasets", "--tag", name).out
    netfit("datasets", "delete", dataset_id)
    netfit("datasets", "show", dataset_id, status=1)


def test_a_model_is_promoted_compared_and_rolled_back(netfit, api, wave, name):
    train = ("train", wave, "-t", "y", "--name", name, "--promote", "live", "--tag", name)
    outcomes = [netfit(*train, "--hidden", hidden).out for hidden in ("", "4", "")]
    assert f"{name}@live now serves version 2." in outcomes[1]
    assert f"{name} still serves version 2." in outcomes[2]
    job = next(api.jobs(tag=name))
    compared = netfit("models", "compare", f"{name}@3", name, job["dataset_id"]).out
    assert compared.startswith(f"{name}@2 is better by rmse, on 15 rows")
    netfit("models", "unalias", name, "live", "--if-version", 1, status=1)
    assert netfit("models", "rollback", name, "live").out == f"{name}@live is now {name}@1.\n"
    moves = netfit("models", "history", name, "live").out.splitlines()
    assert moves[1].split()[2:] == ["roll_back", "2", "1", "-"]
    netfit("models", "tag", f"{name}@3", "poor")
    netfit("jobs", "tag", job["id"], "poor")
    for kind in ("jobs", "models"):
        assert len(netfit(kind, "--name", name, "--tag", "poor").out.splitlines()) == 2


def test_the_flag_force_overrides_the_gate_and_the_guard_on_deleting(netfit, api, wave, name):
    train = ("train", wave, "-t", "y", "--name", name)
    netfit(*train)
    assert f"{name} now serves version 2." in netfit(*train, "--hidden", "", "--force").out
    netfit("models", "delete", f"{name}@2", status=1)
    netfit("models", "delete", f"{name}@2", "--force")
    assert api.model(name)["version"] == 1

import json
import subprocess
import sys
from datetime import time

import polars as pl
import pytest

from netfit_service.models.example import XOR
from tests.service.jobs.support import endless, running
from tests.service.marks import on_sqlite

pytestmark = on_sqlite


@pytest.fixture
def endless_job(netfit, trained, name):
    flags = ("--name", name, "--spec", json.dumps(endless()), "--detach")
    return netfit("train", trained["dataset_id"], "-t", "y", *flags).out.strip()


def test_predict_writes_csv_and_warns_apart_from_it(netfit, api, trained, tmp_path):
    file, ref = tmp_path / "rows.csv", trained["name"]
    file.write_text("z;x\n0,5;1,5\n;2\n")
    expected = api.predict(ref, [[1.5, 0.5], [2, None]])["predictions"]
    outcome = netfit("predict", ref, file, "--interval", "0.8")
    heading, *rows = (line.split(";") for line in outcome.out.splitlines())
    assert heading == ["y", "y_lower", "y_upper"]
    assert [float(row[0].replace(",", ".")) for row in rows] == pytest.approx(expected)
    assert "Warning: Missing values of 'z' were filled in. (row 3)" in outcome.err
    for unwritten in ("answer.xls", "answer.tsv"):
        netfit("predict", ref, file, "-o", tmp_path / unwritten, status=2)
    assert json.loads(netfit("predict", ref, file, "--json").out)["targets"] == ["y"]
    netfit("predict", ref, file, "-o", tmp_path / "answer.json")
    assert json.loads((tmp_path / "answer.json").read_text())["predictions"] == pytest.approx(
        expected
    )
    netfit("predict", ref, file, "--strict", status=1)
    assert "overwrite" in netfit("predict", ref, file, "-o", file, status=2).err


def test_export_goes_by_the_suffix(netfit, api, trained, tmp_path):
    ref = trained["name"]
    for file, kind in {"m.onnx": "onnx", "m.py": "python", "m.c": "c", "m.json": "json"}.items():
        netfit("export", ref, "-o", tmp_path / file)
        assert (tmp_path / file).read_bytes() == api.export(ref, kind)
    assert netfit("export", ref, "--format", "c").out == (tmp_path / "m.c").read_text()


def test_a_failed_export_leaves_the_file_as_it_was(netfit, tmp_path):
    (file := tmp_path / "m.json").write_text("kept")
    netfit("export", "absent", "-o", file, status=1)
    assert file.read_text() == "kept"


def test_weights_are_printed_by_layer(netfit, client, name):
    client.post(f"/v1/models/import?name={name}", json=XOR).raise_for_status()
    assert [line.split() for line in netfit("models", "weights", name).out.splitlines()] == [
        ["Layer", "1", "(step)"],
        ["Unit", "Bias", "x1", "x2"],
        ["h1.1", "0.5", "-1", "1"],
        ["h1.2", "-0.5", "-1", "1"],
        ["Layer", "2", "(step)"],
        ["Unit", "Bias", "h1.1", "h1.2"],
        ["output", "1", "0.5", "-1", "1"],
    ]


def test_a_models_life(netfit, api, trained, tmp_path, name):
    netfit("export", trained["name"], "-o", file := tmp_path / "m.json")
    for version in (1, 2):
        said = netfit("models", "import", name, file).out
        assert said.startswith(f"Stored as {name}@{version}.\n{name} now serves version {version}.")
    netfit("models", "alias", f"{name}@1", "default")
    assert netfit("models", "show", name).out.startswith(f"{name}@1 ")
    listed = [line.split()[:2] for line in netfit("models", "--name", name).out.splitlines()[1:]]
    assert listed == [[f"{name}@2", "-"], [f"{name}@1", "default"]]
    netfit("models", "delete", f"{name}@1", status=1)
    netfit("models", "unalias", name, "default")
    netfit("models", "delete", f"{name}@1")
    assert json.loads(netfit("models", "--name", name, "--json").out) == [api.model(f"{name}@2")]


def test_stop_keeps_a_model(netfit, client, endless_job, name):
    running(client, endless_job)
    assert "iteration" in netfit("jobs", "show", endless_job).out
    assert endless_job in netfit("jobs", "--status", "running").out
    assert "ended by stopped" in netfit("jobs", "stop", endless_job).out
    netfit("jobs", "delete", endless_job)
    netfit("jobs", "show", endless_job, status=1)
    netfit("models", "show", name)


def test_cancel_keeps_none(netfit, endless_job, name):
    netfit("jobs", "cancel", endless_job)
    assert "was cancelled" in netfit("jobs", "wait", endless_job, status=5).err
    (newest,) = json.loads(netfit("jobs", "--limit", "1", "--json").out)
    assert (newest["id"], newest["status"]) == (endless_job, "cancelled")
    netfit("models", "show", name, status=1)


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("train absent.csv -t y", 1, "absent.csv: No such file"),
        ("train . -t y", 1, "Is a directory"),
        ("train a.csv", 2, "--target"),
        ("train a.csv -t y --hiden 3", 2, "--hidden"),
        ("train a.csv -t y --hidden 3x3", 2, "32,16"),
        ("train a.csv -t y --spec {", 2, "not JSON"),
        ("train a.csv -t y --read sheet", 2, "NAME=VALUE"),
        ("jobs --status done", 1, "succeeded"),
        ("jobs --json show job_1", 2, "after `show`"),
        ("jobs --url ftp://127.0.0.1", 2, "must look like"),
        ("models show \x1b[2J", 1, r"\x1b[2J"),
        ("modles", 2, "models"),
    ],
)
def test_a_mistake_gets_one_line(netfit, command, status, words):
    outcome = netfit(*command.split(), status=status)
    (line,) = outcome.err.splitlines()
    assert (outcome.out, line[:8]) == ("", "netfit: ")
    assert words in line


def test_with_no_service_each_command_says_how_to_start_one(netfit, dead_url, wave):
    commands = (["train", wave, "-t", "y"], ["predict", "m", wave], ["export", "m"], ["jobs"])
    for command in (*commands, ["models"]):
        (line,) = netfit(*command, "--url", dead_url, status=3).err.splitlines()
        assert "netfit serve" in line


def test_help_loads_no_heavy_library():
    command = [sys.executable, "-X", "importtime", "-m", "netfit_service", "train", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "typer" in loaded
    assert not loaded & {"numpy", "polars", "scipy", "sqlalchemy", "fastapi", "httpx"}


def test_a_warning_says_where(netfit, tmp_path):
    file = tmp_path / "grades.csv"
    file.write_text("grade,y\n" + "".join(f"{'12A'[i % 3]},{i}.5\n" for i in range(30)))
    outcome = netfit("train", file, "-t", "y", "--dry-run")
    assert "(column 'grade'; rows 4, 7, 10 and 7 more)" in outcome.err


def test_predict_adds_novelty_and_refuses_the_warnings_named(netfit, trained, tmp_path):
    ref, file = trained["result"]["model_id"], tmp_path / "far.csv"
    file.write_text("x,z\n0,0\n40,0\n")
    outcome = netfit("predict", ref, file, "--novelty", "--refuse", "imputed")
    assert outcome.out.startswith("y,novelty\n")
    assert "unlike any in training" in outcome.err
    flags = ("--refuse", "imputed,overflow", "--refuse", "unfamiliar")
    assert "row 3" in netfit("predict", ref, file, *flags, status=1).err
    netfit("predict", ref, file, *flags, "--strict", status=2)


def test_doubtful_rows_are_marked_in_a_column(netfit, trained, tmp_path):
    (file := tmp_path / "rows.csv").write_text("x,z\n1,0.5\n1,\n")
    lines = netfit("predict", trained["name"], file, "--row-warnings").out.splitlines()
    assert [line.split(",")[1] for line in lines] == ["row_warnings", "", "imputed: z"]


def test_a_time_of_day_stays_one_in_a_workbook(netfit, trained, tmp_path):
    pl.DataFrame({"x": [1], "z": [0.5], "at": [time(1, 2, 3)]}).write_parquet(
        file := tmp_path / "rows.parquet"
    )
    netfit("predict", trained["name"], file, "--keep", "at", "-o", out := tmp_path / "out.xlsx")
    assert pl.read_excel(out)["at"].dt.time().to_list() == [time(1, 2, 3)]


def test_a_dry_run_of_a_rollback_moves_nothing(netfit, client, name):
    for _ in range(2):
        client.post(f"/v1/models/import?name={name}&force=true", json=XOR).raise_for_status()
    told = netfit("models", "rollback", name, "default", "--dry-run").out
    assert told == f"{name}@default would be {name}@1.\n"
    assert client.get(f"/v1/models/{name}").json()["version"] == 2


def test_a_scored_file_lines_up_and_keeps_its_columns(netfit, api, trained, tmp_path):
    file, ref = tmp_path / "rows.csv", trained["name"]
    file.write_text("id,x,z\n007,1,2\n\n008,0,1\n")
    lines = netfit("predict", ref, file, "--keep", "id").out.splitlines()
    assert [line.split(",")[0] for line in lines] == ["id", "007", "", "008"]
    output = tmp_path / "scored.parquet"
    netfit("predict", ref, api.upload(file)["id"], "--keep", "*", "--explain", "-o", output)
    scored = pl.read_parquet(output)
    assert scored["id"].to_list() == ["007", "008"]
    assert scored.columns[3:] == ["y", "y_baseline", "y_from_x", "y_from_z"]


def test_an_export_says_which_rows_it_holds(netfit, api, wave, name, tmp_path):
    netfit("train", wave, "--target", "y", "--name", name, "--model", "rbf")
    held = f"inputs of {api.model(name)['training_rows_held']} of its training rows"
    assert "inputs of 70 of" in held
    assert held in " ".join(netfit("export", name, "--output", tmp_path / "m.py").err.split())
    netfit("train", wave, "--target", "y", "--name", name, "--model", "rbf", "--private", "--force")
    assert netfit("export", name, "--output", tmp_path / "m.py").err == ""

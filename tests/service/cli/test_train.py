import json
import os
import pty
import re
import signal
import subprocess
import sys

import pytest

from tests.service.jobs.support import endless
from tests.service.marks import on_sqlite

pytestmark = on_sqlite
SMALL = ("--hidden", "3", "--max-iterations", "10")


def test_it_prints_scores_and_calls_that_work(netfit, api, wave, name):
    outcome = netfit("train", wave, "--target", "y", "--name", name, *SMALL)
    assert "Read 100 rows of 3 columns" in outcome.err
    assert outcome.out.startswith(f"{name}@1: mlp 3 tanh")
    printed = float(re.search(r"^test +(\S+)", outcome.out, re.MULTILINE)[1])
    assert printed == pytest.approx(api.model(name)["metrics"]["test"]["rmse"], rel=1e-3)
    assert f"  netfit predict {name}@1 FILE\n" in outcome.out


def test_odd_names_stay_text_in_the_report_and_in_its_curl_line(netfit, tmp_path, name):
    file = tmp_path / "odd.csv"
    rows = (f"{n},it's $(exit 1),{'[bold]a' if n % 2 else 'b'}" for n in range(20))
    more = (f"{n},other,{'[bold]a' if n % 2 else 'b'}" for n in range(20))
    file.write_text("\n".join(["[red]x,`a` b,y", *rows, *more]))
    netfit("train", file, "-t", "y", "--name", name, *SMALL)
    shown = netfit("models", "show", name).out
    assert "[red]x" in shown
    assert "[bold]a" in shown
    curl = shown.splitlines()[-1] + " --noproxy '*'"
    answer = json.loads(subprocess.run(curl, shell=True, capture_output=True, check=True).stdout)
    assert (answer["classes"], answer["warnings"]) == (["[bold]a", "b"], [])


def test_auto_shows_its_leaderboard(netfit, api, wave, name):
    flags = ("--name", name, "--model", "auto", "--max-seconds", "2")
    out = netfit("train", wave, "-t", "y", *flags).out
    board = api.job(api.model(name)["job_id"])["leaderboard"]
    best = re.search(
        rf"of {len(board)} tried +rmse +seconds +share *\n(?:mlp|rbf|wide).*?  (\S+) ", out
    )
    assert float(best[1]) == pytest.approx(board[0]["score"], rel=1e-3)


def test_each_flag_reaches_the_job_and_wins_over_the_spec(netfit, trained, tmp_path):
    spec = tmp_path / "job.json"
    given = {"target": "x", "seed": 1, "stopping": {"patience": 7}, "model": {"type": "rbf"}}
    spec.write_text(json.dumps(given), encoding="utf-8-sig")
    flags = (
        "-t y --features x,z --name flags --task regression --model mlp --hidden 4,2 --activation "
        "relu --ensemble 2 --optimizer lbfgs --regularizer none --epsilon 0.01 --max-iterations 9 "
        "--max-seconds 5 --validation 0.2 --test 0 --folds 3 --refit --seed 0 --dry-run"
    )
    plan = json.loads(netfit("train", trained["dataset_id"], "--spec", spec, *flags.split()).out)
    expected = {
        "target": "y",
        "features": ["x", "z"],
        "name": "flags",
        "model": {"type": "mlp", "hidden": [4, 2], "activation": "relu"},
        "ensemble": 2,
        "optimizer": {"type": "lbfgs"},
        "regularizer": {"type": "none"},
        "stopping": {"epsilon": 0.01, "max_iterations": 9, "max_seconds": 5, "patience": 7},
        "split": {"validation": 0.2, "test": 0, "folds": 3, "refit": True},
        "seed": 0,
    }
    for field, value in expected.items():
        found = plan["spec"][field]
        assert value.items() <= found.items() if isinstance(value, dict) else value == found


def test_a_flags_aim_replaces_that_of_the_spec(netfit, tmp_path):
    file = tmp_path / "classes.csv"
    file.write_text("\n".join(["x,y", *(f"{n},{'ab'[n % 2]}" for n in range(200))]))
    spec = json.dumps({"decision": {"positive": "a", "precision": 0.9}})
    out = netfit("train", file, "-t", "y", "--spec", spec, "--recall", "0.8", "--dry-run").out
    decision = json.loads(out)["spec"]["decision"]
    assert (decision["positive"], decision["recall"], decision.get("precision")) == ("a", 0.8, None)


def test_a_blend_is_reported_with_its_shares_errors_and_baseline(netfit, wave, name):
    spec = json.dumps({"model": {"networks": ["rbf"]}})
    flags = ("--name", name, "--model", "blend", "--spec", spec, "--split-by-time", "z")
    out = netfit("train", wave, "-t", "y", *flags).out
    assert out.startswith(f"{name}@1: blend of rbf, split in time by z\n")
    assert "(100% rbf)" in out
    assert re.search(r"^test +\S+ ± \S+ .*\nlinear baseline, test +\S+ ± ", out, re.MULTILINE)


def test_a_wide_network_is_planned_with_its_loss_and_transforms(netfit, tmp_path):
    file = tmp_path / "counts.csv"
    file.write_text("\n".join(["a=b,y", *(f"{1.5**n},{n % 7}" for n in range(60))]))
    flags = "-t y --model wide --optimizer soap --loss poisson --transform a=b=asinh --dry-run"
    spec = json.loads(netfit("train", file, *flags.split()).out)["spec"]
    chosen = spec["model"]["type"], spec["optimizer"]["type"], spec["loss"]
    assert (*chosen, spec["transforms"]["a=b"]) == ("wide", "soap", "poisson", "asinh")
    assert "price=log" in netfit("train", file, "-t", "y", "--transform", "log", status=2).err


def test_several_targets_are_scored_each(netfit, wave, name):
    out = netfit("train", wave, "-t", "y,z", "--name", name, *SMALL).out
    assert "\ntest: y " in out
    assert "\ntest: z " in out


def test_reading_options_and_a_comma_in_a_name(netfit, tmp_path):
    file = tmp_path / "marks.txt"
    file.write_text("\n".join(["a title", "x|mass, kg", *(f"{n},5|{n * n}" for n in range(30))]))
    flags = ("--delimiter", "|", "--decimal", ",", "--read", "skip-rows=1", "--dry-run")
    assert json.loads(netfit("train", file, "-t", "mass, kg", *flags).out)["spec"]["features"] == [
        "x"
    ]


def test_an_upload_that_no_job_came_of_is_taken_back(netfit, api, wave, trained):
    newest = next(api.datasets())
    netfit("train", wave, "-t", "y", "--dry-run")
    assert "no column 'why'" in netfit("train", wave, "-t", "why", status=1).err.splitlines()[-1]
    assert next(api.datasets()) == newest


def test_a_failed_job_exits_with_5_and_still_prints_its_json(netfit, wave, name):
    wild = {"optimizer": {"type": "gradient_descent", "learning_rate": 1e6}}
    flags = ("--name", name, "--spec", json.dumps(wild), "--json")
    outcome = netfit("train", wave, "-t", "y", *flags, status=5)
    assert json.loads(outcome.out)["error"]["code"] == "diverged"
    assert "failed (diverged)" in outcome.err.splitlines()[-1]


def test_a_terminal_shows_progress_and_ctrl_c_cancels(api, wave, name):
    command = [sys.executable, "-m", "netfit_service", "train", "-", "-t", "y", "--name", name]
    screen, terminal = pty.openpty()
    with (
        wave.open() as table,
        subprocess.Popen(
            [*command, "--spec", json.dumps(endless())],
            env=os.environ | {"TERM": "xterm", "COLUMNS": "120"},
            stdin=table,
            stderr=terminal,
            # A suite that runs in the background passes on an ignored SIGINT.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as train,
    ):
        os.close(terminal)
        shown = b""
        while not re.search(rb"iteration [\d,]+, cost", shown):
            shown += os.read(screen, 4096)
        train.send_signal(signal.SIGINT)
        while b"Cancelled" not in shown:
            shown += os.read(screen, 4096)
    os.close(screen)
    assert train.returncode == 130
    assert b"Uploading" in shown
    assert api.job(re.search(rb"job_[0-9a-f]+", shown)[0].decode())["status"] == "cancelled"

"""Clients that are generated from /openapi.json. `make test` installs the generators."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.service.jobs.support import wave_csv

GENERATORS = Path(sys.prefix, "generators")
DRIVERS = Path(__file__).with_name("generators")


def installed(program):
    if (GENERATORS / program).exists():
        return GENERATORS / program
    reason = f"{Path(program).name} is not installed: `make test` does that, if it finds npm"
    if os.environ.get("CI") == "true":
        pytest.fail(reason)
    pytest.skip(reason)


@pytest.fixture
def run(examples, tmp_path):
    """Runs a program in a folder that has the document and the drivers, and returns its output."""
    (tmp_path / "openapi.json").write_text(json.dumps(examples.document))
    shutil.copytree(DRIVERS, tmp_path, dirs_exist_ok=True)

    def run(*command, given=""):
        done = subprocess.run(command, cwd=tmp_path, input=given, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done

    return run


def test_the_python_client_trains_and_predicts(examples, run, tmp_path):
    (tmp_path / "config.yml").write_text("post_hooks: []")
    flags = "--path=openapi.json --output-path=netfit_client --meta=none --config=config.yml"
    run(installed("bin/openapi-python-client"), "generate", "--fail-on-warning", *flags.split())
    url = str(examples.client.base_url)
    seen = json.loads(run(installed("bin/python"), "drive.py", url, given=wave_csv()).stdout)
    # It sends no default of its own, so the service still chooses.
    assert seen["request"]["model"] == {"type": "mlp", "hidden": [6]}
    assert seen["request"]["stopping"] == {"max_iterations": 50}
    assert seen["r2"] > 0.99
    assert seen["listed"] == [seen["job"]]
    assert seen["answer"]["predictions"] == [pytest.approx(1, abs=0.05)]
    assert {"lower", "gradients"} <= seen["answer"].keys()
    assert seen["refusal"] == "job_not_found"


def test_the_typescript_client_type_checks(run, tmp_path):
    generate = installed("node_modules/.bin/openapi-typescript")
    (tmp_path / "node_modules").symlink_to(GENERATORS / "node_modules")
    assert run(generate, "openapi.json", "--output", "api.d.ts").stderr == ""
    flags = "--strict --noEmit --skipLibCheck --target es2022 --module nodenext"
    run(installed("node_modules/.bin/tsc"), *flags.split(), "drive.ts")


def test_every_score_of_a_job_is_described(examples):
    examples.begin()
    job = examples.client.get(f"/v1/jobs/{examples.ids['JOB_ID']}").json()
    described = examples.document["components"]["schemas"]["Scores"]["properties"]
    assert job["result"]["metrics"]["train"].keys() <= described.keys()

"""Runs the manual's `bash` and `python` blocks against a real server. `sh` blocks are only shown.

Every page starts where the README's lines end: with $api, $dataset, $job and the model `pipes`.
The examples of the released manual are run too, since programs that follow it must keep working.
"""

import json
import os
import re
import runpy
import shutil
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from types import SimpleNamespace

import pytest

from netfit_service.jobs.request import JobRequest, parse_request
from tests.docs.pages import PAGES, RELEASED_PAGES, ROOT, blocks, prose
from tests.service.jobs.support import ended
from tests.service.processes import Server

STRICT_SHELL = 'set -euo pipefail; curl() { command curl --fail-with-body "$@"; }'
EXAMPLE = ROOT / "examples" / "pipes.csv"
MANUALS = {"present": PAGES, "released": RELEASED_PAGES}
COLUMNS = EXAMPLE.read_text().splitlines()[0].split(",")
# What a guide tells its reader to expect.
PROMISES = {
    "versions.md": (r"pipes still serves version \d+\. The new model is clearly worse",),
    "first-model.md": (r'"extrapolation".*"unfamiliar"',),
    "sales-plan.md": (r'"origin":"2027-01-01".*"date":"2027-01-02","store":"Harbour"',),
    "textbook.md": (
        r"(?s)Layer 1 \(tanh\).*h1\.2.*Layer 2 \(linear\)",
        r"(?m)^1,0,(0\.99999|1\.00000)",
        r"(?s)ended by epsilon.*ended by epsilon.*ended by epsilon",
        r"(?m)^2\.5,6\.20",
    ),
    "text.md": (r"\[\[2(39|40)\.\d+\]\] \[\[\{'about': \{'renovated'",),
    "decisions.md": (
        r"It predicts yes if that class's probability is at least 0\.1",
        r"monthly_fee +yes",
        r"(?m)^02\d{3} \d\d% support_calls is \d$",
    ),
}


def pages_with(manual, *languages):
    """A released page is left out while the present one has the same examples."""

    def examples(page):
        return [blocks(page, language) for language in languages]

    present = [examples(page) for page in PAGES] if manual is RELEASED_PAGES else []
    return [page for page in manual if any(examples(page)) and examples(page) not in present]


def each_page_with(*languages):
    cases = [
        pytest.param(manual, page, id=f"{manual}-{page.name}")
        for manual, pages in MANUALS.items()
        for page in pages_with(pages, *languages)
    ]
    return pytest.mark.parametrize(("manual", "page"), cases, scope="module")


def run(program, pieces, server, folder):
    """What the pieces print as one script, with the manual's address changed to the server's."""
    script = "\n".join(pieces)
    for host in ("localhost", "127.0.0.1"):
        script = script.replace(f"{host}:8000", server.url.removeprefix("http://"))
    shutil.copytree(ROOT / "examples", folder / "examples", dirs_exist_ok=True)
    variables = {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "NETFIT_URL": server.url,
        "NETFIT_DATABASE_URL": server.database_url,
        "no_proxy": "127.0.0.1",
    }
    done = subprocess.run(
        [program, "-c", script],
        cwd=folder,
        env=os.environ | variables,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout


@pytest.fixture(scope="module")
def server(manual, tmp_path_factory):
    """Each manual has its own, since its examples count on the numbers of their versions."""
    if not shutil.which("curl"):
        pytest.skip("curl is not installed")
    database = tmp_path_factory.mktemp("database") / "netfit.db"
    with Server(f"sqlite:///{database}", slots=1, job_niceness=0) as running:
        yield running


@pytest.fixture(scope="module")
def first_steps(manual, server, tmp_path_factory):
    """The variables that the README's lines set, and the prediction that they end with."""
    ending = "echo; declare -p api dataset job > variables"
    folder = tmp_path_factory.mktemp("readme")
    first_block = blocks(MANUALS[manual][0], "bash")[0]
    printed = run("bash", [STRICT_SHELL, first_block, ending], server, folder)
    job, end = json.JSONDecoder().raw_decode(printed)
    return SimpleNamespace(
        variables=(folder / "variables").read_text(), job=job, answer=json.loads(printed[end:])
    )


@pytest.mark.parametrize("manual", MANUALS, scope="module")
def test_the_readme_goes_from_the_example_to_the_right_prediction(first_steps):
    exact = runpy.run_path(str(EXAMPLE.with_suffix(".py")))["loss_kpa"]("steel", 50, 2, 20)
    answer = first_steps.answer
    assert answer["predictions"][0] == pytest.approx(exact, rel=0.03)
    assert answer["lower"][0] < answer["predictions"][0] < answer["upper"][0]
    assert first_steps.job["warnings"] == answer["warnings"] == []


def test_the_example_tables_are_what_their_scripts_write(tmp_path):
    for script in EXAMPLE.parent.glob("*.py"):
        subprocess.run([sys.executable, shutil.copy(script, tmp_path)], check=True)
    written = {table.name: table.read_text() for table in tmp_path.glob("*.csv")}
    stored = {table.name: table.read_text() for table in EXAMPLE.parent.glob("*.csv")}
    assert stored == written | {"xor.csv": "x1,x2,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n"}


@each_page_with("bash", "python")
def test_the_examples_run(page, server, first_steps, tmp_path):
    def jobs(*statuses):
        return server.client.get("/v1/jobs", params={"status": statuses}).json()["items"]

    failed_before = jobs("failed")
    shell = blocks(page, "bash")[page.name == "README.md" :]
    printed = run("bash", [STRICT_SHELL, first_steps.variables, *shell], server, tmp_path)
    printed += run(sys.executable, blocks(page, "python"), server, tmp_path)
    for promised in PROMISES.get(page.name.removeprefix("guide-"), ()):
        assert re.search(promised, printed), printed
    for job in jobs("queued", "running"):
        server.client.post(f"/v1/jobs/{job['id']}/cancel")
    assert jobs("failed") == failed_before


@each_page_with("json")
def test_json_parses_and_jobs_on_the_example_train(page, server, first_steps):
    for body in map(json.loads, blocks(page, "json")):
        if not isinstance(body, dict) or body.get("target") not in COLUMNS or "maps" in body:
            continue
        body["dataset_id"] = first_steps.job["dataset_id"]
        # A search would use all of its time, so it is only planned.
        is_search = body.get("model") == {"type": "auto"}
        answer = server.client.post("/v1/jobs", params={"dry_run": is_search}, json=body)
        assert answer.is_success, answer.text
        if not is_search:
            ended(server.client, answer.json()["id"])


def test_pieces_of_jobs_within_the_text_are_valid():
    names = "|".join(field.name for field in fields(JobRequest))
    pieces = [p for page in PAGES for p in re.findall(rf'`("(?:{names})": [^`…]+)`', prose(page))]
    assert pieces
    for piece in pieces:
        parse_request({"dataset_id": "", "target": "y", **json.loads(f"{{{piece}}}")})

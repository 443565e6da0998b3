"""A real browser on a real server. Every test fails on an error in the browser's console."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.service.conftest import postgres, postgres_binaries  # noqa: F401
from tests.service.processes import Netfit, Server, eventually
from tests.ui.steps import Console, submit, train, upload
from tests.ui.tables import MARKUP, SHELL, awkward_csv

QUIET_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
PATIENCE_MS = 90_000
expect.set_options(timeout=PATIENCE_MS)


# Not for the session: Playwright's event loop would stand in the way of other tests' loops.
@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        give_up = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
        give_up("Chromium is not installed: chromium was not found on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET_FLAGS)


@pytest.fixture(scope="session")
def server(postgres):  # noqa: F811
    """On PostgreSQL with two workers. The tests of keys have a server on SQLite."""
    url, settings = postgres.new_database(), {"slots": 1, "job_niceness": 0}
    with Server(url, **settings) as shared, Netfit("worker", database_url=url, **settings):
        eventually(lambda: len(shared.client.get("/v1/workers").json()["items"]) == 2)
        yield shared


@pytest.fixture(scope="session")
def dataset(server):
    return upload(server, awkward_csv(), name=MARKUP)


@pytest.fixture(scope="session")
def regression(server, dataset):
    features = [MARKUP, SHELL, "__proto__", "day", "kind"]
    return train(server, dataset, target="y", name="line", features=features)


@pytest.fixture
def endless_job(server, dataset):
    stopping = {"epsilon": None, "patience": None, "max_iterations": 10**9, "max_seconds": 1000}
    method = {"model": {"hidden": [3]}, "optimizer": {"type": "adam"}, "ensemble": 5}
    job = submit(server, dataset, name="endless", target="y", stopping=stopping, **method)
    yield job
    server.client.post(f"/v1/jobs/{job['id']}/cancel")


@pytest.fixture(scope="module")
def tab(browser, server):
    """Shared, since opening one costs more than most tests do."""
    with browser.new_context(base_url=server.url, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_MS)
        tab = context.new_page()
        tab.goto("/#/nowhere")
        yield tab


@pytest.fixture
def console(tab):
    with Console(tab) as console:
        yield console


@pytest.fixture
def page(tab, console):
    yield tab
    markup = tab.locator("b, i, main img").count()
    tab.keyboard.press("Escape")
    tab.context.set_offline(False)
    tab.unroute_all(behavior="ignoreErrors")
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.goto("/#/nowhere")
    expect(tab.get_by_role("heading", level=1)).to_have_text("There is no such page")
    tab.evaluate("sessionStorage.clear()")
    assert markup == 0, "A user's text became markup"
    assert console.errors == []

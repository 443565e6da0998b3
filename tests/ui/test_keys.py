"""The page on a service that has keys and no worker."""

import numpy as np
import pytest
from playwright.sync_api import expect

from netfit_service.models.example import XOR
from tests.service.processes import Netfit, Server
from tests.ui.steps import button, card, open_section, submit, train, upload, wait_until_loaded
from tests.ui.tables import awkward_csv

KEY = "a-key-with-all-rights"
PREDICT_KEY = "a-key-for-predictions"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    url = f"sqlite:///{tmp_path_factory.mktemp('keys') / 'netfit.db'}"
    with Server(url, slots=0, api_keys=KEY, predict_keys=PREDICT_KEY) as guarded:
        guarded.client.headers["Authorization"] = f"Bearer {KEY}"
        yield guarded


@pytest.fixture(autouse=True)
def _refusals(console):
    console.allow(401)


def enter(page, key):
    expect(page.get_by_label("API key")).to_be_focused()
    page.keyboard.insert_text(key)
    page.keyboard.press("Enter")


def test_the_key_is_asked_for_kept_and_forgotten(page):
    page.goto("/#/jobs")
    expect(page.get_by_role("dialog")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.get_by_role("alert")).to_contain_text("needs a key")
    button(page, "Try again").click()
    enter(page, "wrong")
    expect(page.get_by_role("dialog")).to_contain_text("does not know that key")
    enter(page, f" {KEY} ")
    expect(page.get_by_text("No jobs yet")).to_be_visible()

    page.reload()
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    page.set_viewport_size({"width": 320, "height": 600})
    assert page.locator("html").evaluate("root => root.scrollWidth - root.clientWidth") == 0
    button(page, "Sign out").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    assert page.evaluate("sessionStorage.length + localStorage.length") == 0


def test_a_key_for_predictions_tries_an_imported_model(page, server, console):
    console.allow(403)
    server.client.post("/v1/models/import?name=xor", json=XOR).raise_for_status()
    page.goto("/#/")
    enter(page, PREDICT_KEY)
    page.get_by_role("link", name="xor@1").click()
    form = card(page, "Try a prediction")
    form.get_by_label("x1").fill("1")
    form.get_by_label("x2").fill("0")
    button(page, "Predict").click()
    expect(form.get_by_role("definition")).to_have_text("1")
    expect(form).to_contain_text("Bearer $NETFIT_API_KEY")
    assert PREDICT_KEY not in page.content()

    wait_until_loaded(page)
    expect(page.get_by_role("alert")).to_have_count(0)
    expect(page.get_by_role("navigation").get_by_role("link")).to_have_text(["Models"])
    page.set_viewport_size({"width": 320, "height": 600})
    assert page.locator("html").evaluate("root => root.scrollWidth - root.clientWidth") == 0
    for title in "Inputs", "Designs", "Versions and exports":
        open_section(page, title)
    offered = page.locator("main button").all_text_contents()
    assert set(offered) <= {"Predict", "Copy", "Find the best"}


def test_a_queued_job_says_that_no_worker_runs(page, server):
    job = submit(server, upload(server, awkward_csv()), target="y")
    page.goto(f"/#/jobs/{job['id']}")
    enter(page, KEY)
    expect(page.get_by_text("No worker is running")).to_be_visible()
    button(page, "Cancel the job").click()
    expect(page.get_by_text("no curve to show")).to_be_visible()
    server.client.delete(f"/v1/jobs/{job['id']}").raise_for_status()


def test_a_long_list_comes_in_pages(page, server):
    for _ in range(51):
        server.client.post("/v1/models/import?name=many", json=XOR).raise_for_status()
    page.goto("/#/models")
    enter(page, KEY)
    wait_until_loaded(page)
    links = page.get_by_role("link", name="many@")
    expect(links).to_have_text(["many@51"])
    button(page, "Show earlier").click()
    expect(links).to_have_count(50)
    button(page, "Show more").click()
    expect(links).to_have_count(51)
    expect(button(page, "Show more")).to_be_hidden()
    page.get_by_label("Filter").fill("many@1")
    expect(links).to_have_count(11)


def test_a_key_for_predictions_is_told_of_a_useless_model(page, server, console):
    console.allow(403)
    noise = np.random.default_rng(0).normal(size=(300, 2))
    dataset = upload(server, "\n".join(["x,y", *(f"{x},{y}" for x, y in noise)]))
    with Netfit("worker", database_url=server.database_url, slots=1):
        train(server, dataset, target="y", name="useless")
    page.goto("/#/models/useless")
    enter(page, PREDICT_KEY)
    expect(page.get_by_label("Warnings")).to_contain_text("no better than a baseline")

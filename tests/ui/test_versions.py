import re

import pytest
from playwright.sync_api import expect

from tests.ui.steps import button, card, open_model, open_section, option, train
from tests.ui.tables import MARKUP, SHELL


@pytest.fixture(scope="module")
def jobs(server, dataset):
    """Version 1 is the good one, and version 2 has other inputs."""
    inputs = ([MARKUP, "kind"], [SHELL])
    return [train(server, dataset, target="y", name="pump", features=some) for some in inputs]


def held_by(server, alias):
    return server.client.get(f"/v1/models/pump@{alias}").json().get("version")


def point(page, alias):
    option(page, "Alias").fill(alias)
    button(page, "Point it here").click()


def test_an_alias_is_set_moved_rolled_back_and_removed(page, server, jobs, console):
    console.allow(409)
    aliases, dialog = card(page, "Aliases"), page.get_by_role("dialog")
    open_model(page, jobs[0], "Versions and exports")
    point(page, "Live")
    expect(page.get_by_role("group", name="curl")).to_contain_text("pump@live/predict")
    button(page, "Delete").click()
    button(dialog, "Delete").click()
    expect(page.get_by_role("alert")).to_contain_text("Serve another version first")

    card(page, "Versions").get_by_role("link", name="Version 2").click()
    expect(page).to_have_title("pump@2 · netfit")
    open_section(page, "Versions and exports")
    expect(card(page, "Versions").get_by_role("row", name="Version 1")).to_contain_text("live")
    point(page, "live")
    expect(dialog).to_contain_text("It is on version 1 (RMSE")
    button(dialog, "Move").click()
    expect(dialog).to_contain_text("drops the inputs")
    expect(dialog).not_to_contain_text("force")
    button(dialog, "Move").click()
    expect(aliases).to_contain_text("pump@live is on version 2")
    button(page, "Delete").click()
    button(dialog, "Delete").click()
    expect(dialog).to_contain_text("pump@live serves version 2")
    expect(dialog).to_contain_text("Callers of pump@live will go back to version 1")
    expect(dialog).not_to_contain_text("force", ignore_case=True)
    button(dialog, "Cancel").click()

    button(page, "Roll back live").click()
    expect(dialog).to_contain_text("now get version 2, and will get version 1")
    assert held_by(server, "live") == 2
    button(dialog, "Roll back").click()
    expect(aliases).to_contain_text("pump@live is on version 1")
    aliases.get_by_text("History").last.click()
    expect(aliases.locator("tbody tr")).to_contain_text(["2 → 1", "1 → 2", "– → 1"])

    button(page, "Remove live").click()
    moved = {"version": 2, "force": True}
    server.client.put("/v1/models/pump/aliases/live", json=moved).raise_for_status()
    button(dialog, "Remove").click()
    expect(aliases.get_by_role("alert")).to_be_visible()
    assert held_by(server, "live") == 2
    button(page, "Remove live").click()
    button(dialog, "Remove").click()
    expect(aliases).not_to_contain_text("pump@live")
    assert held_by(server, "live") is None


def test_the_page_says_which_version_the_name_serves_and_can_change_it(page, server, jobs):
    page.goto(f"/#/jobs/{jobs[1]['id']}")
    expect(page.get_by_text("When this job ended: pump still serves version 1")).to_be_visible()
    page.goto("/#/models")
    expect(page.get_by_role("row", name="served as pump")).to_contain_text("pump@1")
    page.goto(f"/#/datasets/{jobs[1]['dataset_id']}?job={jobs[1]['id']}")
    expect(page.get_by_text("Callers of pump now get version 1")).to_be_visible()
    open_model(page, jobs[1], "Versions and exports")
    notice, dialog = page.get_by_text("get version 1, not this one"), page.get_by_role("dialog")
    expect(notice).to_be_visible()
    button(page, "Serve this version").click()
    expect(dialog).to_contain_text("now get version 1")
    button(dialog, "Serve").click()
    expect(notice).to_be_hidden()
    expect(page.get_by_text("still serves")).to_have_count(0)
    assert held_by(server, "default") == 2
    button(page, "Remove default").click()
    expect(dialog).to_contain_text("pump will then follow its newest version")
    button(dialog, "Cancel").click()
    assert held_by(server, "default") == 2


def test_two_versions_are_compared_on_the_same_rows(page, jobs):
    open_model(page, jobs[1], "Versions and exports")
    versions = card(page, "Versions")
    versions.get_by_text("Compare with another").click()
    button(versions, "Compare").click()
    expect(versions.locator(".figures > div", has_text="Better")).to_contain_text("pump@1")
    expect(versions.locator(".figures")).to_contain_text("±")
    expect(option(versions, "On the rows of")).to_contain_text("120 rows")


def test_a_new_version_a_moved_alias_and_a_deleted_job_show_without_a_reload(
    browser, server, dataset
):
    def when(change, text):
        change()
        page.clock.fast_forward(10_000)
        expect(page.get_by_text(text)).to_be_visible()

    def move(version):
        server.client.put("/v1/models/fresh/aliases/live", json={"version": version})

    first = train(server, dataset, target="y", name="fresh")
    move(1)
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.clock.install()
        page.goto("/#/models/fresh@live")
        open_section(page, "Versions and exports")
        when(lambda: train(server, dataset, target="y", name="fresh"), re.compile("^Version 2$"))
        when(lambda: move(2), "has moved to version 2")
        page.goto(f"/#/jobs/{first['id']}")
        expect(card(page, "Scores")).to_be_visible()
        when(lambda: server.client.delete(f"/v1/jobs/{first['id']}"), "has been deleted")

"""What the page shows is how things are now."""

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.service.processes import eventually
from tests.ui.steps import button, open_model, plotted, submit, train, wait_until_loaded


def test_the_list_follows_jobs_that_come_end_and_go(page, server, dataset, endless_job):
    page.goto("/#/jobs")
    row = page.locator("tr", has=page.locator(f"[href$='{endless_job['id']}']"))
    expect(row).to_contain_text("running")
    row.get_by_role("checkbox").focus()
    train(server, dataset, target="y", name="newcomer")
    expect(page.get_by_role("row", name="newcomer")).to_contain_text("succeeded")
    expect(row.get_by_role("checkbox")).to_be_focused()

    path = f"/v1/jobs/{endless_job['id']}"
    server.client.post(f"{path}/cancel")
    expect(row).to_contain_text("cancelled")
    server.client.delete(path).raise_for_status()
    expect(row).to_have_count(0)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_view_comes_back_with_the_service(page, regression, console):
    console.allow("ERR_INTERNET_DISCONNECTED")
    page.context.set_offline(True)
    page.evaluate("location.hash = '#/models'")
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.context.set_offline(False)
    expect(page.get_by_role("link", name="line@1")).to_be_visible()


def test_a_request_that_hangs_is_given_up(browser, server):
    with browser.new_context(base_url=server.url) as context:
        page = context.new_page()
        page.clock.install()
        page.route("**/v1/jobs?*", lambda _: None)
        with page.expect_request("**/v1/jobs?*"):
            page.goto("/#/jobs")
        page.clock.fast_forward(30_000)
        expect(page.get_by_role("alert")).to_contain_text("no answer in 30 seconds")


def test_a_dialog_goes_with_its_view(page, regression):
    page.goto("/#/models")
    wait_until_loaded(page)
    open_model(page, regression)
    button(page, "Delete").click()
    expect(page.get_by_role("dialog")).to_be_visible()
    page.go_back()
    expect(page).to_have_title("Models · netfit")
    expect(page.locator("dialog")).to_have_count(0)


def test_a_live_table_keeps_its_scroll_and_focus(tab):
    kept = tab.evaluate("""async () => {
        const { table } = await import("./ui/widgets/table.js");
        const { h } = await import("./ui/dom.js");
        const rows = Array.from({ length: 60 }, (_, at) => `row ${at}`);
        const columns = [{ cell: (_, at) => at }, { cell: (row) => h("button", row) }];
        const node = table("Live", columns, rows, (row) => row);
        document.querySelector("main").append(h("div.tall", node));
        node.querySelectorAll("button")[40].focus();
        node.show(["new", ...rows.toReversed()]);
        const kept = [document.activeElement.closest("tr")?.textContent, node.scrollTop > 0];
        node.remove();
        return kept;
    }""")
    assert kept == ["20row 40", True]


def test_the_bar_moves_during_folds(server, dataset):
    stopping = {"epsilon": None, "patience": None, "max_iterations": 10**9, "max_seconds": 8}
    method = {"model": {"hidden": [3]}, "optimizer": {"type": "adam"}, "split": {"folds": 9}}
    path = f"/v1/jobs/{submit(server, dataset, target='y', stopping=stopping, **method)['id']}"

    def fraction():
        return (server.client.get(path).json()["progress"] or {}).get("fraction", 0)

    # The first network is a tenth of the work, and only it has a history.
    assert eventually(lambda: (now := fraction()) > 0.2 and now) < 1
    server.client.post(f"{path}/cancel")


def test_the_legend_gives_the_kept_weights(page, server, dataset):
    job = train(
        server,
        dataset,
        target="y",
        model={"hidden": [20]},
        regularizer={"type": "none"},
        stopping={"patience": 5},
    )
    history = server.client.get(f"/v1/jobs/{job['id']}/history").json()["items"]
    kept = history[np.argmin([point["validation_cost"] for point in history])]
    assert kept != history[-1]
    page.goto(f"/#/jobs/{job['id']}")
    expect(page.locator(".u-value").first).to_have_text(str(kept["iteration"]))
    shown = float(page.locator(".u-value").last.inner_text())
    assert shown == pytest.approx(kept["validation_cost"], rel=1e-2)


def test_a_comparison_parts_unlike_costs_and_outlives_a_job(page, server, dataset, console):
    console.allow(404)
    changes = [{}, {"scaling": "none", "seed": 1}, {}]
    jobs = [train(server, dataset, target="y", name="rival", **change) for change in changes]
    server.client.delete(f"/v1/jobs/{jobs[2]['id']}").raise_for_status()
    page.goto("/#/jobs/compare?" + "&".join(f"job={job['id']}" for job in jobs))
    expect(page.get_by_label("Warnings").get_by_role("listitem")).to_contain_text(
        ["1 deleted job", "drawn apart", "different test rows", "use 'day'"]
    )
    expect(page.get_by_role("row", name="rival@1 succeeded")).to_contain_text("±")
    plots = page.get_by_role("figure")
    expect(plots).to_contain_text(["rival@1", "scaling none"])
    assert [len(plotted(plot)) for plot in plots.all()] == [2, 2]

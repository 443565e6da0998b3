import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.ui.steps import button, card, drop, option, plotted, shown_job, train, wait_until_loaded
from tests.ui.tables import KINDS, MARKUP, ROWS, awkward_csv


def test_from_a_dropped_file_to_a_prediction(page, server):
    page.goto("/")
    drop(page, "<i>runs.csv", awkward_csv())
    expect(page.get_by_role("heading", level=1)).to_have_text("<i>runs")
    expect(page.get_by_text(f"{ROWS} rows")).to_be_visible()
    expect(card(page, "Train a model").get_by_label("Warnings")).to_contain_text("identifiers")
    expect(card(page, "Columns").get_by_role("row", name="day")).to_contain_text("datetime")
    expect(card(page, "First rows")).to_contain_text(KINDS[0])
    expect(page.get_by_text("Regression from 5 inputs")).to_be_visible()
    expect(page.get_by_label(MARKUP)).to_be_checked()
    expect(page.get_by_label("id", exact=True)).not_to_be_checked()

    button(page, "Train").click()
    expect(card(page, "Scores")).to_contain_text("RMSE")
    job = shown_job(page, server)
    assert job["request"].keys() == {"dataset_id", "target"}
    history = server.client.get(f"/v1/jobs/{job['id']}/history").json()["items"]
    # A gap parts the curves of a blend's networks.
    curve = [point for point in plotted(page.get_by_role("figure"))[1] if point is not None]
    assert np.allclose(curve, np.log10([point["cost"] for point in history]))

    page.get_by_role("link", name="Open the model").click()
    expect(page.get_by_role("status", name="Prediction")).to_contain_text("90% interval")
    wait_until_loaded(page)


def test_a_file_is_read_again_with_other_options(page, console):
    console.allow(422)
    page.goto("/#/")
    drop(page, "blank.csv", "")
    expect(page.get_by_role("alert")).to_contain_text("empty")

    content = b"zip;load\n10115;1,5\n20095;-999\n10115;2,5\n"
    with page.expect_file_chooser() as chooser:
        page.get_by_label("Drop a file here").press("Enter")
    chooser.value.set_files({"name": "loads.csv", "mimeType": "text/csv", "buffer": content})
    expect(page.get_by_text("decimal comma")).to_be_visible()
    page.get_by_text("Read the file differently").click()
    page.get_by_label("Marks of missing values").fill("-999")
    page.get_by_label("Column types").fill("zip:categorical")
    button(page, "Read as a new dataset").click()
    columns = card(page, "Columns")
    expect(columns.get_by_role("row", name="zip")).to_contain_text("categorical")
    expect(columns.get_by_role("row", name="load").get_by_role("cell").nth(2)).to_have_text("1")


def test_the_options_are_sent_and_nothing_else(page, server, dataset, console):
    console.allow(422)
    page.goto(f"/#/datasets/{dataset['id']}")
    page.get_by_label("Column to predict").select_option("kind")
    expect(page.get_by_text("Classification from 5 inputs")).to_be_visible()
    page.get_by_label("__proto__").uncheck()
    page.get_by_text("Options", exact=True).click()

    option(page, "Model").select_option("mlp")
    option(page, "Hidden").fill("4, 3")
    option(page, "Optimizer").select_option("conjugate_gradient")
    option(page, "Beta").select_option(label="Fletcher reeves")
    option(page, "Name").fill("chosen")
    option(page, "Max iterations").fill("many")
    button(page, "Train").click()
    expect(page.get_by_role("alert")).to_contain_text("Max iterations Must be a whole")
    expect(option(page, "Max iterations")).to_have_attribute("aria-invalid", "true")
    expect(option(page, "Max iterations")).to_be_focused()

    option(page, "Max iterations").fill("5")
    option(page, "Max iterations").press("Enter")
    assert shown_job(page, server)["request"] == {
        "dataset_id": dataset["id"],
        "target": "kind",
        "exclude": ["__proto__"],
        "name": "chosen",
        "model": {"type": "mlp", "hidden": [4, 3]},
        "optimizer": {"type": "conjugate_gradient", "beta": "fletcher_reeves"},
        "stopping": {"max_iterations": 5},
    }


def test_a_blend_is_split_in_time_with_a_transform(page, server, dataset):
    page.goto(f"/#/datasets/{dataset['id']}")
    page.get_by_label("Model", exact=True).select_option("blend")
    page.get_by_text("Options", exact=True).click()
    page.get_by_label("Networks").fill("mlp, rbf")
    page.get_by_label("Hold out").select_option("time")
    page.get_by_label("Transform 1", exact=True).select_option("__proto__")
    page.get_by_label("Kind of transform 1").select_option("asinh")
    expect(page.get_by_text("Split in time by day")).to_be_visible()
    button(page, "Train").click()
    assert shown_job(page, server)["request"] == {
        "dataset_id": dataset["id"],
        "target": "y",
        "model": {"type": "blend", "networks": ["mlp", "rbf"]},
        "split": {"by": {"time": "day"}},
        "transforms": {"__proto__": "asinh"},
    }
    expect(page.get_by_text("Blend (perceptron, RBF network)")).to_be_visible()
    expect(card(page, "Learning curve")).to_contain_text(re.compile(r"It kept \d+ networks?: \d+%"))


def test_curves_grow_through_an_outage_until_the_job_is_stopped(page, endless_job, console):
    console.allow("ERR_INTERNET_DISCONNECTED")
    page.goto(f"/#/jobs/{endless_job['id']}")
    iteration = page.locator(".u-value").first
    expect(iteration).to_have_text(re.compile("[0-9]"))
    button(page, "Stop and keep the best").focus()

    page.context.set_offline(True)
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    reached = iteration.inner_text()
    page.context.set_offline(False)
    expect(iteration).not_to_have_text(reached)
    expect(page.get_by_role("alert")).to_have_count(0)

    page.keyboard.press("Enter")
    expect(page.get_by_text("It was stopped early")).to_be_visible()
    expect(page.get_by_role("link", name="Open the model")).to_be_visible()
    expect(page.locator(".heading")).to_contain_text("Perceptron")
    expect(page.locator(".heading")).not_to_contain_text("×")


def test_a_job_is_cancelled_and_deleted_after_a_question(page, server, endless_job):
    page.goto(f"/#/jobs/{endless_job['id']}")
    expect(page.get_by_text("running", exact=True)).to_be_visible()
    button(page, "Cancel the job").click()
    button(page, "Keep training").click()
    assert shown_job(page, server)["status"] == "running"

    button(page, "Cancel the job").click()
    button(page, "Discard").click()
    expect(page.get_by_text("cancelled", exact=True)).to_be_visible()
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    page.wait_for_url(re.compile("#/jobs$"))
    assert server.client.get(f"/v1/jobs/{endless_job['id']}").status_code == 404


def test_jobs_are_compared_on_one_plot(page, server, dataset):
    lengths = {"short": 3, "long": 6}
    for name, length in lengths.items():
        train(server, dataset, target="y", name=name, stopping={"max_iterations": length})
    page.goto("/#/jobs")
    for name in lengths:
        expect(button(page, "Compare")).to_be_disabled()
        page.get_by_label(f"Compare {name}").check()
    button(page, "Compare").click()

    plot = page.get_by_role("figure", name="Training cost by iteration")
    iterations, short, long = plotted(plot)
    assert iterations == list(range(7))
    assert short == [*long[:4], None, None, None]
    expect(plot).to_contain_text("2. long")
    page.get_by_label("Measure").select_option("validation_cost")
    page.get_by_label("Axis").select_option("seconds")
    page.reload()
    assert len(plotted(page.get_by_role("figure", name="Validation cost by seconds"))) == 3
    page.go_back()
    expect(page.get_by_label("Compare long")).to_be_checked()


def test_a_search_shows_its_leaderboard_and_a_row_trains_alone(page, server, dataset):
    page.goto(f"/#/datasets/{dataset['id']}")
    page.get_by_label("Model", exact=True).select_option("auto")
    page.get_by_text("Options", exact=True).click()
    page.get_by_label("Max seconds").fill("2")
    button(page, "Train").click()
    expect(page.get_by_role("link", name="Open the model")).to_be_visible()

    search = shown_job(page, server)
    rows = card(page, "Leaderboard").locator("tbody tr")
    expect(rows).to_have_count(len(search["leaderboard"]))
    leader = search["leaderboard"][0]
    score = rows.first.get_by_role("cell").nth(2).inner_text()
    assert float(score) == pytest.approx(leader["score"], rel=1e-3)

    button(rows.first, "Train alone").click()
    expect(card(page, "Learning curve")).to_be_visible()
    assert shown_job(page, server)["request"]["model"] == leader["spec"]["model"]

    alone = shown_job(page, server)
    page.get_by_role("link", name="Edit and run again").click()
    button(page, "Train").click()
    again = shown_job(page, server)
    assert again["id"] != alone["id"]
    # To leave a field out is to give it its default.
    plans = [server.client.post("/v1/jobs?dry_run=true", json=j["request"]) for j in (alone, again)]
    assert plans[0].json()["spec"] == plans[1].json()["spec"]

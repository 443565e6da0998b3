"""The page trains on what the user chose, and does not forget it."""

import io
import re

from playwright.sync_api import expect
from xlsxwriter import Workbook

from tests.ui.steps import button, drop, option, submit, train, upload, wait_until_loaded
from tests.ui.tables import MARKUP, ROWS, SHELL, awkward_csv


def sent_job(page):
    """The request that Train makes. It is held back, so nothing is trained."""
    page.route("**/v1/jobs", lambda _: None)
    with page.expect_request("**/v1/jobs") as sent:
        button(page, "Train").click()
    return sent.value.post_data_json


def test_only_the_user_s_own_ticks_outlast_a_change_of_target(page, dataset):
    page.goto(f"/#/datasets/{dataset['id']}")
    wait_until_loaded(page)
    option(page, "__proto__").uncheck()
    option(page, "id").check()
    option(page, "Column to predict").select_option("kind")
    expect(option(page, "y")).to_be_checked()
    page.get_by_text("Options", exact=True).click()
    option(page, "Hold out").select_option("group")
    option(page, "Split column").select_option(SHELL)
    expect(option(page, SHELL)).not_to_be_checked()
    job = sent_job(page)
    assert job["features"] == ["id", MARKUP, "day", "y"]


def test_an_almost_empty_column_is_not_offered_as_the_target(page, server):
    lines = (f"{x % 7},{x / 3},{['late', 'odd'][x] if x < 2 else ''}" for x in range(40))
    dataset = upload(server, "\n".join(["x,y,comment", *lines]))
    page.goto(f"/#/datasets/{dataset['id']}")
    expect(option(page, "Column to predict")).to_have_value("y")


def test_choices_outlast_a_switch_of_model_back_and_a_reload(page, dataset):
    page.goto(f"/#/datasets/{dataset['id']}")
    option(page, "Column to predict").select_option("kind")
    wait_until_loaded(page)
    option(page, "day").uncheck()
    page.get_by_text("Options", exact=True).click()
    option(page, "Model").select_option("mlp")
    option(page, "Hidden").fill("7")
    option(page, "Model").select_option("rbf")
    option(page, "Model").select_option("mlp")
    option(page, "Seed").fill("3")
    page.get_by_role("link", name="Jobs").click()
    expect(page).to_have_title("Jobs · netfit")
    page.go_back()
    expect(option(page, "Seed")).to_be_visible()
    page.reload()
    assert sent_job(page) == {
        "dataset_id": dataset["id"],
        "target": "kind",
        "exclude": ["day"],
        "model": {"type": "mlp", "hidden": [7]},
        "seed": 3,
    }


def test_a_failed_job_leads_to_its_field_in_the_form_as_it_was_sent(page, server, dataset):
    job = submit(
        server,
        dataset,
        target=["y"],
        features=["kind", MARKUP, "day"],
        model={"hidden": [2]},
        optimizer={"type": "gradient_descent", "learning_rate": 1000},
        stopping={"patience": None},
        split={"by": {"time": "day"}},
        transforms={MARKUP: "asinh"},
        tags=["team:pumps"],
        seed=0,
    )
    page.goto(f"/#/jobs/{job['id']}")
    expect(page.get_by_text("failed", exact=True)).to_be_visible()
    expect(page.get_by_role("link", name="Edit and run again")).to_be_visible()
    page.get_by_role("alert").get_by_role("link", name="Learning rate").click()
    rate = option(page, "Learning rate")
    expect(rate).to_be_focused()
    expect(rate).to_have_value("1000")
    rate.fill("0.01")
    optimizer = {"type": "gradient_descent", "learning_rate": 0.01}
    assert sent_job(page) == job["request"] | {"optimizer": optimizer}


def test_an_unticked_column_takes_its_settings_with_it(page, server, dataset):
    job = train(server, dataset, target="y", transforms={"__proto__": "asinh", MARKUP: "none"})
    page.goto(f"/#/datasets/{dataset['id']}?job={job['id']}")
    wait_until_loaded(page)
    option(page, "__proto__").uncheck()
    option(page, "day").uncheck()
    page.get_by_text("Options", exact=True).click()
    option(page, "Tags").fill("2024")
    option(page, "Max iterations").fill("30,000")
    expect(page.get_by_text("Regression from 3 inputs")).to_be_visible()
    sent = sent_job(page)
    assert (sent["transforms"], sent["tags"]) == ({MARKUP: "none"}, ["2024"])
    assert sent["stopping"] == {"max_iterations": 30_000}


def test_a_refusal_is_kept_and_its_options_are_not_for_the_next_file(page, console):
    console.allow(422)
    page.goto("/#/")
    page.get_by_text("Reading options").click()
    option(page, "Rows to skip at the end").fill("3")
    page.get_by_text("Reading options").click()
    drop(page, "short.csv", "x,y\n1,2\n")
    expect(page.get_by_role("alert")).to_contain_text("short.csv")
    page.reload()
    expect(page.locator("summary")).to_contain_text("Rows to skip at the end: 3")
    button(page.get_by_role("alert"), "Rows to skip at the end").click()
    expect(option(page, "Rows to skip at the end")).to_be_focused()
    option(page, "Rows to skip at the end").fill("1")

    drop(page, "whole.csv", awkward_csv())
    expect(page.get_by_role("dialog")).to_contain_text("Rows to skip at the end: 1")
    button(page, "Clear them").click()
    expect(page.locator(".heading")).to_contain_text(f"{ROWS} rows")
    page.reload()
    page.get_by_text("Read the file differently").click()
    option(page, "Rows to skip at the end").fill("2")
    drop(page, "whole.csv", awkward_csv(), "Drop the file again")
    expect(page.locator(".heading")).to_contain_text("2 lines skipped at the end")


def test_a_file_that_was_mended_must_be_chosen_again(page, console, tmp_path):
    console.allow(422)
    file = tmp_path / "mended.csv"
    file.write_text("x,y\n")
    page.goto("/#/")
    page.get_by_label("Drop a file here").set_input_files(file)
    expect(page.get_by_role("alert")).to_contain_text("empty")
    file.write_text(awkward_csv())
    button(page, "Try again").click()
    expect(page.get_by_role("alert")).to_contain_text("Choose it again")


def test_a_cancelled_upload_leaves_no_dataset(page, server):
    held = []
    page.goto("/#/")
    wait_until_loaded(page)
    page.route(re.compile(r"/v1/datasets\??$"), lambda route: held.append(route))
    with page.expect_request(lambda request: request.method == "POST"):
        drop(page, "unwanted.csv", awkward_csv())
    button(page, "Cancel").click()
    with page.expect_response(lambda answer: answer.request.method == "DELETE"):
        held[0].continue_()
    assert server.client.get("/v1/datasets?name=unwanted").json()["items"] == []


def test_a_sheet_gets_a_name_of_its_own_which_can_be_changed(page):
    with Workbook(content := io.BytesIO()) as book:
        for name in ("north", "south"):
            sheet = book.add_worksheet(name)
            for at, row in enumerate([("x", "y"), *((x % 5, x / 2) for x in range(30))]):
                sheet.write_row(at, 0, row)
    page.goto("/#/")
    file = {"name": "sales.xlsx", "mimeType": "application/zip", "buffer": content.getvalue()}
    page.get_by_label("Drop a file here").set_input_files(file)
    button(page.get_by_label("Warnings"), "Sheet").click()
    page.keyboard.insert_text("south")
    button(page, "Read as a new dataset").click()
    expect(page.get_by_text("Named sales-south-y")).to_be_visible()

    button(page, "Name and tags").click()
    option(page.get_by_role("dialog"), "Name").fill("coast")
    option(page.get_by_role("dialog"), "Tags").fill("q3, checked")
    button(page, "Save").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("coast")
    page.get_by_role("link", name="Datasets").click()
    page.get_by_label("Filter").fill("q3")
    expect(page.get_by_role("cell").get_by_role("link")).to_have_text(["coast"])


def test_on_a_phone_a_refusal_is_on_screen(page, dataset, console):
    console.allow(422)
    page.set_viewport_size({"width": 340, "height": 600})
    page.goto(f"/#/datasets/{dataset['id']}")
    page.get_by_text("Options", exact=True).click()
    option(page, "Seed").fill("soon")
    button(page, "Train").click()
    expect(option(page, "Seed")).to_be_focused()
    expect(page.locator(".fault")).to_be_in_viewport()

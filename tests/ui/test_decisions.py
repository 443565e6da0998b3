"""From a prediction to a decision: thresholds, reasons, scored files and drift."""

import io
import re
from functools import partial

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.service.processes import eventually
from tests.ui.steps import button, card, drop, open_model, option, plotted, shown_job, train, upload

USUAL, RARE = "A customer of long standing who stayed", "A customer of long standing who left"


def customers(rows, fee=50):
    random = np.random.default_rng(0)
    fees, months = random.normal(fee, 10, rows).round(2), random.uniform(1, 60, rows).round(1)
    has_left = random.random(rows) < 1 / (1 + np.exp(2.3 - (fees - 50) / 16))
    table = {"fee": fees, "months": months, "outcome": np.where(has_left, RARE, USUAL)}
    return pl.DataFrame(table).write_csv()


@pytest.fixture(scope="module")
def churn(server):
    dataset = upload(server, customers(1500), name="churn")
    return train(server, dataset, target="outcome", name="churn")


def figure(within, label):
    term = within.page.get_by_role("term").get_by_text(label, exact=True)
    return within.locator(".figures > div", has=term).get_by_role("definition").first


def test_a_rare_class_leads_to_thresholds_and_on_to_a_decision(page, server, churn):
    page.goto(f"/#/jobs/{churn['id']}")
    page.get_by_role("link", name="what each threshold would cost").click()
    view = card(page, "Thresholds")
    expect(view).to_be_in_viewport()
    view.get_by_label("Cost of a miss").fill("6")
    view.get_by_label("Try a threshold").fill("0.7")
    expect(option(view, "Threshold in percent")).to_have_value("70")
    option(view, "Threshold in percent").fill("20%")

    path = f"/v1/jobs/{churn['id']}/predictions?limit=1000&part="
    rows = [r for p in ("validation", "test") for r in server.client.get(path + p).json()["items"]]
    at = sorted([USUAL, RARE]).index(RARE)
    raised = np.array([row["probabilities"][at] >= 0.2 for row in rows])
    left = np.array([row["actual"] == RARE for row in rows])
    cost = (raised & ~left).sum() + 6 * (left & ~raised).sum()
    expect(figure(view, "Cost")).to_have_text(str(cost))
    expect(figure(view, "Recall")).to_have_text(f"{raised[left].mean():.1%}")
    assert np.interp(0.2, *plotted(view.get_by_role("figure"))) == cost
    button(view, "Try it").click()
    chances = np.array([row["probabilities"][at] for row in rows])
    least = min(((chances >= p) & ~left).sum() + 6 * (left & (chances < p)).sum() for p in chances)
    expect(figure(view, "Cost")).to_have_text(str(least))
    page.goto("/#/models")
    open_model(page, churn, "Decisions")
    expect(view.get_by_label("Cost of a miss")).to_have_value("6")

    view.get_by_role("link", name="Train for these costs").click()
    expect(option(page, "Positive class")).to_have_value(RARE)
    option(page, "Name").fill("Calls")
    option(page, "Alias").fill("Live")
    button(page, "Train").click()
    expect(page.locator(".notice.succeeded").last).to_contain_text("calls@live now serves")
    job = shown_job(page, server)
    costs = {"false_positive": 1, "false_negative": 6}
    assert job["request"]["decision"] == {"positive": RARE, "costs": costs}

    open_model(page, job, "Errors")
    card(page, "Try a prediction").get_by_label("fee").fill("62")
    button(page, "Predict").click()
    expect(page.get_by_role("status", name="Prediction")).to_contain_text("hold the true class")
    test = job["result"]["metrics"]["test"]
    cells = card(page, "By class").get_by_role("row", name=RARE).get_by_role("cell")
    expect(cells.nth(2)).to_have_text(f"{test['precision'][RARE]:.1%}")
    expect(cells.nth(3)).to_have_text(f"{test['recall'][RARE]:.1%}")
    page.set_viewport_size({"width": 340, "height": 600})
    names = page.locator(".bars .name, .matrix th")
    assert names.evaluate_all("all => all.every(one => one.scrollWidth <= one.clientWidth)")


def test_a_class_that_is_a_number_can_be_the_positive_one(page, server, console):
    console.allow(422)
    text = customers(200).replace(RARE, "1").replace(USUAL, "0")
    page.goto(f"/#/datasets/{upload(server, text)['id']}")
    page.get_by_text("Options", exact=True).click()
    option(page, "Decide by").select_option("maximize")
    option(page, "Positive class").fill("1")
    option(page, "Positive class").blur()
    expect(page.get_by_text("With a threshold for 1")).to_be_visible()


def test_reasons_add_up_and_the_page_s_own_rows_are_not_monitored(page, churn):
    asked = []
    page.route("**/predict", lambda to: (asked.append(to.request.post_data_json), to.continue_()))
    open_model(page, churn)
    form = card(page, "Try a prediction")
    form.get_by_label("fee").fill("70")
    button(form, "Predict").click()
    reasons = form.get_by_role("list", name="Reasons")
    expect(reasons.get_by_role("listitem").first).to_contain_text(re.compile(r"fee−[1-9]\d"))
    start = re.search(r"is ([\d.]+)%", form.inner_text())[1]
    parts = re.findall(r"[-+][\d.]+", reasons.inner_text().replace("−", "-"))
    said = re.search(r"([\d.]+)%", form.get_by_label("Probabilities").inner_text())[1]
    assert sum(map(float, [start, *parts])) == pytest.approx(float(said), abs=0.2)
    assert {body["monitor"] for body in asked} == {False}


def test_a_dropped_file_comes_back_row_for_row(page, churn, console):
    console.allow(422)
    open_model(page, churn)
    text = "id,fee,months\n0012,50,3\n,,\n0014,70,9\n"
    read_excel = partial(pl.read_excel, drop_empty_rows=False)
    for kind, read in {"csv": pl.read_csv, "xlsx": read_excel, "parquet": pl.read_parquet}.items():
        page.get_by_label("Kind of scored file").select_option(kind)
        with page.expect_download() as download:
            drop(page, "today.csv", text, "Drop a file to score")
        assert download.value.suggested_filename == f"today-scored.{kind}"
        content = download.value.path().read_bytes()
        scored = read(io.BytesIO(content))
        assert scored["outcome"].to_list() == [USUAL, None, USUAL]
    assert scored["id"].to_list()[::2] == ["0012", "0014"]

    page.get_by_label("Kind of scored file").select_option("csv")
    with page.expect_download() as download:
        drop(page, "odd.csv", "id,fee,months\n1,50,3\n2,,4\n3,900,5\n", "Drop a file to score")
    marks = pl.read_csv(download.value.path())["row_warnings"].to_list()
    assert marks == [None, "imputed: fee", "extrapolation: fee; unfamiliar"]
    told = card(page, "Score a file").get_by_role("listitem")
    expect(told).to_contain_text([re.compile("Missing.*Line 3$"), re.compile("outside.*Line 4$")])

    drop(page, "other.csv", "a,b\n1,2\n", "Drop a file to score")
    expect(page.get_by_role("alert")).to_contain_text("fee")


def test_drift_of_a_dataset_and_of_requests(page, server, churn):
    later = customers(300, fee=65)
    uploaded = upload(server, later, name="later")
    path = f"/v1/models/{churn['result']['model_id']}"
    headers = {"Content-Type": "text/csv"}
    server.client.post(f"{path}/predict", content=later, headers=headers).raise_for_status()
    open_model(page, churn, "Monitoring")
    view = card(page, "Drift")
    view.get_by_label("Rows to check").select_option(churn["dataset_id"])
    expect(figure(view, "Inputs that moved")).to_have_text("0 of 2")
    view.get_by_label("Rows to check").select_option(uploaded["id"])
    expect(view.get_by_role("heading", level=3)).to_have_text(["fee"])

    eventually(lambda: server.client.get(f"{path}/drift").json()["drifted"])
    bins = server.client.get(f"{path}/drift").json()["columns"][0]["bins"]
    view.get_by_label("Rows to check").select_option(index=0)
    expect(view.get_by_role("term")).to_have_text(["Inputs that moved", "Unfamiliar rows"])
    expect(view.get_by_label("Drift of fee").get_by_role("listitem")).to_have_count(len(bins))

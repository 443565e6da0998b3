import json
import re
import subprocess

import numpy as np
import polars as pl
import pytest
from playwright.sync_api import expect

from tests.engine.listings import listings
from tests.ui.steps import button, card, open_model, plotted, train, upload, wait_until_loaded
from tests.ui.tables import KINDS, MARKUP, ROWS, SHELL, awkward_csv


def test_scores_fit_and_importance(page, regression):
    open_model(page, regression, "Errors", "Inputs")
    shown = card(page, "Scores").get_by_role("definition").first.inner_text()
    assert float(shown) == pytest.approx(regression["result"]["metrics"]["test"]["rmse"], rel=1e-3)
    expect(card(page, "Scores").get_by_role("row", name="linear baseline")).to_contain_text("±")

    actual, *parts = plotted(page.get_by_role("figure", name="Predicted against actual"))
    assert (len(actual), len(parts)) == (ROWS, 3)
    assert np.nanmax(np.array(parts, dtype=float), axis=0) == pytest.approx(actual, abs=2)
    ranked = page.get_by_role("list", name="Importance").get_by_role("listitem")
    expect(ranked).to_have_count(5)
    expect(ranked.first).to_contain_text(MARKUP)


def test_a_long_table_is_plotted_with_its_test_rows(page, server):
    dataset = upload(server, "\n".join(["x,y", *(f"{x % 97 / 8},{x % 97}" for x in range(7000))]))
    split = {"by": "order", "validation": 0.1, "test": 0.2}
    open_model(page, train(server, dataset, target="y", split=split), "Errors")
    _, *parts = plotted(page.get_by_role("figure", name="Predicted against actual"))
    assert np.isfinite(np.array(parts, dtype=float)).sum(axis=1).tolist() == [2000, 700, 1400]
    expect(card(page, "Predicted against actual")).to_contain_text("rows of each part")


def test_the_form_the_curl_line_and_the_curves_agree(page, regression, console):
    open_model(page, regression, "Inputs")
    form = card(page, "Try a prediction")
    form.get_by_label("kind").select_option(label=KINDS[0])
    form.get_by_label(SHELL).fill("")
    form.get_by_label(MARKUP).fill("0.5")
    form.get_by_label(MARKUP).press("Enter")
    expect(form.get_by_role("list", name="Warnings")).to_contain_text(SHELL)
    wait_until_loaded(page)

    command = form.get_by_role("group", name="curl").inner_text()
    ran = subprocess.run(["sh", "-c", f"{command} --noproxy '*'"], capture_output=True, check=True)
    [predicted] = json.loads(ran.stdout)["predictions"]
    assert predicted == pytest.approx(5, abs=1.5)
    assert float(form.get_by_role("definition").inner_text()) == pytest.approx(predicted, abs=0.01)

    xs, values, upper, lower = plotted(page.get_by_role("figure", name=f"Response to {MARKUP}"))
    assert np.interp(0.5, xs, values) == pytest.approx(predicted, abs=0.01)
    assert (np.diff([lower, values, upper], axis=0) > 0).all()
    days = plotted(page.get_by_role("figure", name="Response to day"))[0]
    assert np.datetime64(round(days[0]), "s").item().year == 2024
    expect(page.get_by_role("list", name="Response to kind")).to_contain_text(KINDS[1])

    console.allow(422)
    form.get_by_label(MARKUP).fill("<i>wide</i>")
    button(page, "Predict").click()
    expect(page.get_by_role("alert")).to_contain_text("<i>wide</i>")
    expect(page.get_by_role("alert")).not_to_contain_text("row 0", ignore_case=True)
    expect(form.get_by_label(MARKUP)).to_have_attribute("aria-invalid", "true")


def test_a_classifier_shows_its_confusion_and_probabilities(page, server, dataset):
    job = train(server, dataset, target="kind")
    open_model(page, job, "Errors", "Inputs")
    matrix = card(page, "Confusion matrix")
    expect(matrix.get_by_role("rowheader")).to_have_text(sorted(KINDS))
    matrix.get_by_role("combobox").select_option(label="Training rows")
    counts = np.ravel(job["result"]["metrics"]["train"]["confusion"])
    expect(matrix.locator("tbody td")).to_have_text([str(count) for count in counts])

    card(page, "Try a prediction").get_by_label(SHELL).fill("-0.9")
    button(page, "Predict").click()
    expect(page.get_by_role("status", name="Prediction").locator("dd")).to_have_text(KINDS[0])
    expect(page.get_by_role("status", name="Prediction")).to_contain_text(f"set: {KINDS[0]}")
    wait_until_loaded(page)
    said, came_true, upper, lower = plotted(page.get_by_role("figure", name="Calibration"))
    assert (said[0], came_true[0], said[-1], came_true[-1]) == pytest.approx((0, 0, 1, 1), abs=0.1)
    assert (np.diff([lower, came_true, upper], axis=0) > -1e-9).all()
    curve = page.get_by_role("figure", name=f"Response to {SHELL}")
    _, of_second = plotted(curve)
    page.get_by_label("Class", exact=True).select_option(index=0)
    wait_until_loaded(page)
    assert np.add(plotted(curve)[1], of_second) == pytest.approx(1)


def test_dates_and_times_have_their_fields_and_an_unfamiliar_row_is_marked(page, server):
    lines = (
        f"{np.datetime64('2024-01-01') + n},{n * 7 % 24:02}:30,{n % 9 / 8},{n % 9 + n * 7 % 24 / 9}"
        for n in range(100)
    )
    open_model(
        page, train(server, upload(server, "\n".join(["day,at,x,y", *lines])), target="y"), "Inputs"
    )
    form, answer = card(page, "Try a prediction"), page.get_by_role("status", name="Prediction")
    expect(form.get_by_label("day", exact=True)).to_have_attribute("type", "date")
    expect(answer).not_to_contain_text("Unfamiliar")
    assert plotted(page.get_by_role("figure", name="Response to at"))[0][0] == 1800

    form.get_by_label("at", exact=True).fill("14:15")
    form.get_by_label("day", exact=True).fill("")
    form.get_by_label("x", exact=True).fill("9")
    button(page, "Predict").click()
    expect(answer).to_contain_text("Unfamiliar row")
    expect(answer).to_contain_text("Missing values of 'day'")
    expect(form.get_by_role("group", name="curl")).to_contain_text('"at":"14:15"')
    wait_until_loaded(page)


def test_several_targets_take_turns(page, server, dataset):
    open_model(
        page,
        train(server, dataset, target=["y", SHELL], features=[MARKUP, "kind"]),
        "Errors",
        "Inputs",
    )
    expect(page.get_by_role("status", name="Prediction").locator("dt")).to_have_text(["y", SHELL])
    card(page, "Predicted against actual").get_by_role("combobox").select_option(label=SHELL)
    actual = plotted(page.get_by_role("figure", name=f"Predicted against actual {SHELL}"))[0]
    assert np.abs(actual).max() <= 1
    expect(page.get_by_role("list", name="Reasons")).to_have_count(2)
    for target, chief in {"y": MARKUP, SHELL: "kind"}.items():
        page.get_by_label("Importance for").select_option(label=target)
        ranked = page.get_by_role("list", name="Importance").get_by_role("listitem")
        expect(ranked.first).to_contain_text(chief)


def test_exports_are_saved(page, server, regression):
    open_model(page, regression, "Versions and exports")
    for kind, suffix in {"ONNX": "onnx", "Python": "py", "C": "c", "JSON": "json"}.items():
        with page.expect_download() as download:
            card(page, "Export").get_by_role("button", name=re.compile(f"^{kind} ")).click()
        assert download.value.suggested_filename == f"line_v1.{suffix}"
        expected = server.client.get(f"/v1/models/line@1/export?format={kind.lower()}").content
        assert download.value.path().read_bytes() == expected


def test_the_rows_that_an_export_holds_are_told_beside_it(page, server, dataset, regression):
    open_model(page, regression, "Versions and exports")
    expect(card(page, "Export")).not_to_contain_text("training rows")
    job = train(server, dataset, target="y", name="radial", model={"type": "rbf"})
    held = server.client.get("/v1/models/radial").json()["training_rows_held"]
    open_model(page, job, "Versions and exports")
    expect(card(page, "Export")).to_contain_text(f"the inputs of {held:,} of the training rows")


def test_a_model_outlives_its_dataset(page, server, dataset, console):
    console.allow(404)
    copy = upload(server, awkward_csv())
    job = train(server, copy, target="y")
    page.goto(f"/#/datasets/{copy['id']}")
    wait_until_loaded(page)
    button(page, "Delete").click()
    button(page.get_by_role("dialog"), "Delete").click()
    page.wait_for_url(re.compile("#/datasets$"))

    open_model(page, job, "Errors", "Inputs")
    expect(card(page, "Predicted against actual")).to_contain_text("deleted")
    typical = server.client.get(f"/v1/models/{job['result']['model_id']}").json()["features"][0]
    started = card(page, "Try a prediction").get_by_label(MARKUP).input_value()
    assert float(started) == typical["typical"]
    card(page, "Input importance").get_by_role("button").click()
    expect(page.get_by_role("list", name="Importance")).to_contain_text(MARKUP)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_every_view_fits_a_phone_and_takes_the_focus(page, dataset, regression):
    page.set_viewport_size({"width": 320, "height": 700})
    page.emulate_media(color_scheme="dark")
    for view, title in {
        "datasets": "Datasets",
        f"datasets/{dataset['id']}": MARKUP,
        "jobs": "Jobs",
        f"jobs/{regression['id']}": "line",
        f"jobs/compare?job={regression['id']}": "Comparison",
        "models": "Models",
        "models/line@1": "line@1",
    }.items():
        page.goto(f"/#/{view}")
        expect(page.get_by_role("heading", level=1, name=title, exact=True)).to_be_focused()
        page.locator("details.section").evaluate_all("all => all.forEach(one => one.open = true)")
        expect(page.locator("details.section > .stack:empty")).to_have_count(0)
        wait_until_loaded(page)
        overflow = page.locator("html").evaluate("root => root.scrollWidth - root.clientWidth")
        assert overflow == 0, view
        cut = page.locator(".scroller").evaluate_all(
            "all => all.filter(one => one.scrollWidth > one.clientWidth).map(one => one.ariaLabel)"
        )
        assert cut == [], view


def test_the_first_click_on_copy_takes_what_was_just_typed(page, regression):
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    open_model(page, regression)
    card(page, "Try a prediction").get_by_label(MARKUP).fill("0.4321")
    button(page, "Copy").click(delay=100)
    expect(button(page, "Copied")).to_be_visible()
    assert "0.4321" in page.evaluate("navigator.clipboard.readText()")
    page.reload()
    expect(card(page, "Try a prediction").get_by_label(MARKUP)).to_have_value("0.4321")


@pytest.mark.parametrize(
    ("value", "spread", "text"),
    [
        (2400191949.3, 9000, "2,400,191,949"),
        (51.50012345, 0.00004, "51.5001235"),
        (86.123456, 12, "86.12"),
        (1.00002e-9, 1e-13, "1.00002e-9"),
        (0.123456789, None, "0.123457"),
    ],
)
def test_digits_come_from_the_spread(tab, value, spread, text):
    script = "async ([v, s]) => (await import('./ui/format.js')).toSpread(s)(v)"
    assert tab.evaluate(script, [value, spread]) == text


def test_an_interval_keeps_the_digits_that_differ(page, server):
    noise = np.random.default_rng(0).normal(0, 2000, 100)
    lines = (f"{x / 7},{2.4e9 + 3000 * x + error:.1f}" for x, error in enumerate(noise))
    open_model(page, train(server, upload(server, "\n".join(["x,y", *lines])), target="y"))
    answer = page.get_by_role("status", name="Prediction").inner_text()
    value, lower, upper = re.findall(r"2,400,\d{3},\d{3}", answer)
    assert lower < value < upper


def test_a_text_has_a_box_and_its_words_are_among_the_reasons(page, server):
    dataset = upload(server, pl.DataFrame(listings()).write_csv())
    open_model(page, train(server, dataset, target="price"))
    form = card(page, "Try a prediction")
    box = form.locator("textarea")
    expect(box).to_have_value(listings()["about"][0])
    box.fill("A leaking flat\nnear the old school")
    button(form, "Predict").click()
    expect(form).to_contain_text("Words of about: “leaking” −")


def test_curves_keep_to_whole_values_and_pass_through_the_prediction(page, server):
    days = np.datetime64("2023-01-01") + np.arange(420)
    lines = (
        f"{day},{n // 3 % 2},{'ab'[n % 2]},{9 * (n % 7 == 0) + n // 3 % 2}"
        for n, day in enumerate(days)
    )
    dataset = upload(server, "\n".join(["day,flag,kind,y", *lines]))
    open_model(page, train(server, dataset, target="y", model={"hidden": [6]}), "Inputs")
    form = card(page, "Try a prediction")
    assert form.get_by_label("flag").input_value() in ("0", "1")
    assert plotted(page.get_by_role("figure", name="Response to flag"))[0] == [0, 1]

    form.get_by_label("day", exact=True).fill("2023-06-14")
    button(page, "Predict").click()
    wait_until_loaded(page)
    xs, values, *_ = plotted(page.get_by_role("figure", name="Response to day"))
    at = xs.index(np.datetime64("2023-06-14", "s").astype(int))
    assert values[at] == pytest.approx(float(form.get_by_role("definition").inner_text()), abs=0.01)

    form.get_by_label("kind").select_option(label="(another value)")
    form.get_by_label("Another value", exact=True).fill("c")
    button(page, "Predict").click()
    expect(form.get_by_label("Warnings")).to_contain_text("They are 'c'")

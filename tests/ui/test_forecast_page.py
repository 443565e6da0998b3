import numpy as np
import polars as pl
from playwright.sync_api import expect

from tests.service.jobs.test_forecasts import sales
from tests.ui.steps import button, card, plotted, shown_job, upload


def test_a_table_in_time_is_forecast_and_drawn_series_by_series(page, server):
    dataset = upload(server, sales(days=18).write_csv())
    page.goto(f"/#/datasets/{dataset['id']}")
    page.get_by_label("Forecast its next steps in time").check()
    page.get_by_label("Steps ahead").fill("3")
    button(page, "Train").click()
    assert shown_job(page, server)["request"]["forecast"]["series"] == ["store"]
    page.get_by_role("link", name="Open the model").click()

    forecast = card(page, "Forecast")
    figure = forecast.get_by_role("figure")
    _, actual, backtest, values, upper, lower = np.array(plotted(figure), dtype=float)
    assert [np.isfinite(one).sum() for one in (actual, backtest, values)] == [18, 3, 3]
    assert ((lower <= values) & (values <= upper))[-3:].all()
    with page.expect_response(lambda answer: answer.url.endswith("/forecast")):
        forecast.get_by_label("Series").select_option(label="2")
    expect(forecast.locator("[aria-busy]")).to_have_count(0)
    assert plotted(figure)[1][0] == 2 * actual[0]
    with page.expect_download() as download:
        button(forecast, "Download CSV").click()
    assert pl.read_csv(download.value.path()).shape == (6, 5)

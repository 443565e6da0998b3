import io
from datetime import date, timedelta

import numpy as np
import polars as pl
import pytest

from tests.service.jobs.support import ended, request_for, submit, upload
from tests.service.processes import Server
from tests.service.serving.zoo import problem

FORECAST = {"time": "date", "series": ["store"], "horizon": 7}
# These fall on other weekdays and, at Easter, on other dates each year.
CLOSED = {(1, 1), (5, 1), (10, 3), (12, 25), (12, 26)}
EASTERS = [date(2022, 4, 17), date(2023, 4, 9), date(2024, 3, 31)]
CLOSED_DAYS = {day + timedelta(n) for day in EASTERS for n in (-2, 1, 39, 50)}


def sales(last=date(2024, 3, 26), days=40, stores=(1, 2), factor=1):
    dates = [last - timedelta(n) for n in reversed(range(days))]
    is_open = np.array([d not in CLOSED_DAYS and (d.month, d.day) not in CLOSED for d in dates])
    usual = (
        np.array([100 + 10 * day.weekday() + day.toordinal() * 7 % 5 for day in dates]) * is_open
    )
    frames = (pl.DataFrame({"date": dates, "store": n, "y": factor * n * usual}) for n in stores)
    return pl.concat(frames)


@pytest.fixture(scope="module")
def api(tmp_path_factory):
    database = f"sqlite:///{tmp_path_factory.mktemp('forecasts') / 'netfit.db'}"
    with Server(database, slots=1) as server:
        yield server.client


def trained(api, frame, **fields):
    return ended(
        api, submit(api, upload(api, frame.write_csv()), **{"forecast": FORECAST} | fields)
    )


@pytest.fixture(scope="module")
def job(api):
    return trained(api, sales(days=820), forecast=FORECAST | {"holidays": "DE"})


def forecast(api, job, body=None, **request):
    return api.post(f"/v1/models/{job['name']}/forecast", json=body, **request)


def test_a_forecast_needs_no_body_and_knows_the_holidays(api, job):
    answer = forecast(api, job).raise_for_status().json()
    assert (answer["origin"], len(answer["items"])) == ("2024-03-26", 14)
    first, _, good_friday, *_ = answer["items"]
    assert (first["date"], first["store"]) == ("2024-03-27", 1)
    assert first["y_lower"] < first["y"] == pytest.approx(122, rel=0.1)
    assert good_friday["y"] < 40
    assert job["spec"]["forecast"]["holidays"] == "DE"
    assert job["result"]["metrics"]["test"]["baseline"]["model"] == "seasonal_naive"


def test_files_predict_and_an_import_give_the_same_forecast(api, job):
    items = forecast(api, job).json()["items"]
    expected = pytest.approx([item["y"] for item in items])
    as_csv = pl.read_csv(io.BytesIO(forecast(api, job, headers={"Accept": "text/csv"}).content))
    assert as_csv.columns == ["date", "store", "y", "y_lower", "y_upper"]
    assert as_csv["y"].to_list() == expected
    path = f"/v1/models/{job['name']}"
    assert api.post(f"{path}/predict", json={"instances": items}).json()["predictions"] == expected
    assert api.post(f"{path}/predict", content=as_csv.write_csv()).json()["predictions"] == expected
    api.post("/v1/models/import?name=copy", content=api.get(f"{path}/export").content)
    assert forecast(api, {"name": "copy"}).json()["items"] == items


def test_history_comes_as_rows_or_as_a_dataset(api, job):
    newer = sales(date(2024, 4, 10), days=15)
    rows = newer.with_columns(pl.col("date").cast(pl.String)).to_dicts()
    of_rows, of_dataset = (
        forecast(api, job, {"history": one, "horizon": 1, "series": [{"store": 2}]}).json()
        for one in (rows, upload(api, newer.write_csv()))
    )
    assert of_rows == of_dataset
    [item] = of_rows["items"]
    assert (item["date"], item["y"]) == ("2024-04-11", pytest.approx(264, rel=0.1))
    path = f"/v1/models/{job['name']}/predict"
    problem(api.post(path, json={"instances": [item]}), 422, "beyond_horizon")
    answer = api.post(path, json={"instances": [item], "history": rows}).json()
    assert answer["predictions"] == pytest.approx([item["y"]])
    problem(forecast(api, job, {"history": rows * 2}), 422, "invalid_history")


def test_the_backtest_lists_each_series(api, job):
    path = f"/v1/models/{job['name']}/backtest"
    assert [one["series"] for one in api.get(path).json()["items"]] == [
        {"store": "1"},
        {"store": "2"},
    ]
    [item] = api.get(path, params={"series": "2"}).json()["items"]
    assert item["history"]["times"][-1] == item["backtest"]["times"][-1] == "2024-03-26"
    assert item["backtest"]["values"] == pytest.approx(item["history"]["values"][-7:], rel=0.1)


def test_routes_that_cannot_apply_say_so(api, job):
    path, row = f"/v1/models/{job['name']}", {"date": "2024-03-27", "store": 1}
    for answer in (
        *(api.get(f"{path}/export", params={"format": kind}) for kind in ("c", "python", "onnx")),
        *(api.post(f"{path}/{route}", json={"maximize": "y"}) for route in ("optimize", "suggest")),
        *(
            api.post(f"{path}/predict", json={"instances": [row], o: True})
            for o in ("explain", "novelty")
        ),
        api.get(f"{path}/drift"),
        api.get(f"/v1/jobs/{job['id']}/predictions"),
    ):
        problem(answer, 422, "not_for_forecasts")
    plain = ended(api, submit(api, upload(api), model={"type": "linear"}))
    problem(forecast(api, plain), 422, "not_a_forecast")


def test_known_columns_come_from_future_rows_or_from_the_request(api):
    frame = sales(days=15).with_columns(price=pl.col("date").dt.day() % 3)
    frame = frame.with_columns(y=pl.when(pl.col("date") < date(2024, 3, 25)).then("y"))
    job = trained(api, frame, forecast=FORECAST | {"known": ["price"], "horizon": 3})
    assert "2024-03-27" in problem(forecast(api, job), 422, "missing_columns")["detail"]
    assert [one["price"] for one in forecast(api, job, {"horizon": 2}).json()["items"]] == [
        1,
        2,
    ] * 2
    for_all = forecast(api, job, {"instances": [{"date": "2024-03-27", "price": 0}]}).json()
    assert [one["price"] for one in for_all["items"]] == [1, 2, 0] * 2
    for_one = forecast(api, job, {"instances": [{"date": "2024-03-27", "price": 0, "store": 2}]})
    assert [one["store"] for one in for_one.json()["items"]] == [2] * 3


def test_a_bad_job_is_refused_at_submission(api):
    def refusal(frame, **options):
        body = request_for(upload(api, frame.write_csv()), forecast=FORECAST | options)
        return problem(api.post("/v1/jobs", json=body), 422, "invalid_request")["detail"]

    assert "rows 4, 82 are all for 2024-02-18" in refusal(pl.concat([sales(), sales()[2]]))
    assert "'XX' is no ISO 3166 code" in refusal(sales(), holidays="XX")


def test_a_later_table_is_served_and_a_broken_one_is_not(api):
    def reason(frame, **fields):
        return trained(api, frame, name="gated", **fields)["result"]["serving"]["reason"]

    later = date(2024, 3, 28)
    assert reason(sales(days=12)) == "no_holder"
    assert reason(sales(later, 12)) == "no_worse"
    assert reason(sales(days=12)) == "not_comparable"
    assert reason(sales(later, 12, factor=1000)) == "scale_changed"
    assert reason(sales(later, 12).with_columns(store=3 - pl.col("store"))) == "worse_on_old_rows"
    assert reason(sales(later, 12), forecast=FORECAST | {"horizon": 2}) == "schema_changed"

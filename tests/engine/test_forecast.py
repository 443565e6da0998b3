import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from netfit_engine import (
    DocumentError,
    Forecast,
    Mlp,
    Model,
    PredictionError,
    Spec,
    SpecError,
    train,
)
from netfit_engine.pipeline.forecasting import networks
from netfit_engine.series.inputs import Inputs
from netfit_engine.series.panel import Queries
from netfit_engine.table.columns import Categorical

WEEK = np.array([0.8, 0.8, 0.9, 1.0, 1.2, 1.5, 0.8])
SPEC = Spec(
    target="y", forecast=Forecast(time="day", series=("shop",), known=("promo",), horizon=7)
)
END = pd.Timestamp("2024-06-30")


def shops(days=200, seed=0):
    """Six shops of very different sizes, up to two weeks after END. The noise is 3%."""
    random, dates = (
        np.random.default_rng(seed),
        pd.date_range(end=END + pd.Timedelta(days=14), periods=days),
    )
    frame = pd.MultiIndex.from_product([list("abcdef"), dates], names=["shop", "day"]).to_frame(
        index=False
    )
    frame["promo"] = (random.random(len(frame)) < 0.2) * 1.0
    sizes = frame.shop.map(dict(zip("abcdef", 10.0 ** np.arange(6), strict=True)))
    frame["mean"] = sizes * WEEK[frame.day.dt.day_of_week] * (1 + 0.5 * frame.promo)
    frame["y"] = frame["mean"] * random.normal(1, 0.03, len(frame))
    # This column gives the target away on its own day, and so is of no use at an origin.
    frame["visitors"] = frame.y * 3
    return frame


def between(frame, first, last):
    ahead = (frame.day - END).dt.days
    return frame[(ahead >= first) & (ahead <= last)]


def relative_error(model, rows):
    return np.abs(model.predict(rows).values[:, 0] / rows["mean"] - 1).mean()


@pytest.fixture(scope="module")
def result():
    past = between(shops(), -1000, 0).drop(columns="mean")
    is_gone = (past.shop == "e") & (past.day > "2024-04-01")
    is_late = (past.shop == "f") & (past.day < "2024-06-26")
    is_gap = np.arange(len(past)) % 17 == 3
    return train(past[~(is_gone | is_late | is_gap)].sample(frac=1, random_state=0), SPEC)


@pytest.fixture
def smoothing_alone(monkeypatch):
    """For tests of what does not depend on the networks."""
    monkeypatch.setattr(networks, "FEWEST_VALUES", np.inf)


def single(times, values, horizon=4, **options):
    forecast = Forecast(time="t", horizon=horizon, **options)
    return train({"t": times, "y": np.asarray(values, float)}, Spec(target="y", forecast=forecast))


def test_series_of_any_scale_are_forecast_with_their_seasons_and_known_columns(result):
    future, scores = between(shops(), 1, 7), result.metrics["test"]
    for shop in "abcd":
        assert relative_error(result.model, future[future.shop == shop]) < 0.05
    assert scores["mae"] < 0.5 * scores["baseline"]["mae"]
    assert [one["step"] for one in scores["by_step"]] == [*range(1, 8)]
    assert {one["series"]["shop"] for one in scores["by_series"]} >= set("abcd")


def test_a_short_series_borrows_its_seasons_and_one_that_ended_is_left_out(result):
    future = between(shops(), 1, 7)
    assert relative_error(result.model, future[future.shop == "f"]) < 0.15
    rows = result.model.forecast(future[["day", "shop", "promo"]])[0]
    assert {rows["shop"].levels[code] for code in rows["shop"].codes} == set("abcdf")
    assert "series_ended" in [one.code for one in result.warnings]


def test_intervals_hold_on_later_rows_and_widen_with_the_step(result):
    rows = between(shops(), 1, 7).query("shop < 'e'")
    found = result.model.predict(rows, interval=0.9)
    assert ((found.lower[:, 0] <= rows.y) & (rows.y <= found.upper[:, 0])).mean() > 0.8
    widths = (found.upper - found.lower).reshape(4, 7)
    assert (np.diff(widths) > 0).all()
    assert (widths < 0.5 * found.values.reshape(4, 7)).all()


def test_no_value_after_an_origin_changes_a_forecast_from_it(result):
    model, origin = result.model.with_history(between(shops(), 1, 14)), 150
    series, steps = np.repeat(np.arange(4), 7), np.tile(np.arange(origin + 1, origin + 8), 4)

    def inputs(panel):
        queries = Queries.of(panel, series, np.full(28, origin), steps)
        found = Inputs(model.layout, model.reach, panel, queries, {"promo": np.zeros(28)})
        tables = [*found.table("lags").values(), *found.table("calendar").values()]
        own = [
            found.spread,
            *(of(view) for of in (found.base, found.unit) for view in model.networks),
        ]
        return [*own, *(one.codes if isinstance(one, Categorical) else one for one in tables)]

    changed = model.panel.between(model.panel.start, model.panel.start + 200)
    for cells in changed.target, *changed.columns.values():
        cells[:, origin + 1 :] = np.random.default_rng(0).normal(
            0, 1e6, cells[:, origin + 1 :].shape
        )
    np.testing.assert_equal(inputs(changed), inputs(model.panel))


def test_the_backtest_of_an_origin_ignores_all_later_values():
    def last_backtest(frame):
        model = train(frame.drop(columns="mean"), SPEC).model
        return model.backtest

    frame = between(shops(80).query("shop < 'c'"), -1000, 0)
    before = last_backtest(frame)
    is_later = frame.day > np.datetime64(before.origin, "D")
    after = last_backtest(
        frame.assign(y=frame.y * (1 + is_later), visitors=frame.visitors * ~is_later)
    )
    np.testing.assert_array_equal(after.forecasts, before.forecasts)
    assert (after.scores[:, 0] > 1.5 * before.scores[:, 0]).all()


def test_history_moves_the_origin_and_leaves_the_model_as_it_was(result):
    frame = shops().query("shop == 'a'")
    with pytest.raises(PredictionError, match="2024-07-08 is beyond the horizon"):
        result.model.predict(between(frame, 8, 14))
    moved = result.model.with_history(between(frame, 1, 7))
    assert (moved.origin, result.model.origin) == ("2024-07-07", "2024-06-30")
    assert relative_error(moved, between(frame, 8, 14)) < 0.05
    with pytest.raises(PredictionError, match="not after the last actual value"):
        moved.predict(between(frame, 7, 8))


def test_a_new_series_is_unfamiliar_until_its_history_is_sent(result):
    frame = shops().query("shop == 'b'").assign(shop="new")
    found = result.model.predict(between(frame, 1, 7), interval=0.9)
    assert "unfamiliar" in [one.code for one in found.warnings]
    assert (found.lower[:, 0] <= between(frame, 1, 7).y).all()
    assert (
        relative_error(result.model.with_history(between(frame, -40, 0)), between(frame, 1, 7))
        < 0.08
    )


def test_a_document_reads_back_and_a_broken_one_is_refused(result):
    document, rows = json.loads(json.dumps(result.model.to_document())), between(shops(), 1, 7)
    again, first = (
        one.predict(rows, interval=0.8) for one in (Model.from_document(document), result.model)
    )
    np.testing.assert_allclose([again.values, again.upper], [first.values, first.upper])
    for field, value in (
        ("keys", [[9]] * 6),
        ("steps", 3),
        ("mix", [1]),
        ("seasons", [0]),
        ("series", 2),
    ):
        with pytest.raises(DocumentError):
            Model.from_document(document | {"forecast": document["forecast"] | {field: value}})


@pytest.mark.usefixtures("smoothing_alone")
@pytest.mark.parametrize(
    ("frequency", "step"),
    [
        *(("min", "minute"), ("15min", "15 minutes"), ("h", "hour"), ("D", "day")),
        *(("B", "business day"), ("W-SAT", "week"), ("14D", "2 weeks"), ("28D", "4 weeks")),
        *(("MS", "month"), ("ME", "month"), ("QS", "quarter"), ("QE", "quarter"), ("YE", "year")),
    ],
)
def test_the_step_is_found_despite_gaps_and_a_trend_goes_on(frequency, step):
    times, is_kept = pd.date_range("1990-01-01", periods=64, freq=frequency), np.arange(60) % 9 != 4
    found = single(times[:60][is_kept].to_numpy(), (100 + 2 * np.arange(60))[is_kept])
    rows, forecast = found.model.forecast()
    assert found.details["step"] == step
    np.testing.assert_array_equal(rows["t"], times[60:].to_numpy())
    np.testing.assert_allclose(forecast.values[:, 0], [220, 222, 224, 226], rtol=0.01)


@pytest.mark.usefixtures("smoothing_alone")
def test_years_may_be_numbers():
    rows = single(np.arange(2000, 2012), np.arange(12)).model.forecast()[0]
    assert rows["t"].tolist() == [2012, 2013, 2014, 2015]


@pytest.mark.usefixtures("smoothing_alone")
@pytest.mark.parametrize("start", ["2024-03-10", "2024-10-06"])
@pytest.mark.parametrize("has_zone", [True, False])
def test_a_day_follows_the_local_clock_through_its_change(start, has_zone):
    times = pd.date_range(start, periods=24 * 30, freq="h", tz="Europe/Berlin")
    column = pd.Series(times if has_zone else times.tz_localize(None))
    rows, forecast = single(column, 10 + 5 * (times.hour == 8), horizon=24).model.forecast()
    assert pd.Timestamp(rows["t"][forecast.values.argmax()]).hour == 8


@pytest.mark.usefixtures("smoothing_alone")
def test_repeats_are_refused_by_their_rows_unless_the_job_combines_them():
    days = np.datetime64("2024-01-01") + np.array([*range(40), 7])
    with pytest.raises(SpecError, match="rows 7, 40 are all for 2024-01-08"):
        single(days, np.ones(41))
    for how, value in ("sum", 47), ("mean", 23.5), ("last", 40):
        assert single(days, np.arange(41), combine=how).model.panel.target[0, 7] == value


@pytest.mark.usefixtures("smoothing_alone")
def test_transactions_become_daily_sums_with_zeros():
    hours = np.datetime64("2024-01-01T00") + np.array([9, 15, 23, 58, *range(100, 400, 24)])
    found = single(hours, np.ones(len(hours)), step="day", combine="sum", gaps="zero")
    assert found.model.panel.target[0, :5].tolist() == [3, 0, 1, 0, 1]


@pytest.mark.usefixtures("smoothing_alone")
def test_a_month_that_is_not_over_is_forecast_and_not_summed():
    days = np.arange("2022-01-01", "2024-03-11", dtype="M8[D]")
    found = single(days, np.ones(len(days)), step="month", combine="sum")
    assert {one.code: one.count for one in found.warnings}["rows_dropped"] == 10
    model = Model.from_document(found.model.to_document())
    assert model.origin == "2024-02-01"
    np.testing.assert_allclose(model.forecast()[1].values, 30.4, atol=2.5)
    for end, origin in ("2024-04-09", "2024-03-01"), ("2024-05-01", "2024-04-01"):
        days = np.arange("2024-03-01", end, dtype="M8[D]")
        assert model.with_history({"t": days, "y": np.ones(len(days))}).origin == origin


@pytest.mark.usefixtures("smoothing_alone")
def test_history_adds_no_zeros_to_the_series_that_it_does_not_name():
    options = Forecast(time="day", series=("shop",), horizon=7, gaps="zero")
    frame = shops()[["shop", "day", "y"]]
    model = train(between(frame, -1000, 0), Spec(target="y", forecast=options)).model
    newer, asked = (
        between(frame, 1, 5).query("shop == 'a'"),
        between(frame, 6, 7).query("shop > 'a'"),
    )
    np.testing.assert_allclose(
        model.with_history(newer).predict(asked).values, model.predict(asked).values
    )


@pytest.mark.usefixtures("smoothing_alone")
def test_one_empty_cell_does_not_make_a_known_column_optional():
    past = between(shops(), -1000, 0).drop(columns="mean")
    past.loc[3, "promo"] = np.nan
    with pytest.raises(PredictionError, match="known ahead"):
        train(past, SPEC).model.forecast()


@pytest.mark.usefixtures("smoothing_alone")
@pytest.mark.parametrize("time", ["NaT", "9999-12-01"])
def test_history_needs_times_from_which_the_calendar_goes_on(time):
    model = single(np.arange("2020-01", "2023-01", dtype="M8[M]").astype("M8[s]"), range(36)).model
    with pytest.raises(PredictionError, match=r"no time|year 9999"):
        model.with_history({"t": np.array([time], "M8[s]"), "y": np.ones(1)})


@pytest.mark.parametrize(
    ("times", "cause"),
    [
        (np.datetime64("2024-01-01") + 7 * np.arange(36) + (np.arange(36) == 9), "between two"),
        (np.add.outer([202100, 202200, 202300], np.arange(1, 13)).ravel(), "type=t:datetime"),
    ],
)
def test_times_that_would_give_a_wrong_step_are_refused(times, cause):
    with pytest.raises(SpecError, match=cause):
        single(times, np.arange(36))


@pytest.mark.parametrize("values", [[0] * 60, [5] * 60, [0, 0, 0, 7, 0, 0] * 10, [-3, 4] * 30])
@pytest.mark.slow
def test_flat_sparse_and_negative_series_give_forecasts_within_their_range(values):
    days = np.datetime64("2024-01-01") + np.arange(60)
    found = single(days, values).model.forecast(interval=0.8)[1]
    margin = np.ptp(values) / 2 + 1e-6
    assert (min(values) - margin <= found.values).all()
    assert (found.values <= max(values) + margin).all()
    assert (found.lower >= 0).all() == (min(values) >= 0)


@pytest.mark.parametrize(
    ("change", "field"),
    [
        ({"model": Mlp()}, "model"),
        ({"private": True}, "private"),
        ({"target": ("y", "visitors")}, "target"),
        ({"forecast": Forecast(time="shop", horizon=1)}, "forecast.time"),
        ({"forecast": Forecast(time="day", horizon=1)}, "forecast.combine"),
        ({"forecast": Forecast(time="day", horizon=1, known=("y",))}, "forecast"),
        ({"forecast": Forecast(time="day", horizon=1, series=("store",))}, "forecast.series"),
    ],
)
def test_what_cannot_be_forecast_is_refused(change, field):
    with pytest.raises(SpecError) as refusal:
        train(shops(30), replace(SPEC, **change))
    assert refusal.value.field == field

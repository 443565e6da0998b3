"""Forecast with one usual tool on one thread; print its forecasts and CPU seconds.

The table has `unique_id`, `ds`, `y` and the known columns. Its rows without `y` are forecast.
"""

import json
import sys
import time
import warnings

import numpy as np
import pandas as pd
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from mlforecast import MLForecast
from mlforecast.lag_transforms import RollingMean
from statsforecast import StatsForecast
from statsforecast.models import AutoETS, SeasonalNaive

KEYS = ["unique_id", "ds"]
CALENDAR = ["year", "month", "dayofyear", "dayofweek", "hour"]
warnings.simplefilter("ignore")


def on_calendar(table):
    x = table.drop(columns=["ds", "y"]).assign(ds=table.ds.astype("int64"))
    x = x.assign(**{name: getattr(table.ds.dt, name) for name in CALENDAR})
    labels = list(x.select_dtypes(exclude="number"))
    x[labels] = x[labels].astype(str)
    model = CatBoostRegressor(thread_count=1, verbose=False, allow_writing_files=False)
    model.fit(x[table.y.notna()], table.y.dropna(), cat_features=labels)
    return table[KEYS].assign(forecast=model.predict(x, thread_count=1))


def without_gaps(table, step):
    """These tools need every step, so a gap gets the value before it."""
    times = pd.date_range(table.ds.min(), table.ds.max(), freq=step, unit="us")
    index = pd.MultiIndex.from_product([table.unique_id.unique(), times], names=KEYS)
    full = table.set_index(KEYS).reindex(index).groupby("unique_id").ffill().reset_index()
    is_past = full.ds <= table.ds[table.y.notna()].max()
    return full[is_past].dropna(subset="y"), full[~is_past].drop(columns="y")


def on_lags(table, step, seasons):
    for name in table.drop(columns=KEYS).select_dtypes(exclude="number"):
        table[name] = table[name].astype("category").cat.codes
    past, future = without_gaps(table, step)
    model = MLForecast(
        LGBMRegressor(n_jobs=1, verbose=-1),
        freq=step,
        lags=sorted({1, 2, 3, *seasons, 2 * seasons[0]}),
        lag_transforms={1: [RollingMean(max(seasons[0], 4))]},
        date_features=CALENDAR[1:],
    )
    model.fit(past, static_features=[], dropna=False)
    known = future if len(future.columns) > len(KEYS) else None
    return model.predict(future.ds.nunique(), X_df=known).set_axis([*KEYS, "forecast"], axis=1)


def by_series(table, step, model):
    past, future = without_gaps(table[[*KEYS, "y"]], step)
    found = StatsForecast([model], freq=step).forecast(df=past, h=future.ds.nunique())
    return found.set_axis([*KEYS, "forecast"], axis=1)


def fit(path, name, table, step, seasons):
    table = pd.read_parquet(table)
    tools = {
        "AutoETS": lambda: by_series(table, step, AutoETS(season_length=seasons[0])),
        "MLForecast": lambda: on_lags(table.copy(), step, seasons),
        "CatBoost": lambda: on_calendar(table),
        "Seasonal naive": lambda: by_series(table, step, SeasonalNaive(seasons[-1])),
    }
    began = time.process_time()
    found = tools[name]()
    seconds = time.process_time() - began
    wanted = table.loc[table.y.isna(), KEYS].merge(found, how="left")
    return {"seconds": seconds, "predictions": np.asarray(wanted.forecast).tolist()}


for line in sys.stdin:
    print(json.dumps(fit(**json.loads(line))), flush=True)

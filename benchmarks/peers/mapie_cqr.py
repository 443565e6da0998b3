"""MAPIE's conformalised quantile regression on LightGBM at its defaults; prints its bounds."""

import json
import sys

import numpy as np
from lightgbm import LGBMRegressor
from mapie.regression import ConformalizedQuantileRegressor


def bounds(path, probability, calibration_share, seed):
    rows = dict(np.load(path))
    order = np.random.default_rng(seed).permutation(len(rows["y"]))
    held_out, train = np.split(order, [round(calibration_share * len(order))])
    learner = LGBMRegressor(objective="quantile", alpha=0.5, n_jobs=1, verbose=-1)
    model = ConformalizedQuantileRegressor(learner, confidence_level=probability)
    model.fit(rows["x"][train], rows["y"][train])
    model.conformalize(rows["x"][held_out], rows["y"][held_out])
    lower, upper = model.predict_interval(rows["test_x"])[1][:, :, 0].T
    return {"lower": lower.tolist(), "upper": upper.tolist()}


for line in sys.stdin:
    print(json.dumps(bounds(**json.loads(line))), flush=True)

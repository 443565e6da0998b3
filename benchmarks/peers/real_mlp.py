"""Fit RealMLP at its defaults on one thread; print its predictions and CPU seconds."""

import contextlib
import json
import sys
import time

import numpy as np
import pandas as pd
from pytabkit import RealMLP_TD_Classifier, RealMLP_TD_Regressor

SETTINGS = {"device": "cpu", "n_threads": 1, "random_state": 0, "verbosity": 0}


def fit(path, name, classifies, categorical):
    rows = dict(np.load(path))
    medians = pd.DataFrame(rows["x"]).median().fillna(0)
    x, test_x = (
        pd.DataFrame(rows[key])
        .fillna(medians)
        .astype(dict.fromkeys(categorical, int))
        .rename(columns=str)
        for key in ("x", "test_x")
    )
    model = RealMLP_TD_Regressor(**SETTINGS)
    if classifies:
        model = RealMLP_TD_Classifier(val_metric_name="cross_entropy", use_ls=False, **SETTINGS)
    y, names = rows["y"].astype(int) if classifies else rows["y"], list(map(str, categorical))
    began = time.process_time()
    model.fit(x, y, cat_col_names=names or None)
    seconds = time.process_time() - began
    predict = model.predict_proba if classifies else model.predict
    return {"seconds": seconds, "predictions": predict(test_x).tolist()}


for line in sys.stdin:
    with contextlib.redirect_stdout(sys.stderr):
        answer = fit(**json.loads(line))
    print(json.dumps(answer), flush=True)

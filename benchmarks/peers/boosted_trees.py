"""Fit CatBoost or LightGBM at its defaults on one thread; print its predictions and CPU seconds."""

import json
import sys
import time

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor


def fit(path, name, classifies, categorical, monotone=None):
    rows = dict(np.load(path))
    x, test_x = (
        pd.DataFrame(rows[key]).astype(dict.fromkeys(categorical, int)) for key in ("x", "test_x")
    )
    if name == "CatBoost":
        kind = CatBoostClassifier if classifies else CatBoostRegressor
        model = kind(
            thread_count=1, verbose=False, allow_writing_files=False, monotone_constraints=monotone
        )
        fitting, predicting = {"cat_features": categorical}, {"thread_count": 1}
    else:
        model = (LGBMClassifier if classifies else LGBMRegressor)(n_jobs=1, verbose=-1)
        fitting, predicting = {"categorical_feature": categorical}, {}
    began = time.process_time()
    model.fit(x, rows["y"].astype(int) if classifies else rows["y"], **fitting)
    seconds = time.process_time() - began
    predict = model.predict_proba if classifies else model.predict
    return {"seconds": seconds, "predictions": predict(test_x, **predicting).tolist()}


for line in sys.stdin:
    print(json.dumps(fit(**json.loads(line))), flush=True)

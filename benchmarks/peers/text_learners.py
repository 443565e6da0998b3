"""Fit a learner that reads text, at its defaults on one thread; print predictions and CPU time."""

import json
import sys
import time

import numpy as np
import pandas as pd
from catboost import CatBoostClassifier, CatBoostRegressor
from sklearn.pipeline import make_pipeline
from skrub import TableVectorizer


def fit(path, name, classifies, table, categorical, text):
    rows, x = dict(np.load(path)), pd.read_parquet(table)
    kind = CatBoostClassifier if classifies else CatBoostRegressor
    options = {"thread_count": 1, "verbose": False, "allow_writing_files": False}
    if name == "skrub with CatBoost":
        model = make_pipeline(TableVectorizer(), kind(**options))
    else:
        categorical = [column for column in categorical if column not in text]
        x[categorical + text] = x[categorical + text].astype("string").fillna("").astype(object)
        for column in x.select_dtypes("datetime"):
            x[column] = x[column].astype("int64")
        model = kind(cat_features=categorical, text_features=text, **options)
    began = time.process_time()
    model.fit(x.iloc[rows["training"]], rows["y"].astype(int) if classifies else rows["y"])
    seconds = time.process_time() - began
    predict = model.predict_proba if classifies else model.predict
    return {"seconds": seconds, "predictions": predict(x.iloc[rows["test"]]).tolist()}


for line in sys.stdin:
    print(json.dumps(fit(**json.loads(line))), flush=True)

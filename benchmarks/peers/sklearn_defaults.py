"""Fit one of scikit-learn's learners at its defaults; print its test score and CPU seconds."""

import json
import sys
import time
import warnings

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.impute import SimpleImputer
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

warnings.simplefilter("ignore", ConvergenceWarning)


def learner(name, classifies, seed):
    if name == "boosting":
        kind = HistGradientBoostingClassifier if classifies else HistGradientBoostingRegressor
        return kind(random_state=seed)
    network = MLPClassifier(random_state=seed)
    if not classifies:
        network = MLPRegressor(random_state=seed)
        network = TransformedTargetRegressor(network, transformer=StandardScaler())
    return make_pipeline(SimpleImputer(), StandardScaler(), network)


def score(path, name, classifies, seed):
    rows = dict(np.load(path))
    began = time.process_time()
    model = learner(name, classifies, seed).fit(rows["x"], rows["y"])
    seconds = time.process_time() - began
    predicted, actual = model.predict(rows["test_x"]), rows["test_y"]
    if classifies:
        return {"score": np.mean(predicted == actual), "seconds": seconds}
    return {"score": np.sqrt(np.mean((predicted - actual) ** 2)), "seconds": seconds}


for line in sys.stdin:
    print(json.dumps(score(**json.loads(line))), flush=True)

"""Run SMT's EGO from given runs; print its least value and its CPU seconds for each suggestion.

Each point that it wants is printed as `{"x": …}`, and its value is read from the next line.
"""

import contextlib
import json
import sys
import time
import warnings

import numpy as np
from smt.applications import EGO
from smt.design_space import DesignSpace
from smt.surrogate_models import KRG

warnings.simplefilter("ignore")


def evaluate(x):
    print(json.dumps({"x": x.tolist()}), file=sys.__stdout__, flush=True)
    return np.array(json.loads(sys.stdin.readline()))[:, None]


def minimize(x, y, ranges, more, seed):
    kriging = KRG(design_space=DesignSpace(np.array(ranges, float), seed=seed), print_global=False)
    runs = {"xdoe": np.array(x), "ydoe": np.array(y)[:, None]}
    ego = EGO(n_iter=more, criterion="EI", surrogate=kriging, seed=seed, **runs)
    began = time.process_time()
    with contextlib.redirect_stdout(sys.stderr):
        values = ego.optimize(fun=evaluate)[-1]
    return {"least": float(values.min()), "seconds": (time.process_time() - began) / more}


print(json.dumps(minimize(**json.loads(sys.stdin.readline()))), flush=True)

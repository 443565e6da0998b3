"""Fit SMT's kriging; print its predictions and its CPU seconds."""

import json
import sys
import time
import warnings

import numpy as np
from smt.surrogate_models import KRG

warnings.simplefilter("ignore")


def fit(x, y, fresh, is_noisy):
    model = KRG(corr="matern52", eval_noise=is_noisy, print_global=False)
    model.set_training_values(np.array(x), np.array(y))
    began = time.process_time()
    model.train()
    seconds = time.process_time() - began
    return {"values": model.predict_values(np.array(fresh))[:, 0].tolist(), "seconds": seconds}


for line in sys.stdin:
    print(json.dumps(fit(**json.loads(line))), flush=True)

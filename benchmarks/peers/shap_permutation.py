"""shap's permutation explainer and netfit's, on one model; prints their values and times."""

import json
import sys
import time
from pathlib import Path

import numpy as np
import shap

sys.path.append(str(Path(__file__).parents[2] / "engine"))
from netfit_engine import Model


def timed(explain, rows):
    explain(rows[:1])  # shap compiles its loops at the first call.
    began = time.process_time()
    values = explain(rows)
    return {"values": values.tolist(), "seconds": time.process_time() - began}


def compare(path, document, longer):
    model, rows = Model.from_document(document), np.load(path)["rows"]
    explainer = shap.PermutationExplainer(
        lambda cells: model.values_of_cells(cells)[:, 0], model.explainer.background, seed=0
    )

    def ours(cells):
        table = dict(zip(model.feature_names, cells.T, strict=True))
        return model.predict(table, explain=True).contributions[:, 0]

    return {
        "netfit": timed(ours, rows),
        "shap": timed(lambda cells: explainer(cells, silent=True).values, rows),
        "longer": explainer(rows, max_evals=longer, silent=True).values.tolist(),
    }


for line in sys.stdin:
    print(json.dumps(compare(**json.loads(line))), flush=True)

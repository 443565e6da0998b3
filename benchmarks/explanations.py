"""Shapley values against the shap package's permutation explainer."""

from collections.abc import Sequence

import numpy as np

from benchmarks._speed import peer
from benchmarks.harness.data import TARGETS, standard_split
from benchmarks.harness.page import table
from netfit_engine import Spec, train

TABLES = ("power_plant", "yacht", "concrete", "kin8nm", "wine_quality_red", "naval")
TRAINING_ROWS, ROWS, LONGER = 2000, 10, 2500
METHOD = f"""## Explanations

A default model of up to {TRAINING_ROWS:,} rows explains {ROWS} unseen ones. shap's permutation
explainer, at its defaults, gets the same prediction function and background, on one thread. A
difference is the largest of any value, over the largest contribution of all rows, or in brackets of
its own row. shap samples too, so the last two columns compare both with a run of it that is five
times as long."""


def measure(tables: Sequence[str] = TABLES) -> str:
    lines = []
    with peer("shap_permutation.py", "shap") as ask:
        for name in tables:
            seen, unseen = standard_split(name, 0)
            sample = np.random.default_rng(0).permutation(len(seen[TARGETS[name]]))[:TRAINING_ROWS]
            model = train({c: seen[c][sample] for c in seen}, Spec(target=TARGETS[name])).model
            rows = model.encoding.cells(unseen)[:ROWS]
            answer = ask({"rows": rows}, document=model.to_document(), longer=LONGER)
            ours, theirs = answer["netfit"], answer["shap"]
            lines.append(
                [
                    name,
                    len(model.features),
                    f"{1000 * ours['seconds'] / ROWS:.1f}",
                    f"{theirs['seconds'] / ours['seconds']:.1f}×",
                    _difference(ours["values"], theirs["values"]),
                    _difference(ours["values"], answer["longer"]),
                    _difference(theirs["values"], answer["longer"]),
                ]
            )
    header = ["Table", "Inputs", "ms a row", "Faster", "Difference", "netfit's error", "shap's"]
    return f"{METHOD}\n\n{table(header, lines)}"


def _difference(values: list[list[float]], reference: list[list[float]]) -> str:
    gaps, sizes = np.abs(np.subtract(values, reference)).max(axis=1), np.abs(reference).max(axis=1)
    return f"{gaps.max() / sizes.max():.1%} ({(gaps / sizes).max():.1%})"

"""The made-up tables that a release trains on, its jobs, and the rows that its models answer."""

from datetime import datetime, timedelta

import numpy as np

INPUTS = {"features": ["x", "z", "metal"]}
DATED = {"features": ["x", "when"], "target": "load"}
NUMBERED = {"features": ["x", "z", "passed"], "categorical": ["passed"]}
SMALL = INPUTS | {"model": {"hidden": [3]}}
RBF = {"type": "rbf", "centers": {"type": "kmeans", "count": 12}}
CODED = {"hidden": [2], "target_encoding": "binary", "output_activation": "logistic"}
DECAY = {"regularizer": {"type": "weight_decay", "strength": 1e-3}}
DECISION = {"positive": 1, "recall": 0.9}
SEARCH = INPUTS | {
    "model": {"type": "auto"},
    "split": {"validation": 0.2},
    "stopping": {"max_seconds": 6},
}
DEFAULT = {"exclude": ["w", "load", "grade", "passed"]}
# Jobs on the short table. The default there is a Gaussian process, with the date among its inputs.
JOBS = {
    "default": DEFAULT,
    "mlp-default-inputs": DEFAULT | {"model": {"hidden": [3]}},
    "mlp": SMALL,
    "mlp-dates": DATED | {"model": {"hidden": [2]}},
    "mlp-ensemble": SMALL | {"target": ["y", "w"], "ensemble": 2},
    "mlp-minmax": SMALL | DECAY | {"scaling": "minmax", "loss": "huber", "split": {"folds": 3}},
    "mlp-unscaled": SMALL | DECAY | NUMBERED | {"scaling": "none"},
    "mlp-classes": SMALL | DECAY | {"target": "grade"},
    "mlp-two-classes": SMALL | DECAY | {"target": "passed"},
    "mlp-coded-classes": INPUTS | DECAY | {"target": "grade", "model": CODED},
    "mlp-threshold-classes": SMALL | DECAY | {"target": "passed", "decision": DECISION},
    "rbf": INPUTS | {"model": {"type": "rbf"}},
    "rbf-dates": DATED | {"model": RBF},
    "rbf-classes": INPUTS | {"model": RBF, "target": "grade"},
}
# Jobs on the long table. The search is too brief to learn all of `ripple`, so it adds a correction.
BLEND = {"features": ["x", "z", "metal"], "target": "w"}
CORRECTED = {
    "features": ["x", "z"],
    "target": "ripple",
    "model": {"type": "auto"},
    "stopping": {"max_seconds": 0.5},
}
# Two ordinary rows, one of missing values, and one beyond all that training saw.
ROWS = [
    {"x": -1.5, "z": 0.5, "metal": "tin", "passed": 0, "when": "2021-03-04T05:06:07"},
    {"x": 2.0, "z": -2.0, "metal": "lead", "passed": 1, "when": "2022-07-01"},
    {"x": 0.25, "z": None, "metal": None, "passed": None, "when": None},
    {"x": 6.0, "z": 1.0, "metal": "gold", "passed": 2, "when": "2025-01-01T00:00:00+02:00"},
]


def table_csv():
    random, lines = np.random.default_rng(0), ["x,z,metal,when,y,w,load,grade,passed"]
    for row, (x, z, noise) in enumerate(random.uniform(-3, 3, (80, 3))):
        when = datetime(2021, 1, 1) + timedelta(hours=251 * row)
        y = np.sin(x) + 0.3 * (row % 3) + 0.05 * noise
        load = 0.3 * x + np.sin(when.hour * np.pi / 12) + row / 80 + 0.05 * noise
        cells = [
            f"{x:.3f}",
            f"{z:.3f}" if row % 20 else "",
            ("tin", "zinc", "lead")[row % 3] if row % 25 else "",
            when.isoformat() if row % 30 else "",
            *(f"{value:.3f}" for value in (y, x * z, load)),
            "abc"[int(y > 0) + int(y > 0.7)],
            str(int(x + noise > 0)),
        ]
        lines.append(",".join(cells))
    return "\n".join(lines)


def without_dates(text):
    rows = (line.split(",") for line in text.splitlines())
    return "\n".join(",".join(cells[:3] + cells[4:]) for cells in rows)


def long_table_csv():
    random, lines = np.random.default_rng(1), ["x,z,metal,w,ripple"]
    for row, (x, z, noise) in enumerate(random.uniform(-3, 3, (640, 3))):
        w = np.floor(x) + np.sin(z) + 0.3 * (row % 3) + 0.3 * noise
        ripple = x + np.sin(6 * x) * np.sin(6 * z) + 0.02 * noise
        lines.append(f"{x:.3f},{z:.3f},{('tin', 'zinc', 'lead')[row % 3]},{w:.3f},{ripple:.3f}")
    return "\n".join(lines)

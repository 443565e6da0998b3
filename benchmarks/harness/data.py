"""The public tables and their standard splits, found through NETFIT_DATA."""

import json
import os
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

TARGETS = {
    "yacht": "residuary_resistance",
    "energy": "heating_load",
    "concrete": "strength",
    "wine_quality_red": "quality",
    "kin8nm": "y",
    "naval": "compressor_decay",
    "power_plant": "PE",
    "protein": "RMSD",
}
CLASSES = {
    "penguins": "species",
    "breast_cancer": "diagnosis",
    "titanic": "Survived",
    "banknote": "class",
    "digits": "digit",
    "letter": "letter",
}
# The standard protocol never uses these second targets as inputs.
SECOND_TARGETS = ("cooling_load", "turbine_decay")

Table = dict[str, NDArray[np.float64]]


def data_folder() -> Path:
    if "NETFIT_DATA" not in os.environ:
        raise SystemExit("Set NETFIT_DATA to the folder of public data: see docs/benchmarks.md.")
    return Path(os.environ["NETFIT_DATA"])


def standard_split(name: str, index: int) -> tuple[Table, Table]:
    """The training and the test rows of one standard 90/10 split."""
    frame = pl.read_csv(data_folder() / "tabular" / f"{name}.csv", infer_schema_length=None)
    frame = frame.drop(SECOND_TARGETS, strict=False).cast(pl.Float64)
    is_test = np.zeros(frame.height, dtype=bool)
    is_test[json.loads((data_folder() / "splits" / f"{name}.json").read_text())[index]] = True
    train = {column.name: column.to_numpy()[~is_test] for column in frame}
    test = {column.name: column.to_numpy()[is_test] for column in frame}
    return train, test

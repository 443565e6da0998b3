"""A model exported by netfit. It needs only NumPy.

    predict(rows)                   numbers (N,), a column for each target (N, K), or labels (N,)
    predict_proba(rows)             of a classifier: (N, C), in the order of CLASSES
    predict_interval(rows, 0.9)     of a regression: lower and upper, each shaped like predict's

`rows` is a list of dicts, lists in the order of FEATURES, a 2-D array, a dict of columns or a
DataFrame. None and NaN are missing values. Dates are ISO 8601 text or date objects, in UTC unless
they name a zone.
"""

import json
import math
import unicodedata
from datetime import datetime, timezone
from itertools import islice
from typing import Any

import numpy as np

# The model is written here.
MODEL: Any = json.loads("{}")
_MISSING_LABELS: set[str] = set()
_MISSING_NUMBERS: set[str] = set()
_evaluate: Any = None
# The model ends here.

FEATURES = [feature["name"] for feature in MODEL["features"]]
TARGETS, CLASSES = MODEL["targets"], MODEL["classes"]
_ARRAYS = [np.array(array) for array in MODEL["arrays"]]


def predict(rows: Any) -> Any:
    if CLASSES is not None:
        return np.array(CLASSES, dtype=object)[predict_proba(rows).argmax(axis=1)]
    return _shaped(_outputs(rows)[0])


def predict_proba(rows: Any) -> Any:
    if CLASSES is None:
        raise ValueError("This model is a regression, and has no probabilities.")
    return _outputs(rows)[0]


def predict_interval(rows: Any, probability: float) -> Any:
    scores = MODEL["scores"]
    rank = max(1, math.ceil(round((len(scores[0]) + 1) * probability, 9)))
    if not 0 < probability < 1 or rank > len(scores[0]):
        raise ValueError(f"{len(scores[0])} held-out errors give no interval of {probability}.")
    _, lower, upper = _outputs(rows, np.array([[each[rank - 1] for each in scores]]))
    return _shaped(lower), _shaped(upper)


def _shaped(values: Any) -> Any:
    return values if MODEL["as_list"] else values[:, 0]


def _outputs(rows: Any, quantiles: Any = None) -> list[Any]:
    cells = np.column_stack(list(map(_cells, MODEL["features"], _columns(rows))))
    wanted = 1 if quantiles is None else None
    blocks = [
        list(islice(_evaluate(block, quantiles, _ARRAYS), wanted))
        for block in np.array_split(cells, 1 + len(cells) // 1024)
    ]
    return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]


def _columns(rows: Any) -> list[Any]:
    if isinstance(rows, dict) or hasattr(rows, "columns"):
        return [rows[name] for name in FEATURES]
    rows = [[row[name] for name in FEATURES] if isinstance(row, dict) else row for row in rows]
    if any(len(row) != len(FEATURES) for row in rows):
        raise ValueError(f"Each row needs one value for each of {FEATURES}.")
    return [[row[index] for row in rows] for index in range(len(FEATURES))]


def _cells(feature: Any, column: Any) -> Any:
    if feature["type"] == "categorical":
        return _positions(feature["spellings"], column)
    read = _seconds if feature["type"] == "datetime" else float
    return np.array([math.nan if _is_missing_number(cell) else read(cell) for cell in column])


def _is_null(cell: Any) -> bool:
    return cell is None or (not isinstance(cell, str) and str(cell) in _MISSING_LABELS)


def _is_missing_number(cell: Any) -> bool:
    return _is_null(cell) or (isinstance(cell, str) and cell.strip().lower() in _MISSING_NUMBERS)


def _seconds(cell: Any) -> float:
    time = datetime.fromisoformat(str(cell).strip().replace("Z", "+00:00"))
    return (time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp()  # noqa: UP017


def _positions(by_text: dict[str, int], cells: Any) -> Any:
    """Each label's position among the categories, by its text or else its number; or -1."""
    by_value: dict[Any, int] = {}
    for text, index in by_text.items():
        by_value[_value_of(text)] = index if by_value.get(_value_of(text), index) == index else -1

    def position(cell: Any) -> float:
        if _is_null(cell):
            return math.nan
        if isinstance(cell, float) and cell.is_integer():
            cell = int(cell)
        text = cell if cell in by_text else unicodedata.normalize("NFC", str(cell).strip())
        if text in by_text:
            return by_text[text]
        return math.nan if text in _MISSING_LABELS else by_value.get(_value_of(text), -1)

    return np.array([position(cell) for cell in cells], dtype=float)


def _value_of(text: str) -> Any:
    try:
        return float(text) if abs(float(text)) < 2**53 else text
    except ValueError:
        return text.lower() if text.lower() in ("true", "false") else text


def _radial(x: Any, centers: Any, widths: Any, weights: Any, kernel: Any) -> Any:
    outputs = []
    # A block of rows at a time, so that their distances to the centres fit in memory.
    for block in np.array_split(x, 1 + len(x) * len(centers) // 2**18):
        axes = zip(block.T, centers.T, widths, strict=True)
        squares = sum(((values[:, None] - places) / width) ** 2 for values, places, width in axes)
        outputs.append(next(kernel(squares)) @ weights.T)
    return np.concatenate(outputs)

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
from typing import Any

import numpy as np

# The model is written here.
MODEL: Any = json.loads("{}")
_MISSING_LABELS: set[str] = set()
_MISSING_NUMBERS: set[str] = set()
# The model ends here.

FEATURES = [feature["name"] for feature in MODEL["features"]]
TARGETS = [target["name"] for target in MODEL["targets"]]
CLASSES = MODEL.get("classes")


def predict(rows: Any) -> Any:
    if CLASSES is not None:
        return np.array(CLASSES, dtype=object)[predict_proba(rows).argmax(axis=1)]
    scales, centers = ([t[key] for t in MODEL["targets"]] for key in ("scale", "center"))
    values = _mean_of_members(rows) * scales + centers
    return values if MODEL["as_list"] else values[:, 0]


def predict_proba(rows: Any) -> Any:
    if CLASSES is None:
        raise ValueError("This model is a regression, and has no probabilities.")
    return _mean_of_members(rows)


def predict_interval(rows: Any, probability: float) -> Any:
    errors = MODEL["held_out_errors"] or [[]]
    rank = max(1, math.ceil(round((len(errors[0]) + 1) * probability, 9)))
    if not 0 < probability < 1 or rank > len(errors[0]):
        raise ValueError(f"{len(errors[0])} held-out errors give no interval of {probability}.")
    values, half_widths = predict(rows), np.array([each[rank - 1] for each in errors])
    return values - half_widths, values + half_widths


def _mean_of_members(rows: Any) -> Any:
    columns = zip(MODEL["features"], _columns(rows), strict=True)
    x = np.column_stack([part for feature, cells in columns for part in _inputs(feature, cells)])
    total = sum(member["weight"] for member in _MEMBERS)
    return sum(member["weight"] / total * _member(member, x) for member in _MEMBERS)


def _columns(rows: Any) -> list[Any]:
    if isinstance(rows, dict) or hasattr(rows, "columns"):
        return [rows[name] for name in FEATURES]
    rows = [[row[name] for name in FEATURES] if isinstance(row, dict) else row for row in rows]
    if any(len(row) != len(FEATURES) for row in rows):
        raise ValueError(f"Each row needs one value for each of {FEATURES}.")
    return [[row[index] for row in rows] for index in range(len(FEATURES))]


def _inputs(feature: Any, cells: Any) -> list[Any]:
    if feature["type"] == "categorical":
        positions = _positions(feature, cells)
        width = len(feature["categories"]) + feature["flag_missing"]
        return [(positions == index).astype(float) for index in range(width)]
    read = _seconds if feature["type"] == "datetime" else float
    values = np.array([math.nan if _is_missing_number(cell) else read(cell) for cell in cells])
    missing = np.isnan(values)
    values[missing] = feature["fill"]
    inputs = [(values - feature["center"]) / feature["scale"]]
    for period in feature["periods"]:
        inputs += [wave(2 * np.pi * (values / period)) for wave in (np.sin, np.cos)]
    return [*inputs, missing] if feature["flag_missing"] else inputs


def _is_null(cell: Any) -> bool:
    return cell is None or (not isinstance(cell, str) and str(cell) in _MISSING_LABELS)


def _is_missing_number(cell: Any) -> bool:
    return _is_null(cell) or (isinstance(cell, str) and cell.strip().lower() in _MISSING_NUMBERS)


def _seconds(cell: Any) -> float:
    time = datetime.fromisoformat(str(cell).strip().replace("Z", "+00:00"))
    return (time if time.tzinfo else time.replace(tzinfo=timezone.utc)).timestamp()  # noqa: UP017


def _positions(feature: Any, cells: Any) -> Any:
    """Each label's position among the categories, by its text or else its number; or -1."""
    categories = feature["categories"]
    by_text = {text: index for index, text in enumerate(categories)}
    by_value: dict[Any, int] = {}
    for text, index in by_text.items():
        by_value[_value_of(text)] = -1 if _value_of(text) in by_value else index
    missing = len(categories) if feature["flag_missing"] else by_text.get(feature["fill"], -1)

    def position(cell: Any) -> int:
        if _is_null(cell):
            return missing
        if isinstance(cell, float) and cell.is_integer():
            cell = int(cell)
        text = cell if cell in by_text else unicodedata.normalize("NFC", str(cell).strip())
        if text in by_text:
            return by_text[text]
        return missing if text in _MISSING_LABELS else by_value.get(_value_of(text), -1)

    return np.array([position(cell) for cell in cells])


def _value_of(text: str) -> Any:
    try:
        return float(text) if abs(float(text)) < 2**53 else text
    except ValueError:
        return text.lower() if text.lower() in ("true", "false") else text


def _member(member: Any, x: Any) -> Any:
    network, decoder = member["network"], member["decoder"]
    if network["type"] == "rbf":
        # A block of rows at a time, so that their distances to the centres fit in memory.
        blocks = np.array_split(x, 1 + len(x) * len(network["centers"]) // 2**18)
        x = np.concatenate([_rbf(network, block) for block in blocks])
    else:
        for layer in network["layers"]:
            x = _ACTIVATIONS[layer["activation"]](x @ layer["weights"].T + layer["biases"])
    if decoder is None:
        return x
    codes = decoder["codes"]
    return _softmax(decoder["sharpness"] * (x @ codes.T - 0.5 * (codes**2).sum(axis=1)))


def _rbf(network: Any, x: Any) -> Any:
    axes = zip(x.T, network["centers"].T, network["widths"], strict=True)
    squares = sum(((values[:, None] - centers) / width) ** 2 for values, centers, width in axes)
    outputs = _KERNELS[network["kernel"]](np.sqrt(squares)) @ network["weights"].T
    if "slopes" in network:
        outputs += x @ network["slopes"].T
    return outputs + network.get("biases", 0)


def _softmax(scores: Any) -> Any:
    shares = np.exp(scores - scores.max(axis=1, keepdims=True))
    return shares / shares.sum(axis=1, keepdims=True)


def _with_arrays(part: Any) -> Any:
    if isinstance(part, dict):
        return {key: _with_arrays(value) for key, value in part.items()}
    if isinstance(part, list):
        return list(map(_with_arrays, part)) if isinstance(part[0], dict) else np.array(part)
    return part


_MEMBERS = _with_arrays(MODEL["members"])
_ACTIVATIONS: dict[str, Any] = {
    "linear": lambda a: a,
    "tanh": np.tanh,
    "tanh_half": lambda a: np.tanh(a / 2),
    "logistic": lambda a: (np.tanh(a / 2) + 1) / 2,
    "relu": lambda a: np.maximum(a, 0),
    "step": lambda a: (a >= 0).astype(float),
    "softmax": _softmax,
}
_KERNELS: dict[str, Any] = {
    "gaussian": lambda r: np.exp(-r * r / 2),
    "inverse_multiquadric": lambda r: 1 / np.sqrt(1 + r * r),
    "multiquadric": lambda r: -np.sqrt(1 + r * r),
    "exponential": lambda r: np.exp(-r),
    "matern32": lambda r: (1 + 3**0.5 * r) * np.exp(-(3**0.5) * r),
    "matern52": lambda r: (1 + 5**0.5 * r + 5 / 3 * r * r) * np.exp(-(5**0.5) * r),
    "linear": lambda r: -r,
    "cubic": lambda r: r**3,
    "thin_plate": lambda r: r * r * np.log(np.where(r > 0, r, 1)),
}

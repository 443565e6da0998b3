"""A model exported by netfit. It needs only NumPy.

    predict(rows)                   numbers (N,), a column for each target (N, K), or labels (N,)
    predict_proba(rows)             of a classifier: (N, C), in the order of CLASSES
    predict_interval(rows, 0.9)     lower and upper, each shaped like predict's; or sets of classes

`rows` is a list of dicts, lists in the order of FEATURES, a 2-D array, a dict of columns or a
DataFrame. None and NaN are missing values. Dates are date objects, or text in ISO 8601 or as in
training. Times of day are time objects, or text such as "14:30". Numbers may carry the units that
they had in training.
"""

import json
import math
import re
import unicodedata
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import islice, pairwise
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
_PATTERNS = MODEL["patterns"]
_ARRAYS = [np.array(array) for array in MODEL["arrays"]]


def predict(rows: Any) -> Any:
    if CLASSES is not None:
        scores = predict_proba(rows)
        if MODEL["threshold"]:
            positive, least = MODEL["threshold"]
            scores[:, positive] = np.where(scores[:, positive] >= least, np.inf, -np.inf)
        return np.array(CLASSES, dtype=object)[scores.argmax(axis=1)]
    return _shaped(_outputs(rows)[0])


def predict_proba(rows: Any) -> Any:
    if CLASSES is None:
        raise ValueError("This model is a regression, and has no probabilities.")
    return _outputs(rows)[0]


def predict_interval(rows: Any, probability: float) -> Any:
    values, *bounds = _outputs(rows, _quantiles(probability))
    if CLASSES is None:
        return tuple(map(_shaped, bounds))
    orders = zip(np.argsort(-values, axis=1, kind="stable"), bounds[0], strict=True)
    return [[CLASSES[at] for at in order if within[at]] for order, within in orders]


def _quantiles(probability: float) -> Any:
    scores = MODEL["scores"]
    rank = max(1, math.ceil(round((len(scores[0]) + 1) * probability, 9)))
    if not 0 < probability < 1 or rank > len(scores[0]):
        raise ValueError(f"{len(scores[0])} held-out errors give no interval of {probability}.")
    return np.array([[each[rank - 1] for each in scores]])


def _shaped(values: Any) -> Any:
    return values if MODEL["as_list"] else values[:, 0]


def _outputs(rows: Any, quantiles: Any = None) -> list[Any]:
    each = [np.c_[one] for one in map(_cells, MODEL["features"], _columns(rows))]
    # The further cells of texts come after the first cell of every feature.
    cells = np.hstack([*(one[:, :1] for one in each), *(one[:, 1:] for one in each)])
    wanted = 1 if quantiles is None else None
    blocks = [
        list(islice(_evaluate(block, quantiles, _ARRAYS), wanted))
        for block in np.array_split(cells, 1 + len(cells) // 1024)
    ]
    return [np.concatenate(parts) for parts in zip(*blocks, strict=True)]


def _columns(rows: Any) -> list[Any]:
    if isinstance(rows, dict) or hasattr(rows, "columns"):
        return [rows[name] for name in _names(getattr(rows, "columns", rows))]
    rows = list(map(_row, rows))
    return [[row[index] for row in rows] for index in range(len(FEATURES))]


def _row(row: Any) -> Any:
    if isinstance(row, dict):
        return [row[name] for name in _names(row)]
    if len(row) != len(FEATURES):
        raise ValueError(f"Each row needs one value for each of {FEATURES}.")
    return row


def _names(given: Any) -> list[str]:
    """A feature of units that is not given is read from the column of their numbers."""
    return [
        one["name"] if one["name"] in given else one["unit_of"] or one["name"]
        for one in MODEL["features"]
    ]


def _cells(feature: Any, column: Any) -> Any:
    if feature["missing"]:
        markers = set(map(_value_of, feature["missing"]))
        column = [None if _value_of(str(cell).strip()) in markers else cell for cell in column]
    if feature["units"]:
        column = [_part(feature, cell) for cell in column]
    if feature["type"] == "categorical":
        return _positions(feature["spellings"], column)
    if feature["type"] == "text":
        return np.reshape([_embedded(feature, cell) for cell in column], (-1, feature["size"] + 2))
    read = {"numeric": _number, "datetime": _since_1970, "time": _since_midnight}[feature["type"]]
    return np.array([math.nan if _is_missing_number(c) else read(feature, c) for c in column])


def _embedded(feature: Any, cell: Any) -> list[float]:
    """A text's vector, the logarithm of its number of words, and the share that is known."""
    text = "" if _is_null(cell) or str(cell).strip() in _MISSING_LABELS else str(cell)
    text = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", text).casefold())
    words = re.findall(_PATTERNS["word"], text.replace("\u0307", "").replace("\u0131", "i"))
    if not words:
        return [math.nan] * feature["size"] + [0.0, 0.0]
    terms, known = feature["terms"], 0.0
    rows = [terms[pair] for pair in map(" ".join, pairwise(words)) if pair in terms]
    for word in words:
        parts, found = [word], terms
        if word not in terms:
            spaced, found, lengths = f" {word} ", feature["runs"], feature["run_lengths"]
            parts = [spaced[at : at + n] for n in lengths for at in range(len(spaced) - n + 1)]
        own = [found[part] for part in parts if part in found]
        rows += own
        known += len(own) / len(parts)
    vector = np.reshape([feature["vectors"][row] for row in rows], (-1, feature["size"])).sum(0)
    return [*vector / math.sqrt(len(words)), math.log(len(words)), known / len(words)]


def _part(feature: Any, cell: Any) -> Any:
    """The part of a value such as "12 kg" that the feature takes: its number or its unit."""
    match = isinstance(cell, str) and re.match(_PATTERNS["with_unit"], cell.strip())
    if not match:
        return None if feature["unit_of"] else cell
    known = [unit for unit in feature["units"] if _unit_key(unit) == _unit_key(match[2])]
    if feature["unit_of"]:
        return known[0] if known else match[2]
    return match[1] if known else cell


def _unit_key(unit: str) -> str:
    if re.fullmatch(_PATTERNS["cased_unit"], unit):
        return unit
    key = unit.lower().replace(" ", "").replace(".", "")
    return key.removesuffix("s") if len(key) > 2 else key


def _is_null(cell: Any) -> bool:
    return cell is None or (not isinstance(cell, str) and str(cell) in _MISSING_LABELS)


def _is_missing_number(cell: Any) -> bool:
    return _is_null(cell) or (isinstance(cell, str) and cell.strip().lower() in _MISSING_NUMBERS)


def _number(feature: Any, cell: Any) -> float:
    if isinstance(cell, timedelta | np.timedelta64):
        return float(np.timedelta64(cell, "us") / np.timedelta64(1, "s"))
    is_text = isinstance(cell, str)
    if is_text and feature["points"] and "." in cell:
        raise ValueError(f"In training, points separated thousands. Pass {cell!r} as a number.")
    return float(feature["spellings"].get(cell.strip().lower(), cell) if is_text else cell)


def _since_1970(feature: Any, cell: Any) -> float:
    text = str(cell).strip()
    if re.fullmatch(r"-?\d+(\.\d*)?(e\+?\d+)?", text):
        number, text = float(text), text.removesuffix(".0")
        if feature["ticks"] and feature["least"] <= number / feature["ticks"] < 2.5e11:
            return float(number / feature["ticks"])
        if 10_000 <= number < 80_000 and (feature["digits"] or not feature["is_digits"]):
            return round((number - 25_569) * 86_400, 3)  # It is one of Excel's day numbers.
        if len(text) == 8 and (feature["digits"] or not feature["is_digits"]):
            text = f"{text[:4]}-{text[4:6]}-{text[6:]}"
        elif not feature["is_digits"] or len(text) != (feature["digits"] or len(text)):
            raise ValueError(f"{text} is not a date.")
    time = _date(text, feature)
    seconds = (time.replace(tzinfo=None) - datetime(1970, 1, 1)).total_seconds()
    if (offset := time.utcoffset()) is None:
        return seconds
    if feature["utc_offset"] is None:
        return seconds - offset.total_seconds()
    return seconds if offset else float(seconds + feature["utc_offset"])


def _date(text: str, feature: Any) -> datetime:
    for spelling in [] if re.match(r"\d{4}-\d\d-\d\d", text) else feature["formats"]:
        with suppress(ValueError):
            time = datetime.strptime(text, spelling)
            if "%y" in spelling and (last := feature["last_year"]):
                return time.replace(year=last - (last - time.year) % 100)
            return time
    return datetime.fromisoformat(text.replace("Z", "+00:00"))


def _since_midnight(feature: Any, cell: Any) -> float:
    text, (whole, in_parts) = " ".join(str(cell).split()), feature["formats"]
    parts = re.match(whole, text) and re.match(in_parts, text)
    if not parts:
        raise ValueError(f"{text!r} is not a time of day. Write it like 14:30 or 2:30 PM.")
    hours, minutes, seconds, half = parts.groups("0")
    hour = int(hours) if half == "0" else int(hours) % 12 + 12 * (half in "Pp")
    return 3600 * hour + 60 * int(minutes) + float(seconds.replace(",", "."))


def _positions(by_text: dict[str, int], cells: Any) -> Any:
    """Each label's position among the categories, by its text or else its value; or -1."""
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
        if re.match(_PATTERNS["code"], text):
            return text
        folded = unicodedata.normalize("NFKC", text).casefold()
        return re.sub(_PATTERNS["insignificant"], "", folded)


def _radial(x: Any, centers: Any, widths: Any, weights: Any, kernel: Any) -> Any:
    outputs = []
    # A block of rows at a time, so that their distances to the centres fit in memory.
    for block in np.array_split(x, 1 + len(x) * len(centers) // 2**18):
        axes = zip(block.T, centers.T, widths, strict=True)
        squares = sum(((values[:, None] - places) / width) ** 2 for values, places, width in axes)
        outputs.append(next(kernel(squares)) @ weights.T)
    return np.concatenate(outputs)

"""Builds a job's fields from a JSON spec and the flags of `train`, which override the spec."""

import json
import re
from pathlib import Path
from typing import Any

import typer

# A decision has only one of these aims, so a flag for any of them replaces the spec's aim.
_AIMS = ("costs", "recall", "precision", "maximize", "threshold")


def read_spec(text_or_path: str | None) -> dict[str, Any]:
    if text_or_path is None:
        return {}
    is_text = text_or_path.lstrip().startswith(("{", "["))
    try:
        spec = json.loads(text_or_path if is_text else Path(text_or_path).read_bytes())
    except OSError as error:
        raise _bad_spec(f"{text_or_path}: {error.strerror}.") from None
    except ValueError as error:
        raise _bad_spec(f"It is not JSON: {error}.") from None
    if not isinstance(spec, dict):
        raise _bad_spec('Give a JSON object, such as {"model": {"hidden": [20]}}.')
    # A job's `request` or `spec` can be used again, on the file that is given now.
    spec.pop("dataset_id", None)
    return spec


def _bad_spec(message: str) -> typer.BadParameter:
    return typer.BadParameter(message, param_hint="--spec")


def overlaid(spec: dict[str, Any], flags: dict[str, Any]) -> dict[str, Any]:
    """Return `spec` with the given flags merged in. A flag that is None was not given."""
    merged = dict(spec)
    for name, value in flags.items():
        if isinstance(value, dict):
            below = spec[name] if isinstance(spec.get(name), dict) else {}
            # The options of one type mean nothing to another.
            if value.get("type") and below.get("type") not in (None, value["type"]):
                below = {}
            elif name == "decision" and any(value[aim] is not None for aim in _AIMS):
                below = {key: kept for key, kept in below.items() if key not in _AIMS}
            value = overlaid(below, value) or None
        if value is not None:
            merged[name] = value
    return merged


def mistake_costs(text: str | None) -> dict[str, float] | None:
    if text is None:
        return None
    try:
        false_positive, false_negative = map(float, text.split(","))
    except ValueError:
        raise typer.BadParameter("Give two numbers, as in 5,120.", param_hint="--costs") from None
    return {"false_positive": false_positive, "false_negative": false_negative}


def layer_sizes(text: str | None) -> list[int] | None:
    if text is None:
        return None
    if not re.fullmatch(r"\s*([0-9]+\s*(,\s*[0-9]+\s*)*)?", text):
        message = "List the units of each layer, as in 20 or 32,16."
        raise typer.BadParameter(message, param_hint="--hidden")
    return [int(size) for size in re.findall("[0-9]+", text)]


def transforms_by_column(given: list[str] | None) -> dict[str, str]:
    """Parse COLUMN=TRANSFORM pairs. They are split at the last `=`, as a column may contain one."""
    parts = [text.rpartition("=") for text in given or ()]
    if not all(column and name for column, _, name in parts):
        raise typer.BadParameter("Write it as in price=log.", param_hint="--transform")
    return {column: name for column, _, name in parts}


def column_names(given: list[str] | None, dataset: dict[str, Any]) -> list[str] | None:
    """Return the columns that a flag lists. Commas separate them, unless the text is one name."""
    if not given:
        return None
    known = {column["name"] for column in dataset["columns"]}
    lists = ([text] if text in known else map(str.strip, text.split(",")) for text in given)
    return [name for names in lists for name in names]

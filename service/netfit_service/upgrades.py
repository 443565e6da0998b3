"""Rewrites what earlier releases stored in today's form. No other module knows the older forms.

A model's document is upgraded by the engine, and the database's tables by the migrations.
"""

from typing import Any

_SPLIT_WITHOUT_REPEATS = {"validation", "test", "by", "folds", "refit"}


def upgrade_spec(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a job's stored spec as one that can be submitted today, and that splits alike."""
    spec = {name: value for name, value in stored.items() if name != "optional_features"}
    if spec.get("split", {}).keys() == _SPLIT_WITHOUT_REPEATS:
        # Repeats were not kept together then, and the job's checkpoint and parts rest on that.
        spec["split"] = spec["split"] | {"repeats": "apart"}
    if spec.get("model", {}).get("type") == "blend":
        spec["model"] = {"correction": False} | spec["model"]
    if "split" in spec:
        # Repeats were found in the inputs alone.
        spec["split"] = {"repeats_in": None} | spec["split"]
    return spec


def upgrade_inputs(spec: dict[str, Any], parent_inputs: tuple[str, ...]) -> dict[str, Any]:
    """Return the spec with all inputs of its `init_from` model.

    A job could once leave out the model's dates. Training takes those as missing in every row.
    """
    return spec | {"features": list(parent_inputs)}

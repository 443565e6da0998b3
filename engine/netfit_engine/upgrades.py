"""Rewrites what earlier releases stored in today's form. No other module knows the older forms."""

from typing import Any


def upgrade_document(document: object) -> object:
    """Return a model's document in today's form. Anything invalid is left for its reader."""
    if not isinstance(document, dict):
        return document
    upgraded = dict(document)
    if isinstance(features := document.get("features"), list):
        upgraded["features"] = list(map(_upgrade_feature, features))
    if document.get("uncertainty") is not None:
        # These repeated the uncertainty in a simpler form, and never affected a prediction.
        upgraded.pop("held_out_errors", None)
    return upgraded


def _upgrade_feature(feature: object) -> object:
    """An `optional` date is now required. Where it has no value, it is encoded as before."""
    if not isinstance(feature, dict):
        return feature
    return {("fade_missing" if key == "optional" else key): one for key, one in feature.items()}


def upgrade_checkpoint(checkpoint: bytes, arrays: dict[str, Any]) -> dict[str, Any] | None:
    """Return the content of a checkpoint that predates trials, or None for any other.

    That of a single network is what its trial saves today. A job of several begins them again.
    """
    if "run/seconds" not in arrays:
        return None
    if any(name.startswith(("branch/", "trial/")) for name in arrays):
        return {"seconds": 0.0}
    return {
        "seconds": float(arrays["run/seconds"]),
        "last_reported": int(arrays["run/last_reported"]),
        "running": {"0.0": {"checkpoint": checkpoint}},
    }

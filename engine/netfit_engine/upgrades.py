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


def upgrade_trial(stored: dict[str, Any]) -> dict[str, Any]:
    """Return a stored trial of a search with its `family` and `picks`, which it may lack."""
    upgraded = dict(stored)
    if "family" not in upgraded:
        upgraded["family"] = "rbf" if "kernel" in upgraded["candidate"] else "mlp"
        upgraded["picks"] = upgraded.pop("seats")
    return upgraded

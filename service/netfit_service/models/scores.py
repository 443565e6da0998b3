"""The score by which one model is called better than another."""

from typing import Any

from netfit_service.errors import invalid_field
from netfit_service.models.schemas import Metric


def choose_metric(asked: Metric | None, task: str, targets: int, field: str) -> Metric:
    offered: tuple[Metric, ...]
    if task == "classification":
        offered = ("log_loss", "accuracy", "f1_macro", "roc_auc")
    else:
        offered = ("rmse", "mae", "r2") if targets == 1 else ("r2",)
    if asked and asked not in offered:
        raise invalid_field(field, f"Such a model has no {asked}. Use {' or '.join(offered)}.")
    return asked or offered[0]


def reported_score(metrics: dict[str, Any] | None, metric: Metric) -> float | None:
    """Return a stored model's score on the rows that shaped it least, if any were held out."""
    parts = (metrics or {}).get
    scores = parts("test") or parts("cross_validation") or parts("validation") or {}
    return scores.get(metric)


def tested_scores(metrics: dict[str, Any] | None) -> dict[str, Any] | None:
    """Return the scores that a model's job claimed for new rows, without the bulky ones."""
    scores = metrics and (metrics.get("test") or metrics.get("cross_validation"))
    bulky = ("baseline", "confusion", "by_step", "by_series")
    return {name: one for name, one in scores.items() if name not in bulky} if scores else None

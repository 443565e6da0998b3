"""The score by which one model is called better than another."""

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

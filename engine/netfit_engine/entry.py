"""The public `train`: a search, or the training of one model."""

import time

from netfit_engine.common.arrays import Integers
from netfit_engine.common.threads import one_blas_thread
from netfit_engine.families.base import Resources
from netfit_engine.model.model import Model
from netfit_engine.pipeline.observer import Observer
from netfit_engine.pipeline.result import Result
from netfit_engine.pipeline.training import train_model
from netfit_engine.planning.spec import AutoModel, Spec
from netfit_engine.search.in_process import search_in_process
from netfit_engine.search.search import Search
from netfit_engine.table.frames import Frame, as_table, holds_booleans
from netfit_engine.validation.splits import ByGroup


def train(
    table: Frame,
    spec: Spec,
    *,
    resources: Resources | None = None,
    parent: Model | None = None,
    observer: Observer | None = None,
    checkpoint: bytes | None = None,
    row_numbers: Integers | None = None,
) -> Result:
    """Train a model, or continue from `parent`. Messages name rows by their `row_numbers`.

    Raises SpecError, TrainingError, or UnreadableCheckpointError.
    """
    began, resources, observer = (
        time.perf_counter(),
        resources or Resources(),
        observer or Observer(),
    )
    table = as_table(table, labels=_label_columns(table, spec, parent))
    with one_blas_thread():
        # Planning refuses a search with a parent.
        if isinstance(spec.model, AutoModel) and parent is None:
            search = Search.of(table, spec, resources, row_numbers)
            return search_in_process(search, observer, checkpoint, began)
        return train_model(
            table,
            spec,
            resources,
            observer,
            parent=parent,
            checkpoint=checkpoint,
            row_numbers=row_numbers,
        )


def _label_columns(table: Frame, spec: Spec, parent: Model | None) -> set[str]:
    names = {*spec.categorical, *(parent.label_columns if parent else ())}
    if isinstance(spec.target, str) and spec.task != "regression":
        is_labels = spec.task == "classification" or holds_booleans(table, spec.target)
        names |= {spec.target} if is_labels else set()
    return names | {spec.split.by.group} if isinstance(spec.split.by, ByGroup) else names

"""Which of a dataset's times of day a job takes as labels."""

from dataclasses import replace
from itertools import takewhile

from netfit_engine import Model, Spec
from netfit_service.datasets.operations import repeating_times
from netfit_service.datasets.schemas import Dataset


def with_times_as_labels(spec: Spec, dataset: Dataset, parent: Model | None) -> Spec:
    """Lists in `categorical` the times that the job can use in no other way."""
    times = [column for column in dataset.columns if column.type == "time"]
    labels = {*spec.targets, *(parent.label_columns if parent else ())}
    # Only the scaling auto takes times by default, and the others would lose these inputs.
    if spec.scaling != "auto" and spec.features is None and parent is None:
        labels |= set(repeating_times(dataset)) - {spec.split.column}
    added = [c.name for c in times if c.name in labels and c.name not in spec.categorical]
    return replace(spec, categorical=(*spec.categorical, *added))


def with_repeating_times_in_place(planned: Spec, asked: Spec, dataset: Dataset) -> Spec:
    """Times that repeat keep their place among the default inputs, as labels would.

    Programs that send rows as lists rely on that place.
    """
    if asked.features is not None or asked.optional_features is not None:
        return planned
    repeating, moments = repeating_times(dataset), planned.optional_features or ()
    names = [column.name for column in dataset.columns if column.name in (planned.features or ())]
    features = sorted(names, key=lambda name: name in moments and name not in repeating)
    # Those that stand at the end anyway can still be left off.
    optional = list(takewhile(moments.__contains__, reversed(features)))[::-1]
    return replace(planned, features=tuple(features), optional_features=tuple(optional) or None)

"""The name of a job that gives none. Different tables and targets get different names."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from netfit_service.datasets.orm import DatasetRow
from netfit_service.datasets.schemas import Dataset
from netfit_service.jobs.orm import JobRow
from netfit_service.jobs.request import read_plan
from netfit_service.models.names import distinguished, suggest_name
from netfit_service.models.orm import ModelRow


def default_name(session: Session, dataset: Dataset, targets: Sequence[str]) -> str:
    name = suggest_name(dataset.name, *targets)
    if _is_free_for(session, name, dataset, targets):
        return name
    columns = sorted(column.name for column in dataset.columns)
    return distinguished(name, dataset.name, *targets, *columns)


def _is_free_for(session: Session, name: str, dataset: Dataset, targets: Sequence[str]) -> bool:
    """Whether the name is unused, or was first used for a table like this and the same targets."""
    model = session.scalar(select(ModelRow).filter_by(name=name).order_by(ModelRow.id).limit(1))
    may_succeed = JobRow.status.in_(("queued", "running"))
    is_first = JobRow.id == model.job_id if model else (JobRow.name == name) & may_succeed
    job = session.scalar(select(JobRow).where(is_first).order_by(JobRow.id).limit(1))
    if model is not None:
        inputs = [feature["name"] for feature in model.outline["features"]]
        predicted = model.outline["targets"]
    elif job is not None:
        request = read_plan(job.spec)
        inputs, predicted = list(request.features or ()), request.targets
    else:
        return True
    table = session.get(DatasetRow, job.dataset_id) if job else None
    shared = {column.name for column in dataset.columns}.intersection(inputs)
    is_named_alike = table is None or table.name.casefold() == dataset.name.casefold()
    return is_named_alike and list(predicted) == list(targets) and 2 * len(shared) >= len(inputs)

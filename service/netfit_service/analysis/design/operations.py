"""What the design routes compute. The heavy parts are plain functions, for a child process."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from datetime import datetime
from typing import Any

import numpy as np

from netfit_engine import (
    DesignProblem,
    Designs,
    PredictionError,
    Range,
    Table,
    plan_runs,
)
from netfit_engine.host import Floats, listing
from netfit_service.analysis.design.schemas import (
    DesignAnswer,
    DesignRequest,
    InputRange,
    PlannedRun,
    PlanRequest,
    RunPlan,
)
from netfit_service.analysis.design.values import domain_of, pending_table, planned_domain
from netfit_service.datasets import operations as datasets
from netfit_service.db import Database
from netfit_service.errors import Notice, ProblemError, invalid_field
from netfit_service.jobs.orm import JobRow
from netfit_service.models.loaded import LoadedModel
from netfit_service.models.orm import ModelRow
from netfit_service.models.outline import outline_of
from netfit_service.models.privacy import identifier_columns
from netfit_service.routing.table_files import named_columns, write_file
from netfit_service.routing.validation import spec_errors_as_problems
from netfit_service.serving.cells import column_of
from netfit_service.serving.stored import load_for
from netfit_service.serving.task import Reply, bounded, warnings_header

# Rows times inputs. A larger dataset is no list of costly runs, and is not read.
_MOST_CELLS_OF_RUNS = 500_000


def designs_reply(
    find: Callable[..., Designs],
    database: Database,
    loaded: LoadedModel,
    body: DesignRequest,
    file_type: str | None,
) -> Reply:
    answer = _find_designs(find, database, loaded, body)
    return _reply(answer, loaded.feature_names, loaded.model.targets, file_type)


def plan_reply(body: PlanRequest, file_type: str | None) -> Reply:
    return _reply(_plan(body), list(body.inputs), body.targets, file_type)


def _find_designs(
    find: Callable[..., Designs], database: Database, loaded: LoadedModel, body: DesignRequest
) -> DesignAnswer:
    model = loaded.model
    features = {feature.name: feature for feature in model.features}
    # The engine refuses a name that the model lacks.
    inputs = {
        name: domain_of(features[name], given) if name in features else Range()
        for name, given in body.inputs.items()
    }
    fields: dict[str, Any] = dict(body) | {"inputs": inputs}
    pending = pending_table(model, fields.pop("pending"), body.inputs)
    runs = _runs_made(database, loaded)
    try:
        with spec_errors_as_problems():
            found = find(model, DesignProblem(**fields), runs=runs, pending=pending)
    except PredictionError as error:
        raise ProblemError(422, error.code, error.message) from None
    warnings = bounded([Notice(**asdict(notice)) for notice in found.warnings])
    answer = asdict(replace(found, warnings=[])) | {"model": loaded.identity, "warnings": warnings}
    return DesignAnswer.model_validate(answer)


def guard_identifiers(loaded: LoadedModel, body: DesignRequest) -> None:
    """Refuse a request whose answer, or whose usual refusal, would list training identifiers."""
    hidden = identifier_columns(outline_of(loaded.model))
    for feature in (one for one in loaded.model.features if one.name in hidden):
        given = body.inputs.get(feature.name, InputRange())
        if isinstance(given, InputRange):
            detail = (
                f"A key for predictions cannot search the identifiers in {listing([feature.name])}."
                " Give their values in `inputs`, or use one of NETFIT_API_KEYS."
            )
            raise ProblemError(403, "key_not_allowed", detail)
        cells = feature.cells(column_of(feature, given if isinstance(given, list) else [given]))
        if (cells < 0).any():
            raise invalid_field(f"inputs.{feature.name}", "Training never saw such a value.")


def repeated_texts(body: DesignRequest | PlanRequest, *, with_names: bool) -> list[str]:
    """Return the longest of the request's own texts that each item of the answer may repeat."""
    domains = (one if isinstance(one, list) else [one] for one in body.inputs.values())
    values = [
        max((one for one in own if isinstance(one, str)), key=len, default="") for own in domains
    ]
    return [*values, *(body.inputs if with_names else ())]


def _runs_made(database: Database, loaded: LoadedModel) -> Table | None:
    """The rows of the model's dataset, while that and its job exist."""
    with database.reading() as session:
        row = session.get(ModelRow, loaded.id)
        job = session.get(JobRow, row.job_id) if row and row.job_id else None
        if job is None:
            return None
        dataset_id = job.dataset_id
    try:
        cells = datasets.describe(database, dataset_id).rows * len(loaded.feature_names)
        if cells > _MOST_CELLS_OF_RUNS:
            return None
        return load_for(database, loaded.model, dataset_id, targets="optional", fills_inputs=True)
    except ProblemError as error:
        if error.status != 404:
            raise
        return None


def _plan(body: PlanRequest) -> RunPlan:
    if clash := [name for name in body.targets if name in body.inputs]:
        raise invalid_field("targets", f"{listing(clash)} is an input already.")
    inputs = {name: planned_domain(name, given) for name, given in body.inputs.items()}
    with spec_errors_as_problems():
        runs = plan_runs(inputs, body.count, body.seed, body.linear)
    message = f"These inputs allow only {len(runs)} distinct runs."
    warnings = [Notice(code="fewer_items", message=message)] if len(runs) < body.count else []
    return RunPlan(items=[PlannedRun(inputs=dict(run)) for run in runs], warnings=warnings)


def _reply(
    answer: DesignAnswer | RunPlan,
    inputs: Sequence[str],
    targets: Sequence[str],
    file_type: str | None,
) -> Reply:
    """A file has the items' inputs, and empty targets for the results of the runs."""
    if file_type is None:
        return Reply(answer.model_dump_json().encode())
    columns = [(name, _column([item.inputs[name] for item in answer.items])) for name in inputs]
    blanks = [(name, np.full(len(answer.items), np.nan)) for name in targets]
    content = write_file(named_columns([*columns, *blanks]), file_type)
    return Reply(content, file_type, warnings_header(answer.warnings))


def _column(values: list[object]) -> list[object] | Floats:
    if all(isinstance(value, float) for value in values):
        return np.array(values)
    return [value.isoformat() if isinstance(value, datetime) else value for value in values]

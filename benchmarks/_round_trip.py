"""One table's way through the service, from its upload to a prediction by an imported model."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from benchmarks.harness.catalogue import PublicTable
from benchmarks.harness.service import Json
from netfit_engine.common.arrays import Floats
from netfit_service.client import ApiError, Client, JobError, NetfitError

# Predictions agree if they differ by no more than this share of the table's largest.
TOLERANCE = 1e-6


@dataclass(frozen=True)
class Failure:
    """`code` is the service's error code, or that of a check of the predictions."""

    step: str
    code: str
    detail: str


@dataclass
class Outcome:
    table: PublicTable
    failures: list[Failure] = field(default_factory=list)


class CheckError(Exception):
    """The service answered, but wrongly. The arguments are a code and a description."""


def round_trip(client: Client, table: PublicTable) -> Outcome:
    """Take `table` through every step that does not depend on one that failed."""
    outcome, name = Outcome(table), f"sweep-{uuid.uuid4().hex}"
    dataset_id = model_id = None
    with _step(outcome, "upload"):
        dataset_id = client.upload(table.path, **table.options)["id"]
    if dataset_id:
        with _step(outcome, "job"):
            job = client.wait(client.submit(dataset_id, table.target, name=name)["id"])
            model_id = job["result"]["model_id"]
    if model_id:
        _check_predictions(client, model_id, f"{name}-imported", outcome)
    return outcome


def _check_predictions(client: Client, model_id: str, import_name: str, outcome: Outcome) -> None:
    table, expected = outcome.table, None
    with _step(outcome, "predict from the file"):
        # `keep` returns each cell as the file spells it, whatever the file's format.
        answer = client.predict(model_id, table.path, keep="*", **table.options)
        inputs = {feature["name"] for feature in client.model(model_id)["features"]}
        # A feature of units is no column of the file, and is read from that of its numbers.
        rows = [{name: cells[name] for name in inputs & cells.keys()} for cells in answer["kept"]]
        expected = _finite_numbers(answer)
    if expected is None:
        return
    tolerance = TOLERANCE * np.abs(expected).max()
    with _step(outcome, "predict from JSON"):
        _check_same(client.predict(model_id, rows), expected, tolerance)
    with _step(outcome, "predict one row"):
        _check_same(client.predict(model_id, rows[:1]), expected[:1], tolerance)
    document = imported_id = None
    with _step(outcome, "export"):
        document = client.export(model_id)
    if document is not None:
        with _step(outcome, "import"):
            imported_id = client.import_model(import_name, document)["id"]
    if imported_id:
        with _step(outcome, "predict from the import"):
            _check_same(
                client.predict(imported_id, table.path, **table.options), expected, tolerance
            )


def _finite_numbers(answer: Json) -> Floats:
    """Return a row of numbers for each prediction: its value, or its class probabilities."""
    rows = answer.get("probabilities") or answer["predictions"]
    # JSON has no NaN or infinity, so the service answers null for those.
    if count := sum(row is None or (isinstance(row, list) and None in row) for row in rows):
        raise CheckError("not_finite", f"{count:,} of {len(rows):,} predictions are not finite.")
    return np.array(rows, dtype=float).reshape(len(rows), -1)


def _check_same(answer: Json, expected: Floats, tolerance: float) -> None:
    found = _finite_numbers(answer)
    if found.shape != expected.shape:
        raise CheckError(
            "predictions_differ", f"Their shape is {found.shape}, not {expected.shape}."
        )
    differences = np.abs(found - expected).max(axis=1)
    if count := np.count_nonzero(differences > tolerance):
        raise CheckError(
            "predictions_differ",
            f"{count:,} of {len(found):,} rows differ from the file's predictions, by up to "
            f"{differences.max():.3g}.",
        )


@contextmanager
def _step(outcome: Outcome, step: str) -> Iterator[None]:
    """Record an error of the block in `outcome`, and carry on after the block."""
    try:
        yield
    except ApiError as error:
        outcome.failures.append(Failure(step, error.code, error.detail))
    except JobError as error:
        cause = error.job["error"] or {"code": error.job["status"], "detail": str(error)}
        outcome.failures.append(Failure(step, cause["code"], cause["detail"]))
    except NetfitError as error:
        outcome.failures.append(Failure(step, "no_answer", str(error)))
    except CheckError as error:
        outcome.failures.append(Failure(step, *error.args))

"""Shows the progress of uploads and jobs on standard error, with live bars on a terminal."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich import filesize
from rich.progress import BarColumn, Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

from netfit_service.cli import display, reports
from netfit_service.cli.common import Status, fail, write_json
from netfit_service.client import ApiError, Client, JobError
from netfit_service.terminal import printable

Json = dict[str, Any]


def upload(client: Client, table: Path | bytes, options: Json) -> Json:
    with _bar() as bar:
        task = bar.add_task("Uploading", total=None, note="")

        def show(sent: int, size: int) -> None:
            doing = "Uploading" if sent < size else "Reading"
            note = f"{filesize.decimal(sent)} of {filesize.decimal(size)}"
            bar.update(task, description=doing, completed=sent, total=size + 1, note=note)

        dataset = client.upload(table, on_progress=show, **options)
    display.note(
        f"Read {dataset['rows']:,} rows of {len(dataset['columns']):,} columns as {dataset['id']}."
    )
    display.warn(dataset["warnings"])
    return dataset


def run_job(client: Client, dataset: Json, fields: Json, *, detach: bool, as_json: bool) -> None:
    """Submit a job and, unless `detach` is set, follow it to its end. Ctrl-C cancels it."""
    with _submitted(client, dataset, fields) as job:
        if not detach:
            display.note(f"Training {job['name']} as {job['id']}.")
            follow(client, job["id"], as_json=as_json)
        elif as_json:
            write_json(job)
        else:
            print(job["id"])


def finished_job(client: Client, dataset: Json, fields: Json) -> Json:
    """Submit a job, and return it once it has succeeded. Ctrl-C cancels it."""
    with _submitted(client, dataset, fields) as job:
        display.note(f"Training {job['name']} as {job['id']}.")
        return _wait(client, job["id"])


@contextmanager
def _submitted(client: Client, dataset: Json, fields: Json) -> Iterator[Json]:
    job = None
    try:
        # Ctrl-C cannot cancel the job until the answer has given its id.
        with _interrupt_delayed():
            job = client.submit(dataset["id"], **fields)
        yield job
    except KeyboardInterrupt:
        if job is None:
            raise
        fail(_cancel(client, job["id"]), Status.INTERRUPTED)


def follow(client: Client, job_id: str, *, as_json: bool) -> None:
    """Wait for a job, and print how it ended."""
    try:
        job = _wait(client, job_id)
    except JobError as error:
        if as_json:
            write_json(error.job)
        raise
    if as_json:
        write_json(job)
    else:
        reports.print_job(client, job)


def _wait(client: Client, job_id: str) -> Json:
    with _bar() as bar:
        task = bar.add_task("Queued", total=None, note="")

        def show(job: Json) -> None:
            if job["status"] == "queued":
                bar.update(task, description="Queued", note="waiting for a worker")
            elif (progress := job["progress"]) is None:
                bar.update(task, description="Training", note="")
            else:
                note = printable(reports.describe_progress(progress))
                done = min(progress["fraction"], 0.999)  # At 1, Rich would stop the clock.
                bar.update(task, description="Training", total=1, completed=done, note=note)

        return client.wait(job_id, on_progress=None if bar.disable else show)


def _cancel(client: Client, job_id: str) -> str:
    try:
        client.cancel(job_id)
    except ApiError as error:
        return f"Interrupted, but {job_id} was not cancelled. {error}"
    return f"Cancelled {job_id}."


def _bar() -> Progress:
    return Progress(
        SpinnerColumn(),
        TextColumn("{task.description}"),
        BarColumn(bar_width=20),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}", markup=False),
        console=display.notes,
        disable=not display.notes.is_interactive,
        transient=True,
        redirect_stdout=False,
    )


@contextmanager
def _interrupt_delayed() -> Iterator[None]:
    """Hold a first Ctrl-C until the block ends. A second one acts at once."""
    held = []

    def hold(*_: object) -> None:
        held.append(True)
        signal.signal(signal.SIGINT, usual)

    usual = signal.getsignal(signal.SIGINT)
    signal.signal(signal.SIGINT, hold)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, usual)
    if held:
        signal.raise_signal(signal.SIGINT)

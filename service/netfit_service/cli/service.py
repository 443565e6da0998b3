"""The commands that run the service."""

import contextlib
import os
import signal
from typing import TYPE_CHECKING, Annotated, Any

import typer

from netfit_service.processes.loading import loading

if TYPE_CHECKING:
    from netfit_service.settings import Settings

commands = typer.Typer()

_SLOTS = "How many jobs to train at once. By default, to fit the cores and the memory."
_BLAS_THREADS = (
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "OMP_NUM_THREADS",
    "VECLIB_MAXIMUM_THREADS",
)


@commands.command()
def serve(
    host: Annotated[
        str | None, typer.Option(help="The address to listen on.", show_default="127.0.0.1")
    ] = None,
    port: Annotated[
        int | None, typer.Option(help="The port.", min=0, max=65535, show_default="8000")
    ] = None,
    slots: Annotated[int | None, typer.Option(help=f"{_SLOTS} 0: the API alone.", min=0)] = None,
    api_processes: Annotated[
        int | None,
        typer.Option(help="How many processes answer requests.", min=1, show_default="1"),
    ] = None,
) -> None:
    """Upgrade the schema, then run the API and a worker."""
    # SIGTERM unwinds as Ctrl-C does, so that the worker is waited for.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        settings = _settings(host=host, port=port, slots=slots, api_processes=api_processes)
        with loading():
            from netfit_service.serve import serve

        serve(settings)


@commands.command()
def worker(slots: Annotated[int | None, typer.Option(help=_SLOTS, min=1)] = None) -> None:
    """Train jobs from the database. Any number may run, on any machines."""
    settings = _settings(slots=slots)
    with loading():
        from netfit_service.ids import new_id
        from netfit_service.worker.parent.main import run_worker

    run_worker(settings, new_id("wrk"))


@commands.command()
def migrate() -> None:
    """Upgrade the database's schema."""
    settings = _settings()
    from netfit_service.db import schema
    from netfit_service.logs import service_process

    with service_process(settings), contextlib.closing(settings.open_database()) as database:
        schema.migrate(database)
        schema.check_schema(database)
    typer.echo("The schema is up to date.")


def _settings(**flags: Any) -> "Settings":
    # Requests and jobs already run in parallel, and BLAS threads spin while they wait for a core.
    # Every BLAS reads these variables as it loads, in this process and in its children.
    os.environ.update(dict.fromkeys(_BLAS_THREADS, "1"))
    with loading():
        from netfit_service.errors import StartupError
        from netfit_service.settings import load_settings

    try:
        return load_settings(**flags)
    except StartupError as error:
        raise SystemExit(str(error)) from None

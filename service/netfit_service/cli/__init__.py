"""The `netfit` command. Each subcommand imports what it needs when it runs, to keep help fast."""

import sys
from typing import Annotated

import typer

from netfit_service.cli import (
    cleanup,
    datasets,
    design,
    drift,
    evaluate,
    forecast,
    jobs,
    models,
    predict,
    service,
    train,
)
from netfit_service.cli.common import fail

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.add_typer(service.commands)
app.add_typer(train.commands)
app.add_typer(predict.commands)
app.add_typer(forecast.commands)
app.add_typer(evaluate.commands)
app.add_typer(drift.commands)
app.add_typer(design.commands)
app.add_typer(cleanup.commands)
app.add_typer(datasets.commands, name="datasets")
app.add_typer(jobs.commands, name="jobs")
app.add_typer(models.commands, name="models")


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"netfit {version('netfit')}")
        raise typer.Exit


@app.callback()
def _netfit(
    _: Annotated[
        bool, typer.Option("--version", help="Print the release.", callback=_print_version)
    ] = False,
) -> None:
    """Train small neural networks on tables, and serve them."""


def main() -> None:
    try:
        # Left to itself, Typer would draw a box around a mistake in the arguments.
        sys.exit(app(sys.argv[1:] or ["--help"], prog_name="netfit", standalone_mode=False))
    except typer.TyperException as error:
        fail(" ".join(error.format_message().split()), error.exit_code)

"""The command that reports whether a model's inputs have drifted."""

from typing import Annotated, Any

import typer

from netfit_service.cli import reading
from netfit_service.cli.common import AsJson, Ref, Url, connected, write_json
from netfit_service.cli.uploads import dataset_at

commands = typer.Typer()


@commands.command()
def drift(
    ref: Ref,
    file: Annotated[
        str | None, typer.Argument(help="A table or a dataset's id. By default, recent requests.")
    ] = None,
    hours: Annotated[
        int | None, typer.Option(help="How many hours of requests to compare. The default is 24.")
    ] = None,
    read: reading.Read = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Compare a table, or a model's recent requests, with the model's training rows."""
    if (hours is not None and file is not None) or (read and file is None):
        raise typer.BadParameter("--hours is for requests, and --read for a table.")
    with connected(url) as client:
        if file is None:
            report = client.drift(ref, hours=hours)
        else:
            with dataset_at(client, [file], reading.read_options(read)) as dataset:
                report = client.drift(ref, dataset["id"])
    if as_json:
        write_json(report)
    else:
        _print(report)


def _print(report: dict[str, Any]) -> None:
    from netfit_service.cli import display

    if not report["rows"]:
        display.line("The model has had no requests in that time.")
        return
    display.warn(report["warnings"])
    verdict = "have drifted from" if report["drifted"] else "are like"
    display.line(f"These {report['rows']:,} rows {verdict} those of training.", "bold")
    if report["unfamiliar"] is not None:
        display.line(f"{report['unfamiliar']:.1%} of them are unfamiliar.")
    if report["unknown_classes"]:
        display.line(f"{report['unknown_classes']:.1%} have a class that the model lacks.")
    if score := report["score"]:
        value, test = map(display.cell, (score["value"], score["test"]))
        display.line(f"{score['metric']} is {value}, against {test} in the test.")
    display.line()
    rows = [
        (one["name"], "yes" if one["drifted"] else "no", one["distance"], one["impact"])
        for one in report["columns"]
    ]
    display.table(("Input", "Drifted", "Distance", "Impact"), rows)

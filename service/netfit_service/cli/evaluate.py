"""The commands that tell how a model does: on a table, in use, and in a report."""

from datetime import datetime
from typing import Annotated, Any, Literal

import typer

from netfit_service.cli import reading
from netfit_service.cli.common import (
    AsJson,
    Output,
    Ref,
    Url,
    connected,
    given,
    table_at,
    write,
    write_json,
)
from netfit_service.cli.spec import column_names
from netfit_service.cli.uploads import dataset_at

commands = typer.Typer()

Json = dict[str, Any]
Name = Annotated[str, typer.Argument(help="A model's name.")]
_SHOWN = ("rmse", "mae", "r2", "bias", "accuracy", "log_loss", "roc_auc", "calibration")
_SHOWN_RATES = ("selection_rate", "false_positive_rate", "false_negative_rate", "coverage")


@commands.command()
def evaluate(
    ref: Ref,
    file: Annotated[str, typer.Argument(help="A table, - for standard input, or a dataset's id.")],
    by: Annotated[
        list[str] | None, typer.Option(help="Score each segment of this column.", metavar="COLUMN")
    ] = None,
    read: reading.Read = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Score a model on a table, and on its segments or the weakest of them."""
    from netfit_service.cli import display

    with (
        connected(url) as client,
        dataset_at(client, [file], reading.read_options(read)) as dataset,
    ):
        answer = client.evaluate(ref, dataset["id"], by=column_names(by, dataset))
    if as_json:
        return write_json(answer)
    display.warn(answer["warnings"])
    rows = [(["all", "", answer["rows"]], answer["metrics"])]
    for one in answer["segments"]:
        value = "(missing)" if one["value"] is None else str(one["value"])
        rows.append(([one["column"], value, one["rows"]], one["metrics"]))
    _print_scores(["Segment", "Value", "Rows"], rows)
    if not by:
        found = (
            "The model is clearly weakest in these segments."
            if answer["segments"]
            else "No segment of the inputs is clearly weaker than the others."
        )
        display.line(found)
    shares = list(answer["importance"].items())[:5]
    return display.line(f"It relies most on {', '.join(f'{n} ({s:.0%})' for n, s in shares)}.")


@commands.command()
def outcomes(
    name: Name,
    file: Annotated[
        str, typer.Argument(help="A table of ids and targets, or - for standard input.")
    ],
    id_column: Annotated[str | None, typer.Option(help="The column of ids.")] = None,
    read: reading.Read = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Send the true outcomes of predictions that were logged with --id-column."""
    from netfit_service.cli import display

    with connected(url) as client:
        options = reading.read_options(read) | given(id_column=id_column)
        answer = client.send_outcomes(name, table_at(file), **options)
    if as_json:
        return write_json(answer)
    display.warn(answer["warnings"])
    if answer["unmatched"]:
        first = ", ".join(answer["unmatched_ids"][:3])
        display.note(
            f"No prediction has {answer['unmatched']:,} of the ids, such as {first}.", "yellow"
        )
    return display.line(
        f"Matched {answer['matched']:,} ids, of which {answer['changed']:,} are new or corrected."
    )


@commands.command()
def performance(
    name: Name,
    by: Annotated[Literal["day", "week", "month"] | None, typer.Option(help="A period.")] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Score each version's logged predictions by their outcomes."""
    from netfit_service.cli import display

    with connected(url) as client:
        items = client.performance(name, by=by)
    if as_json:
        return write_json({"items": items})
    if not items:
        return display.line("No prediction has been logged. Predict with --id-column.")
    verdicts = {True: "yes", False: "no", None: None}
    rows = [
        (
            [
                one["version"],
                one["period"] or "all",
                one["matched"],
                one["pending"],
                verdicts[one["worse"]],
            ],
            one["metrics"] or {},
        )
        for one in items
    ]
    return _print_scores(["Version", "Period", "Matched", "Pending", "Worse than test"], rows)


@commands.command()
def collect(
    name: Name,
    since: Annotated[
        datetime | None, typer.Option(help="The first day, in UTC.", formats=["%Y-%m-%d"])
    ] = None,
    until: Annotated[
        datetime | None, typer.Option(help="The day after the last.", formats=["%Y-%m-%d"])
    ] = None,
    url: Url = None,
) -> None:
    """Make a dataset of the logged rows that have outcomes, and print its id."""
    with connected(url) as client:
        days = given(since=since and since.date(), until=until and until.date())
        print(client.log_dataset(name, **days)["id"])


@commands.command()
def report(ref: Ref, output: Output = None, url: Url = None) -> None:
    """Write a report on a model as one HTML file, for a reviewer."""
    with connected(url) as client:
        write(client.report(ref), output)


def _print_scores(headings: list[str], rows: list[tuple[list[Any], Json]]) -> None:
    """Print one line for each row and target, with the scores that any of them has."""
    from netfit_service.cli import display

    has_targets = any("per_target" in metrics for _, metrics in rows)
    lines = [
        ([*start, *[target] * has_targets], own)
        for start, metrics in rows
        for target, own in (metrics.get("per_target") or {"": metrics}).items()
    ]
    names = [n for n in (*_SHOWN, *_SHOWN_RATES) if any(own.get(n) is not None for _, own in lines)]

    def shown(own: Json, name: str) -> str:
        error = own.get("standard_errors", {}).get(name)
        return display.cell(own.get(name)) + (
            f" ± {display.cell(float(f'{error:.2g}'))}" if error else ""
        )

    cells = [[*start, *(shown(own, name) for name in names)] for start, own in lines]
    display.table([*headings, *["Target"] * has_targets, *names], cells)

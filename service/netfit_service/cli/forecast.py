"""The command that goes from a table of series to their next steps."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from netfit_service.cli import reading
from netfit_service.cli.common import (
    AsJson,
    Output,
    Url,
    answer_format,
    connected,
    given,
    write,
    write_json,
)
from netfit_service.cli.spec import column_names, overlaid, read_spec
from netfit_service.cli.uploads import dataset_at

commands = typer.Typer()


def _columns(help_text: str, *flags: str) -> Any:
    return typer.Option(*flags, help=help_text, metavar="COLUMN")


@commands.command()
def forecast(
    file: Annotated[str, typer.Argument(help="A table, - for standard input, or a dataset's id.")],
    target: Annotated[str, _columns("What to forecast.", "--target", "-t")],
    time: Annotated[str, _columns("The dates.")],
    horizon: Annotated[int, typer.Option(help="How many steps ahead.")],
    series: Annotated[list[str] | None, _columns("What tells the series apart.")] = None,
    known: Annotated[
        list[str] | None, _columns("Known ahead. Give it in future rows with an empty target.")
    ] = None,
    holidays: Annotated[str | None, typer.Option(help="A country, such as DE or DE-BY.")] = None,
    step: Annotated[str | None, typer.Option(help="Such as hour, day, week or month.")] = None,
    combine: Annotated[
        Literal["sum", "mean", "last"] | None, typer.Option(help="For several rows in one step.")
    ] = None,
    gaps: Annotated[
        Literal["unknown", "zero"] | None, typer.Option(help="What a step without a row means.")
    ] = None,
    interval: Annotated[float | None, typer.Option(help="Of the bounds: 0.9 by default.")] = None,
    name: Annotated[str | None, typer.Option(help="The name to store the model under.")] = None,
    output: Output = None,
    delimiter: reading.Delimiter = None,
    decimal: reading.Decimal = None,
    header: reading.Header = None,
    sheet: reading.Sheet = None,
    missing: reading.Missing = None,
    read: reading.Read = None,
    spec: Annotated[
        str | None, typer.Option(help="Any fields of a job, as JSON or a file.")
    ] = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Train on a table of series, and write their next steps as CSV, xlsx, Parquet or JSON."""
    from netfit_service.cli import display, reports, watching

    kind = answer_format(output, as_json=as_json)
    if output and output.exists() and Path(file).exists() and output.samefile(file):
        raise typer.BadParameter("That would overwrite the table.", param_hint="--output")
    options = reading.read_options(
        read, delimiter=delimiter, decimal=decimal, header=header, sheet=sheet, missing=missing
    )
    with connected(url) as client, dataset_at(client, [file], options) as dataset:
        asked = {"series": column_names(series, dataset), "known": column_names(known, dataset)}
        asked |= given(
            time=time, horizon=horizon, holidays=holidays, step=step, combine=combine, gaps=gaps
        )
        fields = overlaid(read_spec(spec), {"target": target, "name": name, "forecast": asked})
        job = watching.finished_job(client, dataset, fields)
        display.warn([one for one in job["warnings"] if one["code"] != "series_ended"])
        display.note(reports.backtest_summary(job))
        ref, request = job["result"]["model_id"], given(interval=interval)
        if kind is None:
            write_json(client.forecast(ref, **request), output)
        else:
            content, warnings = client.forecast_file(ref, to=kind, **request)
            write(content, output)
            display.warn(warnings)

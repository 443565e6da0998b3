"""The commands that put a model to use."""

import sys
from pathlib import Path
from typing import Annotated, Literal

import typer

from netfit_service.cli import reading
from netfit_service.cli.common import (
    AsJson,
    Output,
    Ref,
    Url,
    answer_format,
    connected,
    given,
    is_dataset_id,
    table_at,
    write,
    write_json,
)

commands = typer.Typer()

Format = Literal["json", "onnx", "python", "c"]
_BY_SUFFIX: dict[str, Format] = {".onnx": "onnx", ".py": "python", ".c": "c", ".h": "c"}


@commands.command()
def predict(
    ref: Ref,
    file: Annotated[str, typer.Argument(help="A table, - for standard input, or a dataset's id.")],
    output: Output = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            help="Columns to copy to the output, separated by commas, or '*' for all.",
            metavar="COLUMN",
        ),
    ] = None,
    id_column: Annotated[
        str | None, typer.Option(help="Log each row under this column's value.", metavar="COLUMN")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add each input's contribution to each prediction.")
    ] = False,
    threshold: Annotated[
        float | None, typer.Option(help="Predict the positive class at or above this probability.")
    ] = None,
    positive: Annotated[
        str | None, typer.Option(help="The class that --threshold applies to.")
    ] = None,
    interval: Annotated[
        float | None,
        typer.Option(
            help="Add prediction intervals, or sets of classes, with this coverage, such as 0.9."
        ),
    ] = None,
    gradients: Annotated[
        bool,
        typer.Option("--gradients", help="Add the derivative with respect to each numeric input."),
    ] = False,
    novelty: Annotated[
        bool,
        typer.Option("--novelty", help="Add a score of how unlike the training rows each row is."),
    ] = False,
    row_warnings: Annotated[
        bool, typer.Option("--row-warnings", help="Add a column that marks each doubtful row.")
    ] = False,
    refuse: Annotated[
        list[str] | None,
        typer.Option(
            help="Warnings to treat as errors, such as unfamiliar,imputed.", metavar="CODE"
        ),
    ] = None,
    strict: Annotated[
        bool,
        typer.Option(
            "--strict", help="Refuse missing values, unseen categories and values far out of range."
        ),
    ] = False,
    history: Annotated[
        str | None,
        typer.Option(help="For a forecast, a dataset of newer actual rows.", metavar="ID"),
    ] = None,
    delimiter: reading.Delimiter = None,
    decimal: reading.Decimal = None,
    header: reading.Header = None,
    sheet: reading.Sheet = None,
    missing: reading.Missing = None,
    read: reading.Read = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Predict for each row of a file, and print CSV, or write CSV, xlsx, Parquet or JSON."""
    from netfit_service.cli import display

    options = reading.read_options(
        read, delimiter=delimiter, decimal=decimal, header=header, sheet=sheet, missing=missing
    )
    if strict and refuse:
        raise typer.BadParameter("List every code, and leave out --strict.", param_hint="--refuse")
    options |= given(
        keep=keep,
        id_column=id_column,
        explain=explain or None,
        threshold=threshold,
        positive=positive,
        interval=interval,
        gradients=gradients or None,
        novelty=novelty or None,
        row_warnings=row_warnings or None,
        strict=refuse or strict or None,
        history=history,
    )
    kind = answer_format(output, as_json=as_json)
    with connected(url) as client:
        table = None if is_dataset_id(file) else table_at(file)
        if output and output.exists() and isinstance(table, Path) and output.samefile(table):
            raise typer.BadParameter("That would overwrite the inputs.", param_hint="--output")
        options |= {"dataset_id": file} if table is None else {}
        if kind is None:
            write_json(client.predict(ref, table, **options), output)
        else:
            options = options if table is None else {"blank_rows": "keep"} | options
            content, warnings = client.predict_file(ref, table, to=kind, **options)
            write(content, output)
            display.warn(warnings)


@commands.command()
def export(
    ref: Ref,
    output: Output = None,
    kind: Annotated[
        Format | None,
        typer.Option("--format", help="What to write.", show_default="by the suffix, else json"),
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Short for --format json.")] = False,
    url: Url = None,
) -> None:
    """Write a model as a file that predicts without the service."""
    from netfit_service.cli import display, reports

    if as_json and kind not in (None, "json"):
        raise typer.BadParameter("--json asks for another.", param_hint="--format")
    suffix = output.suffix.lower() if output and not as_json else ""
    kind = kind or _BY_SUFFIX.get(suffix, "json")
    if kind == "onnx" and output is None and sys.stdout.isatty():
        raise typer.BadParameter("ONNX is binary, so name a file.", param_hint="--output")
    with connected(url) as client:
        model = client.model(ref)
        if model["training_rows_held"]:
            advice = "To keep them out of a file that you share, train with --private."
            display.note(f"{reports.rows_held(model)} {advice}", "yellow")
        write(client.export(model["id"], kind), output)

"""The commands that plan runs and find designs."""

import json
from typing import Annotated, Any

import typer

from netfit_service.cli.common import (
    AsJson,
    Output,
    Ref,
    Status,
    Url,
    connected,
    fail,
    given,
    write,
    write_json,
)
from netfit_service.cli.spec import read_spec

commands = typer.Typer()

Targets = Annotated[list[str] | None, typer.Option(help="A target. Repeat it for a Pareto front.")]
Inputs = Annotated[
    list[str] | None,
    typer.Option("--input", help="NAME=VALUE, NAME=A,B,C, NAME=MIN..MAX or NAME=MIN..MAX:integer."),
]
Matches = Annotated[list[str] | None, typer.Option(help="TARGET=VALUE.")]
Limits = Annotated[
    list[str] | None, typer.Option(help="TARGET=MIN..MAX, less an end if need be; add :safe.")
]
Count = Annotated[int | None, typer.Option(help="How many items.")]
Fields = Annotated[str | None, typer.Option(help="Any fields of the request: JSON, or its file.")]


@commands.command()
def plan(
    inputs: Inputs = None,
    count: Count = None,
    spec: Fields = None,
    output: Output = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Plan first runs that fill the inputs' ranges, and print CSV."""
    body = _body(spec, inputs=_pairs(inputs, "--input"), count=count)
    with connected(url) as client:
        if as_json:
            write_json(client.plan_runs(**body), output)
        else:
            write(client.plan_runs_csv(**body), output)


@commands.command(name="suggest", help="Suggest the runs to make next.")
@commands.command(name="optimize", help="Find the inputs that a model predicts to be best.")
def find(
    context: typer.Context,
    ref: Ref,
    minimize: Targets = None,
    maximize: Targets = None,
    match: Matches = None,
    constraint: Limits = None,
    inputs: Inputs = None,
    count: Count = None,
    spec: Fields = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    from netfit_service.cli import display

    body = _body(
        spec,
        minimize=minimize or None,
        maximize=maximize or None,
        match=_pairs(match, "--match"),
        constraints=_pairs(constraint, "--constraint"),
        inputs=_pairs(inputs, "--input"),
        count=count,
    )
    with connected(url) as client:
        answer = (client.suggest if context.command.name == "suggest" else client.optimize)(
            ref, **body
        )
        if as_json:
            write_json(answer)
        else:
            if items := answer["items"]:
                rows = [item["inputs"] | item["predictions"] for item in items]
                display.table(list(rows[0]), [list(row.values()) for row in rows])
            display.warn(answer["warnings"])
    if answer["nearest_miss"]:
        fail("No design meets the constraints.", Status.REFUSED)


def _body(spec: str | None, **flags: Any) -> dict[str, Any]:
    body = read_spec(spec)
    for name, value in given(**flags).items():
        are_maps = isinstance(value, dict) and isinstance(body.get(name), dict)
        body[name] = body[name] | value if are_maps else value
    return body


def _pairs(texts: list[str] | None, flag: str) -> dict[str, Any] | None:
    parts = [text.partition("=") for text in texts or ()]
    if not all(equals for _, equals, _ in parts):
        raise typer.BadParameter("Write NAME=VALUE.", param_hint=flag)
    return {name: _domain(text) for name, _, text in parts} or None


def _domain(text: str) -> Any:
    if ".." not in text:
        return [_value(one) for one in text.split(",")] if "," in text else _value(text)
    marks = {}
    while text.endswith((":integer", ":log", ":safe")):
        text, _, mark = text.rpartition(":")
        marks[mark] = True
    low, _, high = text.partition("..")
    return {end: _value(one) for end, one in (("min", low), ("max", high)) if one} | marks


def _value(text: str) -> Any:
    try:
        return json.loads(text, parse_constant=str)
    except ValueError:
        return text

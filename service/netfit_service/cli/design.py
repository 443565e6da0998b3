"""The commands that plan runs and find designs."""

import json
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from netfit_service.cli.common import (
    AsJson,
    Output,
    Ref,
    Status,
    Url,
    answer_format,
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
Matches = Annotated[
    list[str] | None, typer.Option(help="A value that a target should match: TARGET=VALUE.")
]
Limits = Annotated[
    list[str] | None,
    typer.Option(
        help="Limits on a target: TARGET=MIN..MAX, where either end may be left out. Add :safe "
        "to make the whole prediction interval meet them."
    ),
]
Sums = Annotated[
    list[str] | None,
    typer.Option(
        "--linear", help="A limit on a sum of inputs, as in a+b+c=1 or 2*a+b=..10. Repeatable."
    ),
]
Count = Annotated[int | None, typer.Option(help="How many items to return.")]
Fields = Annotated[
    str | None, typer.Option(help="Any fields of the request, as JSON or a JSON file.")
]


@commands.command()
def plan(
    inputs: Inputs = None,
    linear: Sums = None,
    count: Count = None,
    target: Annotated[
        list[str] | None,
        typer.Option("--target", "-t", help="Add an empty column of this name for the results."),
    ] = None,
    spec: Fields = None,
    output: Output = None,
    as_json: AsJson = False,
    url: Url = None,
) -> None:
    """Plan first runs that fill the inputs' ranges, and print CSV."""
    kind, domains = answer_format(output, as_json=as_json), _pairs(inputs, "--input")
    body = _body(spec, inputs=domains, linear=_sums(linear), count=count, targets=target or None)
    with connected(url) as client:
        if kind is None:
            write_json(client.plan_runs(**body), output)
        else:
            write(client.plan_runs_file(to=kind, **body), output)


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
    linear: Sums = None,
    count: Count = None,
    spec: Fields = None,
    output: Annotated[
        Path | None,
        typer.Option(
            "--output", "-o", help="Write the runs to this file, with empty target columns."
        ),
    ] = None,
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
        linear=_sums(linear),
        count=count,
    )
    route: Literal["suggest", "optimize"]
    route, kind = (
        "suggest" if context.command.name == "suggest" else "optimize",
        answer_format(output, as_json=as_json),
    )
    with connected(url) as client:
        if output and kind:
            content, warnings = client.runs_file(route, ref, to=kind, **body)
            write(content, output)
        else:
            answer = getattr(client, route)(ref, **body)
            warnings = answer["warnings"]
            if kind is None:
                write_json(answer, output)
            elif answer["items"]:
                _print_items(answer["items"])
        if kind:
            display.warn(map(_counted_from_one, warnings), unit="item")
    if any(warning["code"] == "infeasible" for warning in warnings):
        fail("No design meets the constraints.", Status.REFUSED)


def _print_items(items: list[dict[str, Any]]) -> None:
    from netfit_service.cli import display

    may_fail = any((item["probability_of_success"] or 1) < 1 for item in items)
    headings = ["item", *items[0]["inputs"], *items[0]["predictions"], *["success"] * may_fail]
    rows = [
        [
            at,
            *item["inputs"].values(),
            *item["predictions"].values(),
            item["probability_of_success"],
        ]
        for at, item in enumerate(items, 1)
    ]
    display.table(headings, [row[: len(headings)] for row in rows])


def _counted_from_one(warning: dict[str, Any]) -> dict[str, Any]:
    return warning | {"rows": [row + 1 for row in warning.get("rows", ())]}


def _sums(texts: list[str] | None) -> list[dict[str, Any]] | None:
    sums = []
    for text in texts or ():
        left, _, right = text.rpartition("=")
        terms = (term.strip().rpartition("*") for term in left.split("+"))
        factors = {name.strip(): _value(factor or "1") for factor, _, name in terms}
        if not left:
            raise typer.BadParameter("Write it as in a+b+c=1.", param_hint="--linear")
        sums.append(
            {"terms": factors} | (_domain(right) if ".." in right else {"equals": _value(right)})
        )
    return sums or None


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

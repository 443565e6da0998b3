"""The options that say how to read a file, shared by the commands that take one."""

from typing import Annotated, Any

import typer

from netfit_service.cli.common import given


def _option(help_text: str, *flags: str, metavar: str | None = None) -> Any:
    panel = "Reading the file (found from the file by default)"
    return typer.Option(
        *flags, help=help_text, metavar=metavar, show_default=False, rich_help_panel=panel
    )


Delimiter = Annotated[str | None, _option("One character, tab or whitespace.")]
Decimal = Annotated[str | None, _option("The decimal mark.")]
Header = Annotated[bool | None, _option("Whether a row names the columns.", "--header/--no-header")]
Sheet = Annotated[str | None, _option("A workbook's sheet, by name or number.")]
Missing = Annotated[
    list[str] | None, _option("A marker of missing values. Repeatable.", metavar="TEXT")
]
Read = Annotated[
    list[str] | None,
    _option("Any option of an upload, as in skip_rows=3. Repeatable.", metavar="NAME=VALUE"),
]


def read_options(pairs: list[str] | None, **flags: Any) -> dict[str, Any]:
    """Return the query parameters of an upload. A flag overrides a NAME=VALUE pair."""
    query: dict[str, list[str]] = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals or name == "on_progress":
            message = "Write an upload's option as NAME=VALUE, as in encoding=cp1250."
            raise typer.BadParameter(message, param_hint="--read")
        query.setdefault(name.replace("-", "_"), []).append(value)
    return query | given(**flags)

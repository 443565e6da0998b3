"""Options and error handling that are shared by the commands that call a service."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from enum import IntEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal, NoReturn

import typer

from netfit_service.terminal import printable

if TYPE_CHECKING:
    from netfit_service.client import ApiError, Client

Url = Annotated[
    str | None,
    typer.Option(
        help="The service's URL. The API key is read from NETFIT_API_KEY.",
        show_default="NETFIT_URL, or http://127.0.0.1:8000",
    ),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the service's answer as JSON.")]
Limit = Annotated[int, typer.Option(help="The maximum number of items to list.", min=1, max=10**6)]
Ref = Annotated[str, typer.Argument(help="A model's id, name, name@3 or name@alias.")]
Named = Annotated[str | None, typer.Option("--name", help="Only those of this name.")]
WithTags = Annotated[
    list[str] | None, typer.Option("--tag", help="Only those with this tag. Repeatable.")
]
NewTags = Annotated[list[str] | None, typer.Option("--tag", help="A tag to give it. Repeatable.")]
AllTags = Annotated[
    list[str] | None, typer.Argument(help="The new tags. Give none to remove all tags.")
]
After = Annotated[
    datetime | None, typer.Option(help="Only those made after this local time.", metavar="DATE")
]
Before = Annotated[
    datetime | None, typer.Option(help="Only those made before this local time.", metavar="DATE")
]
Output = Annotated[
    Path | None, typer.Option("--output", "-o", help="Write this file, not the standard output.")
]
TableFormat = Literal["csv", "xlsx", "parquet"]
_TABLES: dict[str, TableFormat] = {".xlsx": "xlsx", ".parquet": "parquet"}


class Status(IntEnum):
    """The exit codes of the commands. Scripts rely on these numbers."""

    REFUSED = 1
    USAGE = 2
    UNAVAILABLE = 3
    DENIED = 4
    JOB_FAILED = 5
    INTERRUPTED = 130


def fail(message: str, status: int) -> NoReturn:
    print(f"netfit: {printable(message)}", file=sys.stderr)
    raise SystemExit(int(status))


@contextmanager
def connected(url: str | None) -> Iterator["Client"]:
    """Yield a client, and turn an error in the block into a one-line message and an exit code."""
    from netfit_service.client import ApiError, Client, JobError, NetfitError, UnreachableError

    try:
        with Client(url) as client:
            yield client
    except ApiError as error:
        _refused(error)
    except UnreachableError as error:
        fail(str(error), Status.UNAVAILABLE)
    except JobError as error:
        fail(str(error), Status.JOB_FAILED)
    except NetfitError as error:
        fail(str(error), Status.USAGE)
    except BrokenPipeError:
        raise  # This happens after `| head`, for example. Typer then exits quietly.
    except OSError as error:
        fail(f"{error.filename or 'Output'}: {error.strerror}.", Status.REFUSED)


def _refused(error: "ApiError") -> NoReturn:
    if error.code == "key_required":
        fail("The service needs a key. Put it in NETFIT_API_KEY.", Status.DENIED)
    if error.status in (401, 403):
        fail(error.detail, Status.DENIED)
    is_outage = error.status in (429, 502, 503, 504)
    fail(error.detail, Status.UNAVAILABLE if is_outage else Status.REFUSED)


def is_listing(context: typer.Context) -> bool:
    """Return whether a group was called without a subcommand. Reject options put before one."""
    if (command := context.invoked_subcommand) is None:
        return True
    defaults = {option.name: option.default for option in context.command.params}
    if any(value and value != defaults[name] for name, value in context.params.items()):
        raise typer.BadParameter(f"Put options after `{command}`.")
    return False


def is_dataset_id(file: str) -> bool:
    return file.startswith("ds_") and file[3:].isalnum() and not Path(file).exists()


def table_at(file: str) -> Path | bytes:
    return sys.stdin.buffer.read() if file == "-" else Path(file)


def answer_format(output: Path | None, *, as_json: bool) -> TableFormat | None:
    """Return the kind of file that predictions are written as, or None for JSON."""
    suffix = output.suffix.lower() if output else ""
    if suffix in (".xls", ".tsv", ".gz") or (as_json and suffix in _TABLES):
        message = "Tables are written as CSV, xlsx or Parquet, or JSON under --json."
        raise typer.BadParameter(message, param_hint="--output")
    return None if as_json or suffix == ".json" else _TABLES.get(suffix, "csv")


def given(**options: Any) -> dict[str, Any]:
    """Return only the options that the user set, so that the service applies its own defaults."""
    return {name: value for name, value in options.items() if value is not None}


def filters(
    name: str | None, tags: list[str] | None, after: datetime | None, before: datetime | None
) -> dict[str, Any]:
    """Return the query parameters that filter a list."""
    after, before = (moment and moment.astimezone() for moment in (after, before))
    return given(name=name, tag=tags, created_after=after, created_before=before)


def write(content: bytes, output: Path | None = None) -> None:
    if output is not None and output != Path("-"):
        output.write_bytes(content)
    elif sys.stdout.isatty():
        for line in content.decode(errors="replace").splitlines():
            print("\t".join(map(printable, line.split("\t"))))
    else:
        sys.stdout.buffer.write(content)
        sys.stdout.flush()


def write_json(value: object, output: Path | None = None) -> None:
    import orjson

    write(orjson.dumps(value, option=orjson.OPT_INDENT_2 | orjson.OPT_APPEND_NEWLINE), output)

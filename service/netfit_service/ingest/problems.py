"""Builds the errors with which the reader refuses a file."""

from collections.abc import Iterable, Sequence

from netfit_service.errors import Fault, ProblemError

# How many rows, values or faults one message lists.
LISTED = 10


def quoted(value: object) -> str:
    text = str(value)
    return repr(text if len(text) <= 60 else text[:57] + "...")


def listed(values: Iterable[object]) -> str:
    items = list(values)
    more = f" and {len(items) - LISTED:,} more" if len(items) > LISTED else ""
    return ", ".join(map(quoted, items[:LISTED])) + more


def refusal(
    code: str,
    message: str,
    row: int | None = None,
    column: str | None = None,
    others: Sequence[Fault] = (),
) -> ProblemError:
    """Return a 422 error whose detail starts with the row and column of its first fault."""
    places = [f"row {row}"] if row else []
    places += [f"column {quoted(column)}"] if column is not None else []
    if not places:
        return ProblemError(422, code, message)
    fault = Fault(row=row, column=column, message=message)
    detail = f"In {', '.join(places)}: {message}"
    return ProblemError(422, code, detail, errors=[fault, *others[: LISTED - 1]])


def no_rows() -> ProblemError:
    return refusal(
        "empty_table",
        "The file is empty: it has no rows of data. If it should have some, check `header`, "
        "`skip_rows`, `skip_after_header` and `skip_footer`.",
    )


def unreadable(kind: str, cause: object) -> ProblemError:
    reason = str(cause).strip().partition("\n")[0][:200]
    return refusal(
        "unreadable_file", f"The file cannot be read as {kind}: {reason}. Save it again."
    )

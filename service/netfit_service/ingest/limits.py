from pydantic import BaseModel, ByteSize, Field

from netfit_service.errors import Fault, ProblemError


class TableLimits(BaseModel):
    max_upload_bytes: ByteSize = Field(
        default=ByteSize(2 * 2**30),
        gt=0,
        description="Bytes of a file, as sent and after decompression.",
    )
    max_rows: int = Field(default=50_000_000, gt=0, description="Rows of a table.")
    max_columns: int = Field(default=10_000, gt=0, description="Columns of a table.")
    max_cells: int = Field(default=500_000_000, gt=0, description="Rows times columns of a table.")
    max_cell_length: int = Field(default=100_000, gt=0, description="Characters in one cell.")
    max_json_depth: int = Field(
        default=16, ge=2, le=200, description="Levels of arrays and objects in a JSON file."
    )


def past_limit(
    limits: TableLimits, setting: str, what: str, row: int | None = None, column: str | None = None
) -> ProblemError:
    """Return the error for a table that has more `what` than `setting` allows."""
    message = (
        f"The table has more than {getattr(limits, setting):,} {what}. "
        f"Send less, or raise NETFIT_{setting.upper()} on the server."
    )
    errors = [] if row is None else [Fault(row=row, column=column, message=message)]
    return ProblemError(413, "table_too_large", message, errors=errors)


def check_bytes(limits: TableLimits, size: int) -> None:
    if size > limits.max_upload_bytes:
        raise past_limit(limits, "max_upload_bytes", "bytes")


def check_shape(limits: TableLimits, rows: int, columns: int) -> None:
    if columns > limits.max_columns:
        raise past_limit(limits, "max_columns", "columns")
    if rows > limits.max_rows:
        raise past_limit(limits, "max_rows", "rows")
    if rows * columns > limits.max_cells:
        raise past_limit(limits, "max_cells", "cells")

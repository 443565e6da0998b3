"""Turns a path, bytes or a data frame into a request's body. No frame library is imported."""

import io
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, Protocol, runtime_checkable

if TYPE_CHECKING:
    from typing_extensions import TypeIs

_CHUNK_BYTES = 2**20
# The client writes this CSV itself, so it states every option and the service guesses nothing.
_AS_PANDAS_WRITES = {
    "format": "csv",
    "encoding": "utf-8",
    "delimiter": ",",
    "decimal": ".",
    "header": True,
    "skip_rows": 0,
    "skip_after_header": 0,
    "skip_footer": 0,
}


@runtime_checkable
class PolarsFrame(Protocol):
    def write_parquet(self, file: Any, /) -> Any: ...


@runtime_checkable
class PandasFrame(Protocol):
    @property
    def columns(self) -> Any: ...

    @property
    def dtypes(self) -> Any: ...

    def copy(self, *, deep: bool) -> Any: ...

    def to_csv(self, file: Any, /, *, index: bool, na_rep: str) -> Any: ...


Table = str | os.PathLike[str] | bytes | PolarsFrame | PandasFrame
OnBytes = Callable[[int, int], object]


@dataclass(frozen=True)
class Body:
    file: BinaryIO
    name: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    # Entries of the form COLUMN:TYPE, for the upload's option `type`.
    types: list[str] = field(default_factory=list)

    def request(self, on_progress: OnBytes | None = None, **headers: str) -> dict[str, Any]:
        """Return the arguments of a request that streams the file."""
        size = self.file.seek(0, os.SEEK_END)
        self.file.seek(0)
        headers |= {"Content-Type": "application/octet-stream", "Content-Length": str(size)}
        return {"content": self._chunks(size, on_progress), "headers": headers}

    def _chunks(self, size: int, on_progress: OnBytes | None) -> Iterator[bytes]:
        sent = 0
        # A file that is still growing, such as a log, must not exceed its Content-Length.
        while chunk := self.file.read(min(_CHUNK_BYTES, size - sent)):
            yield chunk
            sent += len(chunk)
            if on_progress:
                on_progress(sent, size)


def is_table(value: object) -> "TypeIs[Table]":
    return isinstance(value, str | os.PathLike | bytes | PolarsFrame | PandasFrame)


@contextmanager
def body_of(table: Table, *, to_predict: bool = False) -> Iterator[Body]:
    buffer = io.BytesIO()
    if isinstance(table, str | os.PathLike):
        path = Path(table)
        with path.open("rb") as file:
            stem = Path(path.name.removesuffix(".gz")).stem
            name = "".join(filter(str.isprintable, stem))[:200] or None
            yield Body(file, name) if file.seekable() else Body(io.BytesIO(file.read()))
    elif isinstance(table, bytes):
        yield Body(io.BytesIO(table))
    # pandas is tested first, since a frame with a column named write_parquet would pass for Polars.
    elif isinstance(table, PandasFrame):
        # CSV is used because pandas writes Parquet only if pyarrow is installed. For a prediction,
        # missing values are written as \N: a row of blanks would get no prediction, which would
        # shift the predictions of later rows.
        _with_seconds(table).to_csv(buffer, index=False, na_rep="\\N" if to_predict else "")
        labels = [name for name, dtype in table.dtypes.items() if dtype.name == "category"]
        yield Body(buffer, None, _AS_PANDAS_WRITES, [f"{name}:categorical" for name in labels])
    elif isinstance(table, PolarsFrame):
        table.write_parquet(buffer)
        yield Body(buffer)
    else:
        kind = type(table).__name__
        raise TypeError(f"Give a path, bytes, or a pandas or Polars data frame, not a {kind}.")


def _with_seconds(table: PandasFrame) -> Any:
    """Return the frame with its durations in seconds, as the service reads them from Parquet."""
    frame = table.copy(deep=False)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind == "m":
            frame.isetitem(position, frame.iloc[:, position].dt.total_seconds())
    return frame

"""Reading files in a process of their own.

There the reader holds no lock that predictions need, yields the processor to them, gives all its
memory back, and can be killed for want of more without taking the service along.

The process is sent an open file and a line of JSON, over the socket that is its standard input. It
answers with a line of JSON, and then with each chunk after a line of three numbers.
"""

import os
import socket
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from io import BufferedRWPair
from typing import BinaryIO

import psutil
from pydantic import TypeAdapter

from netfit_service.datasets.chunks import Chunk, chunks_of, contents_of
from netfit_service.datasets.schemas import Contents
from netfit_service.errors import Problem, ProblemError
from netfit_service.ingest.limits import TableLimits
from netfit_service.ingest.options import ReadOptions
from netfit_service.ingest.reader import read_table

_REQUEST = TypeAdapter(tuple[ReadOptions, TableLimits])
_ANSWER: TypeAdapter[Contents | Problem] = TypeAdapter(Contents | Problem)
# A process that has grown past this is replaced, not kept.
_IDLE_BYTES = 200 * 2**20


class Parsers:
    """Keeps one process waiting, since starting one takes a third as long as reading 100 MB."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._waiting: _Parser | None = None

    def prepare(self) -> None:
        with self._lock:
            self._waiting = self._waiting or _Parser()

    def close(self) -> None:
        if parser := self._exchange(None):
            parser.close()

    @contextmanager
    def parsed(
        self, file: BinaryIO, options: ReadOptions, limits: TableLimits
    ) -> Iterator[tuple[Contents, Iterator[Chunk]]]:
        """What the file holds, and its chunks, which arrive while the caller stores them."""
        parser = self._exchange(None)
        if parser is None or parser.process.poll() is not None:
            parser = _Parser()
        try:
            contents = parser.read(file, options, limits)
            yield contents, parser.chunks(contents.rows)
        except (EOFError, ConnectionError):
            raise parser.failure() from None
        finally:
            if spare := self._exchange(parser) if parser.is_reusable() else parser:
                spare.close()
            self.prepare()

    def _exchange(self, parser: "_Parser | None") -> "_Parser | None":
        with self._lock:
            waiting, self._waiting = self._waiting, parser
        return waiting


class _Parser:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            # In a session of its own it is spared Ctrl-C. It ends when the socket closes.
            command = [sys.executable, "-P", "-m", __name__]
            self.process = subprocess.Popen(command, stdin=theirs.fileno(), start_new_session=True)
        self._answers = self._socket.makefile("rb")
        self._is_answering = False

    def read(self, file: BinaryIO, options: ReadOptions, limits: TableLimits) -> Contents:
        self._is_answering = True
        descriptor = file.fileno()  # This moves a file that is still in memory to disk.
        file.flush()
        socket.send_fds(self._socket, [b" "], [descriptor])
        self._socket.sendall(_REQUEST.dump_json((options, limits)) + b"\n")
        answer = _ANSWER.validate_json(self._line())
        if isinstance(answer, Problem):
            self._is_answering = False
            raise ProblemError(answer.status, answer.code, answer.detail, errors=answer.errors)
        return answer

    def chunks(self, rows: int) -> Iterator[Chunk]:
        while self._is_answering:
            first_row, end_row, size = map(int, self._line().split())
            if len(parquet := self._answers.read(size)) < size:
                raise EOFError
            self._is_answering = end_row < rows
            yield Chunk(first_row, end_row, parquet)

    def failure(self) -> Exception:
        if self.process.wait() >= 0:
            return RuntimeError("The process that read an upload failed.")
        return ProblemError(
            413,
            "table_too_large",
            "The server ran out of memory reading the file. Unless it is damaged, send fewer rows "
            "or columns, or give the server more memory.",
        )

    def is_reusable(self) -> bool:
        if self._is_answering or self.process.poll() is not None:
            return False
        return psutil.Process(self.process.pid).memory_info().rss < _IDLE_BYTES

    def close(self) -> None:
        self.process.kill()
        self.process.wait()
        self._answers.close()
        self._socket.close()

    def _line(self) -> bytes:
        if not (line := self._answers.readline()).endswith(b"\n"):
            raise EOFError
        return line


def _serve(connection: socket.socket) -> None:
    with suppress(ConnectionError), connection.makefile("rwb") as stream:
        while descriptors := socket.recv_fds(connection, 1, 1)[1]:
            with os.fdopen(descriptors[0], "rb") as file:
                _answer(file, stream)
            stream.flush()


def _answer(file: BinaryIO, stream: BufferedRWPair) -> None:
    try:
        table = read_table(file, *_REQUEST.validate_json(stream.readline()))
    except ProblemError as error:
        stream.write(_ANSWER.dump_json(error.problem()) + b"\n")
        return
    stream.write(_ANSWER.dump_json(contents_of(table)) + b"\n")
    for first_row, end_row, parquet in chunks_of(table.grid):
        stream.write(f"{first_row} {end_row} {len(parquet)}\n".encode())
        stream.write(parquet)


if __name__ == "__main__":
    os.nice(5)
    _serve(socket.socket(fileno=sys.stdin.fileno()))

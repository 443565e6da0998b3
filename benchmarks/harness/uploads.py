"""Sending a file to a real server, and watching its memory meanwhile."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import psutil

from tests.service.processes import Server


def upload(server: Server, path: Path) -> Any:
    with path.open("rb") as file:
        body = iter(lambda: file.read(2**20), b"")
        return server.client.post("/v1/datasets", content=body).raise_for_status().json()


@contextmanager
def watching_memory(
    server: Server, size: Callable[[psutil.Process], int], seconds: float
) -> Iterator[list[list[int]]]:
    """Every so many seconds, the `size` of the server and then of each process under it."""
    samples: list[list[int]] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(seconds):
            with suppress(psutil.Error):
                processes = [psutil.Process(server.process.pid), *server.descendants()]
                samples.append(list(map(size, processes)))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()

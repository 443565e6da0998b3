"""Sending a file to a real server, and watching its memory meanwhile."""

import threading
from collections.abc import Iterator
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
def watching_memory(server: Server) -> Iterator[list[list[int]]]:
    """Ten times a second, the resident bytes of the server and then of each process under it."""
    samples: list[list[int]] = []
    done = threading.Event()

    def watch() -> None:
        while not done.wait(0.1):
            with suppress(psutil.Error):
                processes = [psutil.Process(server.process.pid), *server.descendants()]
                samples.append([process.memory_info().rss for process in processes])

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield samples
    finally:
        done.set()
        watcher.join()

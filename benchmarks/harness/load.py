"""Servers on one core, and wrk on another to load them."""

import os
import re
import statistics
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeVar

import httpx

from benchmarks.harness.peers import PEERS
from tests.service.processes import eventually, free_port

K = TypeVar("K")

SECONDS, CONNECTIONS = 1, 8
_SCRIPT = """
local requests, sent = {}, 0
function init(files)
  for at = 1, #files do
    local file = io.open(files[at], "rb")
    requests[at] = wrk.format("POST", nil, nil, file:read("*a"))
    file:close()
  end
end
function request()
  sent = sent + 1
  return requests[sent % #requests + 1]
end
"""


@dataclass(frozen=True)
class Case:
    """Its `bodies` are sent in turn."""

    url: str
    bodies: Sequence[bytes]
    headers: dict[str, str] = field(default_factory=lambda: {"Content-Type": "application/json"})
    connections: int = CONNECTIONS

    def first_answer(self) -> httpx.Response:
        """As soon as the server is up."""

        def ask() -> httpx.Response | None:
            with suppress(httpx.HTTPError), httpx.Client(trust_env=False) as client:
                answer = client.post(self.url, content=self.bodies[0], headers=self.headers)
                return answer.raise_for_status()
            return None

        answer: httpx.Response = eventually(ask, 300, interval=0.5)
        return answer

    def rate(self) -> float:
        with tempfile.TemporaryDirectory() as folder:
            files = {f"body{at}": body for at, body in enumerate(self.bodies)}
            for name, content in {**files, "post.lua": _SCRIPT.encode()}.items():
                Path(folder, name).write_bytes(content)
            headers = [f"-H{name}: {value}" for name, value in self.headers.items()]
            load = ["-t1", f"-c{self.connections}", f"-d{SECONDS}s", "-spost.lua"]
            command = ["wrk", *load, *headers, self.url, "--", *files]
            report = subprocess.check_output(command, cwd=folder, text=True)
        rate = re.search(r"Requests/sec:\s*(\S+)", report)
        if rate is None or "Non-2xx" in report or "Socket errors" in report:
            raise RuntimeError(report)
        return float(rate[1])


def median_rates(cases: Mapping[K, Case], rounds: int) -> dict[K, float]:
    """Requests per second. The cases take turns, so that all meet the machine's slow spells."""
    with _on_core(1):
        rates = [{key: case.rate() for key, case in cases.items()} for _ in range(rounds)]
    return {key: statistics.median(one[key] for one in rates) for key in cases}


@contextmanager
def on_server_core() -> Iterator[None]:
    """Processes started meanwhile stay on it."""
    with _on_core(0):
        yield


@contextmanager
def on_client_core() -> Iterator[None]:
    with _on_core(1):
        yield


@contextmanager
def peer_server(python: Path, script: str, model: Path, *flags: str) -> Iterator[str]:
    """The URL of a peer's server, which may not be up yet."""
    ports = [str(free_port()) for _ in range(3)]
    command: list[str | Path] = [python, PEERS / script, model, *ports, *flags]
    folder = tempfile.mkdtemp(dir=model.parent)
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL) as process:
        try:
            yield f"http://127.0.0.1:{ports[0]}"
        finally:
            process.kill()


@contextmanager
def _on_core(position: int) -> Iterator[None]:
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {sorted(before)[position]})
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)

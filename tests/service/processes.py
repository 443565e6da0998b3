"""Real `netfit` processes on loopback. The benchmarks use these too, hence the annotations."""

import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from typing import Any, Self

import httpx
import psutil


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def eventually(check: Callable[[], Any], seconds: float = 90, interval: float = 0.05) -> Any:
    """The first true value that `check` returns."""
    deadline = time.monotonic() + seconds
    while not (value := check()):
        assert time.monotonic() < deadline, f"Still false after {seconds} s"
        time.sleep(interval)
    return value


class Netfit:
    """One `netfit` command, in a process group of its own. Keywords are settings.

    `under` is a command that runs it, as `env` does.
    """

    def __init__(self, *arguments: str, under: Sequence[str] = (), **settings: Any) -> None:
        self._command = [*under, sys.executable, "-m", "netfit_service", *arguments]
        self._log = tempfile.TemporaryFile("a+")  # noqa: SIM115
        self.settings = settings
        self.start()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill_all()
        if "PYTEST_VERSION" in os.environ:
            print(self.log())  # pytest shows it when a test fails.
        self._log.close()

    def start(self) -> None:
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("NETFIT_")}
        # An installed package has its bytecode. Without it, each process compiles netfit anew.
        inherited.pop("PYTHONDONTWRITEBYTECODE", None)
        variables = {f"NETFIT_{name.upper()}": str(value) for name, value in self.settings.items()}
        self.process = subprocess.Popen(
            self._command,
            env=inherited | variables,
            stdin=subprocess.DEVNULL,
            stdout=self._log,
            stderr=self._log,
            start_new_session=True,
        )

    def stop(self) -> int:
        """Send SIGTERM, and return the exit status."""
        self.process.terminate()
        return self.process.wait(60)

    def kill_all(self) -> None:
        if self.process.returncode is None:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()

    def descendants(self) -> list[psutil.Process]:
        return psutil.Process(self.process.pid).children(recursive=True)

    def forked(self, role: str) -> list[psutil.Process]:
        """Return the living processes in this `role` that its own fork server has made."""
        found = []
        for fork_server in psutil.Process(self.process.pid).children():
            for child in fork_server.children():
                with contextlib.suppress(psutil.NoSuchProcess):
                    if child.name() == f"netfit-{role}" and child.status() != psutil.STATUS_ZOMBIE:
                        found.append(child)
        return found

    def log(self) -> str:
        self._log.seek(0)
        return self._log.read()


class Server(Netfit):
    """`netfit serve`, with an HTTP client for it."""

    def __init__(self, database_url: str, *, wait: bool = True, **settings: Any) -> None:
        port = free_port()
        self.database_url = database_url
        self.url = f"http://127.0.0.1:{port}"
        self.client = httpx.Client(base_url=self.url, timeout=90, trust_env=False)
        super().__init__("serve", database_url=database_url, port=port, **settings)
        with contextlib.ExitStack() as unless_ready:
            unless_ready.push(self)
            if wait:
                self.wait_until_ready()
            unless_ready.pop_all()

    def __exit__(self, *_: object) -> None:
        self.client.close()
        super().__exit__()

    def wait_until_ready(self) -> None:
        def is_ready() -> bool:
            assert self.process.poll() is None, self.log()
            with contextlib.suppress(httpx.TransportError):
                return self.client.get("/readyz").is_success
            return False

        eventually(is_ready, 180)

    def restart(self) -> None:
        if self.process.poll() is None:
            self.stop()
        self.start()
        self.wait_until_ready()

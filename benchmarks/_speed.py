"""What the speed benchmarks share: six tables, a history, and a peer to ask."""

import json
import os
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from benchmarks.harness.data import Table
from benchmarks.harness.peers import PEERS, peer_python
from netfit_engine import Iteration, Observer
from netfit_engine.common.arrays import Floats

SETS = ("yacht", "energy", "concrete", "kin8nm", "naval", "power_plant")
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

Ask = Callable[..., dict[str, Any]]


class History(Observer):
    def __init__(self) -> None:
        self.records: list[Iteration] = []

    def iteration(self, record: Iteration) -> None:
        self.records.append(record)


def as_arrays(training: Table, test: Table, target: str) -> dict[str, Floats]:
    """A split as the matrices and vectors that a peer takes."""
    inputs = [column for column in training if column != target]
    return {
        "x": np.column_stack([training[column] for column in inputs]),
        "y": training[target],
        "test_x": np.column_stack([test[column] for column in inputs]),
        "test_y": test[target],
    }


@contextmanager
def peer(script: str, environment: str = "learners") -> Iterator[Ask]:
    """A warm peer on one thread. It answers each request while we wait, so turns alternate."""
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(
            [peer_python(environment), PEERS / script],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
            env=os.environ | ONE_THREAD,
        ) as process,
    ):

        def ask(arrays: dict[str, Floats], **request: Any) -> dict[str, Any]:
            assert process.stdin is not None
            assert process.stdout is not None
            path = Path(folder) / "arrays.npz"
            np.savez(path, allow_pickle=False, **arrays)
            print(json.dumps({"path": str(path), **request}), file=process.stdin, flush=True)
            answer: dict[str, Any] = json.loads(process.stdout.readline())
            return answer

        yield ask

"""How long a large CSV takes to store and how much memory, beside Polars alone."""

import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from benchmarks.harness.page import table
from benchmarks.harness.uploads import upload, watching_memory
from tests.service.processes import Server, eventually

MEGABYTE = 10**6
BLOCK_ROWS = 50_000
LINE = {
    "format_version": 1,
    "features": [{"name": "x"}],
    "targets": [{"name": "y"}],
    "members": [
        {
            "network": {
                "type": "mlp",
                "layers": [{"weights": [[2]], "biases": [1], "activation": "tanh"}],
            }
        }
    ],
}
Block = Callable[[np.random.Generator, int], pl.DataFrame]


def measure() -> str:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Server(f"sqlite:///{folder / 'netfit.db'}", slots=0) as server:
            numbers = _write(folder / "numbers.csv", _numbers, 100)
            mixed = _write(folder / "mixed.csv", _mixed, 100)
            rows = [
                _row("numbers", server, numbers, 3, {}),
                _row("mixed", server, mixed, 1, {"null_values": "NA", "try_parse_dates": True}),
            ]
            idle, busy = _prediction_times(server, numbers)
            rows.append(_row("numbers", server, _tenfold(numbers), 1, None))
    header = ["File", "Rows", "Polars", "netfit", "Ratio", "Seconds per GB", "Peak memory per byte"]
    return f"""## Uploads

A CSV is posted over loopback to a server on SQLite, and timed until the 201: by then it is typed
from all its rows, described and committed. The peer is `polars.read_csv` and `write_parquet` on the
same file, already imported. The two take turns on an idle server; the first row is the median of
three runs, and the others are one run each. `numbers` has eleven numeric columns and a label; the
large file is the same rows ten times, and shows growth alone. `mixed` has an identifier, a
timestamp, quoted labels, and numbers of which 1% are `NA`, with CRLF line ends; Polars is told of
`NA` and parses the dates. Memory is the peak of the process that reads the file, over its size.

{table(header, rows)}

During a further upload of the first file, one-row predictions sent one after another took
{busy}. On the idle server they took {idle}.
"""


def _numbers(random: np.random.Generator, first: int) -> pl.DataFrame:
    columns = {f"x{index}": random.normal(size=BLOCK_ROWS).round(6) for index in range(10)}
    return pl.DataFrame(columns).with_columns(
        count=random.integers(0, 1000, BLOCK_ROWS),
        site=random.choice(["north", "south", "east"], BLOCK_ROWS),
    )


def _mixed(random: np.random.Generator, first: int) -> pl.DataFrame:
    index = np.arange(first, first + BLOCK_ROWS)
    values = random.normal(size=(BLOCK_ROWS, 6)).round(5)
    values[random.random(values.shape) < 0.01] = np.nan
    labels = {
        "id": index,
        "time": np.datetime64("2020-01-01", "us") + index * np.timedelta64(61, "s"),
        "site": random.choice(["Leeds, north", "Bath", "Isle of Wight"], BLOCK_ROWS),
    }
    return pl.DataFrame(labels).hstack(pl.DataFrame(values).fill_nan(None))


def _write(path: Path, block: Block, megabytes: int) -> Path:
    random, first = np.random.default_rng(0), 0
    with path.open("wb") as file:
        while path.stat().st_size < megabytes * MEGABYTE:
            block(random, first).write_csv(
                file,
                include_header=first == 0,
                null_value="NA",
                datetime_format="%Y-%m-%d %H:%M:%S",
                line_terminator="\r\n" if block is _mixed else "\n",
            )
            file.flush()
            first += BLOCK_ROWS
    return path


def _tenfold(path: Path) -> Path:
    header, body = path.read_bytes().split(b"\n", 1)
    with (large := path.with_name("large.csv")).open("wb") as file:
        file.writelines([header, b"\n", *[body] * 10])
    return large


def _row(
    label: str, server: Server, path: Path, repeats: int, peer_options: dict[str, Any] | None
) -> list[str]:
    size = path.stat().st_size
    theirs, ours, peaks = [], [], [0]
    for _ in range(repeats):
        _wait_until_idle(server)
        if peer_options is not None:
            start = time.perf_counter()
            pl.read_csv(path, **peer_options).write_parquet(path.with_suffix(".parquet"))
            theirs.append(time.perf_counter() - start)
        with watching_memory(server, lambda one: one.memory_info().rss, 0.1) as samples:
            start = time.perf_counter()
            dataset = upload(server, path)
            ours.append(time.perf_counter() - start)
        peaks += [size for _, *children in samples for size in children]
    own, peer = statistics.median(ours), statistics.median(theirs) if theirs else None
    row = [
        f"{label}, {size / MEGABYTE:,.0f} MB",
        f"{dataset['rows']:,}",
        f"{peer:.2f} s" if peer else "",
        f"{own:.2f} s",
        f"{own / peer:.1f}×" if peer else "",
        f"{own / size * 1e9:.1f}",
        f"{max(peaks) / size:.1f}",
    ]
    print(*row, sep=" | ", file=sys.stderr)
    return row


def _prediction_times(server: Server, path: Path) -> tuple[str, str]:
    """How long predictions take on the idle server, and while it takes in the file."""
    server.client.post("/v1/models/import?name=line", json=LINE).raise_for_status()

    def predict_until(work: Future[Any]) -> str:
        times = []
        while not work.done():
            start = time.perf_counter()
            answer = server.client.post("/v1/models/line/predict", json={"instances": [[1.0]]})
            times.append(1000 * (time.perf_counter() - start))
            answer.raise_for_status()
        work.result()
        median, tail = np.percentile(times, [50, 99])
        return f"{median:.1f} ms (median), {tail:.1f} (99th percentile) and {max(times):.0f} (most)"

    _wait_until_idle(server)
    with ThreadPoolExecutor() as pool:
        idle = predict_until(pool.submit(time.sleep, 1))
        return idle, predict_until(pool.submit(upload, server, path))


def _wait_until_idle(server: Server) -> None:
    """The server starts a reading process ahead of each upload, which must not slow the peer."""
    eventually(lambda: not any(child.cpu_percent(0.2) for child in server.descendants()))

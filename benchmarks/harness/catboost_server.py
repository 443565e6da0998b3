"""CatBoost behind bare routes, which is the peer of netfit's own routes."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson
import polars as pl

from benchmarks.harness.everyday_tables import EverydaySplit
from benchmarks.harness.load import Case, peer_server
from benchmarks.harness.peers import peer_python


@contextmanager
def catboost_server(split: EverydaySplit, folder: Path) -> Iterator[str]:
    """Yield the URL of a server whose model has learned the training rows."""
    split.training.write_csv(rows := folder / "training.csv")
    facts = {
        "path": str(rows),
        "target": split.target,
        "categorical": split.categorical,
        "classifies": bool(split.classes),
    }
    (table := folder / "table.json").write_bytes(orjson.dumps(facts))
    with peer_server(peer_python("learners"), "catboost_route.py", table) as url:
        Case(f"{url}/predict", one_row_bodies(for_catboost(split, 1))).first_answer()
        yield url


def for_catboost(split: EverydaySplit, count: int) -> pl.DataFrame:
    """Return the first test rows with their labels as text, since CatBoost takes no missing one."""
    labels = pl.col(split.categorical).cast(pl.String).fill_null("")
    return split.test_inputs.head(count).with_columns(labels)


def one_row_bodies(inputs: pl.DataFrame) -> list[bytes]:
    return [orjson.dumps({"instances": [row]}) for row in inputs.rows()]

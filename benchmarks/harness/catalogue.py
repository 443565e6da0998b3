"""Every public table that can be trained on: its file, its target and how to read it."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.harness.data import CLASSES, TARGETS, data_folder

# These folders have no index, so their targets are listed here.
_TABULAR_TARGETS = TARGETS | CLASSES | {"auto_mpg": "mpg"}
_RAW_TARGETS = {
    "AirQualityUCI.csv": "C6H6(GT)",
    "Algerian_forest_fires_dataset_UPDATE.csv": "Classes",
    "API_SP.POP.TOTL_DS2_en_csv_v2.csv": "2015",
    "auto-mpg.data": "c1",
    "credit-g.arff": "class",
    "ENB2012_data.xlsx": "Y1",
    "GLB.Ts+dSST.csv": "Dec",
    "Heart.csv": "AHD",
    "SeoulBikeData.csv": "Rented Bike Count",
    "winequality-white.csv": "quality",
}
_RAW_OPTIONS: dict[str, dict[str, Any]] = {
    "AirQualityUCI.csv": {"missing": "-200"},
    # The file stacks two tables, and the second has a malformed line. This reads the first.
    "Algerian_forest_fires_dataset_UPDATE.csv": {"skip_footer": 124},
    "GLB.Ts+dSST.csv": {"missing": "***"},
}
_INDEXED = {"everyday": ".csv", "tuning": ".csv.gz", "holdout": ".csv.gz"}


@dataclass(frozen=True)
class PublicTable:
    """`options` are those that its upload needs, and `facts` its entry in its folder's index."""

    path: Path
    name: str
    target: str
    options: dict[str, Any] = field(default_factory=dict)
    facts: dict[str, Any] = field(default_factory=dict)

    @property
    def folder(self) -> str:
        return self.path.parent.name

    @property
    def kind(self) -> str:
        return str(self.facts.get("kind", "general"))


def public_tables(wanted: Sequence[str] | None = None) -> list[PublicTable]:
    """Return the tables that `wanted` selects, in its order, or else all of them.

    An entry is a table's name, a folder such as `tuning`, or a kind such as `tuning/general`.
    """
    tables = [table for folder in ("tabular", *_INDEXED, "raw") for table in _tables_in(folder)]
    if wanted is None:
        return tables
    chosen: dict[Path, PublicTable] = {}
    for entry in wanted:
        matches = [t for t in tables if entry in (t.name, t.folder, f"{t.folder}/{t.kind}")]
        if not matches:
            names = ", ".join(table.name for table in tables)
            raise SystemExit(f"There is no table or group {entry}. The tables are {names}.")
        chosen |= {table.path: table for table in matches}
    return list(chosen.values())


def _tables_in(name: str) -> Iterator[PublicTable]:
    folder = data_folder() / name
    if name in _INDEXED:
        for table, facts in json.loads((folder / "index.json").read_text()).items():
            path = folder / f"{table}{_INDEXED[name]}"
            yield PublicTable(path, table, facts["target"], facts=facts)
        return
    for path in sorted(path for path in folder.glob("*") if path.suffix != ".json"):
        table, targets = (
            (path.name, _RAW_TARGETS) if name == "raw" else (path.stem, _TABULAR_TARGETS)
        )
        if table not in targets:
            raise SystemExit(
                f"Give {name}/{path.name} a target in benchmarks/harness/catalogue.py."
            )
        yield PublicTable(path, table, targets[table], _RAW_OPTIONS.get(table, {}))

"""Every public table through a real server with the default job: does each step work?"""

import sys
from collections.abc import Sequence

from benchmarks._round_trip import TOLERANCE, Outcome, round_trip
from benchmarks.harness.catalogue import PublicTable, public_tables
from benchmarks.harness.page import FailedBenchmarkError, table
from benchmarks.harness.service import Service, on_each_core

METHOD = f"""## Every public table through the service

Each file is uploaded as it is stored to `netfit serve`, with one slot and one thread. A file of
`raw/` gets the upload options that it needs. The job names only the dataset, the target and the
model's name. The model then predicts all rows from the file, all rows from JSON with each cell
spelt as in the file, and the first row alone. It is exported as JSON and imported under another
name, and the import predicts the file again.

A table passes if every step succeeds, and all these predictions are finite and agree to within
{TOLERANCE:g} of the largest. Accuracy is not scored."""


def measure(tables: Sequence[str] | None = None) -> str:
    """`tables` are names or groups, as `public_tables` takes them. The default is all."""
    outcomes = on_each_core(_run, public_tables(tables))
    parts = [METHOD, _counts(outcomes), _failures(outcomes)]
    section = "\n\n".join(filter(None, parts))
    if any(outcome.failures for outcome in outcomes):
        raise FailedBenchmarkError(section)
    return section


def _run(service: Service, public: PublicTable) -> Outcome:
    outcome = round_trip(service.client, public)
    details = "".join(f"\n  {one.step}: {one.code}: {one.detail}" for one in outcome.failures)
    print(f"{_name(outcome)}: {_verdict(outcome).lower()}{details}", file=sys.stderr, flush=True)
    return outcome


def _name(outcome: Outcome) -> str:
    return f"{outcome.table.folder}/{outcome.table.name}"


def _verdict(outcome: Outcome) -> str:
    return "Failed" if outcome.failures else "Passed"


def _counts(outcomes: Sequence[Outcome]) -> str:
    verdicts = ("Passed", "Failed")
    by_folder: dict[str, list[str]] = {}
    for outcome in outcomes:
        by_folder.setdefault(outcome.table.folder, []).append(_verdict(outcome))
    by_folder["All"] = list(map(_verdict, outcomes))
    rows = ([name, len(found), *map(found.count, verdicts)] for name, found in by_folder.items())
    return table(["Folder", "Tables", *verdicts], rows)


def _failures(outcomes: Sequence[Outcome]) -> str:
    rows = [
        [
            _name(outcome),
            one.step,
            f"`{one.code}`",
            " ".join(one.detail.split()).replace("|", r"\|"),
        ]
        for outcome in outcomes
        for one in outcome.failures
    ]
    return table(["Failed", "Step", "Code", "Message"], rows) if rows else ""

"""How a job shares its cores among the fits that can go on side by side."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from netfit_engine.common.forking import can_fork
from netfit_engine.families.base import Resources
from netfit_engine.optimize.branches import Branches
from netfit_engine.optimize.run import Run

# On fewer rows, what `each` is given would end before a process had started.
FEWEST_ROWS_TO_SHARE = 2000


@dataclass(frozen=True)
class Cores:
    """Up to so many `processes`, which share the threads of the `resources`."""

    resources: Resources
    processes: int = 1

    @classmethod
    def of(cls, resources: Resources, memory_bytes: int) -> "Cores":
        """Each process is counted as needing the `memory_bytes` of the whole job."""
        fitting = min(resources.threads, resources.memory_bytes // max(memory_bytes, 1))
        return cls(resources, max(fitting, 1) if can_fork() else 1)

    def shared_by(self, branches: int) -> "Cores":
        """What each of so many branches gets."""
        at_once = min(self.processes, branches)
        threads = self.resources.threads // at_once
        return Cores(replace(self.resources, threads=threads), self.processes // at_once)

    def each(self, works: Sequence[Callable[[], Any]], rows: int) -> list[Any]:
        """The results of short works on so many rows, which have no history and no checkpoints."""
        processes = self.processes if rows >= FEWEST_ROWS_TO_SHARE else 1
        with Branches(Run(), processes) as branches:
            added = [branches.add(partial(_without_run, work)) for work in works]
            return [branches.result(branch) for branch in added]


def _without_run(work: Callable[[], Any], run: Run) -> Any:
    return work()


ONE_CORE = Cores(Resources())

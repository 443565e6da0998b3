"""How a job shares its cores among the fits that can go on side by side."""

from dataclasses import dataclass, replace

from netfit_engine.common.forking import can_fork
from netfit_engine.families.base import Resources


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

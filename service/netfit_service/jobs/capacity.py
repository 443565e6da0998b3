"""How many jobs fit this machine, or the container on it, and what each may use."""

import math
import os
from dataclasses import dataclass
from pathlib import Path

import psutil

from netfit_service.settings import JobSettings

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")
_GIB = 2**30
# Memory reserved for the API, the worker and the system: the larger of this size and this share.
_RESERVED_BYTES, _RESERVED_SHARE = _GIB // 2, 0.2
_FULL_SHARE = 0.92


@dataclass(frozen=True)
class Capacity:
    """A worker's slots, and the threads and memory of each job.

    A job that starts while all other slots are free gets `lone_job_threads`.
    """

    slots: int
    job_threads: int
    lone_job_threads: int
    job_memory_bytes: int

    def __str__(self) -> str:
        memory = f"{self.job_memory_bytes / _GIB:.1f} GiB"
        return f"slots: {self.slots}, each with threads: {self.job_threads}, memory: {memory}"

    @classmethod
    def here(cls, settings: JobSettings) -> "Capacity":
        groups = control_groups(_CGROUPS, _MEMBERSHIP)
        return cls.of(settings, usable_cores(groups), usable_memory(groups))

    @classmethod
    def of(cls, settings: JobSettings, cores: int, memory: int) -> "Capacity":
        for_jobs = max(memory - max(_RESERVED_BYTES, int(_RESERVED_SHARE * memory)), memory // 4)
        # Two slots where possible, so that one long job does not hold up all the short ones.
        by_cores = cores // (settings.job_threads or (2 if cores >= 4 else 1))
        by_memory = for_jobs // (settings.job_memory or _GIB)
        slots = settings.slots or max(1, min(by_cores, by_memory))
        return cls(
            slots,
            settings.job_threads or max(1, cores // slots),
            settings.job_threads or cores,
            int(settings.job_memory or for_jobs // slots),
        )


@dataclass(frozen=True)
class Container:
    """The control groups in which Linux kills all processes together when memory runs out.

    Kubernetes sets up containers this way under cgroup v2. To survive there, a worker must kill the
    training process itself before memory runs out.
    """

    groups: list[Path]

    @classmethod
    def here(cls, root: Path = _CGROUPS, membership: Path = _MEMBERSHIP) -> "Container":
        groups = control_groups(root, membership)
        return cls([group for group in groups if _read(group / "memory.oom.group") == "1"])

    def is_nearly_full(self) -> bool:
        for group in self.groups:
            usage = dict(map(str.split, _read(group / "memory.stat").splitlines()))
            # The page cache is not counted, since Linux frees it before it kills anything.
            held = int(usage.get("anon", 0)) + int(usage.get("shmem", 0))
            if held > _FULL_SHARE * usable_memory([group]):
                return True
        return False


def control_groups(root: Path, membership: Path) -> list[Path]:
    """Return the folders of this process's control groups and of their ancestors.

    The limits of all of them apply to the process.
    """
    folders = []
    for line in _read(membership).splitlines():
        _, controllers, name = line.split(":", 2)
        group = Path(name.lstrip("/"))
        folders += [root / controllers / folder for folder in (group, *group.parents)]
    return folders


def usable_cores(groups: list[Path]) -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    limits = [cores or 1]
    for group in groups:
        quota, period = _read(group / "cpu.max").split() or (
            _read(group / "cpu.cfs_quota_us"),
            _read(group / "cpu.cfs_period_us"),
        )
        if quota.isdigit():
            limits.append(math.ceil(int(quota) / int(period)))
    return min(limits)


def usable_memory(groups: list[Path]) -> int:
    files = [group / name for group in groups for name in ("memory.max", "memory.limit_in_bytes")]
    limits = [int(text) for text in map(_read, files) if text.isdigit()]
    return min([psutil.virtual_memory().total, *limits])


def _read(path: Path) -> str:
    try:
        return path.read_text().strip()
    except OSError:
        return ""

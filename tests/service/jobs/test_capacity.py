import pytest

from netfit_service.jobs.capacity import Capacity, control_groups, usable_cores, usable_memory
from netfit_service.settings import JobSettings

GIB = 2**30


@pytest.mark.parametrize(
    ("settings", "cores", "memory", "slots", "threads"),
    [
        ({}, 1, 8 * GIB, 1, 1),
        ({}, 2, 8 * GIB, 2, 1),
        ({}, 16, 64 * GIB, 8, 2),
        ({}, 16, 3 * GIB, 2, 8),
        ({}, 16, GIB // 2, 1, 16),
        ({"slots": 4}, 16, 64 * GIB, 4, 4),
        ({"job_threads": 8}, 16, 64 * GIB, 2, 8),
        ({"job_memory": "20GiB"}, 16, 64 * GIB, 2, 8),
    ],
)
def test_slots_and_threads_fit_the_cores_and_the_memory(settings, cores, memory, slots, threads):
    capacity = Capacity.of(JobSettings(**settings), cores, memory)
    assert (capacity.slots, capacity.job_threads) == (slots, threads)
    assert 0 < capacity.slots * capacity.job_memory_bytes < memory


@pytest.mark.parametrize(
    "files",
    [
        {
            "membership": "0::/pod/app",
            "pod/app/memory.max": "max",
            "pod/app/cpu.max": "max 100000",
            "pod/memory.max": "123456789",
            "pod/cpu.max": "50000 100000",
        },
        {
            "membership": "5:memory:/docker/1\n3:cpu,cpuacct:/docker/1",
            "memory/memory.limit_in_bytes": "123456789",
            "cpu,cpuacct/cpu.cfs_quota_us": "100000",
            "cpu,cpuacct/cpu.cfs_period_us": "100000",
        },
    ],
    ids=["version 2", "version 1"],
)
def test_a_containers_limits_are_found(files, tmp_path):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    groups = control_groups(tmp_path, tmp_path / "membership")
    assert (usable_cores(groups), usable_memory(groups)) == (1, 123456789)

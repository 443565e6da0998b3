import os
import signal
import time
from contextlib import closing

import pytest

from netfit_service.processes import Returned
from netfit_service.settings import Settings
from netfit_service.worker.parent.slots import CrashError, Slot
from tests.service.processes import eventually


class Hoard:
    def run(self, context):
        hoard = b"x" * 200 * 2**20
        time.sleep(100)
        return len(hoard)


class AskTooMuch:
    def run(self, context):
        return bytes(2**60)


class Terminate:
    def run(self, context):
        os.kill(os.getpid(), signal.SIGUSR1)


class TellPid:
    def run(self, context):
        return os.getpid()


@pytest.fixture(scope="module")
def slot():
    with closing(Slot(Settings(job_niceness=0), memory_bytes=150 * 2**20)) as opened:
        yield opened


def outcome(slot, task):
    slot.begin(task)
    return eventually(lambda: slot.check_memory() or slot.receive(0.05))


@pytest.mark.parametrize(
    ("task", "code", "words"),
    [
        (Hoard(), "out_of_memory", "over 150 MiB"),
        (AskTooMuch(), "out_of_memory", "ran out of memory"),
        (Terminate(), "process_died", f"signal {signal.SIGUSR1:d}"),
    ],
)
def test_a_death_is_told_with_its_cause(slot, task, code, words):
    with pytest.raises(CrashError, match=words) as death:
        outcome(slot, task)
    assert death.value.cause.code == code


def test_a_process_serves_one_task_after_another(slot):
    first = outcome(slot, TellPid())
    slot.reset()
    assert outcome(slot, TellPid()) == first != Returned(os.getpid())

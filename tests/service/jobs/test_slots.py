import os
import signal
import threading
import time
from contextlib import closing

import pytest

from netfit_service.db import utc_now
from netfit_service.jobs import lifecycle
from netfit_service.jobs.orm import JobRow
from netfit_service.processes.tasks import Returned
from netfit_service.settings import Settings
from netfit_service.worker.parent.attempt import Attempt
from netfit_service.worker.parent.slots import CrashError, Slot
from netfit_service.worker.parent.task_runner import TaskRunner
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


class Count:
    """A kind of job that trains nothing, and is its own result."""

    def run(self, context):
        self.total = sum(range(5))
        return self

    def prepared(self, database, job_id):
        return self

    def store(self, session, job):
        job.result = {"total": self.total}
        lifecycle.end(session, job, "succeeded")


@pytest.fixture(scope="module")
def slot():
    with closing(Slot(Settings(job_niceness=0), memory_bytes=150 * 2**20)) as opened:
        yield opened


def outcome(slot, task):
    slot.prepare()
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


def test_any_task_whose_result_stores_itself_runs_as_a_job(slot, database):
    names = dict.fromkeys(("id", "dataset_id", "name", "workflow_id"), "any")
    specs = {"request": {}, "planned_spec": {"model": {"type": "mlp"}}, "spec": {}, "warnings": []}
    with database.writing() as session:
        session.add(JobRow(status="queued", created_at=utc_now(), **names, **specs))
    slot.prepare()
    slot.begin(Count())
    attempt = Attempt.start(database, "any", "worker", has_all_cores=False)
    assert TaskRunner(attempt, slot, threading.Event()).run()
    with database.reading() as session:
        job = session.get(JobRow, "any")
        assert (job.status, job.result) == ("succeeded", {"total": 10})

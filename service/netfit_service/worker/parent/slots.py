"""A slot is a worker's capacity for one job: a training process, kept ready."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import psutil

from netfit_service.db import UNAVAILABLE, log_outage
from netfit_service.jobs.capacity import Container
from netfit_service.jobs.schemas import JobError
from netfit_service.processes.forks import UNINSPECTABLE
from netfit_service.processes.tasks import ChildProcess, ProcessDiedError, Returned, Task
from netfit_service.settings import Settings
from netfit_service.worker.child.context import Guarded, TaskContext
from netfit_service.worker.messages import Update

# How often progress is written, and a cancel or a stop is noticed.
_TICK_SECONDS = 0.2
_SMALLER = "Use a smaller network, fewer rows or the optimizer lbfgs, or raise NETFIT_JOB_MEMORY."


class CrashError(Exception):
    """The training process died, or was killed for its memory."""

    def __init__(self, code: str, detail: str) -> None:
        super().__init__(detail)
        self.cause = JobError(code=code, detail=detail)


class WorkerStopping(BaseException):
    """The worker is stopping.

    This is not an Exception, so DBOS records no outcome and the workflow stays in the queue.
    """


class Slot(ChildProcess):
    def __init__(self, settings: Settings, memory_bytes: int) -> None:
        self._memory_bytes, self._container = memory_bytes, Container.here()
        super().__init__(settings.job_niceness, partial(TaskContext.open, settings))

    def begin(self, task: Task) -> None:
        super().begin(Guarded(task))

    def follow(
        self,
        stopping: threading.Event,
        on_tick: Callable[[], None],
        on_message: Callable[[Update], None] = lambda _: None,
    ) -> Returned | None:
        """Wait for the task's result. Return None if the worker is told to stop first."""
        while not stopping.is_set():
            if returned := self.listen(_TICK_SECONDS, on_message):
                return returned
            self.check_memory()
            # The task goes on through an outage, and what it reports is written afterwards.
            try:
                on_tick()
            except UNAVAILABLE as error:
                log_outage(error)
                stopping.wait(1)
        return None

    def listen(self, seconds: float, on_message: Callable[[Update], None]) -> Returned | None:
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0:
            if isinstance(message := self.receive(left), Returned):
                return message
            if message is not None:
                on_message(message)
        return None

    def check_memory(self) -> None:
        left, helpers = self._memory_bytes - self.memory_growth(), self._helpers()
        with suppress(*UNINSPECTABLE):
            if sum(helper.memory_full_info().uss for helper in helpers) > left:
                _kill(helpers)  # The job goes on with one fit at a time.
        if self._container.is_nearly_full():
            self.close()
            raise _system_out_of_memory()
        if left < 0:
            self.kill()
            limit = f"{self._memory_bytes / 2**20:,.0f} MiB"
            raise CrashError("out_of_memory", f"Training needed over {limit}. {_SMALLER}")

    def close(self) -> None:
        # The helpers would exit by themselves, but not in the middle of a long factorisation.
        _kill(self._helpers())
        super().close()

    def _helpers(self) -> list[psutil.Process]:
        """Return the child processes in which the engine trains members and folds."""
        with suppress(*UNINSPECTABLE):
            if self._child is not None:
                return self._child.process.children(recursive=True)
        return []

    def _cause_of_death(self) -> Exception:
        death = super()._cause_of_death()
        if isinstance(death, ProcessDiedError) and death.is_out_of_memory:
            return _system_out_of_memory()
        return CrashError("process_died", f"The training process ended with {death}.")


def _system_out_of_memory() -> CrashError:
    detail = "The system ran out of memory; fewer --slots leave each job more."
    return CrashError("out_of_memory", f"{detail} {_SMALLER}")


def _kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(*UNINSPECTABLE):
            process.kill()

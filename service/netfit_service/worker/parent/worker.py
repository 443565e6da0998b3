"""A worker takes a queued job for each of its slots, and recovers the jobs of dead workers."""

import contextlib
import logging
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from queue import LifoQueue

from dbos import DBOS, DBOSConfig, WorkflowSerializationFormat
from threadpoolctl import threadpool_limits

from netfit_engine import Resources
from netfit_service.db import UNAVAILABLE, Database, log_outage, retry, utc_now
from netfit_service.db.dbos_private import listen_to_queue
from netfit_service.errors import StartupError
from netfit_service.jobs import queue
from netfit_service.jobs.capacity import Capacity
from netfit_service.jobs.orm import WorkerRow
from netfit_service.jobs.workers import forget_worker, renew_lease
from netfit_service.logs import about_job
from netfit_service.processes.forks import ProcessStartError
from netfit_service.settings import Settings
from netfit_service.worker.child.training import TakeTrial, TrainJob
from netfit_service.worker.parent import recovery
from netfit_service.worker.parent.attempt import Attempt
from netfit_service.worker.parent.claim import Claim
from netfit_service.worker.parent.slots import Slot, WorkerStopping
from netfit_service.worker.parent.task_runner import SupersededError, TaskRunner

logger = logging.getLogger(__name__)

_BEATS_PER_LEASE = 5
_SECONDS_TO_RECORD = 0.01


class Worker:
    def __init__(
        self, worker_id: str, settings: Settings, database: Database, stopping: threading.Event
    ) -> None:
        self._id = worker_id
        self._settings = settings
        self._database = database
        self._stopping = stopping
        self._capacity = Capacity.here(settings)
        self._free_slots: LifoQueue[Slot] = LifoQueue()
        self._claimed = recovery.ClaimedWorkflows(worker_id, settings.worker_timeout_seconds)
        self._beat_seconds = settings.worker_timeout_seconds / _BEATS_PER_LEASE
        self._last_beat = self._recovery_paused_until = 0.0
        self._failure: ProcessStartError | None = None
        self._row = WorkerRow(
            id=worker_id,
            host=socket.gethostname(),
            pid=os.getpid(),
            version=version("netfit"),
            started_at=utc_now(),
            slots=self._capacity.slots,
            job_threads=self._capacity.lone_job_threads,
            job_memory_bytes=self._capacity.job_memory_bytes,
        )

    def run(self) -> None:
        """Work until `stopping` is set, and then hand back the jobs under way."""
        for _ in range(self._capacity.slots):
            slot = Slot(self._settings, self._capacity.job_memory_bytes)
            slot.reset()
            self._free_slots.put(slot)
        try:
            retry(self._renew_lease)
            self._launch_queue()
            logger.info("Worker %s is ready (%s).", self._id, self._capacity)
            # DBOS can sleep for a minute after an outage, which must not hold up the lease.
            threading.Thread(target=self._keep_recovering, daemon=True).start()
            self._keep_lease()
        finally:
            self._stop()
        if self._failure is not None:
            raise StartupError(f"The worker has left its jobs to others. {self._failure}")

    def _stop(self) -> None:
        """Shut down, even after a failure. A lingering worker would look alive and not restart."""
        self._stopping.set()
        DBOS.destroy()
        for _ in range(self._capacity.slots):
            self._free_slots.get().close()
        with contextlib.suppress(*UNAVAILABLE):
            forget_worker(self._database, self._id)

    def _launch_queue(self) -> None:
        dbos = DBOS(
            config=DBOSConfig(
                name=queue.APPLICATION,
                application_version=queue.APPLICATION_VERSION,
                executor_id=self._id,
                system_database_engine=self._database.new_engine(self._capacity.slots + 4),
                # LISTEN needs a session, and our workflows get no messages.
                use_listen_notify=False,
                run_migrations=False,
                log_level="WARNING",
            )
        )

        self._register(queue.JOB_WORKFLOW, self._run_job)
        self._register(queue.OFFER_WORKFLOW, self._take_offer)
        listen_to_queue(dbos, queue.QUEUE, self._capacity.slots, self._settings.queue_poll_seconds)
        DBOS.launch()

    def _register(self, name: str, work: Callable[[str], None]) -> None:
        def workflow(job_id: str) -> None:
            with self._claimed.running(DBOS.workflow_id), about_job(job_id):
                work(job_id)
            # Ask for more work only once DBOS has recorded this return, and so sees a free slot.
            threading.Timer(_SECONDS_TO_RECORD, self._look_for_work).start()

        # DBOS would count a restart for an upgrade as a failed attempt, so it gets no limit.
        # The job's own row counts crashes.
        DBOS.workflow(
            name=name,
            max_recovery_attempts=None,
            serialization_type=WorkflowSerializationFormat.PORTABLE,
        )(workflow)

    def _look_for_work(self) -> None:
        if not self._stopping.is_set():
            DBOS.wake_queue(queue.QUEUE)

    def _run_job(self, job_id: str) -> None:
        start, capacity = partial(Attempt.start, self._database, job_id, self._id), self._capacity
        with self._slot() as slot, contextlib.suppress(SupersededError):
            is_alone = self._free_slots.qsize() == capacity.slots - 1
            resources = self._resources(is_alone=is_alone)
            while attempt := retry(start, has_all_cores=resources.threads > capacity.job_threads):
                logger.info("Attempt %d at %s begins.", attempt.number, job_id)
                slot.begin(TrainJob(job_id, attempt.spec, resources))
                if TaskRunner(attempt, slot, self._stopping).run():
                    return
                self._prepare(slot)

    def _take_offer(self, job_id: str) -> None:
        start = partial(Claim.start, self._database, job_id, str(DBOS.workflow_id), self._id)
        with self._slot() as slot, contextlib.suppress(SupersededError):
            if claim := retry(start):
                resources = self._resources(is_alone=False)
                slot.begin(TakeTrial(job_id, claim.key, claim.spec, resources))
                TaskRunner(claim, slot, self._stopping).run()

    def _resources(self, *, is_alone: bool) -> Resources:
        capacity = self._capacity
        threads = capacity.lone_job_threads if is_alone else capacity.job_threads
        # BLAS rounds differently with another number of threads, so its number is fixed.
        threaded_blas = partial(threadpool_limits, capacity.job_threads)
        return Resources(threads, capacity.job_memory_bytes, threaded_blas)

    @contextlib.contextmanager
    def _slot(self) -> Iterator[Slot]:
        if self._stopping.is_set():
            raise WorkerStopping
        slot = self._free_slots.get()
        try:
            self._prepare(slot)
            yield slot
        finally:
            try:
                if not self._stopping.is_set():
                    slot.reset()
            finally:
                self._free_slots.put(slot)

    def _prepare(self, slot: Slot) -> None:
        """Wait for the slot's process. Stop the worker if none starts within a lease's length."""
        deadline = time.monotonic() + self._settings.worker_timeout_seconds
        while True:
            try:
                return slot.prepare()
            except ProcessStartError as error:
                logger.warning("%s", error)
                if time.monotonic() > deadline:
                    self._failure = error
                    self._stopping.set()
            if self._stopping.wait(self._beat_seconds):
                raise WorkerStopping

    def _keep_lease(self) -> None:
        while not self._stopping.wait(self._beat_seconds):
            try:
                self._renew_lease()
            except UNAVAILABLE as error:
                log_outage(error)

    def _renew_lease(self) -> None:
        lease = self._settings.worker_timeout_seconds
        renew_lease(self._database, self._row, lease)
        # After an outage, give the other workers time to renew their leases too.
        if self._last_beat and self._has_missed_beats():
            self._recovery_paused_until = time.monotonic() + lease
        self._last_beat = time.monotonic()

    def _has_missed_beats(self) -> bool:
        return time.monotonic() - self._last_beat > self._settings.worker_timeout_seconds / 2

    def _keep_recovering(self) -> None:
        while not self._stopping.is_set():
            try:
                if not self._has_missed_beats() and time.monotonic() >= self._recovery_paused_until:
                    recovery.take_back_from_dead_workers(self._database)
                self._claimed.cancel_dropped()
                recovery.clear_ended_workflows(self._database)
            except UNAVAILABLE as error:
                log_outage(error)
            except Exception:
                # While stopping, the error only means DBOS was shut down.
                if not self._stopping.is_set():
                    logger.exception("Looking for abandoned jobs failed, and will be tried again.")
            self._stopping.wait(self._beat_seconds)

"""Where a prediction runs: in a batch, or alone on the event loop, in a thread or in a process."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from io import BytesIO
from typing import TypeVar

from anyio import CapacityLimiter, to_thread

from netfit_engine import Forecaster
from netfit_service.ingest.formats.detection import is_packed
from netfit_service.models.loaded import LoadedModel
from netfit_service.routing.bodies import Body, SpooledBody
from netfit_service.routing.lanes import Lanes
from netfit_service.serving.batching import Batcher
from netfit_service.serving.task import PredictionTask, Reply

T = TypeVar("T")

# Past so many rows, the NumPy calls that a batch would save are little of the work.
_BATCH_ROWS = 64
# The event loop takes up to about 2 ms of work, and a thread up to 20 ms of holding the lock.
_LOOP_BYTES, _LOOP_VALUES, _LOOP_OPERATIONS = 2**18, 2**13, 2**21
# A thread cannot be stopped, so it gets about a second of arithmetic at most.
_THREAD_VALUES, _THREAD_OPERATIONS = 2**17, 2**31
_THREADS = 8
_LOOP_TEXT = 2**13


@dataclass(frozen=True)
class StoredRows:
    """A prediction whose rows are in the database. `load` is called once its turn has come."""

    load: Callable[[], PredictionTask]

    def run(self, threads: int) -> Reply:
        return self.load().run(threads)


Read = Callable[[bytes], PredictionTask | StoredRows]


def reads_quickly(loaded: LoadedModel, body: Body) -> bool:
    """Return False for much text or a forecast's history, which take long to read."""
    if isinstance(loaded.model, Forecaster):
        return False
    return not loaded.model.encoding.texts or (isinstance(body, bytes) and len(body) <= _LOOP_TEXT)


class Dispatcher:
    """A prediction that gets a process of its own spreads its rows over so many `cores`."""

    def __init__(self, lanes: Lanes, cores: int) -> None:
        self._lanes, self._batcher, self._cores = lanes, Batcher(), cores
        # They are its own, since those of other routes may all be waiting for the database.
        self._threads = CapacityLimiter(_THREADS)

    async def answer(self, read: Read, body: Body, *, quick: bool = True) -> Reply:
        """Read the body and answer it. A reader that is not `quick` gets at least a thread."""
        if isinstance(body, SpooledBody) or (not quick and is_packed(BytesIO(body))):
            work = partial(_read_and_answer, read, body, self._cores)
            return await self._lanes.batches.in_process(work)
        is_tiny = quick and len(body) <= _LOOP_BYTES
        task = read(body) if is_tiny else await self._in_thread(partial(read, body))
        if isinstance(task, StoredRows):
            return await self._lanes.batches.in_process(partial(task.run, self._cores))
        if task.values > _THREAD_VALUES or task.operations > _THREAD_OPERATIONS:
            is_few = len(task.cells) <= _BATCH_ROWS
            lane = self._lanes.calculations if is_few else self._lanes.batches
            return await lane.in_process(partial(task.run, self._cores))
        if task.values > _LOOP_VALUES or task.operations > _LOOP_OPERATIONS:
            return await self._in_thread(task.run)
        if len(task.cells) <= _BATCH_ROWS:
            await self._batcher.share(task)
        return task.run()

    async def _in_thread(self, work: Callable[[], T]) -> T:
        return await to_thread.run_sync(work, abandon_on_cancel=True, limiter=self._threads)


def _read_and_answer(read: Read, body: Body, threads: int) -> Reply:
    return read(bytes(body)).run(threads)

"""Where a prediction runs: in a batch, or alone on the event loop, in a thread or in a process."""

from collections.abc import Callable
from functools import partial

from netfit_service.routing.offload import THREAD_BYTES, Offloader
from netfit_service.serving.batching import Batcher
from netfit_service.serving.task import PredictionTask, Reply

# Past so many rows, the NumPy calls that a batch would save are little of the work.
_BATCH_ROWS = 64
# The event loop takes up to about 2 ms of work, and a thread up to 20 ms of holding the lock.
_LOOP_BYTES, _LOOP_VALUES, _LOOP_OPERATIONS = 2**18, 2**13, 2**21
# A thread cannot be stopped, so it gets about a second of arithmetic at most.
_THREAD_VALUES, _THREAD_OPERATIONS = 2**17, 2**31


class Dispatcher:
    def __init__(self, offloader: Offloader) -> None:
        self._offloader = offloader
        self._batcher = Batcher()

    async def answer(
        self, read: Callable[[], PredictionTask], size: int, *, quick: bool = True
    ) -> Reply:
        """Read a body of `size` bytes and answer it. A reader that is not `quick` gets a thread."""
        if size > THREAD_BYTES:
            return await self._offloader.in_process(partial(_read_and_answer, read))
        task = read() if quick and size <= _LOOP_BYTES else await self._offloader.in_thread(read)
        if task.values > _THREAD_VALUES or task.operations > _THREAD_OPERATIONS:
            return await self._offloader.in_process(task.run)
        if task.values > _LOOP_VALUES or task.operations > _LOOP_OPERATIONS:
            return await self._offloader.in_thread(task.run)
        if len(task.cells) <= _BATCH_ROWS:
            await self._batcher.share(task)
        return task.run()


def _read_and_answer(read: Callable[[], PredictionTask]) -> Reply:
    return read().run()

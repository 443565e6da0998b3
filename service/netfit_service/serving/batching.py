"""Requests that arrive together share one pass, since a few rows cost little more than one.

There is no timer. A batch holds the requests that the event loop has in hand already.
"""

import asyncio
from contextlib import suppress

from netfit_engine.host import Wanted
from netfit_service.serving.task import PredictionTask


class Batcher:
    def __init__(self) -> None:
        self._gathering: dict[tuple[str, Wanted], list[PredictionTask]] = {}

    async def share(self, task: PredictionTask) -> None:
        """Set `task.shared`, if others ask the same model for the same kind of answer."""
        key = task.loaded.id, task.options.wanted
        batch = self._gathering.setdefault(key, [])
        batch.append(task)
        await asyncio.sleep(0)
        if len(batch) > 1 and self._gathering.get(key) is batch:
            # Under load, those that came during that turn of the loop join too.
            await asyncio.sleep(0)
        # The first to wake predicts for all.
        if self._gathering.get(key) is batch:
            del self._gathering[key]
            if len(batch) > 1:
                _predict(batch, key[1])


def _predict(batch: list[PredictionTask], wanted: Wanted) -> None:
    # After a failure each predicts alone, so that an error reaches only the request that caused it.
    with suppress(Exception):
        parts = batch[0].loaded.model.predict_each([task.cells for task in batch], wanted)
        for task, part in zip(batch, parts, strict=True):
            task.shared = part

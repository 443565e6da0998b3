"""Lets concurrent requests share one forward pass, since a few rows cost little more than one.

There is no timer. A batch holds the requests that the event loop has already received.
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
            # Under load, yield once more, so requests that arrived meanwhile can join too.
            await asyncio.sleep(0)
        # The first request to resume predicts for the whole batch.
        if self._gathering.get(key) is batch:
            del self._gathering[key]
            if len(batch) > 1:
                _predict(batch, key[1])


def _predict(batch: list[PredictionTask], wanted: Wanted) -> None:
    # If the batch fails, each request predicts alone, so an error reaches only its own request.
    with suppress(Exception):
        parts = batch[0].loaded.model.predict_each([task.cells for task in batch], wanted)
        for task, part in zip(batch, parts, strict=True):
            task.shared = part

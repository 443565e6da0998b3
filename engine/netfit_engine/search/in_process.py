"""Runs a whole search in this process, one trial after another."""

import io
import time
from dataclasses import replace

import numpy as np

from netfit_engine.optimize.run import CHECKPOINT_VERSION, read_checkpoint
from netfit_engine.pipeline.observer import Observer
from netfit_engine.pipeline.result import Result
from netfit_engine.search.search import Search
from netfit_engine.search.trial import Outcome, Trial


def search_in_process(
    search: Search, observer: Observer, checkpoint: bytes | None, began: float
) -> Result:
    """`began` is when the work began, by `time.perf_counter`."""
    done: list[Outcome] = []
    if checkpoint is not None:
        saved = read_checkpoint(checkpoint)
        began -= float(saved["run/seconds"])
        done = [search.read_outcome(saved[name].tobytes()) for name in saved if "trial/" in name]
    budget, stopped = search.data.spec.stopping.max_seconds or 1.0, False

    def elapsed() -> float:
        return time.perf_counter() - began

    def should_stop() -> bool:
        nonlocal stopped
        stopped = stopped or observer.should_stop()
        return stopped

    while not (done and should_stop()):
        if not isinstance(trial := search.next_step(done, (), elapsed()), Trial):
            break
        done.append(search.run(trial, done, should_stop))
        if point := search.history_point(done, elapsed()):
            observer.iteration(point)
        observer.progress(min(1.0, elapsed() / budget))
        if observer.wants_checkpoint():
            observer.checkpoint(_checkpoint(done, elapsed()))
    result = search.result(done, elapsed(), stopped=stopped)
    return replace(result, seconds=elapsed())


def _checkpoint(done: list[Outcome], seconds: float) -> bytes:
    arrays = {f"trial/{one.trial.number}": np.frombuffer(one.to_bytes(), np.uint8) for one in done}
    clock = {"run/version": np.array(CHECKPOINT_VERSION), "run/seconds": np.array(seconds)}
    buffer = io.BytesIO()
    np.savez(buffer, allow_pickle=False, **arrays, **clock)
    return buffer.getvalue()

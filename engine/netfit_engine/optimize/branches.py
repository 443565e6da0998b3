"""Parts of a run that do not depend on each other, such as members and folds, done side by side.

A branch is a run of its own, whose checkpoint is kept within its parent's. Helper processes work
ahead on those that were added, but a branch enters the history only when its result is asked for.
So results, history and checkpoints are the same for any number of processes.
"""

import json
import math
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import wait
from typing import Any, Generic, Self, TypeVar, cast

from netfit_engine.optimize.helper import REPORT_SECONDS, Ending, Helper, Report
from netfit_engine.optimize.observer import Iteration, RunObserver
from netfit_engine.optimize.run import Run

T = TypeVar("T")
# Beyond so many, the points of a branch that waits for its place in the history are thinned.
MOST_UNREPORTED = 20_000
# A checkpoint does not wait longer for a helper that is in the middle of a long step.
CHECKPOINT_WAIT = 1.0


@dataclass(eq=False)
class Branch(Generic[T]):
    """`work` trains up to so many `fits`, on the run that it is given."""

    key: str
    work: Callable[[Run], T]
    fits: int
    unreported: list[Iteration]
    fraction: float = 0.0
    has_begun: bool = False
    ending: Ending | None = None


class Branches:
    """To be used in a `with`, whose end drops the branches that were never asked for."""

    def __init__(self, run: Run, processes: int) -> None:
        self.processes = processes
        self._run, self._fits_before = run, run.fits_begun
        self._open: list[Branch[Any]] = []
        self._helpers: dict[Branch[Any], Helper] = {}
        self._fits_closed, self._has_news = 0, False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for branch in self._open[:]:
            self.drop(branch)

    def add(self, work: Callable[[Run], T], fits: int = 1) -> Branch[T]:
        """`work` must change nothing outside itself, and its result must be picklable."""
        key = self._run.new_branch_key()
        points = json.loads(self._run.kept(f"unreported/{key}") or "[]")
        self._open.append(Branch(key, work, fits, [Iteration(**point) for point in points]))
        return self._open[-1]

    def result(self, branch: Branch[T]) -> T:
        while self.processes > 1 and branch.ending is None:
            self._start_helpers(branch)
            self._listen()
            self._report(branch)
            if self._run.observer.wants_checkpoint():
                self._checkpoint_helpers()
        self._report(branch)
        ending = branch.ending or self._work_on(branch, self._begin(branch), _Relay(self, branch))
        self.drop(branch)
        self._run.keep(f"branch/{branch.key}", ending.checkpoint)
        self._run.points += ending.points
        return cast(T, ending.result)

    def drop(self, branch: Branch[Any]) -> None:
        self._dismiss(branch)
        self._open.remove(branch)
        self._fits_closed += branch.fits * branch.has_begun
        for kind in ("branch", "unreported"):
            self._run.keep(f"{kind}/{branch.key}", b"")

    def _begin(self, branch: Branch[Any]) -> float:
        """The seconds that it may take: a share of those left, by the turns that must follow."""
        waiting = sum(one.fits for one in self._open if one is branch or not one.has_begun)
        self._run.fits_begun -= branch.fits * branch.has_begun
        later = max(0, self._run.fits - self._run.fits_begun - waiting)
        self._run.fits_begun += branch.fits
        branch.has_begun = True
        turns = math.ceil(waiting / branch.fits / self.processes) + later / branch.fits
        return max((self._run.max_seconds - self._run.seconds) / turns, 1e-9)

    def _work_on(self, branch: Branch[Any], seconds: float, observer: RunObserver) -> Ending:
        run = self._run.branch(observer, branch.fits, seconds, f"branch/{branch.key}")
        result = branch.work(run)
        return Ending(result, run.points, run.to_checkpoint())

    def _start_helpers(self, first: Branch[Any]) -> None:
        for branch in [first] if self._run.should_stop() else [first, *self._open]:
            if not branch.has_begun and len(self._helpers) < self.processes:
                self._helpers[branch] = Helper(partial(self._work_on, branch, self._begin(branch)))
        if self._run.stopped:
            for helper in self._helpers.values():
                helper.ask("stop")

    def _listen(self) -> None:
        ready = wait([helper.pipe for helper in self._helpers.values()], REPORT_SECONDS)
        for branch, helper in list(self._helpers.items()):
            if helper.pipe not in ready:
                continue
            if (report := helper.receive()) is None:
                return self._go_on_alone()
            self._take(branch, report)
        return None

    def _go_on_alone(self) -> None:
        """From the last checkpoints. An error then arises again here, and memory is spared."""
        self.processes = 1
        for branch in list(self._helpers):
            self._dismiss(branch)

    def _take(self, branch: Branch[Any], report: Report) -> None:
        branch.unreported += report.points
        if len(branch.unreported) > MOST_UNREPORTED:
            del branch.unreported[1::2]
        branch.fraction, branch.ending = 1.0 if report.ending else report.fraction, report.ending
        if checkpoint := report.ending.checkpoint if report.ending else report.checkpoint:
            self._run.keep(f"branch/{branch.key}", checkpoint)
            self._has_news = True
        if report.ending:
            self._dismiss(branch)

    def _report(self, branch: Branch[Any]) -> None:
        for point in branch.unreported:
            self._run.adopt(point)
        branch.unreported.clear()
        under_way = sum(one.fits * one.fraction for one in self._open)
        self._run.advance(self._fits_before + self._fits_closed + under_way)

    def _checkpoint_helpers(self) -> None:
        deadline, helpers = time.monotonic() + CHECKPOINT_WAIT, self._helpers.values()
        for helper in helpers:
            helper.ask("checkpoint")
        while (
            any("checkpoint" in one.unanswered for one in helpers) and time.monotonic() < deadline
        ):
            self._listen()
        if self._has_news:
            self._write_checkpoint()

    def _write_checkpoint(self) -> None:
        for branch in self._open:
            points = json.dumps([vars(point) for point in branch.unreported])
            self._run.keep(f"unreported/{branch.key}", points.encode())
        self._has_news = False
        self._run.observer.checkpoint(self._run.to_checkpoint())

    def _dismiss(self, branch: Branch[Any]) -> None:
        if helper := self._helpers.pop(branch, None):
            helper.close()


@dataclass(frozen=True)
class _Relay(RunObserver):
    """Follows a branch that is done in this process."""

    branches: Branches
    branch: Branch[Any]

    def iteration(self, record: Iteration) -> None:
        self.branches._run.adopt(record)

    def progress(self, fraction: float) -> None:
        self.branch.fraction = fraction
        self.branches._report(self.branch)

    def should_stop(self) -> bool:
        return self.branches._run.should_stop()

    def wants_checkpoint(self) -> bool:
        return self.branches._run.observer.wants_checkpoint()

    def checkpoint(self, data: bytes) -> None:
        self.branches._run.keep(f"branch/{self.branch.key}", data)
        self.branches._write_checkpoint()

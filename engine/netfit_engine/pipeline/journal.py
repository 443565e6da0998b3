"""The record of a job's trials, from which its history and its checkpoints are made.

Trials may run in any order and in any place, but they enter the history in the order in which the
policy asked for them. So the history is the same however the work was shared.
"""

import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from netfit_engine.common.errors import UnreadableCheckpointError
from netfit_engine.common.packing import pack, read_arrays, unpack
from netfit_engine.optimize.observer import Iteration, RunObserver
from netfit_engine.pipeline.observer import Observer
from netfit_engine.pipeline.trial import Outcome, Trial
from netfit_engine.upgrades import upgrade_checkpoint

# Beyond this many, the points of a trial that waits for its place in the history are thinned.
MOST_UNREPORTED = 20_000


@dataclass
class Report:
    """How far a trial has come. Its `points` are those that the history does not have yet.

    Once it has ended, `length` counts all of its points, and it has an `outcome` unless it failed.
    """

    points: list[Iteration] = field(default_factory=list)
    fraction: float = 0.0
    checkpoint: bytes | None = None
    length: int | None = None
    outcome: Outcome | None = None

    @property
    def has_ended(self) -> bool:
        return self.length is not None

    def extend(self, later: "Report") -> None:
        self.points += later.points
        if len(self.points) > MOST_UNREPORTED:
            del self.points[1::2]
        self.fraction, self.length, self.outcome = later.fraction, later.length, later.outcome
        self.checkpoint = None if later.has_ended else later.checkpoint or self.checkpoint


@dataclass(frozen=True)
class Relay(RunObserver):
    """Follows a trial's fit: it sends each piece of news on, and asks `asker` what to do."""

    send: Callable[[Report], None]
    asker: RunObserver
    _latest: Report = field(default_factory=Report)

    def iteration(self, record: Iteration) -> None:
        self.send(Report([record], self._latest.fraction))

    def progress(self, fraction: float) -> None:
        self._latest.fraction = fraction
        self.send(Report(fraction=fraction))

    def should_stop(self) -> bool:
        return self.asker.should_stop()

    def wants_checkpoint(self) -> bool:
        return self.asker.wants_checkpoint()

    def checkpoint(self, data: bytes) -> None:
        self.send(Report(fraction=self._latest.fraction, checkpoint=data))


class Journal:
    """`reports` are by the trials' keys. A policy may keep its own `state` in the checkpoints."""

    def __init__(self, observer: Observer, checkpoint: bytes | None) -> None:
        self.observer, self.points = observer, 0
        saved: dict[str, Any] = {}
        if checkpoint is not None:
            saved = upgrade_checkpoint(checkpoint, read_arrays(checkpoint)) or unpack(checkpoint)
        self._began: float = time.perf_counter() - saved.get("seconds", 0.0)
        self._last_reported: int = saved.get("last_reported", -1)
        self._treatments: dict[str, object] = saved.get("treatments", {})
        self._packed: dict[str, bytes] = saved.get("ended", {})
        self.reports: dict[str, Report] = defaultdict(Report)
        self.reports |= {key: unpack(packed) for key, packed in self._packed.items()}
        self.reports |= {key: Report(**one) for key, one in saved.get("running", {}).items()}
        self._states: dict[str, object] = saved.get("states", {})
        self._prefix = ""

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._began

    @property
    def state(self) -> Any:
        return self._states.get(self._prefix)

    def expect_layout(self, *, is_as_planned: bool) -> None:
        """A checkpoint of an earlier release holds a network for the inputs and rows as planned."""
        if self.reports and not self._treatments and not is_as_planned:
            raise UnreadableCheckpointError("The checkpoint is of other inputs or another split.")

    def begin(self, subjob: int, treatments: object) -> None:
        """Go on to a subjob. Networks that were trained on other treatments are of no use to it."""
        self._prefix = f"{subjob}/" if subjob else ""
        if self._treatments.setdefault(self._prefix, treatments) != treatments:
            raise UnreadableCheckpointError("The checkpoint is of other treatments of the columns.")

    def keyed(self, trial: Trial) -> Trial:
        """Return the trial under a key that no other subjob uses."""
        return replace(trial, key=self._prefix + trial.key)

    def own_keys(self) -> list[str]:
        """Return the keys of the present subjob's reports."""
        return [key for key in self.reports if key[: key.find("/") + 1] == self._prefix]

    def keep_only(self, state: object) -> None:
        """Forget the subjob's trials, since the policy's `state` is all it needs to resume."""
        self._states[self._prefix] = state
        for key in self.own_keys():
            del self.reports[key]
            self._packed.pop(key, None)

    def publish(self, trials: Sequence[Trial]) -> int:
        """Add these trials' points to the history, as far as their order allows.

        Return how many of them are now in it whole, and need not be passed again.
        """
        for count, trial in enumerate(trials):
            report = self.reports[trial.key]
            for point in report.points:
                self.add_point(replace(point, iteration=self.points + point.iteration))
            report.points.clear()
            if report.length is None:
                return count
            self.points += report.length
        return len(trials)

    def add_point(self, point: Iteration) -> None:
        if point.iteration > self._last_reported:
            self._last_reported = point.iteration
            self.observer.iteration(replace(point, seconds=self.seconds))

    def save(self) -> None:
        for key, report in self.reports.items():
            if report.has_ended and key not in self._packed:
                self._packed[key] = pack(report)
        saved = {
            "seconds": self.seconds,
            "last_reported": self._last_reported,
            "treatments": self._treatments,
            "ended": self._packed,
            "running": {key: vars(one) for key, one in self.reports.items() if not one.has_ended},
            "states": self._states,
        }
        self.observer.checkpoint(pack(saved))

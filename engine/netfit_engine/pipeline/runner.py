"""Has a policy's trials carried out: in this process, in forked helpers, or by other workers.

A policy is a plain function that calls `Runner.run` with one round of trials after another. A
resumed job runs its policy again from the start, and the trials that had ended return at once.
"""

import math
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from multiprocessing.connection import wait

from netfit_engine.common.errors import UnreadableCheckpointError
from netfit_engine.common.packing import pack, unpack
from netfit_engine.common.resources import Cores
from netfit_engine.optimize.observer import RunObserver
from netfit_engine.pipeline.helper import REPORT_SECONDS, Helper
from netfit_engine.pipeline.journal import Journal, Relay, Report
from netfit_engine.pipeline.sharing import Exchange, Order, follow
from netfit_engine.pipeline.stages import FIRST, Stages
from netfit_engine.pipeline.trial import Outcome, Trial
from netfit_engine.planning.spec import AutoModel

# A trial pays for its way to another worker if it takes this long, and for a fork if it is
# expected to take this long.
SECONDS_TO_OFFER, SECONDS_TO_FORK = 0.5, 0.03
# Any trial of a blend may take this share of the time that is left.
LEAST_TIME_SHARE = 0.3
# A checkpoint does not wait longer for a helper that is in the middle of a long step.
CHECKPOINT_WAIT = 1.0


class Runner(RunObserver):
    """Shares a job's time limit and its progress among the rounds, and runs each.

    A subjob has only the `span` between two shares of them, which gives it so many `seconds`.
    """

    def __init__(
        self,
        stages: Stages,
        journal: Journal,
        cores: Cores,
        exchange: Exchange,
        span: tuple[float, float],
    ) -> None:
        self.stages, self.journal, self.cores, self.exchange = stages, journal, cores, exchange
        self.stopped, self.has_network = False, journal.state is not None
        # The least cost of a trial that has proved long enough to offer.
        self.long_cost = math.inf
        self._limit = stages.spec.stopping.max_seconds or math.inf
        (self._begin, self._end), self._fraction, self.is_whole_job = span, span[0], span == (0, 1)
        self._deadline, self.seconds = self._limit * span[1], self._limit * (span[1] - span[0])

    @property
    def seconds_left(self) -> float:
        """The time that is left of the present portion."""
        return self._deadline - self.journal.seconds

    @contextmanager
    def portion(self, share: float, *, of_time: bool = True) -> Iterator[None]:
        """Give what runs inside this share of the progress, and of the time, that is left."""
        outer, share = (self._deadline, self._end), min(max(share, 1e-9), 1.0)
        self._deadline = self.journal.seconds + (share if of_time else 1) * self.seconds_left
        self._end = self._begin + share * (self._end - self._begin)
        yield
        self._begin, (self._deadline, self._end) = self._end, outer

    def run(self, trials: Sequence[Trial]) -> list[Outcome | None]:
        """Return each trial's outcome, or None if it failed or a stop came before it."""
        trials = list(map(self.journal.keyed, trials))
        _Round(self, trials).run()
        return [self.journal.reports[trial.key].outcome for trial in trials]

    def should_stop(self) -> bool:
        self.stopped = self.stopped or self.journal.observer.should_stop()
        return self.stopped

    def wants_checkpoint(self) -> bool:
        return self.journal.observer.wants_checkpoint()

    def progress(self, fraction: float) -> None:
        """Report how far the present round has come. A search goes by its clock alone."""
        of_work = self._begin + fraction * (self._end - self._begin)
        of_work *= not isinstance(self.stages.spec.model, AutoModel)
        self._fraction = max(self._fraction, of_work, self.journal.seconds / self._limit)
        self.journal.observer.progress(min(1.0, self._fraction))


class _Round:
    """Trials that do not depend on each other. `_waiting` are those that nobody here has begun."""

    def __init__(self, runner: Runner, trials: Sequence[Trial]) -> None:
        self._runner, self._journal, self._reports = runner, runner.journal, runner.journal.reports
        self._trials, self._unpublished = trials, list(trials)
        self._waiting = [trial for trial in trials if not self._reports[trial.key].has_ended]
        self._helpers: dict[str, tuple[Trial, Helper]] = {}
        self._began: dict[str, float] = {}
        self._offered: set[str] = set()
        self._has_news = False

    def run(self) -> None:
        try:
            for trial in self._trials:
                self._note_ending(trial)
            self._publish()
            while self._helpers or (self._waiting and not self._is_given_up):
                if not self._start_trials():
                    self._listen()
                if self._runner.wants_checkpoint():
                    self._checkpoint()
        finally:
            for _, helper in self._helpers.values():
                helper.close()
        for key in self._offered:
            self._runner.exchange.take_back(key)

    @property
    def _is_given_up(self) -> bool:
        """A job that is stopped goes on until it has one network to keep."""
        return self._runner.should_stop() and self._runner.has_network

    def _start_trials(self) -> bool:
        """Start helpers, or carry out one trial in this process and return True."""
        runner = self._runner
        while len(self._helpers) < runner.cores.processes and (trial := self._next()):
            resources, checkpoint = runner.cores.resources, self._reports[trial.key].checkpoint
            order, count = self._order(trial), len(self._waiting) + len(self._helpers)
            self._began[trial.key] = time.monotonic()
            self._waiting.remove(trial)
            self._offer()
            if min(runner.cores.processes, count) > 1 and trial.cost >= SECONDS_TO_FORK:
                runner.stages.get(trial.stage)  # The helpers are to share it.
                work = partial(follow, order, runner.stages, runner.cores.share_of(count))
                self._helpers[trial.key] = trial, Helper(partial(work, checkpoint))
            else:
                relay = Relay(partial(self._take_here, trial), runner)
                follow(order, runner.stages, resources, checkpoint, relay)
                return True
        return False

    def _next(self) -> Trial | None:
        """Return the first trial that nobody is working on, and collect what others have left."""
        if self._is_given_up or (self._runner.stopped and self._helpers):
            return None
        taken = self._runner.exchange.taken() if self._offered else set()
        for trial in [trial for trial in self._waiting if trial.key not in taken]:
            if trial.key in self._offered:
                self._offered.remove(trial.key)
                with suppress(UnreadableCheckpointError):
                    if report := self._runner.exchange.take_back(trial.key):
                        self._take(trial, unpack(report))
            if not self._reports[trial.key].has_ended:
                return trial
            self._waiting.remove(trial)
        return None

    def _order(self, trial: Trial) -> Order:
        """Each waiting trial gets its share of the time that is left, in proportion to its cost."""
        runner, costs = self._runner, sum(one.cost for one in self._waiting)
        share = min(1.0, runner.cores.processes * trial.cost / costs)
        # Many of a blend's trials end early, and its estimates of their costs are rough.
        share = max(share, LEAST_TIME_SHARE * runner.stages.spec.mixes)
        seconds = max(share * runner.seconds_left, 1e-9)
        return Order(trial, seconds, runner.stages.spec, runner.stages.parent is not None)

    def _offer(self) -> None:
        """Offer the waiting trials that cost about as much as one that has proved to be long."""
        runner, now = self._runner, time.monotonic()
        for trial in self._trials:
            if now - self._began.get(trial.key, now) >= SECONDS_TO_OFFER:
                runner.long_cost = min(runner.long_cost, trial.cost)
        new = (trial for trial in self._waiting if trial.key not in self._offered)
        if long := [trial for trial in new if 2 * trial.cost >= runner.long_cost]:
            runner.exchange.offer({trial.key: pack(self._order(trial)) for trial in long})
            self._offered |= {trial.key for trial in long}

    def _listen(self) -> None:
        helpers = list(self._helpers.values())
        for _, helper in helpers if self._runner.should_stop() else ():
            helper.ask("stop")
        ready = wait([helper.pipe for _, helper in helpers], REPORT_SECONDS)
        for trial, helper in (pair for pair in helpers if pair[1].pipe in ready):
            if (news := helper.receive()) is None:
                return self._go_on_alone()
            self._take(trial, news)
            if news.has_ended:
                self._helpers.pop(trial.key)[1].close()
        return None

    def _go_on_alone(self) -> None:
        """Resume here from the last checkpoints. That raises any error, and spares memory."""
        self._runner.cores = Cores(self._runner.cores.resources)
        unfinished = {trial.key for trial in self._waiting} | self._helpers.keys()
        self._waiting = [trial for trial in self._trials if trial.key in unfinished]
        while self._helpers:
            self._helpers.popitem()[1][1].close()

    def _take_here(self, trial: Trial, news: Report) -> None:
        self._take(trial, news)
        if news.checkpoint:
            self._save()

    def _take(self, trial: Trial, news: Report) -> None:
        self._reports[trial.key].extend(news)
        self._has_news |= bool(news.checkpoint) or news.has_ended
        if self._waiting and trial.key in self._began:
            self._offer()
        self._note_ending(trial)
        self._publish()

    def _note_ending(self, trial: Trial) -> None:
        if (report := self._reports[trial.key]).has_ended:
            self._began.pop(trial.key, None)
            self._runner.has_network |= report.outcome is not None and trial.stage == FIRST

    def _publish(self) -> None:
        del self._unpublished[: self._journal.publish(self._unpublished)]
        done = sum(trial.cost * self._reports[trial.key].fraction for trial in self._trials)
        self._runner.progress(done / (sum(trial.cost for trial in self._trials) or 1))

    def _checkpoint(self) -> None:
        deadline, helpers = time.monotonic() + CHECKPOINT_WAIT, self._helpers.values()
        for _, helper in helpers:
            helper.ask("checkpoint")
        while time.monotonic() < deadline and any("checkpoint" in h.unanswered for _, h in helpers):
            self._listen()
        if self._has_news:
            self._save()

    def _save(self) -> None:
        self._has_news = False
        self._journal.save()

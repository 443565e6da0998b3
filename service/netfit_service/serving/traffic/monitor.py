"""Counts the rows that this process predicts, and merges all processes' counts in the database."""

import contextlib
import secrets
import threading
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import datetime, timedelta
from functools import reduce
from operator import add
from time import thread_time

from sqlalchemy import delete, select
from sqlalchemy.exc import IntegrityError

from netfit_engine.host import Tally, count_drifted
from netfit_service.db import Database, log_outage, utc_now
from netfit_service.models.loaded import LoadedModel
from netfit_service.serving.traffic.orm import TrafficRow
from netfit_service.serving.traffic.sample import Asked, Sample

USUAL_HOURS, KEPT_HOURS = 24, 168
# The pause between merges is this multiple of a merge's CPU time, within these bounds in seconds.
_PAUSE_PER_WORK, _SHORTEST_PAUSE, _LONGEST_PAUSE = 100, 1.0, 60.0


@dataclass(frozen=True)
class Standing:
    """A model's drift over the last `USUAL_HOURS` in all processes, as of one merge."""

    name: str
    drifted_columns: int
    unfamiliar: float
    merged_at: datetime


class Monitor:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._process = secrets.token_hex(8)
        self._samples: dict[str, Sample] = {}
        self._standings: dict[str, Standing] = {}
        self._pruned_hour: datetime | None = None
        # A request takes only `_adding`, which is never held during a database query.
        self._adding, self._merging = threading.Lock(), threading.Lock()

    def add(self, loaded: LoadedModel, asked: Asked | None) -> None:
        if asked is not None and asked.rows:
            with self._adding:
                if (sample := self._samples.get(loaded.id)) is None:
                    sample = self._samples[loaded.id] = Sample(loaded)
                sample.add(asked)

    def recent(self, model_id: str, hours: int = USUAL_HOURS) -> Tally | None:
        """Return the model's tally for the current hour and the `hours` before it, or None."""
        query = select(TrafficRow.tally).where(
            TrafficRow.model_id == model_id, TrafficRow.hour >= _hour() - timedelta(hours=hours)
        )
        with self._database.reading() as session:
            tallies = [Tally(**fields) for fields in session.scalars(query)]
        return reduce(add, tallies) if tallies else None

    def standings(self) -> dict[str, Standing]:
        """Return, by the model's id, the latest standing that is under a day old."""
        since = utc_now() - timedelta(hours=USUAL_HOURS)
        return {id_: one for id_, one in self._standings.items() if one.merged_at > since}

    def adopt(self, standings: dict[str, Standing]) -> None:
        """Take over those of `standings` that are newer than the ones already known."""
        with self._adding:
            pairs = [*self.standings().items(), *standings.items()]
            self._standings = dict(sorted(pairs, key=lambda pair: pair[1].merged_at))

    def merge(self) -> None:
        """Write this process's counts to the database, and update the standings.

        This blocks. In an outage, the rows since the last merge go uncounted.
        """
        with self._merging:
            with self._adding:
                samples, self._samples = self._samples, {}
            standings = {}
            for model_id, sample in samples.items():
                # The model may have been deleted since it was asked.
                with contextlib.suppress(IntegrityError):
                    self._store(model_id, sample.tally())
                if tally := self.recent(model_id):
                    drifted = count_drifted(sample.loaded.model, tally)
                    share = tally.unfamiliar / tally.rows
                    standings[model_id] = Standing(sample.loaded.name, drifted, share, utc_now())
            self.adopt(standings)

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        stopped = threading.Event()
        # A daemon, so that a database that hangs cannot keep the process from ending.
        thread = threading.Thread(target=self._run, args=(stopped,), name="traffic", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stopped.set()
            thread.join(_SHORTEST_PAUSE)

    def _run(self, stopped: threading.Event) -> None:
        pause = _SHORTEST_PAUSE
        while not stopped.is_set():
            stopped.wait(pause)
            began = thread_time()
            try:
                self.merge()
            except Exception as error:
                log_outage(error)
            wanted = _PAUSE_PER_WORK * (thread_time() - began)
            pause = min(max(wanted, _SHORTEST_PAUSE), _LONGEST_PAUSE)

    def _store(self, model_id: str, tally: Tally) -> None:
        key = {"model_id": model_id, "hour": (hour := _hour()), "process": self._process}
        with self._database.writing() as session:
            if row := session.get(TrafficRow, key):
                row.tally = asdict(Tally(**row.tally) + tally)
            else:
                session.add(TrafficRow(**key, tally=asdict(tally)))
            if hour != self._pruned_hour:
                oldest = hour - timedelta(hours=KEPT_HOURS)
                session.execute(delete(TrafficRow).where(TrafficRow.hour < oldest))
        self._pruned_hour = hour


def _hour() -> datetime:
    return utc_now().replace(minute=0, second=0, microsecond=0)

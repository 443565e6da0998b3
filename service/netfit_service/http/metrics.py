"""Prometheus metrics. No label holds a caller's text, so the number of series is bounded."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import get_args

from prometheus_client import CollectorRegistry, Info, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import func, select

from netfit_service.db import UNAVAILABLE, Database, log_outage, utc_now
from netfit_service.db.probe import Probe
from netfit_service.errors import ProblemError
from netfit_service.http.log_metrics import LiveMetrics, LogbookMetrics
from netfit_service.http.metric_totals import Totals
from netfit_service.http.model_metrics import ModelMetrics
from netfit_service.http.request_metrics import RequestMetrics
from netfit_service.jobs.orm import JobRow, Status, WorkerRow
from netfit_service.jobs.workers import is_alive
from netfit_service.serving.log.book import Logbook
from netfit_service.serving.traffic.monitor import Monitor, Standing

_METHODS = frozenset({"GET", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"})
_SECONDS = (0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5, 10, 60)


@dataclass(frozen=True)
class Counts:
    """What a further API process has counted since it started, as it tells the first one."""

    families: list[Metric]
    standings: dict[str, Standing]
    is_for_scrape: bool


class Metrics:
    """Of several API processes, the first adds up the counts of all and writes every scrape."""

    def __init__(
        self, database: Database, max_queued_jobs: int, monitor: Monitor, logbook: Logbook
    ) -> None:
        self.ask_first_process: Callable[[Counts], bytes | None] | None = None
        self._monitor, self._registry = monitor, CollectorRegistry()
        self._requests = RequestMetrics("netfit_http", "request", ["method", "route"], _SECONDS)
        self.models = ModelMetrics(monitor)
        self._totals = Totals([self._requests, self.models.requests, LogbookMetrics(logbook)])
        jobs = _JobsCollector(database, max_queued_jobs)
        for collector in self._totals, self.models, jobs, LiveMetrics(database):
            self._registry.register(collector)
        release = Info("netfit", "The release.", registry=self._registry)
        release.info({"version": version("netfit")})
        ProcessCollector(registry=self._registry)

    def text(self) -> bytes:
        """Return a scrape. This blocks."""
        if self.ask_first_process is None:
            return generate_latest(self._registry)
        if text := self.ask_first_process(self.counts(is_for_scrape=True)):
            return text
        raise ProblemError(503, "shutting_down", "The service is stopping.")

    def counts(self, *, is_for_scrape: bool = False) -> Counts:
        return Counts(self._totals.own(), self._monitor.standings(), is_for_scrape)

    def take(self, process_id: str, counts: Counts) -> None:
        self._totals.others[process_id] = counts.families
        self._monitor.adopt(counts.standings)

    def retire(self, process_id: str) -> None:
        """Keep the counters of a process that has died, so that no total falls."""
        families = self._totals.others.get(process_id, [])
        self._totals.others[process_id] = [one for one in families if one.type != "gauge"]

    def count_request(self, method: str, route: str, status: int, seconds: float) -> None:
        self._requests.count((method if method in _METHODS else "other", route), status, seconds)


class _JobsCollector(Collector):
    """Reads the database at each scrape, so workers need no port of their own."""

    def __init__(self, database: Database, max_queued_jobs: int) -> None:
        self._database = database
        self._max_queued_jobs = max_queued_jobs
        self._probe = Probe(self._read)

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            gauges = self._probe()
        except UNAVAILABLE as error:
            log_outage(error)
            gauges = []
        yield GaugeMetricFamily("netfit_database_up", "Whether it answers.", bool(gauges))
        yield from gauges

    def _read(self) -> list[GaugeMetricFamily]:
        with self._database.reading() as session:
            by_status = select(JobRow.status, func.count()).group_by(JobRow.status)
            counts = {status: count for status, count in session.execute(by_status)}  # noqa: C416
            first = select(func.min(JobRow.created_at)).where(JobRow.status == "queued")
            oldest = session.scalar(first)
            slots = session.scalars(select(WorkerRow.slots).where(is_alive(session))).all()
        jobs = GaugeMetricFamily("netfit_jobs", "Stored jobs.", labels=["status"])
        for status in get_args(Status):
            jobs.add_metric([status], counts.get(status, 0))
        age = max((utc_now() - oldest).total_seconds(), 0) if oldest else 0
        return [
            jobs,
            GaugeMetricFamily("netfit_queue_limit", "The most queued jobs.", self._max_queued_jobs),
            GaugeMetricFamily("netfit_queue_oldest_seconds", "The oldest queued job's age.", age),
            GaugeMetricFamily("netfit_workers", "Living workers.", len(slots)),
            GaugeMetricFamily("netfit_worker_slots", "Jobs that they can run at once.", sum(slots)),
        ]

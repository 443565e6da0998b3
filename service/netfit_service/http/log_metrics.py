"""Prometheus metrics of the log of predictions, and of how the logged versions perform."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from sqlalchemy import select

from netfit_service.db import UNAVAILABLE, Database
from netfit_service.db.probe import Probe
from netfit_service.models.orm import ModelRow
from netfit_service.serving.log.book import Logbook
from netfit_service.serving.log.orm import StandingRow

MOST_VERSIONS = 100
_SCORES = ("rmse", "mae", "r2", "log_loss", "accuracy", "roc_auc")
_FIELDS = {
    "matched": "Logged ids with an outcome.",
    "coverage": "The share of outcomes within their intervals.",
    "worse": "Whether the live error is clearly above the test's.",
}


class LogbookMetrics(Collector):
    def __init__(self, logbook: Logbook) -> None:
        self._logbook = logbook

    def collect(self) -> Iterator[Metric]:
        book = self._logbook
        yield CounterMetricFamily("netfit_log_written_rows", "Logged predictions.", book.written)
        yield CounterMetricFamily("netfit_log_dropped_rows", "Those that were lost.", book.dropped)
        yield GaugeMetricFamily("netfit_log_waiting_rows", "Those not yet stored.", book.waiting)


class LiveMetrics(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database
        self._probe = Probe(self._standings)

    def collect(self) -> Iterator[Metric]:
        standings = []
        with suppress(*UNAVAILABLE):
            standings = self._probe()
        for field, description in _FIELDS.items():
            gauge = GaugeMetricFamily(
                f"netfit_model_live_{field}", description, labels=["model", "version"]
            )
            for name, one in (pair for pair in standings if pair[1][field] is not None):
                gauge.add_metric([name, str(one["version"])], one[field])
            yield gauge
        scores = GaugeMetricFamily(
            "netfit_model_live_score",
            "Scores by the outcomes.",
            labels=["model", "version", "metric"],
        )
        for name, one in standings:
            for metric in (m for m in _SCORES if (one["metrics"] or {}).get(m) is not None):
                scores.add_metric([name, str(one["version"]), metric], one["metrics"][metric])
        yield scores

    def _standings(self) -> list[tuple[str, dict[str, Any]]]:
        query = select(ModelRow.name, StandingRow.performance).join(StandingRow)
        with self._database.reading() as session:
            rows = session.execute(query.order_by(ModelRow.id.desc()).limit(MOST_VERSIONS))
            return [(name, performance) for name, performance in rows]

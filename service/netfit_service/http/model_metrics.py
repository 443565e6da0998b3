"""Prometheus metrics by model name."""

from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from netfit_service.http.request_metrics import RequestMetrics
from netfit_service.serving.traffic.monitor import Monitor

# After the first MOST_NAMES names, the rest share the label OTHERS, which no model can have.
MOST_NAMES, OTHERS = 100, "(other)"
_SECONDS = (0.0005, 0.001, 0.0025, 0.01, 0.05, 0.25, 1, 10)


class ModelMetrics(Collector):
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._names: set[str] = set()
        self.requests = RequestMetrics("netfit_model", "prediction request", ["model"], _SECONDS)

    def count_request(self, name: str, status: int, seconds: float) -> None:
        self.requests.count((self._label(name),), status, seconds)

    def collect(self) -> Iterator[Metric]:
        # Each name reports the highest value among its versions.
        for metric, description, field in (
            ("netfit_model_drifted_columns", "Inputs that drifted in a day.", "drifted_columns"),
            ("netfit_model_unfamiliar_ratio", "A day's share of unfamiliar rows.", "unfamiliar"),
        ):
            highest: dict[str, float] = {}
            for standing in self._monitor.standings().values():
                label = self._label(standing.name)
                highest[label] = max(highest.get(label, 0), getattr(standing, field))
            gauge = GaugeMetricFamily(metric, description, labels=["model"])
            for label, value in highest.items():
                gauge.add_metric([label], value)
            yield gauge

    def _label(self, name: str) -> str:
        if name not in self._names and len(self._names) < MOST_NAMES:
            self._names.add(name)
        return name if name in self._names else OTHERS

"""The number of requests and a histogram of their durations, as two Prometheus metrics."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import accumulate
from operator import add

from prometheus_client.core import CounterMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString


class RequestMetrics(Collector):
    """Counts requests. Only the event loop does so, which avoids the slow locks of `Histogram`."""

    def __init__(
        self, prefix: str, subject: str, labels: Sequence[str], bounds: Sequence[float]
    ) -> None:
        self._prefix, self._subject, self._labels = prefix, subject, labels
        self._bounds = (*map(float, bounds), float("inf"))
        # Maps labels and a status to a list: the count of each bucket, and then the total seconds.
        self._series: dict[tuple[tuple[str, ...], int], list[float]]
        self._series = defaultdict(self._empty)

    def count(self, labels: tuple[str, ...], status: int, seconds: float) -> None:
        series = self._series[labels, status]
        series[bisect_left(self._bounds, seconds)] += 1
        series[-1] += seconds

    def collect(self) -> Iterator[Metric]:
        requests = CounterMetricFamily(
            f"{self._prefix}_requests",
            f"{self._subject.capitalize()}s that were answered.",
            labels=[*self._labels, "status"],
        )
        durations = HistogramMetricFamily(
            f"{self._prefix}_request_duration_seconds",
            f"The time from a {self._subject}'s headers to the end of its answer.",
            labels=self._labels,
        )
        totals: dict[tuple[str, ...], list[float]] = defaultdict(self._empty)
        for (labels, status), series in self._series.copy().items():
            requests.add_metric([*labels, str(status)], sum(series[:-1]))
            totals[labels] = list(map(add, totals[labels], series))
        for labels, (*counts, seconds) in totals.items():
            buckets = zip(map(floatToGoString, self._bounds), accumulate(counts), strict=True)
            durations.add_metric(labels, list(buckets), seconds)
        yield from (requests, durations)

    def _empty(self) -> list[float]:
        return [0.0] * (len(self._bounds) + 1)

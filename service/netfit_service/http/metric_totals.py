"""Adds up the metrics that each API process of one `netfit serve` counts for itself."""

from collections.abc import Iterator, Sequence
from itertools import chain

from prometheus_client.core import Metric, Sample
from prometheus_client.registry import Collector


class Totals(Collector):
    """`others` has the latest metrics of each other process."""

    def __init__(self, collectors: Sequence[Collector]) -> None:
        self._collectors = collectors
        self.others: dict[str, list[Metric]] = {}

    def own(self) -> list[Metric]:
        return [family for collector in self._collectors for family in collector.collect()]

    def collect(self) -> Iterator[Metric]:
        others = list(chain(*self.others.values()))
        for family in self.own():
            sums: dict[object, Sample] = {}
            alike = (one.samples for one in others if one.name == family.name)
            for sample in chain(family.samples, *alike):
                key = sample.name, *sample.labels.items()
                earlier = sums[key].value if key in sums else 0
                sums[key] = sample._replace(value=earlier + sample.value)
            family.samples = list(sums.values())
            yield family

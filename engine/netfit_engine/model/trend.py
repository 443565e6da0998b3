"""Continues a clear trend beyond the last row, where the networks stay level."""

from dataclasses import dataclass

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.preprocess.encoding import Encoding
from netfit_engine.preprocess.features import NumericFeature
from netfit_engine.preprocess.targets import NumericTargets, Targets
from netfit_engine.table.document import Document, Section


@dataclass(frozen=True)
class Trend:
    """At a distance d of the `feature` beyond `since`, a value becomes value·e^(rate·d) + slope·d.

    `slopes` and `rates` have an entry for each target, in the user's units.
    """

    feature: str
    since: float
    slopes: Floats
    rates: Floats

    def continued(self, values: Floats, cells: Floats, encoding: Encoding) -> Floats:
        elapsed = self.elapsed(cells, encoding)
        continued: Floats = values * np.exp(elapsed * self.rates) + elapsed * self.slopes
        return continued

    def continued_gradients(
        self, values: Floats, gradients: Floats, cells: Floats, encoding: Encoding
    ) -> Floats:
        """From the gradients (N, K, numeric features) of the values, to those of `continued`."""
        elapsed = self.elapsed(cells, encoding)
        growths = np.exp(elapsed * self.rates)
        is_clock = [one.name == self.feature for one in encoding.features if one.type == "numeric"]
        paces = (self.slopes + self.rates * growths * values) * (elapsed > 0)
        return np.asarray(gradients * growths[:, :, None] + paces[:, :, None] * is_clock)

    def elapsed(self, cells: Floats, encoding: Encoding) -> Floats:
        """Return how far (N, 1) each row lies beyond `since`. A missing time does not."""
        elapsed = cells[:, [encoding.names.index(self.feature)]] - self.since
        return np.where(elapsed >= 0, elapsed, 0.0)

    def to_document(self) -> Document:
        return vars(self) | {"slopes": self.slopes.tolist(), "rates": self.rates.tolist()}

    @classmethod
    def from_document(cls, section: Section, encoding: Encoding, targets: Targets) -> "Trend":
        section.allow_only("feature", "since", "slopes", "rates")
        if not isinstance(targets, NumericTargets):
            raise section.error("slopes", "are for regression.")
        clocks = [one.name for one in encoding.features if isinstance(one, NumericFeature)]
        slopes, rates = (section.array(key, (targets.width,)) for key in ("slopes", "rates"))
        return cls(section.one_of("feature", clocks), section.number("since"), slopes, rates)

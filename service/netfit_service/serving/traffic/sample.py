"""A random sample of the rows in requests, so that counting them costs the same at any load."""

import random
from dataclasses import dataclass

import numpy as np

from netfit_engine import Prediction
from netfit_engine.host import Floats, Tally
from netfit_service.models.loaded import LoadedModel

MOST_ROWS, MOST_CELLS = 4096, 2**17
_RANDOM = np.random.default_rng()


@dataclass(slots=True)
class Asked:
    """One request's rows. `cells` has all of them, or a random subset enough for any `Sample`."""

    rows: int
    unfamiliar: int
    cells: Floats

    @classmethod
    def of(cls, prediction: Prediction) -> "Asked":
        cells, unfamiliar = (
            prediction.cells,
            prediction.unfamiliar_rows if prediction.warnings else 0,
        )
        assert cells is not None
        return cls(len(cells), unfamiliar, _drawn(cells, MOST_ROWS))


class Sample:
    """A uniform sample of rows. The sampling rate halves whenever it would grow too large."""

    def __init__(self, loaded: LoadedModel) -> None:
        self.loaded = loaded
        self._width = len(loaded.feature_names)
        self._most = min(MOST_ROWS, MOST_CELLS // self._width)
        self._rows = self._unfamiliar = 0
        self._chance = 1.0
        # The rows are held as bytes, since thousands of one-row arrays are slow to keep and join.
        self._held = bytearray()

    def add(self, asked: Asked) -> None:
        self._rows += asked.rows
        self._unfamiliar += asked.unfamiliar
        while self._rows * self._chance > self._most:
            self._chance /= 2
            held = self._cells()
            self._held = bytearray(_drawn(held, (len(held) + 1) // 2).tobytes())
        if count := int(asked.rows * self._chance + random.random()):
            self._held += _drawn(asked.cells, count)[:, : self._width].tobytes()

    def tally(self) -> Tally:
        return Tally.of(self.loaded.model, self._cells(), self._rows, self._unfamiliar)

    def _cells(self) -> Floats:
        return np.frombuffer(bytes(self._held)).reshape(-1, self._width)


def _drawn(cells: Floats, count: int) -> Floats:
    return cells if count >= len(cells) else cells[_RANDOM.choice(len(cells), count, replace=False)]

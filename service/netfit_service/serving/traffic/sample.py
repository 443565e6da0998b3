"""A random sample of the rows that were asked, so that counting them costs the same at any load."""

import random
from typing import NamedTuple

import numpy as np

from netfit_engine import Prediction
from netfit_engine.host import Floats, Tally
from netfit_service.models.loaded import LoadedModel

MOST_ROWS, MOST_CELLS = 4096, 2**17
_RANDOM = np.random.default_rng()


class Asked(NamedTuple):
    """One request's rows. `cells` are all of them, or enough for any `Sample`."""

    rows: int
    unfamiliar: int
    cells: Floats

    @classmethod
    def of(cls, prediction: Prediction) -> "Asked":
        assert prediction.cells is not None
        cells = _drawn(prediction.cells, MOST_ROWS)
        return cls(len(prediction.cells), prediction.unfamiliar_rows, cells)


class Sample:
    """Each row has the same chance to be in it, which halves whenever it would grow too large."""

    def __init__(self, loaded: LoadedModel) -> None:
        self.loaded = loaded
        self._most = min(MOST_ROWS, MOST_CELLS // len(loaded.feature_names))
        self._rows = self._unfamiliar = 0
        self._chance = 1.0
        self._blocks: list[Floats] = []

    def add(self, asked: Asked) -> None:
        self._rows += asked.rows
        self._unfamiliar += asked.unfamiliar
        while self._rows * self._chance > self._most:
            self._chance /= 2
            if self._blocks:
                held = np.concatenate(self._blocks)
                self._blocks = [_drawn(held, (len(held) + 1) // 2)]
        if count := int(asked.rows * self._chance + random.random()):
            self._blocks.append(_drawn(asked.cells, count))

    def tally(self) -> Tally:
        cells = np.concatenate(self._blocks)
        return Tally.of(self.loaded.model, cells, self._rows, self._unfamiliar)


def _drawn(cells: Floats, count: int) -> Floats:
    return cells if count >= len(cells) else cells[_RANDOM.integers(len(cells), size=count)]

"""Finding a label among known ones, however it is spelt."""

from contextlib import suppress
from typing import Any

import numpy as np

from netfit_engine.data.table import Column, Label, as_categorical, label_text

MISSING, UNSEEN = -1, -2


class LabelIndex:
    """Finds labels among known ones: by their text, else by their number, so 1.0 finds "1"."""

    def __init__(self, known: tuple[Label, ...]) -> None:
        self.spellings = {label_text(label): position for position, label in enumerate(known)}
        self._by_value: dict[float | str, int] = {}
        for text, position in self.spellings.items():
            value = _value_of(text)
            self._by_value[value] = UNSEEN if value in self._by_value else position

    def position(self, label: Label) -> int:
        text = label_text(label)
        found = self.spellings.get(text)
        return self._by_value.get(_value_of(text), UNSEEN) if found is None else found

    def positions(self, column: Column, missing: float = MISSING, unseen: float = UNSEEN) -> Any:
        labels = as_categorical(column)
        found = [unseen if at == UNSEEN else at for at in map(self.position, labels.levels)]
        return np.array([*found, missing])[labels.codes]


def _value_of(text: str) -> float | str:
    """What spellings of one number or one truth value share."""
    with suppress(ValueError):
        # Beyond 2⁵³, different codes would round to one number.
        if abs(number := float(text)) < 2**53:
            return number
    return text.lower() if text.lower() in ("true", "false") else text

"""Finds a label among known ones, however it is spelt."""

from contextlib import suppress
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.table.columns import Column, Label, as_categorical, label_text

MISSING, UNSEEN = -1, -2


# If a column's two categories are a false and a true word, any of these spellings finds them.
_TRUTHS = (("false", "no", "f", "n", "0"), ("true", "yes", "t", "y", "1"))


class LabelIndex:
    """An index of the `known` labels. It matches by text and then by value, so 1.0 finds "1"."""

    def __init__(self, known: tuple[Label, ...]) -> None:
        texts = {label_text(label): position for position, label in enumerate(known)}
        self.spellings = texts | _truth_spellings(list(texts))
        self._by_value: dict[float | str, int] = {}
        for text, position in self.spellings.items():
            is_alone = self._by_value.setdefault(_value_of(text), position) == position
            self._by_value[_value_of(text)] = position if is_alone else UNSEEN
        self._latest: tuple[tuple[Label, ...], Integers] = (), np.empty(0, np.intp)

    def position(self, label: Label) -> int:
        """Return the label's position among the known ones, or UNSEEN."""
        text = label_text(label)
        found = self.spellings.get(text)
        return self._by_value.get(_value_of(text), UNSEEN) if found is None else found

    def positions(self, column: Column, missing: float = MISSING, unseen: float = UNSEEN) -> Any:
        """Return each row's position (N,), or `missing` or `unseen` for a row that has none."""
        labels = as_categorical(column)
        levels, found = self._latest
        # A long column arrives in blocks that share their levels, so the last lookup is cached.
        if levels is not labels.levels:
            found = np.array([*map(self.position, labels.levels)], np.intp)
            self._latest = labels.levels, found
        return np.append(np.where(found == UNSEEN, unseen, found), missing).take(labels.codes)


def _value_of(text: str) -> float | str:
    """Return a key that all spellings of one number, or of one boolean, have in common."""
    with suppress(ValueError):
        # Beyond 2⁵³, different codes would round to one number.
        if abs(number := float(text)) < 2**53:
            return number
    return text.lower() if text.lower() in ("true", "false") else text


def _truth_spellings(texts: list[str]) -> dict[str, int]:
    sides = [[words for words in _TRUTHS if text.lower() in words] for text in texts]
    if len(texts) != 2 or not all(sides) or sides[0] == sides[1]:
        return {}
    return {
        spelt: position
        for position, (words,) in enumerate(sides)
        for word in words
        for spelt in (word, word.title(), word.upper())
    }

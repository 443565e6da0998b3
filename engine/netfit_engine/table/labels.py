"""Finds a label among known ones, however it is spelt."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import numpy as np

from netfit_engine.common.arrays import Integers
from netfit_engine.table.columns import Column, Label, as_categorical, label_text

MISSING, UNSEEN = -1, -2


# If a column's two categories are a false and a true word, any of these spellings finds them.
_TRUTHS = (("false", "no", "f", "n", "0"), ("true", "yes", "t", "y", "1"))
# In a code such as `aB3x` or `mW`, letter case carries meaning. A word such as `McCoy` is no code.
CASED_CODE = r"(?!.*(?:[a-z]{3}|\s)).*(?:[a-z]\d*[A-Z]|[A-Z]\d+[a-z])"
# Spaces that do not part two numbers, and a final stop after a letter.
INSIGNIFICANT = r"(?<!\d)\s+|\s+(?!\d)|(?<=[^\W\d])[.,;:!]$"
_CASED_CODE, _INSIGNIFICANT = re.compile(CASED_CODE), re.compile(INSIGNIFICANT)


class LabelIndex:
    """An index of the `known` labels, and of the `markers` that stand for a missing one.

    It matches by text, and then by value or `label_key` if only one known label has that. So 1.0
    finds "1", and "steel" finds "Steel".
    """

    def __init__(self, known: tuple[Label, ...], markers: Iterable[str] = ()) -> None:
        texts = {label_text(label): position for position, label in enumerate(known)}
        self.spellings = texts | _truth_spellings(list(texts))
        self._by_value: dict[float | str, int] = {}
        for text, position in self.spellings.items():
            is_alone = self._by_value.setdefault(_value_of(text), position) == position
            self._by_value[_value_of(text)] = position if is_alone else UNSEEN
        self._markers = frozenset(map(_value_of, markers))
        self._latest: tuple[tuple[Label, ...], Integers] = (), np.empty(0, np.intp)

    def position(self, label: Label) -> int:
        """Return the label's position among the known ones, or MISSING or UNSEEN."""
        text = label_text(label)
        if (found := self.spellings.get(text)) is not None:
            return found
        value = _value_of(text)
        return self._by_value.get(value, MISSING if value in self._markers else UNSEEN)

    def positions(self, column: Column, missing: float = MISSING, unseen: float = UNSEEN) -> Any:
        """Return each row's position (N,), or `missing` or `unseen` for a row that has none."""
        labels = as_categorical(column)
        levels, found = self._latest
        # A long column arrives in blocks that share their levels, so the last lookup is cached.
        if levels is not labels.levels:
            labels = labels.compacted() if len(labels) < len(labels.levels) else labels
            found = np.array([*map(self.position, labels.levels)], np.intp)
            self._latest = labels.levels, found
        found = np.where(found == UNSEEN, unseen, np.where(found == MISSING, missing, found))
        return np.append(found, missing).take(labels.codes)


def is_cased_code(text: str) -> bool:
    return _CASED_CODE.match(text) is not None


def label_key(text: str) -> str:
    """Return what a label's spellings share, whatever their letter case, spaces and final stop."""
    if is_cased_code(text):
        return text
    return _INSIGNIFICANT.sub("", unicodedata.normalize("NFKC", text).casefold())


def _value_of(text: str) -> float | str:
    """Return a key that all spellings of one number, or of one word, have in common."""
    with suppress(ValueError):
        # Beyond 2⁵³, different codes would round to one number.
        if abs(number := float(text)) < 2**53:
            return number
    return label_key(text)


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

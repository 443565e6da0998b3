"""Reads and validates a model's JSON document, which a person may have written by hand."""

import math
from collections.abc import Collection
from typing import Any, TypeGuard, TypeVar

import numpy as np

from netfit_engine.common.arrays import Floats
from netfit_engine.common.errors import DocumentError
from netfit_engine.common.notices import listing
from netfit_engine.table.columns import Label, label_text

Document = dict[str, Any]
T = TypeVar("T", bound=str)


class Section:
    """One JSON object, `content`, which is found at `path` in the document.

    Each reader returns the field `key`, or raises a DocumentError that names its path. A null field
    counts as absent, and a field without a default is required.
    """

    def __init__(self, content: object, path: str = "") -> None:
        if not isinstance(content, dict):
            raise DocumentError(path or "The model", "must be an object.")
        self._content: Document = content
        self._path = path

    def error(self, key: str, message: str) -> DocumentError:
        return DocumentError(self._path_of(key), message)

    def allow_only(self, *keys: str) -> None:
        """Refuse any other key, so that a misspelt field does not silently take its default."""
        for key in self._content.keys() - keys:
            raise self.error(str(key)[:80], f"is unknown. The fields here are {listing(keys)}.")

    def has(self, key: str) -> bool:
        return self._content.get(key) is not None

    def text(self, key: str) -> str:
        value = self._get(key)
        if not isinstance(value, str) or not value:
            raise self.error(key, "must be text that is not empty.")
        return value

    def optional_text(self, key: str) -> str | None:
        return self.text(key) if self.has(key) else None

    def one_of(self, key: str, choices: Collection[T], default: T | None = None) -> T:
        value = self._get(key, default)
        for choice in choices:
            if value == choice:
                return choice
        raise self.error(key, f"must be one of {listing(list(choices))}.")

    def flag(self, key: str, default: bool = False) -> bool:
        value = self._get(key, default)
        if not isinstance(value, bool):
            raise self.error(key, "must be true or false.")
        return value

    def number(self, key: str, default: float | None = None, *, positive: bool = False) -> float:
        value = float(self._checked(key, self._get(key, default), ()))
        if positive and value <= 0:
            raise self.error(key, "must be above 0.")
        return value

    def position(self, key: str, count: int) -> int:
        """Return an index from 0 to `count` − 1."""
        value = self._get(key)
        if type(value) is not int or not 0 <= value < count:
            raise self.error(key, f"must be a whole number from 0 to {count - 1}.")
        return value

    def optional_number(self, key: str) -> float | None:
        return self.number(key) if self.has(key) else None

    def array(self, key: str, shape: tuple[int | None, ...]) -> Floats:
        """Return nested lists of finite numbers as an array. In `shape`, None is any length > 0."""
        return self._checked(key, self._get(key), shape)

    def cells(self, key: str) -> Floats:
        """Return a list of finite numbers as an array, in which each null becomes NaN."""
        values = self._get(key)
        known = [0 if one is None else one for one in values] if isinstance(values, list) else None
        self._checked(key, known, (None,))
        return np.array(values, dtype=np.float64)

    def runs(self, key: str, shape: tuple[int, int]) -> Floats:
        """Return a matrix that is NaN but for one run of `cells` in each row.

        Each row is listed as the position at which its run begins, and then the run.
        """
        rows, matrix = self._get(key), np.full(shape, np.nan)
        if not isinstance(rows, list) or len(rows) != shape[0]:
            raise self.error(key, f"must hold {shape[0]} lists.")
        for own, row in zip(matrix, rows, strict=True):
            cells = Section({key: row}, self._path).cells(key)
            if not 0 <= cells[0] <= shape[1] + 1 - len(cells):
                raise self.error(key, f"must keep within {shape[1]} steps.")
            own[int(cells[0]) : int(cells[0]) + len(cells) - 1] = cells[1:]
        return matrix

    @property
    def keys(self) -> list[str]:
        return list(self._content)

    def label(self, key: str) -> Label:
        value = self._get(key)
        if not _is_label(value):
            raise self.error(key, "must be a text, a finite number or a boolean.")
        return value

    def labels(self, key: str) -> tuple[Label, ...]:
        values = self._get(key)
        if not isinstance(values, list) or not all(map(_is_label, values)):
            raise self.error(key, "must be a list of texts, finite numbers or booleans.")
        if len(set(map(label_text, values))) < len(values):
            raise self.error(key, "must not repeat a label.")
        return tuple(values)

    def texts(self, key: str) -> tuple[str, ...]:
        """Return a list of labels as their texts. It may be absent."""
        return tuple(map(label_text, self.labels(key))) if self.has(key) else ()

    def section(self, key: str) -> "Section":
        return Section(self._get(key), self._path_of(key))

    def sections(self, key: str) -> list["Section"]:
        values = self._get(key)
        if not isinstance(values, list) or not values:
            raise self.error(key, "must be a list that is not empty.")
        return [Section(value, f"{self._path_of(key)}[{i}]") for i, value in enumerate(values)]

    def _get(self, key: str, default: object = None) -> object:
        value = self._content[key] if self.has(key) else default
        if value is None:
            raise self.error(key, "is required.")
        return value

    def _checked(self, key: str, value: object, shape: tuple[int | None, ...]) -> Floats:
        if not _has_shape(value, shape):
            sizes = " × ".join("n" if size is None else str(size) for size in shape)
            raise self.error(key, f"must hold {sizes} numbers." if shape else "must be a number.")
        try:
            array = np.array(value, dtype=np.float64)
        except (ValueError, OverflowError):
            raise self.error(key, "must have rows of equal length, of finite numbers.") from None
        if not np.isfinite(array).all():
            raise self.error(key, "must be finite.")
        return array

    def _path_of(self, key: str) -> str:
        return f"{self._path}.{key}" if self._path else key


def _is_label(value: object) -> TypeGuard[Label]:
    return isinstance(value, str | int) or (isinstance(value, float) and math.isfinite(value))


def _has_shape(value: object, shape: tuple[int | None, ...]) -> bool:
    if not shape:
        return type(value) in (int, float)
    if not isinstance(value, list) or len(value) != (shape[0] or len(value) or 1):
        return False
    if len(shape) == 1:
        return set(map(type, value)) <= {int, float}
    return all(_has_shape(row, shape[1:]) for row in value)

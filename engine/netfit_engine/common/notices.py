"""Warnings for the user, of bounded length whatever the size of the table."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from netfit_engine.common.arrays import Mask

MOST_LISTED = 10
LONGEST_NAME = 80


@dataclass(frozen=True)
class Notice:
    """A warning for the user.

    `rows` lists the first few of the `count` affected rows, as 0-based positions in the table.
    `concerned` is a mask of all the affected rows, if they are known.
    """

    code: str
    message: str
    column: str | None = None
    count: int | None = None
    rows: tuple[int, ...] | None = None
    concerned: Mask | None = field(default=None, compare=False, repr=False)

    @classmethod
    def about_rows(cls, code: str, message: str, column: str | None, concerned: Mask) -> "Notice":
        rows = np.flatnonzero(concerned)
        return cls(code, message, column, len(rows), tuple(rows[:MOST_LISTED].tolist()), concerned)


def listing(names: Sequence[object]) -> str:
    """Return the first few names, quoted, for use in a message."""
    shown = ", ".join(repr(str(name)[:LONGEST_NAME]) for name in names[:MOST_LISTED])
    hidden = len(names) - MOST_LISTED
    return f"{shown} and {hidden} more" if hidden > 0 else shown


def megabytes(size: float) -> str:
    return f"{max(size, 0) / 2**20:,.0f} MB"

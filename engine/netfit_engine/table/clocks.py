"""Dates that name a time zone, read on the local clock or in UTC.

People and machines follow the local clock, so daily and weekly cycles are learned on it. A column
on that clock has a `utc_offset`: the seconds that are added to a time which is given in UTC. A
column without one is in UTC.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta
from typing import Any

# Daylight saving time moves a zone's offset by up to this many seconds.
_DAYLIGHT_SAVING = 3600


def utc_offset_of(offsets: Sequence[int]) -> float | None:
    """Return a column's `utc_offset`, from its distinct offsets in seconds, the commonest first.

    A time in UTC can be put on the local clock only if all the offsets are those of one zone.
    """
    if not any(offsets):
        return None
    is_one_zone = max(offsets) - min(offsets) <= _DAYLIGHT_SAVING and 0 not in offsets
    return float(offsets[0]) if is_one_zone else 0.0


def offsets_among(cells: Iterable[Any]) -> list[int]:
    """Return the distinct offsets of the cells that are dates with a zone, the commonest first."""
    zoned = (cell for cell in cells if isinstance(cell, datetime) and cell.tzinfo is not None)
    counts = Counter(cell.utcoffset() or timedelta() for cell in zoned)
    return [int(offset.total_seconds()) for offset, _ in counts.most_common()]


def on_clock(moment: datetime, utc_offset: float | None) -> datetime:
    """Return the time that the clock of a column with this `utc_offset` shows, without a zone."""
    if (offset := moment.utcoffset()) is None:
        return moment
    shown = moment.replace(tzinfo=None)
    if utc_offset is None:
        return shown - offset
    return shown if offset else shown + timedelta(seconds=utc_offset)

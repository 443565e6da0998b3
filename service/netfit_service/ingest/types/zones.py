"""The offsets from UTC that a column's dates were written with. See the engine's `on_clock`."""

import polars as pl

_ZONE = r":[0-9]{2}(?:\.[0-9]+)?(?: ?[AaPp][Mm])? ?(Z|UTC|GMT|[+-][0-9]{2}(?::?[0-9]{2})?)(?: |$)"


def offsets_of(cells: pl.Series) -> pl.Series | None:
    """Return each date's offset in seconds, with null where it has none. None if no date has."""
    if not cells.str.contains(_ZONE).any():
        return None
    zones = cells.str.extract(_ZONE)
    seconds = {zone: _seconds(zone) for zone in zones.drop_nulls().unique()}
    return zones.replace_strict(seconds, default=None, return_dtype=pl.Int32)


def distinct_offsets(offsets: pl.Series) -> list[int]:
    """Return them with the commonest first."""
    counts = offsets.drop_nulls().rename("offset").value_counts()
    return counts.sort("count", "offset", descending=True)["offset"].to_list()


def on_clocks(times: pl.Series, offsets: pl.Series | None, utc_offset: float | None) -> pl.Series:
    """Return times in UTC as the clock of a column with this `utc_offset` shows them."""
    if offsets is None or utc_offset is None:
        return times
    seconds = offsets.cast(pl.Int64).replace(0, round(utc_offset)).fill_null(0)
    return times + (seconds * 10**6).cast(pl.Duration("us"))


def zoned_text(times: pl.Series, offsets: pl.Series) -> pl.Series:
    """Return times in UTC in ISO 8601, each on its own clock and with its offset."""
    suffixes = {one: _suffix(one) for one in offsets.drop_nulls().unique()}
    zones = offsets.replace_strict(suffixes, default="", return_dtype=pl.String)
    return on_clocks(times, offsets, 0).dt.to_string("%Y-%m-%dT%H:%M:%S%.f") + zones


def _seconds(zone: str) -> int:
    if zone.isalpha():
        return 0
    digits = zone[1:].replace(":", "")
    return int(f"{zone[0]}1") * (3600 * int(digits[:2]) + 60 * int(digits[2:] or 0))


def _suffix(seconds: int) -> str:
    hours, minutes = divmod(abs(seconds) // 60, 60)
    return f"{'-' if seconds < 0 else '+'}{hours:02}:{minutes:02}" if seconds else "Z"

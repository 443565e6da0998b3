"""How each version has done on the predictions whose outcomes are known."""

from contextlib import suppress
from datetime import date

import numpy as np
import polars as pl
from sqlalchemy.exc import IntegrityError

from netfit_engine.host import Integers, ScoredRows, is_clearly_worse, scorable_rows
from netfit_service.analysis.outcomes.log import Log, Version, actual_table, first_of_each
from netfit_service.analysis.outcomes.schemas import Performance, Performances, Period
from netfit_service.serving.log.entries import bound_kinds, matrix_of
from netfit_service.serving.log.orm import StandingRow

_PERIODS = {"day": "1d", "week": "1w", "month": "1mo"}


def performance(log: Log, by: Period | None = None) -> Performances:
    items = []
    for version in log.versions:
        frame = first_of_each(log.predictions(version))
        if by is None:
            items += _by_period(version, frame, [None], np.zeros(frame.height, np.intp))
        else:
            days = frame["time"].dt.date().dt.truncate(_PERIODS[by])
            codes = days.rle_id().to_numpy().astype(np.intp)
            items += _by_period(version, frame, days.unique().sort().to_list(), codes)
    return Performances(items=items)


def record_standings(log: Log) -> None:
    """Work out each version's performance, and keep it for `/metrics`."""
    for item in performance(log).items:
        # The version may have been deleted meanwhile, or another request may have come first.
        with suppress(IntegrityError), log.database.writing() as session:
            session.merge(StandingRow(model_id=item.model_id, performance=item.model_dump()))


def _by_period(
    version: Version, frame: pl.DataFrame, periods: list[date | None], codes: Integers
) -> list[Performance]:
    """`codes` are the rows' positions among the `periods`, and ascend."""
    model, is_matched = version.model, frame["is_matched"].to_numpy()
    table, values = actual_table(frame, model), matrix_of(frame, "value", model)
    rows = np.flatnonzero(
        is_matched & scorable_rows(model, table) & np.isfinite(values).all(axis=1)
    )
    bounds = [matrix_of(frame, kind, model)[rows] for kind in bound_kinds(model)]
    # A request may have had a threshold of its own, so the classes are those that were served.
    chosen = frame["class"].to_numpy()[rows].astype(np.intp) if "class" in frame else None
    actual, positive = model.output.actual(table)[rows], (version.tested or {}).get("positive")
    scored = ScoredRows.of(model, actual, values[rows], bounds, positive, chosen)
    intervals = frame["interval"].to_numpy()[rows] if frame.height else np.empty(0)
    asked, matched = (
        np.bincount(one, minlength=len(periods)) for one in (codes, codes[is_matched])
    )
    ends, items = np.searchsorted(codes[rows], np.arange(len(periods) + 1)), []
    for at, period in enumerate(periods):
        own = scored.only(span := np.arange(ends[at], ends[at + 1]))
        metrics, has_interval = own.metrics() if len(own) else None, ~np.isnan(intervals[span])
        items.append(
            Performance(
                model_id=version.id,
                version=version.number,
                period=period,
                matched=matched[at],
                pending=asked[at] - matched[at],
                unscored=matched[at] - len(own),
                metrics=metrics,
                interval=round(intervals[span][has_interval].mean(), 6)
                if has_interval.any()
                else None,
                coverage=own.covered[has_interval].mean() if has_interval.any() else None,
                test=version.tested,
                worse=is_clearly_worse(metrics or {}, version.tested or {}, len(own)),
            )
        )
    return items

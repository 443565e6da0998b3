"""A job's learning curve: every iteration up to 2,000, and from then on evenly spaced ones."""

from collections.abc import Sequence

from sqlalchemy import delete, insert
from sqlalchemy.orm import Session

from netfit_service.jobs.orm import HistoryRow
from netfit_service.jobs.schemas import HistoryPoint

MOST_POINTS = 2000


def stride_at(iteration: int) -> int:
    """Return the spacing of the points kept up to `iteration`. The last point is always kept."""
    return 1 << (max(iteration - 1, 0) // (MOST_POINTS - 1)).bit_length()


def extend(session: Session, job_id: str, points: Sequence[HistoryPoint]) -> None:
    first, last = points[0].iteration, points[-1].iteration
    stride = stride_at(last)
    # A resumed job repeats the iterations since its checkpoint.
    outdated = (HistoryRow.iteration >= first) | (HistoryRow.iteration % stride != 0)
    session.execute(
        delete(HistoryRow).where(HistoryRow.job_id == job_id, outdated),
        execution_options={"synchronize_session": False},
    )
    kept = [point for point in points if point.iteration % stride == 0 or point.iteration == last]
    session.connection().execute(insert(HistoryRow), [{"job_id": job_id, **vars(p)} for p in kept])

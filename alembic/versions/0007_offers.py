"""Replaces a search's allocations and trials by the offers that any job can make of its trials."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    _restart_searches()
    op.drop_table("job_trials")
    op.drop_table("job_turns")
    for column in "search_seconds", "clock_read_at":
        op.drop_column("jobs", column)
    job = sa.ForeignKey("jobs.id", ondelete="CASCADE")
    op.create_table(
        "job_offers",
        sa.Column("job_id", sa.Text, job, primary_key=True),
        sa.Column("key", sa.Text, primary_key=True),
        sa.Column("workflow_id", sa.Text, nullable=False),
        sa.Column("worker_id", sa.Text),
        sa.Column("trial", sa.LargeBinary, nullable=False),
        sa.Column("report", sa.LargeBinary),
    )
    op.execute(f"UPDATE schema_floor SET revision = '{revision}'")


def _restart_searches() -> None:
    """A search that is under way waits again, and then gets its whole time.

    It takes over the queue's entry of one of its allocations. When that has run, the job is queued
    like any other.
    """
    op.execute("DELETE FROM job_history WHERE job_id IN (SELECT job_id FROM job_turns)")
    op.execute(
        """
        UPDATE jobs SET status = 'queued', progress = NULL, leaderboard = NULL, workflow_id = (
            SELECT id FROM job_turns WHERE job_id = jobs.id ORDER BY is_spare, id LIMIT 1
        )
        WHERE id IN (SELECT job_id FROM job_turns)
        """
    )

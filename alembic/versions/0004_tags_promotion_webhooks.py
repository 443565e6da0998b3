"""Tags, the history of aliases, webhooks, keys of retried uploads, and scores in brief."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.create_table(
        "tags",
        sa.Column("owner_id", sa.Text, primary_key=True),
        sa.Column("tag", sa.Text, primary_key=True),
    )
    op.create_table(
        "alias_moves",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False),
        sa.Column("alias", sa.Text, nullable=False),
        sa.Column("action", sa.Text, nullable=False),
        sa.Column("from_version", sa.Integer),
        sa.Column("to_version", sa.Integer),
        sa.Column("job_id", sa.Text),
        sa.Column("moved_at", sa.DateTime(timezone=True), nullable=False),
    )
    op.create_index("ix_alias_moves_name_alias_id", "alias_moves", ["name", "alias", "id"])
    job = sa.ForeignKey("jobs.id", ondelete="CASCADE")
    op.create_table(
        "job_webhooks",
        sa.Column("job_id", sa.Text, job, primary_key=True),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("status", sa.Text, nullable=False),
        sa.Column("attempts", sa.Integer, nullable=False),
        sa.Column("next_attempt_at", sa.DateTime(timezone=True)),
        sa.Column("error", sa.Text),
    )
    op.create_index("ix_job_webhooks_status", "job_webhooks", ["status"])
    for table in ("datasets", "models"):
        op.add_column(table, sa.Column("idempotency_key", sa.Text))
        op.add_column(table, sa.Column("request_digest", sa.Text))
        op.create_index(f"ix_{table}_idempotency_key", table, ["idempotency_key"], unique=True)
    op.add_column("jobs", sa.Column("brief_result", sa.JSON))
    op.add_column("models", sa.Column("brief_metrics", sa.JSON))

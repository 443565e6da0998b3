"""Adds the log of predictions and outcomes, and each version's last known performance."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "log_chunks",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, index=True),
        sa.Column("model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE"), index=True),
        sa.Column("first_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("last_at", sa.DateTime(timezone=True), nullable=False),
        sa.Column("rows", sa.Integer, nullable=False),
        sa.Column("size", sa.Integer, nullable=False),
        sa.Column("results", sa.LargeBinary, nullable=False),
        sa.Column("inputs", sa.LargeBinary),
    )
    model = sa.ForeignKey("models.id", ondelete="CASCADE")
    op.create_table(
        "model_standings",
        sa.Column("model_id", sa.Text, model, primary_key=True),
        sa.Column("performance", sa.JSON, nullable=False),
    )

"""Histograms of what each model is asked."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    op.create_table(
        "model_traffic",
        sa.Column(
            "model_id", sa.Text, sa.ForeignKey("models.id", ondelete="CASCADE"), primary_key=True
        ),
        sa.Column("hour", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("process", sa.Text, primary_key=True),
        sa.Column("tally", sa.JSON, nullable=False),
    )
    op.create_index("ix_model_traffic_hour", "model_traffic", ["hour"])

"""Sets each name's alias `default` to the version that it serves, and keeps imports' verdicts."""

import hashlib

import orjson
import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.add_column("models", sa.Column("arrival", sa.JSON))
    # Without the alias, a name served its newest version.
    op.execute(
        """
        INSERT INTO model_aliases (name, alias, model_id)
        SELECT name, 'default', id FROM models
        WHERE version = (SELECT max(version) FROM models AS others WHERE others.name = models.name)
        AND name NOT IN (SELECT name FROM model_aliases WHERE alias = 'default')
        """
    )
    op.execute("UPDATE model_names SET changes = changes + 1")
    _count_dates_among_inputs()


def _count_dates_among_inputs() -> None:
    """The digest of a model's inputs left out the dates that a request did not need to send."""
    models = sa.table(
        "models", sa.column("id"), sa.column("outline", sa.JSON), sa.column("inputs_digest")
    )
    connection = op.get_bind()
    digests = {
        model_id: hashlib.sha256(orjson.dumps(sorted(one["name"] for one in outline["features"])))
        for model_id, outline in connection.execute(sa.select(models.c.id, models.c.outline))
        if any(one.get("optional") for one in outline["features"])
    }
    for model_id, digest in digests.items():
        change = models.update().where(models.c.id == model_id)
        connection.execute(change.values(inputs_digest=digest.hexdigest()))

"""One schema and one way to use it, on SQLite and on PostgreSQL."""

from netfit_service.db.base import Base, Retriable, UtcDateTime, utc_now
from netfit_service.db.database import UNAVAILABLE, Database, log_outage, retry
from netfit_service.db.tags import Tagged

__all__ = [
    "UNAVAILABLE",
    "Base",
    "Database",
    "Retriable",
    "Tagged",
    "UtcDateTime",
    "log_outage",
    "retry",
    "utc_now",
]

"""One log for a process, on standard error: JSON lines for machines, or text for people."""

import json
import logging
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

from sqlalchemy.exc import DBAPIError

from netfit_service.db.database import describe_outage
from netfit_service.errors import StartupError
from netfit_service.settings import LogSettings
from netfit_service.terminal import printable

current_request: ContextVar[str | None] = ContextVar("request_id", default=None)
_current_job: ContextVar[str | None] = ContextVar("job_id", default=None)


def start_logging(settings: LogSettings) -> None:
    """Set up logging. A log call can add fields to its JSON line with `extra={"fields": {...}}`."""
    for_people = settings.log_format == "text" or (
        settings.log_format == "auto" and sys.stderr.isatty()
    )
    handler = logging.StreamHandler()
    handler.setFormatter(TextFormatter() if for_people else JsonFormatter())
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    # Libraries log only warnings and above. Lower levels may quote headers and connection strings.
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("netfit_service").setLevel(level)
    logging.captureWarnings(True)
    # DBOS would add a handler with a format of its own, unless it finds one.
    queue_logger = logging.getLogger("dbos")
    queue_logger.handlers, queue_logger.propagate = [handler], False


@contextmanager
def service_process(settings: LogSettings) -> Iterator[None]:
    """Start logging, and turn a startup or database error in the block into an exit message."""
    start_logging(settings)
    try:
        yield
    except StartupError as error:
        raise SystemExit(str(error)) from None
    except DBAPIError as error:
        cause = describe_outage(error)
        raise SystemExit(f"Cannot use the database of NETFIT_DATABASE_URL: {cause}") from None


@contextmanager
def about_job(job_id: str) -> Iterator[None]:
    """Add the job's id to everything that this thread logs in the block."""
    token = _current_job.set(job_id)
    try:
        yield
    finally:
        _current_job.reset(token)


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "pid": record.process,
            "message": record.getMessage().strip(),
            "request_id": current_request.get(),
            "job_id": _current_job.get(),
            **getattr(record, "fields", {}),
            "exception": self.formatException(record.exc_info) if record.exc_info else None,
        }
        return json.dumps({name: value for name, value in line.items() if value is not None})


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        text = record.getMessage().strip()
        if record.levelno >= logging.WARNING:
            request_id = current_request.get()
            text = f"{record.levelname}: {text}" + (f" [{request_id}]" if request_id else "")
        if record.exc_info:
            text += "\n" + self.formatException(record.exc_info)
        # Further lines are indented, so that quoted text cannot pass for an entry.
        lines = "\n    ".join(map(printable, text.split("\n")))
        return f"{self.formatTime(record, '%H:%M:%S')} {lines}"

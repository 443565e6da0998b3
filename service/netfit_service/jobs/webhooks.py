"""Notifies a job's webhook when the job ends, following standardwebhooks.com.

The API processes send the notifications, since a job can be cancelled while no worker runs.
"""

import asyncio
import base64
import hmac
import logging
import random
import ssl
import time
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, timedelta
from email.utils import parsedate_to_datetime

import httpx
import orjson
from sqlalchemy import select, update

from netfit_service.db import UNAVAILABLE, Database, utc_now
from netfit_service.errors import ProblemError, invalid_field
from netfit_service.jobs.orm import ACTIVE, JobRow, WebhookRow
from netfit_service.logs import about_job
from netfit_service.settings import WebhookSettings

logger = logging.getLogger(__name__)

# The seconds from each failed attempt to the next: 28 hours in all.
PAUSES = (1, 5, 30, 300, 1800, 7200, 18_000, 36_000, 36_000)
# A pause is longer by up to this share, so that retries after an outage do not arrive together.
_JITTER = 0.2
_LONGEST_ASKED = 86_400
_ANSWER_SECONDS = 15
# An attempt whose process died is made again after this long.
_LEASE = timedelta(seconds=2 * _ANSWER_SECONDS)
_POLL_SECONDS = 0.25
_MOST_AT_ONCE = 32
_LONGEST_URL = 2000
_DEFAULT_PORTS = {"http": 80, "https": 443}
_TOLD_OF_RESULT = ("model_id", "version", "stop_reason", "metrics", "serving", "promotion")


def check_webhook(text: str, settings: WebhookSettings) -> httpx.URL:
    """Check the URL, and return it as it will be called, so the checked host is the one reached."""
    advice = "Give a URL such as https://example.com/hook, with no user name or password."
    try:
        url = httpx.URL(text)
    except (httpx.InvalidURL, UnicodeError):
        raise invalid_field("webhook", advice) from None
    is_plain = url.scheme in _DEFAULT_PORTS and url.raw_host and not url.userinfo
    if not is_plain or len(text) > _LONGEST_URL or not 0 < (url.port or 80) < 2**16:
        raise invalid_field("webhook", advice)
    host = url.copy_with(port=None).netloc.decode().lower()
    address = f"{host}:{url.port or _DEFAULT_PORTS[url.scheme]}"
    if not {host, address} & set(settings.webhook_hosts):
        message = (
            f"The service calls only the hosts in NETFIT_WEBHOOK_HOSTS, which lacks {address}."
        )
        raise invalid_field("webhook", message, "webhook_not_allowed")
    return url


def pause_after(attempt: int, retry_after: str) -> timedelta:
    """Return the time to the next attempt: the scheduled pause, or longer if the receiver asks."""
    asked = 0.0
    with suppress(ValueError, OverflowError):
        if retry_after.isdigit():
            asked = float(retry_after)
        else:
            moment = parsedate_to_datetime(retry_after)
            asked = (moment.replace(tzinfo=moment.tzinfo or UTC) - utc_now()).total_seconds()
    seconds = max(PAUSES[attempt - 1], min(asked, _LONGEST_ASKED))
    return timedelta(seconds=seconds * random.uniform(1, 1 + _JITTER))


@dataclass(frozen=True)
class _Attempt:
    job_id: str
    number: int
    url: str
    body: bytes

    def headers(self, keys: Sequence[bytes]) -> dict[str, str]:
        message_id, now = self.job_id.replace("job_", "msg_"), str(int(time.time()))
        signed = f"{message_id}.{now}.".encode() + self.body
        signatures = (base64.b64encode(hmac.digest(key, signed, "sha256")) for key in keys)
        return {
            "content-type": "application/json",
            "user-agent": "netfit",
            "webhook-id": message_id,
            "webhook-timestamp": now,
            "webhook-signature": " ".join(f"v1,{one.decode()}" for one in signatures),
        }


class Courier:
    """Delivers the webhooks that are due.

    It calls `refresh_models` first, so a receiver can predict with the job's model at once.
    """

    def __init__(
        self, database: Database, settings: WebhookSettings, refresh_models: Callable[[], None]
    ) -> None:
        self._database = database
        self._settings = settings
        self._refresh_models = refresh_models
        self._sending: set[asyncio.Task[None]] = set()

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        watching = [asyncio.create_task(self._watch())] if self._settings.webhook_hosts else []
        try:
            yield
        finally:
            for task in (*watching, *self._sending):
                task.cancel()

    async def _watch(self) -> None:
        tls = ssl.create_default_context()
        while True:
            try:
                room = _MOST_AT_ONCE - len(self._sending)
                for attempt in await asyncio.to_thread(self._claim_due, room):
                    task = asyncio.create_task(self._deliver(attempt, tls))
                    self._sending.add(task)
                    task.add_done_callback(self._sending.discard)
            except UNAVAILABLE:
                pass  # The model cache's polling already logs the outage.
            except Exception:
                logger.exception("Looking for webhooks to send failed, and will be tried again.")
            await asyncio.sleep(_POLL_SECONDS)

    def _claim_due(self, most: int) -> list[_Attempt]:
        now, at = utc_now(), WebhookRow.next_attempt_at
        due = select(WebhookRow).join(JobRow).where(JobRow.status.not_in(ACTIVE)).limit(most)
        due = due.where(WebhookRow.status == "pending", at.is_(None) | (at <= now))
        with self._database.reading() as session:
            if session.scalar(due) is None:
                return []
        attempts = []
        with self._database.writing() as session:
            for row in session.scalars(due.with_for_update(of=WebhookRow, skip_locked=True)).all():
                row.attempts, row.next_attempt_at = row.attempts + 1, now + _LEASE
                body = _event(session.get_one(JobRow, row.job_id))
                attempts.append(_Attempt(row.job_id, row.attempts, row.url, body))
        self._refresh_models()
        return attempts

    async def _deliver(self, attempt: _Attempt, tls: ssl.SSLContext) -> None:
        is_final, retry_after = attempt.number > len(PAUSES), ""
        try:
            status, retry_after = await self._post(attempt, tls)
            error = None if httpx.codes.is_success(status) else f"The receiver answered {status}."
            is_final |= status == httpx.codes.GONE
        except ProblemError as refusal:
            error, is_final = refusal.errors[0].message, True
        except TimeoutError:
            error = f"The receiver did not answer within {_ANSWER_SECONDS} s."
        except (httpx.HTTPError, OSError, UnicodeError) as failure:
            error = f"The receiver was not reached: {type(failure).__name__}: {failure}"[:300]
        if error:
            with about_job(attempt.job_id):
                logger.warning("Attempt %d at a webhook failed. %s", attempt.number, error)
        # If this cannot be stored, the attempt is made again when its lease ends.
        with suppress(*UNAVAILABLE):
            pause = None if is_final else pause_after(attempt.number, retry_after)
            await asyncio.to_thread(self._record, attempt, error, pause)

    async def _post(self, attempt: _Attempt, tls: ssl.SSLContext) -> tuple[int, str]:
        """Return the status of the answer, and its Retry-After."""
        # The operator may have removed the host from the list since the job was submitted.
        url = check_webhook(attempt.url, self._settings)
        headers = attempt.headers(self._settings.webhook_keys)
        async with (
            asyncio.timeout(_ANSWER_SECONDS),
            # A proxy or a redirect would lead to a host that is not listed.
            httpx.AsyncClient(
                verify=tls, timeout=None, trust_env=False, follow_redirects=False
            ) as http,
            http.stream("POST", url, content=attempt.body, headers=headers) as answer,
        ):
            return answer.status_code, answer.headers.get("retry-after", "")

    def _record(self, attempt: _Attempt, error: str | None, pause: timedelta | None) -> None:
        status, next_attempt_at = "failed" if error else "delivered", None
        if error and pause is not None:
            status, next_attempt_at = "pending", utc_now() + pause
        with self._database.writing() as session:
            session.execute(
                update(WebhookRow)
                .filter_by(job_id=attempt.job_id, attempts=attempt.number)
                .values(status=status, error=error, next_attempt_at=next_attempt_at)
            )


def _event(job: JobRow) -> bytes:
    """Return the webhook's body, kept small as the standard asks. The job's route has the rest."""
    told = ("id", "status", "name", "dataset_id", "tags", "error")
    result = job.brief_result and {name: job.brief_result.get(name) for name in _TOLD_OF_RESULT}
    data = {name: getattr(job, name) for name in told} | {"result": result}
    event = {"type": f"job.{job.status}", "timestamp": job.finished_at, "data": data}
    return orjson.dumps(event, option=orjson.OPT_UTC_Z)

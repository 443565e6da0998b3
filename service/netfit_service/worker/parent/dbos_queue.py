"""The service's only use of a private part of DBOS. pyproject.toml pins DBOS's minor version."""

from dbos import DBOS


def listen_to_queue(dbos: DBOS, name: str, slots: int, poll_seconds: float) -> None:
    """Have this process run up to `slots` of the queue's workflows at once. Call before launch.

    The public `register_queue` stores one limit for all workers, but their slots may differ.
    """
    dbos._registry._register_internal_queue(
        name, worker_concurrency=slots, polling_interval_sec=poll_seconds
    )

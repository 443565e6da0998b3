import secrets
import time


def new_id(prefix: str, place: int | None = None) -> str:
    """Return an id such as `job_0653…`. Later ids sort after earlier ones, which lists rely on.

    Ids sort by `place` if it is given, and otherwise by the time.
    """
    return f"{prefix}_{place or time.time_ns() // 1000:014x}{secrets.token_hex(6)}"

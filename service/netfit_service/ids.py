import secrets
import time


def new_id(prefix: str, place: int | None = None) -> str:
    """An id such as `job_0653…`. Later ids sort after earlier ones, which lists rely on.

    They sort by `place` if one is given, and else by the time.
    """
    return f"{prefix}_{place or time.time_ns() // 1000:014x}{secrets.token_hex(6)}"

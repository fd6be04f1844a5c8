"""The ids of jobs and snapshots."""

import secrets
import time

ID_PATTERN = "[0-9a-f]{24}"


def new_id() -> str:
    """One that sorts by age."""
    return f"{time.time_ns() // 1000:014x}{secrets.token_hex(5)}"

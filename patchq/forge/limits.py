"""Reading a rate limit from a reply."""

import time
from email.utils import mktime_tz, parsedate_tz

from requests import Response

_UNSTATED_WAIT = 60  # what GitHub asks for when a secondary limit names no time
_LONGEST_WAIT = 24 * 3600


def rate_limit_wait(reply: Response) -> float | None:
    """Seconds until the forge takes requests again, or None if this reply is no rate limit."""
    if reply.status_code not in (403, 429):
        return None
    wait = retry_after(reply)
    if wait is None and reply.headers.get("X-RateLimit-Remaining") == "0":
        reset = reply.headers.get("X-RateLimit-Reset", "")
        wait = _until(float(reset), reply) + 1 if reset.isdecimal() else _UNSTATED_WAIT
    if wait is None and (reply.status_code == 429 or b"rate limit" in reply.content.lower()):
        wait = _UNSTATED_WAIT
    return None if wait is None else min(max(wait, 1), _LONGEST_WAIT)


def retry_after(reply: Response) -> float | None:
    """The Retry-After header, which holds seconds or a date."""
    text = reply.headers.get("Retry-After", "").strip()
    if text.isdecimal():
        return float(text)
    moment = _timestamp(text)
    return None if moment is None else _until(moment, reply)


def _until(moment: float, reply: Response) -> float:
    # The server's clock counts, since ours may be off.
    return moment - (_timestamp(reply.headers.get("Date", "")) or time.time())


def _timestamp(date: str) -> float | None:
    parts = parsedate_tz(date)
    try:
        return mktime_tz(parts) if parts else None
    except (ValueError, OverflowError):
        return None

"""How long patchq waits for a forge."""

import time
from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Timeouts:
    """Times are in seconds."""

    connect: float = 5
    reply: float = 30
    retry_pauses: tuple[float, ...] = (0.5, 1, 2)
    rate_limit: float = 60  # in all, for one request
    fork: float = 300  # in all, for a new fork to fill
    sleep: Callable[[float], None] = time.sleep

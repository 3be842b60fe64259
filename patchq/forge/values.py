"""The values that all forges share: forks, pull requests, failures and timeouts."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime

from patchq.model.errors import ExternalFailure
from patchq.model.pulls import PullState

APPROVED, CHANGES_REQUESTED = "approved", "changes-requested"
PASSING, FAILING, PENDING = "passing", "failing", "pending"


@dataclass(frozen=True)
class Fork:
    """Where branches go. It may be the upstream repository itself."""

    repo: str
    push_url: str

    @property
    def owner(self) -> str:
        return self.repo.partition("/")[0]


@dataclass(frozen=True)
class Pull:
    number: int
    url: str
    title: str  # without Gitea's draft prefix
    body: str
    state: PullState  # the forge's word, so never REVERTED, and CLOSED for a landing by a bot
    merge_commit: str | None  # None unless merged
    head_sha: str
    head_branch: str
    head_repo: str | None  # None: the fork was deleted
    base_branch: str
    labels: tuple[str, ...]
    created: datetime

    @property
    def is_open(self) -> bool:
        return self.state in (PullState.OPEN, PullState.DRAFT)


def review_decision(reviews: Iterable[tuple[str, str | None]]) -> str:
    """Sums up (reviewer, decision) pairs, oldest first. None is a dismissed review."""
    latest = set(dict(reviews).values())
    return next((decision for decision in (CHANGES_REQUESTED, APPROVED) if decision in latest), PENDING)


def checks_outcome(outcomes: Iterable[str]) -> str | None:
    """The worst outcome, or None when there are no checks."""
    seen = set(outcomes)
    return next((outcome for outcome in (FAILING, PENDING, PASSING) if outcome in seen), None)


class Refused(ExternalFailure):
    """The forge understood the request and did not carry it out."""

    def __init__(self, status: int, message: str, hint: str) -> None:
        super().__init__(message, hint)
        self.status = status


class Unavailable(ExternalFailure):
    """No answer, or a server error. A write may or may not have happened."""


class RateLimited(ExternalFailure):
    """The forge wants a longer pause than patchq waits for."""


@dataclass(frozen=True)
class Timeouts:
    """Times are in seconds."""

    connect: float = 5
    reply: float = 30
    retry_pauses: tuple[float, ...] = (0.5, 1, 2)
    rate_limit: float = 60  # in all, for one request
    fork: float = 300  # in all, for a new fork to fill
    sleep: Callable[[float], None] = time.sleep

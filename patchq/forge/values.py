"""What a forge tells about forks and pull requests, the same for every kind."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime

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

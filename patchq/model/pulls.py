"""Upstream pull requests."""

from dataclasses import dataclass
from enum import StrEnum


class PullState(StrEnum):
    OPEN = "open"
    DRAFT = "draft"
    MERGED = "merged"
    CLOSED = "closed"
    REVERTED = "reverted"


@dataclass(frozen=True)
class PullStatus:
    url: str
    state: PullState | None = None  # None: the forge wasn't asked, or didn't answer
    review: str | None = None  # approved, changes-requested or pending
    checks: str | None = None  # passing, failing or pending
    age_days: int | None = None

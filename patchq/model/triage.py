"""A person's decisions about whole patches, as read from the CSV table of `--decisions`."""

from enum import StrEnum
from typing import NamedTuple


class Decision(StrEnum):
    DROP = "drop"
    KEEP = "keep"
    RELEASE_ONLY = "release-only"


class DecisionRow(NamedTuple):
    """One row of a triage table."""

    place: str  # the file and the row's number
    name: str
    decision: Decision | None
    reason: str
    origin: str
    series: str  # as PROJECT@VERSION, if the table says

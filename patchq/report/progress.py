"""How far a series is from being empty, as the dashboards count it."""

from collections.abc import Iterable
from typing import NamedTuple

from patchq.model.status import PatchStatus, SeriesStatus
from patchq.model.verdicts import Verdict


class Progress(NamedTuple):
    carried: int
    submitted: int
    landed: int  # with those that earlier rebases dropped


def progress(all_series: Iterable[SeriesStatus]) -> Progress:
    carried = submitted = landed = 0
    for series in all_series:
        waiting = [patch for patch in series.patches if patch.verdict is not Verdict.UPSTREAMED]
        sent = sum(patch.is_submitted for patch in waiting)
        carried += len(waiting) - sent
        submitted += sent
        landed += len(series.patches) - len(waiting) + series.landed_earlier
    return Progress(carried, submitted, landed)


def needs_work(series: SeriesStatus) -> int:
    return len(series.resurfaced) + sum(patch.stops for patch in series.patches)


def evidence(patch: PatchStatus) -> str:
    """Gives a verdict's reason, unless it is the usual one."""
    is_plain = patch.verdict is Verdict.APPLIES and not patch.reverted_by
    release = patch.released_in and f"first released in {patch.released_in}"
    parts = [
        not is_plain and patch.reason,
        release,
        *map(str, patch.later_commits),
        patch.provisional and "provisional",
    ]
    local = patch.entry.upstream.local_only
    return "; ".join(part for part in (*parts, local and f"local only: {local}") if isinstance(part, str))

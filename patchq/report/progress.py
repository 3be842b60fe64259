"""How far a series is from being empty, as the dashboards count it."""

from collections.abc import Iterable
from typing import NamedTuple

from patchq.model.results import PatchStatus, SeriesStatus
from patchq.model.verdicts import Verdict
from patchq.report.status_text import is_submitted


class Progress(NamedTuple):
    carried: int
    submitted: int
    landed: int  # with those that earlier rebases dropped


def progress(all_series: Iterable[SeriesStatus]) -> Progress:
    carried = submitted = landed = 0
    for series in all_series:
        waiting = [patch for patch in series.patches if patch.judgement.verdict is not Verdict.UPSTREAMED]
        sent = sum(map(is_submitted, waiting))
        carried += len(waiting) - sent
        submitted += sent
        landed += len(series.patches) - len(waiting) + series.landed_earlier
    return Progress(carried, submitted, landed)


def needs_work(series: SeriesStatus) -> int:
    return len(series.resurfaced) + sum(patch.judgement.stops for patch in series.patches)


def evidence(patch: PatchStatus) -> str:
    """Gives a verdict's reason, unless it is the usual one."""
    judgement = patch.judgement
    is_plain = judgement.verdict is Verdict.APPLIES and not judgement.reverted_by
    release = patch.released_in and f"first released in {patch.released_in}"
    parts = [not is_plain and judgement.reason, release, judgement.provisional and "provisional"]
    local = patch.entry.upstream.local_only
    return "; ".join(part for part in (*parts, local and f"local only: {local}") if isinstance(part, str))

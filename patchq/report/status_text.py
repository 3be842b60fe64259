"""`status` as terminal text."""

from collections import Counter

from patchq.model.pulls import PullState, PullStatus
from patchq.model.results import PatchStatus, SeriesStatus, StatusResult
from patchq.model.verdicts import Verdict
from patchq.report.page import Page, count
from patchq.report.verdict_text import add_verdict, label


def is_submitted(patch: PatchStatus) -> bool:
    return patch.pr is not None and patch.pr.state in (None, PullState.OPEN, PullState.DRAFT)


def _task(patch: PatchStatus) -> str:
    verdict = patch.judgement.verdict
    if verdict is Verdict.UPSTREAMED:
        return "landed, to drop at the next rebase"
    if verdict is Verdict.LIKELY_UPSTREAMED:
        return "to confirm as landed"
    if verdict in (Verdict.CONFLICT, Verdict.BLOCKED):
        return "to rework"
    if patch.entry.upstream.local_only:
        return "local only"
    return "in review" if is_submitted(patch) else "to send upstream"


def left_to_do(series: SeriesStatus) -> str:
    """Sums up what stands between a series and being empty."""
    tasks = Counter(map(_task, series.patches))
    if series.resurfaced:
        tasks["dropped earlier and needed again"] = len(series.resurfaced)
    if not tasks:
        return "Patch-free."
    return (
        f"{count(len(series.patches), 'patch')}: "
        + "; ".join(f"{n} {task}" for task, n in tasks.items())
        + "."
    )


def pull_summary(pull: PullStatus) -> str:
    age = None if pull.age_days is None else f"{count(pull.age_days, 'day')} old"
    facts = [pull.state or "state unknown", pull.review and f"review {pull.review}"]
    return ", ".join(filter(None, [*facts, pull.checks and f"checks {pull.checks}", age]))


def status_text(result: StatusResult) -> Page:
    page = Page()
    if not result.series:
        page.add("No series yet. Next: ", ("patchq import PROJECT PATCHES --base REF", "bold"))
    for series in result.series:
        page.gap()
        target = f" against {series.branch} ({series.tip[:12]})" if series.tip else ""
        page.add((f"{series.project}@{series.version}{target}", "bold"))
        if series.error:
            page.add(("not judged: ", "red"), series.error, indent=2)
            continue
        width = max((len(label(patch.judgement)) for patch in series.patches), default=0)
        for patch in series.patches:
            add_verdict(page, patch.judgement, width, brief=True)
            if patch.released_in or patch.judgement.verdict is Verdict.UPSTREAMED:
                page.add(
                    f"first released in {patch.released_in}" if patch.released_in else "in no release yet",
                    indent=6,
                )
            if patch.pr:
                page.add(f"PR {patch.pr.url} ({pull_summary(patch.pr)})", indent=6)
        page.add(left_to_do(series), indent=2)
    return page

"""`status` as terminal text."""

from patchq.model.pulls import PullStatus
from patchq.model.status import StatusResult
from patchq.model.verdicts import Verdict
from patchq.report.page import Page, count
from patchq.report.verdict_text import LONG_SERIES, add_verdict, label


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
        target = f" against {series.against}" if series.tip else ""
        page.add((f"{series.project}@{series.version}{target}", "bold"))
        if series.error:
            page.add(("not judged: ", "red"), series.error, indent=2)
            continue
        width = max((len(label(patch)) for patch in series.patches), default=0)
        patches = series.patches
        if len(patches) > LONG_SERIES:
            page.add(series.summary or "", indent=2)
            patches = tuple(sorted(patches, key=lambda patch: not patch.stops))
        for patch in patches:
            add_verdict(page, patch, width, brief=True)
            if patch.released_in or (patch.verdict is Verdict.UPSTREAMED and patch.upstream_commit):
                page.add(
                    f"first released in {patch.released_in}" if patch.released_in else "in no release yet",
                    indent=6,
                )
            if patch.pr:
                page.add(f"PR {patch.pr.url} ({pull_summary(patch.pr)})", indent=6)
        page.add(series.summary or "", indent=2)
    return page

"""The report of `status`."""

from patchq.model.pulls import PullStatus
from patchq.model.status import PatchStatus, SeriesStatus, StatusResult
from patchq.model.verdicts import Verdict
from patchq.report import patches
from patchq.report.causes import add_causes
from patchq.report.document import Document, Only, Part, Progress, SeriesProgress, count
from patchq.report.overview import SeriesOverview, add_overview, patch_tasks, state
from patchq.report.patches import PATCH_COLUMNS, patch_table, resurfaced_warning, tally


def status_document(result: StatusResult) -> Document:
    document = Document(sheet=PATCH_COLUMNS, full_report="patchq status --format html")
    document.heading("Patch status", level=1, only=Only.PAGES)
    if not result.series:
        document.add("No series yet. Next: ", ("patchq import PROJECT PATCHES --base REF", "name"))
        return document
    overviews = map(_overview, result.series)
    add_overview(document, [one for one in overviews if one.tasks or one.error])
    document.heading("Projects and versions", only=Only.PAGES)
    # A terminal needs no totals when there is one series, which has its own summary.
    only = Only.PAGES if len(result.series) == 1 else None
    document.blocks.append(Progress([_progress(series) for series in result.series], only))
    for series in result.series:
        _add_series(document, series)
    return document


def _overview(series: SeriesStatus) -> SeriesOverview:
    label = f"{series.project}@{series.version}"
    title = Part(label, "name", f"#{label}")
    if series.error:
        return SeriesOverview([title, Part("  "), state("not judged", "red")], error=series.error)
    stops = tally(patch for patch in series.patches if patch.stops)
    tasks = patch_tasks(label, series.patches, series.resurfaced)
    return SeriesOverview([title, Part(f": {stops}" if stops else "", "dim")], tasks, series)


def _add_series(document: Document, series: SeriesStatus) -> None:
    label = f"{series.project}@{series.version}"
    document.heading(
        (label, "name"), (f" against {series.against}" if series.tip else "", "dim"), anchor=label
    )
    if series.error:
        document.add(Part("not judged", "red", is_badge=True), ": ", series.error, indent=2)
        return
    is_long = len(series.patches) > patches.LONG_SERIES
    document.add(series.summary or "", indent=2, only=None if is_long else Only.PAGES)
    for patch in series.resurfaced:
        document.warn(f"{label}: {resurfaced_warning(patch)}")
    upstream = [upstream_cell(patch) for patch in series.patches]
    document.blocks.append(
        patch_table(
            label,
            series.patches,
            is_brief=True,
            is_rebase=False,
            upstream=upstream,
            commit_urls=series.commit_urls,
        )
    )
    document.add(series.summary or "", indent=2, only=Only.TERMINAL)
    add_causes(document, series, level=3, is_brief=True)


def _progress(series: SeriesStatus) -> SeriesProgress:
    waiting = [patch for patch in series.patches if patch.verdict is not Verdict.UPSTREAMED]
    submitted = sum(patch.is_submitted for patch in waiting)
    landed = len(series.patches) - len(waiting) + series.landed_earlier
    counts = None if series.error else (len(waiting) - submitted, submitted, landed)
    need_work = len(series.resurfaced) + sum(patch.stops for patch in series.patches)
    return SeriesProgress(series.project, series.version, counts, len(series.patches), need_work)


def upstream_cell(patch: PatchStatus) -> Document:
    """Says how far a patch is on its way upstream."""
    lines = Document()
    if patch.released_in:
        lines.add(f"first released in {patch.released_in}")
    elif patch.verdict is Verdict.UPSTREAMED and patch.upstream_commit:
        lines.add("in no release yet")
    if patch.commit_url and patch.upstream_commit:
        lines.add("commit ", Part(patch.upstream_commit, "commit", patch.commit_url), only=Only.PAGES)
    if patch.pr:
        lines.add("PR ", Part(patch.pr.url, "code", patch.pr.url), f" ({_pull_summary(patch.pr)})")
    if patch.entry.upstream.local_only:
        lines.add(f"local only: {patch.entry.upstream.local_only}")
    return lines


def _pull_summary(pull: PullStatus) -> str:
    facts = [pull.state or "state unknown"]
    if pull.review:
        facts.append(f"review {pull.review}")
    if pull.checks:
        facts.append(f"checks {pull.checks}")
    if pull.age_days is not None:
        facts.append(f"{count(pull.age_days, 'day')} old")
    return ", ".join(facts)

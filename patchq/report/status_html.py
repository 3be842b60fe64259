"""`status` as an HTML dashboard."""

from itertools import accumulate, groupby

from patchq.model.status import PatchStatus, SeriesStatus, StatusResult
from patchq.report.html_page import Html, badge, link, page, tag
from patchq.report.page import count
from patchq.report.progress import Progress, evidence, needs_work, progress
from patchq.report.status_text import pull_summary
from patchq.report.verdict_text import label, resurfaced_warning


def status_html(result: StatusResult) -> str:
    if not result.series:
        return page("Patch status", "No series yet.")
    total = progress(result.series)
    tiles = (
        tag(f"div.card.tile.{name}", tag("strong", str(n)), name)
        for name, n in zip(Progress._fields, total, strict=True)
    )
    return page(
        "Patch status",
        f"{count(len(result.series), 'series')}, judged against upstream's branches",
        tag("div.tiles", tiles),
        tag("section", tag("h2", "Projects and versions"), _overview(result)),
        tag("section", tag("h2", "Carried, submitted and landed"), _chart(result)),
        map(_series, result.series),
    )


def _label(series: SeriesStatus) -> str:
    return f"{series.project}@{series.version}"


def _overview(result: StatusResult) -> Html:
    """Projects name their versions each in its own way, so a cell names its version."""
    rows = (
        tag("tr", tag("th", project, scope="row"), tag("td", tag("div.versions", map(_version, versions))))
        for project, versions in groupby(result.series, key=lambda series: series.project)
    )
    return tag("div.card", tag("table.overview", tag("tbody", rows)))


def _version(series: SeriesStatus) -> Html:
    if series.error:
        state = badge("conflict", "not judged")
    elif stuck := needs_work(series):
        state = badge("conflict", f"{stuck} to settle")
    else:
        state = badge("applies", "rebases cleanly" if series.patches else "patch-free")
    size = None if series.error else tag("span.muted", count(len(series.patches), "patch"))
    return tag("a.version", tag("strong", series.version), size, state, href=f"#{_label(series)}")


def _chart(result: StatusResult) -> Html:
    judged = [(series, progress([series])) for series in result.series if not series.error]
    widest = max([1, *(sum(counts) for _, counts in judged)])
    rows = []
    for series, counts in judged:
        parts = list(zip(Progress._fields, counts, accumulate((0, *counts)), strict=False))
        words = ", ".join(f"{n} {name}" for name, n, _ in parts)
        bars = (
            tag(f"rect.{name}", x=f"{start / widest:.2%}", width=f"{n / widest:.2%}", height="100%")
            for name, n, start in parts
            if n
        )
        rows += [
            tag("span", _label(series)),
            tag("svg", bars, role="img", aria_label=words),
            tag("span.muted", words),
        ]
    return tag("div.card.chart", rows)


def _series(series: SeriesStatus) -> Html:
    against = tag("span.muted", f"against {series.against}") if series.tip else None
    head = tag(
        "thead", tag("tr", (tag("th", name) for name in ("Verdict", "Patch", "Evidence", "Pull request")))
    )
    rows = tag("tbody", map(_patch_row, series.patches))
    return tag(
        "section",
        tag("h2", _label(series), " ", against),
        tag("p.note.grave", f"Not judged: {series.error}")
        if series.error
        else tag("p", series.summary or ""),
        (tag("p.note.grave", resurfaced_warning(patch)) for patch in series.resurfaced),
        tag("div.card", tag("table.patches", head, rows)) if series.patches else None,
        id=_label(series),
    )


def _patch_row(patch: PatchStatus) -> Html:
    return tag(
        "tr",
        tag("td", badge(label(patch))),
        tag("td", tag("div", patch.subject), tag("code.muted", patch.entry.name)),
        tag("td", evidence(patch), [" · ", link("commit", patch.commit_url)] if patch.commit_url else None),
        tag("td", link(pull_summary(patch.pr), patch.pr.url) if patch.pr else None),
    )

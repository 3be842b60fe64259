"""`status` as a Markdown dashboard."""

from patchq.model.status import PatchStatus, SeriesStatus, StatusResult
from patchq.report.markdown import MarkdownDocument, code, link, prose, table
from patchq.report.progress import evidence, needs_work, progress
from patchq.report.status_text import pull_summary
from patchq.report.verdict_text import label, resurfaced_warning

_BLOCKS = ("🟧", "🟦", "🟩")
_LONGEST_BAR = 16


def status_markdown(result: StatusResult) -> str:
    document = MarkdownDocument("patchq status --format html")
    document.block("## Patch status")
    if not result.series:
        document.block("No series yet.")
        return document.text()
    total = progress(result.series)
    document.block(
        " · ".join(
            f"{block} {n} {name}" for block, n, name in zip(_BLOCKS, total, total._fields, strict=True)
        )
    )
    scale = min(1.0, _LONGEST_BAR / max(1, *(sum(progress([series])) for series in result.series)))
    head = ("Project", "Version", "Carried", "Submitted", "Landed", "Need work", "Chart")
    document.block(*table(head, [_overview_row(series, scale) for series in result.series]))
    for series in result.series:
        document.block(f"### {code(f'{series.project}@{series.version}')}")
        if series.error:
            document.block(f"> **Not judged:** {prose(series.error)}")
            continue
        document.block(prose(f"Against {series.against}. {series.summary or ''}"))
        document.block(*(f"- ⚠️ {prose(resurfaced_warning(patch))}" for patch in series.resurfaced))
        if series.patches:
            rows = [_patch_row(patch) for patch in series.patches]
            document.block(*table(("Verdict", "Patch", "Subject", "Evidence", "Pull request"), rows))
    return document.text()


def _overview_row(series: SeriesStatus, scale: float) -> list[str]:
    names = [code(series.project), code(series.version)]
    if series.error:
        return [*names, "", "", "", "", "not judged"]
    counts = progress([series])
    bar = "".join(block * max(round(n * scale), bool(n)) for block, n in zip(_BLOCKS, counts, strict=True))
    return [*names, *map(str, counts), str(needs_work(series)), bar]


def _patch_row(patch: PatchStatus) -> list[str]:
    proof = prose(evidence(patch)) + (f" ({link('commit', patch.commit_url)})" if patch.commit_url else "")
    pull = link(prose(pull_summary(patch.pr)), patch.pr.url) if patch.pr else ""
    return [label(patch), code(patch.entry.name), code(patch.subject), proof, pull]

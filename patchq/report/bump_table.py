"""A bump as CSV to fill in, or as Markdown or HTML to share."""

from patchq.model.bumping import BumpResult
from patchq.report.bump_text import bump_summary, is_news, state_of
from patchq.report.html_page import page, tag
from patchq.report.markdown import MarkdownDocument, code, prose, table
from patchq.report.text import rebase_title
from patchq.report.triage_table import evidence, html_table, series_csv
from patchq.report.verdict_text import label, resurfaced_warning, tally


def bump_csv(result: BumpResult) -> str:
    return series_csv((f"{one.project}@{one.from_version}", one.patches) for one in result.projects)


def bump_html(result: BumpResult) -> str:
    failures = (tag("p.note.grave", f"{one.project}: {one.error}") for one in result.failed)
    sections = (
        tag(
            "section",
            tag("h2", f"{rebase_title(one)}: {state_of(one)}"),
            (tag("p.note.grave", resurfaced_warning(patch)) for patch in one.resurfaced),
            html_table(sorted(enumerate(one.patches, 1), key=lambda row: not row[1].stops)),
        )
        for one in sorted(result.projects, key=lambda one: not one.stopped)
    )
    return page("Bump", bump_summary(result), failures, sections)


def bump_markdown(result: BumpResult) -> str:
    document = MarkdownDocument("patchq bump --dry-run --format html")
    document.block("## Bump")
    document.block(prose(bump_summary(result)))
    add_projects(document, result)
    return document.text()


def add_projects(document: MarkdownDocument, result: BumpResult) -> None:
    """What needs a person comes first, since the end is cut when there is too much."""
    rows = [
        [code(one.project), code(one.from_version), code(one.base.ref), state_of(one), tally(one.patches)]
        for one in result.projects
    ]
    document.block(*(table(("Project", "From", "To", "State", "Patches"), rows) if rows else ()))
    document.block(*(f"- ⚠️ {code(one.project)} wasn't bumped: {prose(one.error)}" for one in result.failed))
    for one in result.projects:
        document.block(*(f"- ⚠️ {code(one.project)}: {prose(resurfaced_warning(p))}" for p in one.resurfaced))
    for title, stops in (("Needs a person", True), ("Landed, dropped or changed", False)):
        rows = [
            [
                code(one.project),
                label(patch),
                f"{prose(patch.subject)}<br>{code(patch.name)}",
                code((patch.upstream_commit or "")[:12]),
                prose(evidence(patch)),
            ]
            for one in result.projects
            for patch in one.patches
            if patch.stops == stops and is_news(patch)
        ]
        if rows:
            document.block(f"### {title}")
            document.block(*table(("Project", "Verdict", "Patch", "Commit", "Evidence"), rows))

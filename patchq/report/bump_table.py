"""A bump as CSV to fill in, or as Markdown or HTML to share."""

from patchq.model.bumping import BumpResult
from patchq.model.verdicts import Judgement
from patchq.report.bump_text import bump_summary, is_news, state_of
from patchq.report.html_page import page, tag
from patchq.report.markdown import Fold, MarkdownDocument, code, prose, table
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
            tag("h2", f"{rebase_title(one)}: {state_of(result, one)}"),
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
        [
            code(one.project),
            code(one.from_version),
            code(one.base.ref),
            state_of(result, one),
            tally(one.patches),
        ]
        for one in result.projects
    ]
    document.block(*(table(("Project", "From", "To", "State", "Patches"), rows) if rows else ()))
    document.block(*(f"- ⚠️ {code(one.project)} wasn't bumped: {prose(one.error)}" for one in result.failed))
    for one in result.projects:
        document.block(*(f"- ⚠️ {code(one.project)}: {prose(resurfaced_warning(p))}" for p in one.resurfaced))
    _add_tests(document, result)
    for title, stops in (("Needs a person", True), ("Landed, dropped or changed", False)):
        rows = [
            [
                code(one.project),
                label(patch),
                f"{prose(patch.subject)}<br>{code(patch.name)}",
                code((patch.upstream_commit or "")[:12]),
                prose(evidence(patch)) + _causes(patch),
            ]
            for one in result.projects
            for patch in one.patches
            if patch.stops == stops and is_news(patch)
        ]
        if rows:
            document.block(f"### {title}")
            document.block(*table(("Project", "Verdict", "Patch", "Commit", "Evidence"), rows))


def _causes(patch: Judgement) -> str:
    commits = {commit.id: commit for conflict in patch.conflicts for commit in conflict.changed_by[:1]}
    return "".join(f"<br>changed by {code(one.id[:12])} {prose(one.subject)}" for one in commits.values())


def _add_tests(document: MarkdownDocument, result: BumpResult) -> None:
    runs = [(one.project, run) for one in result.tests for run in one.runs]
    if not runs:
        return
    document.block("### Tests")
    rows = [[code(name), code(run.arch) or "any", code(run.os) or "any", run.outcome] for name, run in runs]
    document.block(*table(("Project", "Arch", "OS", "Result"), rows))
    for name, run in runs:
        if not run.passed and run.tail:
            document.fold(Fold("The last output of", name, [(" ".join(run.command), run.tail)]))

"""A rebase or a status as a table with a row for each patch: CSV to fill in, or Markdown or HTML to share."""

import csv
import io
from collections.abc import Iterable

from patchq.model.results import RebaseResult
from patchq.model.status import StatusResult
from patchq.model.verdicts import Judgement, Verdict
from patchq.report.html_page import Html, badge, page, tag
from patchq.report.markdown import MarkdownDocument, code, prose, table
from patchq.report.page import count, printable
from patchq.report.text import rebase_title
from patchq.report.verdict_text import label, resurfaced_warning, tally

_COLUMNS = "name origin author subject verdict upstream_commit evidence decision reason position series"
_HEADINGS = ("#", "Verdict", "Patch", "Origin", "Author", "Evidence")


def evidence(patch: Judgement) -> str:
    sign = patch.looks_release_only and f"may be release-only: {patch.looks_release_only}"
    decided = None if patch.verdict is Verdict.RELEASE_ONLY else patch.decision_reason
    remarks = [patch.reason, sign, *map(str, patch.later_commits), decided and f"decided: {decided}"]
    return "; ".join(filter(None, remarks))


def _cell(value: object) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    text = printable(str(value or ""))
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def series_csv(all_series: Iterable[tuple[str, Iterable[Judgement]]]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n", quoting=csv.QUOTE_MINIMAL)
    writer.writerow(_COLUMNS.split())
    for series, patches in all_series:
        for position, patch in enumerate(patches, 1):
            row = vars(patch) | {"evidence": evidence(patch), "position": position, "series": series}
            row |= {"decision": patch.decision, "reason": patch.decision_reason}
            writer.writerow(_cell(row[column]) for column in _COLUMNS.split())
    return text.getvalue()


def rebase_csv(result: RebaseResult) -> str:
    return series_csv([(f"{result.project}@{result.from_version}", result.patches)])


def status_csv(result: StatusResult) -> str:
    return series_csv((f"{series.project}@{series.version}", series.patches) for series in result.series)


def _summary(result: RebaseResult) -> str:
    state = "A dry run." if result.dry_run else "Stopped." if result.stopped else "Nothing changed."
    state = f"Its bump waits for {', '.join(result.waits_for)}." if result.waits_for else state
    state = f"Wrote {result.project}@{result.version}." if result.written else state
    return f"{count(len(result.patches), 'patch')}: {tally(result.patches) or 'none'}. {state}"


def _sections(result: RebaseResult) -> list[tuple[str, list[tuple[int, Judgement]]]]:
    rows = list(enumerate(result.patches, 1))
    sections = (("Needs a person", True), ("Needs nothing", False))
    found = [(title, [row for row in rows if row[1].stops == stops]) for title, stops in sections]
    return [section for section in found if section[1]]


def rebase_markdown(result: RebaseResult) -> str:
    document = MarkdownDocument("--format html")
    document.block(f"## {prose(rebase_title(result))}")
    document.block(prose(_summary(result)))
    document.block(*(f"- ⚠️ {prose(resurfaced_warning(patch))}" for patch in result.resurfaced))
    for title, rows in _sections(result):
        document.block(f"### {title}")
        document.block(*table(_HEADINGS, [_markdown_row(*row) for row in rows]))
    return document.text()


def _markdown_row(position: int, patch: Judgement) -> list[str]:
    names, origin = f"{prose(patch.subject)}<br>{code(patch.name)}", code((patch.origin or "")[:12])
    return [str(position), label(patch), names, origin, prose(patch.author), prose(evidence(patch))]


def rebase_html(result: RebaseResult) -> str:
    sections = (tag("section", tag("h2", title), html_table(rows)) for title, rows in _sections(result))
    warnings = (tag("p.note.grave", resurfaced_warning(patch)) for patch in result.resurfaced)
    return page(rebase_title(result), _summary(result), warnings, sections)


def html_table(rows: Iterable[tuple[int, Judgement]]) -> Html:
    head = tag("thead", tag("tr", (tag("th", name) for name in _HEADINGS)))
    return tag("div.card", tag("table.triage", head, tag("tbody", (_html_row(*row) for row in rows))))


def _html_row(position: int, patch: Judgement) -> Html:
    names = [tag("div", patch.subject), tag("code.muted", patch.name)]
    origin = tag("code", (patch.origin or "")[:12])
    cells = (str(position), badge(label(patch)), names, origin, patch.author, evidence(patch))
    return tag("tr", (tag("td", cell) for cell in cells))

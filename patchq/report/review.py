"""The report of `diff`: how each series changed, patch by patch."""

from collections import Counter

from patchq.model.review import PatchChange, PatchReview, Review, SeriesReview
from patchq.model.series import Base
from patchq.report.document import Column, Document, Group, InTerminal, Only, Part, Row, Table, cell
from patchq.report.evidence import add_losses
from patchq.report.targets import add_gaps

_COLOURS = {
    PatchChange.ADDED: "green",
    PatchChange.MODIFIED: "yellow",
    PatchChange.MOVED: "cyan",
    PatchChange.UPSTREAMED: "blue",
    PatchChange.REMOVED: "red",
    PatchChange.UNCHANGED: "dim",
}
_COLUMNS = (
    Column("series", None),
    Column("change", "Change", InTerminal.FIRST_LINE),
    Column("name", "Patch", InTerminal.FIRST_LINE),
    Column("subject", "Subject", InTerminal.BELOW),
    Column("details", "Details", InTerminal.BELOW),
)
_CHANGED = Group(in_terminal=False)
_UNCHANGED = Group("Unchanged patches", is_routine=True)


def review_document(review: Review) -> Document:
    document = Document(sheet=_COLUMNS, full_report="patchq diff --format html")
    document.heading("Patch review", level=1, only=Only.PAGES)
    document.add("From ", (review.old, "name"), " to ", (review.new, "name"), only=Only.PAGES)
    # A page repeats the grave notes at its top, because the end of a comment may be cut off.
    for series in review.series:
        for patch in series.patches:
            link = Part(f"{series.label} {patch.name}", "code", f"#{_anchor(series, patch)}")
            for note in patch.notes:
                if note.is_grave:
                    document.notice(link, f": {note.text}", is_grave=True, only=Only.PAGES)
            for loss in patch.lost:
                document.notice(link, f": its resolution lost {loss}.", is_grave=True, only=Only.PAGES)
    if review.map_changes:
        document.heading("upstream-map.yaml")
    for text in review.map_changes:
        document.add(text, indent=2)
    for series in review.series:
        _add_series(document, series)
    if not review.series:
        document.gap()
        document.add("No series changed.")
    return document


def _add_series(document: Document, series: SeriesReview) -> None:
    document.heading((series.label, "name"), (_compared_with(series), "dim"))
    if line := _base_line(series):
        document.add(line, indent=2)
    if series.compare_url:
        document.add((series.compare_url, "dim"), indent=2, wraps=False, only=Only.TERMINAL)
        document.add(Part("Compare the two bases", url=series.compare_url), only=Only.PAGES)
    for warning in series.warnings:
        document.warn(f"{series.label}: {warning}", is_grave=False)
    document.add(_tally(series), only=Only.PAGES)
    rows = [_row(series, patch) for patch in series.patches]
    document.blocks.append(Table(_COLUMNS, rows, (_CHANGED, _UNCHANGED), as_cards=True))
    document.gap()
    document.add(_tally(series), indent=2, only=Only.TERMINAL)
    add_gaps(document, series.gaps, series.project, series.version, indent=2)


def _tally(series: SeriesReview) -> str:
    if not series.patches:
        return "Not compared." if series.warnings else "no patches."
    found = Counter(patch.change for patch in series.patches)
    return ", ".join(f"{found[change]} {change}" for change in PatchChange if found[change]) + "."


def _compared_with(series: SeriesReview) -> str:
    """Says whether a version is new or removed, and which other version stands in for the missing side."""
    facts = []
    if series.change is PatchChange.ADDED:
        facts.append("new version")
    if series.change is PatchChange.REMOVED:
        facts.append("removed version")
    if series.compared_with:
        facts.append(f"compared with {series.compared_with}")
    return f" ({', '.join(facts)})" if facts else ""


def _base_line(series: SeriesReview) -> str:
    def name(base: Base) -> str:
        return base.commit[:12] if base.commit.startswith(base.ref) else f"{base.ref} ({base.commit[:12]})"

    old, new = series.old_base, series.new_base
    if new is None or old == new:
        return ""
    if old is None:
        return f"The base is {name(new)}"
    line = f"The base moved from {name(old)} to {name(new)}"
    return f"{line}, in the monorepo" if new.moved and not old.moved else line


def _anchor(series: SeriesReview, patch: PatchReview) -> str:
    return f"{series.label}-{patch.change}-{patch.name}"


def _row(series: SeriesReview, patch: PatchReview) -> Row:
    marks = list(patch.changed) if patch.change is PatchChange.MODIFIED else []
    if patch.provisional:
        marks.append("provisional")
    details = Document()
    for detail in patch.details:
        details.add(detail)
    if patch.commit_url and patch.upstream_commit:
        details.add((patch.commit_url, "dim"), wraps=False, only=Only.TERMINAL)
        details.add(
            "Upstream commit ", Part(patch.upstream_commit, "commit", patch.commit_url), only=Only.PAGES
        )
    for note in patch.notes:
        details.notice(note.text, is_grave=note.is_grave)
    add_losses(details, patch.lost)
    for excerpt in patch.diffs:
        details.add((f"{excerpt.title}:", "dim"), only=Only.TERMINAL)
        details.diff(excerpt.diff, excerpt.title, indent=2)
    subject = Document()
    subject.add(patch.subject, only=Only.TERMINAL)
    subject.add((patch.subject, "code"), only=Only.PAGES)
    cells = {
        "series": cell(series.label),
        "change": cell(Part(patch.change, _COLOURS[patch.change], is_badge=True)),
        "name": cell((patch.name, "name"), f" ({', '.join(marks)})" if marks else None),
        "subject": subject,
        "details": details,
    }
    return Row(cells, _UNCHANGED if patch.is_quiet else _CHANGED, _anchor(series, patch))

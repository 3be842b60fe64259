"""An export's outcome, as terminal text and as JSON."""

from patchq.model.exports import Export, ExportResult
from patchq.report.page import Page, count


def export_data(result: ExportResult) -> dict[str, object]:
    return {
        "up_to_date": not result.out_of_date,
        "exports": [
            {
                "project": export.project,
                "version": export.version,
                "layout": export.format,
                "path": str(export.path),
                "tree": export.tree,
                "patches": export.patches,
                "skipped": export.skipped,
                "written": export.written,
                "removed": export.removed,
                "foreign": export.foreign,
                "branch": export.branch,
                "commit": export.commit,
                "previous_commit": export.previous_commit,
            }
            for export in result.exports
        ],
    }


def export_text(result: ExportResult) -> Page:
    page = Page()
    for export in result.exports:
        _describe(page, export, result.checked)
    if result.checked and any(export.changed for export in result.exports):
        page.add("Next: run the same command without ", ("--check", "bold"), ".")
    return page


def _describe(page: Page, export: Export, checked: bool) -> None:
    if export.is_current if checked else not export.changed:
        state = ("up to date", "green")
    else:
        state = ("out of date", "red") if checked else ("exported", "green")
    place = f"on branch {export.branch} of" if export.branch else f"in {export.format} format at"
    skipped = f" ({len(export.skipped)} skipped)" if export.skipped else ""
    page.add(
        (f"{export.project}@{export.version} ", "bold"),
        state,
        f": {count(len(export.patches), 'patch')}{skipped} {place} {export.path}",
        wraps=False,
    )
    if export.skipped:
        page.add(f"skipped: {', '.join(export.skipped)}", indent=2)
    if export.commit:
        moved = export.changed and export.previous_commit
        verb = "would be" if checked and export.changed else "is"
        before = f", in place of {export.previous_commit}" if moved else ""
        page.add(f"its tip {verb} {export.commit[:12]}{before}", indent=2)
        return
    for path in export.written if checked else ():
        page.add(f"missing or different: {path}", indent=2)
    for path in export.removed if checked else ():
        page.add(f"stale: {path}", indent=2)
    if export.removed and not checked:
        page.add(f"removed {count(len(export.removed), 'stale file')}", indent=2)

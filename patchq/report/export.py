"""The report of `export`."""

from patchq.model.exports import Export, ExportResult
from patchq.report.document import Document, count


def export_document(result: ExportResult) -> Document:
    document = Document()
    for export in result.exports:
        _describe(document, export, result.checked)
    if result.checked and any(export.changed for export in result.exports):
        document.add("Next: run the same command without ", ("--check", "bold"), ".")
    return document


def _describe(document: Document, export: Export, checked: bool) -> None:
    is_current = export.is_current if checked else not export.changed
    if is_current:
        state = ("up to date", "green")
    else:
        state = ("out of date", "red") if checked else ("exported", "green")
    place = f"on branch {export.branch} of" if export.branch else f"in {export.format} format at"
    skipped = f" ({len(export.skipped)} skipped)" if export.skipped else ""
    document.add(
        (f"{export.project}@{export.version} ", "bold"),
        state,
        f": {count(len(export.patches), 'patch')}{skipped} {place} {export.path}",
        wraps=False,
    )
    if export.skipped:
        document.add(f"skipped: {', '.join(export.skipped)}", indent=2)
    if export.commit:
        moved = export.changed and export.previous_commit
        verb = "would be" if checked and export.changed else "is"
        before = f", in place of {export.previous_commit}" if moved else ""
        document.add(f"its tip {verb} {export.commit[:12]}{before}", indent=2)
        return
    if checked:
        for path in export.written:
            document.add(f"missing or different: {path}", indent=2)
        for path in export.removed:
            document.add(f"stale: {path}", indent=2)
    elif export.removed:
        document.add(f"removed {count(len(export.removed), 'stale file')}", indent=2)

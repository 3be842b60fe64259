"""Renders a document's main table as CSV, which a person can fill in and give to `--decisions`."""

import csv
import io

from patchq.report.document import Document, Line, Notice, Table, printable


def render_csv(document: Document) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(column.key for column in document.sheet)
    for block in document.blocks:
        if isinstance(block, Table) and block.columns == document.sheet:
            for row in block.rows:
                writer.writerow(_cell(row.cells[column.key]) for column in document.sheet)
    return text.getvalue()


def _cell(cell: Document) -> str:
    """Joins a cell's lines. Diffs are left out, because a spreadsheet can't show them."""
    lines = (block for block in cell.for_pages() if isinstance(block, Line | Notice))
    text = printable("; ".join("".join(part.text for part in line.parts) for line in lines))
    # A spreadsheet would run a cell that starts like a formula.
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

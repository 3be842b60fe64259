"""Ends a rebase, a pick or a copy."""

from typing import TYPE_CHECKING

import typer

from patchq.cli.formats import TableRendering
from patchq.cli.shared import emit, workspace
from patchq.cli.terminal import write_document

if TYPE_CHECKING:
    from patchq.model.results import RebaseResult


def emit_rebase(
    ctx: typer.Context, result: "RebaseResult", as_json: bool, rendering: TableRendering = TableRendering.TEXT
) -> None:
    from patchq.report.json_data import rebase_data
    from patchq.report.text import rebase_text
    from patchq.report.verdict_text import resurfaced_warning

    if rendering is TableRendering.TEXT:
        emit(result, as_json, rebase_data, rebase_text)
    else:
        from patchq.report.triage_table import rebase_csv, rebase_html, rebase_markdown

        writers = {TableRendering.CSV: rebase_csv, TableRendering.HTML: rebase_html}
        write_document(writers.get(rendering, rebase_markdown)(result))
        if result.workdir:
            workspace(ctx).events.note(f"the rebase has stopped, and its work folder is {result.workdir}")
    for patch in result.resurfaced:
        workspace(ctx).events.warn(resurfaced_warning(patch))
    if result.stopped:
        raise typer.Exit(1)

"""Ends a rebase, a pick or a copy."""

from typing import TYPE_CHECKING

import typer

from patchq.cli.shared import emit, workspace

if TYPE_CHECKING:
    from patchq.model.results import RebaseResult


def emit_rebase(ctx: typer.Context, result: "RebaseResult", as_json: bool) -> None:
    from patchq.report.json_data import rebase_data
    from patchq.report.text import rebase_text
    from patchq.report.verdict_text import resurfaced_warning

    emit(result, as_json, rebase_data, rebase_text)
    for patch in result.resurfaced:
        workspace(ctx).events.warn(resurfaced_warning(patch))
    if result.stopped:
        raise typer.Exit(1)

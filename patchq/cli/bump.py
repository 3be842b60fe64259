"""The command that moves the whole workspace."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from patchq.cli import completion
from patchq.cli.formats import TableFormat, TableRendering, refuse_two_formats
from patchq.cli.shared import DryRun, Json, Offline, RunStages, app, emit, emit_done, workspace
from patchq.cli.terminal import write_document

if TYPE_CHECKING:
    from patchq.model.bumping import BumpResult


@app.command()
def bump(
    ctx: typer.Context,
    projects: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[PROJECT...]", help="Some projects; all by default.", autocompletion=completion.projects
        ),
    ] = None,
    onto: Annotated[
        str | None, typer.Option(metavar="REF", help="One ref for all; by default each one's pin, or latest.")
    ] = None,
    dry_run: DryRun = False,
    partial: Annotated[bool, typer.Option("--partial", help="Write the projects that are ready.")] = False,
    abort: Annotated[bool, typer.Option("--abort", help="Give up the pending bump.")] = False,
    accept_suggestions: Annotated[
        bool, typer.Option("--accept-suggestions", help="Take the resolutions on offer.")
    ] = False,
    accept_likely: Annotated[
        bool, typer.Option("--accept-likely", help="Drop every likely-upstreamed patch.")
    ] = False,
    decisions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV report with its decisions filled in.")
    ] = None,
    test: Annotated[
        bool, typer.Option("--test", help="Run each project's `test` command before anything is written.")
    ] = False,
    pr: Annotated[
        bool, typer.Option("--pr", help="Open or update a pull request, and leave the workspace as it is.")
    ] = False,
    save_proposal: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save what --pr would push, which needs no token.")
    ] = None,
    proposal: Annotated[
        Path | None, typer.Option(metavar="FILE", help="With --pr: push a saved proposal, and run nothing.")
    ] = None,
    rendering: TableFormat = TableRendering.TEXT,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Move every project to its next release, all or nothing."""
    refuse_two_formats(rendering, as_json)
    method: Callable[..., Any] = workspace(ctx).bump  # its overloads need `abort` to be a constant
    result = method(
        projects,
        onto=onto,
        dry_run=dry_run,
        partial=partial,
        abort=abort,
        accept_suggestions=accept_suggestions,
        accept_likely=accept_likely,
        decisions=decisions,
        test=test,
        pr=pr,
        save_proposal=save_proposal,
        proposal=proposal,
        offline=offline,
        run_stages=run_stages,
    )
    if abort:
        emit_done(result, as_json)
    else:
        _emit_bump(ctx, result, as_json, rendering)


def _emit_bump(ctx: typer.Context, result: "BumpResult", as_json: bool, rendering: TableRendering) -> None:
    from patchq.report.bump_text import bump_data, bump_text
    from patchq.report.verdict_text import resurfaced_warning

    if rendering is TableRendering.TEXT:
        emit(result, as_json, bump_data, bump_text)
    else:
        from patchq.report.bump_table import bump_csv, bump_html, bump_markdown

        writers = {TableRendering.CSV: bump_csv, TableRendering.HTML: bump_html}
        write_document(writers.get(rendering, bump_markdown)(result))
    events = workspace(ctx).events
    for project in result.projects:
        for patch in project.resurfaced:
            events.warn(f"{project.project}: {resurfaced_warning(patch)}")
    for failure in result.failed:
        events.warn(f"{failure.project} wasn't bumped: {failure.error}")
    raise typer.Exit(result.exit_code)

"""Commands that judge a series against upstream."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

from patchq.cli import completion
from patchq.cli.formats import TableFormat, TableRendering, refuse_two_formats
from patchq.cli.rebase_output import emit_rebase
from patchq.cli.shared import (
    AnyProject,
    DryRun,
    Json,
    Offline,
    PatchName,
    ProjectName,
    RunStages,
    Version,
    app,
    emit,
    emit_done,
    workspace,
)
from patchq.cli.terminal import write_document
from patchq.model.rebasing import Side


@app.command()
def rebase(
    ctx: typer.Context,
    project: ProjectName,
    onto: Annotated[
        str | None, typer.Option(metavar="REF", help="A tag, branch, commit, gitlink:REPO:PATH or latest.")
    ] = None,
    version: Version = None,
    new_name: Annotated[
        str | None, typer.Option("--as", metavar="NAME", help="The new version; REF by default.")
    ] = None,
    in_place: Annotated[
        bool, typer.Option("--in-place", help="Replace the version instead of adding one.")
    ] = False,
    moved: Annotated[
        bool, typer.Option("--moved", help="REF is in the project's moved_to repository.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Overwrite another existing version.")] = False,
    dry_run: DryRun = False,
    resolved: Annotated[
        bool, typer.Option("--continue", help="Go on with the conflicts as you settled them.")
    ] = False,
    abort: Annotated[bool, typer.Option("--abort", help="Give up the pending rebase.")] = False,
    drop: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATCH",
            help="Leave out a patch, a range such as 20-44, or a glob.",
            autocompletion=completion.patches,
        ),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATCH",
            help="Carry likely-upstreamed patches, named as for --drop.",
            autocompletion=completion.patches,
        ),
    ] = None,
    accept_likely: Annotated[
        bool, typer.Option("--accept-likely", help="Drop every likely-upstreamed patch.")
    ] = False,
    reason: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Why they are dropped, for the record.")
    ] = None,
    decisions: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A CSV report with its decisions filled in.")
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept-suggestions", help="Take the resolutions on offer.")
    ] = False,
    accept_each: Annotated[
        list[str] | None,
        typer.Option("--accept", metavar="ID", help="Take one resolution on offer, or those of one patch."),
    ] = None,
    mergetool: Annotated[
        bool, typer.Option("--mergetool", help="Settle the stopped patch with git mergetool, and go on.")
    ] = False,
    take: Annotated[Side | None, typer.Option(help="The side that wins in the files not yet edited.")] = None,
    open_paths: Annotated[
        list[str] | None,
        typer.Option("--open", metavar="PATH", help="Bring another file into the work folder."),
    ] = None,
    rendering: TableFormat = TableRendering.TEXT,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Move a series onto another ref, or settle a stopped move."""
    refuse_two_formats(rendering, as_json)
    method: Callable[..., Any] = workspace(ctx).rebase  # its overloads need `abort` to be a constant
    result = method(
        project,
        onto=onto,
        version=version,
        as_=new_name,
        in_place=in_place,
        moved=moved,
        force=force,
        dry_run=dry_run,
        continue_=resolved,
        abort=abort,
        drop=drop,
        keep=keep,
        accept_likely=accept_likely,
        reason=reason,
        decisions=decisions,
        accept_suggestions=accept,
        accept=accept_each,
        mergetool=mergetool,
        take=take,
        open=open_paths,
        offline=offline,
        run_stages=run_stages,
    )
    if abort:
        emit_done(result, as_json)
    else:
        emit_rebase(ctx, result, as_json, rendering)


@app.command()
def status(
    ctx: typer.Context,
    project: AnyProject = None,
    version: Version = None,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit 1 when a patch landed or conflicts.")
    ] = False,
    rendering: TableFormat = TableRendering.TEXT,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Show what has landed upstream, with the commit as proof."""
    from patchq.report.json_data import status_data
    from patchq.report.status_text import status_text
    from patchq.report.verdict_text import resurfaced_warning

    refuse_two_formats(rendering, as_json)
    space = workspace(ctx)
    result = space.status(project, version=version, offline=offline, run_stages=run_stages)
    if rendering is TableRendering.TEXT:
        emit(result, as_json, status_data, status_text)
    elif rendering is TableRendering.CSV:
        from patchq.report.triage_table import status_csv

        write_document(status_csv(result))
    else:
        from patchq.report.status_html import status_html
        from patchq.report.status_markdown import status_markdown

        write_document(status_html(result) if rendering is TableRendering.HTML else status_markdown(result))
    is_on_screen = rendering is TableRendering.TEXT and not as_json  # then the report has said why
    for series in result.series:
        for patch in series.resurfaced:
            space.events.warn(f"{series.project}@{series.version}: {resurfaced_warning(patch)}")
        if series.error and not is_on_screen:
            space.events.warn(f"{series.project}@{series.version} wasn't judged: {series.error}")
    if is_on_screen and (failed := [f"{one.project}@{one.version}" for one in result.series if one.error]):
        space.events.warn(f"the report has no verdicts for {', '.join(failed)}")
    raise typer.Exit(result.failure_code or int(exit_code and result.calls_for_action))


@app.command()
def show(
    ctx: typer.Context,
    project: ProjectName,
    patch: PatchName,
    version: Version = None,
    onto: Annotated[str | None, typer.Option(metavar="REF", help="Judge it here, not on the branch.")] = None,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Give one patch's evidence, hunk by hunk."""
    from patchq.report.json_data import show_data
    from patchq.report.text import show_text

    result = workspace(ctx).show(
        project, patch, version=version, onto=onto, offline=offline, run_stages=run_stages
    )
    emit(result, as_json, show_data, show_text)

"""Commands that judge a series against upstream."""

from enum import StrEnum
from typing import Annotated

import typer

from patchq.cli import completion
from patchq.cli.formats import Format, Rendering, refuse_two_formats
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
    invocation,
)
from patchq.cli.terminal import write_document
from patchq.model.errors import BadInput


class Winner(StrEnum):
    UPSTREAM = "upstream"
    PATCH = "patch"


@app.command()
def rebase(
    project: ProjectName,
    onto: Annotated[
        str | None, typer.Option(metavar="REF", help="A tag, branch, commit or gitlink:REPO:PATH.")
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
    resolved: Annotated[bool, typer.Option("--continue", help="Go on with the work folder's files.")] = False,
    abort: Annotated[bool, typer.Option("--abort", help="Give up the pending rebase.")] = False,
    drop: Annotated[
        list[str] | None,
        typer.Option(metavar="PATCH", help="Leave a patch out.", autocompletion=completion.patches),
    ] = None,
    keep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PATCH", help="Carry a likely-upstreamed patch.", autocompletion=completion.patches
        ),
    ] = None,
    accept: Annotated[
        bool, typer.Option("--accept-suggestions", help="Take the resolutions on offer.")
    ] = False,
    take: Annotated[
        Winner | None, typer.Option(help="The side that wins in the files not yet edited.")
    ] = None,
    open_paths: Annotated[
        list[str] | None,
        typer.Option("--open", metavar="PATH", help="Bring another file into the work folder."),
    ] = None,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Move a series onto another ref, or settle a stopped move."""
    from patchq.ops.rebasing import rebase as operation
    from patchq.service.jobs.job import Answers

    context = invocation.context(offline, run_stages)
    answers = Answers(resolved, tuple(drop or ()), tuple(keep or ()), accept, take, tuple(open_paths or ()))
    answered = answers != Answers()
    if abort and (answered or onto is not None or dry_run):
        raise BadInput("--abort goes with no other action", f"Run `patchq rebase {project} --abort` alone.")
    if abort:
        emit_done(operation.abort(context, project), as_json)
    elif onto is not None:
        if resolved or take or open_paths:
            raise BadInput("--continue, --take and --open settle a pending rebase", "Leave out --onto.")
        result = operation.rebase(
            context,
            project,
            onto,
            version=version,
            new_name=new_name,
            in_place=in_place,
            moved=moved,
            force=force,
            dry_run=dry_run,
            answers=answers if answered else None,
        )
        emit_rebase(result, as_json)
    elif answered:
        if dry_run or new_name or in_place or moved:
            raise BadInput(
                "--dry-run, --as, --in-place and --moved go with --onto",
                "Leave them out to settle a pending rebase.",
            )
        emit_rebase(operation.resume(context, project, answers), as_json)
    else:
        raise BadInput(
            "rebase needs --onto REF",
            "To settle a pending one, use --continue, --drop, --keep or --abort alone.",
        )


@app.command()
def status(
    project: AnyProject = None,
    version: Version = None,
    exit_code: Annotated[
        bool, typer.Option("--exit-code", help="Exit 1 when a patch landed or conflicts.")
    ] = False,
    rendering: Format = Rendering.TEXT,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Show what has landed upstream, with the commit as proof."""
    from patchq.ops import status as operation
    from patchq.report.json_data import status_data
    from patchq.report.status_text import status_text
    from patchq.report.verdict_text import resurfaced_warning

    refuse_two_formats(rendering, as_json)
    result = operation.status(invocation.context(offline, run_stages), project, version)
    if rendering is Rendering.TEXT:
        emit(result, as_json, status_data, status_text)
    else:
        from patchq.report.status_html import status_html
        from patchq.report.status_markdown import status_markdown

        write_document(status_html(result) if rendering is Rendering.HTML else status_markdown(result))
    for series in result.series:
        for patch in series.resurfaced:
            invocation.terminal.warn(f"{series.project}@{series.version}: {resurfaced_warning(patch)}")
        if series.error:
            invocation.terminal.warn(f"{series.project}@{series.version} wasn't judged: {series.error}")
    raise typer.Exit(result.failure_code or int(exit_code and result.calls_for_action))


@app.command()
def show(
    project: ProjectName,
    patch: PatchName,
    version: Version = None,
    onto: Annotated[str | None, typer.Option(metavar="REF", help="Judge it here, not on the branch.")] = None,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Give one patch's evidence, hunk by hunk."""
    from patchq.ops import verdicts
    from patchq.report.json_data import show_data
    from patchq.report.text import show_text

    emit(
        verdicts.show(invocation.context(offline, run_stages), project, patch, version, onto),
        as_json,
        show_data,
        show_text,
    )

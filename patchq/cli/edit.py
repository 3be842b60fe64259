"""Commands that change one patch, and the one that takes a change back."""

from typing import Annotated

import typer

from patchq.cli import completion
from patchq.cli.shared import (
    Arch,
    Json,
    Offline,
    Os,
    PatchName,
    PatchNames,
    ProjectName,
    RunStages,
    Version,
    app,
    emit_done,
    workspace,
)


@app.command("set")
def set_command(
    ctx: typer.Context,
    project: ProjectName,
    patches: PatchNames,
    version: Version = None,
    arch: Arch = None,
    systems: Os = None,
    stage: Annotated[str | None, typer.Option(metavar="S", help="The generator that it comes after.")] = None,
    pr: Annotated[str | None, typer.Option(metavar="URL", help="Its upstream pull request.")] = None,
    commit: Annotated[
        str | None, typer.Option(metavar="ID", help="The upstream commit that it stands for.")
    ] = None,
    local_only: Annotated[
        str | None, typer.Option(metavar="REASON", help="Why it won't go upstream.")
    ] = None,
    release_only: Annotated[
        str | None, typer.Option(metavar="REASON", help="Why it stays with this version.")
    ] = None,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Set a patch's keys. An empty value removes a key."""
    done = workspace(ctx).set(
        project,
        patches,
        version=version,
        arch=arch,
        os=systems,
        stage=stage,
        pr=pr,
        commit=commit,
        local_only=local_only,
        release_only=release_only,
        offline=offline,
        run_stages=run_stages,
    )
    emit_done(done, as_json)


@app.command()
def drop(
    ctx: typer.Context,
    project: ProjectName,
    patches: PatchNames,
    version: Version = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Take patches out of a series, on record."""
    done = workspace(ctx).drop(
        project, patches, version=version, reason=reason, offline=offline, run_stages=run_stages
    )
    emit_done(done, as_json)


@app.command()
def move(
    ctx: typer.Context,
    project: ProjectName,
    patch: PatchName,
    before: Annotated[
        str | None,
        typer.Option(metavar="PATCH", help="Put it before this one.", autocompletion=completion.patches),
    ] = None,
    after: Annotated[
        str | None,
        typer.Option(metavar="PATCH", help="Put it after this one.", autocompletion=completion.patches),
    ] = None,
    position: Annotated[
        int | None, typer.Option("--to", metavar="N", help="Put it at this place, from 1.")
    ] = None,
    version: Version = None,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Change a patch's place in its series."""
    done = workspace(ctx).move(
        project,
        patch,
        before=before,
        after=after,
        to=position,
        version=version,
        offline=offline,
        run_stages=run_stages,
    )
    emit_done(done, as_json)


@app.command()
def undo(ctx: typer.Context, as_json: Json = False) -> None:
    """Take back the last change to the workspace."""
    emit_done(workspace(ctx).undo(), as_json)

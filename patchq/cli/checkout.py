"""Commands for editing a series with plain git."""

from pathlib import Path
from typing import Annotated

import typer

from patchq.cli.shared import (
    Arch,
    Json,
    Offline,
    Os,
    ProjectName,
    RunStages,
    Version,
    app,
    emit_done,
    invocation,
    selection,
)


@app.command("checkout")
def checkout_command(
    project: ProjectName,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or an earlier checkout.")],
    version: Version = None,
    arch: Arch = None,
    systems: Os = None,
    needed_submodules: Annotated[
        bool, typer.Option("--needed-submodules", help="Take only submodules that patches or stages need.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Move unsaved commits to a branch, and refresh.")
    ] = False,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Make a git checkout with one commit per patch."""
    from patchq.ops.work_tree.checkout import checkout

    context = invocation.context(offline, run_stages)
    chosen = selection(context.workspace, arch, systems)
    emit_done(
        checkout(
            context, project, folder, version, chosen, all_submodules=not needed_submodules, force=force
        ),
        as_json,
    )


@app.command("save")
def save_command(
    folder: Annotated[
        Path,
        typer.Argument(metavar="[DIR]", help="The checkout; this folder by default.", show_default=False),
    ] = Path(),
    alternatives: Annotated[
        bool, typer.Option("--alternatives", help="Let a patch edit the same lines as another arch's.")
    ] = False,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Write a checkout's commits back to its series."""
    from patchq.ops.work_tree.save import save, workspace_of

    place = invocation.path(folder)
    context = invocation.context(offline, run_stages, workspace_of(place, invocation.folder))
    emit_done(save(context, place, alternatives=alternatives), as_json)

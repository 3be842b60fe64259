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
    workspace,
)


@app.command("checkout")
def checkout_command(
    ctx: typer.Context,
    project: ProjectName,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="A new folder, or an earlier checkout.")],
    version: Version = None,
    arch: Arch = None,
    systems: Os = None,
    needed_submodules: Annotated[
        bool, typer.Option("--needed-submodules", help="Take only submodules that patches or stages need.")
    ] = False,
    pending: Annotated[
        bool, typer.Option("--pending", help="Show the stopped patch, with its conflicts in git's index.")
    ] = False,
    force: Annotated[
        bool, typer.Option("--force", help="Move unsaved commits to a branch, and refresh.")
    ] = False,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Make a git checkout with one commit per patch."""
    done = workspace(ctx).checkout(
        project,
        folder,
        version=version,
        arch=arch,
        os=systems,
        needed_submodules=needed_submodules,
        pending=pending,
        force=force,
        offline=offline,
        run_stages=run_stages,
    )
    emit_done(done, as_json)


@app.command("save")
def save_command(
    ctx: typer.Context,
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
    done = workspace(ctx).save(folder, alternatives=alternatives, offline=offline, run_stages=run_stages)
    emit_done(done, as_json)

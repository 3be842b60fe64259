"""Commands that bring patches into a series."""

from pathlib import Path
from typing import Annotated

import typer

from patchq.cli import completion
from patchq.cli.rebase_output import emit_rebase
from patchq.cli.shared import (
    Arch,
    DryRun,
    Json,
    Offline,
    Os,
    PatchName,
    ProjectName,
    RunStages,
    Version,
    app,
    emit_done,
    invocation,
    selection,
)
from patchq.model.errors import BadInput

Submodule = Annotated[str, typer.Option(metavar="P", help="The submodule that the patches are for.")]


@app.command("import")
def import_command(
    project: ProjectName,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Patch files, folders, an mbox or a quilt series."),
    ] = None,
    base: Annotated[str | None, typer.Option(metavar="REF", help="What the patches apply to.")] = None,
    version: Version = None,
    arch: Arch = None,
    systems: Os = None,
    stage: Annotated[str, typer.Option(metavar="S", help="The generator that they come after.")] = "base",
    submodule: Submodule = "",
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Add patches to a series, which is made if it is new."""
    from patchq.ops.importing import Keys, import_patches

    context = invocation.context(offline, run_stages)
    chosen = selection(context.workspace, arch, systems)
    keys = Keys(chosen.arch, chosen.os, stage, submodule)
    if not paths:
        raise BadInput("import was given no patches", "Name patch files or a folder.")
    emit_done(
        import_patches(context, project, list(map(invocation.path, paths)), base, version, keys), as_json
    )


@app.command()
def copy(
    project: ProjectName,
    patch: PatchName,
    target: Annotated[
        str,
        typer.Option(
            "--to", metavar="V", help="The version to add it to.", autocompletion=completion.versions
        ),
    ],
    source: Annotated[
        str | None,
        typer.Option(
            "--from",
            "--version",
            metavar="V",
            help="The version that has it.",
            autocompletion=completion.versions,
        ),
    ] = None,
    dry_run: DryRun = False,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Port one patch to another version."""
    from patchq.ops.copy import copy_patch

    emit_rebase(
        copy_patch(invocation.context(offline, run_stages), project, patch, source, target, dry_run=dry_run),
        as_json,
    )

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
    commits: Annotated[
        str | None, typer.Option("--range", metavar="A..B", help="Take a branch's commits instead of files.")
    ] = None,
    fork: Annotated[
        str | None, typer.Option("--from", metavar="URL", help="The fork that has the range.")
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
    from patchq.ops.importing.files import Keys, import_patches

    context = invocation.context(offline, run_stages)
    chosen = selection(context.workspace, arch, systems)
    keys = Keys(chosen.arch, chosen.os, stage, submodule)
    if commits is not None:
        from patchq.ops.importing.branch import import_range

        if paths:
            raise BadInput("import takes patch files or --range, not both", "Run it once for each.")
        if fork and (clone := invocation.path(Path(fork))).is_dir():
            fork = str(clone.resolve())
        emit_done(import_range(context, project, commits, fork, base, version, keys), as_json)
        return
    if fork or not paths:
        fault = "--from needs --range" if fork else "import was given no patches"
        raise BadInput(fault, "Name patch files or a folder, or pass --range A..B.")
    emit_done(
        import_patches(context, project, list(map(invocation.path, paths)), base, version, keys), as_json
    )


@app.command("pick")
def pick_command(
    project: ProjectName,
    wanted: Annotated[
        str, typer.Argument(metavar="COMMIT-OR-PR", help="A commit, a PR's number or its URL.")
    ],
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Leave out a file, a folder or a glob.")
    ] = None,
    version: Version = None,
    arch: Arch = None,
    systems: Os = None,
    submodule: Submodule = "",
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="The new patch's name.")] = None,
    dry_run: DryRun = False,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Backport an upstream commit or pull request."""
    from patchq.ops.importing.files import Keys
    from patchq.ops.rebasing.pick import pick

    context = invocation.context(offline, run_stages)
    chosen = selection(context.workspace, arch, systems)
    keys = Keys(chosen.arch, chosen.os, submodule=submodule)
    emit_rebase(
        pick(context, project, wanted, version, keys, name=name, exclude=exclude or (), dry_run=dry_run),
        as_json,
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
    from patchq.ops.rebasing.copy import copy_patch

    emit_rebase(
        copy_patch(invocation.context(offline, run_stages), project, patch, source, target, dry_run=dry_run),
        as_json,
    )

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
    workspace,
)

Stage = Annotated[str, typer.Option(metavar="S", help="The generator that they come after.")]
Submodule = Annotated[str, typer.Option(metavar="P", help="The submodule that the patches are for.")]


@app.command("import")
def import_command(
    ctx: typer.Context,
    project: ProjectName,
    paths: Annotated[
        list[Path] | None,
        typer.Argument(metavar="[PATH]...", help="Patch files, folders, an mbox or a quilt series."),
    ] = None,
    commits: Annotated[
        str | None,
        typer.Option("--range", metavar="A..B", help="A branch's commits; A...B starts at the merge base."),
    ] = None,
    first_parent: Annotated[
        bool, typer.Option("--first-parent", help="Make one patch of each merge.")
    ] = False,
    fork: Annotated[
        str | None, typer.Option("--from", metavar="URL", help="The fork that has the range.")
    ] = None,
    base: Annotated[str | None, typer.Option(metavar="REF", help="What the patches apply to.")] = None,
    version: Version = None,
    arch: Arch = None,
    systems: Os = None,
    stage: Stage = "base",
    submodule: Submodule = "",
    strip: Annotated[
        int | None,
        typer.Option(
            "-p", "--strip", metavar="N", help="Folders to cut from paths. Default: the tree decides."
        ),
    ] = None,
    fuzz: Annotated[
        int, typer.Option(metavar="N", help="Context lines that may differ, as in GNU patch.")
    ] = 0,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Add patches to a series, which is made if it is new."""
    done = workspace(ctx).import_(
        project,
        paths,
        range=commits,
        first_parent=first_parent,
        from_=fork,
        base=base,
        version=version,
        arch=arch,
        os=systems,
        stage=stage,
        submodule=submodule,
        strip=strip,
        fuzz=fuzz,
        offline=offline,
        run_stages=run_stages,
    )
    emit_done(done, as_json)


@app.command("pick")
def pick_command(
    ctx: typer.Context,
    project: ProjectName,
    wanted: Annotated[
        list[str],
        typer.Argument(metavar="COMMIT-OR-PR...", help="Commits, ranges A..B, or PRs by number or URL."),
    ],
    exclude: Annotated[
        list[str] | None, typer.Option(metavar="PATH", help="Leave out a file, a folder or a glob.")
    ] = None,
    version: Version = None,
    arch: Arch = None,
    systems: Os = None,
    stage: Stage = "base",
    submodule: Submodule = "",
    with_deps: Annotated[
        bool, typer.Option("--with-deps", help="Also pick the commits that make it apply.")
    ] = False,
    name: Annotated[str | None, typer.Option("--name", metavar="NAME", help="The new patch's name.")] = None,
    dry_run: DryRun = False,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Backport upstream commits or pull requests."""
    result = workspace(ctx).pick(
        project,
        wanted,
        exclude=exclude,
        version=version,
        arch=arch,
        os=systems,
        submodule=submodule,
        stage=stage,
        with_deps=with_deps,
        name=name,
        dry_run=dry_run,
        offline=offline,
        run_stages=run_stages,
    )
    emit_rebase(ctx, result, as_json)


@app.command()
def copy(
    ctx: typer.Context,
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
    replace: Annotated[
        bool, typer.Option("--replace", help="Put it in the place of its form there.")
    ] = False,
    dry_run: DryRun = False,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Port one patch to another version."""
    result = workspace(ctx).copy(
        project,
        patch,
        to=target,
        from_=source,
        replace=replace,
        dry_run=dry_run,
        offline=offline,
        run_stages=run_stages,
    )
    emit_rebase(ctx, result, as_json)


@app.command()
def restack(
    ctx: typer.Context,
    project: ProjectName,
    version: Version = None,
    dry_run: DryRun = False,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Merge patches that two people added side by side."""
    result = workspace(ctx).restack(
        project, version=version, dry_run=dry_run, offline=offline, run_stages=run_stages
    )
    emit_rebase(ctx, result, as_json)

"""The command that feeds a build."""

from pathlib import Path
from typing import Annotated

import typer

from patchq.cli.shared import (
    AnyProject,
    Arch,
    Json,
    Offline,
    Os,
    RunStages,
    Version,
    app,
    emit,
    workspace,
)
from patchq.model.project import Format


@app.command()
def export(
    ctx: typer.Context,
    project: AnyProject = None,
    version: Version = None,
    arch: Arch = None,
    systems: Os = None,
    export_format: Annotated[
        Format | None, typer.Option("--format", help="Default: am, or staged with stages or submodules.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Default: the `export` key, or build/patches.")
    ] = None,
    branch: Annotated[
        str | None, typer.Option(metavar="NAME", help="The branch; patchq/PROJECT/VERSION by default.")
    ] = None,
    index: Annotated[bool, typer.Option("--index", help="Write `index` lines, for git am -3.")] = False,
    record_origin: Annotated[
        bool, typer.Option("--record-origin", "-x", help="Add `(cherry picked from commit ...)`.")
    ] = False,
    force: Annotated[bool, typer.Option("--force", help="Replace what patchq didn't write.")] = False,
    check: Annotated[bool, typer.Option("--check", help="Write nothing; exit 1 if out of date.")] = False,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Write the patches for a build: files for git am, patch or quilt, or a branch."""
    from patchq.report.export import export_data, export_text

    result = workspace(ctx).export(
        project,
        version=version,
        arch=arch,
        os=systems,
        format=export_format,
        out=out,
        branch=branch,
        index=index,
        record_origin=record_origin,
        force=force,
        check=check,
        offline=offline,
        run_stages=run_stages,
    )
    emit(result, as_json, export_data, export_text)
    if result.out_of_date:
        raise typer.Exit(1)

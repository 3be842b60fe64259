"""The command that moves a whole build system's patches in."""

from pathlib import Path
from typing import Annotated

import typer

from patchq.cli.shared import DryRun, Json, Offline, RunStages, app, emit, workspace


@app.command()
def migrate(
    ctx: typer.Context,
    folder: Annotated[Path, typer.Argument(metavar="DIR", help="The checkout's top folder.")],
    dry_run: DryRun = False,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Import every queue of a rocm_sdk_builder or TheRock checkout."""
    from patchq.report.migration import migration_data, migration_text

    result = workspace(ctx).migrate(folder, dry_run=dry_run, offline=offline, run_stages=run_stages)
    emit(result, as_json, migration_data, migration_text)
    if result.failed:
        raise typer.Exit(1)

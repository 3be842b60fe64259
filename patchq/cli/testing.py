"""The command that runs a project's tests."""

from typing import Annotated

import typer

from patchq.cli.shared import Arch, Json, Offline, Os, ProjectName, RunStages, Version, app, emit, workspace


@app.command("test")
def run_test(
    ctx: typer.Context,
    project: ProjectName,
    command: Annotated[
        list[str] | None, typer.Argument(metavar="[-- COMMAND...]", help="Default: the `test` key.")
    ] = None,
    version: Version = None,
    arch: Arch = None,
    systems: Os = None,
    all_selections: Annotated[
        bool, typer.Option("--all-selections", help="Once for each arch and OS that gives another tree.")
    ] = False,
    bisect: Annotated[bool, typer.Option("--bisect", help="Name the first patch that fails.")] = False,
    good: Annotated[
        str | None, typer.Option(metavar="PATCH", help="Bisect above this patch, and not from the base.")
    ] = None,
    unneeded: Annotated[
        bool, typer.Option("--unneeded", help="Name the patches without which it still passes.")
    ] = False,
    patch: Annotated[
        list[str] | None, typer.Option("--patch", metavar="PATCH", help="With --unneeded: only these.")
    ] = None,
    timeout: Annotated[float | None, typer.Option(metavar="SECONDS", help="The limit for each run.")] = None,
    clean: Annotated[bool, typer.Option("--clean", help="Start each run from a new checkout.")] = False,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Run a command in the patched tree."""
    from patchq.report.testing import tests_data, tests_text

    result = workspace(ctx).test(
        project,
        command,
        version=version,
        arch=arch,
        os=systems,
        all_selections=all_selections,
        bisect=bisect,
        good=good,
        unneeded=unneeded,
        patch=patch,
        timeout=timeout,
        clean=clean,
        offline=offline,
        run_stages=run_stages,
    )
    emit(result, as_json, tests_data, tests_text)
    raise typer.Exit(0 if result.passed else 1)

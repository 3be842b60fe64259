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
    invocation,
)


def _names(given: list[str] | None, what: str) -> tuple[str, ...] | None:
    from patchq.model.selection import split_names

    return None if given is None else () if given == ["all"] else split_names(given, what)


@app.command("set")
def set_command(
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
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Set a patch's keys. An empty value removes a key."""
    from patchq.ops.editing import NewKeys, set_keys

    keys = NewKeys(_names(arch, "arch"), _names(systems, "OS"), stage, pr, commit, local_only)
    emit_done(set_keys(invocation.context(offline, run_stages), project, patches, version, keys), as_json)


@app.command()
def drop(
    project: ProjectName,
    patches: PatchNames,
    version: Version = None,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="Why, for the record.")] = None,
    offline: Offline = False,
    run_stages: RunStages = False,
    as_json: Json = False,
) -> None:
    """Take patches out of a series, on record."""
    from patchq.ops import editing

    emit_done(
        editing.drop(invocation.context(offline, run_stages), project, patches, version, reason), as_json
    )


@app.command()
def move(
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
    from patchq.ops import editing

    context = invocation.context(offline, run_stages)
    emit_done(
        editing.move(context, project, patch, version, before=before, after=after, position=position), as_json
    )


@app.command()
def undo(as_json: Json = False) -> None:
    """Take back the last change to the workspace."""
    from patchq.ops import setup

    emit_done(setup.undo(invocation.workspace()), as_json)

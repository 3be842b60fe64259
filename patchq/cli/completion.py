"""Shell completion for the names in a workspace."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import typer

from patchq.model.errors import PatchqError
from patchq.model.events import Events

if TYPE_CHECKING:
    from patchq.workspace.workspace import Workspace


def _offer(ctx: typer.Context, incomplete: str, names: Callable[["Workspace", str], list[str]]) -> list[str]:
    from patchq.workspace.workspace import Workspace

    # While an option waits for its value, the arguments before it are still unparsed.
    project = ctx.params.get("project") or next(iter(ctx.args), "")
    try:
        found = names(Workspace.find(Path(ctx.find_root().params.get("folder") or ".")), project)
    except (PatchqError, OSError):
        return []  # a prompt is no place for an error
    return [name for name in found if name.startswith(incomplete)]


def projects(ctx: typer.Context, incomplete: str) -> list[str]:
    return _offer(ctx, incomplete, lambda workspace, _project: list(workspace.map.projects))


def versions(ctx: typer.Context, incomplete: str) -> list[str]:
    return _offer(ctx, incomplete, lambda workspace, project: workspace.versions(project))


def patches(ctx: typer.Context, incomplete: str) -> list[str]:
    def names(workspace: "Workspace", project: str) -> list[str]:
        version = workspace.resolve_version(project, ctx.params.get("version"), Events())
        return [entry.name for entry in workspace.series(project, version).patches]

    return _offer(ctx, incomplete, names)

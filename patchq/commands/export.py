"""`patchq export`: chooses the series to export. The package `patchq.export` writes them."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from patchq.context import Context
from patchq.export.export import export_all
from patchq.export.folder import holds_export
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.exports import Export, ExportRequest, ExportResult
from patchq.model.project import Format, Project
from patchq.model.series import Series
from patchq.series.projects import projects_with_series
from patchq.workspace.names import version_name


def export_series(context: Context, request: ExportRequest) -> ExportResult:
    if request.branch and not request.format:
        request = replace(request, format=Format.BRANCH)
    asked = _asked_series(context, request)
    if request.branch and request.format is not Format.BRANCH:
        raise BadInput(f"--branch has no use with --format {request.format}", "Leave out one of the two.")
    if request.branch and len(asked) > 1:
        raise BadInput(
            f"one --branch can't hold {len(asked)} projects", "Name a project, or leave out --branch."
        )
    result = export_all(context, request, asked)
    if not (request.project or request.version):
        in_subfolders = [one for one in result.exports if one.format not in (Format.BRANCH, Format.IN_PLACE)]
        for out in {_out_folder(one) for one in in_subfolders}:
            _warn_of_leftovers(context, out, result.exports)
    return result


def _asked_series(context: Context, request: ExportRequest) -> list[tuple[Project, Series]]:
    workspace, version = context.workspace, request.version
    if request.project:
        return [context.series(request.project, version)]
    names = projects_with_series(workspace)
    if version is None:
        return [context.series(name, None) for name in names]
    version, found = version_name(version), {}
    for name in names:
        with suppress(BadInput):
            found[name] = workspace.resolve_version(name, version, context.events)
    if not found:
        raise BadInput(
            f"no project has a version '{version}'", "Run `$COMMAND` to see the versions.", Command("list")
        )
    if lacking := [name for name in names if name not in found]:
        context.events.warn(f"not exporting {', '.join(lacking)}: no version {version}")
    return [context.series(name, chosen) for name, chosen in found.items()]


def _out_folder(export: Export) -> Path:
    """Returns the folder that has a subfolder for each project."""
    return export.path.parents[1] if export.format is Format.STAGED else export.path.parent


def _warn_of_leftovers(context: Context, out: Path, exports: Sequence[Export]) -> None:
    """Warns about exports of other projects. They are kept, as another workspace may export here too."""
    exported = {export.project.casefold() for export in exports}
    for folder in sorted(out.glob("*/")):
        if folder.name.casefold() not in exported and holds_export(folder):
            context.events.warn(
                f"{folder} holds an export of a project with no series here. Delete it if it is stale"
            )

"""Checks the folder that a project's `export` key names against its series."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from patchq.commands.check.series import finding_for
from patchq.context import Context
from patchq.export.export import configured_folder, export_all, foreign_in, import_command
from patchq.export.folder import Claim, FolderPlan, recorded_export
from patchq.export.in_place import differences
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, PatchqError
from patchq.model.events import Events
from patchq.model.exports import ExportRequest
from patchq.model.project import BASE_STAGE, Format, Project
from patchq.model.review import CheckFinding, Level
from patchq.model.selection import Selection
from patchq.model.series import Series
from patchq.model.wording import first_few
from patchq.workspace.layout import MAP_FILE

_FILES_NAMED = 3


def export_findings(context: Context, project: Project, version: str) -> Iterator[CheckFinding]:
    """Checks a version's export.

    The default version is always checked, and another if it has its own folder.
    """
    workspace = context.workspace
    try:
        series = workspace.series(project.name, version)
        folder, layout = configured_folder(workspace.root, project, series)
        is_default = version == workspace.default_version(project.name)
        recorded = recorded_export(folder)
        is_own = "{version}" in (project.export.out if project.export else "") or layout is Format.STAGED
        if layout is Format.BRANCH or not (is_default or (is_own and folder.is_dir())):
            return
        # A series with alternatives has no export of all its patches, and is exported for a selection.
        chosen = recorded and (recorded.arch or recorded.os) and (recorded.arch, recorded.os)
        selection = Selection(*chosen or ((), ()), workspace.map.families)
        is_staged = any(entry.stage != BASE_STAGE for entry in series.patches)
        stale: Sequence[str]
        foreign: Sequence[str]
        if context.offline or (is_staged and not context.may_run_stages(project, needed=False)):
            if layout is Format.IN_PLACE:
                stale, foreign = differences(workspace, series, selection, folder)
            else:
                stale, foreign = _by_manifest(series, selection, folder, layout)
        else:
            selection, stale, foreign = _by_exporting(context, series, selection)
    except PatchqError as error:
        yield finding_for(error, "export", MAP_FILE, project.name, version)
        return
    place = Path(os.path.relpath(folder, workspace.root)).as_posix()
    names = project.name, version
    if stale:
        message = f"It isn't the export of {series.label}. These differ: {first_few(stale, _FILES_NAMED)}."
        keys = str(selection).split() if selection.arch or selection.os else []
        hint = f"Run `{Command('export', project.name, '--version', version, *keys)}`."
        yield CheckFinding(Level.FAULT, "export", message, place, None, hint, *names)
    for path in foreign:
        message = (
            f"The build would apply it, but {series.label} doesn't have it, so a bump would leave it behind."
        )
        hint = f"Run `{import_command(series, Path(place), [path])}` and export again, or delete the file."
        yield CheckFinding(Level.FAULT, "foreign", message, f"{place}/{path}", None, hint, *names)


def _by_exporting(
    context: Context, series: Series, recorded: Selection
) -> tuple[Selection, Sequence[str], Sequence[str]]:
    asked = [(context.workspace.project(series.project), series)]
    quiet, everything = replace(context, events=Events()), Selection(families=recorded.families)
    request = ExportRequest(series.project, series.version, everything, None, None, None, False, check=True)
    try:
        (export,) = export_all(quiet, request, asked).exports
    except ActionNeeded:
        request = replace(request, selection=recorded)
        (export,) = export_all(quiet, request, asked).exports
    return request.selection, (*export.written, *export.removed), export.foreign


def _by_manifest(
    series: Series, selection: Selection, folder: Path, layout: Format
) -> tuple[Sequence[str], Sequence[str]]:
    """Checks without upstream: compares the manifest with the patches' names and with the exported files."""
    recorded = recorded_export(folder)
    if recorded is None:
        return (), ()  # the folder may be one that git ignores
    names = {entry.name for entry in series.patches if selection.includes(entry)}
    stale = sorted(names ^ {*recorded.patches})
    if (recorded.version, recorded.commit) != (series.version, series.base.commit):
        stale.append("the base")
    for claim in sorted(recorded.claims):
        file = folder / claim.file
        if not file.is_file() or Claim.of(claim.file, file.read_bytes()) != claim:
            stale.append(claim.file)
    return stale, foreign_in(FolderPlan(folder, {}), layout, is_configured=True)

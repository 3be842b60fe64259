"""Checks that the build names the base of a project's default version. It needs no upstream."""

from collections.abc import Iterator

from patchq.commands.check.series import finding_for
from patchq.model.errors import BadInput, PatchqError
from patchq.model.project import Project
from patchq.model.review import CheckFinding, Level
from patchq.workspace.layout import MAP_FILE
from patchq.workspace.recipe import Place, read_pin
from patchq.workspace.workspace import Workspace


def recipe_findings(workspace: Workspace, project: Project, version: str) -> Iterator[CheckFinding]:
    try:
        series = workspace.series(project.name, version)
    except BadInput:
        return  # the series' own check says why
    for pin in project.recipe:
        try:
            place = Place.find(pin, read_pin(workspace.build_files, pin))
            differences = place.differences(series.base)
        except PatchqError as error:
            yield finding_for(error, "recipe", MAP_FILE, project.name, version)
            continue
        for found, wanted in differences:
            yield CheckFinding(
                Level.FAULT,
                "recipe",
                f"The build names {found}, but {series.label} needs {wanted} here.",
                pin.file or pin.gitlink,
                place.line if pin.file else None,
                f"Put {wanted} there, or rebase {project.name} onto the base that the build names.",
                project.name,
                version,
            )

"""The folder from which a build reads all its patches, when that is named for a group's release.

rocm_sdk_builder reads `patches/rocm-6.1.2/NAME`, also for a project that has a tag of its own. When the
group moves, the build looks for those patches in the new release's folder, so they have to move along.
"""

import posixpath
import re
from dataclasses import replace
from typing import NamedTuple

from patchq.model.project import Project
from patchq.workspace.contents import Contents


class ReleaseFolder(NamedTuple):
    parent: str  # `patches`
    members: tuple[Project, ...]  # the group's projects, which are exported to `patches/{version}/NAME`

    def of(self, version: str) -> str:
        return f"{self.parent}/{version}"

    def split(self, path: str) -> tuple[str, str] | None:
        """Gives the release and the rest, for a path such as `patches/RELEASE/REST`."""
        found = re.fullmatch(rf"{re.escape(self.parent)}/([^/.][^/]*)(/.*)?", posixpath.normpath(path))
        return (found[1], found[2] or "") if found else None

    def moved(self, project: Project, old: str | None, new: str) -> Project:
        """Moves a project's export to the release `new`, if it is in that of `old`. None means any."""
        parts = self.split(project.export.out) if project.export else None
        if not (project.export and parts) or old not in (None, parts[0]):
            return project
        return replace(project, export=replace(project.export, out=self.of(new) + parts[1]))


def release_folders(contents: Contents) -> list[ReleaseFolder]:
    members: dict[tuple[str, str], list[Project]] = {}
    for project in contents.map.projects.values():
        if project.group and project.recipe and project.export and contents.versions(project.name):
            folder = posixpath.normpath(project.export.folder_of(project.name))
            if found := re.fullmatch(r"([^{]+)/\{version\}/[^/]+", folder):
                members.setdefault((project.group, found[1]), []).append(project)
    return [ReleaseFolder(parent, tuple(projects)) for (_, parent), projects in members.items()]

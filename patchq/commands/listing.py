"""`patchq list`: the projects, versions and patches. It needs no git, so it starts quickly."""

from patchq.model.listing import ListedProject, ListedSeries, Listing
from patchq.model.matrix import arch_and_os, distinct_builds
from patchq.model.selection import Selection
from patchq.workspace.workspace import Workspace


def list_workspace(workspace: Workspace, project_name: str | None, selection: Selection) -> Listing:
    projects = [workspace.project(project_name)] if project_name else workspace.map.projects.values()
    listed = []
    for project in projects:
        default = workspace.default_version(project.name)
        found = []
        for version in workspace.versions(project.name):
            series = workspace.series(project.name, version)
            patches = tuple(filter(selection.includes, series.patches))
            builds = tuple(
                arch_and_os(one.selections[0]) for one in distinct_builds(series.patches, selection)
            )
            found.append(
                ListedSeries(
                    project.name,
                    version,
                    version == default,
                    series.base,
                    patches,
                    len(series.dropped),
                    builds,
                )
            )
        pending = workspace.is_pending(project.name)
        listed.append(ListedProject(project.name, project.address, project.branch, tuple(found), pending))
    return Listing(tuple(listed))

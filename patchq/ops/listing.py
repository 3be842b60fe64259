"""`patchq list`: what the workspace holds, read without git."""

from patchq.model.results import ListedProject, ListedSeries, Listing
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
            found.append(
                ListedSeries(
                    project.name, version, version == default, series.base, patches, len(series.dropped)
                )
            )
        pending = workspace.rebase_home(project.name).is_dir()
        listed.append(ListedProject(project.name, project.address, project.branch, tuple(found), pending))
    return Listing(tuple(listed))

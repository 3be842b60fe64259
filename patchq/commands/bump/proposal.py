"""The file of `--save-proposal`: a finished bump with its pull request's text, for another job to publish."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from posixpath import normpath

from patchq.git.repository import Repository
from patchq.git.revision_files import folder_in_repository
from patchq.model.errors import BadInput
from patchq.model.project import Project, UpstreamMap
from patchq.workspace import codec
from patchq.workspace.layout import MAP_FILE, SERIES_FOLDER
from patchq.workspace.map_file import read_map
from patchq.workspace.names import check_repo_path
from patchq.workspace.workspace import Workspace
from patchq.workspace.yaml_file import YamlFile

_MAKE_IT_AGAIN = "Make it again with `patchq bump --save-proposal FILE`, on the same commit."


@dataclass(frozen=True)
class Proposal:
    base: str  # the workspace's commit that was bumped
    targets: str = ""  # a digest of where the projects go; empty when there is nothing to propose
    title: str = ""
    body: str = ""
    is_draft: bool = False
    files: Mapping[str, bytes | None] = field(default_factory=dict)  # from the top; None deletes one


@dataclass(frozen=True)
class WorkspaceRepository:
    repository: Repository
    folder: str  # the workspace's path in it
    head: str

    @classmethod
    def of(cls, workspace: Workspace) -> "WorkspaceRepository":
        folder = folder_in_repository(workspace.root)
        repository = None if folder is None else Repository.open(workspace.root, search_upwards=True)
        head = repository and repository.commit_of("HEAD")
        if not (repository and head):
            raise BadInput(
                f"{workspace.root} isn't committed to a git repository, which a pull request needs",
                "Commit it, and push it to GitHub or Gitea.",
            )
        if len(head) != 40:
            raise BadInput("the workspace's repository uses SHA-256", "Run a plain bump, and commit that.")
        return cls(repository, folder or "", head)

    def path(self, in_workspace: str) -> str:
        return normpath(PurePosixPath(self.folder, in_workspace))


def read_proposal(file: Path, workspace: Workspace, home: WorkspaceRepository) -> Proposal:
    """Reads the file, and refuses any change that a bump wouldn't make. Its author ran upstream's code."""
    try:
        proposal = codec.load(Proposal, file.read_bytes())
    except OSError as error:
        raise BadInput(f"can't read {file}: {error.strerror}", _MAKE_IT_AGAIN) from None
    if proposal is None:
        raise BadInput(f"{file} is no proposal", _MAKE_IT_AGAIN)
    if proposal.base != home.head:
        raise BadInput(f"{file} is for the commit {proposal.base[:12]}, not {home.head[:12]}", _MAKE_IT_AGAIN)
    for path, data in proposal.files.items():
        if path == home.path(MAP_FILE):
            new_map = read_map(YamlFile(MAP_FILE, data or b""))
            is_allowed = _without_defaults(new_map) == _without_defaults(workspace.map)
        else:
            is_allowed = check_repo_path(path) == path and is_bumped_path(path, workspace, home)
        if not is_allowed:
            raise BadInput(f"{file} changes {path} in a way that no bump does", _MAKE_IT_AGAIN)
    return proposal


def is_bumped_path(path: str, workspace: Workspace, home: WorkspaceRepository) -> bool:
    """Says whether a path of the repository is in the series, or in a project's export."""
    exports = (one.export.folder_of(one.name) for one in workspace.map.projects.values() if one.export)
    shapes = (map(re.escape, home.path(folder).split("{version}")) for folder in (SERIES_FOLDER, *exports))
    return any(re.match(r"[^/.][^/]*".join(parts) + "/", path) for parts in shapes)


def _without_defaults(upstream_map: UpstreamMap) -> tuple[list[Project], object]:
    return [replace(one, default=None) for one in upstream_map.projects.values()], upstream_map.families

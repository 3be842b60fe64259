"""The file of `--save-proposal`: a finished bump with its pull request's text, for another job to publish."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from posixpath import normpath, relpath

from patchq.export.folder import MANIFEST
from patchq.git.repository import Repository
from patchq.git.revision_files import folder_in_repository
from patchq.model.errors import BadInput
from patchq.model.project import Project, UpstreamMap
from patchq.upstream.base import FULL_ID
from patchq.workspace import codec
from patchq.workspace.layout import MAP_FILE, PENDING_FOLDER, SERIES_FOLDER
from patchq.workspace.map_file import read_map
from patchq.workspace.names import check_repo_path
from patchq.workspace.recipe import Place, read_pin
from patchq.workspace.release_folder import release_folders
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
    gitlinks: Mapping[str, str] = field(default_factory=dict)  # the submodules' new commits
    projects: tuple[str, ...] = ()  # those that it is about
    up_to_date: tuple[str, ...] = ()  # a pull request that is about these alone is no longer needed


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
    scope = BumpScope(workspace, home)
    refused = [path for path, data in proposal.files.items() if not scope.allows(path, data)]
    refused += [path for path, commit in proposal.gitlinks.items() if not scope.allows_gitlink(path, commit)]
    if refused:
        raise BadInput(f"{file} changes {refused[0]} in a way that no bump does", _MAKE_IT_AGAIN)
    return proposal


class BumpScope:
    """What a bump may change in the workspace's repository. Paths start at the top of that."""

    def __init__(self, workspace: Workspace, home: WorkspaceRepository) -> None:
        self._workspace, self._home = workspace, home
        self._folders = release_folders(workspace)
        self._pins = [pin for project in workspace.map.projects.values() for pin in project.recipe]
        exports = [one.export.folder_of(one.name) for one in self._general(workspace.map) if one.export]
        shapes = [_shape(home.path(SERIES_FOLDER)) + "/"]
        shapes += [_shape(home.path(f"{PENDING_FOLDER}/{name}")) + "/" for name in workspace.map.projects]
        shapes += [_shape(home.path(folder)) + rf"(/|\.{re.escape(MANIFEST)}$)" for folder in exports]
        self._written_by_patchq = re.compile("|".join(shapes))

    def allows(self, path: str, data: bytes | None) -> bool:
        if check_repo_path(path) != path:
            return False
        if path == self._home.path(MAP_FILE):
            new_map, old_map = read_map(YamlFile(MAP_FILE, data or b"")), self._workspace.map
            same_settings = replace(new_map, projects={}) == replace(old_map, projects={})
            return same_settings and self._general(new_map) == self._general(old_map)
        if self._written_by_patchq.match(path):
            return True
        return data is not None and (self._changes_pins_alone(path, data) or self._is_copy(path, data))

    def allows_gitlink(self, path: str, commit: str) -> bool:
        is_pin = any(pin.gitlink and self._home.path(pin.gitlink) == path for pin in self._pins)
        return is_pin and bool(FULL_ID.fullmatch(commit))

    def _general(self, upstream_map: UpstreamMap) -> list[Project]:
        """Gives the projects without what a bump changes: the default, and the release in an export."""
        projects = [replace(one, default=None) for one in upstream_map.projects.values()]
        for folder in self._folders:
            projects = [folder.moved(one, None, "{version}") for one in projects]
        return projects

    def _changes_pins_alone(self, path: str, data: bytes) -> bool:
        pins = [pin for pin in self._pins if pin.file and self._home.path(pin.file) == path]
        if not pins:
            return False
        old = read_pin(self._workspace.build_files, pins[0])
        try:
            for pin in pins:
                old = Place.find(pin, old).with_values_of(Place.find(pin, data))
        except BadInput:
            return False
        return _same_text(old, data)

    def _is_copy(self, path: str, data: bytes) -> bool:
        """Says whether a file in a new release's folder is the same as in the present one."""
        in_workspace = relpath(path, self._home.folder or ".")
        for folder in self._folders:
            version = self._workspace.default_version(folder.members[0].name)
            if version and (parts := folder.split(in_workspace)):
                old = self._workspace.build_files.read(folder.of(version) + parts[1])
                if old is not None and _same_text(old, data):
                    return True
        return False


def _shape(folder: str) -> str:
    return r"[^/.][^/]*".join(map(re.escape, folder.split("{version}")))


def _same_text(checked_out: bytes, committed: bytes) -> bool:
    """Git may have converted the line ends."""
    return committed in (checked_out, checked_out.replace(b"\r\n", b"\n"))

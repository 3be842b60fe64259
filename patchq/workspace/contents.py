"""A read-only view of a workspace's files, on disk or anywhere else."""

import errno
import hashlib
import os
import re
import stat
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import Protocol

from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.events import Events
from patchq.model.project import Project, UpstreamMap
from patchq.model.series import PatchEntry, Series
from patchq.workspace.atomic import disk_errors
from patchq.workspace.layout import MAP_FILE, SERIES_FILE, SERIES_FOLDER, check_size, digest
from patchq.workspace.map_file import read_map
from patchq.workspace.names import check_project_name, version_name
from patchq.workspace.series_file import read_series
from patchq.workspace.versions import is_prerelease, release_of, version_key
from patchq.workspace.yaml_file import UnmergedFile, YamlFile, parse

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)
_PLAIN_NAME = re.compile(r"\w[\w.+-]*")
_VERSION_DEPTH = 2  # series/PROJECT/VERSION


class Files(Protocol):
    """Files by their posix paths, relative to the workspace's root."""

    def read(self, path: str) -> bytes | None:
        """A file's bytes, or None when there is no such file."""

    def names(self, folder: str) -> list[str]:
        """The names of what is directly in `folder`: none when it is absent or a file."""


class DiskFiles:
    def __init__(self, root: Path) -> None:
        self._root = Path(os.path.realpath(root))

    def locate(self, path: str) -> Path:
        """The place of `path` on disk, unless a link takes it out of the workspace."""
        place = self._root / path
        if not (self._is_plain(path) or (self._holds(place.parent) and self._holds(place))):
            raise BadInput(
                f"{path} leaves the workspace through a symbolic link", "Replace the link with a copy."
            )
        return place

    def _is_plain(self, path: str) -> bool:
        """A quick check that a path has only simple names and no links. It saves resolving each path."""
        place = str(self._root)
        for name in path.split("/"):
            place = f"{place}/{name}"
            if not _PLAIN_NAME.fullmatch(name) or _may_be_link(place):
                return False
        return True

    def _holds(self, place: Path) -> bool:
        real = Path(os.path.realpath(place))
        return real.is_relative_to(self._root) and ".git" not in real.relative_to(self._root).parts

    def read(self, path: str) -> bytes | None:
        place = self.locate(path)
        with disk_errors(f"read {path}"):
            try:
                status = place.stat()
                if not stat.S_ISREG(status.st_mode):
                    return None
                check_size(path, status.st_size)
                return place.read_bytes()
            except OSError as error:
                if error.errno in _ABSENT:
                    return None
                raise

    def names(self, folder: str) -> list[str]:
        place = self._root / folder
        with disk_errors(f"list {folder}"):
            if folder.count("/") > _VERSION_DEPTH and place.is_symlink():
                return []  # a walk through a version's subfolders must not loop or leave
            return sorted(child.name for child in place.iterdir()) if place.is_dir() else []


def _may_be_link(place: str) -> bool:
    try:
        status = os.lstat(place)
    except OSError as error:
        return error.errno != errno.ENOENT
    return stat.S_ISLNK(status.st_mode) or bool(getattr(status, "st_reparse_tag", 0))  # Windows' junctions


class Contents:
    """Reads the map, the series and the patch files from any `Files`: the disk, a commit or a transaction."""

    def __init__(self, files: Files) -> None:
        self._files = files
        self._map: UpstreamMap | None = None

    @property
    def map(self) -> UpstreamMap:
        if self._map is None:
            self._map = read_map(parse(MAP_FILE, self._files.read(MAP_FILE) or b""))
        return self._map

    def read(self, path: str) -> bytes | None:
        return self._files.read(path)

    def project(self, name: str) -> Project:
        if project := self._find_project(name):
            return project
        add = "`patchq add NAME --url URL`"
        known = ", ".join(self.map.projects)
        hint = f"Its projects are: {known}. Add another with {add}." if known else f"Add one with {add}."
        raise BadInput(f"{MAP_FILE} has no project {name!r}", hint)

    def versions(self, project: str) -> list[str]:
        """The versions that have a series, from lowest to highest."""
        folder = self._project_folder(project)
        found = []
        for name in self._files.names(folder):
            with suppress(BadInput):  # a folder such as `.backup` is no version
                if SERIES_FILE in self._files.names(f"{folder}/{version_name(name)}"):
                    found.append(name)
        return sorted(found, key=version_key)

    def default_version(self, project: str) -> str | None:
        """The map's `default`, else the highest release, else the highest pre-release."""
        versions = self.versions(project)
        if not versions:
            return None
        if default := self.project(project).default:
            return _matching_version(default, versions) or default
        return ([version for version in versions if not is_prerelease(version)] or versions)[-1]

    def resolve_version(self, project: str, asked: str | None, events: Events) -> str:
        """The existing version that `asked` means, or with None the default one."""
        found = self.project(project)
        versions = self.versions(found.name)
        wanted = self.default_version(found.name) if asked is None else version_name(asked)
        if wanted is None or not versions:
            raise BadInput(
                f"{found.name} has no series yet",
                "Start one with `$COMMAND`.",
                Command("import", found.name, "PATCHES", "--base", "REF"),
            )
        version = _matching_version(wanted, versions)
        if version is None:
            origin = f", which is its `default` in {MAP_FILE}" if asked is None else ""
            raise BadInput(
                f"{found.name} has no version {wanted!r}{origin}", f"Its versions are: {', '.join(versions)}."
            )
        if version != wanted:
            events.note(f"Using {found.name}@{version}, as {wanted} has no series of its own.")
        elif asked is None and not found.default and len(versions) > 1:
            kind = "version" if version == versions[-1] else "release"
            events.note(f"Using {found.name}@{version}, the highest {kind}. Choose another with --version.")
        return version

    def folder(self, project: str, version: str) -> str:
        return f"{self._project_folder(project)}/{version_name(version)}"

    def series(self, project: str, version: str) -> Series:
        found = self.project(project)
        path = f"{self.folder(project, version)}/{SERIES_FILE}"
        data = self._files.read(path)
        if data is None:
            raise BadInput(
                f"{found.name} has no version {version!r}: {path} is missing",
                "Run `$COMMAND` to see the versions.",
                Command("list", found.name),
            )
        return read_series(_parse_series(path, data), found.name, version_name(version), found.stage_order)

    def patch_bytes(self, series: Series, entry: PatchEntry) -> bytes:
        folder = self.folder(series.project, series.version)
        path = f"{folder}/{entry.file or entry.name}"
        data = self._files.read(path) if entry.file else None
        if data is None:
            raise BadInput(
                f"{path} is missing", f"Restore it, or take its entry out of {folder}/{SERIES_FILE}."
            )
        check_size(path, len(data))
        return data

    def unlisted_files(self, series: Series) -> list[str]:
        """The paths of patch files in the series' folder that no entry mentions."""
        listed = {entry.file for entry in series.patches}
        return sorted(set(self.patch_files(self.folder(series.project, series.version))) - listed)

    def patch_files(self, folder: str) -> Iterator[str]:
        """The paths of the patch files in `folder` and its subfolders, relative to it.

        Skips hidden folders.
        """
        for name in self._files.names(folder):
            if name.lower().endswith((".patch", ".diff")):
                yield name
            elif not name.startswith("."):
                yield from (f"{name}/{path}" for path in self.patch_files(f"{folder}/{name}"))

    def taken_names(self, series: Series) -> set[str]:
        """The names that a new patch can't have: those of the entries, and of files that none lists."""
        unlisted = (PurePosixPath(file).stem for file in self.unlisted_files(series))
        return {*(entry.name for entry in series.patches), *unlisted}

    def fingerprint(self, project: str, version: str) -> str:
        """Changes whenever the series or one of its patch files does. Empty when there is no such series."""
        folder = self.folder(project, version)
        path = f"{folder}/{SERIES_FILE}"
        data = self._files.read(path)
        if data is None:
            return ""
        digests = [digest(path, data)]
        for entry in read_series(_parse_series(path, data), project, version).patches:
            if entry.file:
                digests.append(digest(entry.file, self._files.read(f"{folder}/{entry.file}")))
        return hashlib.sha256(" ".join(digests).encode()).hexdigest()

    def _find_project(self, name: str) -> Project | None:
        projects = self.map.projects
        alike = (project for known, project in projects.items() if known.casefold() == name.casefold())
        return projects.get(name) or next(alike, None)

    def _project_folder(self, name: str) -> str:
        project = self._find_project(name)
        return f"{SERIES_FOLDER}/{project.name if project else check_project_name(name)}"


def _parse_series(path: str, data: bytes) -> YamlFile:
    try:
        return parse(path, data)
    except UnmergedFile as error:
        _, project, version, _ = path.split("/")
        hint = f"Run `{Command('restack', project, '--version', version)}`, which keeps both sides' patches."
        raise UnmergedFile(path, error.line, error.problem, hint) from None


def _matching_version(wanted: str, versions: list[str]) -> str | None:
    return next((name for name in (wanted, release_of(wanted)) if name in versions), None)

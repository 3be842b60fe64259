"""Gathers the writes of one command, to be made together or not at all."""

from collections.abc import Mapping

from patchq.model.errors import BadInput
from patchq.model.project import Project
from patchq.model.series import Series
from patchq.workspace.build_files import check_path
from patchq.workspace.contents import Contents, DiskFiles
from patchq.workspace.layout import MAP_FILE, MAX_PATCHES, SERIES_FILE, check_size
from patchq.workspace.map_file import NEW_MAP, with_like, with_project
from patchq.workspace.names import check_patch_file, check_repo_path
from patchq.workspace.series_file import check_stage, read_series, with_series
from patchq.workspace.yaml_file import parse


class Transaction:
    """Nothing reaches the disk until the workspace commits `writes`. Each step sees the earlier ones."""

    def __init__(self, disk: DiskFiles) -> None:
        self.writes: dict[str, bytes | None] = {}
        self._disk = disk
        self._contents = Contents(self)  # keeps the map, which many series would each read again

    def read(self, path: str) -> bytes | None:
        return self.writes[path] if path in self.writes else self._disk.read(path)

    def names(self, folder: str) -> list[str]:
        found = set(self._disk.names(folder))
        for path, data in self.writes.items():
            if path.startswith(f"{folder}/"):
                below = path.removeprefix(f"{folder}/")
                if data is None:
                    found.discard(below)
                else:
                    found.add(below.partition("/")[0])
        return sorted(found)

    def write(self, relative_path: str, data: bytes | None) -> None:
        """Sets the content of any file in the workspace. None deletes it."""
        path = check_repo_path(relative_path)
        self._disk.locate(path)
        check_size(path, len(data or b""))
        self.writes[path] = data
        if path == MAP_FILE:
            self._contents = Contents(self)

    def write_build_file(self, path: str, data: bytes | None) -> None:
        """Sets the content of a file or a gitlink in the workspace's repository. See `BuildFiles`."""
        self.writes[check_path(path)] = data

    def add_project(self, *projects: Project, updating: bool = False) -> None:
        self.write(MAP_FILE, with_project(self.read(MAP_FILE) or NEW_MAP, *projects, updating=updating))

    def add_like(self, like: Mapping[str, str]) -> None:
        self.write(MAP_FILE, with_like(self.read(MAP_FILE) or NEW_MAP, like))

    def write_series(self, series: Series, files: Mapping[str, bytes], like: Series | None = None) -> None:
        """Makes a version's folder hold `series`, with the patch files in `files` written anew.

        When `like` is another version, its series.yaml and its patch files are the starting point.
        """
        contents = self._contents
        _check_series(series, contents.project(series.project))
        folder = contents.folder(series.project, series.version)
        origin = contents.folder(like.project, like.version) if like else folder
        self._refuse_case_clashes([folder])
        listed_before = self._listed_files(folder, series)
        listed = [check_patch_file(entry.file) for entry in series.patches if entry.file]
        if strays := sorted(files.keys() - set(listed)):
            raise ValueError(f"{series.label} has no entry for {strays}")
        self._refuse_case_clashes([f"{folder}/{file}" for file in listed])

        template = f"{origin}/{SERIES_FILE}"
        writes: dict[str, bytes | None] = dict.fromkeys(listed_before.difference(listed))
        writes[SERIES_FILE] = with_series(f"{folder}/{SERIES_FILE}", self.read(template) or b"", series)
        for file in listed:
            data = files.get(file)
            if data is None and origin != folder:
                data = self.read(f"{origin}/{file}")
                if data is None:
                    raise _missing(f"{origin}/{file}")
            if file not in listed_before:
                self._check_new_file(f"{folder}/{file}", data)
            if data is not None:
                writes[file] = data
        for file, data in writes.items():
            self.write(f"{folder}/{file}", data)

    def _listed_files(self, folder: str, series: Series) -> set[str]:
        path = f"{folder}/{SERIES_FILE}"
        data = self.read(path)
        if not data:
            return set()
        before = read_series(parse(path, data), series.project, series.version)
        return {entry.file for entry in before.patches if entry.file}

    def _check_new_file(self, path: str, data: bytes | None) -> None:
        existing = self.read(path)
        if existing is None and data is None:
            raise _missing(path)
        if existing is not None and data is not None and existing != data:
            raise BadInput(
                f"{path} is in the way: {SERIES_FILE} doesn't list it, and patchq won't overwrite it",
                "Move it out of that folder, or delete it.",
            )

    def _refuse_case_clashes(self, paths: list[str]) -> None:
        """Windows and macOS would take two such names for one file."""
        neighbours: dict[str, dict[str, set[str]]] = {}
        for path in paths:
            folder, _, name = path.rpartition("/")
            if folder not in neighbours:
                neighbours[folder] = {}
                for other in {*self._disk.names(folder), *self.names(folder)}:
                    neighbours[folder].setdefault(other.casefold(), set()).add(other)
            alike = neighbours[folder].get(name.casefold())
            if alike and name not in alike:
                raise BadInput(
                    f"{path} differs only in case from {folder}/{min(alike)}",
                    "Use that spelling, or a name that differs in more than case.",
                )


def _check_series(series: Series, project: Project) -> None:
    if len(series.patches) > MAX_PATCHES:
        raise BadInput(f"{series.label} would pass the limit of {MAX_PATCHES:,} patches", "Split the series.")
    for entry in series.patches:
        check_stage(entry, project.name, project.stage_order)


def _missing(path: str) -> BadInput:
    return BadInput(f"{path} is missing", f"Restore it, or take its entry out of {SERIES_FILE}.")

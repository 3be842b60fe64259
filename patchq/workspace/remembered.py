"""The files in which people's resolutions are remembered, so that they can be suggested again."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from patchq.workspace.atomic import write_atomically
from patchq.workspace.workspace import Workspace


class Remembered:
    """People's resolutions, kept across versions and aborts. A file is read when it is asked for.

    `KEY.patch` resolves a whole patch, and `KEY.txt` one region. They are written to the workspace's
    `resolutions/` if it has one, where they can be committed, and else to its private state.
    """

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._folders = [workspace.state_path / "resolutions", workspace.root / "resolutions"]

    @cached_property
    def _files(self) -> dict[str, Path]:
        found = (file for folder in self._folders if folder.is_dir() for file in folder.iterdir())
        return {
            file.stem: file
            for file in found
            if file.suffix in (".patch", ".txt") and file.is_file() and not file.is_symlink()
        }

    def recall(self, key: str) -> bytes | None:
        return self._files[key].read_bytes() if key in self._files else None

    def learn(self, resolutions: Mapping[str, bytes]) -> None:
        """Saves resolutions, given by file name."""
        private, shared = self._folders
        folder = shared if shared.is_dir() and not shared.is_symlink() else private
        if resolutions and not (folder / ".gitattributes").exists():
            write_atomically(folder / ".gitattributes", b"* -text\n")  # line ends are part of a resolution
        for name, text in resolutions.items():
            write_atomically(folder / name, text)
            self._files[Path(name).stem] = folder / name

    def fingerprint(self) -> list[tuple[str, int, int]]:
        """Changes whenever a resolution is added, edited or removed."""
        stats = {key: file.stat() for key, file in self._files.items()}
        return sorted((key, stat.st_mtime_ns, stat.st_size) for key, stat in stats.items())

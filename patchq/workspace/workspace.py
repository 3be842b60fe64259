"""A workspace on disk: finding it, creating it, locking it and changing it."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

from patchq.git.index import Index
from patchq.model.commands import Command
from patchq.model.errors import BadInput, ExternalFailure
from patchq.workspace.atomic import disk_errors, write_atomically
from patchq.workspace.build_files import BuildFiles
from patchq.workspace.contents import Contents, DiskFiles
from patchq.workspace.journal import Journal
from patchq.workspace.layout import (
    JOB_FILE,
    LOCAL_FILE,
    MAP_FILE,
    PENDING_FOLDER,
    SERIES_FOLDER,
    STATE_FOLDER,
    check_size,
)
from patchq.workspace.map_file import NEW_MAP, read_clones
from patchq.workspace.transaction import Transaction
from patchq.workspace.yaml_file import YamlFile

_GIT_RULES = {
    f"{SERIES_FOLDER}/.gitattributes": (b"*.patch -text", b"*.diff -text"),
    ".gitignore": (LOCAL_FILE.encode(),),
}


class Workspace(Contents):
    lock_wait_seconds = 60.0

    def __init__(self, root: Path, index: Index | None = None) -> None:
        self.root = Path(os.path.realpath(root))
        self.state_path = self.root / STATE_FOLDER
        self._disk = DiskFiles(self.root)
        self.build_files = BuildFiles(self.root, index)
        self._journal = Journal(self.root, self.build_files)
        self._locked = False
        self._assumed: dict[str, bytes | None] = {}
        super().__init__(self._disk)

    @classmethod
    def find(cls, start: Path) -> "Workspace":
        """Finds the workspace at or above `start`, and rolls back a change that was interrupted."""
        start = Path(os.path.realpath(start))
        with disk_errors(f"look for a workspace in {start}"):
            if not start.is_dir():
                raise BadInput(
                    f"{start} is no folder", "Name a workspace, or make one with `$COMMAND`.", Command("init")
                )
            root = next((folder for folder in (start, *start.parents) if (folder / MAP_FILE).is_file()), None)
            if root is None:
                raise BadInput(
                    f"there is no {MAP_FILE} in {start} or above it",
                    "Run `$COMMAND` to start a workspace here, or name one with `-C DIR`.",
                    Command("init"),
                )
            workspace = cls(root)
            workspace.recover()
        return workspace if (root / MAP_FILE).is_file() else cls.find(start)  # it was `init` that died

    @classmethod
    def create(cls, root: Path) -> "Workspace":
        """Makes `root` a workspace, adding only what it lacks."""
        workspace = cls(root)
        with disk_errors(f"create {root}"):
            if workspace.root.exists() and not workspace.root.is_dir():
                raise BadInput(f"{root} is a file", "Name a folder for the workspace.")
        with workspace.lock():
            read = workspace._disk.read
            writes = {path: _with_lines(read(path) or b"", lines) for path, lines in _GIT_RULES.items()}
            writes[MAP_FILE] = read(MAP_FILE) or NEW_MAP
            workspace._journal.commit("init", writes, undoable=False)
        return workspace

    def recover(self) -> None:
        if self._journal.is_open:
            with self.lock():
                pass  # taking the lock waits for a live writer, and cleans up after a dead one

    @property
    def clones(self) -> Mapping[str, str]:
        """The local clones to use in place of URLs, from upstream-map.local.yaml."""
        path = self.root / LOCAL_FILE  # the user's own file, so it may be a link to anywhere
        with disk_errors(f"read {LOCAL_FILE}"):
            if not path.is_file():
                return {}
            check_size(LOCAL_FILE, path.stat().st_size)
            return read_clones(YamlFile(LOCAL_FILE, path.read_bytes()))

    def state_dir(self) -> Path:
        """Creates the folder for patchq's own state, which git ignores."""
        ignore = self._disk.locate(f"{STATE_FOLDER}/.gitignore")
        with disk_errors(f"create {self.state_path}"):
            if not ignore.is_file():
                write_atomically(ignore, b"*\n")
        return self.state_path

    def rebase_home(self, project: str) -> Path:
        """The folder that holds a project's pending rebase."""
        return self.state_path / "rebase" / project

    def is_pending(self, project: str) -> bool:
        """A job that was shared is over once its files have left `pending/`, as after a pull."""
        is_local = self.rebase_home(project).is_dir() and not self.shared_mark(project).exists()
        return is_local or self.is_shared(project)

    def is_shared(self, project: str) -> bool:
        return (self.root / PENDING_FOLDER / project / JOB_FILE).is_file()

    def shared_projects(self) -> list[str]:
        """The projects that have a job in `pending/`."""
        return [name for name in self.map.projects if self.is_shared(name)]

    def shared_mark(self, project: str) -> Path:
        """The file that exists while this clone follows a project's job in `pending/`."""
        return self.state_path / "shared" / project

    def marked_projects(self) -> list[str]:
        return [name for name in self.map.projects if self.shared_mark(name).exists()]

    @contextmanager
    def lock(self) -> Iterator[None]:
        """Keeps other writers out. The system frees the lock when its holder dies."""
        if self._locked:
            yield
            return
        import filelock

        lock = filelock.FileLock(self.state_dir() / "lock")
        with disk_errors(f"lock {self.root}"):
            try:
                lock.acquire(timeout=self.lock_wait_seconds)
            except filelock.Timeout:
                raise ExternalFailure(
                    f"another patchq is still changing {self.root} after {self.lock_wait_seconds:g} seconds",
                    "Wait for it to end, then try again.",
                ) from None
        self._locked = True
        try:
            self._map = None
            self._journal.recover()
            yield
        finally:
            self._locked = False
            with suppress(OSError):
                lock.release()

    @contextmanager
    def transaction(self, label: str, *, undoable: bool = True) -> Iterator[Transaction]:
        """Commits on a clean exit, as one step for `undo`, which reports it by `label`."""
        with self.lock():
            transaction = self.draft()
            yield transaction
            self._map = None
            self._journal.commit(label, transaction.writes, undoable)
            self._assumed.clear()

    def draft(self) -> Transaction:
        """Returns a transaction that nothing commits, to see what it would write."""
        transaction = Transaction(self._disk)
        transaction.writes.update(self._assumed)
        return transaction

    @contextmanager
    def assuming(self, path: str, data: bytes) -> Iterator[None]:
        """Lets a file read as `data`. It is written only as a part of a transaction within the block."""
        view = Transaction(self._disk)
        view.write(path, data)
        self._files, self._assumed = view, view.writes
        try:
            yield
        finally:
            self._files, self._assumed = self._disk, {}

    def last_change_ns(self) -> int:
        """Returns the time of the latest transaction or undo, and 0 if there was none."""
        return self._journal.last_change_ns()

    def undoable_contents(self, folder: str) -> list[bytes]:
        """Returns the earlier contents that `undo` could bring back for the files under `folder`."""
        return self._journal.old_contents(folder)

    def undo(self, keep: Callable[[dict[str, bytes | None]], None] = lambda _files: None) -> str:
        """Takes back the latest transaction, and returns its label."""
        with self.lock():
            self._map = None
            return self._journal.undo(keep)


def _with_lines(text: bytes, wanted: tuple[bytes, ...]) -> bytes:
    newline = b"\r\n" if b"\r\n" in text else b"\n"
    present = {b" ".join(line.removeprefix(b"/").split()) for line in text.splitlines()}
    missing = b"".join(line + newline for line in wanted if line not in present)
    if missing and text and not text.endswith(b"\n"):
        text += newline
    return text + missing

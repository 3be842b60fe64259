"""All-or-nothing changes to a workspace's files, and the log that takes them back.

A change is a folder with a record and a copy of each file as it was. Renaming it moves the change on:

    scratch/    being prepared or thrown away; the workspace is whole
    journal/    the workspace may be mixed; whoever finds this puts the old files back
    undo/N/     the change is made

So `undo` is a rename back to journal/, and neither it nor a recovery needs room for any file.
The caller holds the workspace's lock.
"""

import json
import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput, PatchqError
from patchq.workspace.atomic import disk_errors, remove, replace, sync_folder, write_durably
from patchq.workspace.build_files import BuildFiles, check_path
from patchq.workspace.layout import STATE_FOLDER, digest

MAX_UNDO_STEPS = 20
_MAX_UNDO_BYTES = 512 * 2**20
_RECORD = "record.json"


class _Change(NamedTuple):
    path: str
    before: str  # digests; empty for no file
    after: str


class Journal:
    def __init__(self, root: Path, files: BuildFiles) -> None:
        self._root = root
        self._files = files
        self._state = root / STATE_FOLDER
        self._scratch = self._state / "scratch"
        self._active = self._state / "journal"
        self._log = self._state / "undo"

    @property
    def is_open(self) -> bool:
        """Says whether a change is under way or was interrupted."""
        return self._active.is_dir()

    def commit(self, label: str, writes: Mapping[str, bytes | None], undoable: bool = True) -> None:
        with disk_errors(f"write to the workspace {self._root}"):
            try:
                changes = self._prepare(label, writes)
                if not changes:
                    return
                self._advance(self._scratch, self._active)
                self._apply(changes)
                self._advance(self._active, self._next_step() if undoable else self._scratch)
            except BaseException:
                with suppress(PatchqError):  # then the next command does it
                    self.recover()
                raise
            finally:
                shutil.rmtree(self._scratch, ignore_errors=True)
        with suppress(OSError):
            self._trim_log()

    def recover(self) -> None:
        """Puts back the files of an interrupted change, if there is one."""
        with disk_errors(f"restore the files of an unfinished change in {self._root}"):
            if not self.is_open:
                return
            label, changes = self._read_record(self._active)
            if edited := [path for path, now in self._edits(changes).items() if now]:
                raise ActionNeeded(
                    f"`{label}` was interrupted, and {', '.join(edited)} changed since",
                    "Move the edited files elsewhere and run patchq again to get the old ones back. "
                    f"Or delete {self._active} to keep every file as it is now.",
                )
            for index, change in reversed(list(enumerate(changes))):
                old = self._active / f"{index}.old"
                if not change.before:
                    self._delete(change.path)
                elif old.exists() and old.read_bytes() != self._files.read(change.path):
                    self._files.move_in(old, change.path)
            self._sync(changes)
            self._discard(self._active)

    def undo(self, keep: Callable[[dict[str, bytes | None]], None]) -> str:
        """Undoes the last change, and returns its label.

        `keep` first gets each file that this will change, as it is now. None stands for a missing file.
        """
        with disk_errors(f"undo the last change in {self._root}"):
            steps = self._steps()
            if not steps:
                raise BadInput("there is nothing to undo", "Use git to go further back.")
            label, changes = self._read_record(steps[-1])
            if edited := self._edits(changes):
                raise ActionNeeded(
                    f"can't undo `{label}`: {', '.join(edited)} changed since",
                    "Take those edits back first, or make the change by hand.",
                )
            for index, change in enumerate(changes):
                old = steps[-1] / f"{index}.old"
                if digest(change.path, old.read_bytes() if old.exists() else None) != change.before:
                    raise _damaged(steps[-1])
            keep({one.path: self._files.read(one.path) for one in changes})
            self._advance(steps[-1], self._active)
        self.recover()
        return label

    def old_contents(self, folder: str) -> list[bytes]:
        """Returns the earlier contents that the log has for the files under `folder`."""
        contents = []
        for step in self._steps():
            with suppress(OSError, PatchqError):  # a damaged step is for `undo` to report
                for index, change in enumerate(self._read_record(step)[1]):
                    if change.before and change.path.startswith(f"{folder}/"):
                        contents.append((step / f"{index}.old").read_bytes())
        return contents

    def _prepare(self, label: str, writes: Mapping[str, bytes | None]) -> list[_Change]:
        self._clear_scratch()
        self._scratch.mkdir()
        changes: list[_Change] = []
        # Readers take no lock. So a file is written before the YAML that lists it, and deleted after.
        for path in sorted(writes, key=lambda path: (writes[path] is None, path.endswith(".yaml"), path)):
            old, new = self._files.read(path), writes[path]
            if old != new:
                for suffix, data in (("old", old), ("new", new)):
                    if data is not None:
                        write_durably(
                            self._scratch / f"{len(changes)}.{suffix}",
                            data,
                            self._root / path if old else None,
                        )
                changes.append(_Change(path, digest(path, old), digest(path, new)))
        record = {"label": label, "changes": [change._asdict() for change in changes]}
        write_durably(self._scratch / _RECORD, json.dumps(record).encode())
        sync_folder(self._scratch)
        return changes

    def _apply(self, changes: list[_Change]) -> None:
        for index, change in enumerate(changes):
            if change.after:
                self._files.move_in(self._active / f"{index}.new", change.path)
            else:
                self._delete(change.path)
        self._sync(changes)

    def _delete(self, path: str) -> None:
        target = self._files.locate(path)
        if target.is_file():
            remove(target)
        for folder in target.parents[: path.count("/")]:
            with suppress(OSError):  # it holds other files
                folder.rmdir()

    def _sync(self, changes: list[_Change]) -> None:
        for folder in {folder for change in changes for folder in Path(change.path).parents}:
            sync_folder(self._root / folder)

    def _edits(self, changes: list[_Change]) -> dict[str, str]:
        """The files that are neither as before the change nor as after it, with their digests."""
        found = ((change, digest(change.path, self._files.read(change.path))) for change in changes)
        return {change.path: now for change, now in found if now not in (change.before, change.after)}

    def _read_record(self, folder: Path) -> tuple[str, list[_Change]]:
        try:
            record = json.loads((folder / _RECORD).read_bytes())
            changes = [_Change(check_path(c["path"]), c["before"], c["after"]) for c in record["changes"]]
            return str(record["label"]), changes
        except (FileNotFoundError, ValueError, LookupError, TypeError, AttributeError, BadInput):
            raise _damaged(folder) from None

    def _advance(self, folder: Path, target: Path) -> None:
        replace(folder, target)
        sync_folder(self._state)

    def last_change_ns(self) -> int:
        return self._log.stat().st_mtime_ns if self._log.is_dir() else 0

    def _steps(self) -> list[Path]:
        steps = self._log.glob("[0-9]" * 8) if self._log.is_dir() else ()
        return sorted(steps)

    def _next_step(self) -> Path:
        self._log.mkdir(exist_ok=True)
        steps = self._steps()
        return self._log / f"{int(steps[-1].name) + 1 if steps else 1:08}"

    def _trim_log(self) -> None:
        """Forgets the oldest steps, but never the latest."""
        steps = self._steps()
        sizes = [sum(file.stat().st_size for file in step.iterdir()) for step in steps]
        while len(steps) > MAX_UNDO_STEPS or (len(steps) > 1 and sum(sizes) > _MAX_UNDO_BYTES):
            self._discard(steps.pop(0))
            sizes.pop(0)

    def _discard(self, folder: Path) -> None:
        self._clear_scratch()
        self._advance(folder, self._scratch)
        shutil.rmtree(self._scratch, ignore_errors=True)

    def _clear_scratch(self) -> None:
        if self._scratch.exists():
            shutil.rmtree(self._scratch)


def _damaged(folder: Path) -> ActionNeeded:
    return ActionNeeded(
        f"patchq's record of a change is damaged: {folder}",
        "Delete that folder, and run `$COMMAND`.",
        Command("check"),
    )

"""The work folder: a small folder with the stopped patch's conflicts, and any file that the user opened.

The merge tool works on it too, by way of a temporary repository.
"""

import os
import re
import stat
import sys
import tempfile
from collections.abc import Collection, Mapping
from dataclasses import replace
from pathlib import Path

from patchq.git.folders import create_work_git_dir, remove_folder
from patchq.job.conflict import ConflictFile, Snapshot, Stop, read_resolution, undo_editor
from patchq.judge.decisions import Content, ResolvedFile
from patchq.model.objects import EXECUTABLE, FILE, GITLINK, SYMLINK, Entry
from patchq.model.verdicts import ConflictKind
from patchq.workspace.names import check_repo_path

# A file with no markers counts as resolved once it is saved. It starts with an old date to show that.
_UNSAVED_TIME = 946_684_800
_EDITOR_FILE = re.compile(
    r"\.(sw[a-p]|orig|rej|bak)$|~$|(^|/)(\.?#|\.DS_Store|Thumbs\.db|\.(git|vs|vscode|idea)/)"
)
_ABOUT_NAMES = (ConflictKind.PATH_CLASH, ConflictKind.RENAMED_TWICE)


class WorkFolder:
    def __init__(self, home: Path) -> None:
        self.path = home / "work"
        self._upstream_copies = home / "upstream"

    def show(self, stop: Stop, *, keep: Collection[str] = ()) -> Stop:
        """Fills the folder, and leaves the files in `keep` as they are. Gives the stop as it was shown."""
        if keep:
            for path in set(self.paths()).difference(keep):
                (self.path / path).unlink()
        else:
            self.remove()
        self.path.mkdir(parents=True, exist_ok=True)
        for path in stop.files.keys() - keep:
            stop = self._show_conflict(stop, path)
        return stop

    def open(self, stop: Stop, files: Mapping[str, ResolvedFile]) -> Stop:
        """Adds files that have no conflict. One that the user has put there already isn't overwritten."""
        for path, file in files.items():
            if file.after and not self._has(path):
                stop = self._show_file(stop, path, file.after)
        return replace(stop, opened={**stop.opened, **files})

    def missing_conflicts(self, stop: Stop) -> list[str]:
        """Lists the files that are gone, although deleting them is no way to resolve their conflict."""
        return [path for path, file in stop.files.items() if not (file.may_be_deleted or self._has(path))]

    def restore_missing(self, stop: Stop) -> Stop:
        """Puts back what was deleted by accident: the whole folder, or a file that has to stay."""
        if not self.path.is_dir():
            return self.open(self.show(stop), stop.opened)
        for path in self.missing_conflicts(stop):
            stop = self._show_conflict(stop, path)
        return stop

    def remove(self) -> None:
        remove_folder(self.path)
        remove_folder(self._upstream_copies)

    def snapshot(self, stop: Stop) -> Snapshot:
        snapshot = Snapshot()
        if not self.path.is_dir():
            return snapshot
        for path, file in stop.files.items():
            if not self._has(path):
                if file.may_be_deleted:
                    snapshot.finished[path] = None
            elif self._is_edited(path, file):
                snapshot.finished[path] = self._read_shown(stop, path, file.mode)
        for path, opened in stop.opened.items():
            if path not in stop.files and (now := self._read_opened(stop, path)) != opened.after:
                snapshot.changed[path] = opened._replace(after=now)
        for path in self.paths():
            if path in stop.files or path in stop.opened:
                continue
            if _EDITOR_FILE.search(path):
                snapshot.left_out.append(path)
            else:
                snapshot.added[check_repo_path(path)] = self._read(path)
        return snapshot

    def why_unresolved(self, path: str, file: ConflictFile) -> str:
        problem = "still has conflict markers" if file.marked else "needs a decision"
        return f"{self.path / path} {problem}"

    def paths(self) -> list[str]:
        found = (place.relative_to(self.path).as_posix() for place in self.path.rglob("*"))
        return sorted(filter(self._has, found))

    def all_files(self) -> dict[str, bytes]:
        return {path: self._read(path).data for path in self.paths()}

    def edited_files(self, stop: Stop) -> dict[str, bytes]:
        """Gives every file that the user has written or changed, finished or not."""
        now = self.snapshot(stop)
        paths = (*now.finished, *now.changed, *now.added, *now.left_out)
        return {path: self._read(path).data for path in paths if self._has(path)}

    def half_done_files(self, stop: Stop) -> dict[str, bytes]:
        """Gives the conflicts that the user has edited, and not finished."""
        resolved = read_resolution(stop, self).resolved
        edited = self.edited_files(stop)
        return {path: data for path, data in edited.items() if path in stop.files and path not in resolved}

    def run_mergetool(self, stop: Stop, workspace_root: Path) -> None:
        """Runs `git mergetool` on the open conflicts. Its results come back as if they were edited here."""
        from patchq.git.conflicted_index import ConflictedIndex, mergetool_settings

        settings, edits = mergetool_settings(workspace_root), read_resolution(stop, self)
        files = {
            path: file
            for path, file in stop.files.items()
            if path not in edits.resolved
            if file.kind not in _ABOUT_NAMES and file.mode not in (GITLINK, SYMLINK)
        }
        index = ConflictedIndex(Path(tempfile.mkdtemp(prefix="mergetool-", dir=self.path.parent)))
        create_work_git_dir(index.path / ".git")
        stages = {}
        for path, file in files.items():
            is_edited = path not in edits.unresolved
            _put(index.path, path, self._read(path).data if is_edited else file.as_git_leaves_it)
            base, ours, theirs = (
                Entry(side.mode, index.write_blob(side.data)) if side else None for side in file.stages
            )
            stages[path] = base, ours, theirs
        index.set_unmerged(stages)
        index.run_mergetool(settings)
        merged, unmerged = index.entries()
        for path in files.keys() - unmerged:
            if path in merged:
                _put(self.path, path, index.read_blob(merged[path].id))
            else:
                (self.path / path).unlink(missing_ok=True)
        remove_folder(index.path)

    def _show_conflict(self, stop: Stop, path: str) -> Stop:
        file = stop.files[path]
        stop = self._show_file(stop, path, Content(file.mode, file.shown))
        if not file.marked:
            os.utime(self.path / path, (_UNSAVED_TIME, _UNSAVED_TIME))
            if file.ours:
                _put(self._upstream_copies, path, file.ours.data)
        return stop

    def _show_file(self, stop: Stop, path: str, content: Content) -> Stop:
        """Writes a file, and notes the mode that it really got, because some disks ignore the one asked for.

        A link or a submodule is written as a plain file, which holds its target or its commit id.
        """
        place = _put(self.path, path, content.data)
        if content.mode == EXECUTABLE:
            place.chmod(place.stat().st_mode | stat.S_IXUSR)
        executable = set(stop.executable) - {path}
        if self._read(path).mode == EXECUTABLE:
            executable.add(path)
        return replace(stop, executable=tuple(sorted(executable)))

    def _has(self, path: str) -> bool:
        place = self.path / path
        return place.is_symlink() or place.is_file()

    def _read(self, path: str) -> Content:
        place = self.path / path
        if place.is_symlink():
            return Content(SYMLINK, os.fsencode(place.readlink()))
        is_executable = sys.platform != "win32" and place.stat().st_mode & stat.S_IXUSR
        return Content(EXECUTABLE if is_executable else FILE, place.read_bytes())

    def _read_shown(self, stop: Stop, path: str, mode: int) -> Content:
        """The file keeps the `mode` that it has in git, unless the user changed its mode on disk."""
        content = self._read(path)
        mode_on_disk = EXECUTABLE if path in stop.executable else FILE
        return content._replace(mode=mode) if content.mode == mode_on_disk else content

    def _read_opened(self, stop: Stop, path: str) -> Content | None:
        shown = stop.opened[path].after
        if not self._has(path):
            return None
        if shown is None:
            return self._read(path)
        content = self._read_shown(stop, path, shown.mode)
        return content._replace(data=undo_editor(content.data, shown.data)) if shown.is_text else content

    def _is_edited(self, path: str, file: ConflictFile) -> bool:
        data = self._read(path).data
        if file.marked:
            return undo_editor(data, file.shown) != file.shown
        return data != file.shown or (self.path / path).stat().st_mtime != _UNSAVED_TIME


def _put(folder: Path, path: str, data: bytes) -> Path:
    place = folder / check_repo_path(path)
    place.parent.mkdir(parents=True, exist_ok=True)
    place.write_bytes(data)
    return place

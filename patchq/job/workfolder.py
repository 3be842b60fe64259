"""The small folder in which a person settles one patch's conflicts."""

import os
import re
import stat
import sys
from codecs import BOM_UTF8
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from patchq.git.folders import remove_folder
from patchq.git.store import Store
from patchq.judge.decisions import Content, ResolvedFile
from patchq.merge.markers import Marked, leftover_marker, render_marked, side_of
from patchq.merge.trees import FileConflict
from patchq.model.objects import EXECUTABLE, FILE, GITLINK
from patchq.model.verdicts import ConflictKind
from patchq.workspace.atomic import replace
from patchq.workspace.names import check_repo_path

# A file that markers can't speak for counts as decided once it is saved, so it starts with an old date.
_UNSAVED_TIME = 946_684_800
_EDITOR_LITTER = re.compile(
    r"\.(sw[a-p]|orig|rej|bak)$|~$|(^|/)(\.?#|\.DS_Store|Thumbs\.db|\.(git|vs|vscode|idea)/)"
)
_MAY_BE_DELETED = (ConflictKind.DELETED_UPSTREAM, ConflictKind.DELETED_BY_PATCH, ConflictKind.PATH_CLASH)


@dataclass(frozen=True)
class OpenFile:
    kind: ConflictKind
    mode: int
    ours_path: str
    ours: Content | None
    theirs: Content | None
    marked: Marked
    shown: bytes
    # A stop that an older patchq saved lacks these two, and is still the same stop.
    base: Content | None = field(default=None, compare=False)
    is_restated: bool = field(default=False, compare=False)  # the markers aren't those of git's own merge

    @classmethod
    def of(
        cls, store: Store, conflict: FileConflict, our_label: str, their_label: str, *, is_restated: bool
    ) -> "OpenFile":
        ours, theirs = Content.of(store, conflict.ours), Content.of(store, conflict.file.new)
        if conflict.marked:
            labels = ((our_label, ours), (their_label, theirs))
            shown = render_marked(
                conflict.marked, *(label + " deletes this file" * (not side) for label, side in labels)
            )
        else:
            side = (ours or theirs) if conflict.kind is ConflictKind.CONTENT else (theirs or ours)
            shown = side.data if side else b""
        base = Content.of(store, conflict.file.old)
        return cls(
            conflict.kind,
            conflict.mode,
            conflict.ours_path,
            ours,
            theirs,
            conflict.marked,
            shown,
            base,
            is_restated,
        )

    @property
    def stages(self) -> tuple[Content | None, Content | None, Content | None]:
        """Gives the three sides for git's index. What is settled already is the same in all of them."""
        if self.is_restated and self.ours:
            return self.base, self.ours._replace(data=side_of(self.marked, "ours")), self.theirs
        if self.base is None and self.marked and self.kind is not ConflictKind.BOTH_ADDED:
            return Content(self.mode, side_of(self.marked, "base")), self.ours, self.theirs
        return self.base, self.ours, self.theirs

    @property
    def as_git_leaves_it(self) -> bytes:
        """Git's index tells of a conflict that markers can't show, so its file is just one side's."""
        if self.marked and self.ours and self.theirs:
            return self.shown
        side = self.theirs if self.kind is ConflictKind.RENAMED_TWICE else self.ours or self.theirs
        return side.data if side else b""

    def taking(self, side: str) -> Content | None:
        """Lets `upstream` or `patch` win where the two collide, and keeps the rest of the merge."""
        winner = self.ours if side == "upstream" else self.theirs
        if self.kind is ConflictKind.PATH_CLASH and side == "upstream":
            return None
        if self.kind is ConflictKind.RENAMED_TWICE:
            return self.theirs  # merged already
        if not (self.marked and self.ours and self.theirs):
            return winner
        text = side_of(self.marked, "ours" if side == "upstream" else "theirs")
        if winner and not self.marked[-1] and not winner.data.endswith(b"\n"):
            text = text.removesuffix(b"\n").removesuffix(b"\r")  # git ends each side of a region with one
        return Content(self.mode, text)

    def settled_as(self, after: Content | None) -> ResolvedFile:
        if after is None and self.kind is ConflictKind.PATH_CLASH:
            return ResolvedFile(self.ours_path, None, None)  # leaves upstream's files as they are
        return ResolvedFile(self.ours_path, self.ours, after)


@dataclass
class Reading:
    """What a person has done in the folder so far."""

    resolved: dict[str, ResolvedFile] = field(default_factory=dict)
    untouched: list[str] = field(default_factory=list)
    faults: list[str] = field(default_factory=list)
    extra: dict[str, Content | None] = field(default_factory=dict)  # other files that they changed
    upstream: dict[str, Content | None] = field(default_factory=dict)  # upstream's side of those, if known
    has_modes: bool = False  # a file's mode is meant, and no accident of the folder
    left_out: list[str] = field(default_factory=list)  # taken for an editor's own files

    @property
    def has_edits(self) -> bool:
        return bool(self.resolved or self.faults or self.extra)


class WorkFolder:
    def __init__(self, home: Path, files: Mapping[str, OpenFile], opened: Mapping[str, ResolvedFile]) -> None:
        self.path = home / "work"
        self.upstream_copies = home / "upstream"
        self.files = files
        self._opened = opened

    def create(self) -> None:
        remove_folder(self.path)
        remove_folder(self.upstream_copies)
        self.path.mkdir(parents=True)
        for path, file in self.files.items():
            self._show(path, file)

    def _show(self, path: str, file: OpenFile) -> None:
        place = put(self.path, path, file.shown)
        if not file.marked:
            os.utime(place, (_UNSAVED_TIME, _UNSAVED_TIME))
            if file.ours:
                put(self.upstream_copies, path, file.ours.data)

    def restore_missing(self) -> None:
        """Puts back what was deleted by accident: the whole folder, or a file that must stay."""
        if not self.path.is_dir():
            self.create()
        for path, file in self.files.items():
            if file.kind not in _MAY_BE_DELETED and not (self.path / path).exists():
                self._show(path, file)

    def read(self) -> Reading:
        reading = Reading()
        for path, file in self.files.items():
            place = self.path / path
            if not place.is_file():
                if file.kind in _MAY_BE_DELETED and self.path.is_dir():
                    reading.resolved[path] = file.settled_as(None)
                else:
                    reading.untouched.append(path)
                continue
            data = as_shown(place.read_bytes(), file.shown) if file.marked else place.read_bytes()
            if data == file.shown and (file.marked or place.stat().st_mtime == _UNSAVED_TIME):
                reading.untouched.append(path)
            elif file.marked and (line := leftover_marker(data, file.marked)):
                reading.faults.append(f"{place}:{line} still has a conflict marker")
            elif file.mode == GITLINK and not re.fullmatch(rb"[0-9a-f]{40}", data.strip()):
                reading.faults.append(f"{place} must hold the full commit id for the submodule")
            else:
                emptied = not data and file.marked and file.kind in _MAY_BE_DELETED
                reading.resolved[path] = file.settled_as(None if emptied else Content(file.mode, data))
        self._read_other_files(reading)
        return reading

    def _read_other_files(self, reading: Reading) -> None:
        for place in sorted(self.path.rglob("*")):
            path = place.relative_to(self.path).as_posix()
            if not place.is_file() or path in self.files:
                continue
            opened, data = self._opened.get(path), place.read_bytes()
            if opened and opened.after and opened.after.data == data:
                continue
            if opened is None and _EDITOR_LITTER.search(path):
                reading.left_out.append(path)
                continue
            is_program = sys.platform != "win32" and place.stat().st_mode & stat.S_IXUSR
            reading.extra[check_repo_path(path)] = Content(EXECUTABLE if is_program else FILE, data)
            reading.upstream[path] = opened.before if opened else None

    def set_aside(self, shelf: Path) -> Path:
        """Moves the folder out of the way, for edits that no resolution took up."""
        place = new_shelf(shelf)
        replace(self.path, place)
        return place


def new_shelf(folder: Path) -> Path:
    folder.mkdir(parents=True, exist_ok=True)
    return folder / os.urandom(4).hex()


def as_shown(saved: bytes, shown: bytes) -> bytes:
    """Undoes an editor's byte order mark, and its change of every line end, which nobody means to patch."""
    if not shown.startswith(BOM_UTF8):
        saved = saved.removeprefix(BOM_UTF8)
    if b"\r\n" not in shown and saved.count(b"\r\n") == saved.count(b"\n"):
        return saved.replace(b"\r\n", b"\n")
    if b"\r\n" not in saved and shown.count(b"\r\n") == shown.count(b"\n") > 0:
        return saved.replace(b"\n", b"\r\n")
    return saved


def put(folder: Path, path: str, data: bytes) -> Path:
    place = folder / check_repo_path(path)
    place.parent.mkdir(parents=True, exist_ok=True)
    place.write_bytes(data)
    return place

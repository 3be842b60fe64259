"""What the user is shown at a stop, and how their resolution is read back.

The work folder, the pending checkout and the merge tool are views of one `Stop`. A view only reports
which files differ from what it showed. `read_resolution` alone decides what that means.

A resolved file is recorded together with upstream's file as it was shown. So it is a change, and it can be
merged correctly even if an earlier patch has changed since the stop.
"""

import re
from codecs import BOM_UTF8
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Protocol, TypeVar

from patchq.git.store import Store
from patchq.judge.conflicts.open_merge import OpenMerge
from patchq.judge.decisions import Content, Move, Resolution, ResolvedFile, patch_id
from patchq.judge.outcome import Outcome
from patchq.merge.markers import Marked, Region, leftover_marker, render_marked, side_of
from patchq.merge.narrowing import narrowed
from patchq.merge.trees import FileConflict
from patchq.model.objects import GITLINK
from patchq.model.rebasing import Side
from patchq.model.verdicts import ConflictKind, Judgement, Settled, Suggestion

AnyJudgement = TypeVar("AnyJudgement", bound=Judgement)

# In these conflicts both sides have the file, or had it, and they disagree about its content.
_ABOUT_CONTENT = (
    ConflictKind.CONTENT,
    ConflictKind.BOTH_ADDED,
    ConflictKind.DELETED_UPSTREAM,
    ConflictKind.DELETED_BY_PATCH,
)
_MAY_BE_DELETED = (ConflictKind.DELETED_UPSTREAM, ConflictKind.DELETED_BY_PATCH, ConflictKind.PATH_CLASH)


@dataclass(frozen=True)
class ConflictFile:
    """One conflicting file. As in `git rebase`, "ours" is upstream's side and "theirs" is the patch's."""

    kind: ConflictKind
    mode: int
    ours_path: str
    ours: Content | None
    theirs: Content | None
    marked: Marked  # empty if markers can't show the conflict, as in a binary file
    shown: bytes = field(compare=False)  # earlier releases drew the same conflict with wider markers
    # A stop that the first release saved lacks these two, and is still the same stop.
    base: Content | None = field(default=None, compare=False)
    is_restated: bool = field(default=False, compare=False)  # the markers aren't those of git's own merge

    @classmethod
    def of(
        cls, store: Store, conflict: FileConflict, our_label: str, their_label: str, *, is_restated: bool
    ) -> "ConflictFile":
        base, ours, theirs = (
            Content.of(store, entry) for entry in (conflict.file.old, conflict.ours, conflict.file.new)
        )
        marked = conflict.marked
        if _lacks_markers(conflict.kind, marked, ours, theirs):
            marked = (Region(*(side.data if side else b"" for side in (ours, base, theirs))),)
        if marked:
            drawn = narrowed(_without_added_newline(marked, ours), theirs.data if theirs else b"")
            shown = render_marked(drawn, _label(our_label, ours), _label(their_label, theirs))
        else:
            side = theirs or ours
            shown = side.data if side else b""
        return cls(
            conflict.kind, conflict.mode, conflict.ours_path, ours, theirs, marked, shown, base, is_restated
        )

    @property
    def may_be_deleted(self) -> bool:
        return self.kind in _MAY_BE_DELETED

    @property
    def stages(self) -> tuple[Content | None, Content | None, Content | None]:
        """The three sides for git's index. A part that is already resolved is the same in all three."""
        if self.is_restated and self.ours:
            return self.base, self.ours._replace(data=side_of(self.marked, "ours")), self.theirs
        if self.base is None and self.marked and self.kind is not ConflictKind.BOTH_ADDED:
            return Content(self.mode, side_of(self.marked, "base")), self.ours, self.theirs
        return self.base, self.ours, self.theirs

    @property
    def as_git_leaves_it(self) -> bytes:
        """The file that `git mergetool` expects. Unless both sides have a text, git leaves one side whole."""
        if self.marked and self.ours and self.theirs:
            return self.shown
        side = self.theirs if self.kind is ConflictKind.RENAMED_TWICE else self.ours or self.theirs
        return side.data if side else b""

    def with_side(self, side: Side) -> Content | None:
        """The file with one side chosen in each conflict. The parts that merged cleanly stay."""
        if self.kind is ConflictKind.PATH_CLASH and side is Side.UPSTREAM:
            return None
        if self.kind is ConflictKind.RENAMED_TWICE:
            return self.theirs  # the content has merged, and only the name is in question
        winner = self.ours if side is Side.UPSTREAM else self.theirs
        if not (self.marked and self.ours and self.theirs):
            return winner
        text = side_of(self.marked, "ours" if side is Side.UPSTREAM else "theirs")
        if winner and not self.marked[-1] and not winner.data.endswith(b"\n"):
            text = text.removesuffix(b"\n").removesuffix(b"\r")  # git added this newline before a marker
        return Content(self.mode, text)

    def resolved_as(self, after: Content | None) -> ResolvedFile:
        if after is None and self.kind is ConflictKind.PATH_CLASH:
            return ResolvedFile(self.ours_path, None, None)  # leaves upstream's files as they are
        return ResolvedFile(self.ours_path, self.ours, after)


def _without_added_newline(marked: Marked, ours: Content | None) -> Marked:
    """Removes the newline that git adds before a marker, if upstream's file doesn't end with one.

    Narrower markers may leave that last line outside, and the newline would then become part of the patch.
    """
    if not ours or ours.data.endswith(b"\n") or len(marked) < 2 or marked[-1]:
        return marked
    last = marked[-2]
    if not isinstance(last, Region):
        return marked
    return (*marked[:-2], replace(last, ours=last.ours.removesuffix(last.line_end)), b"")


def _label(label: str, side: Content | None) -> str:
    return label if side else f"{label} deletes this file"


def _lacks_markers(kind: ConflictKind, marked: Marked, ours: Content | None, theirs: Content | None) -> bool:
    """True for a conflict in a text file that has no markers, and so would hide the patch's side."""
    is_text = all(side.is_text for side in (ours, theirs) if side)
    return kind in _ABOUT_CONTENT and is_text and not any(isinstance(part, Region) for part in marked)


@dataclass(frozen=True)
class Stop:
    """The stopped patch, as the user was shown it."""

    patch: str
    patch_id: str
    files: dict[str, ConflictFile]
    resolved: dict[str, ResolvedFile] = field(default_factory=dict)  # files that need no more work
    moves: tuple[Move, ...] = ()
    memory_key: str = ""  # the name under which its resolution will be remembered
    submodule: str = ""
    tree: str = ""  # upstream's tree, with those files of the patch that merged
    onto: str = ""  # upstream's tree without them; empty in a stop that an older patchq saved
    opened: dict[str, ResolvedFile] = field(default_factory=dict)  # by --open; `after` is what was shown
    executable: tuple[str, ...] = ()  # the files that were executable on disk when they were shown

    @classmethod
    def of(cls, store: Store, outcome: Outcome, onto_ref: str) -> "Stop":
        name, patch, merge = outcome.applied.name, patch_id(outcome.applied.patch), outcome.merge
        if merge is None:  # its submodule is gone, so it has no files to show
            return cls(name, patch, {})
        if not isinstance(merge, OpenMerge):
            merge = OpenMerge(merge.tree, merge.conflicts)
        labels = f"upstream {onto_ref}", f"patch {name}"
        files = {
            one.file.path: ConflictFile.of(store, one, *labels, is_restated=one.file.path in merge.restated)
            for one in merge.conflicts
        }
        return cls(
            name,
            patch,
            files,
            resolved=dict(merge.resolved),
            moves=merge.moves,
            memory_key=merge.memory_key,
            submodule=outcome.judgement.submodule,
            tree=merge.tree,
            onto=outcome.onto,
        )

    def with_side(self, side: Side, paths: Iterable[str]) -> dict[str, ResolvedFile]:
        """Resolves these files by letting one side win."""
        resolved = {}
        for path in paths:
            file = self.files[path]
            if file.kind is ConflictKind.RENAMED_TWICE and side is Side.UPSTREAM:
                resolved[file.ours_path] = file.resolved_as(file.with_side(side))
                resolved[path] = ResolvedFile(path, None, None)
            else:
                resolved[path] = file.resolved_as(file.with_side(side))
        return resolved

    def resolution(self, files: dict[str, ResolvedFile]) -> Resolution:
        """The whole resolution: these files, on top of those that needed no more work."""
        return Resolution(self.patch_id, {**self.resolved, **files}, self.moves)


@dataclass(frozen=True)
class CommandSuggestion:
    """What a `--resolve-with` command staged at a stop."""

    id: str
    command: str
    resolution: Resolution
    paths: tuple[str, ...]  # those files of the resolution that the command wrote
    diff: str
    is_accepted: bool = False  # it is among the resolutions now, and is kept to name their source

    def added_to(self, judgement: AnyJudgement) -> AnyJudgement:
        """Gives the patch's verdict as the user is to see it."""
        source = f"the command `{self.command}`"
        if self.is_accepted:
            if judgement.settled is Settled.RESOLVED:
                return replace(judgement, reason=f"{judgement.reason}, with a suggestion from {source}")
            return judgement
        covered = {*self.paths, *(move.source for move in self.resolution.moves if move.target in self.paths)}
        conflicts, suggestion = [], Suggestion(self.id, f"from {source}", self.diff)
        for conflict in judgement.conflicts:
            if conflict.path in covered:
                suggestions = (suggestion, *conflict.suggestions)
                conflict = replace(conflict, suggestion=suggestion.reason, suggestions=suggestions)
                suggestion = replace(suggestion, diff="")  # the first file shows the whole diff
            conflicts.append(conflict)
        return replace(judgement, conflicts=tuple(conflicts))


@dataclass
class Snapshot:
    """How a view differs from what it showed. None stands for a deleted file."""

    finished: dict[str, Content | None] = field(default_factory=dict)  # conflicts that were saved or staged
    changed: dict[str, ResolvedFile] = field(default_factory=dict)  # files that were shown with no conflict
    added: dict[str, Content] = field(default_factory=dict)  # files that weren't shown at all
    left_out: list[str] = field(default_factory=list)  # new files that aren't meant for the patch
    problems: list[str] = field(default_factory=list)


class View(Protocol):
    """A folder in which the user works on a stop."""

    path: Path

    def snapshot(self, stop: Stop) -> Snapshot: ...

    def why_unresolved(self, path: str, file: ConflictFile) -> str:
        """Tells the user what this conflict still needs."""


@dataclass
class Edits:
    """What the user has done at a stop so far."""

    resolved: dict[str, ResolvedFile] = field(default_factory=dict)  # the conflicts that are finished
    unresolved: list[str] = field(default_factory=list)
    changed: dict[str, ResolvedFile] = field(default_factory=dict)
    added: dict[str, Content] = field(default_factory=dict)
    left_out: list[str] = field(default_factory=list)
    problems: list[str] = field(default_factory=list)  # with any of these, no edit is used

    def __bool__(self) -> bool:
        return bool(self.resolved or self.changed or self.added or self.problems)


def read_resolution(stop: Stop, view: View) -> Edits:
    """Reads the user's edits from any view, and checks them."""
    now = view.snapshot(stop)
    edits = Edits(changed=now.changed, added=now.added, left_out=now.left_out, problems=now.problems)
    for path, file in stop.files.items():
        if _lacks_markers(file.kind, file.marked, file.ours, file.theirs):  # an older patchq showed it
            edits.problems.append(f"{view.path / path} lacked the patch's side, so it is shown again")
        elif path not in now.finished:
            edits.unresolved.append(path)
        elif problem := _problem_in(view.path / path, file, now.finished[path]):
            edits.problems.append(problem)
        elif file.ours_path != path and file.ours_path in now.finished:
            # Upstream's name for a renamed file stays, alone or beside the patch's name.
            edits.resolved[file.ours_path] = file.resolved_as(now.finished[file.ours_path])
            edits.resolved[path] = ResolvedFile(path, None, _as_meant(file, now.finished[path]))
        else:
            edits.resolved[path] = file.resolved_as(_as_meant(file, now.finished[path]))
    return edits


def _problem_in(place: Path, file: ConflictFile, content: Content | None) -> str | None:
    if content is None:
        return None
    if file.marked and (line := leftover_marker(undo_editor(content.data, file.shown), file.marked)):
        return f"{place}:{line} still has a conflict marker"
    if content.mode == GITLINK and not re.fullmatch(rb"[0-9a-f]{40}", content.data.strip()):
        return f"{place} must hold the full commit id for the submodule"
    return None


def _as_meant(file: ConflictFile, content: Content | None) -> Content | None:
    if content is None or not file.marked:
        return content
    if not content.data and file.may_be_deleted:  # the user kept the side that deletes the file
        return None
    return content._replace(data=undo_editor(content.data, file.shown))


def undo_editor(saved: bytes, shown: bytes) -> bytes:
    """Takes back what an editor does unasked: adding a byte order mark, and changing every line end."""
    if not shown.startswith(BOM_UTF8):
        saved = saved.removeprefix(BOM_UTF8)
    if b"\r\n" not in shown and saved.count(b"\r\n") == saved.count(b"\n"):
        return saved.replace(b"\r\n", b"\n")
    if b"\r\n" not in saved and shown.count(b"\r\n") == shown.count(b"\n") > 0:
        return saved.replace(b"\n", b"\r\n")
    return saved

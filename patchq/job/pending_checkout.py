"""The pending checkout: a whole tree, with the earlier patches as commits and the stop in git's index."""

import shutil
import stat
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from patchq.checkout.driver import Checkout
from patchq.checkout.record import Record, read_record
from patchq.git.conflicted_index import ConflictedIndex, Stages, mergetool_settings
from patchq.git.store import Store
from patchq.git.trees import changes, graft
from patchq.git.work_tree import InterruptedTree
from patchq.git.work_tree_objects import take_commits
from patchq.job.attempt import Attempt
from patchq.job.conflict import ConflictFile, Snapshot, Stop
from patchq.job.state import CheckoutPlace
from patchq.judge.decisions import Content, ResolvedFile
from patchq.judge.outcome import Outcome
from patchq.model.events import Events
from patchq.model.objects import EMPTY_TREE, EXECUTABLE, FILE, GITLINK, Entry
from patchq.model.selection import Selection
from patchq.model.verdicts import ConflictKind
from patchq.model.wording import first_few
from patchq.series.stack import Stack
from patchq.upstream.sources import blobs_of
from patchq.workspace.atomic import write_durably

# A commit with the stopped patch's files that merged cleanly. The user's edits are what differs from it.
_MERGED = "refs/patchq/merged"
_SIDES = "refs/patchq/sides"  # keeps `git gc` from deleting the sides of the conflicts


class PendingCheckout:
    def __init__(self, place: CheckoutPlace, submodule: str, events: Events) -> None:
        self._top, self._all_submodules, self._events = Path(place.folder), place.all_submodules, events
        self.path = self._top / submodule  # the repository that the stopped patch belongs to
        self._index = ConflictedIndex(self.path)

    @property
    def exists(self) -> bool:
        record = read_record(self._top)
        return bool(record and record.is_stopped)

    @property
    def shows_a_stop(self) -> bool:
        return self._index.exists and bool(self._index.commit_of(_MERGED))

    def snapshot(self, stop: Stop) -> Snapshot:
        """Reads the index. As with `git rebase --continue`, an edit that isn't staged is a problem."""
        snapshot = Snapshot()
        if not self.shows_a_stop:
            return snapshot
        entries, unmerged = self._index.entries()
        for path, file in stop.files.items():
            if unmerged.isdisjoint(_stages(path, file)):
                snapshot.finished[path] = self._content(entries.get(path))
                if file.ours_path != path and file.ours_path in entries:
                    snapshot.finished[file.ours_path] = self._content(entries[file.ours_path])
            elif not self._is_as_shown(path, file):
                snapshot.problems.append(
                    f"{self.path / path} is edited but unmerged: `git add` it once it is right"
                )
        conflicts = {*stop.files, *(file.ours_path for file in stop.files.values()), *unmerged}
        if others := self._index.staged_since(_MERGED).keys() - conflicts:
            upstream = self._index.staged_since(f"{_MERGED}^")
            for path in sorted(others):
                before, after = upstream.get(path, entries.get(path)), entries.get(path)
                snapshot.changed[path] = ResolvedFile(path, self._content(before), self._content(after))
        if unstaged := [path for path in self._index.unstaged() if path not in unmerged]:
            snapshot.problems.append(
                f"{self.path} has changes that aren't staged: {first_few(unstaged)}. "
                "`git add` or `git restore` them"
            )
        snapshot.problems += self._changes_elsewhere()
        return snapshot

    def why_unresolved(self, path: str, file: ConflictFile) -> str:
        return f"{self.path / path} is still unmerged: resolve it, then `git add` or `git rm` it"

    def untracked(self) -> list[str]:
        return self._index.status()[1]

    def half_done_files(self, stop: Stop) -> dict[str, bytes]:
        """Gives the conflicts that the user has edited, and not staged."""
        unmerged = stop.files.keys() & self._index.entries()[1]
        edited = (path for path in unmerged if not self._is_as_shown(path, stop.files[path]))
        return {path: (self.path / path).read_bytes() for path in edited}

    def run_mergetool(self, stop: Stop, workspace_root: Path) -> None:
        settings, unmerged = mergetool_settings(workspace_root), self._index.entries()[1]
        # Where one side deleted a file, git stages the file on disk to keep it. So it must have no markers.
        deletions = {
            path: file
            for path, file in stop.files.items()
            if path in unmerged and _on_disk(file) != file.as_git_leaves_it and self._is_as_shown(path, file)
        }
        for path, file in deletions.items():
            self._write(path, file.as_git_leaves_it)
        # A leftover `FILE.orig` would join the next patch with `git add -A`. The user's own setting wins.
        self._index.run_mergetool(["mergetool.keepBackup=false", *settings])
        for path in deletions.keys() & self._index.entries()[1]:
            self._write(path, deletions[path].shown)

    def bring_edit(self, stop: Stop, path: str, edited: Content | None) -> bool:
        """Repeats an edit from the work folder, unless the checkout has another file than was shown there."""
        place = self.path / path
        if place.is_dir() or place.is_symlink() or (edited and edited.mode not in (FILE, EXECUTABLE)):
            return False
        fitting = {edited.data if edited else None}  # a run that was cut short may have brought it already
        if path in stop.files:
            fitting.add(_on_disk(stop.files[path]))
        else:
            shown = stop.opened[path].after if path in stop.opened else None
            fitting.add(shown.data if shown else None)
        if (place.read_bytes() if place.is_file() else None) not in fitting:
            return False
        if edited is None:
            place.unlink(missing_ok=True)
            return True
        self._write(path, edited.data)
        mode = place.stat().st_mode
        place.chmod(mode | stat.S_IXUSR if edited.mode == EXECUTABLE else mode & ~0o111)
        return True

    def close(self, patch: str, *, keep_edits: bool) -> None:
        """Ends the stop, so that git can move on. The user's commits are always kept, on a branch."""
        checkout = Checkout.recovered(self._top, self._events)
        indexes = {path: ConflictedIndex(self._top / path) for path in checkout.present}
        stopped = [index for index in indexes.values() if index.commit_of(_MERGED)]
        for path, index in indexes.items():
            recorded = checkout.present[path]
            has_commits = index.commit_of("HEAD") not in (recorded.head, recorded.base)
            if not (has_commits or index.status()[0]):
                continue
            commit = index.commit_everything(f"Edits made while {patch} was stopped")
            # With no stop on show, the changes can't be patchq's own.
            if has_commits or keep_edits or not stopped:
                (branch,) = index.keep_on_branch([commit])
                self._events.warn(f"your work on {patch} is kept on the branch {branch} of {index.path}")
            index.switch(commit, recorded.head)
        for index in stopped:
            index.delete_refs([_MERGED, _SIDES])

    def show(self, attempt: Attempt, outcome: Outcome, stop: Stop) -> None:
        """Writes the checkout, or moves it on from a stop that has been closed."""
        store, task, checkout = attempt.session.store, attempt.task, Checkout.at(self._top, self._events)
        plans = checkout.plan(_stack_below(attempt, outcome), all_submodules=self._all_submodules)
        checkout.refuse_to_overwrite(store, plans)
        workspace = str(attempt.context.workspace.root)
        record = Record(workspace, task.project, task.version, (), (), "", {}, is_stopped=True)
        checkout = checkout.write(task.onto, plans, record)
        if outcome.merge is None:  # its submodule is gone, so it has no files to show
            return
        plan = plans[stop.submodule]
        merged = store.write_commit(stop.tree, [plan.record.head])
        shown = store.write_commit(_shown_tree(store, stop), [merged])
        plan.pin.upstream.need_blobs(blobs_of(changes(store, outcome.onto, stop.tree)))
        with_stop = replace(plan, record=replace(plan.record, head=shown))
        checkout.refuse_to_overwrite(store, {stop.submodule: with_stop})
        self._show_conflicts(store, stop, plan.record.head, merged, shown)

    def _show_conflicts(self, store: Store, stop: Stop, head: str, merged: str, shown: str) -> None:
        stages: dict[str, Stages] = {}
        for path, file in stop.files.items():
            for name, sides in _stages(path, file).items():
                base, ours, theirs = (side.entry(store) if side else None for side in sides)
                stages[name] = base, ours, theirs
        blobs = {side.id: side for sides in stages.values() for side in sides if side and side.is_blob}
        sides_commit = store.write_commit(graft(store, EMPTY_TREE, blobs), [shown])
        take_commits(self._index, store, sides_commit, head)
        with self._index.moving(shown, head):
            self._index.show(shown, stages)
            self._index.set_refs({_MERGED: merged, _SIDES: sides_commit})

    def _write(self, path: str, data: bytes) -> None:
        """Writes by way of `.git`, so that a kill leaves neither half a file nor a stray one."""
        file, unfinished = self.path / path, self._index.git_dir / "patchq-edit.part"
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished.unlink(missing_ok=True)
        write_durably(unfinished, data, mode_of=file)
        shutil.move(unfinished, file)

    def _is_as_shown(self, path: str, file: ConflictFile) -> bool:
        place = self.path / path
        if not place.is_file() or place.is_symlink():
            return True
        return place.read_bytes() in (_on_disk(file), file.as_git_leaves_it)

    def _content(self, entry: Entry | None) -> Content | None:
        if entry is None:
            return None
        if entry.mode == GITLINK:
            return Content(GITLINK, f"{entry.id}\n".encode())
        return Content(entry.mode, self._index.read_blob(entry.id))

    def _changes_elsewhere(self) -> list[str]:
        problems = []
        for path in Checkout.at(self._top, self._events).present:
            other = ConflictedIndex(self._top / path)
            if other.path != self.path and (changed := other.status()[0]):
                problems.append(
                    f"{other.path} has changes, but the patch belongs to {self.path}: {first_few(changed)}"
                )
        return problems


def clear_unrecorded_stop(repository: Path, head: str) -> None:
    """Removes a stop that a run wrote just before it was killed. Files that were edited since stay."""
    tree = InterruptedTree(repository)
    if (shown := tree.commit_of(f"{_SIDES}^")) and tree.commit_of("HEAD") == head:
        tree.restore(shown, head)


def _on_disk(file: ConflictFile) -> bytes:
    """Unlike git, patchq also marks a text that one side deleted. So `git add -A` can't resolve it."""
    return file.shown if file.marked else file.as_git_leaves_it


def _shown_tree(store: Store, stop: Stop) -> str:
    updates: dict[str, Entry | None] = {}
    for path, file in stop.files.items():
        if file.kind is not ConflictKind.PATH_CLASH:
            updates[file.ours_path] = None
        updates |= dict.fromkeys(_stages(path, file), Content(file.mode, _on_disk(file)).entry(store))
    return graft(store, stop.tree, updates)


def _stages(path: str, file: ConflictFile) -> Mapping[str, tuple[Content | None, ...]]:
    """Gives a conflict's unmerged paths, under the names that git would use."""
    if file.kind is ConflictKind.PATH_CLASH:
        return {path.replace("/", "_") + "~patch": (None, None, file.theirs)}
    if file.kind is ConflictKind.RENAMED_TWICE:
        return {file.ours_path: (None, file.theirs, None), path: (None, None, file.theirs)}
    return {path: file.stages}


def _stack_below(attempt: Attempt, stopped: Outcome) -> Stack:
    """Stacks the patches before the stopped one. The replay's own stack has the later ones too."""
    stack = Stack(attempt.replay.stack.inputs)
    for outcome in attempt.replay.outcomes.values():
        if outcome is stopped:
            break
        if carried := outcome.carried:
            stack.reach(carried.entry)
            stack.push(carried.patch, carried.after, beside=carried.before if carried.alternative else None)
    entry = stopped.applied.entry
    if stopped.merge and stack.reach(entry) != stopped.onto:
        stack = stack.view(Selection(entry.arch, entry.os, stack.inputs.families))
        stack.reach(entry)
    stack.applied_patches = [applied for applied in stack.applied_patches if not applied.alternative]
    return stack

"""The stopped patch in a whole checkout: the earlier patches as commits, and its conflicts in the index."""

import shutil
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from patchq.checkout.plan import plan_checkout
from patchq.checkout.record import Record, read_record, some
from patchq.checkout.writing import recover, refuse_to_overwrite, write_with_record
from patchq.git.conflicted_index import ConflictedIndex, Stages
from patchq.git.interrupted import InterruptedTree
from patchq.git.store import Store
from patchq.git.trees import changes, graft
from patchq.git.work_tree_objects import take_commits
from patchq.job.attempt import Attempt
from patchq.job.workfolder import OpenFile, Reading, as_shown
from patchq.judge.decisions import Content, ResolvedFile
from patchq.judge.outcome import Outcome
from patchq.merge.markers import leftover_marker
from patchq.model.events import Events
from patchq.model.objects import EMPTY_TREE, GITLINK, Entry
from patchq.model.selection import Selection
from patchq.model.verdicts import ConflictKind
from patchq.series.stack import Stack
from patchq.upstream.sources import blobs_of
from patchq.workspace.atomic import write_durably

_MERGED = "refs/patchq/merged"  # the stopped patch's files that merged, which a person's edits are told from
_SIDES = "refs/patchq/sides"  # keeps the index's stages from being collected


class StoppedCheckout:
    def __init__(self, top: Path, submodule: str, files: Mapping[str, OpenFile], events: Events) -> None:
        self.top, self.files, self._events = top, files, events
        self.path = top / submodule
        self.index = ConflictedIndex(self.path)

    def read(self) -> Reading:
        """Takes the index. As with `git rebase --continue`, an edit that isn't staged stops that."""
        reading = Reading(has_modes=True)
        merged_commit = self.index.exists and self.index.commit_of(_MERGED)
        if not merged_commit:
            return reading
        entries, unmerged = self.index.entries()
        for path, file in self.files.items():
            if unmerged.isdisjoint(_stages(path, file)):
                self._read_resolved(reading, path, entries)
            elif self._is_as_shown(path):
                reading.untouched.append(path)
            else:
                reading.faults.append(
                    f"{self.path / path} is edited but unmerged: `git add` it once it is right"
                )
        own = {*self.files, *(file.ours_path for file in self.files.values()), *unmerged}
        if extra := self.index.staged_since(merged_commit).keys() - own:
            upstream = self.index.staged_since(f"{merged_commit}^")
            for path in sorted(extra):
                reading.extra[path] = self._content(entries.get(path))
                reading.upstream[path] = self._content(upstream.get(path, entries.get(path)))
        if unstaged := [path for path in self.index.unstaged() if path not in unmerged]:
            reading.faults.append(
                f"{self.path} has changes that aren't staged: {some(unstaged)}. "
                "`git add` or `git restore` them"
            )
        reading.faults += self._changes_elsewhere()
        return reading

    def put_edit(self, path: str, data: bytes) -> None:
        """Writes by way of `.git`, so that a kill leaves neither half a file nor a stray one."""
        file, unfinished = self.path / path, self.index.git_dir / "patchq-edit.part"
        file.parent.mkdir(parents=True, exist_ok=True)
        unfinished.unlink(missing_ok=True)
        write_durably(unfinished, data, mode_of=file)
        shutil.move(unfinished, file)

    def is_unedited(self, path: str) -> bool:
        return self._is_as_shown(path) if path in self.files else path not in self.index.unstaged()

    def _is_as_shown(self, path: str) -> bool:
        file, place = self.files[path], self.path / path
        return not place.is_file() or place.is_symlink() or place.read_bytes() == file.as_git_leaves_it

    def _content(self, entry: Entry | None) -> Content | None:
        if entry is None:
            return None
        return Content(
            entry.mode, f"{entry.id}\n".encode() if entry.mode == GITLINK else self.index.read_blob(entry.id)
        )

    def _read_resolved(self, reading: Reading, path: str, entries: Mapping[str, Entry]) -> None:
        file, content = self.files[path], self._content(entries.get(path))
        if content and file.marked:
            content = content._replace(data=as_shown(content.data, file.shown))
            if line := leftover_marker(content.data, file.marked):
                reading.faults.append(f"{self.path / path}:{line} still has a conflict marker")
                return
        if file.ours_path != path and file.ours_path in entries:  # upstream's name stays, alone or as well
            reading.resolved[file.ours_path] = file.settled_as(self._content(entries[file.ours_path]))
            reading.resolved[path] = ResolvedFile(path, None, content)
        else:
            reading.resolved[path] = file.settled_as(content)

    def _repositories(self) -> list[ConflictedIndex]:
        record = read_record(self.top)
        return [ConflictedIndex(self.top / path) for path in (record.on_disk(self.top) if record else ())]

    def _changes_elsewhere(self) -> list[str]:
        others = (other for other in self._repositories() if other.path != self.path)
        return [
            f"{other.path} has changes, but the patch belongs to {self.path}: {some(changed)}"
            for other in others
            if (changed := other.status()[0])
        ]

    def tell_of_untracked(self) -> None:
        if untracked := self.index.status()[1]:
            self._events.note(f"untracked files stay out of the patch: {some(untracked)}")

    def close(self, name: str, *, keep_edits: bool) -> None:
        """Ends the stop, so that git can move on. A person's commits are always kept, on a branch."""
        record = read_record(self.top)
        if record is None:
            return
        recover(self.top, record)
        keep_edits = keep_edits or not (self.index.exists and self.index.commit_of(_MERGED))
        for path, known in record.on_disk(self.top).items():
            index = ConflictedIndex(self.top / path)
            has_commits = index.commit_of("HEAD") not in (known.head, known.base)
            is_changed = bool(index.status()[0])
            if not (has_commits or is_changed):
                continue
            commit = index.commit_everything(f"Edits made while {name} was stopped")
            if has_commits or keep_edits:
                (branch,) = index.keep_on_branch([commit])
                self._events.warn(f"your work on {name} is kept on the branch {branch} of {index.path}")
            index.switch(commit, known.head)
        if self.index.exists:
            self.index.delete_refs([_MERGED, _SIDES])

    def show(self, attempt: Attempt, stop: Outcome, *, all_submodules: bool) -> None:
        """Writes the checkout, or moves it on from a stop that has been closed."""
        store, job, earlier = attempt.session.store, attempt.job, read_record(self.top)
        present = earlier.on_disk(self.top) if earlier else {}
        plans = plan_checkout(_stack_below(attempt, stop), lambda path: all_submodules or path in present)
        records = {path: plan.record for path, plan in plans.items()}
        record = Record(str(attempt.context.workspace.root), job.project, job.version, (), (), "", records)
        if earlier:
            refuse_to_overwrite(store, self.top, present, plans)
        write_with_record(self._events, self.top, job.onto, present, plans, replace(record, is_stopped=True))
        if stop.merge is None:  # its submodule is gone, so it has no files to show
            return
        repository = stop.judgement.submodule
        merged = store.write_commit(stop.merge.tree, [records[repository].head])
        shown = store.write_commit(self._shown_tree(store, stop.merge.tree), [merged])
        plans[repository].pin.upstream.need_blobs(blobs_of(changes(store, stop.onto, stop.merge.tree)))
        ahead = replace(plans[repository], record=replace(records[repository], head=shown))
        refuse_to_overwrite(store, self.top, records, {repository: ahead})
        self._show_conflicts(store, records[repository].head, merged, shown)

    def _shown_tree(self, store: Store, tree: str) -> str:
        updates: dict[str, Entry | None] = {}
        for path, file in self.files.items():
            if file.kind is not ConflictKind.PATH_CLASH:
                updates[file.ours_path] = None
            updates |= dict.fromkeys(
                _stages(path, file), Content(file.mode, file.as_git_leaves_it).entry(store)
            )
        return graft(store, tree, updates)

    def _show_conflicts(self, store: Store, head: str, merged: str, shown: str) -> None:
        stages: dict[str, Stages] = {}
        for path, file in self.files.items():
            for name, sides in _stages(path, file).items():
                base, ours, theirs = (side.entry(store) if side else None for side in sides)
                stages[name] = base, ours, theirs
        blobs = {side.id: side for sides in stages.values() for side in sides if side and side.is_blob}
        keeper = store.write_commit(graft(store, EMPTY_TREE, blobs), [shown])
        take_commits(self.index, store, keeper, head)
        with self.index.moving(shown, head):
            self.index.show(shown, stages)
            self.index.set_refs({_MERGED: merged, _SIDES: keeper})


def take_back_stop(repository: Path, head: str) -> None:
    """Clears a stop that a run showed, and didn't live to put on record. Edited files stay."""
    tree = InterruptedTree(repository)
    if (shown := tree.commit_of(f"{_SIDES}^")) and tree.commit_of("HEAD") == head:
        tree.restore(shown, head)


def _stages(path: str, file: OpenFile) -> dict[str, tuple[Content | None, ...]]:
    """Gives a conflict's unmerged paths, under the names that git would use."""
    if file.kind is ConflictKind.PATH_CLASH:
        return {path.replace("/", "_") + "~patch": (None, None, file.theirs)}
    if file.kind is ConflictKind.RENAMED_TWICE:
        return {file.ours_path: (None, file.theirs, None), path: (None, None, file.theirs)}
    return {path: file.stages}


def _stack_below(attempt: Attempt, stop: Outcome) -> Stack:
    """The replay went on past the stop, so its own stack has later patches too."""
    stack = Stack(attempt.replay.stack.inputs)
    for outcome in attempt.replay.outcomes.values():
        if outcome is stop:
            break
        if carried := outcome.carried:
            stack.reach(carried.entry)
            stack.push(carried.patch, carried.after, beside=carried.before if carried.alternative else None)
    entry = stop.applied.entry
    if stop.merge and stack.reach(entry) != stop.onto:
        stack = stack.view(Selection(entry.arch, entry.os, stack.inputs.families))
        stack.reach(entry)
    stack.applied_patches = [applied for applied in stack.applied_patches if not applied.alternative]
    return stack

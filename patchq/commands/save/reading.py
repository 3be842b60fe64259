"""Reads a checkout's commits, and finds which patch each one is. Refuses a history that isn't a series."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from patchq.checkout.plan import stage_subject
from patchq.checkout.record import RepositoryRecord
from patchq.git.commit_search import only_in
from patchq.git.history import is_ancestor
from patchq.git.trees import changes, file_at, graft
from patchq.git.work_tree import BASE_BRANCH, BRANCH, WorkTree
from patchq.merge.blobs import BlobCache
from patchq.merge.summary import summarise
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput, ExternalFailure
from patchq.model.mail import Message
from patchq.model.objects import GITLINK, Commit, Entry
from patchq.model.project import BASE_STAGE
from patchq.series.stack import Stack
from patchq.upstream.base import Upstream
from patchq.upstream.sources import message_of

# The score from which a commit counts as an edited patch. Git's note is enough alone, and so is the subject.
# The same author and date also need a file in common. Content alone needs two thirds of the lines in common.
_ENOUGH = 3.0

Effect = Counter[tuple[str, str, bytes]]  # how often a change adds or removes a line: (path, sign, line)


@dataclass(frozen=True)
class CommitEdit:
    """A commit, and the trees before and after it.

    `git add` may have moved a submodule's pointer to that submodule's own patches. These trees omit that.
    """

    blobs: BlobCache
    commit: Commit
    repository: str
    stage: str
    before: str
    after: str
    is_generated: bool
    noted: tuple[str, ...]  # the patches that git says it was rewritten from

    @property
    def label(self) -> str:
        where = f" in {self.repository}" if self.repository else ""
        return f'{self.commit.id[:12]} "{self.commit.subject}"{where}'

    @cached_property
    def effect(self) -> Effect:
        """Counts the lines that it removes and adds, wherever in their files they are."""
        effect: Effect = Counter()
        for path, old, new in changes(self.blobs.store, self.before, self.after):
            mode, removed, added = summarise(self.blobs, old, new)
            if mode is not None:
                effect[path, "mode", b"%o" % mode] += 1
            effect.update((path, "-", line) for line in removed)
            effect.update((path, "+", line) for line in added)
        return effect


@dataclass(frozen=True)
class CheckoutHistory:
    """One repository of a checkout: its commits as last saved, and as they are."""

    base: str
    head: str
    saved: list[CommitEdit]
    current: list[CommitEdit]


class Reader:
    def __init__(self, stack: Stack, folder: Path, records: Mapping[str, RepositoryRecord]) -> None:
        self._stack, self._store, self._folder, self._records = stack, stack.store, folder, records
        self._trees = {path: WorkTree(folder / path) for path in records}
        self._final_trees: dict[str, str] = {}
        self._known_upstream: dict[tuple[str, str], bool] = {}
        for tree in self._trees.values():
            self._store.borrow(tree.git_dir)

    def read(self) -> dict[str, CheckoutHistory]:
        """Parents come first, because their pointers say where a submodule's commits begin."""
        histories = {}
        for path, record in sorted(self._records.items()):
            head = self._trees[path].commit_of("HEAD") or record.base
            saved = self._edits(path, record.base, record.head)
            if (pinned := self._pinned(path)) != record.base and (head != record.base or saved):
                if head != pinned or saved:
                    raise ActionNeeded(
                        f"a commit moves or removes the submodule {path}, which has commits of its own",
                        "Take that change out. `$COMMAND` moves a patched submodule with its project.",
                        Command("rebase"),
                    )
                histories[path] = CheckoutHistory(head, head, [], [])
                continue
            if head != record.head:
                self._check_line(path, head)
            current = saved if head == record.head else self._edits(path, record.base, head)
            self._check_stages(path, saved, current)
            self._final_trees[path] = current[-1].after if current else self._store.commit(head).tree
            histories[path] = CheckoutHistory(record.base, head, saved, current)
        return histories

    def _parent(self, path: str) -> str:
        return max((one for one in self._records if not one or path.startswith(f"{one}/")), key=len)

    def _pinned(self, path: str) -> str | None:
        """Gives the commit that a repository's parent now asks for."""
        if not path or (parent := self._parent(path)) not in self._final_trees:
            return self._records[path].base
        pointer = file_at(self._store, self._final_trees[parent], path.removeprefix(parent).lstrip("/"))
        return pointer.id if pointer and pointer.mode == GITLINK else None

    def _check_line(self, path: str, head: str) -> None:
        """Refuses commits that aren't one straight line on top of the base."""
        tree, base = self._trees[path], self._records[path].base
        branch = tree.commit_of(f"refs/heads/{BRANCH}")
        if branch and branch != head and tree.is_detached() and is_ancestor(self._store, head, branch):
            raise ActionNeeded(
                f"{tree.path} is at an older commit, so saving would drop the patches after it",
                f"Run `git switch {BRANCH}` there. To drop them, use `git rebase -i`.",
            )
        commits = only_in(self._store, head, [base]) if is_ancestor(self._store, base, head) else None
        if commits and (merges := [one for one in commits if len(self._store.commit(one).parents) > 1]):
            raise ActionNeeded(
                f"{merges[0][:12]} in {tree.path} is a merge commit, and a series is a straight line",
                f"Flatten it with `git rebase {BASE_BRANCH}` there.",
            )
        if commits is None or (commits and self._is_upstream(path, commits[0])):
            raise ActionNeeded(
                f"the commits in {tree.path} no longer start at the base, {base[:12]}",
                f"Put them back with `git rebase --onto {BASE_BRANCH} NEW-BASE`, save, and then "
                "use `$COMMAND`. To move a submodule, commit its new pointer in its "
                "parent.",
                Command("rebase"),
            )

    def _is_upstream(self, path: str, commit: str) -> bool:
        """Tells upstream's commits from those that were made in the checkout."""
        tree, record = self._trees[path], self._records[path]
        if any(step.commit == commit for step in record.steps):
            return False
        if (path, commit) not in self._known_upstream:
            self._known_upstream[path, commit] = (
                commit == record.base
                or not tree.commit_of(commit)
                or bool(tree.refs_containing(commit, "refs/remotes/origin"))
                or self._upstream_has(path, commit)
            )
        return self._known_upstream[path, commit]

    def _upstream_has(self, path: str, commit: str) -> bool:
        upstream = (self._stack.pins.get(path) or self._stack.base_tree.pin(path, self._stack.trees)).upstream
        tags = self._trees[path].refs_containing(commit, "refs/tags")
        return bool(upstream.repository.commit_of(commit)) or any(_has(upstream, tag) for tag in tags[:3])

    def _edits(self, path: str, base: str, head: str) -> list[CommitEdit]:
        if head == base:
            return []
        notes = self._trees[path].notes()
        stages = {stage_subject(stage): stage for stage in self._stack.base_tree.project.stages}
        edits, stage, before = [], BASE_STAGE, self._store.commit(base).tree
        for commit in map(self._store.commit, only_in(self._store, head, [base])):
            stage = stages.get(commit.subject, stage)
            after = graft(self._store, commit.tree, self._pointers_to_restore(path, before, commit.tree))
            note = self._store.read(notes[commit.id]).decode("utf8", "replace") if commit.id in notes else ""
            noted = tuple(filter(None, note.splitlines()))
            generated = commit.subject in stages
            edits.append(CommitEdit(self._stack.blobs, commit, path, stage, before, after, generated, noted))
            before = after
        return edits

    def _pointers_to_restore(self, parent: str, before: str, after: str) -> dict[str, Entry | None]:
        """Gives the old values of the pointers that `git add` moved to a submodule's own commits."""
        undone: dict[str, Entry | None] = {}
        for path in self._records:
            if path and self._parent(path) == parent:
                inner = path.removeprefix(parent).lstrip("/")
                old, new = (file_at(self._store, tree, inner) for tree in (before, after))
                if new and new != old and new.mode == GITLINK and not self._is_upstream(path, new.id):
                    undone[inner] = old or Entry(GITLINK, self._records[path].base)
        return undone

    def _check_stages(self, path: str, saved: list[CommitEdit], current: list[CommitEdit]) -> None:
        was, now = ([edit.stage for edit in edits if edit.is_generated] for edits in (saved, current))
        if was != now:
            raise ActionNeeded(
                f"a generator's commit in {self._folder / path} was dropped, moved, reworded or squashed: "
                f"expected {', '.join(was) or 'none'}, and found {', '.join(now) or 'none'}",
                "Go back with `git reflog` and `git reset --hard`, and leave those commits as they are.",
            )


def _has(upstream: Upstream, ref: str) -> bool:
    try:
        return bool(upstream.resolve(ref))
    except (BadInput, ExternalFailure):
        return False


def identify(saved: Mapping[str, CommitEdit], current: Sequence[CommitEdit]) -> dict[str, str]:
    """Maps commits to the names of the patches that they were made from, the surest pairs first."""
    present = {edit.commit.id for edit in current}
    names: dict[str, str] = {old.commit.id: name for name, old in saved.items() if old.commit.id in present}
    dates = Counter(map(_author_and_date, saved.values()))
    pairs = [
        (_likeness(name, old, edit, dates[_author_and_date(old)] == 1), name, edit.commit.id)
        for name, old in saved.items()
        if old.commit.id not in present
        for edit in current
        if edit.commit.id not in names
    ]
    for score, name, commit in sorted(pairs, key=lambda pair: -pair[0]):
        if score >= _ENOUGH and commit not in names and name not in names.values():
            names[commit] = name
    return names


def _author_and_date(edit: CommitEdit) -> tuple[str, str]:
    return edit.commit.author_email, edit.commit.author_time


def _likeness(name: str, old: CommitEdit, new: CommitEdit, has_unique_date: bool) -> float:
    score = 5.0 if old.commit.subject == new.commit.subject else 0.0
    if name in new.noted:
        score += 3 if new.noted[0] == name else 0.5  # a squash lists the patch that it went into first
    if _author_and_date(old) == _author_and_date(new):
        score += 2 if has_unique_date else 0.25
    if {key[0] for key in old.effect} & {key[0] for key in new.effect}:
        score += 1 + 3 * max(share(old.effect, new.effect), share(new.effect, old.effect))
    if old.effect == new.effect:
        score += 1
    return score


def share(part: Effect, whole: Effect) -> float:
    """Gives the fraction of the change `part` that is also in `whole`."""
    return (part & whole).total() / (part.total() or 1)


def edited_message(stored: Message, old: CommitEdit, new: CommitEdit) -> Message:
    """Applies the user's edits to the stored message, but not the spaces and names that git tidied itself."""
    was, now = message_of(old.commit), message_of(new.commit)
    if _lines(was.text) != _lines(now.text):
        stored = replace(stored, subject=now.subject, body=now.body)
    if _author(was) != _author(now):
        stored = replace(stored, author_name=now.author_name, author_email=now.author_email)
    return stored if was.date == now.date else replace(stored, date=now.date)


def _author(message: Message) -> tuple[str, str]:
    return message.author_name.strip(" .,:;\"'\\"), message.author_email


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]

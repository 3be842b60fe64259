"""`patchq save`: writes a checkout's commits back as its series."""

import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from patchq.checkout.plan import load_with_stages
from patchq.checkout.record import (
    Record,
    RecordedCommit,
    RepositoryRecord,
    find_checkout,
    require_committed,
)
from patchq.commands.save.reading import CheckoutHistory, CommitEdit, Reader, edited_message, identify, share
from patchq.commands.save.stacking import (
    SavedPatch,
    merged_order,
    stack_commits,
    stack_inputs_for,
    with_the_rest,
)
from patchq.context import Context
from patchq.git.work_tree import BASE_BRANCH, WorkTree
from patchq.git.work_tree_objects import label_commits
from patchq.model.commands import Command
from patchq.model.edits import Saved
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.mail import PatchText
from patchq.model.selection import Selection
from patchq.model.series import DroppedPatch, PatchEntry
from patchq.model.wording import first_few
from patchq.patch.writer import plan_from_body
from patchq.series.loading import Loaded
from patchq.series.restacking import files_for, with_entries
from patchq.series.stack import Patch, Stack
from patchq.series.writing import Rewrite, fingerprint_after, write
from patchq.upstream.session import Session
from patchq.upstream.sources import message_of
from patchq.workspace.names import patch_name
from patchq.workspace.workspace import Workspace

_MOSTLY = 0.8  # a commit with this share of a patch's lines was split from it, or has it squashed in


def workspace_of(checkout: Path, here: Path) -> Workspace:
    """Gives the workspace around `here` if it has the checkout's project, and else the one that made it."""
    record = find_checkout(checkout)[1]
    for start in (here, Path(record.workspace)):
        try:
            workspace = Workspace.find(start)
        except BadInput:
            continue
        if record.project in workspace.map.projects:
            return workspace
    raise BadInput(
        f"the workspace of this checkout is no longer at {record.workspace}", "Name it with `-C DIR`."
    )


def save(context: Context, checkout: Path, *, alternatives: bool = False) -> Saved:
    workspace = context.workspace
    with workspace.lock():
        folder, record = find_checkout(checkout)
        if record.saving:
            record = record.up_to_date(workspace)
            record.write(folder)
        present = record.on_disk(folder)
        _check_ready(context, folder, record, present)
        if all(WorkTree(folder / path).commit_of("HEAD") == one.head for path, one in present.items()):
            return _unchanged(record)
        return context.run(lambda session: _save(context, session, folder, record, present, alternatives))


def _unchanged(record: Record) -> Saved:
    summary = f"{record.project}@{record.version} needs no change."
    return Saved(summary, project=record.project, version=record.version)


def _checkout_command(folder: Path, record: Record) -> str:
    selection = f" {Selection(record.arch, record.os)}" if record.arch or record.os else ""
    return (
        f"patchq checkout {record.project} {shlex.quote(str(folder))} --version {record.version}{selection}"
    )


def _check_ready(
    context: Context, folder: Path, record: Record, present: Mapping[str, RepositoryRecord]
) -> None:
    if record.is_stopped:
        raise BadInput(
            f"{folder} was made for a stopped patch, and holds only a part of the series",
            "While the rebase is pending, go on with `$COMMAND`. After it, check out again.",
            Command("rebase", record.project, "--continue"),
        )
    if record.unfinished:
        raise ActionNeeded(
            f"the checkout in {folder} was interrupted",
            f"Finish it with `{_checkout_command(folder, record)}`.",
        )
    for path, one in record.repositories.items():
        if one.steps and path not in present:
            raise ActionNeeded(
                f"the submodule {folder / path} is gone, and its patches with it",
                f"Bring it back with `{_checkout_command(folder, record)}`.",
            )
    for path in present:
        if untracked := require_committed(WorkTree(folder / path)):
            context.events.warn(f"untracked files in {folder / path} are in no patch: {first_few(untracked)}")
    if context.workspace.fingerprint(record.project, record.version) != record.fingerprint:
        raise ActionNeeded(
            f"{record.project}@{record.version} has changed since this checkout was made or saved",
            f"Run `{_checkout_command(folder, record)} --force`. It keeps your commits on a branch, "
            "from where `git cherry-pick` brings them over.",
        )


@dataclass
class _Changes:
    """What became of the checkout's patches."""

    context: Context
    loaded: Loaded
    selection: Selection
    saved: list[SavedPatch] = field(default_factory=list)
    dropped: list[DroppedPatch] = field(default_factory=list)
    news: list[str] = field(default_factory=list)  # lines for the report

    def add_repository(self, history: CheckoutHistory, labels: Mapping[str, str]) -> None:
        old = {labels[edit.commit.id]: edit for edit in history.saved if edit.commit.id in labels}
        edits = []
        for edit in history.current:
            if not edit.is_generated and (edit.before != edit.after or edit.commit.id in labels):
                edits.append(edit)
            elif not edit.is_generated:
                self.context.events.note(f"{edit.label} changes no file, so it is no patch")
        names = identify(old, edits)
        now = {names[edit.commit.id]: edit for edit in edits if edit.commit.id in names}
        for edit in edits:
            name = names.get(edit.commit.id)
            self.saved.append(self._kept(name, old[name], edit) if name else self._new(edit, old, now))
        for name in old:
            if name not in now:
                self._drop(name, old)

    def _kept(self, name: str, old: CommitEdit, edit: CommitEdit) -> SavedPatch:
        patch = self.loaded.applied(name).patch
        entry, message = replace(patch.entry, stage=edit.stage), edited_message(patch.text.message, old, edit)
        if entry != patch.entry:
            self.news.append(f"moved {name} to stage {edit.stage}")
        if message == patch.text.message:
            patch = patch.with_entry(entry)
        else:
            patch = Patch(replace(entry, source=None), patch.text._replace(message=message))
        return SavedPatch(edit, patch, old.effect != edit.effect or old.stage != edit.stage)

    def _new(
        self, edit: CommitEdit, old: Mapping[str, CommitEdit], now: Mapping[str, CommitEdit]
    ) -> SavedPatch:
        series, message = self.loaded.series, message_of(edit.commit)
        if message.subject.startswith(("fixup! ", "squash! ", "amend! ")):
            raise ActionNeeded(
                f"{edit.label} is meant to go into another commit, and would become a patch of its own",
                f"Nothing was changed. Run `git rebase -i --autosquash {BASE_BRANCH}` there, or reword it.",
            )
        taken = self.context.workspace.taken_names(series) | {one.name for one in self.saved}
        lost = {
            name: was.effect - now[name].effect if name in now else was.effect for name, was in old.items()
        }
        whole = next((name for name, lines in lost.items() if share(edit.effect, lines) >= _MOSTLY), None)
        keys = series.find(whole) if whole else self.selection
        entry = PatchEntry(
            patch_name(message.subject, taken),
            arch=keys.arch,
            os=keys.os,
            stage=edit.stage,
            submodule=edit.repository,
            upstream=plan_from_body(message.body),
        )
        self.news.append(self._describe_new(entry, whole))
        if entry.is_restricted and not whole:
            self.context.events.note(
                f"{entry.name} has the checkout's keys. To use it everywhere, run `patchq set "
                f"{series.project} {entry.name} --version {series.version} --arch all --os all`"
            )
        return SavedPatch(edit, Patch(entry, PatchText(message, b"")), True)

    def _describe_new(self, entry: PatchEntry, split_from: str | None) -> str:
        facts = [f"added {entry.name}"]
        if split_from:
            facts.append(f"split from {split_from}")
        if entry.arch:
            facts.append(f"arch: {','.join(entry.arch)}")
        if entry.os:
            facts.append(f"os: {','.join(entry.os)}")
        if self.loaded.project.stages:
            facts.append(f"stage: {entry.stage}")
        if entry.submodule:
            facts.append(f"submodule: {entry.submodule}")
        return ", ".join(facts)

    def _drop(self, name: str, old: Mapping[str, CommitEdit]) -> None:
        entry, reason = self.loaded.series.find(name), "dropped in a checkout"
        for one in self.saved:
            gained = one.edit.effect - old[one.name].effect if one.name in old else one.edit.effect
            if one.edit.repository == entry.submodule and share(old[name].effect, gained) >= _MOSTLY:
                reason = f"squashed into {one.name}"
                if (entry.arch, entry.os) != (one.patch.entry.arch, one.patch.entry.os):
                    self.context.events.warn(
                        f"{name} had other arch or os keys than {one.name}, whose keys hold"
                    )
                break
        self.dropped.append(DroppedPatch(name, old[name].commit.subject, None, reason, entry.submodule))
        self.news.append(f"dropped {name}, on record: {reason}")


def _save(
    context: Context,
    session: Session,
    folder: Path,
    record: Record,
    present: Mapping[str, RepositoryRecord],
    alternatives: bool,
) -> Saved:
    workspace = context.workspace
    project, series = context.series(record.project, record.version)
    loaded = load_with_stages(context, session, project, series)
    selection = Selection(record.arch, record.os, workspace.map.families)
    histories = Reader(loaded.stack, folder, present).read()
    changes = _Changes(context, loaded, selection)
    for path, history in histories.items():
        changes.add_repository(history, present[path].labels)
    saved = changes.saved
    outside = {entry.name for entry in series.patches}.difference(
        *(r.labels.values() for r in present.values())
    )
    order = merged_order(loaded, saved, outside)
    stack = stack_commits(stack_inputs_for(loaded, saved, outside), saved, order)
    is_stale = _check_generated(stack, histories)
    if outside:
        stack, order = with_the_rest(loaded, stack, saved, order, selection, alternatives)
    entries, files = files_for(stack)
    replaced = {
        *entries.keys() - {entry.name for entry in series.patches},
        *(one.name for one in changes.dropped),
    }
    dropped = (*(one for one in series.dropped if one.name not in replaced), *changes.dropped)
    updated = replace(with_entries(series, order, entries), dropped=dropped)
    records = {path: _record_of(history, present[path], saved) for path, history in histories.items()}
    for path, one in records.items():
        if one != present[path]:
            label_commits(WorkTree(folder / path), session.store, one.head, one.labels)
    after = replace(record, workspace=str(workspace.root), repositories=records)
    if updated != series or files:
        rewrite = Rewrite(updated, files)
        after = replace(after, fingerprint=fingerprint_after(context, rewrite))
        replace(record, saving=after).write(folder)
        write(context, f"save {series.label}", rewrite)
    after.write(folder)
    if is_stale:
        context.events.note(
            f"the generators now write other files; `{_checkout_command(folder, record)}` brings them in"
        )
    if updated == series and not files:
        return _unchanged(record)
    old = [entry.name for entry in series.patches if entry.name in entries]
    rewritten = tuple(name for name in old if entries[name].file in files)
    news = [f"rewrote {entries[name].file}" for name in rewritten]
    if reordered := old != [entry.name for entry in order if entry.name in old]:
        news.append("changed the order")
    return Saved(
        f"Saved {series.label}: {len(order)} patch(es).",
        (*changes.news, *news),
        project=series.project,
        version=series.version,
        written=True,
        added=tuple(entry.name for entry in order if entry.name not in old),
        rewritten=rewritten,
        dropped=tuple(one.name for one in changes.dropped),
        reordered=reordered,
    )


def _check_generated(stack: Stack, histories: Mapping[str, CheckoutHistory]) -> bool:
    """Refuses hand edits in a generator's commit, and says whether such a commit is out of date."""
    stack.enter(stack.base_tree.project.stage_order[-1])
    is_stale = False
    for path, history in histories.items():
        old = {edit.stage: edit for edit in history.saved if edit.is_generated}
        if not old and any(made.repository == path for stage in stack.generated.values() for made in stage):
            is_stale = True
        for edit in history.current:
            if not edit.is_generated or edit.after == stack.floors[edit.stage].get(path):
                continue
            is_stale = is_stale or path in stack.pins
            if edit.commit.id != old[edit.stage].commit.id and edit.effect != old[edit.stage].effect:
                raise ActionNeeded(
                    f"{edit.label} holds changes that aren't its generator's, and no patch would keep them",
                    "Nothing was changed. In `git rebase -i`, move them to a commit of their own.",
                )
    return is_stale


def _record_of(
    history: CheckoutHistory, earlier: RepositoryRecord, saved: list[SavedPatch]
) -> RepositoryRecord:
    names = {one.edit.commit.id: one.name for one in saved}
    steps = tuple(
        RecordedCommit(edit.commit.id, edit.stage, names.get(edit.commit.id, ""))
        for edit in history.current
        if edit.is_generated or edit.commit.id in names
    )
    former = earlier.former_heads if history.head == earlier.head else (*earlier.former_heads, earlier.head)
    return replace(earlier, base=history.base, head=history.head, steps=steps, former_heads=former)

"""One run of a job through the engine, and the series that comes out of it."""

import fnmatch
from dataclasses import replace

from patchq.git.content import diff_trees
from patchq.git.trees import changes, graft
from patchq.merge.change import change_between, paths_of
from patchq.model.errors import BadInput
from patchq.model.mail import PatchText
from patchq.model.objects import EMPTY_TREE
from patchq.model.rebasing import Action
from patchq.model.results import RebaseResult
from patchq.model.series import DroppedPatch, PatchEntry
from patchq.model.verdicts import Verdict
from patchq.replay.decisions import Decisions
from patchq.replay.outcome import Outcome
from patchq.service import triage
from patchq.service.context import Context
from patchq.service.jobs.job import Copied, Job, Picked
from patchq.service.jobs.pending import Remembered
from patchq.service.judging import judgements, replay_on
from patchq.service.loading import load_series
from patchq.service.restacking import add_in_stage, files_for
from patchq.service.resurfaced import find_resurfaced
from patchq.service.writing import Rewrite
from patchq.stack.stack import AppliedPatch, Patch, in_stage_order
from patchq.upstream.base_tree import Pin, upstream_of
from patchq.upstream.session import Session
from patchq.upstream.sources import blobs_of

_MOST_FILES_RECORDED = 30


class Attempt:
    """Loads a job's patches. `replay_with` comes before any question about the outcome."""

    def __init__(self, context: Context, session: Session, job: Job, *, writing: bool) -> None:
        self.context, self.session, self.job = context, session, job
        self.project = context.workspace.project(job.project)
        self.series = context.workspace.series(job.project, job.from_version)
        if job.action is not Action.REBASE and self.series.base != job.onto:
            raise BadInput(
                f"{self.series.label} has another base than when the {job.action} began",
                f"Run `patchq rebase {job.project} --abort`, and {job.action} again.",
            )
        self.remembered = Remembered(context.workspace)
        copied = self._copied_patch(job.copied, writing) if job.copied else None
        expected = [copied.patch] if copied else []
        self.loaded = load_series(context, session, self.project, self.series, writing=writing, also=expected)
        self.loaded.require_fit()
        incoming = self._picked_patch(job.picked) if job.picked else copied
        # A patch for some builds is judged among its own, and joins the top of the stack if it fits there.
        self.incoming = incoming and replace(incoming, alternative=incoming.entry.is_restricted)
        self.entries = self._with_incoming()
        self.applied_patches = in_stage_order(
            [*self.loaded.stack.applied_patches, *filter(None, [self.incoming])], self.project
        )

    def replay_with(self, decisions: Decisions) -> None:
        job, loaded = self.job, self.loaded
        left = triage.left_behind(self.series, decisions) if job.version != job.from_version else {}
        self.decisions = triage.without(decisions, left)
        self.replay = replay_on(loaded, job.onto, self.applied_patches, self.decisions, self.remembered)
        patches = [*loaded.patches, *(applied.patch for applied in filter(None, [self.incoming]))]
        self.judgements = triage.annotated(judgements(loaded, self.replay), patches, left)

    def _with_incoming(self) -> list[PatchEntry]:
        entries = list(self.series.patches)
        if self.incoming:
            if self.incoming.name.casefold() in {entry.name.casefold() for entry in entries}:
                raise BadInput(
                    f"{self.series.label} already has a patch named {self.incoming.name}",
                    f"To replace it, first run `patchq drop {self.job.project} {self.incoming.name} "
                    f"--version {self.series.version}`.",
                )
            entries = add_in_stage(entries, self.incoming.entry, self.project.stage_order)
        return entries

    def _copied_patch(self, copied: Copied, writing: bool) -> AppliedPatch:
        other = self.context.workspace.series(self.job.project, copied.version)
        loaded = load_series(self.context, self.session, self.project, other, writing=writing).require_fit()
        name = other.find(copied.name).name
        if name in loaded.failures:
            raise BadInput(f"{name} needs its stage's output", "Pass --run-stages.")
        return loaded.applied(name)

    def _picked_patch(self, picked: Picked) -> AppliedPatch:
        store, repository = self.session.store, picked.entry.submodule
        upstream = upstream_of(self.session, self.project, moved=picked.moved)
        subdir = self.project.moved_to.subdir if picked.moved and self.project.moved_to else ""
        if repository:
            upstream, subdir = self.loaded.stack.open(repository).upstream, ""
        upstream.need_commit(picked.end)
        pin = Pin.at(upstream, picked.start, subdir)
        changed = list(changes(store, pin.tree, store.commit(picked.end).tree))
        changed = [change for change in changed if not subdir or change.path.startswith(subdir + "/")]
        for pattern in picked.exclude:
            kept = [
                c
                for c in changed
                if not _matches(c.path, pattern) and not _matches(c.path, f"{subdir}/{pattern}")
            ]
            if len(kept) == len(changed):
                self.context.events.warn(f"--exclude {pattern} matches no file of the change")
            changed = kept
        if not changed:
            raise BadInput(
                f"nothing of {picked.end[:12]} is left to pick", "Check the commit, and --exclude."
            )
        upstream.need_blobs(blobs_of(changed))
        after = graft(store, pin.tree, {change.path: change.new for change in changed})
        patch = Patch(picked.entry, PatchText(picked.message, diff_trees(store, pin.tree, after)))
        return AppliedPatch(patch, pin, pin.tree, pin.tree, after, change_between(store, pin.tree, after))

    def result(self, *, dry_run: bool = False) -> RebaseResult:
        job = self.job
        patches = tuple(self.judgements[entry.name] for entry in self.entries)
        unknown = self.replay.first_stop or self.loaded.failures
        resurfaced = (
            ()
            if self.incoming
            else find_resurfaced(self.context, self.series, self.replay.stack, job.version)
        )
        return RebaseResult(
            job.project,
            job.version,
            job.from_version,
            job.onto,
            patches,
            dry_run=dry_run,
            tree=None if unknown else self.replay.stack.tree,
            resurfaced=resurfaced,
            action=job.action,
            incoming=self.incoming.name if self.incoming else None,
        )

    def rewrite(self) -> Rewrite:
        job, incoming = self.job, self.incoming
        entries, files = files_for(self.replay.stack)
        dropped = list(self.series.dropped)
        for entry in self.series.patches:
            if entry.name not in entries:
                dropped = [record for record in dropped if record.name != entry.name]
                dropped.append(self._record(self.replay.outcomes[entry.name]))
        if incoming and incoming.name in entries:
            entry = entries[incoming.name]
            if entry.file and incoming.patch.stored:
                files.setdefault(entry.file, incoming.patch.stored)
            back = (entry.name, entry.upstream.commit or entry.name)
            dropped = [
                record for record in dropped if record.name not in back and record.upstream_commit not in back
            ]
        series = replace(
            self.series,
            version=job.version,
            base=job.onto,
            patches=tuple(entries[entry.name] for entry in self.entries if entry.name in entries),
            dropped=tuple(dropped),
            rebased_from=self.series.rebased_from if job.version == job.from_version else job.from_version,
        )
        return Rewrite(series, files, self.series)

    def _record(self, outcome: Outcome) -> DroppedPatch:
        judgement, store = self.judgements[outcome.judgement.name], self.session.store
        record = DroppedPatch(
            judgement.name, judgement.subject, submodule=judgement.submodule, origin=judgement.origin
        )
        landed = judgement.verdict in (Verdict.UPSTREAMED, Verdict.LIKELY_UPSTREAMED)
        if not (landed and judgement.upstream_commit):
            why = "dropped by hand" if judgement.settled == "dropped" else judgement.reason
            return replace(record, reason=f"{why} (at {self.job.onto.ref})")
        commit = store.commit(judgement.upstream_commit)
        parent = store.commit(commit.parents[0]).tree if commit.parents else EMPTY_TREE
        touched = {change.path for change in changes(store, parent, commit.tree)}
        own = touched & {*paths_of(outcome.applied.change), *(hunk.path for hunk in judgement.hunks)}
        files = tuple(sorted(own)) if own != touched and len(own) <= _MOST_FILES_RECORDED else ()
        return replace(record, upstream_commit=commit.id, files=files)


def _matches(path: str, pattern: str) -> bool:
    return fnmatch.fnmatchcase(path, pattern) or path.startswith(pattern.rstrip("/") + "/")

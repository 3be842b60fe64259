"""One run of a job through the engine, and the series that comes out of it."""

from dataclasses import replace

from patchq.context import Context
from patchq.git.trees import changes
from patchq.job.incoming import brings_back, picked_patch
from patchq.job.job import Copied, Job
from patchq.job.replacing import as_replacement, refuse_to_vanish, warn_of_lost_files
from patchq.judge import triage
from patchq.judge.decisions import Decisions
from patchq.judge.findings import Finding
from patchq.judge.judging import judgements, replay_on
from patchq.judge.outcome import Outcome
from patchq.judge.resurfaced import find_resurfaced
from patchq.merge.change import paths_of
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.objects import EMPTY_TREE
from patchq.model.rebasing import Action
from patchq.model.results import RebaseResult
from patchq.model.series import DroppedPatch, PatchEntry
from patchq.model.verdicts import Settled, Verdict
from patchq.series.ancestry import sources_of
from patchq.series.loading import load_series
from patchq.series.restacking import add_in_stage, files_for
from patchq.series.stack import AppliedPatch, in_stage_order
from patchq.series.writing import Rewrite
from patchq.upstream.saved import load_saved, save
from patchq.upstream.session import Session
from patchq.workspace.remembered import Remembered

_MOST_FILES_RECORDED = 30


class Attempt:
    """Loads a job's patches. `replay_with` comes before any question about the outcome."""

    def __init__(self, context: Context, session: Session, job: Job, *, writing: bool) -> None:
        self.context, self.session, self.job = context, session, job
        self.project = context.workspace.project(job.project)
        self.series = context.workspace.series(job.project, job.from_version)
        if (job.action is not Action.REBASE or job.restacks) and self.series.base != job.onto:
            raise BadInput(
                f"{self.series.label} has another base than when the {job.action} began",
                f"Run `$COMMAND`, and {job.action} again.",
                Command("rebase", job.project, "--abort"),
            )
        self.remembered = Remembered(context.workspace)
        self._findings: dict[str, Finding] | None = None
        copied = self._copied_patch(job.copied, writing) if job.copied else None
        expected = [copied.patch] if copied else [picked.outline for picked in job.picked]
        self.loaded = load_series(context, session, self.project, self.series, writing=writing, also=expected)
        own = self._placed_patches() if job.restacks else self.loaded.require_fit().stack.applied_patches
        incoming = [copied] if copied else [picked_patch(self.loaded.stack, picked) for picked in job.picked]
        # A patch for some builds is judged among its own, and joins the top of the stack if it fits there.
        self.incoming = [replace(applied, alternative=applied.entry.is_restricted) for applied in incoming]
        self.entries = self._with_incoming()
        # A replacement has the name of the patch that it replaces, and so takes its place.
        by_name = {applied.name: applied for applied in (*own, *self.incoming)}
        self.applied_patches = in_stage_order(by_name.values(), self.project)

    @property
    def _replaced(self) -> str | None:
        return self.job.copied.replaces if self.job.copied else None

    def _placed_patches(self) -> list[AppliedPatch]:
        placed = self.loaded.placed()
        failures = {name: failure for name, failure in self.loaded.failures.items() if name not in placed}
        self.loaded = self.loaded._replace(failures=failures).require_fit()
        return list(placed.values())

    def take_up_findings(self, stopped_at: str | None) -> None:
        """Lets replays reuse what the step before found. `stopped_at` is the patch that was shown."""
        cache = self.context.settings.cache_dir
        saved = load_saved(cache, dict[str, Finding], self._findings_key) if stopped_at else None
        self._findings = saved or {}
        if stopped_at in self._findings:  # while it stops, its files are needed
            self._findings[stopped_at] = self._findings[stopped_at]._replace(answers="")

    def save_findings(self) -> None:
        save(self.context.settings.cache_dir, self._findings_key, self.replay.findings)

    @property
    def _findings_key(self) -> object:
        return "findings", str(self.context.workspace.root), self.job.project

    def replay_with(self, decisions: Decisions) -> None:
        job, loaded = self.job, self.loaded
        moving = self.project if job.version != job.from_version else None
        left = triage.left_behind(self.series, decisions) if moving else {}
        self.decisions = triage.without(decisions, left)
        recall = self.remembered.recall
        self.replay = replay_on(
            loaded, job.onto, self.applied_patches, self.decisions, recall, findings=self._findings
        )
        patches = [*loaded.patches, *(applied.patch for applied in self.incoming)]
        self.judgements = triage.annotated(judgements(loaded, self.replay), patches, left, moving)
        for name in decisions.reasons.keys() & self.judgements.keys():
            self.judgements[name] = replace(self.judgements[name], decision_reason=decisions.reasons[name])
        if self._replaced:
            refuse_to_vanish(self.series, self.judgements[self._replaced])

    def _with_incoming(self) -> list[PatchEntry]:
        entries = list(self.series.patches)
        for incoming in () if self._replaced else self.incoming:
            if incoming.name.casefold() in {entry.name.casefold() for entry in entries}:
                raise self._name_is_taken(incoming.name)
            entries = add_in_stage(entries, incoming.entry, self.project.stage_order)
        return entries

    def _name_is_taken(self, name: str) -> BadInput:
        job, message = self.job, f"{self.series.label} already has a patch named {name}"
        if job.copied:
            versions = "--from", job.copied.version, "--to", job.version
            command = Command("copy", job.project, name, *versions, "--replace")
            return BadInput(message, "To put this form in its place, run `$COMMAND`.", command)
        command = Command("drop", job.project, name, "--version", job.version)
        return BadInput(message, "To replace it, first run `$COMMAND`.", command)

    def _copied_patch(self, copied: Copied, writing: bool) -> AppliedPatch:
        other = self.context.workspace.series(self.job.project, copied.version)
        loaded = load_series(self.context, self.session, self.project, other, writing=writing).require_fit()
        name = other.find(copied.name).name
        if name in loaded.failures:
            raise BadInput(f"{name} needs its stage's output", "Pass --run-stages.")
        applied = loaded.applied(name)
        return as_replacement(applied, self.series, copied.replaces) if copied.replaces else applied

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
            incoming=tuple(applied.name for applied in self.incoming),
        )

    def rewrite(self) -> Rewrite:
        job = self.job
        entries, files = files_for(self.replay.stack)
        for name in entries.keys() & self.decisions.release_only.keys():  # the version stays the same
            entries[name] = replace(entries[name], release_only=self.decisions.release_only[name])
        if self._replaced and (carried := self.replay.outcomes[self._replaced].carried):
            warn_of_lost_files(self.context.events, self.loaded.applied(self._replaced), carried)
        dropped = list(self.series.dropped)
        for entry in (*self.series.patches, *self._gained_by_source()):
            if entry.name not in entries:
                dropped = [record for record in dropped if record.name != entry.name]
                dropped.append(self._record(self.replay.outcomes[entry.name]))
        is_whole = not any(picked.exclude for picked in job.picked)
        for incoming in (applied for applied in self.incoming if applied.name in entries):
            entry = entries[incoming.name]
            if entry.file and incoming.patch.stored:
                files.setdefault(entry.file, incoming.patch.stored)
            dropped = [record for record in dropped if not brings_back(incoming, record, is_whole=is_whole)]
        series = replace(
            self.series,
            version=job.version,
            base=job.onto,
            patches=tuple(entries[entry.name] for entry in self.entries if entry.name in entries),
            dropped=tuple(dropped),
            rebased_from=self.series.rebased_from if job.version == job.from_version else job.from_version,
        )
        return Rewrite(series, files, self.series)

    def _gained_by_source(self) -> list[PatchEntry]:
        """If such a copy isn't carried it needs a record, or this version would go on lacking the patch."""
        copied = self.job.copied
        sources = (source.version for source in sources_of(self.context.workspace, self.series))
        if not copied or copied.replaces or copied.version not in sources:
            return []
        recorded = {record.name for record in self.series.dropped}
        return [applied.entry for applied in self.incoming if applied.name not in recorded]

    def _record(self, outcome: Outcome) -> DroppedPatch:
        judgement, store = self.judgements[outcome.judgement.name], self.session.store
        record = DroppedPatch(
            judgement.name, judgement.subject, submodule=judgement.submodule, origin=judgement.origin
        )
        given = judgement.reason if judgement.verdict is Verdict.RELEASE_ONLY else judgement.decision_reason
        landed = judgement.verdict in (Verdict.UPSTREAMED, Verdict.LIKELY_UPSTREAMED)
        if not (landed and judgement.upstream_commit):
            why = "dropped by hand" if judgement.settled is Settled.DROPPED else judgement.reason
            return replace(record, reason=given or f"{why} (at {self.job.onto.ref})")
        commit = store.commit(judgement.upstream_commit)
        parent = store.commit(commit.parents[0]).tree if commit.parents else EMPTY_TREE
        touched = {change.path for change in changes(store, parent, commit.tree)}
        own = touched & {*paths_of(outcome.applied.change), *(hunk.path for hunk in judgement.hunks)}
        files = tuple(sorted(own)) if own != touched and len(own) <= _MOST_FILES_RECORDED else ()
        return replace(record, upstream_commit=commit.id, files=files, reason=given)

"""Loads a task's patches, replays them with some decisions, and gives the result and the new series."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from patchq.context import Context
from patchq.git.trees import changes, file_at
from patchq.job.conflict import CommandSuggestion, Stop
from patchq.job.incoming import (
    as_replacement,
    brings_back,
    keep_own_form,
    picked_patch,
    refuse_landed_replacement,
    warn_of_lost_files,
)
from patchq.job.task import Task
from patchq.judge import triage
from patchq.judge.commit_links import commit_urls
from patchq.judge.decisions import Content, Decisions, Resolution, ResolvedFile, patch_id
from patchq.judge.early_walk import save_walks
from patchq.judge.findings import Finding
from patchq.judge.judging import judgements, replay_on
from patchq.judge.outcome import Outcome
from patchq.judge.resurfaced import find_resurfaced
from patchq.merge.change import paths_of
from patchq.model.causes import Cause
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.objects import EMPTY_TREE, Entry
from patchq.model.rebasing import Action
from patchq.model.results import RebaseResult
from patchq.model.series import DroppedPatch, PatchEntry
from patchq.model.targets import Gap
from patchq.model.verdicts import Judgement, Settled, Verdict
from patchq.series.ancestry import sources_of
from patchq.series.loading import load_series
from patchq.series.matching import form_of
from patchq.series.restacking import add_in_stage, files_for
from patchq.series.stack import AppliedPatch, Patch, in_stage_order
from patchq.series.writing import Rewrite
from patchq.upstream.saved import load_saved, save
from patchq.upstream.session import Session
from patchq.workspace.remembered import Remembered

_MOST_FILES_RECORDED = 30


class Attempt:
    """One task in one session. Call `replay_with` before asking anything about the outcome."""

    def __init__(self, context: Context, session: Session, task: Task, *, writing: bool) -> None:
        self.context, self.session, self.task = context, session, task
        self.project = context.workspace.project(task.project)
        self.series = context.workspace.series(task.project, task.from_version)
        if (task.action is not Action.REBASE or task.restacks) and self.series.base != task.onto:
            raise BadInput(
                f"{self.series.label} has another base than when the {task.action} began",
                f"Run `$COMMAND`, and {task.action} again.",
                Command("rebase", task.project, "--abort"),
            )
        self.remembered = Remembered(context.workspace)
        self.suggested: dict[str, CommandSuggestion] = {}  # by the patch's name
        self._findings: dict[str, Finding] | None = None
        self._source_patches: Sequence[Patch] = ()  # all those of the version that a copy reads
        copied = self._copied_patches(writing) if task.copied else []
        expected = [applied.patch for applied in copied] or [picked.outline for picked in task.picked]
        self.loaded = load_series(context, session, self.project, self.series, writing=writing, also=expected)
        own = self._placed_patches() if task.restacks else self.loaded.require_fit().stack.applied_patches
        incoming = copied or [picked_patch(self.loaded.stack, picked) for picked in task.picked]
        # A patch for only some builds is judged on top of the patches that those builds get.
        self.incoming = [replace(applied, alternative=applied.entry.is_restricted) for applied in incoming]
        self.entries = self._with_incoming()
        # A replacement has the name of the patch that it replaces, and so takes its place.
        by_name = {applied.name: applied for applied in (*own, *self.incoming)}
        self.applied_patches = in_stage_order(by_name.values(), self.project)

    @property
    def _replaced(self) -> list[str]:
        return [copied.replaces for copied in self.task.copied if copied.replaces]

    @property
    def _added(self) -> list[AppliedPatch]:
        return [applied for applied in self.incoming if applied.name not in self._replaced]

    def _placed_patches(self) -> list[AppliedPatch]:
        """For a restack: gives each patch on the tree that it was made on, if it doesn't fit the stack."""
        placed = self.loaded.placed()
        failures = {name: failure for name, failure in self.loaded.failures.items() if name not in placed}
        self.loaded = self.loaded._replace(failures=failures).require_fit()
        return list(placed.values())

    def load_cached_verdicts(self, stopped_at: str) -> None:
        """Lets replays reuse the verdicts of the last step, except for the patch at which that stopped."""
        cache = self.context.settings.cache_dir
        saved = load_saved(cache, dict[str, Finding], self._findings_key) if stopped_at else None
        self._findings = saved or {}
        if stopped_at in self._findings:  # the cache lacks the files that the user has to be shown
            self._findings[stopped_at] = self._findings[stopped_at]._replace(answers="")

    @property
    def used_cached_verdicts(self) -> bool:
        cached = self._findings or {}
        return any(cached.get(name) is finding for name, finding in self.replay.findings.items())

    def forget_cached_verdicts(self) -> None:
        self._findings = {}

    def save_cached_verdicts(self) -> None:
        save(self.context.settings.cache_dir, self._findings_key, self.replay.findings)
        save_walks(self.session, self.project)

    @property
    def _findings_key(self) -> object:
        return "findings", str(self.context.workspace.root), self.task.project

    def replay_with(self, decisions: Decisions) -> None:
        task, loaded = self.task, self.loaded
        moving = self.project if task.writes_new_version else None
        left = triage.left_behind(self.series, decisions) if moving else {}
        self.decisions = triage.without(decisions, left)
        recall = self.remembered.recall
        self.replay = replay_on(
            loaded, task.onto, self.applied_patches, self.decisions, recall, findings=self._findings
        )
        patches = [*loaded.patches, *(applied.patch for applied in self.incoming)]
        self.judgements = triage.annotated(judgements(loaded, self.replay), patches, left, moving)
        for name in decisions.reasons.keys() & self.judgements.keys():
            self.judgements[name] = replace(self.judgements[name], decision_reason=decisions.reasons[name])
        for name in self.suggested.keys() & self.judgements.keys():
            self.judgements[name] = self.suggested[name].added_to(self.judgements[name])
        for name in self._replaced:
            refuse_landed_replacement(self.series, self.judgements[name])

    def load_suggestions(self, suggested: Mapping[str, CommandSuggestion]) -> None:
        """Takes a command's earlier suggestions, except for patches that have changed since."""
        self.suggested = {
            name: one for name, one in suggested.items() if one.resolution.patch_id == self.patch_id(name)
        }

    def patch_id(self, name: str) -> str | None:
        """Gives None if the series no longer has that patch."""
        return next((patch_id(one.patch) for one in self.applied_patches if one.name == name), None)

    def stop_at(self, outcome: Outcome) -> Stop:
        return Stop.of(self.session.store, outcome, self.task.onto.ref)

    def file_at_stop(self, name: str, path: str) -> ResolvedFile:
        """Gives a file before the patch `name`, and after those parts of that patch that merge."""
        outcome, store = self.replay.outcomes[name], self.session.store
        if outcome.merge is None:
            return ResolvedFile(path, None, None)
        before, after = (file_at(store, tree, path) for tree in (outcome.onto, outcome.merge.tree))
        upstream = self.replay.stack.pins[outcome.judgement.submodule].upstream
        upstream.need_blobs([entry.id for entry in (before, after) if entry and entry.is_blob])
        return ResolvedFile(path, Content.of(store, before), Content.of(store, after))

    @property
    def reached(self) -> list[str]:
        """Names the patches up to the first stop, and that one. The tree below each of them is final."""
        names, stop = list(self.replay.outcomes), self.replay.first_stop
        return names[: names.index(stop.applied.name) + 1] if stop else names

    def files_before(self, name: str, paths: Iterable[str]) -> dict[str, Entry | None]:
        """Finds files in the tree that the patch `name` is merged into, and fetches their content."""
        outcome = self.replay.outcomes[name]
        files = {path: file_at(self.session.store, outcome.onto, path) for path in paths}
        upstream = self.replay.stack.pins[outcome.judgement.submodule].upstream
        upstream.need_blobs([entry.id for entry in files.values() if entry and entry.is_blob])
        return files

    def resolutions_as_merged(self) -> dict[str, Resolution]:
        """Gives the resolutions in the form that another clone needs, where that isn't the recorded one.

        This form includes the accepted suggestions, and starts from the earlier patches as they are now.
        """
        found, answered = {}, {*self.decisions.resolutions, *self.decisions.suggestions_accepted}
        for name in self.reached:
            outcome = self.replay.outcomes[name]
            has_answers = name in answered or bool(self.decisions.proposals_accepted)
            if (
                outcome.merge is None
                or not has_answers
                or not (outcome.judgement.settled or outcome.judgement.stops)
            ):
                continue
            stop = self.stop_at(outcome)
            files = dict(stop.resolved)
            for path, file in stop.resolved.items():
                if file.before and path not in stop.files:
                    before = self.file_at_stop(name, file.old_path).before
                    if before and before != file.before:
                        files[path] = file._replace(before=before, after=self.file_at_stop(name, path).after)
            if files and stop.resolution(files) != self.decisions.resolutions.get(name):
                found[name] = stop.resolution(files)
        return found

    def carries_resolution(self, name: str) -> bool:
        """True if the patch is carried in the form that the user's resolution gave it."""
        outcome = self.replay.outcomes.get(name)
        if outcome is None or outcome.carried is None or outcome.judgement.settled is None:
            return False
        return self.decisions.resolution_of(outcome.applied.patch) is not None

    def _with_incoming(self) -> list[PatchEntry]:
        entries = list(self.series.patches)
        for incoming in self._added:
            if incoming.name.casefold() in {entry.name.casefold() for entry in entries}:
                raise self._name_is_taken(incoming.name)
            entries = add_in_stage(entries, incoming.entry, self.project.stage_order)
        return entries

    def _name_is_taken(self, name: str) -> BadInput:
        task, message = self.task, f"{self.series.label} already has a patch named {name}"
        if task.copied:
            versions = "--from", task.copied[0].version, "--to", task.version
            command = Command("copy", task.project, name, *versions, "--replace")
            return BadInput(message, "To put this form in its place, run `$COMMAND`.", command)
        command = Command("drop", task.project, name, "--version", task.version)
        return BadInput(message, "To replace it, first run `$COMMAND`.", command)

    def _copied_patches(self, writing: bool) -> list[AppliedPatch]:
        other = self.context.workspace.series(self.task.project, self.task.copied[0].version)
        loaded = load_series(self.context, self.session, self.project, other, writing=writing).require_fit()
        self._source_patches, patches = loaded.patches, []
        for copied in self.task.copied:
            name = other.find(copied.name).name
            if name in loaded.failures:
                raise BadInput(f"{name} needs its stage's output", "Pass --run-stages.")
            applied = loaded.applied(name)
            patches.append(
                as_replacement(applied, self.series, copied.replaces) if copied.replaces else applied
            )
        return patches

    def result(self, *, dry_run: bool = False) -> RebaseResult:
        task = self.task
        patches = tuple(self.judgements[entry.name] for entry in self.entries)
        for patch in patches:
            if patch.lost:
                losses = "; ".join(map(str, patch.lost))
                self.context.events.warn(f"the resolution of {patch.name} leaves out {losses}")
        stopped = self.replay.first_stop
        has_no_tree = stopped or self.loaded.failures
        resurfaced = (
            ()
            if self.incoming
            else find_resurfaced(self.context, self.series, self.replay.stack, task.version)
        )
        return RebaseResult(
            task.project,
            task.version,
            task.from_version,
            task.onto,
            patches,
            dry_run=dry_run,
            tree=None if has_no_tree else self.replay.stack.tree,
            resurfaced=resurfaced,
            action=task.action,
            incoming=tuple(applied.name for applied in self.incoming),
            gaps=self._gaps(),
            commit_urls=commit_urls(patches, self.loaded.stack, self.replay.stack),
            causes=self.causes(patches),
            paused_at=stopped.applied.name if stopped and stopped.is_paused else None,
        )

    def causes(self, patches: tuple[Judgement, ...]) -> tuple[Cause, ...]:
        if not any(patch.conflicts for patch in patches):
            return ()
        from patchq.judge.conflicts.causes import find_causes

        return find_causes(self.replay, self.context.settings.cache_dir)

    def _gaps(self) -> tuple[Gap, ...]:
        """While a patch is stopped, its lines are missing from the tree, and would all look like gaps."""
        like = self.context.workspace.map.like
        if not like or self.replay.first_stop or self.series.base == self.task.onto:
            return ()
        from patchq.targets.gaps import find_gaps

        return find_gaps(self.loaded.stack, self.replay.stack, like)

    def rewrite(self) -> Rewrite:
        task = self.task
        entries, files = files_for(self.replay.stack)
        for name in entries.keys() & self.decisions.release_only.keys():  # the version stays the same
            entries[name] = replace(entries[name], release_only=self.decisions.release_only[name])
        for name in self._replaced:
            if carried := self.replay.outcomes[name].carried:
                warn_of_lost_files(self.context.events, self.loaded.applied(name), carried)
                keep_own_form(self.context, self.series, self.loaded.applied(name).patch, carried.patch)
        dropped = list(self.series.dropped)
        for entry in (*self.series.patches, *self._gained_by_source()):
            if entry.name not in entries:
                dropped = [record for record in dropped if record.name != entry.name]
                dropped.append(self._dropped_record(self.replay.outcomes[entry.name]))
        is_whole = not any(picked.exclude for picked in task.picked)
        for incoming in (applied for applied in self.incoming if applied.name in entries):
            entry = entries[incoming.name]
            if entry.file and incoming.patch.stored:
                files.setdefault(entry.file, incoming.patch.stored)
            dropped = [record for record in dropped if not brings_back(incoming, record, is_whole=is_whole)]
        series = replace(
            self.series,
            version=task.version,
            base=task.onto,
            patches=tuple(entries[entry.name] for entry in self.entries if entry.name in entries),
            dropped=tuple(dropped),
            rebased_from=task.from_version if task.writes_new_version else self.series.rebased_from,
            source_forms=self._source_forms(),
        )
        return Rewrite(series, files, self.series)

    def _source_forms(self) -> tuple[str, ...]:
        """Records what came from the source, so that `check` tells a later fix from a resolved conflict."""
        task, forms = self.task, self.series.source_forms
        if task.writes_new_version:
            return tuple(map(form_of, self.loaded.patches))
        if forms and task.copied and task.copied[0].version == self.series.rebased_from:
            # The digest of a replaced form is removed. If the source goes back to that form, `check` says so.
            staying = (patch for patch in self.loaded.patches if patch.entry.name not in self._replaced)
            in_use = set(map(form_of, [*self._source_patches, *staying]))
            brought = (form_of(applied.patch) for applied in self.incoming)
            return tuple(dict.fromkeys([*(form for form in forms if form in in_use), *brought]))
        return forms

    def _gained_by_source(self) -> list[PatchEntry]:
        """Gives the patches copied from a version that this one was rebased from.

        One that isn't carried needs a dropped record, or `check` would go on reporting it as missing.
        """
        copied = self.task.copied
        sources = (source.version for source in sources_of(self.context.workspace, self.series))
        if not copied or copied[0].version not in sources:
            return []
        recorded = {record.name for record in self.series.dropped}
        return [applied.entry for applied in self._added if applied.name not in recorded]

    def _dropped_record(self, outcome: Outcome) -> DroppedPatch:
        judgement, store = self.judgements[outcome.judgement.name], self.session.store
        record = DroppedPatch(
            judgement.name, judgement.subject, submodule=judgement.submodule, origin=judgement.origin
        )
        record = replace(record, renamed_from=outcome.applied.entry.renamed_from)
        given = judgement.reason if judgement.verdict is Verdict.RELEASE_ONLY else judgement.decision_reason
        landed = judgement.verdict in (Verdict.UPSTREAMED, Verdict.LIKELY_UPSTREAMED)
        if not (landed and judgement.upstream_commit):
            why = "dropped by hand" if judgement.settled is Settled.DROPPED else judgement.reason
            reason = given or f"{why} (at {self.task.onto.ref})"
            return replace(record, reason=reason, landed=judgement.verdict is Verdict.UPSTREAMED)
        commit = store.commit(judgement.upstream_commit)
        parent = store.commit(commit.parents[0]).tree if commit.parents else EMPTY_TREE
        touched = {change.path for change in changes(store, parent, commit.tree)}
        own = touched & {*paths_of(outcome.applied.change), *(hunk.path for hunk in judgement.hunks)}
        files = tuple(sorted(own)) if own != touched and len(own) <= _MOST_FILES_RECORDED else ()
        return replace(record, upstream_commit=commit.id, files=files, reason=given)

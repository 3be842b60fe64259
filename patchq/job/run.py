"""Drives a whole job: it takes a step in each project, and then writes all of them or none.

A rebase, a pick, a copy and a restack are jobs with one project. A bump has several. When one of those
stops, the user resolves it with `rebase`, and the step that resolves the last stop writes every project.
Except for a dry run, the caller holds the workspace's lock.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from patchq.context import Context
from patchq.job.answers import answers_by_project
from patchq.job.attempt import Attempt
from patchq.job.state import Job, Member, forget_finished_bump, is_shared, load_job, save_bump, save_state
from patchq.job.step import Step, abort, begin, dry_step, step
from patchq.job.targets import Target, bump_target, follows_releases, releases_of, with_their_groups
from patchq.job.task import Task
from patchq.job.workplace import holds_work
from patchq.job.writing import write_job
from patchq.judge.decisions import Decisions
from patchq.judge.early_walk import start_history_walk
from patchq.model.bumping import BumpRequest, BumpResult, ProjectFailure
from patchq.model.commands import Command
from patchq.model.errors import (
    ActionNeeded,
    BadInput,
    ExternalFailure,
    NoReleaseList,
    PatchqError,
    UnclearRelease,
    os_errors,
)
from patchq.model.project import BASE_STAGE
from patchq.model.rebasing import Answers
from patchq.model.results import RebaseResult
from patchq.model.testing import TestResult
from patchq.upstream.base_tree import upstream_with
from patchq.upstream.session import Session
from patchq.workspace.versions import version_key

Value = TypeVar("Value")

# Each project holds its upstream's objects in memory while it runs, so this limits the memory in use.
_PROJECTS_AT_ONCE = 4


def start(context: Context, session: Session, task: Task, answers: Answers, *, dry_run: bool) -> Step:
    """Takes the first step of a task, or the next one if that very task is pending."""
    if dry_run:
        return dry_step(context, session, task, answers)
    forget_finished_bump(context.workspace)
    return step(context, session, begin(context, task), answers)


def finish(context: Context, last: Step) -> RebaseResult:
    """Follows a step in one project: writes its job if no project of that job is stopped any more."""
    if last.rewrite is None:
        return last.result
    name, job = last.state.task.project, load_job(context.workspace, last.state.task)
    if not job.is_bump:
        return write_job(context, [last], is_bump=False)[name]
    save_state(context.workspace, last.state)
    if stopped := job.stopped_projects(besides=name):
        return replace(last.result, waits_for=stopped)
    # The others are replayed again, since a series may have gained a patch while the bump waited.
    result = BumpRun(context, BumpRequest(test=job.test), job).run(job.members, last)
    _raise_if_failed(name, result, is_shared(context.workspace, job))
    note_stale_exports(context, result)
    own = next((one for one in result.projects if one.project == name), last.result)
    others = (f"{one.project}@{one.version}" for one in result.projects if one.written and one is not own)
    return replace(own, waits_for=result.held_up_by, written_with=tuple(others))


def run_task(context: Context, session: Session, task: Task, *, dry_run: bool) -> RebaseResult:
    """Starts a task with no answers, and writes it if nothing stops it."""
    return finish(context, start(context, session, task, Answers(), dry_run=dry_run))


def _raise_if_failed(name: str, result: BumpResult, is_in_pending: bool) -> None:
    start = f"{name} is resolved, but the bump isn't written: "
    if result.failed:
        kind = ExternalFailure if result.exit_code == ExternalFailure.exit_code else ActionNeeded
        raise kind(
            start + "; ".join(f"{one.project}: {one.error}" for one in result.failed),
            f"{result.failed[0].hint} Then run `$COMMAND`, or write the others with `$COMMAND`.".strip(),
            Command("rebase", name, "--continue"),
            Command("bump", "--partial"),
        )
    failures = [
        f"the test of {one.project} failed ({run.log or run.tail})"
        for one in result.tests
        for run in one.runs
        if not run.passed
    ]
    if failures:
        other_way = "A bump without --test keeps what you resolved, and writes it."
        if is_in_pending:
            other_way = "To write it untested, first delete `test: true` from each job.yaml in pending/."
        raise ActionNeeded(
            start + "; ".join(failures),
            f"Fix that, and run `$COMMAND`. {other_way}",
            Command("rebase", name, "--continue"),
        )


def note_stale_exports(context: Context, result: BumpResult) -> None:
    written = (one.project for one in result.projects if one.written)
    if names := [name for name in written if context.workspace.project(name).export]:
        context.events.note(f"the build reads the old patches of {', '.join(names)} until `patchq export`")


class BumpRun:
    """One step of a job with several projects. A failure in one project doesn't hide the others' results."""

    def __init__(self, context: Context, request: BumpRequest, pending: Job) -> None:
        self._context, self._workspace = context, context.workspace
        self._request, self._pending = request, pending
        self._failed: dict[str, ProjectFailure] = {}
        self._skipped: dict[str, ProjectFailure] = {}
        self._is_shared = request.share or is_shared(context.workspace, pending)

    def run(self, members: Sequence[Member], taken: Step | None = None) -> BumpResult:
        """`taken` is a step that one of the members has just taken, and need not repeat."""
        asked = {member.project: member for member in members}
        targets = self._find_targets(asked)
        tasks = {name: target.task for name, target in targets.items() if target.task}
        up_to_date = tuple(name for name in targets if name not in tasks)
        answers = answers_by_project(self._context, list(tasks.values()), self._request.answers)
        staying = {*up_to_date, *self._skipped}
        moving = [replace(one, task=tasks.get(name)) for name, one in asked.items() if name not in staying]
        moving = self._replace_pending(asked, moving)
        # The list is saved before any stop. Otherwise a kill would leave that stop outside the bump.
        self._save(asked, moving)

        known = {taken.result.project: taken} if taken else {}
        wanted = [name for name, task in tasks.items() if name not in known and self._has_consent(task)]
        known |= self._for_each("Rebasing", wanted, lambda name: self._step(tasks[name], answers[name]))
        steps = [known[name] for name in tasks if name in known]
        tests = self._test(steps) if self._request.test else ()
        failed = tuple(self._failed[name] for name in asked if name in self._failed)
        result = BumpResult(
            tuple(one.result for one in steps),
            up_to_date,
            failed,
            self._request.dry_run,
            tests,
            skipped=tuple(self._skipped[name] for name in asked if name in self._skipped),
            reasons={name: target.reason for name, target in targets.items() if target.reason},
        )
        if self._request.dry_run:
            return result

        if result.held_up_by and not self._request.partial:
            if result.stopped or self._is_shared:
                self._save_decisions(steps)
            return result
        held_up = with_their_groups(self._workspace, result.held_up_by)
        ready = [one for one in steps if one.result.project not in held_up]
        written = write_job(self._context, ready, is_bump=True)
        if self._is_shared:
            self._save_decisions([one for one in steps if one.result.project in held_up])
        self._save(asked, [member for member in moving if member.project not in written])
        return replace(result, projects=tuple(written.get(one.project, one) for one in result.projects))

    def _find_targets(self, asked: Mapping[str, Member]) -> dict[str, Target]:
        """A bump that waited keeps the targets that it had."""
        targets = {name: Target(one.task) for name, one in asked.items() if self._is_current(one)}
        groups: dict[str, list[str]] = {}
        alone = []
        for name in (name for name in asked if name not in targets):
            project = self._workspace.project(name)
            if project.group and follows_releases(project, asked[name].onto):
                groups.setdefault(project.group, []).append(name)
            else:
                alone.append(name)
        targets |= self._for_each("Finding targets for", alone, lambda name: self._target_of(asked[name]))
        for group, names in groups.items():
            targets |= self._group_targets(group, names, targets)
        return {name: targets[name] for name in asked if name in targets and name not in self._skipped}

    def _target_of(self, member: Member) -> Target:
        """A project with no clear release holds up no other, unless the user asked for it by name."""
        try:
            return bump_target(self._context, member.project, member.onto)
        except (NoReleaseList, UnclearRelease) as error:
            if self._request.projects:
                raise
            exit_code = error.exit_code if isinstance(error, UnclearRelease) else 0
            self._skipped[member.project] = ProjectFailure(
                member.project, error.message, error.hint, exit_code
            )
            return Target(None)

    def _group_targets(self, group: str, names: list[str], known: Mapping[str, Target]) -> dict[str, Target]:
        """Finds the newest release that each project of a group can go to, or is on already."""
        context = self._context
        listed = self._for_each("Listing the releases of", names, lambda name: releases_of(context, name))
        if len(listed) < len(names):
            return self._fail_group(group, names, "the releases of another of its projects are unknown")
        shared = set.intersection(*listed.values())
        for name, target in known.items():  # the rest of a pending group has its release already
            if target.task and self._workspace.project(name).group == group:
                shared &= {target.task.onto.ref}
        bases = {name: context.series(name, self._workspace.default_version(name))[1].base for name in names}
        while True:
            targets = self._for_each(
                "Finding targets for", names, lambda name: bump_target(context, name, None, shared)
            )
            if len(targets) < len(names):
                return self._fail_group(group, names, "another of its projects has no target")
            refs = {one.task.onto.ref if one.task else bases[name].ref for name, one in targets.items()}
            proposed = {one.task.onto.ref for one in targets.values() if one.task}
            if len(refs) == 1:
                return targets
            if not proposed:
                apart = ", ".join(sorted(refs))
                context.events.warn(f"the group {group} is on {apart}, and has no newer release in common")
                return targets
            shared.remove(max(proposed, key=version_key))

    def _fail_group(self, group: str, names: Sequence[str], why: str) -> dict[str, Target]:
        for name in names:
            if name not in self._failed:
                self._fail(name, ActionNeeded(f"it moves with the group {group}, and {why}"))
        return {}

    def _is_current(self, member: Member) -> bool:
        """True if the member's task still starts from its project's default version."""
        default = self._workspace.default_version(member.project)
        return member.task is not None and member.task.from_version == default

    def _replace_pending(self, asked: Mapping[str, Member], moving: Sequence[Member]) -> list[Member]:
        """Gives up the pending tasks whose target has changed. It refuses if the pending bump holds work."""
        earlier = {one.project: one for one in self._pending.members if self._is_current(one)}
        members = {one.project: one for one in moving}
        for name in self._failed.keys() & earlier.keys():
            if earlier[name].onto == asked[name].onto:  # its upstream is down, and its target still stands
                members[name] = earlier[name]
        tasks = {name: one.task for name, one in members.items()}
        changed = [one for name, one in earlier.items() if name in asked and tasks.get(name) != one.task]
        states = [one.state for one in earlier.values() if one.state]
        must_stay = self._failed or is_shared(self._workspace, self._pending)
        if changed and (must_stay or any(holds_work(self._context, state) for state in states)):
            causes = "".join(f"; {one.project}: {one.error}" for one in self._failed.values())
            raise ActionNeeded(
                f"a bump to other targets is pending ({changed[0].task}){causes}",
                "Finish it, or give it up with `$COMMAND`.",
                Command("bump", "--abort"),
            )
        for one in changed:
            if one.state:
                abort(self._context, one.project)
        return list(members.values())

    def _for_each(self, title: str, names: Sequence[str], work: Callable[[str], Value]) -> dict[str, Value]:
        """Works on several projects side by side. One that fails is noted, and left out of the result."""
        from patchq.series.projects import map_in_threads

        done: dict[str, Value] = {}
        if not names:
            return done
        with self._context.events.task(f"{title} {len(names)} project(s)") as progress:

            def guarded(name: str) -> None:
                try:
                    with os_errors():
                        done[name] = work(name)
                except PatchqError as error:
                    self._fail(name, error)
                progress(f"{name}, {len(done)} of {len(names)}")

            map_in_threads(guarded, names, _PROJECTS_AT_ONCE)
        return {name: done[name] for name in names if name in done}

    def _fail(self, name: str, error: PatchqError) -> None:
        from patchq.series.projects import exit_code_of

        self._failed[name] = ProjectFailure(name, error.message, error.hint, exit_code_of(error))

    def _has_consent(self, task: Task) -> bool:
        """Asks for consent to run stages now. The replays run in threads, and would all ask at once."""
        project, series = self._context.series(task.project, task.from_version)
        try:
            if any(entry.stage != BASE_STAGE for entry in series.patches):
                self._context.may_run_stages(project, needed=not self._request.dry_run)
        except BadInput as error:
            self._fail(task.project, error)
        return task.project not in self._failed

    def _step(self, task: Task, answers: Answers) -> Step:
        context = self._context
        project, series = context.series(task.project, task.from_version)

        def run(session: Session) -> Step:
            upstream_with(session, project, task.onto)
            start_history_walk(self._workspace, session, project, series, task.onto)
            if self._request.dry_run:
                return dry_step(context, session, task, answers)
            return step(context, session, begin(context, task), answers)

        return context.run(run)

    def _test(self, steps: Sequence[Step]) -> tuple[TestResult, ...]:
        """Tests one project at a time, since a build takes the whole machine."""
        results = []
        for ready in (one for one in steps if not one.result.stopped):
            name = ready.result.project
            if not self._workspace.project(name).test:
                self._context.events.note(f"{name} has no `test` key, so it isn't tested")
                continue
            try:
                results.append(self._test_project(ready))
            except PatchqError as error:
                self._fail(name, error)
        return tuple(results)

    def _test_project(self, ready: Step) -> TestResult:
        """Replays once more. That costs less than keeping every project's objects until its turn."""
        from patchq.checkout.testing import run_tests

        def run(session: Session) -> TestResult:
            attempt = Attempt(self._context, session, ready.state.task, writing=True)
            attempt.replay_with(ready.state.decisions)
            return run_tests(self._context, attempt.replay.stack, ready.state.task.version)

        return self._context.run(run)

    def _save_decisions(self, steps: Sequence[Step]) -> None:
        """A project that is ready waits for the stopped ones, and must not forget what made it ready."""
        for one in steps:
            if one.rewrite and one.state.decisions != Decisions():
                save_state(self._workspace, one.state)

    def _save(self, asked: Mapping[str, Member], unwritten: Sequence[Member]) -> None:
        """Saves the bump's list of projects. Pending ones that this command didn't name stay on it."""
        if self._request.dry_run:
            return
        others = [member for member in self._pending.members if member.project not in asked]
        test = self._request.test or (bool(others) and self._pending.test)
        save_bump(self._workspace, Job((*others, *unwritten), test))

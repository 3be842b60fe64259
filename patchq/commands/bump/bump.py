"""`patchq bump`: rebases every project, and writes all of them or none."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import TypeVar

from patchq.commands.bump.decisions import answers_by_project
from patchq.commands.bump.targets import find_job, with_moved_default
from patchq.commands.bump.waiting import (
    Member,
    WaitingBump,
    holds_work,
    is_current,
    load_waiting,
    pending_of,
    save_waiting,
)
from patchq.context import Context
from patchq.job import settling
from patchq.job.job import Job
from patchq.job.pending import PendingStore
from patchq.job.plans import JobPlan, commit
from patchq.judge.early_walk import start_history_walk
from patchq.model.bumping import BumpRequest, BumpResult, ProjectFailure
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput, PatchqError, os_errors
from patchq.model.project import BASE_STAGE
from patchq.model.rebasing import Answers
from patchq.model.results import RebaseResult
from patchq.model.testing import TestResult
from patchq.series.projects import exit_code_of, map_in_threads, projects_with_series
from patchq.upstream.base_tree import upstream_with
from patchq.upstream.session import Session

Value = TypeVar("Value")

# Each holds its upstream's objects while it runs, so this bounds the memory whatever their number.
_PROJECTS_AT_ONCE = 4


def bump(context: Context, request: BumpRequest) -> BumpResult:
    workspace = context.workspace
    with nullcontext() if request.dry_run else workspace.lock():
        waiting = WaitingBump() if request.dry_run else load_waiting(workspace)
        is_going_on = (request.partial or request.answers) and not (request.projects or request.onto)
        if is_going_on and waiting.members:
            context.events.note("going on with the bump that is pending")
            members: Sequence[Member] = waiting.members
            request = replace(request, test=request.test or waiting.test)
        else:
            members = members_of(context, request)
        result = Bump(context, request, waiting).run(members)
        note_stale_exports(context, result)
        return result


def note_stale_exports(context: Context, result: BumpResult) -> None:
    written = (one.project for one in result.projects if one.written)
    if names := [name for name in written if context.workspace.project(name).export]:
        context.events.note(f"the build reads the old patches of {', '.join(names)} until `patchq export`")


def members_of(context: Context, request: BumpRequest) -> list[Member]:
    workspace = context.workspace
    names = [context.series(name, workspace.default_version(name))[0].name for name in request.projects]
    return [Member(name, request.onto) for name in dict.fromkeys(names or projects_with_series(workspace))]


class Bump:
    """One run over some projects. Unless it is a dry run, the caller holds the workspace's lock."""

    def __init__(self, context: Context, request: BumpRequest, waiting: WaitingBump) -> None:
        self._context, self._request, self._waiting = context, request, waiting
        self._workspace = context.workspace
        self._failed: dict[str, ProjectFailure] = {}

    def run(self, members: Sequence[Member], planned: Sequence[JobPlan] = ()) -> BumpResult:
        """`planned` has the plans of members that need no replay."""
        by_name = {member.project: member for member in members}
        found = self._each(
            "Finding targets for", list(by_name), lambda name: find_job(self._context, by_name[name])
        )
        jobs = {name: job for name, job in found.items() if job}
        answers = answers_by_project(self._workspace, list(jobs.values()), self._request.answers)
        moving = [replace(one, job=jobs.get(name)) for name, one in by_name.items() if found.get(name, True)]
        moving = self._take_over(by_name, moving)
        self._record(by_name, moving)  # before any stop is saved, lest a kill leave it a rebase on its own
        known = {plan.result.project: plan for plan in planned}
        wanted = [name for name, job in jobs.items() if name not in known and self._has_consent(job)]
        known |= self._each("Rebasing", wanted, lambda name: self._plan(jobs[name], answers[name]))
        plans = [known[name] for name in jobs if name in known]
        tests = self._test(plans) if self._request.test else ()
        result = BumpResult(
            tuple(plan.result for plan in plans),
            tuple(name for name in found if name not in jobs),
            tuple(self._failed[name] for name in by_name if name in self._failed),
            self._request.dry_run,
            tests,
        )
        if self._request.dry_run:
            return result
        ready = [plan for plan in plans if plan.rewrite and plan.result.project not in result.held_up_by]
        if result.held_up_by and not self._request.partial:
            self._hold(plans if result.stopped else [])
            return result
        written = self._write(ready)
        self._record(by_name, [member for member in moving if member.project not in written])
        return replace(result, projects=tuple(written.get(one.project, one) for one in result.projects))

    def _take_over(self, asked: Mapping[str, Member], moving: Sequence[Member]) -> list[Member]:
        """A pending bump gives way to other targets only if that loses nothing, and splits nothing off."""
        earlier = {one.project: one for one in self._waiting.members if is_current(self._workspace, one)}
        members = {one.project: one for one in moving}
        for name in self._failed.keys() & earlier.keys():
            if earlier[name].onto == asked[name].onto:  # its upstream is down, and its target still stands
                members[name] = earlier[name]
        jobs = {name: one.job for name, one in members.items()}
        changed = [one for name, one in earlier.items() if name in asked and jobs.get(name) != one.job]
        if changed and (self._failed or any(holds_work(self._context, one) for one in earlier.values())):
            causes = "".join(f"; {one.project}: {one.error}" for one in self._failed.values())
            raise ActionNeeded(
                f"a bump to other targets is pending ({changed[0].job}){causes}",
                "Settle it, or give it up with `$COMMAND`.",
                Command("bump", "--abort"),
            )
        for one in changed:
            if pending_of(self._workspace, one):
                settling.abort(self._context, one.project)
        return list(members.values())

    def _each(self, title: str, names: Sequence[str], step: Callable[[str], Value]) -> dict[str, Value]:
        """Runs a step for several projects side by side. One's failure is noted, and hides no other."""
        done: dict[str, Value] = {}
        if not names:
            return done
        with self._context.events.task(f"{title} {len(names)} project(s)") as progress:

            def guarded(name: str) -> None:
                try:
                    with os_errors():
                        done[name] = step(name)
                except PatchqError as error:
                    self._fail(name, error)
                progress(f"{name}, {len(done)} of {len(names)}")

            map_in_threads(guarded, names, _PROJECTS_AT_ONCE)
        return {name: done[name] for name in names if name in done}

    def _fail(self, name: str, error: PatchqError) -> None:
        self._failed[name] = ProjectFailure(name, error.message, error.hint, exit_code_of(error))

    def _has_consent(self, job: Job) -> bool:
        """Asks here, one question at a time, what the replays would ask all at once."""
        project, series = self._context.series(job.project, job.from_version)
        try:
            if any(entry.stage != BASE_STAGE for entry in series.patches):
                self._context.may_run_stages(project, needed=not self._request.dry_run)
        except BadInput as error:
            self._fail(job.project, error)
        return job.project not in self._failed

    def _plan(self, job: Job, answers: Answers) -> JobPlan:
        context, dry_run = self._context, self._request.dry_run
        project, series = context.series(job.project, job.from_version)

        def plan(session: Session) -> JobPlan:
            upstream_with(session, project, job.onto)
            start_history_walk(self._workspace, session, project, series, job.onto)
            return settling.plan(context, session, job, answers, dry_run=dry_run)

        planned = context.run(plan)
        store = PendingStore(self._workspace, job.project)
        if planned.rewrite and store.home.exists():  # its work folder is gone, and only this has the edits
            store.hold(planned.pending)
        return planned

    def _test(self, plans: Sequence[JobPlan]) -> tuple[TestResult, ...]:
        """One at a time, since a build takes the whole machine."""
        from patchq.commands.bump.testing import run_tests_on

        results = []
        for plan in (plan for plan in plans if not plan.result.stopped):
            name = plan.result.project
            if not self._workspace.project(name).test:
                self._context.events.note(f"{name} has no `test` key, so it isn't tested")
                continue
            try:
                results.append(run_tests_on(self._context, plan))
            except PatchqError as error:
                self._fail(name, error)
        return tuple(results)

    def _hold(self, plans: Sequence[JobPlan]) -> None:
        for plan in plans:
            if plan.rewrite and plan.pending.decisions:
                PendingStore(self._workspace, plan.result.project).hold(plan.pending)

    def _record(self, asked: Mapping[str, Member], unwritten: Sequence[Member]) -> None:
        if not self._request.dry_run:
            others = [member for member in self._waiting.members if member.project not in asked]
            test = self._request.test or (bool(others) and self._waiting.test)
            save_waiting(self._workspace, WaitingBump((*others, *unwritten), test))

    def _write(self, plans: Sequence[JobPlan]) -> dict[str, RebaseResult]:
        jobs = [plan.pending.job for plan in plans]
        defaults = [project for job in jobs if (project := with_moved_default(self._workspace, job))]
        label = "bump " + ", ".join(f"{job.project} to {job.onto.ref}" for job in jobs)
        results = commit(self._context, label, plans, defaults)
        for plan, result in zip(plans, results, strict=True):
            if plan.pending.checkout:
                from patchq.commands.work_tree.pending import finish_checkout

                finish_checkout(self._context, plan.pending.checkout, result)
        return {result.project: result for result in results}

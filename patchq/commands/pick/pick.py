"""`patchq pick`: backports upstream commits or pull requests, as one change to the workspace."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

from patchq.commands.pick.follow_ups import find_later_commits
from patchq.commands.pick.origin import CommitPair, PickedChange, ProjectHome, commit_change, find_changes
from patchq.commands.pick.prerequisites import Chain, PrerequisiteSearch
from patchq.context import Context
from patchq.job.incoming import is_excluded, picked_patch, wanted_changes
from patchq.job.run import run_task
from patchq.job.task import Picked, Task
from patchq.model.commands import Command
from patchq.model.errors import BadInput, ExternalFailure
from patchq.model.project import Project
from patchq.model.results import Prerequisites, RebaseResult
from patchq.model.series import Series
from patchq.model.verdicts import CommitInfo, Conflict, ConflictKind, Judgement, Verdict
from patchq.series.loading import load_series
from patchq.series.target import Keys
from patchq.series.writing import changing
from patchq.upstream.base_tree import BaseTree, Pin
from patchq.upstream.session import Session
from patchq.workspace.names import check_optional_folder, check_patch_name, patch_name


@dataclass(frozen=True)
class PickRequest:
    wanted: Sequence[str]  # commits, pull requests and ranges
    keys: Keys
    name: str | None = None
    exclude: Sequence[str] = ()
    with_deps: bool = False
    dry_run: bool = False


def pick(context: Context, project_name: str, version: str | None, request: PickRequest) -> RebaseResult:
    with changing(context, project_name, version, dry_run=request.dry_run) as (project, series):
        return context.run(lambda session: _Picker(context, session, project, series, request).run())


class _Picker:
    def __init__(
        self, context: Context, session: Session, project: Project, series: Series, request: PickRequest
    ) -> None:
        self._context, self._session, self._request = context, session, request
        self._project, self._series = project, series
        self._exclude = tuple(path.replace("\\", "/").removeprefix("./") for path in request.exclude)
        homes = _homes(session, project, series, request.keys.submodule)
        found = {one.pair: one for wanted in request.wanted for one in find_changes(session, homes, wanted)}
        if request.name and len(found) > 1:
            raise BadInput(f"--name names one patch, and these are {len(found)}", "Pick that one alone.")
        self._wanted = self._worth_picking(list(found.values()))

    def run(self) -> RebaseResult:
        request, changes = self._request, self._wanted
        task, needs = self._task(changes), Prerequisites()
        result = self._replay(task, dry_run=request.dry_run or request.with_deps)
        has_conflict = any(
            one.verdict is Verdict.CONFLICT for one in result.patches if one.name in result.incoming
        )
        search = self._search(task) if has_conflict else None
        if search and (left_out := search.left_out_of_archive([change.pair for change in changes])):
            self._advise_excluding(left_out)
            search = None  # no earlier commit helps, as the release already comes after them
        if search:
            chain = self._chain(search, result)
            needs = self._prerequisites(chain)
            if chain and chain.is_complete and request.with_deps:
                changes = [self._change(pair) for pair in chain.pairs]
                task, needs = self._task(changes), replace(needs, are_taken=True)
        if needs.are_taken or (request.with_deps and not request.dry_run):
            result = self._replay(task, dry_run=request.dry_run)
        later = find_later_commits(
            self._context, self._session, self._series, dict(zip(task.picked, changes, strict=True))
        )
        patches = (replace(one, later_commits=later.get(one.name, ())) for one in result.patches)
        explained = (self._explained(search, task, one) if search else one for one in patches)
        return replace(result, patches=tuple(explained), prerequisites=needs)

    def _advise_excluding(self, paths: Sequence[str]) -> None:
        flags = " ".join(f"--exclude {shlex.quote(path)}" for path in paths)
        advice = f"pick again with `{flags}`"
        if not self._request.dry_run:
            advice = f"run `{Command('rebase', self._project.name, '--abort')}`, and {advice}"
        self._context.events.warn(
            f"the archive of {self._series.base.ref} leaves out {', '.join(paths)}. For the rest, {advice}"
        )

    def _replay(self, task: Task, *, dry_run: bool) -> RebaseResult:
        return run_task(self._context, self._session, task, dry_run=dry_run)

    def _start(self, change: PickedChange) -> Pin:
        return Pin.at(self._session.open(change.home.url), change.start, change.home.subdir)

    def _worth_picking(self, changes: Sequence[PickedChange]) -> list[PickedChange]:
        """Leaves out the changes that can't be picked, with a note. If none is left, it is an error."""
        worthy, refusals, unused = [], [], set(self._exclude)
        for change in changes:
            start = self._start(change)
            if unused:
                paths = [changed.path for changed in wanted_changes(start, change.end, ())]
                unused = {one for one in unused if not any(is_excluded(p, one, start.subdir) for p in paths)}
            if refusal := self._refusal(change, start):
                refusals.append(refusal)
            else:
                worthy.append(change)
        for pattern in sorted(unused):
            self._context.events.warn(f"--exclude {pattern} matches no file of the change")
        if not worthy:
            raise refusals[0]
        for refusal in refusals:
            self._context.events.note(f"left out: {refusal.message}")
        return worthy

    def _refusal(self, change: PickedChange, start: Pin) -> BadInput | None:
        series = self._series
        for entry in series.patches:
            plan = entry.upstream
            is_same = (plan.commit and change.end.startswith(plan.commit)) or (
                plan.pr and plan.pr == change.plan.pr
            )
            if is_same and not self._request.name:
                return BadInput(
                    f"{series.label} already has that change, as {entry.name}",
                    "To replace it, first run `$COMMAND`. To pick another part of it, pass --name.",
                    Command("drop", series.project, entry.name, "--version", series.version),
                )
        if wanted_changes(start, change.end, self._exclude):
            return None
        return BadInput(f"nothing of {change.end[:12]} is left to pick", "Check the commit, and --exclude.")

    def _task(self, changes: Sequence[PickedChange]) -> Task:
        series, request = self._series, self._request
        taken = self._context.workspace.taken_names(series)
        if self._exclude:  # with a dropped patch's name, a part of a commit would end that patch's record
            taken |= {record.name for record in series.dropped}
        given = request.name and check_patch_name(request.name.removesuffix(".patch"))
        picks = []
        for change in changes:
            is_named = given and change in self._wanted
            name = given if given and is_named else patch_name(change.message.subject, {*taken, given or ""})
            taken.add(name)
            entry = replace(
                request.keys.entry(self._project, name), upstream=change.plan, origin=change.plan.commit
            )
            picks.append(
                Picked(entry, change.message, change.start, change.end, change.home.moved, self._exclude)
            )
        return Task(series.project, series.version, series.version, series.base, tuple(picks))

    def _search(self, task: Task) -> PrerequisiteSearch:
        """Stacks the patches that the picks would sit on."""
        entry, stages = task.picked[0].entry, self._project.stage_order
        below = (one for one in self._series.patches if stages.index(one.stage) <= stages.index(entry.stage))
        series, writing = replace(self._series, patches=tuple(below)), not self._request.dry_run
        also = [task.picked[0].outline]
        stack = load_series(
            self._context, self._session, self._project, series, writing=writing, also=also
        ).stack
        top = stack.reach(entry)
        source = picked_patch(stack, task.picked[0]).pin
        return PrerequisiteSearch(stack, entry.submodule, stack.own_tree(entry) or top, source, self._exclude)

    def _chain(self, search: PrerequisiteSearch, result: RebaseResult) -> Chain | None:
        verdicts = {patch.name: patch.verdict for patch in result.patches}
        named = zip(result.incoming, self._wanted, strict=True)
        lacking = [change for name, change in named if verdicts[name] is not Verdict.UPSTREAMED]
        if len({change.home for change in self._wanted}) > 1:
            return None  # commits of two repositories can't be put in one order
        try:
            return search.search([change.pair for change in lacking])
        except ExternalFailure as error:  # the conflict can still be resolved by hand
            self._context.events.warn(f"the search for prerequisites was cut short: {error.message}")
            return None

    def _change(self, pair: CommitPair) -> PickedChange:
        home = self._wanted[0].home
        wanted = next((change for change in self._wanted if change.pair == pair), None)
        return wanted or commit_change(
            self._session.open(home.url), home, self._session.store.commit(pair.end)
        )

    def _prerequisites(self, chain: Chain | None) -> Prerequisites:
        if chain is None:
            return Prerequisites(are_in_vain=True)
        wanted = [change.pair for change in self._wanted]
        # A wanted commit counts too, if it was named after one that needs it.
        is_reordered = [pair for pair in chain.pairs if pair in wanted] != [
            p for p in wanted if p in chain.pairs
        ]
        needed = [pair for pair in chain.pairs[:-1] if is_reordered or pair not in wanted]
        return Prerequisites(tuple(self._info(pair.end) for pair in needed), chain.is_complete)

    def _info(self, commit: str) -> CommitInfo:
        return CommitInfo(commit, self._session.store.commit(commit).subject)

    def _explained(self, search: PrerequisiteSearch, task: Task, judgement: Judgement) -> Judgement:
        """Names the commit that adds a missing file. A merge would report that file as deleted upstream."""
        picked = next((one for one in task.picked if one.entry.name == judgement.name), None)

        def explained(conflict: Conflict) -> Conflict:
            is_missing = conflict.kind is ConflictKind.DELETED_UPSTREAM
            added = (
                picked and is_missing and search.adding(CommitPair(picked.start, picked.end), conflict.path)
            )
            return replace(conflict, added_by=self._info(added)) if added else conflict

        return replace(judgement, conflicts=tuple(map(explained, judgement.conflicts)))


def _homes(session: Session, project: Project, series: Series, submodule: str) -> list[ProjectHome]:
    """Lists the repositories to look in, in order."""
    base = series.base
    if submodule and (path := check_optional_folder(submodule)):
        pin = BaseTree(session, project, base).pin(path, {})
        # A local parent's own copy of the submodule may lack the commit, so its URL is asked.
        return [ProjectHome(pin.upstream.url, None, pin.commit, base.moved)]
    first = ProjectHome(project.url, project.branch, None if base.moved else base.commit, forge=project.forge)
    if (moved := project.moved_to) is None:
        return [first]
    return [
        ProjectHome(moved.url, moved.branch, base.commit if base.moved else None, True, moved.subdir),
        first,
    ]

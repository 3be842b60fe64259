"""Replays the patches of a pull request on upstream's tip, and refuses those that can't be sent."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from patchq.context import Context
from patchq.judge.decisions import Decisions
from patchq.judge.judging import replay_on
from patchq.judge.outcome import Outcome
from patchq.judge.replay import Replay
from patchq.merge.change import paths_of
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded
from patchq.model.project import BASE_STAGE, Project
from patchq.model.series import Base, PatchEntry, Series
from patchq.model.submission import Request
from patchq.model.verdicts import Verdict
from patchq.series.loading import Loaded, load_series
from patchq.series.needs import builds_on, culprits
from patchq.series.stack import AppliedPatch, Stack, StackInputs
from patchq.upstream.base import Upstream
from patchq.upstream.base_tree import upstream_of
from patchq.upstream.session import Session

_FIX_THE_SOURCE = "Upstream takes no generated code: make the change in what the generator reads."


@dataclass(frozen=True)
class Replayed:
    url: str  # of the repository that gets the PR
    upstream: Upstream
    base: str | None  # None: its default branch
    tip: str
    outcomes: tuple[Outcome, ...]  # each was carried, on top of the one before
    landed: Collection[str]  # earlier patches to the same files


def choose(series: Series, request: Request) -> list[PatchEntry]:
    """Returns the named entries in series order."""
    found = set(map(series.find, request.patches))
    named = [entry for entry in series.patches if entry in found]
    for entry in named:
        _refuse_if_not_for_upstream(series, entry)
        if entry.submodule != named[0].submodule:
            first, other = (f"{e.name} is for {e.submodule or series.project}" for e in (named[0], entry))
            raise ActionNeeded(f"{first}, and {other}", "A PR goes to one repository: send them separately.")
    return named


def load_up_to(
    context: Context, session: Session, series: Series, named: Sequence[PatchEntry], *, dry_run: bool
) -> Loaded:
    """Stacks the series as far as the named patches, so that later stages need not run."""
    project = context.workspace.project(series.project)
    order = sorted(series.patches, key=lambda entry: project.stage_order.index(entry.stage))
    start = replace(series, patches=tuple(order[: max(map(order.index, named)) + 1]))
    loaded = load_series(context, session, project, start, writing=False).require_fit()
    if failure := next((entry for entry in named if entry.name in loaded.failures), None):
        raise ActionNeeded(
            f"{failure.name} applies only to the files that stage {failure.stage} has generated",
            _FIX_THE_SOURCE,
        )
    if loaded.stack.provisional and not dry_run:
        # Only running the generators shows which files are theirs.
        return load_series(context, session, project, start, writing=True).require_fit()
    return loaded


class Examiner:
    """Replays the named patches on upstream's branch, and refuses any that can't be sent."""

    def __init__(self, loaded: Loaded, series: Series, named: Sequence[PatchEntry], request: Request) -> None:
        self._loaded, self._series, self._request = loaded, series, request
        self._named = [entry.name for entry in named]
        self._kept = {series.find(name).name for name in request.keep}
        self._submodule = named[0].submodule
        self._bare = loaded.stack.inputs._replace(generate=False)
        self._home = loaded.project
        if self._submodule:
            url = loaded.stack.pins[self._submodule].upstream.url
            self._home = Project(loaded.project.name, url, stages=loaded.project.stages)

    def replay(self, base: str | None) -> Replayed:
        """Replays them on the branch `base`, which by default is where the project's work lands."""
        place = self._home.moved_to or self._home
        moved, base = self._home.moved_to is not None, base or place.branch
        upstream = upstream_of(self._bare.base_tree.session, self._home, moved=moved)
        onto = Base(base or "HEAD", upstream.tip(base), moved)
        applied_patches = related(self._loaded.stack.applied_patches, self._named)
        for name in self._named:
            self._refuse_generated(self._loaded.applied(name))
        landed = self._landed(applied_patches, onto) if len(applied_patches) > 1 else set()
        taken = take_out(self._bare, applied_patches, self._named, landed)
        outcomes = self._judge(taken, onto).outcomes.values()
        sent = [
            outcome
            for outcome in outcomes
            if outcome.applied.name in self._named or outcome.judgement.verdict is not Verdict.UPSTREAMED
        ]
        self._check_dependencies([one.applied.name for one in sent if one.applied.name not in self._named])
        for outcome in sent:
            self._refuse_unless_carried(outcome, onto)
        return Replayed(place.url, upstream, base, onto.commit, tuple(sent), landed)

    def _judge(self, applied_patches: Sequence[AppliedPatch], onto: Base) -> Replay:
        # No generator runs on the tip, so nothing that one writes can get into a commit.
        loaded = self._loaded._replace(project=self._home, patches=(), stack=Stack(self._bare))
        if self._submodule:
            applied_patches = [
                applied.with_entry(replace(applied.entry, submodule="")) for applied in applied_patches
            ]
        return replay_on(loaded, onto, applied_patches, Decisions(kept=self._kept), suggests=False)

    def _landed(self, applied_patches: Sequence[AppliedPatch], onto: Base) -> set[str]:
        outcomes = self._judge(applied_patches, onto).outcomes
        landed = {name for name, one in outcomes.items() if one.judgement.verdict is Verdict.UPSTREAMED}
        for name in self._named:
            if name in landed:
                self._refuse_unless_carried(outcomes[name], onto)
        return landed

    def _check_dependencies(self, needed: Sequence[str]) -> None:
        if not needed:
            return
        lead = f"{', '.join(self._named)} can't go without {', '.join(needed)}"
        try:
            for applied in map(self._loaded.applied, needed):
                _refuse_if_not_for_upstream(self._series, applied.entry)
                self._refuse_generated(applied)
        except ActionNeeded as refusal:
            raise ActionNeeded(f"{lead}, and {refusal.message}", refusal.hint) from None
        if not self._request.with_deps:
            raise ActionNeeded(lead, "Pass --with-deps to send them together, or wait for that to land.")

    def _refuse_generated(self, applied: AppliedPatch) -> None:
        order = self._loaded.project.stage_order
        stages = [stage for stage in order[: order.index(applied.entry.stage) + 1] if stage != BASE_STAGE]
        touched = {*paths_of(applied.change), *applied.patch.paths}
        for stage in stages:
            for made in self._loaded.stack.generated.get(stage, ()):
                if made.repository == applied.entry.submodule and made.path in touched:
                    raise ActionNeeded(
                        f"{applied.name} touches {made.path}, which is generated by stage {stage}",
                        _FIX_THE_SOURCE,
                    )

    def _refuse_unless_carried(self, outcome: Outcome, onto: Base) -> None:
        name, verdict, reason = outcome.applied.name, outcome.judgement.verdict, outcome.judgement.reason
        project = self._series.project
        if outcome.carried and not outcome.carried.alternative:
            return
        if verdict is Verdict.LIKELY_UPSTREAMED:
            raise ActionNeeded(
                f"{name} is likely-upstreamed on {onto.ref}: {reason}",
                f"See `$COMMAND`. If it is still needed, pass --keep {name}.",
                Command("show", project, name),
            )
        if verdict is Verdict.UPSTREAMED:
            raise ActionNeeded(
                f"{name} is already upstream on {onto.ref}: {reason}",
                "There is nothing to send. A rebase onto a ref that has it drops the patch.",
            )
        if self._submodule:
            hint = f"Rework it for {onto.ref} of {self._home.url}, and send it from there."
        else:
            target = f"{onto.ref} --moved" if onto.moved else onto.ref
            hint = f"Resolve it with `patchq rebase {project} --onto {target}`, and send that version."
        raise ActionNeeded(f"{name} doesn't merge into {onto.ref} ({onto.commit[:12]}): {reason}", hint)


def _refuse_if_not_for_upstream(series: Series, entry: PatchEntry) -> None:
    if entry.upstream.local_only:
        raise ActionNeeded(
            f"{entry.name} is local_only: {entry.upstream.local_only}",
            "To send it after all, run `$COMMAND` first.",
            Command("set", series.project, entry.name, "--local-only", ""),
        )
    if entry.release_only:
        raise ActionNeeded(
            f"{entry.name} is for {series.label} only: {entry.release_only}",
            "To send it after all, run `$COMMAND` first.",
            Command("set", series.project, entry.name, "--release-only", ""),
        )


def related(applied_patches: Sequence[AppliedPatch], named: Collection[str]) -> list[AppliedPatch]:
    """Returns the named patches, and the earlier patches that share files with them, directly or not."""
    found: list[AppliedPatch] = []
    files: set[tuple[str, str]] = set()
    for applied in reversed(applied_patches):
        own = {(applied.entry.submodule, path) for path in paths_of(applied.change)}
        if applied.name in named or own & files:
            found.insert(0, applied)
            files |= own
    return found


def take_out(
    inputs: StackInputs,
    applied_patches: Sequence[AppliedPatch],
    named: Collection[str],
    landed: Collection[str],
) -> list[AppliedPatch]:
    """Stacks the named patches on the base, with only the patches that they need and those that have
    landed.

    The landed ones are included so that the others have the same context as on upstream's branch.
    """
    wanted = set(named)
    # A patch that undoes an earlier one's lines merges without it, but loses that hunk.
    for applied in reversed(applied_patches):
        if applied.name in wanted and applied.name not in landed:
            below = _below(inputs, applied_patches, applied)
            wanted.update(o.name for o in below if builds_on(inputs.blobs, applied, o, strictly=True))
    while True:
        stack = Stack(inputs)
        for applied in applied_patches:
            if applied.name in wanted or applied.name in landed:
                stack.take(applied)
        failed = next(((applied, merge) for applied, merge in stack.left_out if applied.name in wanted), None)
        if failed is None:
            return stack.applied_patches
        applied, merge = failed
        taken = {other.name for other in stack.applied_patches}
        absent = [
            other for other in _below(inputs, applied_patches, applied) if other.name not in wanted | taken
        ]
        needed = culprits(inputs.blobs, applied, merge, absent)
        if not needed:
            rivals = ", ".join(culprits(inputs.blobs, applied, merge, stack.applied_patches)) or "the base"
            raise ActionNeeded(
                f"{applied.name} conflicts with {rivals} in {merge.conflicts[0].file.path}",
                "Send them separately, or edit them into one patch.",
            )
        wanted.update(needed)


def _below(
    inputs: StackInputs, applied_patches: Sequence[AppliedPatch], applied: AppliedPatch
) -> list[AppliedPatch]:
    """Returns the patches that are part of the tree to which `applied` was applied."""
    return [
        other
        for other in applied_patches[: applied_patches.index(applied)]
        if applied.sits_on(other, inputs.families)
    ]

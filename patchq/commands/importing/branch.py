"""`patchq import --range`: turns a fork's branch into a series, all or nothing."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from patchq.commands.importing.branch_line import BranchLine, Straightener, single_fork_point
from patchq.context import Context
from patchq.git.commit_search import fork_points, mainline, only_in
from patchq.git.content import diff_trees
from patchq.git.history import is_ancestor
from patchq.git.trees import changes
from patchq.judge.decisions import Decisions
from patchq.judge.judging import replay_on
from patchq.merge.change import change_between
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput, ExternalFailure
from patchq.model.mail import PatchText
from patchq.model.project import BASE_STAGE, Project
from patchq.model.results import Done
from patchq.model.series import Series
from patchq.model.verdicts import Settled, Verdict
from patchq.patch.writer import plan_from_body
from patchq.series.loading import Loaded, load_series
from patchq.series.restacking import add_in_stage, files_for, with_entries
from patchq.series.stack import AppliedPatch, Patch, Stack, in_stage_order
from patchq.series.target import Keys, target_series
from patchq.series.writing import Rewrite, write
from patchq.upstream.base import Upstream
from patchq.upstream.base_tree import BaseTree, Pin
from patchq.upstream.session import Session
from patchq.upstream.sources import blobs_of, landing_message
from patchq.workspace.names import check_optional_folder, patch_name, version_name


@dataclass(frozen=True)
class CommitRange:
    first: str
    last: str
    from_merge_base: bool  # A...B: the series stands on the merge base, not on A
    fork_url: str | None
    first_parent: bool

    @classmethod
    def parse(cls, text: str, fork_url: str | None, *, first_parent: bool) -> "CommitRange":
        parts = re.split(r"(\.\.\.?)", text.strip())
        if len(parts) != 3 or not all(parts):
            raise BadInput(f"'{text}' is no range", "Write A..B or A...B, such as main...my-branch.")
        return cls(parts[0], parts[2], parts[1] == "...", fork_url, first_parent)

    def __str__(self) -> str:
        return f"{self.first}{'...' if self.from_merge_base else '..'}{self.last}"

    def command(self, project: str, *options: str) -> Command:
        flags = ["--first-parent"] if self.first_parent else []
        if self.fork_url:
            flags += ["--from", self.fork_url]
        return Command("import", project, "--range", self, *flags, *options)


def import_range(
    context: Context,
    project_name: str,
    commits: CommitRange,
    base: str | None,
    version: str | None,
    keys: Keys,
) -> Done:
    with context.workspace.lock():
        project = context.workspace.project(project_name)

        def run(session: Session) -> Done:
            series = _series_for(context, session, project, commits, base, version, keys)
            path = keys.submodule and check_optional_folder(keys.submodule)
            pin = BaseTree(session, project, series.base).pin(path, {})
            fork, start, tip = _ends(session, project, pin.upstream, commits)
            point = single_fork_point(fork, tip, [start, pin.commit])
            branch = project.moved_to.branch if project.moved_to and series.base.moved else project.branch
            later = _later_upstream(pin.upstream, None if path else branch, tip, point)
            line = Straightener(fork, tip, point, later, first_parent=commits.first_parent).straighten()
            new = _new_patches(context, project, series, line, Pin.at(fork, point, pin.subdir), keys)
            patches = [applied.patch for applied in new]
            loaded = load_series(context, session, project, series, writing=True, also=patches).require_fit()
            stack = _on_top(loaded, new) or _merged_in(context, loaded, new, line, commits)
            return _write(context, loaded, stack, new, line.notes)

        return context.run(run)


def _ends(
    session: Session, project: Project, upstream: Upstream, commits: CommitRange
) -> tuple[Upstream, str, str]:
    """Returns the repository that has the range, and its two ends."""
    fork = session.open(commits.fork_url) if commits.fork_url else upstream
    start, tip = _resolve(session, upstream, fork, commits.first), session.resolve(fork, commits.last)
    if start == tip:
        raise BadInput(f"{commits} holds no commit", "Name the older end first, as in v1.0..my-branch.")
    if is_ancestor(session.store, tip, start):
        raise BadInput(
            f"{commits} holds no commit, since {commits.first} has all of {commits.last}",
            "Name the older end first: `$COMMAND`.",
            replace(commits, first=commits.last, last=commits.first).command(project.name),
        )
    return fork, start, tip


def _series_for(
    context: Context,
    session: Session,
    project: Project,
    commits: CommitRange,
    base: str | None,
    version: str | None,
    keys: Keys,
) -> Series:
    """Without --base, the range's start is the base, unless the commits join a series that exists."""
    versions = context.workspace.versions(project.name)
    fork = session.open(commits.fork_url) if commits.fork_url else None
    is_upper_part = keys.submodule or (keys.stage != BASE_STAGE and versions and not version)
    if base or is_upper_part or (version and version_name(version) in versions):
        return _series(context, session, project, fork, base, version)
    if commits.from_merge_base:
        holder, start, tip = _ends(session, project, session.open(project.url), commits)
        point = single_fork_point(holder, tip, [start])
        # Upstream's branch keeps moving, so the version is named after the fork's branch instead.
        if point != start or not session.open(project.url).tagged(commits.first):
            name = version or (tip[:12] if _is_relative(commits.last) else commits.last)
            return _series(
                context, session, project, fork, None if version_name(name) in versions else point, name
            )
    return _series(context, session, project, fork, commits.first, version)


def _is_relative(ref: str) -> bool:
    return bool(re.search(r"^HEAD$|[~^]", ref))


def _resolve(session: Session, upstream: Upstream, fork: Upstream, ref: str) -> str:
    """Resolves a ref. Upstream's ref wins over the fork's, because a fork's copy is often out of date."""
    first, second = (fork, upstream) if _is_relative(ref) else (upstream, fork)
    try:
        return session.resolve(first, ref)
    except BadInput:
        return session.resolve(second, ref)


def _series(
    context: Context,
    session: Session,
    project: Project,
    fork: Upstream | None,
    ref: str | None,
    version: str | None,
) -> Series:
    if ref is None or fork is None:
        return target_series(context, session, project, ref, version)
    upstream = session.open(project.url)
    commit = _resolve(session, upstream, fork, ref)
    try:
        upstream.need_commit(commit)
    except BadInput:
        raise BadInput(
            f"{ref} is a commit of the fork alone, so no series can stand on it",
            "Pass --base REF, a commit that upstream has.",
        ) from None
    try:
        is_upstreams_name = session.resolve(upstream, ref) == commit
    except BadInput:
        is_upstreams_name = False
    if is_upstreams_name:
        return target_series(context, session, project, ref, version)
    name = version or (commit[:12] if _is_relative(ref) else ref)
    return target_series(context, session, project, commit, name)


def _later_upstream(upstream: Upstream, branch: str | None, tip: str, point: str) -> str | None:
    """Finds the newest commit of upstream's own branch that came in by a merge after `point`."""
    store = upstream.store
    merged = {one for commit in only_in(store, tip, [point]) for one in store.commit(commit).parents[1:]}
    if not merged - {point}:
        return None
    try:
        newest = upstream.tip(branch)
    except (BadInput, ExternalFailure) as error:
        upstream.events.warn(f"merges of upstream count as the branch's own work: {error.message}")
        return None
    candidates = merged.intersection(mainline(store, newest, point)).difference(mainline(store, tip, point))
    return fork_points(store, tip, sorted(candidates))[0] if candidates else None


def _new_patches(
    context: Context, project: Project, series: Series, line: BranchLine, pin: Pin, keys: Keys
) -> list[AppliedPatch]:
    """Makes a patch of each commit. It skips those that an earlier import added, even if since dropped."""
    store = pin.upstream.store
    known = {*(entry.origin for entry in series.patches), *(record.origin for record in series.dropped)}
    links = [link for link in line.links if link.commit.id not in known]
    if len(links) < len(line.links):
        line.notes.append(f"passed over {len(line.links) - len(links)} commit(s) that came in before")
    pin.upstream.need_blobs(b for link in links for b in blobs_of(changes(store, link.before, link.after)))
    taken = context.workspace.taken_names(series)
    applied_patches = []
    for link in links:
        message = landing_message(link.commit)
        entry = keys.entry(project, patch_name(message.subject, taken))
        taken.add(entry.name)
        text = PatchText(message, diff_trees(store, link.before, link.after))
        patch = Patch(replace(entry, upstream=plan_from_body(message.body), origin=link.commit.id), text)
        change = change_between(store, link.before, link.after)
        applied_patches.append(AppliedPatch(patch, pin, pin.tree, link.before, link.after, change))
    return applied_patches


def _on_top(loaded: Loaded, new: Sequence[AppliedPatch]) -> Stack | None:
    """Adds the commits directly if they were made on exactly the series' tree. Otherwise returns None."""
    stack, stages = loaded.stack, loaded.project.stage_order
    if new and (
        stages.index(stack.stage) > stages.index(new[0].entry.stage)
        or [applied.before for applied in new]
        != [stack.reach(new[0].entry), *(one.after for one in new[:-1])]
    ):
        return None
    for applied in new:
        stack.push(applied.patch, applied.after)
    return stack


def _merged_in(
    context: Context, loaded: Loaded, new: Sequence[AppliedPatch], line: BranchLine, commits: CommitRange
) -> Stack:
    """Replays the commits onto the series, and leaves out those that upstream is proven to have."""
    series, existing = loaded.series, loaded.stack.applied_patches
    applied_patches = in_stage_order([*existing, *new], loaded.project)
    # A commit that is only likely-upstreamed is imported. `status` reports it later.
    replay = replay_on(
        loaded,
        series.base,
        applied_patches,
        Decisions(kept={applied.name for applied in new}),
        ends_at_stop=True,
        suggests=False,
    )
    lost = (replay.outcomes[one.name] for one in existing if not replay.outcomes[one.name].carried)
    if stop := replay.first_stop or next(lost, None):
        whole = replace(commits, from_merge_base=True)
        is_enough = not existing and not commits.from_merge_base
        raise ActionNeeded(
            f'"{stop.judgement.subject}" can\'t go into {series.label}: {stop.judgement.reason}',
            f"Nothing was imported. Import the branch where it stands, which is --base {line.start[:12]}: "
            "`$COMMAND`. Then run `$COMMAND`.",
            whole.command(series.project, *([] if is_enough else ["--version", "NEW"])),
            Command("rebase", series.project, "--onto", series.base.ref),
        )
    for outcome in (replay.outcomes[applied.name] for applied in new):
        judgement = outcome.judgement
        if not outcome.carried:
            line.notes.append(f'left out "{judgement.subject}": {judgement.reason}')
        elif judgement.verdict is Verdict.PARTIAL:
            line.notes.append(f"{judgement.name}: {judgement.reason}")
        if outcome.carried and judgement.settled is Settled.KEPT:
            context.events.warn(f"{series.base.ref} has a commit that resembles {judgement.name}; it is kept")
    return replay.stack


def _write(
    context: Context, loaded: Loaded, stack: Stack, new: Sequence[AppliedPatch], notes: Sequence[str]
) -> Done:
    series = loaded.series
    entries, files = files_for(stack)
    names = [applied.name for applied in new if applied.name in entries]
    if not names:
        return Done(f"Nothing to import: {series.label} already has all of that.", tuple(notes))
    order = list(series.patches)
    for name in names:
        entries[name] = replace(entries[name], not_upstream=())
        order = add_in_stage(order, entries[name], loaded.project.stage_order)
    rewrite = Rewrite(with_entries(series, order, entries), files)
    write(context, f"import {len(names)} patch(es) into {series.label}", rewrite)
    return Done(
        f"Imported {len(names)} patch(es) into {series.label}, on {series.base.commit[:12]}.",
        (*names, *notes),
        str(Command("rebase", series.project, "--onto", "REF")),
    )

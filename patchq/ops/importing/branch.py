"""`patchq import --range`: turns a fork's branch into a series, all or nothing."""

import re
from collections.abc import Sequence
from dataclasses import replace

from patchq.git.commit_search import fork_points, mainline, only_in
from patchq.git.content import diff_trees
from patchq.git.trees import changes
from patchq.merge.change import change_between
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput, ExternalFailure
from patchq.model.mail import PatchText
from patchq.model.project import Project
from patchq.model.results import Done
from patchq.model.series import Series
from patchq.model.verdicts import Verdict
from patchq.ops.importing.branch_line import BranchLine, Straightener, single_fork_point
from patchq.ops.importing.target import Keys, target_series
from patchq.patch.writer import plan_from_body
from patchq.replay.decisions import Decisions
from patchq.replay.replay import Replay
from patchq.service.context import Context
from patchq.service.judging import replay_on
from patchq.service.loading import load_series
from patchq.service.restacking import add_in_stage, files_for, with_entries
from patchq.service.writing import Rewrite, write
from patchq.stack.stack import AppliedPatch, Patch, in_stage_order
from patchq.upstream.base import Upstream
from patchq.upstream.base_tree import BaseTree, Pin
from patchq.upstream.session import Session
from patchq.upstream.sources import blobs_of, message_of
from patchq.workspace.names import check_optional_folder, patch_name, version_name


def import_range(
    context: Context,
    project_name: str,
    commits: str,
    fork_url: str | None,
    base: str | None,
    version: str | None,
    keys: Keys,
) -> Done:
    first, _, last = commits.partition("..")
    if not first or not last or last.startswith("."):
        raise BadInput(f"'{commits}' is no range", "Write A..B, such as v1.0..my-branch.")
    with context.workspace.lock():
        project = context.workspace.project(project_name)

        def run(session: Session) -> Done:
            fork = session.open(fork_url) if fork_url else None
            appending = keys.submodule or (
                version and version_name(version) in context.workspace.versions(project.name)
            )
            series = _series(context, session, project, fork, base or (None if appending else first), version)
            path = keys.submodule and check_optional_folder(keys.submodule)
            pin = BaseTree(session, project, series.base).pin(path, {})
            fork = fork or pin.upstream
            start, tip = _resolve(session, pin.upstream, fork, first), session.resolve(fork, last)
            if not only_in(session.store, tip, [start]):
                raise BadInput(
                    f"{commits} holds no commit", "Name the older end first, as in v1.0..my-branch."
                )
            point = single_fork_point(fork, tip, [start, pin.commit])
            branch = project.moved_to.branch if project.moved_to and series.base.moved else project.branch
            later = _later_upstream(pin.upstream, None if path else branch, tip, point)
            line = Straightener(fork, tip, point, later).straighten()
            return _add(context, session, project, series, line, Pin.at(fork, point, pin.subdir), keys)

        return context.run(run)


def _is_relative(ref: str) -> bool:
    return bool(re.search(r"^HEAD$|[~^]", ref))


def _resolve(session: Session, upstream: Upstream, fork: Upstream, ref: str) -> str:
    """A name means upstream's commit if upstream has one, since a fork's copy is often stale."""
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


def _layers(
    context: Context, project: Project, series: Series, line: BranchLine, pin: Pin, keys: Keys
) -> list[AppliedPatch]:
    store = pin.upstream.store
    pin.upstream.need_blobs(
        b for link in line.links for b in blobs_of(changes(store, link.before, link.after))
    )
    taken = context.workspace.taken_names(series)
    applied_patches = []
    for link in line.links:
        message = message_of(link.commit)
        entry = keys.entry(project, patch_name(message.subject, taken))
        taken.add(entry.name)
        text = PatchText(message, diff_trees(store, link.before, link.after))
        patch = Patch(replace(entry, upstream=plan_from_body(message.body)), text)
        change = change_between(store, link.before, link.after)
        applied_patches.append(AppliedPatch(patch, pin, pin.tree, link.before, link.after, change))
    return applied_patches


def _add(
    context: Context,
    session: Session,
    project: Project,
    series: Series,
    line: BranchLine,
    pin: Pin,
    keys: Keys,
) -> Done:
    new = _layers(context, project, series, line, pin, keys)
    patches = [applied.patch for applied in new]
    loaded = load_series(context, session, project, series, writing=True, also=patches).require_fit()
    applied_patches = in_stage_order([*loaded.stack.applied_patches, *new], project)
    # Only proof leaves a commit out. One that upstream merely resembles comes in, for `status` to point at.
    replay = replay_on(
        loaded, series.base, applied_patches, Decisions(kept={applied.name for applied in new})
    )
    _refuse_stops(replay, series, line, loaded.stack.applied_patches)
    entries, files = files_for(replay.stack)
    order, names, notes = list(series.patches), [], list(line.notes)
    for applied in new:
        judgement = replay.outcomes[applied.name].judgement
        if applied.name not in entries:
            notes.append(f'left out "{judgement.subject}": {judgement.reason}')
            continue
        if judgement.verdict is Verdict.PARTIAL:
            notes.append(f"{applied.name}: {judgement.reason}")
        if judgement.settled == "kept":
            context.events.warn(f"{series.base.ref} has a commit that resembles {applied.name}; it is kept")
        entries[applied.name] = replace(entries[applied.name], not_upstream=())
        order = add_in_stage(order, applied.entry, project.stage_order)
        names.append(applied.name)
    if not names:
        return Done(f"Nothing to import: {series.label} already has all of that.", tuple(notes))
    write(
        context,
        f"import {len(names)} patch(es) into {series.label}",
        Rewrite(with_entries(series, order, entries), files),
    )
    return Done(
        f"Imported {len(names)} patch(es) into {series.label}, on {series.base.commit[:12]}.",
        (*names, *notes),
        f"patchq rebase {project.name} --onto REF",
    )


def _refuse_stops(replay: Replay, series: Series, line: BranchLine, existing: Sequence[AppliedPatch]) -> None:
    lost = (
        replay.outcomes[applied.name] for applied in existing if not replay.outcomes[applied.name].carried
    )
    if stop := replay.first_stop or next(lost, None):
        raise ActionNeeded(
            f'"{stop.judgement.subject}" can\'t go into {series.label}: {stop.judgement.reason}',
            "Nothing was imported. Import it where the branch stands, with --base "
            f"{line.start[:12]} and a new --version, then run `$COMMAND`.",
            Command("rebase", series.project, "--onto", series.base.ref),
        )

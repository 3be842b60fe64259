"""Keeps this clone's pending jobs and the shared ones in `pending/` the same.

For a shared job, `pending/` has the last word, since a pull, a merge or a switch of branch may have changed
it. The state in `.patchq/` adds what only this clone has, such as the work folder. A command reads `pending/`
when it starts, and writes it when it ends. Whatever gives way is set aside, and the user is told.

`Workspace.shared_mark` is a file with a digest of the job as this clone last read or wrote it.
"""

from collections.abc import Collection, Iterator, Mapping
from contextlib import closing, contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from hashlib import sha256

from patchq.context import Context
from patchq.git.store import Store
from patchq.job import workplace
from patchq.job.attempt import Attempt
from patchq.job.conflict import Stop
from patchq.job.shared_files import (
    SharedJob,
    decision_on,
    folder_of,
    gives,
    job_files,
    loses_comments,
    read_job,
    read_resolution,
    resolution_path,
    why_outdated,
    write_resolution,
)
from patchq.job.state import (
    Job,
    Member,
    ProjectState,
    SharedResolution,
    clear_state,
    forget_finished_bump,
    listed_bump,
    load_bump,
    load_state,
    save_bump,
    save_state,
)
from patchq.judge.decisions import Decisions
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.rebasing import Action
from patchq.workspace.atomic import write_atomically
from patchq.workspace.layout import PENDING_FOLDER, digest
from patchq.workspace.set_aside import set_aside
from patchq.workspace.transaction import Transaction
from patchq.workspace.workspace import Workspace


@contextmanager
def following_pending(context: Context, *, is_for_user: bool = True) -> Iterator[list[str]]:
    """Locks the workspace, and keeps `pending/` up to date, even if the command fails.

    It gives a list, to which the command adds the projects that are to be shared from now on.
    """
    workspace = context.workspace
    with workspace.lock():
        forget_finished_bump(workspace)
        with closing(Store()) as store:
            for project in sorted({*workspace.shared_projects(), *workspace.marked_projects()}):
                _read_project(context, store, project)
        at_start = {project: read_job(workspace, project) for project in workspace.marked_projects()}
        newly_shared: list[str] = []
        try:
            yield newly_shared
        finally:
            _read_changed_projects(context, at_start)
            if _write_projects(context, newly_shared) and is_for_user:
                context.events.note(
                    f"{PENDING_FOLDER}/ has changed. Commit it, for other clones to go on from"
                )


def projects_of_job(workspace: Workspace, project: str) -> list[str]:
    """Names the projects that have to be shared along with this one: all of its bump."""
    members = load_bump(workspace).members
    state = load_state(workspace, project)
    if any(one.project == project and (state is None or one.task == state.task) for one in members):
        return [one.project for one in members]
    return [project] if state else []


def refuse_to_share_pick(workspace: Workspace, project: str) -> None:
    state = load_state(workspace, project)
    if state and state.task.action is not Action.REBASE:
        raise BadInput(
            f"only a rebase, a restack or a bump can be shared, and the pending job is: {state.task}",
            "Leave out --share.",
        )


def remove_finished(context: Context, transaction: Transaction, projects: list[str]) -> None:
    """Deletes these projects' files in `pending/`, in the transaction that writes their series."""
    workspace = context.workspace
    jobs = filter(None, (read_job(workspace, project) for project in projects))
    paths = [path for job in jobs for path in job_files(workspace, job)]
    _keep_copies(context, [path for path in paths if loses_comments(workspace, path, None)])
    for path in paths:
        transaction.write(path, None)


def _keep_copies(context: Context, paths: list[str]) -> None:
    if earlier := {path: data for path in paths if (data := context.workspace.read(path))}:
        copy = set_aside(context.workspace, earlier)
        context.events.note(f"a copy of what this replaces in {PENDING_FOLDER}/ is kept in {copy}")


# From pending/ to this clone


def _read_changed_projects(context: Context, at_start: Mapping[str, SharedJob | None]) -> None:
    """A merge tool or a command may run for long, and a pull during that time must not be overwritten."""
    workspace = context.workspace
    for project, job in at_start.items():
        if job and workspace.shared_mark(project).exists() and read_job(workspace, project) != job:
            state = load_state(workspace, project)
            decided_since = _decided_patches(state) - job.patch_ids.keys() if state else ()
            with closing(Store()) as store:
                _read_project(context, store, project, decided_since)


def _read_project(context: Context, store: Store, project: str, decided_since: Collection[str] = ()) -> None:
    """`decided_since` names the patches that this clone has decided on since it last wrote `pending/`."""
    workspace = context.workspace
    job, mark = read_job(workspace, project), workspace.shared_mark(project)
    state, was_shared = load_state(workspace, project), mark.exists()
    if job is None:
        _end_local_job(context, store, project, f"{folder_of(project)} is gone")
        return
    if fault := why_outdated(workspace, job):
        context.events.warn(f"{fault} If somebody has finished it, delete {folder_of(project)}")
    task, seen = job.member.task, _digest(job_files(workspace, job))
    if was_shared and mark.read_bytes() == seen and (state or task is None):
        return
    if state and state.task != task:
        if not was_shared and _needs_finishing(context, state):
            context.events.warn(
                f"{folder_of(project)} isn't used while another job is pending here: {state.task}. "
                f"Finish that, or give it up with `{Command('rebase', project, '--abort')}`"
            )
            _list_in_bump(workspace, project, job)
            return
        _end_local_job(context, store, project, f"{folder_of(project)} holds another job")
        state = None
    _list_in_bump(workspace, project, job)
    if task:
        state = state or ProjectState(task)
        unshared = decided_since if was_shared else _decided_patches(state)
        merged = _merged(context, store, state, job, unshared)
        if not was_shared:
            merged.decisions.proposals_accepted |= state.decisions.proposals_accepted
        save_state(workspace, merged)
    _mark(workspace, project, seen)


def _decided_patches(state: ProjectState) -> set[str]:
    return {*state.decisions.names, *state.decisions.resolutions}


def _needs_finishing(context: Context, state: ProjectState) -> bool:
    return state.task.action is not Action.REBASE or workplace.holds_work(context, state)


def _end_local_job(context: Context, store: Store, project: str, why: str) -> None:
    """Somebody has finished the job or given it up, or it is on another branch."""
    workspace = context.workspace
    if state := load_state(workspace, project):
        state = workplace.close(context, workplace.repair(context, state))
        job = _job_from(store, Member(project, task=state.task), listed_bump(workspace), state, None)
        kept = ""
        if job.patch_ids:
            kept = f". Its decisions are kept in {set_aside(workspace, job_files(workspace, job))}"
        context.events.note(f"{why}, so this job is no longer pending here: {state.task}{kept}")
    clear_state(workspace, project)
    _list_in_bump(workspace, project, None)
    workspace.shared_mark(project).unlink(missing_ok=True)


def _list_in_bump(workspace: Workspace, project: str, job: SharedJob | None) -> None:
    bump = listed_bump(workspace)
    members = {one.project: one for one in bump.members}
    if job and job.is_bump:
        members[project] = job.member
        bump = replace(bump, test=job.test)
    else:
        members.pop(project, None)
    save_bump(workspace, replace(bump, members=tuple(members.values())))


def _merged(
    context: Context, store: Store, state: ProjectState, job: SharedJob, unshared: Collection[str]
) -> ProjectState:
    """Gives the state with the job's decisions. Those on the `unshared` patches stay, unless they clash."""
    project, local = state.task.project, state.decisions
    decisions = replace(deepcopy(job.decisions), paused_at=local.paused_at)
    judged = {name: job.patch_ids[name] for name in decisions.names}
    unread = {name: job.resolution_of(name) for name in job.resolutions}
    replaced = []
    for name in sorted(local.names):
        own = decision_on(local, name)
        if name in unshared and name not in job.patch_ids:
            if own[0]:
                decisions.decide(name, own[0], own[1])
            if name in local.suggestions_accepted:
                decisions.suggestions_accepted.add(name)
            judged[name] = state.judged.get(name, "")
        elif own[0] and own != decision_on(decisions, name):
            replaced.append(name)
    for name, resolution in {**local.resolutions, **state.as_merged}.items():
        if name in unread and gives(store, unread[name], resolution):
            decisions.resolutions[name] = resolution
            del unread[name]
        elif name in local.resolutions and name in unshared and name not in unread:
            decisions.resolutions[name] = local.resolutions[name]
        elif name in local.resolutions:
            replaced.append(name)
    replaced += [name for name, text in state.unread.items() if unread.get(name) != text]
    if replaced:
        earlier = _job_from(store, job.member, listed_bump(context.workspace), state, None)
        copy = set_aside(context.workspace, job_files(context.workspace, earlier))
        context.events.warn(
            f"{folder_of(project)} differs from this clone about {', '.join(dict.fromkeys(replaced))}, "
            f"and is followed. What this clone had is kept in {copy}"
        )
    suggested = {name: one for name, one in state.suggested.items() if name not in (*replaced, *unread)}
    state = replace(state, decisions=decisions, judged=judged, unread=unread, suggested=suggested)
    return replace(state, as_merged={}, is_behind=True)


def read_resolutions(
    attempt: Attempt, decisions: Decisions, unread: Mapping[str, SharedResolution], *, drops_likely: bool
) -> dict[str, SharedResolution]:
    """Adds to `decisions` the resolutions that the replay reaches, and gives the others.

    A resolution is a diff on top of the earlier patches, so each takes a replay with those resolved.
    """
    left = dict(unread)
    for name in [applied.name for applied in attempt.applied_patches if applied.name in unread]:
        path = resolution_path(attempt.task.project, name)
        if name in decisions.left_out:
            continue
        if attempt.patch_id(name) != unread[name].patch_id:
            attempt.context.events.warn(f"{name} has changed since it was resolved, so {path} isn't used")
            continue
        # Resolving a likely-upstreamed patch has kept it.
        attempt.replay_with(replace(decisions, kept={*decisions.kept, *left}, drops_likely=drops_likely))
        if name not in attempt.reached:
            break
        if attempt.replay.outcomes[name].merge is None:
            continue
        resolution = read_resolution(attempt.session.store, unread[name], partial(attempt.files_before, name))
        if resolution:
            decisions.resolutions[name] = resolution
            del left[name]
        else:
            attempt.context.events.warn(f"{path} doesn't apply on top of the earlier patches, and isn't used")
    return left


# From this clone to pending/


def _write_projects(context: Context, newly_shared: list[str]) -> bool:
    """Gives True if a file changed."""
    workspace, events = context.workspace, context.events
    bump = listed_bump(workspace)
    members = {one.project: one for one in bump.members}
    projects = {*workspace.marked_projects(), *newly_shared}
    if projects & members.keys():  # a project that joins a shared bump is shared too
        projects |= members.keys() - set(workspace.shared_projects())
    writes: dict[str, bytes | None] = {}
    marks: dict[str, bytes] = {}
    is_abort = False
    with closing(Store()) as store:
        for project in sorted(projects):
            old, state = read_job(workspace, project), load_state(workspace, project)
            if old and not workspace.shared_mark(project).exists():
                continue  # another job of this clone is in its way
            member, new = members.get(project), None
            if old and state is None and (member is None or old.patch_ids):
                is_abort = True
            if state and not (member and member.task == state.task):
                new = _job_from(store, Member(project, task=state.task), Job(), state, old)
            elif member:
                new = _job_from(store, member, bump, state, old)
            files = job_files(workspace, new) if new else {}
            if new:
                marks[project] = _digest(files)
            writes |= dict.fromkeys(job_files(workspace, old) if old else ())
            writes |= files
            if state and project in newly_shared and workplace.read_edits(context, state):
                go_on = Command("rebase", project, "--continue")
                events.warn(f"your edits to the stop of {project} are shared only once `{go_on}` takes them")
    changes = {path: data for path, data in writes.items() if workspace.read(path) != data}
    if changes:
        _commit(context, changes, is_abort=is_abort)
    for project in projects - marks.keys():
        workspace.shared_mark(project).unlink(missing_ok=True)
    for project, seen in marks.items():
        _mark(workspace, project, seen)
    return bool(changes)


def _commit(context: Context, changes: Mapping[str, bytes | None], *, is_abort: bool) -> None:
    """Only `--abort` is a step for `undo`. The other steps of a pending job never are."""
    workspace = context.workspace
    losing = [
        path
        for path, data in changes.items()
        if is_abort or path.endswith(".patch") or loses_comments(workspace, path, data)
    ]
    _keep_copies(context, losing)
    with workspace.transaction(f"the removal of a job from {PENDING_FOLDER}/", undoable=is_abort) as change:
        for path, data in changes.items():
            change.write(path, data)


def _job_from(
    store: Store, member: Member, bump: Job, state: ProjectState | None, old: SharedJob | None
) -> SharedJob:
    """A resolution keeps the text that it has in `old`, so that a file changes only when its meaning does."""
    is_bump = any(one.project == member.project for one in bump.members)
    if state is None:
        return SharedJob(member, is_bump, is_bump and bump.test)
    texts = dict(state.unread)
    for name, resolution in {**state.decisions.resolutions, **state.as_merged}.items():
        if old and name in old.resolutions and gives(store, old.resolution_of(name), resolution):
            texts[name] = old.resolution_of(name)
        else:
            text = write_resolution(store, name, resolution, _origin(state, name))
            texts[name] = SharedResolution(resolution.patch_id, text)
    decisions = replace(deepcopy(state.decisions), resolutions={})
    # Another clone may have other suggestions. It gets the files that were accepted here, and no others.
    stopped_at = state.stop.patch if state.stop else None
    decisions.suggestions_accepted -= state.as_merged.keys() - {stopped_at}
    if state.stop and not _has_accepted_parts(state.stop):  # the flag would only accept that clone's guesses
        decisions.suggestions_accepted -= {stopped_at} - (
            old.decisions.suggestions_accepted if old else set()
        )
    patch_ids = {name: text.patch_id for name, text in texts.items()}
    patch_ids |= {name: state.judged[name] for name in decisions.names if name in state.judged}
    resolutions = {name: text.text for name, text in texts.items() if text.patch_id == patch_ids[name]}
    return SharedJob(member, is_bump, is_bump and bump.test, decisions, patch_ids, resolutions)


def _has_accepted_parts(stop: Stop) -> bool:
    return bool(stop.resolved) or any(file.is_restated for file in stop.files.values())


def _origin(state: ProjectState, name: str) -> str:
    by_hand = state.decisions.resolutions.get(name)
    if name in state.suggested and state.suggested[name].is_accepted:
        return "with an accepted suggestion from the command of --resolve-with"
    if by_hand is None:
        return "with accepted suggestions"
    if state.as_merged.get(name, by_hand).files.keys() != by_hand.files.keys():
        return "by hand, and with accepted suggestions"
    return "by hand"


def _digest(files: Mapping[str, bytes]) -> bytes:
    return sha256(
        ascii([(path, digest(path, data)) for path, data in sorted(files.items())]).encode()
    ).digest()


def _mark(workspace: Workspace, project: str, seen: bytes) -> None:
    workspace.state_dir()
    write_atomically(workspace.shared_mark(project), seen)

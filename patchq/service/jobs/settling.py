"""Drives a job to its end: stops for a person, takes their decisions, and writes the series."""

from collections.abc import Sequence
from dataclasses import replace

from patchq.git.trees import file_at
from patchq.merge.markers import learn_resolutions
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.rebasing import Answers, Side
from patchq.model.results import Done, RebaseResult
from patchq.model.verdicts import ConflictKind
from patchq.replay.decisions import Content, Resolution, ResolvedFile, patch_id
from patchq.replay.outcome import Outcome
from patchq.service.context import Context
from patchq.service.jobs import deciding
from patchq.service.jobs.attempt import Attempt
from patchq.service.jobs.job import Job
from patchq.service.jobs.pending import Pending, PendingStore, Remembered
from patchq.service.jobs.plans import JobPlan, commit
from patchq.service.jobs.workfolder import OpenFile, Reading, put
from patchq.upstream.session import Session
from patchq.workspace.names import check_repo_path


def plan(context: Context, session: Session, job: Job, answers: Answers, *, dry_run: bool) -> JobPlan:
    """Replays a job, and writes no series. Unless it is a dry run, a stop is saved for a person to settle.

    For a real run, the caller holds the workspace's lock.
    """
    if dry_run:
        attempt, pending = Attempt(context, session, job, writing=False), Pending(job)
        kept = deciding.record(attempt, pending.decisions, answers)
        attempt.replay_with(pending.decisions)
        deciding.check_kept(attempt, kept)
        return JobPlan(pending, attempt.result(dry_run=True), None)
    store = PendingStore(context.workspace, job.project)
    earlier = store.load()
    if earlier and earlier.job != job:
        if earlier.decisions or store.folder(earlier).read().has_edits:
            raise ActionNeeded(
                f"another job is pending and holds your edits: {earlier.job}",
                f"Finish it with `patchq rebase {job.project} --continue`, or give it up with --abort.",
            )
        earlier = None
    return _advance(context, session, store, earlier or Pending(job), answers)


def run(context: Context, session: Session, job: Job, answers: Answers, *, dry_run: bool) -> RebaseResult:
    """Plans one job, and commits it if nothing stops it."""
    return commit(context, str(job), [plan(context, session, job, answers, dry_run=dry_run)])[0]


def resume(context: Context, project: str, answers: Answers) -> RebaseResult:
    with context.workspace.lock():
        store = PendingStore(context.workspace, context.workspace.project(project).name)
        planned = context.run(lambda session: _advance(context, session, store, _require(store), answers))
        return commit(context, str(planned.pending.job), [planned])[0]


def abort(context: Context, project: str) -> Done:
    with context.workspace.lock():
        store = PendingStore(context.workspace, context.workspace.project(project).name)
        try:
            pending = _require(store)
        except BadInput:
            if not store.home.exists():
                raise
            store.clear()
            return Done(f"Removed what was left of a rebase of {store.project}.")
        reading = store.folder(pending).read()
        Remembered(context.workspace).learn(_lessons(pending, reading))
        if reading.has_edits:
            _set_aside(context, store, pending)
        store.clear()
    return Done(f"Gave up: {pending.job}. The series is as it was.")


def _require(store: PendingStore) -> Pending:
    if pending := store.load():
        return pending
    raise BadInput(
        f"no rebase of {store.project} is pending",
        f"Start one with `patchq rebase {store.project} --onto REF`.",
    )


def _advance(
    context: Context, session: Session, store: PendingStore, pending: Pending, answers: Answers
) -> JobPlan:
    """Takes in the answers and the work folder first, so that one replay serves."""
    attempt, folder = Attempt(context, session, pending.job, writing=True), store.folder(pending)
    kept = deciding.record(attempt, pending.decisions, answers)
    reading = None
    if pending.patch and pending.patch not in pending.decisions.dropped:
        folder.restore_missing()
        if answers and not answers.open_paths:
            reading = _take_up_edits(attempt, store, pending, answers)
    attempt.replay_with(pending.decisions)
    deciding.check_kept(attempt, kept)
    if answers.open_paths and pending.patch and pending.patch not in pending.decisions.dropped:
        _open_more(attempt, store, pending, answers.open_paths)
    if reading:
        attempt.remembered.learn(_lessons(pending, reading))
    # The series may have changed since the stop, so that the patch no longer has a use for the edits.
    outcome = attempt.replay.outcomes.get(pending.patch or "")
    taken_up = bool(reading and outcome and (outcome.judgement.settled or outcome.merge))
    stop = attempt.replay.first_stop
    files = _files_to_open(attempt, stop) if stop else {}
    unmoved = stop and not taken_up and (pending.patch, pending.files) == (stop.applied.name, files)
    if not unmoved and not taken_up and pending.patch and folder.read().has_edits:
        _set_aside(context, store, pending)
    if stop is None:
        return JobPlan(pending, attempt.result(), attempt.rewrite())
    # A suggestion is accepted for the conflict that was seen, not for one that a later edit brings up.
    settled = {name for name, outcome in attempt.replay.outcomes.items() if outcome.judgement.settled}
    pending.decisions.suggestions_accepted &= {*settled, stop.applied.name}
    if not unmoved:
        pending.patch, pending.patch_id, pending.files = None, patch_id(stop.applied.patch), files
        store.save(pending)
        store.folder(pending).create()
        pending.patch = stop.applied.name
    store.save(pending)
    return JobPlan(pending, replace(attempt.result(), workdir=str(folder.path)), None)


def _set_aside(context: Context, store: PendingStore, pending: Pending) -> None:
    shelf = store.folder(pending).set_aside(context.workspace.state_path / "set-aside")
    context.events.warn(f"your edits for {pending.patch} weren't used, and are kept in {shelf}")


def _files_to_open(attempt: Attempt, stop: Outcome) -> dict[str, OpenFile]:
    labels = (f"upstream {attempt.job.onto.ref}", f"patch {stop.applied.name}")
    conflicts = stop.merge.conflicts if stop.merge else ()
    return {one.file.path: OpenFile.of(attempt.session.store, one, *labels) for one in conflicts}


def _take_up_edits(
    attempt: Attempt, store: PendingStore, pending: Pending, answers: Answers
) -> Reading | None:
    """Turns the work folder into a resolution, if it is ready, and otherwise says what it lacks."""
    folder, events = store.folder(pending), attempt.context.events
    reading = folder.read()
    patch = next((one.patch for one in attempt.applied_patches if one.name == pending.patch), None)
    if patch is None or patch_id(patch) != pending.patch_id:
        return None
    if answers.take:
        for path in reading.untouched:
            file = pending.files[path]
            keeps_name = file.kind is ConflictKind.RENAMED_TWICE and answers.take is Side.UPSTREAM
            reading.resolved[file.ours_path if keeps_name else path] = file.settled_as(
                file.taking(answers.take)
            )
            if keeps_name:
                reading.resolved[path] = ResolvedFile(path, None, None)
    elif not answers.accept_suggestions:
        for path in reading.untouched:
            problem = "still has conflict markers" if pending.files[path].marked else "needs a decision"
            reading.faults.append(f"{folder.path / path} {problem}")
    if reading.faults and answers.resolved:
        for fault in reading.faults:
            events.warn(fault)
    if reading.faults or not (reading.resolved or reading.extra):
        return None
    name, earlier = patch.entry.name, pending.decisions.resolution_of(patch)
    files = {**(earlier.files if earlier else {}), **_other_files(attempt, pending, name, reading)}
    pending.decisions.resolutions[name] = Resolution(pending.patch_id, files | reading.resolved)
    attempt.remembered.update(_lessons(pending, reading))
    return reading


def _other_files(attempt: Attempt, pending: Pending, name: str, reading: Reading) -> dict[str, ResolvedFile]:
    """A file that had no conflict is told from upstream's only at the stop, which takes a replay to reach."""
    if not reading.extra:
        return {}
    attempt.replay_with(
        replace(pending.decisions, suggestions_accepted=pending.decisions.suggestions_accepted - {name})
    )
    outcome, files = attempt.replay.outcomes[name], {}
    for path, content in reading.extra.items():
        before = _content_at(attempt, outcome, outcome.onto, path)
        merged = _content_at(attempt, outcome, outcome.merge.tree, path) if outcome.merge else None
        files[path] = ResolvedFile(path, before, content._replace(mode=merged.mode) if merged else content)
        attempt.context.events.note(f"{path} from the work folder goes into {name}")
    return files


def _content_at(attempt: Attempt, outcome: Outcome, tree: str, path: str) -> Content | None:
    entry = file_at(attempt.session.store, tree, path) if tree else None
    if entry and entry.is_blob:
        attempt.replay.stack.pins[outcome.judgement.submodule].upstream.need_blobs([entry.id])
    return Content.of(attempt.session.store, entry)


def _open_more(attempt: Attempt, store: PendingStore, pending: Pending, paths: Sequence[str]) -> None:
    outcome, folder = attempt.replay.outcomes.get(pending.patch or ""), store.folder(pending).path
    for path in map(check_repo_path, paths):
        content = (
            _content_at(attempt, outcome, outcome.merge.tree, path) if outcome and outcome.merge else None
        )
        if content is None:
            raise BadInput(
                f"{pending.job.onto.ref} has no file {path}", "Give its path from the repository's top."
            )
        if not (folder / path).exists():
            put(folder, path, content.data)


def _lessons(pending: Pending, reading: Reading) -> dict[str, bytes]:
    """Gives the resolutions worth remembering, by conflict."""
    lessons: dict[str, bytes] = {}
    for path, resolved in reading.resolved.items():
        if resolved.after and path in pending.files and pending.files[path].marked:
            lessons |= learn_resolutions(pending.files[path].marked, resolved.after.data)
    return lessons

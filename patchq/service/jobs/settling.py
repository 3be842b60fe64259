"""Drives a job to its end: stops for a person, takes their decisions, and writes the series."""

from collections.abc import Sequence
from dataclasses import replace

from patchq.git.trees import file_at
from patchq.merge.markers import learn_resolutions
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.rebasing import Answers
from patchq.model.results import Done, RebaseResult
from patchq.model.verdicts import ConflictKind, Verdict
from patchq.replay.decisions import Content, Decisions, Resolution, ResolvedFile, patch_id
from patchq.replay.replay import Outcome
from patchq.service.context import Context
from patchq.service.jobs.attempt import Attempt
from patchq.service.jobs.job import Job
from patchq.service.jobs.pending import Pending, PendingStore, Remembered
from patchq.service.jobs.workfolder import OpenFile, Reading, put
from patchq.upstream.session import Session
from patchq.workspace.names import check_repo_path


def preview(context: Context, session: Session, job: Job, answers: Answers) -> RebaseResult:
    attempt = Attempt(context, session, job, Decisions(), writing=False)
    decisions = Decisions()
    if _decide(attempt, decisions, answers):
        attempt.replay_with(decisions)
    return attempt.result(dry_run=True)


def start(context: Context, session: Session, job: Job, answers: Answers) -> RebaseResult:
    """Begins a job. The caller holds the workspace's lock."""
    store = PendingStore(context.workspace, job.project)
    pending = store.load()
    if pending and pending.job != job:
        if pending.decisions or store.folder(pending).read().has_edits:
            raise ActionNeeded(
                f"another job is pending and holds your edits: {pending.job}",
                f"Finish it with `patchq rebase {job.project} --continue`, or give it up with --abort.",
            )
        pending = None
    return _advance(context, session, store, pending or Pending(job), answers)


def resume(context: Context, project: str, answers: Answers) -> RebaseResult:
    with context.workspace.lock():
        store = PendingStore(context.workspace, context.workspace.project(project).name)
        return context.run(lambda session: _advance(context, session, store, _require(store), answers))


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
        _remember(Remembered(context.workspace), pending, reading)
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
) -> RebaseResult:
    attempt = Attempt(context, session, pending.job, pending.decisions, writing=True)
    changed = _decide(attempt, pending.decisions, answers)
    taken_up = False
    if pending.patch and pending.patch not in pending.decisions.dropped:
        store.folder(pending).restore_missing()
        if answers.open_paths:
            _open_more(attempt, store, pending, answers.open_paths)
        elif answers != Answers():
            taken_up = _take_up_edits(attempt, store, pending, answers)
    if changed or taken_up:
        attempt.replay_with(pending.decisions)
    stop = attempt.replay.first_stop
    files = _files_to_open(attempt, stop) if stop else {}
    unmoved = stop and not taken_up and (pending.patch, pending.files) == (stop.applied.name, files)
    folder = store.folder(pending)
    if not unmoved and not taken_up and pending.patch and folder.read().has_edits:
        _set_aside(context, store, pending)
    if stop is None:
        return _finish(attempt, store, pending)
    # A suggestion is accepted for the conflict that was seen, not for one that a later edit brings up.
    settled = {name for name, outcome in attempt.replay.outcomes.items() if outcome.judgement.settled}
    pending.decisions.suggestions_accepted &= {*settled, stop.applied.name}
    if not unmoved:
        pending.patch, pending.patch_id, pending.files = None, patch_id(stop.applied.patch), files
        store.save(pending)
        store.folder(pending).create()
        pending.patch = stop.applied.name
    store.save(pending)
    return replace(attempt.result(), workdir=str(folder.path))


def _set_aside(context: Context, store: PendingStore, pending: Pending) -> None:
    shelf = store.folder(pending).set_aside(context.workspace.state_path / "set-aside")
    context.events.warn(f"your edits for {pending.patch} weren't used, and are kept in {shelf}")


def _decide(attempt: Attempt, decisions: Decisions, answers: Answers) -> bool:
    """Records --drop, --keep and --accept-suggestions, and says whether there were any."""
    series = replace(attempt.series, patches=tuple(attempt.entries))
    for wanted in answers.drop:
        name = series.find(wanted).name
        decisions.dropped.add(name)
        decisions.kept.discard(name)
    for wanted in answers.keep:
        name = series.find(wanted).name
        outcome = attempt.replay.outcomes.get(name)
        if name not in decisions.dropped | decisions.kept and not (outcome and _may_be_kept(outcome)):
            verdict = outcome.judgement.verdict if outcome else None
            raise BadInput(
                f"--keep settles a likely-upstreamed patch, and the verdict on {name} is {verdict}",
                "A conflict is settled by editing the work folder and --continue, or by --drop.",
            )
        decisions.kept.add(name)
        decisions.dropped.discard(name)
    if answers.accept_suggestions:
        decisions.suggestions_accepted |= attempt.replay.outcomes.keys()
    return bool(answers.drop or answers.keep or answers.accept_suggestions)


def _may_be_kept(outcome: Outcome) -> bool:
    vendored = any(conflict.kind is ConflictKind.SUBMODULE_GONE for conflict in outcome.judgement.conflicts)
    return vendored or outcome.judgement.verdict is Verdict.LIKELY_UPSTREAMED


def _files_to_open(attempt: Attempt, stop: Outcome) -> dict[str, OpenFile]:
    labels = (f"upstream {attempt.job.onto.ref}", f"patch {stop.applied.name}")
    conflicts = stop.merge.conflicts if stop.merge else ()
    return {one.file.path: OpenFile.of(attempt.session.store, one, *labels) for one in conflicts}


def _take_up_edits(attempt: Attempt, store: PendingStore, pending: Pending, answers: Answers) -> bool:
    """Turns the work folder into a resolution, if it is ready, and otherwise says what it lacks."""
    folder, events = store.folder(pending), attempt.context.events
    reading = folder.read()
    outcome = attempt.replay.outcomes.get(pending.patch or "")
    if outcome is None or not outcome.judgement.stops or patch_id(outcome.applied.patch) != pending.patch_id:
        return False
    if answers.take:
        for path in reading.untouched:
            file = pending.files[path]
            keeps_name = file.kind is ConflictKind.RENAMED_TWICE and answers.take == "upstream"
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
        return False
    _remember(attempt.remembered, pending, reading)
    earlier = pending.decisions.resolutions.get(outcome.applied.name)
    files = dict(earlier.files) if earlier and earlier.patch_id == pending.patch_id else {}
    for path, content in reading.extra.items():
        before = _content_at(attempt, outcome, outcome.onto, path)
        merged = _content_at(attempt, outcome, outcome.merge.tree, path) if outcome.merge else None
        files[path] = ResolvedFile(path, before, content._replace(mode=merged.mode) if merged else content)
        events.note(f"{path} from the work folder goes into {outcome.applied.name}")
    pending.decisions.resolutions[outcome.applied.name] = Resolution(
        pending.patch_id, files | reading.resolved
    )
    return True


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


def _remember(remembered: Remembered, pending: Pending, reading: Reading) -> None:
    for path, resolved in reading.resolved.items():
        if resolved.after and path in pending.files and pending.files[path].marked:
            remembered.learn(learn_resolutions(pending.files[path].marked, resolved.after.data))


def _finish(attempt: Attempt, store: PendingStore, pending: Pending) -> RebaseResult:
    workspace, job = attempt.context.workspace, pending.job
    result = attempt.result()
    series, files = attempt.outcome_series()
    if job.version != job.from_version and (unlisted := workspace.unlisted_files(attempt.series)):
        attempt.context.events.warn(
            f"{', '.join(unlisted)} isn't listed in {attempt.series.label}, so it stays behind"
        )
    before = workspace.fingerprint(job.project, job.version)
    if store.home.exists():
        pending.finishing_over = before
        store.save(pending)
    if job.version != job.from_version and before not in ("", job.overwrites):
        raise ActionNeeded(
            f"{job.project}@{job.version} was written while this rebase waited",
            f"Move {workspace.folder(job.project, job.version)} away, then use --continue.",
        )
    with workspace.transaction(str(job)) as transaction:
        transaction.write_series(series, files, like=attempt.series)
    store.clear()
    rewritten = tuple(entry.name for entry in series.patches if entry.file in files)
    written = workspace.fingerprint(job.project, job.version) != before or bool(job.overwrites)
    return replace(result, written=written, rewritten=rewritten)

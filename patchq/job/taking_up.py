"""Turns what a person has done at a stop into a resolution, and remembers it."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from patchq.git.store import Store
from patchq.git.trees import file_at
from patchq.job.attempt import Attempt
from patchq.job.pending import Pending
from patchq.job.stops import Workplace
from patchq.job.workfolder import Reading, put
from patchq.judge.conflicts.memory import write_resolution
from patchq.judge.decisions import Content, Decisions, Resolution, ResolvedFile, patch_id
from patchq.judge.outcome import Outcome
from patchq.merge.markers import learn_resolutions
from patchq.model.errors import BadInput
from patchq.model.rebasing import Answers, Side
from patchq.model.verdicts import ConflictKind
from patchq.workspace.names import check_repo_path
from patchq.workspace.remembered import Remembered


def take_up_edits(attempt: Attempt, place: Workplace, answers: Answers, seen: Decisions) -> bool:
    """Records the edits as a resolution if they are ready, and otherwise says what they lack.

    `seen` are the decisions under which the stop was shown.
    """
    pending, events, reading = place.pending, attempt.context.events, place.read()
    patch = next((one.patch for one in attempt.applied_patches if one.name == pending.patch), None)
    if patch is None or patch_id(patch) != pending.patch_id:
        return False
    if answers.take:
        _take_side(pending, reading, answers.take)
    elif not (answers.accept_suggestions or answers.accept):
        reading.faults += [_why_open(place, path) for path in reading.untouched]
    for fault in reading.faults if answers.resolved or answers.mergetool or answers.take else ():
        events.warn(fault)
    if reading.faults or not (reading.resolved or reading.extra):
        return False
    for path in reading.left_out:
        events.note(f"{path} looks like an editor's own file, and stays out of the patch")
    if checkout := place.checkout:
        checkout.tell_of_untracked()
    name, earlier = patch.entry.name, pending.decisions.resolution_of(patch)
    others = _other_files(attempt, pending, reading, seen)
    files = {**(earlier.files if earlier else {}), **pending.settled, **others, **reading.resolved}
    pending.decisions.resolutions[name] = resolution = Resolution(pending.patch_id, files, pending.moves)
    attempt.remembered.learn(_lessons(attempt.session.store, pending, reading, resolution))
    return True


def remember_at_abort(place: Workplace) -> None:
    """Learns the files that were finished. No upstream is at hand, and none may be needed to give up."""
    pending, reading = place.pending, place.read()
    if not reading.resolved:
        return
    others = {
        path: ResolvedFile(path, reading.upstream.get(path), one) for path, one in reading.extra.items()
    }
    resolution = Resolution(
        pending.patch_id, {**pending.settled, **others, **reading.resolved}, pending.moves
    )
    with closing(Store()) as store:
        Remembered(place.context.workspace).learn(_lessons(store, pending, reading, resolution))


def _lessons(store: Store, pending: Pending, reading: Reading, resolution: Resolution) -> Mapping[str, bytes]:
    lessons = {}
    if pending.memory_key:
        lessons[f"{pending.memory_key}.patch"] = write_resolution(store, pending.patch or "", resolution)
    # A region's answer may depend on the other files, so it isn't offered without them.
    for path, resolved in reading.resolved.items() if not reading.extra else ():
        if resolved.after and path in pending.files and pending.files[path].marked:
            regions = learn_resolutions(pending.files[path].marked, resolved.after.data)
            lessons |= {f"{key}.txt": text for key, text in regions.items()}
    return lessons


def _take_side(pending: Pending, reading: Reading, side: Side) -> None:
    for path in reading.untouched:
        file = pending.files[path]
        keeps_name = file.kind is ConflictKind.RENAMED_TWICE and side is Side.UPSTREAM
        reading.resolved[file.ours_path if keeps_name else path] = file.settled_as(file.taking(side))
        if keeps_name:
            reading.resolved[path] = ResolvedFile(path, None, None)


def _why_open(place: Workplace, path: str) -> str:
    if place.pending.checkout:
        return f"{place.path / path} is still unmerged: settle it, then `git add` or `git rm` it"
    problem = "still has conflict markers" if place.pending.files[path].marked else "needs a decision"
    return f"{place.path / path} {problem}"


def _other_files(
    attempt: Attempt, pending: Pending, reading: Reading, seen: Decisions
) -> dict[str, ResolvedFile]:
    """A file that had no conflict is told from upstream's only at the stop, which takes a replay to reach."""
    name, files = pending.patch or "", {}
    if not reading.has_modes and reading.extra:
        attempt.replay_with(replace(seen, suggestions_accepted=seen.suggestions_accepted - {name}))
    for path, content in reading.extra.items():
        before = reading.upstream.get(path)
        if not reading.has_modes and content and (outcome := attempt.replay.outcomes[name]).merge:
            before = _content_at(attempt, outcome, outcome.onto, path)
            merged = _content_at(attempt, outcome, outcome.merge.tree, path)
            content = content._replace(mode=merged.mode) if merged else content
        files[path] = ResolvedFile(path, before, content)
        attempt.context.events.note(f"your change to {path} goes into {name}")
    return files


def _content_at(attempt: Attempt, outcome: Outcome, tree: str, path: str) -> Content | None:
    entry = file_at(attempt.session.store, tree, path)
    if entry and entry.is_blob:
        attempt.replay.stack.pins[outcome.judgement.submodule].upstream.need_blobs([entry.id])
    return Content.of(attempt.session.store, entry)


def open_more(attempt: Attempt, place: Workplace, paths: Sequence[str]) -> None:
    """Brings other files into the work folder. One that is there already is marked as meant for the patch."""
    pending = place.pending
    if pending.checkout:
        raise BadInput(f"{place.path} has every file already", "Edit it there, and `git add` it.")
    outcome = attempt.replay.outcomes.get(pending.patch or "")
    for path in map(check_repo_path, paths):
        before = content = None
        if outcome and outcome.merge:
            before, content = (
                _content_at(attempt, outcome, tree, path) for tree in (outcome.onto, outcome.merge.tree)
            )
        if not (place.path / path).is_file():
            if content is None:
                raise BadInput(
                    f"{pending.job.onto.ref} has no file {path}", "Give its path from the repository's top."
                )
            put(place.path, path, content.data)
        pending.opened[path] = ResolvedFile(path, before, content)

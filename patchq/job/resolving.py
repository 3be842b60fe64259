"""Turns the user's edits, `--take` and `--open` into a resolution of the stopped patch, and remembers it.

Answers combine in a fixed order. A file that the user edited comes first, then the accepted suggestions,
and `--take` decides what is left. An answer that another one would cancel is refused.
"""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import replace

from patchq.context import Context
from patchq.git.store import Store
from patchq.job.attempt import Attempt
from patchq.job.conflict import Edits, Stop, View, read_resolution
from patchq.job.incoming import matches_path
from patchq.job.state import ProjectState
from patchq.job.work_folder import WorkFolder
from patchq.job.workplace import read_edits, view_of, warn_of_unused, work_folder
from patchq.judge.conflicts.memory import write_resolution
from patchq.judge.decisions import Decisions, Resolution, ResolvedFile
from patchq.merge.markers import learn_resolutions
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.rebasing import Answers
from patchq.model.wording import first_few
from patchq.workspace.names import check_repo_path
from patchq.workspace.remembered import Remembered
from patchq.workspace.set_aside import set_aside


def resolve_stop(
    attempt: Attempt,
    state: ProjectState,
    decisions: Decisions,
    answers: Answers,
    accepted_paths: Mapping[str, str],
) -> bool:
    """Adds the resolution of the shown stop to `decisions`. Gives False if there is none yet.

    `state` is from before this command. `accepted_paths` names the `--accept` that changes each file.
    """
    context, stop = attempt.context, state.stop
    if stop is None or stop.patch in decisions.left_out:
        if answers.take and stop:
            raise BadInput(
                f"--take is for the stopped patch, {stop.patch}, and this command drops that patch",
                "Nothing was changed. Drop it first, and use --take at the next stop.",
            )
        if answers.take:
            raise _nothing_to_take(state)
        return False
    view = view_of(context, state)
    edits = read_resolution(stop, view)
    _refuse_accept_over_edit(edits, accepted_paths)
    if not answers.decides_something or answers.open_paths:
        return False
    if attempt.patch_id(stop.patch) != stop.patch_id:
        context.events.warn(f"{stop.patch} has changed since it stopped, so it isn't resolved yet")
        return False
    if answers.take and not stop.files:
        raise _nothing_to_take(state)

    edits = _with_added_files(attempt, state, stop, edits)
    if not _is_ready(context, view, stop, edits, answers):
        return False

    files, current, unresolved = {**edits.changed, **edits.resolved}, stop, edits.unresolved
    if answers.accepts_suggestions and (answers.take or edits.changed):
        current = _after_accepting(attempt, stop, decisions, edits)
        unresolved = [path for path in current.files if path not in files]
    if answers.take:
        files |= current.with_side(answers.take, _paths_to_take(context, unresolved, answers.only))
    if not files:
        return False

    resolution = current.resolution(files)
    record_resolution(attempt, stop.patch, decisions, resolution)
    _remember(attempt.remembered, attempt.session.store, stop, resolution, edits)
    for path in edits.changed:
        context.events.note(f"your change to {path} goes into {stop.patch}")
    for path in edits.left_out:
        context.events.note(f"{path} looks like an editor's own file, and stays out of the patch")
    if not isinstance(view, WorkFolder) and (untracked := view.untracked()):
        context.events.note(f"untracked files stay out of the patch: {first_few(untracked)}")
    return True


def _is_ready(context: Context, view: View, stop: Stop, edits: Edits, answers: Answers) -> bool:
    """True if the edits can be used. If the user expected that, they are told what is still wrong."""
    problems = list(edits.problems)
    if not (answers.take or answers.accepts_suggestions):
        problems += [view.why_unresolved(path, stop.files[path]) for path in edits.unresolved]
    if problems and answers.take:
        problems.append("--take isn't used until that is fixed")
    if answers.asks_to_resolve:
        for problem in problems:
            context.events.warn(problem)
    return not problems


def _nothing_to_take(state: ProjectState) -> BadInput:
    return BadInput(
        "--take chooses a side in the stopped patch's conflicts, and there are none to choose in",
        "Nothing was changed. Leave out --take. `$COMMAND` shows where the rebase has stopped.",
        Command("rebase", state.task.project),
    )


def _refuse_accept_over_edit(edits: Edits, accepted_paths: Mapping[str, str]) -> None:
    for path in (*edits.resolved, *edits.changed, *edits.added):
        if path in accepted_paths:
            raise BadInput(
                f"--accept {accepted_paths[path]} changes {path}, and you have edited that file",
                "Nothing was changed. To use your edit, leave out that --accept. To use the suggestion, "
                "first take your edit back.",
            )


def _with_added_files(attempt: Attempt, state: ProjectState, stop: Stop, edits: Edits) -> Edits:
    """Finds what upstream has at the path of each file that the user added. That takes a replay."""
    if not edits.added:
        return edits
    attempt.replay_with(replace(state.decisions, paused_at=stop.patch))
    changed, problems = dict(edits.changed), list(edits.problems)
    for path, content in edits.added.items():
        before, merged = attempt.file_at_stop(stop.patch, path)[1:]
        if before and _earlier_patches_changed(attempt, stop):
            problems.append(
                f"your {path} may lack a newer change of an earlier patch. "
                f"`{Command('rebase', state.task.project, '--open', path)}` gets the file as it is now"
            )
        changed[path] = ResolvedFile(path, before, content._replace(mode=merged.mode) if merged else content)
    return replace(edits, changed=changed, added={}, problems=problems)


def _earlier_patches_changed(attempt: Attempt, stop: Stop) -> bool:
    return stop.onto not in ("", attempt.replay.outcomes[stop.patch].onto)


def _after_accepting(attempt: Attempt, stop: Stop, decisions: Decisions, edits: Edits) -> Stop:
    """Gives the stop that is left once the user's conflicts and the accepted suggestions are resolved."""
    resolutions = dict(decisions.resolutions)
    if edits.resolved:
        accepted = resolutions.get(stop.patch)  # it has the files of a command's suggestion
        earlier = accepted.files if accepted and accepted.patch_id == stop.patch_id else {}
        resolutions[stop.patch] = stop.resolution({**earlier, **edits.resolved})
    kept = {*decisions.kept, stop.patch}  # resolving a likely-upstreamed patch keeps it
    attempt.replay_with(replace(decisions, resolutions=resolutions, kept=kept, paused_at=stop.patch))
    current = attempt.stop_at(attempt.replay.outcomes[stop.patch])
    for path in edits.changed:
        if path in current.files or current.resolved.get(path) not in (None, stop.resolved.get(path)):
            raise BadInput(
                f"a suggestion for {stop.patch} changes {path}, and you have edited that file",
                "Nothing was changed. Resolve the conflict by hand, or first take your edit back.",
            )
    return current


def _paths_to_take(context: Context, unresolved: Sequence[str], only: Sequence[str]) -> Sequence[str]:
    for glob in only:
        if not any(matches_path(path, glob) for path in unresolved):
            hint = f"These still have one: {first_few(unresolved)}." if unresolved else "None has one now."
            raise BadInput(f"--only {glob} matches no file with a conflict", f"Nothing was changed. {hint}")
    if not unresolved:
        context.events.note("every conflict was resolved already, so --take had nothing to decide")
    return [path for path in unresolved if not only or any(matches_path(path, glob) for glob in only)]


def record_resolution(attempt: Attempt, name: str, decisions: Decisions, resolution: Resolution) -> None:
    """Adds to an earlier resolution of the patch. A file that is replaced is set aside."""
    earlier = decisions.resolutions.get(name)
    if earlier and earlier.patch_id == resolution.patch_id:
        resolution = replace(resolution, files={**earlier.files, **resolution.files})
    if earlier:
        replaced = {path: file for path, file in earlier.files.items() if resolution.files.get(path) != file}
        if files := _written_files(replaced):
            copy = set_aside(attempt.context.workspace, files)
            attempt.context.events.note(f"this replaces an earlier resolution of {name}, kept in {copy}")
    decisions.resolutions[name] = resolution


def _written_files(files: Mapping[str, ResolvedFile]) -> dict[str, bytes]:
    return {path: file.after.data for path, file in files.items() if file.after and file.after != file.before}


def set_aside_unused(attempt: Attempt, state: ProjectState) -> None:
    """Keeps each resolution that the result lacks, as when its patch was dropped or changed afterwards."""
    for name, shared in state.unread.items():
        copy = set_aside(attempt.context.workspace, {f"{name}.patch": shared.text})
        attempt.context.events.warn(f"the shared resolution of {name} isn't used, and is kept in {copy}")
    for name, resolution in state.decisions.resolutions.items():
        if not attempt.carries_resolution(name) and (files := _written_files(resolution.files)):
            warn_of_unused(attempt.context, name, files, set_aside(attempt.context.workspace, files))


def keep_work_at_abort(context: Context, state: ProjectState) -> None:
    """Remembers the finished files, and sets earlier resolutions aside. It needs no upstream."""
    edits = read_edits(context, state)
    if state.stop and edits.resolved:
        added = {path: ResolvedFile(path, None, content) for path, content in edits.added.items()}
        resolution = state.stop.resolution({**added, **edits.changed, **edits.resolved})
        with closing(Store()) as store:
            _remember(Remembered(context.workspace), store, state.stop, resolution, edits)
    files = {
        f"{name}/{path}": data
        for name, resolution in state.decisions.resolutions.items()
        for path, data in _written_files(resolution.files).items()
    }
    if files:
        copy = set_aside(context.workspace, files)
        from_command = {name for name, one in state.suggested.items() if one.is_accepted}
        if state.decisions.resolutions.keys() <= from_command:  # only a person's work is remembered
            context.events.note(f"the resolved files are kept in {copy}")
        else:
            context.events.note(f"your resolutions are remembered, and their files are kept in {copy}")


def _remember(remembered: Remembered, store: Store, stop: Stop, resolution: Resolution, edits: Edits) -> None:
    """Saves the resolution of the whole patch, and that of each region for use in any patch."""
    files = {}
    if stop.memory_key:
        files[f"{stop.memory_key}.patch"] = write_resolution(store, stop.patch, resolution)
    # A region's resolution may depend on the other files that were changed, so it isn't saved without them.
    if not (edits.changed or edits.added):
        for path, conflict in stop.files.items():
            resolved = resolution.files.get(path)
            if conflict.marked and resolved and resolved.after:
                regions = learn_resolutions(conflict.marked, resolved.after.data)
                files |= {f"{key}.txt": text for key, text in regions.items()}
    remembered.learn(files)


def files_to_open(attempt: Attempt, state: ProjectState, paths: Sequence[str]) -> dict[str, ResolvedFile]:
    """Finds the files that `--open` names at the replay's first stop, or refuses. It changes nothing."""
    if not paths:
        return {}
    if state.checkout:
        folder = view_of(attempt.context, state).path
        raise BadInput(f"{folder} has every file already", "Edit it there, and `git add` it.")
    outcome = attempt.replay.first_stop
    if outcome is None:
        raise BadInput(
            "no patch is stopped any more, so --open has none to add a file to",
            "Nothing was changed. Leave out --open.",
        )
    present = work_folder(attempt.context, state).paths()
    files = {}
    for path in map(check_repo_path, paths):
        files[path] = attempt.file_at_stop(outcome.applied.name, path)
        if files[path].after is None and path not in present:
            raise BadInput(
                f"{state.task.onto.ref} has no file {path}", "Give its path from the repository's top."
            )
    return files


def open_files(attempt: Attempt, state: ProjectState, files: Mapping[str, ResolvedFile]) -> ProjectState:
    """Brings files into the work folder. One that the user put there already now counts for the patch."""
    if not files or state.stop is None:
        return state
    context, stop = attempt.context, state.stop
    folder = work_folder(context, state)
    edited, present, wanted = folder.edited_files(stop), folder.paths(), {}
    for path, file in files.items():
        if path in stop.files or (path in stop.opened and path in edited):
            context.events.note(f"{path} is in the work folder already")
            continue
        wanted[path] = file
        if path in edited and file.before and _earlier_patches_changed(attempt, stop):
            warn_of_unused(context, stop.patch, [path], set_aside(context.workspace, {path: edited[path]}))
            (folder.path / path).unlink()
        elif path in present and path not in edited:  # an earlier patch may have changed it since
            (folder.path / path).unlink()
    return replace(state, stop=folder.open(stop, wanted))

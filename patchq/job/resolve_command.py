"""`--resolve-with`: lets the user's own command try the conflicts for which patchq has no suggestion.

The command works in a pending checkout of its own, in the cache, so it never touches the user's. What it
stages is checked, and kept as a `CommandSuggestion`. That changes no patch until the user accepts it.
"""

import re
import shlex
import shutil
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from patchq.checkout.runner import KeptCheckout, command_environment, run_logged
from patchq.code.source import Source
from patchq.git.content import diff_trees
from patchq.git.folders import remove_folder
from patchq.git.process import GitFailed
from patchq.git.trees import graft
from patchq.job.attempt import Attempt
from patchq.job.conflict import CommandSuggestion, Snapshot, Stop, read_resolution
from patchq.job.pending_checkout import PendingCheckout
from patchq.job.state import CheckoutPlace
from patchq.judge.decisions import ResolvedFile
from patchq.judge.losses import find_losses
from patchq.judge.outcome import Outcome
from patchq.merge.blobs import readable, split_lines
from patchq.merge.change import paths_of
from patchq.merge.markers import leftover_marker, merged_lines
from patchq.merge.suggestions import short_id
from patchq.merge.syntax import breaks_syntax, unbalances
from patchq.model.errors import BadInput, ExternalFailure
from patchq.model.events import Events
from patchq.model.objects import Entry
from patchq.model.rebasing import ResolveCommand
from patchq.model.results import RebaseResult
from patchq.model.verdicts import Verdict
from patchq.model.wording import first_few
from patchq.patch.diff import strip_noise
from patchq.report.brief import brief
from patchq.series.stack import AppliedPatch
from patchq.upstream.cache import USED_FILE, digest, exclusive

_MOST_LINES_SHOWN = 200


class _Refused(Exception):
    """Says why a command's work is no suggestion."""


class _StagedFiles(PendingCheckout):
    """A person is asked to stage every edit. For a command, the index alone counts."""

    def snapshot(self, stop: Stop) -> Snapshot:
        return replace(super().snapshot(stop), problems=[])


def try_conflicts(
    attempt: Attempt, command: ResolveCommand, spared: Collection[str], after_each: Callable[[str], None]
) -> None:
    """Runs the command once on each conflict, and adds its suggestions to `attempt.suggested`.

    The `spared` patches are left to the user. `after_each` gets the name of a patch that has a new
    suggestion. It may accept that, and replay.
    """
    tried, events = set(spared), attempt.context.events
    if _next_conflict(attempt, command, tried) is None:
        return
    with _own_folder(attempt) as home:
        logs = KeptCheckout(home, events).new_log_folder()
        while outcome := _next_conflict(attempt, command, tried):
            name = outcome.applied.name
            tried.add(name)
            log = logs / f"{name}.log"
            try:
                attempt.suggested[name] = _try_one(attempt, command, outcome, home / "tree", log)
            except _Refused as why:
                events.warn(f"the command gave no suggestion for {name}: {why}. Its log is {log}")
                continue
            except ExternalFailure as error:  # the rebase itself needs only the patched files
                events.warn(f"the command can't run without a checkout: {error.message}. {error.hint}")
                return
            events.note(
                f"the command gave the suggestion {attempt.suggested[name].id} for {name}. Its log is {log}"
            )
            after_each(name)


def _next_conflict(attempt: Attempt, command: ResolveCommand, tried: Collection[str]) -> Outcome | None:
    for name, outcome in attempt.replay.outcomes.items():
        judgement, earlier = outcome.judgement, attempt.suggested.get(name)
        if name in tried or (earlier and earlier.command == command.text and not earlier.is_accepted):
            continue
        can_be_resolved = judgement.verdict is Verdict.CONFLICT and outcome.merge and not judgement.blocked_by
        if judgement.stops and can_be_resolved and not all(one.suggestion for one in judgement.conflicts):
            return outcome
    return None


@contextmanager
def _own_folder(attempt: Attempt) -> Iterator[Path]:
    """It is beside the checkouts for tests, so `patchq cache prune` removes its logs in time."""
    context, project = attempt.context, attempt.task.project
    name = re.sub(r"[^a-z0-9]+", "-", project.lower())[:24]
    key = digest(str(context.workspace.root), project)[:12]
    home = context.settings.cache_dir / "tests" / f"resolve-{name}-{key}"
    with exclusive(home, context.events):
        home.mkdir(exist_ok=True)
        (home / USED_FILE).touch()
        try:
            yield home
        finally:
            remove_folder(home / "tree")


def _try_one(
    attempt: Attempt, command: ResolveCommand, outcome: Outcome, folder: Path, log: Path
) -> CommandSuggestion:
    stop = attempt.stop_at(outcome)
    remove_folder(folder)  # the last run may have left anything there
    checkout = _StagedFiles(CheckoutPlace(str(folder), False), stop.submodule, attempt.context.events)
    checkout.show(attempt, outcome, stop)
    _run(attempt, command, outcome, checkout.path, log)
    try:
        edits = read_resolution(stop, checkout)
    except (GitFailed, BadInput):
        raise _Refused("it damaged the checkout") from None
    if edits.problems:
        raise _Refused(edits.problems[0].removeprefix(f"{checkout.path}/"))
    if not edits.resolved:
        raise _Refused("it staged none of the conflicting files")
    files = {**edits.changed, **edits.resolved}
    by_hand = attempt.decisions.resolution_of(outcome.applied.patch)
    for path, file in files.items():
        if by_hand and path in by_hand.files and path not in stop.files:
            raise _Refused(f"it changed {path}, which was resolved already")
        _check_text(stop, path, file)
    tree = _tree_with(attempt, stop, files)
    _check_losses(attempt, outcome, tree, {*edits.unresolved, *(by_hand.files if by_hand else ())})
    _check_earlier_patches(attempt, outcome, tree, files)
    _warn_of_side_effects(attempt.context.events, stop, outcome, files)
    diff = strip_noise(diff_trees(attempt.session.store, stop.tree, tree, binary=False))
    shown = readable(split_lines(diff), _MOST_LINES_SHOWN)
    suggestion_id = short_id(repr((stop.patch, sorted(files.items()))).encode())
    return CommandSuggestion(suggestion_id, command.text, stop.resolution(files), tuple(files), shown)


def _run(attempt: Attempt, command: ResolveCommand, outcome: Outcome, folder: Path, log: Path) -> None:
    task, root, name = attempt.task, str(attempt.context.workspace.root), outcome.applied.name
    patches = (outcome.judgement,)
    result = RebaseResult(
        task.project, task.version, task.from_version, task.onto, patches, causes=attempt.causes(patches)
    )
    test = [word.replace("{workspace}", root) for word in attempt.project.test]
    brief_file = log.with_suffix(".md")
    brief_file.write_bytes(brief(result, outcome.applied.patch.text, test).encode("utf8", "replace"))
    env = command_environment(
        PATCHQ_BRIEF=str(brief_file.absolute()),
        PATCHQ_PROJECT=task.project,
        PATCHQ_PATCH=name,
        PATCHQ_WORKSPACE=root,
        PWD=str(folder),
    )
    with attempt.context.events.task(f"Running `{command.text}` on {name}") as progress:
        status = run_logged(_in_shell(command.text), env, folder, log, command.timeout, progress)
    if status is None:
        raise _Refused(f"it was ended after {command.timeout:g} seconds")
    if status:
        raise _Refused(f"it exited with {status}")


def _in_shell(text: str) -> list[str]:
    """As with `git rebase --exec`, a shell reads the command. On Windows, git's own `sh` must be on PATH.

    A relative path to the program means the user's file, and not one in upstream's tree.
    """
    program, space, arguments = text.partition(" ")
    if "/" in program and shutil.which(program):
        text = shlex.quote(Path(program).absolute().as_posix()) + space + arguments
    return ["sh", "-c", text]


def _check_text(stop: Stop, path: str, file: ResolvedFile) -> None:
    """These are the checks that patchq's own suggestions must pass."""
    if not (file.after and file.after.is_text):
        return
    merged, conflict = file.after.data, stop.files.get(path)
    sides = conflict.stages if conflict else (file.before, file.before, file.before)
    base, ours, theirs = (side.data if side else b"" for side in sides)
    if line := leftover_marker(merged, (ours, theirs)):
        raise _Refused(f"{path}:{line} has a conflict marker")
    sources = (Source(path, text) for text in (base, ours, theirs, merged))
    if breaks_syntax(path, merged, ours, theirs) or unbalances(*sources):
        raise _Refused(f"{path} doesn't parse")


def _tree_with(attempt: Attempt, stop: Stop, files: Mapping[str, ResolvedFile]) -> str:
    store = attempt.session.store
    entries: dict[str, Entry | None] = {file.old_path: None for file in files.values() if file.before}
    entries |= {path: file.after.entry(store) for path, file in files.items() if file.after}
    return graft(store, stop.tree, entries)


def _check_losses(attempt: Attempt, outcome: Outcome, tree: str, not_its_work: Collection[str]) -> None:
    """Only a person or a proof may take something out of a patch."""
    change = tuple(file for file in outcome.change if file.path not in not_its_work)
    if lost := find_losses(attempt.replay.stack.blobs, change, outcome.onto, tree):
        raise _Refused(f"it leaves out {'; '.join(map(str, lost))}")
    if tree == outcome.onto:
        raise _Refused("it leaves nothing of the patch")


def _check_earlier_patches(attempt: Attempt, outcome: Outcome, tree: str, paths: Collection[str]) -> None:
    """A patch may take out an earlier patch's lines, but no more of them than it did on its old base."""
    blobs, own = attempt.replay.stack.blobs, outcome.applied

    def lost_lines(patch: AppliedPatch, result: str) -> int:
        losses = find_losses(blobs, patch.change, patch.before, result)
        return sum(max(loss.lines, 1) for loss in losses if loss.path in paths)

    def undone(patch: AppliedPatch, before: str, after: str) -> int:
        return (
            0
            if patch.paths.isdisjoint(paths)
            else max(lost_lines(patch, after) - lost_lines(patch, before), 0)
        )

    for name, earlier in attempt.replay.outcomes.items():
        if name == own.name:
            return
        if not earlier.carried or earlier.judgement.submodule != outcome.judgement.submodule:
            continue
        now = undone(earlier.carried, outcome.onto, tree)
        if now and now > undone(earlier.applied, own.before, own.after):
            raise _Refused(f"it undoes a part of the earlier patch {name}")


def _warn_of_side_effects(
    events: Events, stop: Stop, outcome: Outcome, files: Mapping[str, ResolvedFile]
) -> None:
    """These may be meant, so they are no reason to refuse the work."""
    start = f"the suggestion for {stop.patch} also changes"
    if others := sorted(files.keys() - stop.files.keys() - paths_of(outcome.change)):
        events.warn(f"{start} {first_few(others)}, which the patch doesn't touch")
    for path in sorted(files.keys() & stop.files.keys()):
        conflict, after = stop.files[path], files[path].after
        if conflict.base and conflict.ours and after:
            base, ours, result = (
                set(split_lines(side.data)) for side in (conflict.base, conflict.ours, after)
            )
            merged = set(merged_lines(conflict.marked))
            if (merged & ours) - base - result:
                events.warn(f"{start} new lines of upstream's in {path}, outside the conflicts")

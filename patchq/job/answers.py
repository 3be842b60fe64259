"""Turns a command's answers about whole patches into the decisions that a replay follows.

Every answer is either used or refused. A decision holds only for the patch that it was made about.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from patchq.context import Context
from patchq.job.attempt import Attempt
from patchq.job.resolving import record_resolution
from patchq.job.task import Task
from patchq.judge.decisions import Decisions
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.rebasing import Answers
from patchq.model.series import PatchEntry, Series
from patchq.model.triage import Decision, DecisionRow
from patchq.model.verdicts import ConflictKind, Judgement, Settled, Verdict


@dataclass(frozen=True)
class Recorded:
    """What one command decided. Some of it can be checked only after a replay."""

    answers: Answers
    left_out_before: set[str]
    keeps: dict[str, list[str]]  # each --keep, with the patches that it names
    accepted_paths: dict[str, dict[str, str]]  # by patch and file, the --accept that changes that file


def record_answers(attempt: Attempt, decisions: Decisions, answers: Answers) -> Recorded:
    """Adds the answers to `decisions`. A name wins over a range or a glob, and those win over the table."""
    series, left_out_before = replace(attempt.series, patches=tuple(attempt.entries)), decisions.left_out
    for entry, row in _rows_for(attempt.context, series, answers.table or ()):
        if row.decision is Decision.RELEASE_ONLY:
            decisions.decide(entry.name, row.decision, row.reason or entry.release_only)
        elif row.decision:
            decisions.decide(entry.name, row.decision, row.reason)
    keeps = _record_drops_and_keeps(series, decisions, answers)
    accepted_paths = _record_accepts(attempt, decisions, answers.accept)
    if answers.accept_suggestions:
        decisions.suggestions_accepted |= {entry.name for entry in attempt.entries}
    accept_from_command(attempt, decisions, everything=answers.accept_suggestions)
    return Recorded(answers, left_out_before, keeps, accepted_paths)


def accept_from_command(attempt: Attempt, decisions: Decisions, *, everything: bool) -> None:
    """Turns a command's accepted suggestions into resolutions. A file that a person resolved stays."""
    for name, suggestion in attempt.suggested.items():
        is_named = suggestion.id in decisions.proposals_accepted
        if suggestion.is_accepted or name in decisions.left_out or not (everything or is_named):
            continue
        resolution, earlier = suggestion.resolution, decisions.resolutions.get(name)
        if earlier and earlier.patch_id == resolution.patch_id:
            resolution = replace(resolution, files={**resolution.files, **earlier.files})
        record_resolution(attempt, name, decisions, resolution)
        decisions.proposals_accepted.discard(suggestion.id)
        attempt.suggested[name] = replace(suggestion, is_accepted=True)


def _record_drops_and_keeps(series: Series, decisions: Decisions, answers: Answers) -> dict[str, list[str]]:
    """Gives the `--keep` flags that only a likely-upstreamed verdict would give a use."""
    drops = [(Decision.DROP, wanted, series.select(wanted)) for wanted in answers.drop]
    keeps = [(Decision.KEEP, wanted, series.select(wanted)) for wanted in answers.keep]
    for _, wanted, entries in keeps:
        if any(entries == dropped for _, _, dropped in drops):
            raise BadInput(f"--drop and --keep both name {wanted}", "Nothing was changed. Give one of them.")
    to_check = {}
    for decision, wanted, entries in sorted([*drops, *keeps], key=lambda flag: len(flag[2]) == 1):
        if decision is Decision.KEEP:
            if len(entries) > 1:  # a release-only patch is kept only by its own name
                entries = [entry for entry in entries if not entry.release_only]
            if not any(entry.release_only or entry.name in decisions.names for entry in entries):
                to_check[wanted] = [entry.name for entry in entries]
        for entry in entries:
            decisions.decide(entry.name, decision, answers.reason)
    return to_check


def _record_accepts(
    attempt: Attempt, decisions: Decisions, wanted: Sequence[str]
) -> dict[str, dict[str, str]]:
    """Accepts suggestions by id, or by their patch's name. It takes a replay to know them."""
    if not wanted:
        return {}
    attempt.replay_with(decisions)
    suggested = [
        (name, conflict, suggestion.id)
        for name, judgement in attempt.judgements.items()
        for conflict in judgement.conflicts
        for suggestion in conflict.suggestions
    ]
    paths: dict[str, dict[str, str]] = {}
    for one in wanted:
        chosen = [found for found in suggested if found[2] == one]
        chosen = chosen or [found for found in suggested if found[0] == one]
        if not chosen and one in decisions.left_out:
            raise BadInput(
                f"--accept names {one}, and that patch is being dropped",
                "Nothing was changed. Leave out that --accept, or keep the patch.",
            )
        is_known = any(one == suggestion.id for suggestion in attempt.suggested.values())
        if not (chosen or is_known or one in decisions.proposals_accepted):
            ids = ", ".join(dict.fromkeys(found[2] for found in suggested))
            hint = f"The suggestions are: {ids}." if ids else "There is no suggestion to accept."
            raise BadInput(f"{one} is neither a suggestion's id nor a patch that has one", hint)
        for name, conflict, suggestion_id in chosen:
            decisions.proposals_accepted.add(suggestion_id)
            own = attempt.suggested.get(name)
            written = own.paths if own and own.id == suggestion_id else ()
            for path in (conflict.path, *(place.path for place in conflict.moved_to), *written):
                paths.setdefault(name, {})[path] = one
    return paths


def replay_and_check(attempt: Attempt, decisions: Decisions, recorded: Recorded) -> None:
    """Replays once, and then records and checks the answers that depend on verdicts."""
    answers = recorded.answers
    attempt.replay_with(replace(decisions, drops_likely=answers.accept_likely))
    for wanted, names in recorded.keeps.items():
        _refuse_useless_keep(wanted, [attempt.judgements[name] for name in names])
    if answers.accept_likely:
        for name, found in attempt.judgements.items():
            is_accepted = found.verdict is Verdict.LIKELY_UPSTREAMED and found.settled is Settled.DROPPED
            if is_accepted and name not in decisions.dropped:
                decisions.decide(name, Decision.DROP, answers.reason)
                attempt.judgements[name] = replace(found, decision_reason=answers.reason)
    # After a bulk drop, `undo` takes that drop back, and not the last change before the rebase.
    if left_out := decisions.left_out - recorded.left_out_before:
        is_bulk = len(left_out) > 1 or answers.accept_likely or answers.table is not None
        decisions.last_bulk_drop = left_out if is_bulk else set()
    decisions.last_bulk_drop &= decisions.left_out


def _refuse_useless_keep(wanted: str, found: Sequence[Judgement]) -> None:
    kinds = {conflict.kind for one in found for conflict in one.conflicts}
    if ConflictKind.SUBMODULE_GONE in kinds or any(one.settled for one in found):
        return
    fact = (
        f"the verdict on {found[0].name} is {found[0].verdict}" if len(found) == 1 else f"'{wanted}' has none"
    )
    raise BadInput(
        f"--keep is for a likely-upstreamed patch, and {fact}",
        "To resolve a conflict, edit the work folder and use --continue, or use --drop.",
    )


def note_bulk_drop(attempt: Attempt, decisions: Decisions) -> None:
    """Names each patch of a bulk drop before it is written, since the report comes only afterwards."""
    for name, found in attempt.judgements.items():
        if name in decisions.last_bulk_drop and not attempt.replay.outcomes[name].carried:
            why = decisions.release_only.get(name, found.reason)
            attempt.context.events.note(f"dropping {name} ({found.verdict}): {why}")


def limit_to_what_was_seen(
    attempt: Attempt, decisions: Decisions, seen_elsewhere: Iterable[str]
) -> dict[str, str]:
    """Call it after the replay. Gives the id of each patch that has a decision, for `forget_changed`.

    `seen_elsewhere` names patches whose suggestions may have been accepted in another clone.
    """
    # `--accept-suggestions` is for the conflicts of today, and not for one that a later edit brings up.
    seen = {name for name, judgement in attempt.judgements.items() if judgement.settled}
    if stop := attempt.replay.first_stop:
        seen.add(stop.applied.name)
    decisions.suggestions_accepted &= seen | (set(seen_elsewhere) - set(attempt.reached))
    return {name: patch for name in sorted(decisions.names) if (patch := attempt.patch_id(name))}


def forget_changed(attempt: Attempt, decisions: Decisions, judged: Mapping[str, str]) -> None:
    """Discards a decision if its patch has changed, as after a switch to another branch of the workspace."""
    for name, decided_on in judged.items():
        now = attempt.patch_id(name)
        if now != decided_on:
            decisions.forget(name)
        if now not in (None, decided_on):
            attempt.context.events.warn(
                f"{name} has changed since you decided on it, so that decision no longer holds"
            )


def answers_by_project(context: Context, tasks: Sequence[Task], answers: Answers) -> dict[str, Answers]:
    """Gives each project of a bump its own rows of the table of decisions."""
    if answers.table is None:
        return {task.project: answers for task in tasks}
    all_series = [context.workspace.series(task.project, task.from_version) for task in tasks]
    rows: dict[str, list[DecisionRow]] = {task.project: [] for task in tasks}
    others = []
    for row in (row for row in answers.table if row.decision):
        if row.series:
            owner = next((series for series in all_series if _is_about(row, series)), None)
        else:
            owner = _only_series_with(row, all_series)
        if owner:
            rows[owner.project].append(row._replace(series=""))
        else:
            others.append(row)
    for series in all_series:
        is_named = any(_series_cell(row)[0] == series.project.casefold() for row in others)
        if is_named and not any(row.series and _is_about(row, series) for row in answers.table):
            raise _no_row_for(series)
    _pass_over(context, others)
    return {project: replace(answers, table=tuple(own) or None) for project, own in rows.items()}


def _only_series_with(row: DecisionRow, all_series: Sequence[Series]) -> Series:
    name = row.name.casefold()
    holders = [one for one in all_series if any(entry.name.casefold() == name for entry in one.patches)]
    if len(holders) == 1:
        return holders[0]
    projects = " and ".join(series.project for series in holders)
    fault = f"{projects} each have a" if holders else "no project of this bump has a"
    raise BadInput(
        f"{row.place}: {fault} patch '{row.name}'",
        "Nothing was changed. Check the name, or give its project in a `series` column.",
    )


def _series_cell(row: DecisionRow) -> tuple[str, str]:
    """Gives the project and the version. A spreadsheet may have changed their case."""
    project, _, version = row.series.casefold().partition("@")
    return project.strip(), version.strip()


def _is_about(row: DecisionRow, series: Series) -> bool:
    project, version = _series_cell(row)
    return project in ("", series.project.casefold()) and version in ("", series.version.casefold())


def _no_row_for(series: Series) -> BadInput:
    return BadInput(
        f"the table has no row for {series.label}", "Nothing was changed. Check its `series` column."
    )


def _pass_over(context: Context, rows: Sequence[DecisionRow]) -> None:
    """The table of a `status` has rows for other series too. Refuses one whose series doesn't exist."""
    workspace = context.workspace
    for row in rows:
        project, version = _series_cell(row)
        try:
            versions = workspace.versions(workspace.project(project).name)
        except BadInput as error:
            raise BadInput(f"{row.place}: {error.message}", "Correct its `series` cell.") from None
        if version and version not in map(str.casefold, versions):
            raise BadInput(f"{row.place}: there is no series {row.series}", "Correct its `series` cell.")
    if labels := ", ".join(dict.fromkeys(row.series for row in rows)):
        context.events.warn(f"this command doesn't move {labels}, so those rows of the table aren't used")


def _rows_for(
    context: Context, series: Series, rows: Sequence[DecisionRow]
) -> Iterator[tuple[PatchEntry, DecisionRow]]:
    """Pairs each row with its patch. A table of just one series may be used for another version too."""
    if len({_series_cell(row) for row in rows if row.series}) > 1:
        own = [row for row in rows if _is_about(row, series)]
        if not own:
            raise _no_row_for(series)
        _pass_over(context, [row for row in rows if row.decision and not _is_about(row, series)])
        rows = own
    entries = {entry.name.casefold(): entry for entry in series.patches}
    decided: dict[str, DecisionRow] = {}
    for row in rows:
        entry = entries.get(row.name.casefold())
        if entry is None:
            raise BadInput(
                f"{row.place}: {series.label} has no patch '{row.name}'",
                "Nothing was changed. Correct or delete that row; `$COMMAND` shows the names.",
                Command("list", series.project),
            )
        if not row.decision:
            continue
        # A spreadsheet may turn a commit id into a number. Such a cell has another length, and is ignored.
        if entry.origin and len(row.origin) == len(entry.origin) and row.origin != entry.origin:
            raise BadInput(
                f"{row.place} is about {row.origin[:12]}, and {entry.name} came from {entry.origin[:12]}",
                "Nothing was changed. If the decision holds for this patch too, empty that `origin` cell.",
            )
        if (other := decided.setdefault(entry.name, row)).decision != row.decision:
            raise BadInput(
                f"{row.place} says {row.decision} for {entry.name}, and {other.place} says {other.decision}",
                "Nothing was changed. Delete one of the two.",
            )
        yield entry, row

"""Turns what a person says of whole patches into the decisions that a replay follows."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

from patchq.job.attempt import Attempt
from patchq.judge.decisions import Decisions
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.rebasing import Answers
from patchq.model.series import PatchEntry, Series
from patchq.model.triage import Decision, DecisionRow
from patchq.model.verdicts import ConflictKind, Judgement, Settled, Verdict


@dataclass(frozen=True)
class Recorded:
    """What one command decided, for the checks that take a replay."""

    answers: Answers
    left_before: set[str]
    keeps: dict[str, list[str]] = field(default_factory=dict)  # each --keep, with the names that it means


def record(attempt: Attempt, decisions: Decisions, answers: Answers) -> Recorded:
    """The more exact word wins: a name over a range or a glob, and those over the table."""
    series = replace(attempt.series, patches=tuple(attempt.entries))
    recorded = Recorded(answers, {*decisions.dropped, *decisions.release_only})
    for entry, row in _rows_for(series, answers.table or ()):
        if row.decision:
            _decide(
                decisions,
                entry.name,
                row.decision,
                row.reason or (entry.release_only if row.decision is Decision.RELEASE_ONLY else None),
            )
    flags = ((Decision.DROP, answers.drop), (Decision.KEEP, answers.keep))
    asked = [(decision, wanted, series.select(wanted)) for decision, given in flags for wanted in given]
    for decision, wanted, entries in sorted(asked, key=lambda one: len(one[2]) == 1):
        if decision is Decision.KEEP:
            entries = [entry for entry in entries if len(entries) == 1 or not entry.release_only]
            names = [entry.name for entry in entries]
            is_reversal = any(entry.release_only for entry in entries) or not decisions.names.isdisjoint(
                names
            )
            recorded.keeps.update({} if is_reversal else {wanted: names})
        for entry in entries:
            _decide(decisions, entry.name, decision, answers.reason)
    if answers.accept_suggestions:
        decisions.suggestions_accepted |= {entry.name for entry in attempt.entries}
    return recorded


def _decide(decisions: Decisions, name: str, decision: Decision, reason: str | None) -> None:
    decisions.take_back(name)
    if decision is Decision.RELEASE_ONLY:
        decisions.release_only[name] = reason or "it belongs to that release"
    elif decision is Decision.KEEP:
        decisions.kept.add(name)
    else:
        decisions.dropped.add(name)
        decisions.reasons |= {name: reason} if reason else {}


def _rows_for(series: Series, rows: Sequence[DecisionRow]) -> Iterator[tuple[PatchEntry, DecisionRow]]:
    if len({row.series.casefold() for row in rows if row.series}) > 1:  # as `status` writes it
        rows = [row for row in rows if row.series.casefold() in ("", series.label.casefold())]
        if not rows:
            raise BadInput(
                f"the table has no row for {series.label}", "Check its `series` column, and --version."
            )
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
        if (
            row.decision
            and entry.origin
            and len(row.origin) == len(entry.origin)
            and row.origin != entry.origin
        ):
            raise BadInput(
                f"{row.place} is about {row.origin[:12]}, and {entry.name} came from {entry.origin[:12]}",
                "Nothing was changed. If the decision holds for this patch too, empty that `origin` cell.",
            )
        if row.decision and (other := decided.setdefault(entry.name, row)).decision != row.decision:
            raise BadInput(
                f"{row.place} says {row.decision} for {entry.name}, and {other.place} says {other.decision}",
                "Nothing was changed. Delete one of the two.",
            )
        yield entry, row


def replay(attempt: Attempt, decisions: Decisions, recorded: Recorded) -> None:
    """Replays once, and then finishes the decisions that depend on verdicts."""
    answers = recorded.answers
    attempt.replay_with(replace(decisions, drops_likely=answers.accept_likely))
    for wanted, names in recorded.keeps.items():
        _check_kept(wanted, [attempt.judgements[name] for name in names])
    for name, found in attempt.judgements.items() if answers.accept_likely else ():
        is_accepted = found.verdict is Verdict.LIKELY_UPSTREAMED and found.settled is Settled.DROPPED
        if is_accepted and name not in decisions.dropped:
            _decide(decisions, name, Decision.DROP, answers.reason)
            attempt.judgements[name] = replace(found, decision_reason=answers.reason)
    left = {*decisions.dropped, *decisions.release_only} - recorded.left_before
    is_bulk = len(left) > 1 or answers.accept_likely or answers.table is not None
    if left:  # or `undo` would reach past the drop, to the change before the rebase
        decisions.last_bulk_drop = left if is_bulk else set()
    decisions.last_bulk_drop &= {*decisions.dropped, *decisions.release_only}


def list_bulk_drop(attempt: Attempt, decisions: Decisions) -> None:
    """The report comes after the write, so a drop that is written at once is first told here."""
    for name, found in attempt.judgements.items():
        if name in decisions.last_bulk_drop and not attempt.replay.outcomes[name].carried:
            attempt.context.events.note(
                f"dropping {name} ({found.verdict}): {found.reason.removeprefix('release-only: ')}"
            )


def _check_kept(wanted: str, found: Sequence[Judgement]) -> None:
    """Refuses a --keep that the replay had no use for."""
    kinds = {conflict.kind for one in found for conflict in one.conflicts}
    if ConflictKind.SUBMODULE_GONE in kinds or any(one.settled for one in found):
        return
    fact = (
        f"the verdict on {found[0].name} is {found[0].verdict}" if len(found) == 1 else f"'{wanted}' has none"
    )
    raise BadInput(
        f"--keep settles a likely-upstreamed patch, and {fact}",
        "A conflict is settled by editing the work folder and --continue, or by --drop.",
    )

"""Turns what a person says of whole patches into the decisions that a replay follows."""

from dataclasses import replace

from patchq.model.errors import BadInput
from patchq.model.rebasing import Answers
from patchq.model.verdicts import ConflictKind
from patchq.replay.decisions import Decisions
from patchq.service.jobs.attempt import Attempt


def record(attempt: Attempt, decisions: Decisions, answers: Answers) -> set[str]:
    """Records --drop, --keep and --accept-suggestions. Gives the newly kept names, for `check_kept`."""
    series = replace(attempt.series, patches=tuple(attempt.entries))
    dropped = {series.find(wanted).name for wanted in answers.drop}
    kept = {series.find(wanted).name for wanted in answers.keep}
    unchecked = kept - dropped - decisions.dropped - decisions.kept
    decisions.dropped = (decisions.dropped | dropped) - kept
    decisions.kept = (decisions.kept - dropped) | kept
    if answers.accept_suggestions:
        decisions.suggestions_accepted |= {entry.name for entry in attempt.entries}
    return unchecked


def check_kept(attempt: Attempt, names: set[str]) -> None:
    """Refuses a --keep that the replay had no use for."""
    for name in sorted(names):
        found = attempt.judgements[name]
        if not found.settled and all(one.kind is not ConflictKind.SUBMODULE_GONE for one in found.conflicts):
            raise BadInput(
                f"--keep settles a likely-upstreamed patch, and the verdict on {name} is {found.verdict}",
                "A conflict is settled by editing the work folder and --continue, or by --drop.",
            )

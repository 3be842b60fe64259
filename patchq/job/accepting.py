"""Ties a person's word to what they saw: one suggestion, or one patch as it was then."""

from collections.abc import Sequence

from patchq.job.attempt import Attempt
from patchq.job.pending import Pending
from patchq.judge.decisions import Decisions, patch_id
from patchq.model.errors import BadInput


def accept_each(attempt: Attempt, decisions: Decisions, wanted: Sequence[str]) -> None:
    """Accepts suggestions by id, or by their patch's name. It takes a replay to know what is on offer."""
    if not wanted:
        return
    attempt.replay_with(decisions)
    offers = {
        name: [offer.id for conflict in judgement.conflicts for offer in conflict.suggestions]
        for name, judgement in attempt.judgements.items()
    }
    known = list(dict.fromkeys(offer for ids in offers.values() for offer in ids))
    for one in wanted:
        chosen = [one] if one in known else offers.get(one)
        if not chosen and one not in decisions.proposals_accepted:
            hint = f"On offer: {', '.join(known)}." if known else "Nothing is on offer; edit the conflicts."
            raise BadInput(f"{one} is neither a suggestion's id nor a patch that has one", hint)
        decisions.proposals_accepted.update(chosen or ())


def note_judged(attempt: Attempt, pending: Pending) -> None:
    """Records which patch each name stood for. Call it after the replay."""
    decisions, stop = pending.decisions, attempt.replay.first_stop
    if stop is None:
        return
    # A suggestion is accepted for the conflict that was seen, not for one that a later edit brings up.
    settled = {name for name, judgement in attempt.judgements.items() if judgement.settled}
    decisions.suggestions_accepted &= {*settled, stop.applied.name}
    named = decisions.names
    pending.judged = {one.name: patch_id(one.patch) for one in attempt.applied_patches if one.name in named}


def forget_changed(attempt: Attempt, pending: Pending) -> None:
    """A name may stand for another patch by now, as after a switch to another branch of the workspace."""
    for applied in attempt.applied_patches if pending.judged else ():
        if pending.judged.get(applied.name) not in (None, patch_id(applied.patch)):
            pending.decisions.forget(applied.name)
            del pending.judged[applied.name]
            attempt.context.events.warn(
                f"{applied.name} has changed since you decided on it, so that decision no longer holds"
            )

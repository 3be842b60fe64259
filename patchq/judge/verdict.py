"""Gives one patch its verdict: the first rule in `RULES` that has something to say.

A patch is dropped only with the verdict UPSTREAMED, and its reason leads to the rule:

    "landed in C"                           `_landed` if `is_proven` holds, or else `_changes_nothing`
    "landed in C, together with P"          `_landed_with_fixups`, and for P `_is_fixup_of_a_landed_patch`
    "the new base already has its content"  `_landed` or `_changes_nothing`, where history shows no commit
    "earlier patches ... already make"      the same, where the series brought the content

What history must show, and each doubt that keeps a patch, is in `landing/proof.py`. Three other ways out
need no rule: a person drops the patch, a person calls it release-only, or its own revert cancels it.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

from patchq.judge.evidence import Evidence
from patchq.judge.proof import PatchHistory
from patchq.judge.remainder import local_additions
from patchq.judge.squashes import Squash, Standing
from patchq.merge.trees import Merge, merge_change
from patchq.model.objects import CommitId
from patchq.model.verdicts import HunkState, Verdict


class Ruling(NamedTuple):
    verdict: Verdict
    reason: str
    merge: Merge  # what carrying the patch would give
    commit: CommitId | None = None
    reverted_by: CommitId | None = None
    difference: str = ""
    blocked_by: tuple[str, ...] = ()


def _shared_between_builds(facts: Evidence) -> Ruling | None:
    """Another arch's patch makes some of its edits, which the builds without that patch would lose."""
    if not facts.rivals:
        return None
    reason = (
        f"{', '.join(facts.rivals)} already makes some of its edits, but only for some builds; "
        "give this patch other --arch or --os keys, or widen that one's"
    )
    merge = facts.merge if facts.merge.conflicts else facts.reopened(facts.merge, facts.made_by_earlier)
    return Ruling(Verdict.CONFLICT, reason, merge)


def _is_fixup_of_a_landed_patch(facts: Evidence) -> Ruling | None:
    """An earlier patch was proven together with this one, by `_landed_with_fixups`."""
    return _landed_together(facts, facts.squashes.known(facts.applied))


def _landed(facts: Evidence) -> Ruling | None:
    """History proves that every hunk landed and stands, in a commit that no person has ruled out."""
    commit = facts.history.commit
    if not facts.history.is_proven or (commit and facts.is_dismissed(commit)):
        return None
    return _upstreamed(facts)


def _changes_nothing(facts: Evidence) -> Ruling | None:
    """Git merges it cleanly into the very tree that is there already, and no hunk is in doubt."""
    return _upstreamed(facts) if not facts.history.doubted and facts.changes_nothing else None


def _landed_with_fixups(facts: Evidence) -> Ruling | None:
    """History proves the change that it and the later patches to its lines make together."""
    return _landed_together(facts, facts.squash)


def _fixups_in_doubt(facts: Evidence) -> Ruling | None:
    """It landed with its fixups and was reworked since, or a squash may have swallowed it."""
    squash = facts.squash
    if not squash or facts.is_dismissed(squash.commit):
        return None
    others, cited = squash.others(facts.applied.name), facts.cite(squash.commit)
    reason = {
        Standing.REWORKED: f"landed in {cited}, together with {others}, but was reworked since",
        Standing.EMPTY: f"it and {others} cancel out, so {cited} may have squashed them away",
    }.get(squash.standing)
    if reason is None or (
        squash.standing is Standing.REWORKED
        and facts.history.landed_whole
        and facts.history.commit != squash.commit
    ):
        return None
    return Ruling(Verdict.LIKELY_UPSTREAMED, reason, facts.rest, squash.commit, facts.history.reverted_by)


def _backport_with_additions(facts: Evidence) -> Ruling | None:
    """Its origin landed, and it adds lines to that. With no named origin, review may have removed them."""
    if not facts.merge.conflicts or facts.waits_for or facts.history.landed_whole:
        return None
    history = facts.comparison.history
    commits = (step.commit for conflict in facts.merge.conflicts for step in history.steps(conflict.file))
    origin = next((commit for commit in commits if facts.hints.is_origin(history.commit(commit))), None)
    merge = local_additions(facts.blobs, facts.change, facts.merge, facts.onto) if origin else None
    if not (origin and merge) or facts.history.doubted:
        return None
    reason = f"its origin {facts.cite(origin)} landed; the lines that it adds to that are carried"
    return Ruling(Verdict.PARTIAL, reason, merge, origin)


def _landed_but_in_doubt(facts: Evidence) -> Ruling | None:
    """All of it landed, and what came after is neither a plain revert nor harmless."""
    found, commit = facts.history, facts.history.commit
    if not commit or not found.landed_whole or facts.is_dismissed(commit):
        return None
    if facts.waits_for and (facts.undoes_a_stopped_patch or not facts.own_conflicts) and not found.reverted:
        return None
    if found.reverted_by and found.is_worn(conflicts=bool(facts.merge.conflicts)):
        later = f"{facts.cite(found.reverted_by)} took some of it back amid other work"
    elif found.doubted and not found.reverted_by:
        later = _first_doubt(found)
    else:
        return None
    reason = f"landed in {facts.cite(commit)}, but {later}"
    return Ruling(Verdict.LIKELY_UPSTREAMED, reason, facts.rest, commit, found.reverted_by)


def _looks_like_a_commit(facts: Evidence) -> Ruling | None:
    """An upstream commit strongly resembles it, as its form after review would."""
    alike = facts.look_alike
    if alike is None or alike.reverted_by:
        return None
    reason, reverted_by = f"{facts.cite(alike.commit)} {alike.why}", facts.history.reverted_by
    reason += _what_speaks_against(facts.history)
    return Ruling(Verdict.LIKELY_UPSTREAMED, reason, facts.rest, alike.commit, reverted_by, alike.difference)


def _waits_for_a_stopped_patch(facts: Evidence) -> Ruling | None:
    """The absence of a stopped patch explains all of its conflicts, or why a hunk seems to be in place."""
    is_blocked = not facts.own_conflicts if facts.rest.conflicts else facts.undoes_a_stopped_patch
    if not is_blocked:
        return None
    return Ruling(
        Verdict.BLOCKED, f"waits for {', '.join(facts.waits_for)}", facts.merge, blocked_by=facts.waits_for
    )


def _conflicts(facts: Evidence) -> Ruling | None:
    """What is still needed doesn't merge."""
    if not (conflicts := facts.own_conflicts):
        return None
    reason = "conflicts in " + ", ".join(dict.fromkeys(one.file.path for one in conflicts[:3]))
    reason += f" and {len(conflicts) - 3} more" * (len(conflicts) > 3)
    reason += f"; {_first_doubt(facts.history)}" if facts.history.doubted else ""
    return Ruling(
        Verdict.CONFLICT, reason, replace(facts.rest, conflicts=conflicts), blocked_by=facts.waits_for
    )


def _partly_landed(facts: Evidence) -> Ruling | None:
    """Some hunks landed, and the rest merges cleanly."""
    landed = tuple(one for one in facts.history.hunks if one.is_landed)
    if facts.rest == facts.merge and not any(one.now.is_in and one.is_exact for one in landed):
        return None
    commit = PatchHistory(landed).commit
    where = f" in {facts.cite(commit)}" if commit else ""
    reason = f"{len(landed)} of {len(facts.history.hunks)} hunks landed{where}; the rest merges cleanly"
    return Ruling(Verdict.PARTIAL, reason, facts.rest, commit)


def _applies(facts: Evidence) -> Ruling:
    return Ruling(Verdict.APPLIES, "merges cleanly", facts.rest)


RULES: tuple[Callable[[Evidence], Ruling | None], ...] = (
    _shared_between_builds,
    _is_fixup_of_a_landed_patch,
    _landed,
    _changes_nothing,
    _landed_with_fixups,
    _fixups_in_doubt,
    _backport_with_additions,
    _landed_but_in_doubt,
    _looks_like_a_commit,
    _waits_for_a_stopped_patch,
    _conflicts,
    _partly_landed,
    _applies,
)


def judge(facts: Evidence, *, kept: bool = False) -> Ruling:
    """`kept` is a person's word that no likely landing is one."""
    rulings = filter(None, (rule(facts) for rule in RULES))
    ruling = next(one for one in rulings if not (kept and one.verdict is Verdict.LIKELY_UPSTREAMED))
    if ruling.verdict in (Verdict.UPSTREAMED, Verdict.LIKELY_UPSTREAMED) or not (revert := _revert(facts)):
        return ruling
    reason = f"{ruling.reason}; it landed, and was backed out by {facts.cite(revert)}"
    return ruling._replace(reason=reason, reverted_by=revert)


def _revert(facts: Evidence) -> CommitId | None:
    """Names the commit that took back the patch, the squash that had it, or its form after review."""
    return (
        facts.history.reverted_by
        or (facts.squash and facts.squash.reverted_by)
        or (facts.look_alike and facts.look_alike.reverted_by)
    )


def _upstreamed(facts: Evidence) -> Ruling | None:
    # A hunk that takes back a stopped patch is in place only until that patch is carried.
    if facts.undoes_a_stopped_patch:
        return None
    if commit := facts.history.commit:
        is_edited = any(one.state is not HunkState.LANDED for one in facts.history.hunks)
        reason = f"landed in {facts.cite(commit)}" + ", and upstream edited those lines later" * is_edited
    elif _base_has_it(facts):
        reason = "the new base already has its content, and no commit that brought it is known"
    else:
        reason = "earlier patches of the series already make this change"
    return Ruling(Verdict.UPSTREAMED, reason, Merge(facts.onto, ()), commit)


def _landed_together(facts: Evidence, squash: Squash | None) -> Ruling | None:
    """PROVEN means `is_proven`, for the members' combined change."""
    if squash is None or squash.standing is not Standing.PROVEN:
        return None
    # The patch and its fixup may have landed one after the other, each in a commit of its own.
    commit = (facts.history.landed_whole and facts.history.commit) or squash.commit
    reason = f"landed in {facts.cite(commit)}, together with {squash.others(facts.applied.name)}"
    return Ruling(Verdict.UPSTREAMED, reason, Merge(facts.onto, ()), commit)


def _base_has_it(facts: Evidence) -> bool:
    floor = facts.comparison.floor
    hunks = facts.comparison.tracer.trace(facts.change, floor).hunks
    return all(one.now.is_in for one in hunks) or merge_change(facts.blobs, facts.change, floor) == Merge(
        floor, ()
    )


def _what_speaks_against(found: PatchHistory) -> str:
    """A resemblance counts added lines alone, and would pass over a doubt or a removal that is still due."""
    if found.doubted:
        return f"; but {_first_doubt(found)}"
    due = [one.hunk for one in found.hunks if not one.is_landed and not one.hunk.added and one.hunk.removed]
    return f"; but its removal of lines from {due[0].file.path} has not landed" if due else ""


def _first_doubt(found: PatchHistory) -> str:
    one = found.doubted[0]
    return f"for a hunk in {one.hunk.file.path}, {one.doubts[0].value}"

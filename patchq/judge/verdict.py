"""Gives one patch its verdict and the reason for it: the first rule in `RULES` that has something to say.

Only three rules drop a patch: `_landed`, `_changes_nothing` and `_landed_with_fixups` (whose later patches
follow by `_is_fixup_of_a_landed_patch`). `proof.py` says what history must show for them. Three other ways
out need no rule: a person drops the patch, a person calls it release-only, or its own revert cancels it.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from patchq.code.languages import language_of
from patchq.judge.describe import describe_setback
from patchq.judge.evidence import Evidence
from patchq.judge.proof import Fate, PatchHistory
from patchq.judge.remainder import local_additions
from patchq.judge.squashes import Proof, Squash
from patchq.merge.trees import Merge, merge_change
from patchq.model.objects import EMPTY_BLOB, CommitId
from patchq.model.verdicts import CommitInfo, Verdict
from patchq.model.wording import first_few


class Ruling(NamedTuple):
    verdict: Verdict
    reason: str
    merge: Merge  # what carrying the patch would give
    commit: CommitId | None = None
    reverted_by: CommitId | None = None
    difference: str = ""
    blocked_by: tuple[str, ...] = ()
    changed_by: tuple[CommitInfo, ...] = ()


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
    """Every hunk landed, in a commit that no person has ruled out, and stands or was developed further."""
    found = facts.history
    if not found.is_proven or (found.commit and facts.is_dismissed(found.commit)):
        return None
    if facts.undoes_a_stopped_patch:  # such a hunk is in place only until that patch is carried
        return None
    reason = f"landed in {facts.cite(found.commit)}" if found.commit else _why_it_is_there(facts)
    return _upstreamed(facts, reason, found.commit, found.changed_by)


def _changes_nothing(facts: Evidence) -> Ruling | None:
    """Git merges it cleanly into the very tree that is there already, and no hunk is in doubt."""
    commit = facts.history.commit
    if facts.history.unsure or not facts.changes_nothing or facts.undoes_a_stopped_patch:
        return None
    reason = (
        f"landed in {facts.cite(commit)}, so applying it changes nothing"
        if commit
        else _why_it_is_there(facts)
    )
    return _upstreamed(facts, reason, commit, ())


def _landed_with_fixups(facts: Evidence) -> Ruling | None:
    """History proves the change that it and the later patches to its lines make together."""
    return _landed_together(facts, facts.squash)


def _fixups_in_doubt(facts: Evidence) -> Ruling | None:
    """It landed with its fixups and may not stand, or a squash may have swallowed it."""
    squash = facts.squash
    if not squash or facts.is_dismissed(squash.commit):
        return None
    others, cited = squash.others(facts.applied.name), facts.cite(squash.commit)
    if squash.standing is Proof.EMPTY:
        reason = f"it and {others} change nothing together, so {cited} may have squashed them away"
    elif squash.standing is Proof.REWORKED and not facts.history.landed_whole:
        reason = f"landed in {cited}, together with {others}, but later commits may have undone it"
    else:
        return None
    return _question(facts, reason, squash.commit)


def _backport_with_additions(facts: Evidence) -> Ruling | None:
    """Its origin landed, and it adds lines to that. With no named origin, review may have removed them."""
    if facts.history.landed_whole or not facts.merge.conflicts or facts.waits_for:
        return None
    history = facts.comparison.history
    commits = (step.commit for conflict in facts.merge.conflicts for step in history.steps(conflict.file))
    origin = next((commit for commit in commits if facts.hints.is_origin(history.commit(commit))), None)
    merge = local_additions(facts.blobs, facts.change, facts.merge, facts.onto) if origin else None
    if not (origin and merge) or facts.history.unsure:
        return None
    reason = f"its origin {facts.cite(origin)} landed; the lines that it adds to that are carried"
    return Ruling(Verdict.PARTIAL, reason, merge, origin)


def _landed_but_may_not_stand(facts: Evidence) -> Ruling | None:
    """All of it landed, and what came after is neither a plain revert nor shown to be harmless."""
    found, commit = facts.history, facts.history.commit
    if found.fate is not Fate.UNCLEAR or not commit or facts.is_dismissed(commit):
        return None
    if facts.waits_for and not found.setback and (facts.undoes_a_stopped_patch or not facts.own_conflicts):
        return None
    return _question(facts, f"landed in {facts.cite(commit)}, but {_first_doubt(facts)}", commit)


def _only_its_notes_are_left(facts: Evidence) -> Ruling | None:
    """Its code is in an archive. Making a release gathers news items, and leaves out tests and docs."""
    rest = [one.hunk for one in facts.history.hunks if not one.is_landed]
    commit = facts.history.commit
    if not (commit and rest) or commit != facts.comparison.archive_step:
        return None
    if any(hunk.is_code and not hunk.is_in_a_test for hunk in rest):
        return None
    return _question(
        facts, f"the new release has its code, but not its change to {rest[0].file.path}", commit
    )


def _looks_like_a_commit(facts: Evidence) -> Ruling | None:
    """An upstream commit strongly resembles it, as its form after review would."""
    alike = facts.look_alike
    if alike is None or alike.reverted_by:
        return None
    reason = f"{facts.cite(alike.commit)} {alike.why}{_what_speaks_against(facts)}"
    return _question(facts, reason, alike.commit)._replace(difference=alike.difference)


def _waits_for_a_stopped_patch(facts: Evidence) -> Ruling | None:
    """The absence of a stopped patch explains all of its conflicts, or why a hunk seems to be in place."""
    is_blocked = not facts.own_conflicts if facts.rest.conflicts else facts.undoes_a_stopped_patch
    if not is_blocked:
        return None
    reason = f"waits for {', '.join(facts.waits_for)}"
    return Ruling(Verdict.BLOCKED, reason, facts.merge, blocked_by=facts.waits_for)


def _conflicts(facts: Evidence) -> Ruling | None:
    """What is still needed doesn't merge."""
    if not (conflicts := facts.own_conflicts):
        return None
    reason = "conflicts in " + first_few(list(dict.fromkeys(one.file.path for one in conflicts)))
    if facts.history.unsure:
        reason += f"; {_first_doubt(facts)}"
    return Ruling(
        Verdict.CONFLICT, reason, replace(facts.rest, conflicts=conflicts), blocked_by=facts.waits_for
    )


def _defines_twice(facts: Evidence) -> Ruling | None:
    """It merges cleanly, but upstream has added the same function or key at another place."""
    from patchq.merge.definitions import as_conflict, defined_twice

    history, tree = facts.comparison.history, facts.rest.tree

    def changed_files(path: str) -> dict[str, str]:
        alike = [one for one in history.written_in_all() if language_of(one.path) is language_of(path)]
        return {one.path: facts.blobs.text_of(one.old) or EMPTY_BLOB for one in history.readable(alike, path)}

    if not (duplicates := defined_twice(facts.blobs, facts.change, facts.onto, tree, changed_files)):
        return None
    files = [file for file in facts.change if any(one.path == file.path for one in duplicates)]
    conflicts = tuple(as_conflict(facts.blobs, file, duplicates, facts.onto, tree) for file in files)
    name, _, (first, second) = duplicates[0]
    reason = (
        f"upstream has added `{name}` too, so it would be defined twice, at {first} and {second}; "
        "remove one of them, or keep both with --take patch"
    )
    return Ruling(Verdict.CONFLICT, reason, Merge(tree, conflicts))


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
    _landed_but_may_not_stand,
    _only_its_notes_are_left,
    _looks_like_a_commit,
    _waits_for_a_stopped_patch,
    _conflicts,
    _defines_twice,
    _partly_landed,
    _applies,
)


def judge(facts: Evidence, *, kept: bool = False) -> Ruling:
    """`kept` means that a person wants the patch, even if it seems to have landed."""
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


def _upstreamed(facts: Evidence, reason: str, commit: CommitId | None, later: Sequence[CommitId]) -> Ruling:
    """Drops a patch. `later` commits that developed it further give a notice, or with `strict` a question."""
    history = facts.comparison.history
    later = history.oldest_first(later)
    changed_by = tuple(CommitInfo(one, history.commit(one).subject) for one in later)
    if later:
        reason += f"; upstream developed it further in {first_few([one[:12] for one in later])}"
    if later and facts.is_strict:
        return _question(facts, reason, commit)._replace(changed_by=changed_by)
    return Ruling(Verdict.UPSTREAMED, reason, Merge(facts.onto, ()), commit, changed_by=changed_by)


def _question(facts: Evidence, reason: str, commit: CommitId | None) -> Ruling:
    reason += "; drop the patch if upstream's code will do, or else keep it"
    return Ruling(Verdict.LIKELY_UPSTREAMED, reason, facts.rest, commit, facts.history.reverted_by)


def _landed_together(facts: Evidence, squash: Squash | None) -> Ruling | None:
    if squash is None or squash.standing is not Proof.PROVEN:
        return None
    # The patch and its fixup may have landed one after the other, each in a commit of its own.
    commit = (facts.history.landed_whole and facts.history.commit) or squash.commit
    reason = f"landed in {facts.cite(commit)}, together with {squash.others(facts.applied.name)}"
    return _upstreamed(facts, reason, commit, squash.changed_by)


def _why_it_is_there(facts: Evidence) -> str:
    floor = facts.comparison.floor
    hunks = facts.comparison.tracer.trace(facts.change, floor).hunks
    if all(one.now.is_in for one in hunks) or merge_change(facts.blobs, facts.change, floor) == Merge(
        floor, ()
    ):
        return "the new base already has its content, and no commit that brought it is known"
    return "earlier patches of the series already make this change"


def _what_speaks_against(facts: Evidence) -> str:
    """A resemblance counts added lines alone, and would pass over a doubt or a removal that is still due."""
    if facts.history.unsure:
        return f"; but {_first_doubt(facts)}"
    for one in facts.history.hunks:
        if not one.is_landed and one.hunk.removed and not one.hunk.added:
            return f"; but its removal of lines from {one.hunk.file.path} has not landed"
    return ""


def _first_doubt(facts: Evidence) -> str:
    found = facts.history
    if found.setback:
        event = found.setback.event
    elif doubted := next((one for one in found.hunks if one.doubts), None):
        return f"in {doubted.hunk.file.path}, {doubted.doubts[0].value}"
    else:
        event = found.unsure[0].setbacks[0]
    is_part = event.share < 1 or any(not one.setbacks for one in found.hunks)
    return f"in {event.step.path}, {facts.cite(event.step.commit)} {describe_setback(event, is_part=is_part)}"

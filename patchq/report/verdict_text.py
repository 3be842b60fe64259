"""One patch's verdict as terminal text."""

from collections import Counter
from collections.abc import Iterable

from patchq.model.verdicts import Conflict, ConflictKind, HunkState, Judgement, Resurfaced, Settled, Verdict
from patchq.report.page import Page

STYLES = {
    Verdict.APPLIES: "green",
    Verdict.PARTIAL: "cyan",
    Verdict.UPSTREAMED: "blue",
    Verdict.RELEASE_ONLY: "blue",
    Verdict.LIKELY_UPSTREAMED: "yellow",
    Verdict.CONFLICT: "red",
    Verdict.BLOCKED: "magenta",
    Verdict.CANCELLED: "blue",
    None: "dim",
}
KINDS = {
    ConflictKind.CONTENT: "",
    ConflictKind.BOTH_ADDED: "upstream added this file too",
    ConflictKind.DELETED_UPSTREAM: "upstream deleted this file",
    ConflictKind.DELETED_BY_PATCH: "the patch deletes this file, and upstream changed or moved it",
    ConflictKind.BINARY: "both changed it, and it isn't text",
    ConflictKind.PATH_CLASH: "a file and a folder need the same path",
    ConflictKind.RENAMED_TWICE: "both renamed this file",
    ConflictKind.SUBMODULE_GONE: "no longer a submodule",
}
LONG_SERIES = 15  # patches; the end of such a report is off the screen
_COMMITS_SHOWN = 4
_HUNKS_SHOWN = 6
_DETAIL = 6


def label(judgement: Judgement) -> str:
    return judgement.settled if judgement.settled is Settled.DROPPED else judgement.verdict or "not judged"


def tally(judgements: Iterable[Judgement]) -> str:
    return ", ".join(f"{number} {name}" for name, number in Counter(map(label, judgements)).items())


def add_verdict(page: Page, judgement: Judgement, width: int, *, brief: bool = False) -> None:
    marks = [f"in {judgement.submodule}"] * bool(judgement.submodule) + [
        "provisional"
    ] * judgement.provisional
    name = judgement.name + (f" ({', '.join(marks)})" if marks else "")
    page.add((label(judgement).ljust(width), STYLES[judgement.verdict]), "  ", name, indent=2)
    # The usual reasons say no more than the verdict, or than the conflicts listed below.
    is_usual = judgement.reason.startswith(("merges cleanly", "conflicts in"))
    if judgement.reverted_by or judgement.settled is Settled.DROPPED or not is_usual:
        page.add(judgement.reason, indent=_DETAIL)
    if judgement.decision_reason and judgement.settled:
        page.add(f"decided: {judgement.decision_reason}", indent=_DETAIL)
    if judgement.looks_release_only:
        page.add(("may be release-only: ", "yellow"), judgement.looks_release_only, indent=_DETAIL)
    for commit in judgement.later_commits if brief else ():  # a pick warns of them
        page.add((str(commit), "yellow"), indent=_DETAIL)
    if judgement.verdict is Verdict.PARTIAL:
        landed = [hunk for hunk in judgement.hunks if hunk.state.startswith(HunkState.LANDED)]
        places = [f"{hunk.path}:{hunk.line}" if hunk.line else hunk.path for hunk in landed[:_HUNKS_SHOWN]]
        more = f" and {len(landed) - _HUNKS_SHOWN} more" if len(landed) > _HUNKS_SHOWN else ""
        page.add("landed: ", ", ".join(places) + more, indent=_DETAIL)
    if judgement.verdict is Verdict.LIKELY_UPSTREAMED and not brief and judgement.stops:
        page.diff(judgement.difference, _DETAIL)
    for conflict in judgement.conflicts:
        _add_conflict(page, conflict, brief)


def line_list(conflict: Conflict) -> str:
    return ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in conflict.lines)


def _add_conflict(page: Page, conflict: Conflict, brief: bool) -> None:
    place = conflict.path + (f":{line_list(conflict)}" if conflict.lines else "")
    if added := conflict.added_by:
        page.add((place, "bold"), " (the base doesn't have this file yet)", indent=_DETAIL)
        page.add("added by ", (added.id[:12], "yellow"), f" {added.subject}", indent=_DETAIL + 2)
        return
    page.add((place, "bold"), f" ({KINDS[conflict.kind]})" if KINDS[conflict.kind] else "", indent=_DETAIL)
    if conflict.moved_to:
        page.add("upstream moved the code to ", ", ".join(map(str, conflict.moved_to)), indent=_DETAIL + 2)
    elif conflict.elsewhere:
        deleted = conflict.kind is ConflictKind.DELETED_UPSTREAM
        page.add(
            f"upstream {'added a file of that name at' if deleted else 'has it at'} {conflict.elsewhere}",
            indent=_DETAIL + 2,
        )
    shown = 1 if brief else _COMMITS_SHOWN
    for commit in conflict.changed_by[:shown]:
        page.add("changed by ", (commit.id[:12], "yellow"), f" {commit.subject}", indent=_DETAIL + 2)
    if len(conflict.changed_by) > shown:
        page.add(f"and by {len(conflict.changed_by) - shown} more", indent=_DETAIL + 2)
    _add_offers(page, conflict, brief)


def _add_offers(page: Page, conflict: Conflict, brief: bool) -> None:
    if conflict.candidates:
        places = " and ".join(map(str, conflict.candidates))
        page.add(f"the code may have moved: it fits at {places}", indent=_DETAIL + 2)
    if commit := conflict.landed_as:
        page.add("likely landed as ", (commit.id[:12], "yellow"), f" {commit.subject}", indent=_DETAIL + 2)
    if brief and conflict.suggestion:
        page.add(f"a resolution is on offer: {conflict.suggestion}", indent=_DETAIL + 2)
    for offer in () if brief else conflict.suggestions:
        page.add(f"a resolution is on offer: {offer.reason} ", (f"[{offer.id}]", "cyan"), indent=_DETAIL + 2)
        page.diff(offer.diff, _DETAIL + 4)
    if conflict.suggestions and not conflict.suggestion and not brief:
        page.add("the rest of this file's conflicts have no suggestion", indent=_DETAIL + 2)


def resurfaced_warning(patch: Resurfaced) -> str:
    fate = f"{patch.reverted_by[:12]} reverted that" if patch.reverted_by else "this target doesn't have that"
    return (
        f"{patch.name} was dropped because it landed in {patch.upstream_commit[:12]}, but {fate}. "
        f"On a base that lacks it, bring it back with `{patch.advice}`"
    )

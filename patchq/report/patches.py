"""The table of patches, which `rebase`, `bump`, `status` and `show` use in every format.

To add a column, add one entry to `_COLUMNS`. To say more about a verdict, add a line in `_evidence`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from patchq.model.verdicts import (
    CommitInfo,
    Conflict,
    ConflictKind,
    HunkState,
    Judgement,
    Loss,
    Resurfaced,
    Settled,
    Verdict,
)
from patchq.model.wording import first_few
from patchq.report.document import (
    Column,
    Document,
    Group,
    InTerminal,
    Only,
    Part,
    Row,
    Table,
    cell,
    count,
)

LONG_SERIES = 15  # with more patches than this, a report doesn't fit on a screen
_COMMITS_SHOWN = 4
_HUNKS_SHOWN = 6
_COLOURS = {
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
_CONFLICT_KINDS = {
    ConflictKind.BOTH_ADDED: "upstream added this file too",
    ConflictKind.DELETED_UPSTREAM: "upstream deleted this file",
    ConflictKind.DELETED_BY_PATCH: "the patch deletes this file, and upstream changed or moved it",
    ConflictKind.BINARY: "both changed it, and it isn't text",
    ConflictKind.PATH_CLASH: "a file and a folder need the same path",
    ConflictKind.RENAMED_TWICE: "both renamed this file",
    ConflictKind.SUBMODULE_GONE: "no longer a submodule",
}


class _Listed(NamedTuple):
    """What a column knows about its row."""

    patch: Judgement
    position: int
    series: str
    is_brief: bool  # a terminal shows no diffs for it, and only the main commit behind a conflict
    upstream: Document  # what `status` knows about its release and its pull request


def _name(row: _Listed) -> Document:
    patch, marks = row.patch, []
    if patch.submodule:
        marks.append(f"in {patch.submodule}")
    if patch.provisional:
        marks.append("provisional")
    # `--decisions` finds a patch by the name in the CSV, so pages have the marks among the evidence.
    name = Document()
    name.add(f"{patch.name} ({', '.join(marks)})" if marks else patch.name, only=Only.TERMINAL)
    name.add((patch.name, "code"), only=Only.PAGES)
    return name


def _verdict(row: _Listed) -> Document:
    return cell(Part(label(row.patch), _COLOURS[row.patch.verdict], is_badge=True))


def _evidence(row: _Listed) -> Document:
    patch, lines = row.patch, Document()
    only_repeats_verdict = patch.verdict is Verdict.APPLIES and not patch.reverted_by and not patch.settled
    lines.add(patch.reason, only=Only.PAGES if only_repeats_verdict else None)
    if patch.submodule:
        lines.add("in the submodule ", (patch.submodule, "code"), only=Only.PAGES)
    if patch.provisional:
        lines.add("provisional", only=Only.PAGES)
    if patch.decision_reason and patch.settled:
        lines.add(f"decided: {patch.decision_reason}")
    if patch.looks_release_only:
        lines.add(("may be release-only: ", "yellow"), patch.looks_release_only)
    for later in patch.later_commits:
        lines.add((str(later), "yellow"))
    for commit in patch.changed_by:
        _add_commit(lines, "changed later by", commit, indent=0)
    if patch.verdict is Verdict.PARTIAL:
        landed = (HunkState.LANDED, HunkState.LANDED_THEN_EDITED)
        places = [
            f"{hunk.path}:{hunk.line}" if hunk.line else hunk.path
            for hunk in patch.hunks
            if hunk.state in landed
        ]
        lines.add("landed: ", first_few(places, _HUNKS_SHOWN))
    if patch.verdict is Verdict.LIKELY_UPSTREAMED and patch.stops:
        lines.diff(patch.difference, "How the commit differs", only=Only.PAGES if row.is_brief else None)
    for conflict in patch.conflicts:
        _add_conflict(lines, conflict, row.is_brief)
    add_losses(lines, patch.lost)
    return lines


def add_losses(lines: Document, losses: Sequence[Loss]) -> None:
    """Lists what a resolution left out of a patch."""
    for loss in losses:
        lines.add(("lost: ", "red"), str(loss))
        lines.diff(loss.text, f"Lost from {loss.path}", indent=2)


def _add_commit(lines: Document, words: str, commit: CommitInfo, indent: int = 2) -> None:
    lines.add(f"{words} ", (commit.id, "commit"), f" {commit.subject}", indent=indent)


def _add_conflict(lines: Document, conflict: Conflict, is_brief: bool) -> None:
    ranges = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in conflict.lines)
    place = (f"{conflict.path}:{ranges}" if ranges else conflict.path, "name")
    if conflict.added_by:
        lines.add(place, " (the base doesn't have this file yet)")
        _add_commit(lines, "added by", conflict.added_by)
        return
    lines.add(place, f" ({_CONFLICT_KINDS[conflict.kind]})" if conflict.kind in _CONFLICT_KINDS else "")
    if conflict.moved_to:
        lines.add("upstream moved the code to ", ", ".join(map(str, conflict.moved_to)), indent=2)
    elif conflict.elsewhere and conflict.kind is ConflictKind.DELETED_UPSTREAM:
        lines.add(f"upstream added a file of that name at {conflict.elsewhere}", indent=2)
    elif conflict.elsewhere:
        lines.add(f"upstream has it at {conflict.elsewhere}", indent=2)
    shown = 1 if is_brief else _COMMITS_SHOWN
    for commit in (conflict.ranked or conflict.changed_by)[:shown]:
        _add_commit(lines, "changed by", commit)
    if len(conflict.changed_by) > shown:
        lines.add(f"and by {len(conflict.changed_by) - shown} more", indent=2)
    if conflict.candidates:
        places = " and ".join(map(str, conflict.candidates))
        lines.add(f"the code may have moved: it fits at {places}", indent=2)
    if conflict.landed_as:
        _add_commit(lines, "likely landed as", conflict.landed_as)
    for suggestion in conflict.suggestions:
        lines.add(f"suggestion: {suggestion.reason} ", (f"[{suggestion.id}]", "cyan"), indent=2)
        title = f"Suggestion {suggestion.id}"
        lines.diff(suggestion.diff, title, indent=4, only=Only.PAGES if is_brief else None)
    if not conflict.suggestions_sought:
        part = "the rest of this file" if conflict.suggestions else "this file"
        lines.add(f"no suggestion was sought for {part}: the patch's conflicts are too large", indent=2)
    elif conflict.suggestions and not conflict.suggestion:
        lines.add("the rest of this file's conflicts have no suggestion", indent=2)


# People's scripts read the CSV. Add new columns at the end, and never rename one.
_COLUMNS: dict[Column, Callable[[_Listed], Document]] = {
    Column("name", "Patch", InTerminal.FIRST_LINE, order=30): _name,
    Column("origin", "Origin", order=42): lambda row: cell((row.patch.origin or "", "commit")),
    Column("author", "Author", order=44): lambda row: cell(row.patch.author),
    Column("subject", "Subject", order=40): lambda row: cell(row.patch.subject),
    Column("verdict", None): lambda row: cell(row.patch.verdict),
    Column("upstream_commit", "Commit", order=46): lambda row: cell(
        (row.patch.upstream_commit or "", "commit")
    ),
    Column("evidence", "Evidence", InTerminal.BELOW): _evidence,
    Column("decision", None): lambda row: cell(row.patch.decision),
    Column("reason", None): lambda row: cell(row.patch.decision_reason),
    Column("position", "No.", order=10): lambda row: cell(str(row.position)),
    Column("series", None): lambda row: cell(row.series),
    Column("state", "Verdict", InTerminal.FIRST_LINE, order=20): _verdict,
    Column("changed_by", None): lambda row: cell(" ".join(commit.id for commit in row.patch.changed_by)),
    Column("upstream", "Upstream", InTerminal.BELOW, order=60): lambda row: row.upstream,
}
PATCH_COLUMNS = tuple(_COLUMNS)
_CELL_MAKERS = {column.key: make for column, make in _COLUMNS.items()}


class _Cells(dict[str, Document]):
    """Makes each cell of a row at first use. A terminal needs only a few of them, and JSON needs none."""

    def __init__(self, row: _Listed) -> None:
        self._row = row

    def __missing__(self, key: str) -> Document:
        self[key] = _CELL_MAKERS[key](self._row)
        return self[key]


def patch_table(
    series: str,
    patches: Sequence[Judgement],
    *,
    is_brief: bool = False,
    is_rebase: bool = True,
    is_routine: Callable[[Judgement], bool] = lambda _patch: False,
    upstream: Sequence[Document] = (),
) -> Table:
    """Builds the table for one series.

    Args:
        series: As PROJECT@VERSION.
        patches: All of its patches, in order.
        is_brief: Keep the terminal's text short, for a report that covers several series.
        is_rebase: Whether landed patches are dropped, or only reported.
        is_routine: Picks the patches that the reader needn't see one by one.
        upstream: The last column's cell for each patch.
    """
    is_long = sum(not is_routine(patch) for patch in patches) > LONG_SERIES
    stopping = Group("Needs a person", is_urgent=True, in_terminal=is_long)
    changed = Group(
        f"{'Dropped' if is_rebase else 'Landed'}, and upstream changed them later", is_urgent=True
    )
    other = Group("Needs nothing", in_terminal=is_long)
    routine = Group("Apply cleanly", is_routine=True)
    first_stop = next((patch for patch in patches if patch.stops), None)
    rows = []
    for position, patch in enumerate(patches, 1):
        if patch.stops:
            group = stopping
        elif patch.verdict is Verdict.UPSTREAMED and patch.changed_by:
            group = changed
        else:
            group = routine if is_routine(patch) and not patch.lost else other
        # In a long series, only the patch to decide next shows its comparison. `show` has the others.
        can_wait = is_long and patch is not first_stop and patch.verdict is Verdict.LIKELY_UPSTREAMED
        news = upstream[position - 1] if upstream else Document()
        listed = _Listed(patch, position, series, is_brief or can_wait, news)
        rows.append(Row(_Cells(listed), group))
    return Table(PATCH_COLUMNS, rows, (stopping, changed, other, routine))


def label(patch: Judgement) -> str:
    """Returns the verdict, unless a person has dropped the patch."""
    if patch.settled is Settled.DROPPED:
        return patch.settled
    return patch.verdict or "not judged"


def tally(patches: Iterable[Judgement]) -> str:
    return ", ".join(f"{number} {name}" for name, number in Counter(map(label, patches)).items())


def summary(patches: Sequence[Judgement]) -> str:
    return f"{count(len(patches), 'patch')}: {tally(patches)}." if patches else "The series is empty."


def resurfaced_warning(patch: Resurfaced) -> str:
    fate = f"{patch.reverted_by[:12]} reverted that" if patch.reverted_by else "this target doesn't have that"
    return (
        f"{patch.name} was dropped because it landed in {patch.upstream_commit[:12]}, but {fate}. "
        f"On a base that lacks it, bring it back with `{patch.advice}`"
    )

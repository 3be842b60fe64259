"""The table of patches, which `rebase`, `bump`, `status` and `show` use in every format.

To add a column, add one entry to `_COLUMNS`. To say more about a verdict, add a line in `evidence.py`.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import NamedTuple

from patchq.model.verdicts import Judgement, Resurfaced, Settled, Verdict
from patchq.report.document import Column, Document, Group, InTerminal, Only, Part, Row, Table, cell, count
from patchq.report.evidence import Evidence

LONG_SERIES = 15  # with more patches than this, a report doesn't fit on a screen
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


class _Listed(NamedTuple):
    """What a column knows about its row."""

    patch: Judgement
    position: int
    series: str
    is_brief: bool  # a terminal shows no diffs for it, and only the main commit behind a conflict
    upstream: Document  # what `status` knows about its release and its pull request
    commit_urls: Mapping[str, str]
    has_all_commits: bool


def _name(row: _Listed) -> Document:
    patch, marks = row.patch, []
    if patch.submodule:
        marks.append(f"in {patch.submodule}")
    if patch.provisional:
        marks.append("provisional")
    # `--decisions` finds a patch by the name in the CSV, so pages have the marks among the evidence.
    name = Document()
    name.add(f"{patch.name} ({', '.join(marks)})" if marks else patch.name, only=Only.TERMINAL)
    name.add((patch.name, "name"), only=Only.PAGES)
    return name


def _commit(row: _Listed) -> Document:
    commit = row.patch.upstream_commit or ""
    return cell(Part(commit, "commit", row.commit_urls.get(commit)))


def _suggestion_ids(row: _Listed) -> Document:
    return cell(" ".join(one.id for conflict in row.patch.conflicts for one in conflict.suggestions))


def _evidence(row: _Listed) -> Document:
    return Evidence(row.commit_urls, row.is_brief, row.has_all_commits).of(row.patch)


def _causes(row: _Listed) -> Document:
    """Gives the main commit behind each conflicting file."""
    commits = (one.id for file in row.patch.conflicts for one in (file.ranked or file.changed_by)[:1])
    return cell(" ".join(dict.fromkeys(commits)))


# People's scripts read the CSV. Add new columns at the end, and never rename one.
_COLUMNS: dict[Column, Callable[[_Listed], Document]] = {
    Column("name", "Patch", InTerminal.FIRST_LINE, order=30): _name,
    Column("origin", "Origin", order=44, small_print="from"): lambda row: cell(
        (row.patch.origin or "", "commit")
    ),
    Column("author", "Author", order=42, small_print="by"): lambda row: cell(row.patch.author),
    Column("subject", "Subject", order=40, small_print=""): lambda row: cell(row.patch.subject),
    Column("verdict", None): lambda row: cell(row.patch.verdict),
    Column("upstream_commit", "Commit", order=46, small_print="upstream commit"): _commit,
    Column("evidence", "Evidence", InTerminal.BELOW): _evidence,
    Column("decision", None): lambda row: cell(row.patch.decision),
    Column("reason", None): lambda row: cell(row.patch.decision_reason),
    Column("position", "No.", order=10, small_print="No."): lambda row: cell(str(row.position)),
    Column("series", None): lambda row: cell(row.series),
    Column("state", "Verdict", InTerminal.FIRST_LINE, order=20): lambda row: cell(badge(row.patch)),
    Column("changed_by", None): lambda row: cell(" ".join(commit.id for commit in row.patch.changed_by)),
    Column("upstream", "Upstream", InTerminal.BELOW, order=60): lambda row: row.upstream,
    Column("conflicts", None): lambda row: cell("; ".join(file.path for file in row.patch.conflicts)),
    Column("causes", None): _causes,
    Column("suggestions", None): _suggestion_ids,
    Column("lost", None): lambda row: cell("; ".join(map(str, row.patch.lost))),
    Column("commit_url", None): lambda row: cell(row.commit_urls.get(row.patch.upstream_commit or "")),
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
    has_all_commits: bool = False,
    is_rebase: bool = True,
    is_routine: Callable[[Judgement], bool] = lambda _patch: False,
    upstream: Sequence[Document] = (),
    commit_urls: Mapping[str, str] | None = None,
) -> Table:
    """Builds the table for one series.

    Args:
        series: As PROJECT@VERSION.
        patches: All of its patches, in order.
        is_brief: Keep the terminal's text short, for a report that covers several series.
        has_all_commits: List every commit behind a conflict, however many there are.
        is_rebase: Whether landed patches are dropped, or only reported.
        is_routine: Picks the patches that the reader needn't see one by one.
        upstream: The last column's cell for each patch.
        commit_urls: The web pages of the commits that the verdicts cite.
    """
    is_long = sum(not is_routine(patch) for patch in patches) > LONG_SERIES
    stopping = Group(
        "To resolve", is_urgent=True, in_terminal=is_long, as_cards=True, anchor=f"{series}:stopped"
    )
    lossy = Group(
        "Resolved with a loss", is_urgent=True, in_terminal=is_long, as_cards=True, anchor=f"{series}:lost"
    )
    fate = "Dropped" if is_rebase else "Landed"
    changed = Group(
        f"{fate}, and upstream changed them later", is_urgent=True, anchor=changed_later_anchor(series)
    )
    other = Group("Needs nothing", in_terminal=is_long, anchor=f"{series}:other")
    routine = Group("Apply cleanly", is_routine=True)
    first_stop = next((patch for patch in patches if patch.stops), None)
    rows = []
    for position, patch in enumerate(patches, 1):
        if patch.stops:
            group = stopping
        elif patch.lost:
            group = lossy
        elif is_changed_later(patch):
            group = changed
        else:
            group = routine if is_routine(patch) else other
        # In a long series, only the patch to decide next shows its comparison. `show` has the others.
        can_wait = is_long and patch is not first_stop and patch.verdict is Verdict.LIKELY_UPSTREAMED
        news = upstream[position - 1] if upstream else Document()
        listed = _Listed(
            patch, position, series, is_brief or can_wait, news, commit_urls or {}, has_all_commits
        )
        rows.append(Row(_Cells(listed), group, patch_anchor(series, patch.name)))
    return Table(PATCH_COLUMNS, rows, (stopping, lossy, changed, other, routine))


def patch_anchor(series: str, name: str) -> str:
    return f"{series}/{name}"


def changed_later_anchor(series: str) -> str:
    return f"{series}:changed-later"


def is_changed_later(patch: Judgement) -> bool:
    return patch.verdict is Verdict.UPSTREAMED and bool(patch.changed_by)


def badge(patch: Judgement) -> Part:
    return Part(label(patch), _COLOURS[patch.verdict], is_badge=True)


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

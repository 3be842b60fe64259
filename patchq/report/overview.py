"""The overview that opens the reports of `rebase`, `bump` and `status`: what needs a person, and why.

It must fit on a terminal's first screen, so each task gets one line, and the details come later.
"""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from patchq.model.results import RebaseResult
from patchq.model.verdicts import Judgement, Resurfaced, Verdict
from patchq.model.wording import first_few
from patchq.report.causes import DEFINITIONS_IN_OVERVIEW, Judged, cause_anchor
from patchq.report.document import (
    AnyPart,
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
from patchq.report.patches import badge, changed_later_anchor, is_changed_later, patch_anchor
from patchq.report.targets import gaps_anchor

_LINES_IN_TERMINAL = 21  # for all the series and their tasks; the largest cause needs the rest of the screen
_LINES_FOR_ONE_SERIES = 12
_DEFINITION_LINES_SHOWN = 6
_COLUMNS = (
    Column("state", "State", InTerminal.FIRST_LINE),
    Column("name", "What", InTerminal.FIRST_LINE),
    Column("remark", "Remark", InTerminal.FIRST_LINE),
)
_ALL_ROWS = Group(is_urgent=True, in_terminal=False)


class Task(NamedTuple):
    state: Part
    subject: Part  # it links to the details
    remark: Sequence[AnyPart]
    needs_person: bool = True  # False: it is only worth a look


class SeriesOverview(NamedTuple):
    title: Sequence[Part]  # empty in a report on one series
    tasks: Sequence[Task] = ()
    result: "Judged | None" = None  # for its causes
    error: str | None = None  # why it has no verdicts

    @property
    def needs_person(self) -> bool:
        return self.error is not None or any(task.needs_person for task in self.tasks)


def add_overview(document: Document, all_series: Sequence[SeriesOverview]) -> None:
    """A terminal gets only the series that need a person, and no overview if there are none."""
    urgent = [series for series in all_series if series.needs_person]
    if urgent:
        document.heading("Needs a person", anchor="overview:")
    else:
        document.heading("Nothing needs a person", anchor="overview:", only=Only.PAGES)
    for series in sorted(all_series, key=lambda series: not series.needs_person):
        if series.title:
            document.heading(*series.title, level=3, only=Only.PAGES, starts_card=True)
        if series.error:
            document.add(series.error, only=Only.PAGES)
        _add_tasks(document, series.tasks, _LINES_FOR_ONE_SERIES, Only.PAGES, indent=0)
    _add_for_terminal(document, urgent)
    results = [series.result for series in all_series if series.result and series.result.causes]
    if results:
        _add_largest_cause(document, max(results, key=lambda result: result.causes[0].conflicts))
    if urgent:
        document.gap()


def _add_for_terminal(document: Document, urgent: Sequence[SeriesOverview]) -> None:
    for series in urgent[:_LINES_IN_TERMINAL]:
        if series.title:
            document.add(*series.title, indent=2, only=Only.TERMINAL)
        room = min(_LINES_IN_TERMINAL // len(urgent) - 1, _LINES_FOR_ONE_SERIES)
        if room > 1:  # with less, the title's counts must do
            _add_tasks(document, series.tasks, room, Only.TERMINAL, indent=4 if series.title else 2)
    if rest := urgent[_LINES_IN_TERMINAL:]:
        document.add(f"and {len(rest)} more series", indent=2, only=Only.TERMINAL)


def _add_tasks(document: Document, tasks: Sequence[Task], room: int, only: Only, indent: int) -> None:
    """Adds at most `room` lines."""
    shown = tasks if len(tasks) <= room else tasks[: room - 1]
    cells = (
        {"state": cell(task.state), "name": cell(task.subject), "remark": cell(*task.remark)}
        for task in shown
    )
    rows = [Row(row, _ALL_ROWS) for row in cells]
    document.blocks.append(Table(_COLUMNS, rows, (_ALL_ROWS,), only=only, indent=indent))
    if rest := tasks[len(shown) :]:
        document.add(Part(f"and {len(rest)} more", url=rest[0].subject.url), indent=indent, only=only)


def _add_largest_cause(document: Document, result: Judged) -> None:
    cause = result.causes[0]
    if cause.places == 1 and not cause.definitions:
        return  # the patch's own evidence says as much
    title = "The largest cause: ", Part(cause.commit, "commit", cause.url), f" {cause.subject}"
    document.heading(*title, level=3, starts_card=True)
    size = f"{count(cause.places, 'place')} in {count(len(cause.paths), 'file')}"
    link = Part(size, url=f"#{cause_anchor(result, cause)}")
    document.add(
        "It explains ", link, f", in {count(len(cause.patches), 'patch')} of {result.project}.", indent=2
    )
    for one in cause.definitions[:DEFINITIONS_IN_OVERVIEW]:
        document.add((one.name, "name"), " is new, at ", (f"{one.path}:{one.line}", "code"), indent=2)
        lines = one.text.removesuffix("\n").split("\n")
        if len(lines) > _DEFINITION_LINES_SHOWN:
            lines[_DEFINITION_LINES_SHOWN - 1 :] = ["..."]
        document.source("\n".join(lines), f"The definition of {one.name}", indent=4, follows_title=True)


def rebase_tasks(result: RebaseResult) -> list[Task]:
    tasks = patch_tasks(f"{result.project}@{result.from_version}", result.patches, result.resurfaced)
    for arch, places in Counter(gap.arch for gap in result.gaps).items():
        link = Part(arch, "name", "#" + gaps_anchor(f"{result.project}@{result.version}", arch))
        tasks.append(Task(state("gap", "yellow"), link, [f"missing from {count(places, 'new place')}"]))
    return sorted(tasks, key=lambda task: not task.needs_person)


def state(text: str, colour: str) -> Part:
    return Part(text, colour, is_badge=True)


def patch_tasks(series: str, patches: Sequence[Judgement], resurfaced: Sequence[Resurfaced]) -> list[Task]:
    """Code that may be lost comes first, then the stops in their order, and then the notices."""

    def link(patch: Judgement) -> Part:
        return Part(patch.name, "name", f"#{patch_anchor(series, patch.name)}")

    tasks = []
    for dropped in resurfaced:
        why = "upstream reverted it" if dropped.reverted_by else "this target doesn't have it"
        tasks.append(
            Task(state("needed again", "red"), Part(dropped.name, "name"), [f"it was dropped, and {why}"])
        )
    for patch in patches:
        if patch.lost:
            losses = first_few([str(loss) for loss in patch.lost], 2)
            tasks.append(Task(state("lost", "red"), link(patch), [f"its resolution leaves out {losses}"]))
    tasks += [Task(badge(patch), link(patch), _remark_on_stop(patch)) for patch in patches if patch.stops]
    for patch in patches:
        if patch.later_commits:
            tasks.append(
                Task(state("notice", "blue"), link(patch), [str(patch.later_commits[-1])], needs_person=False)
            )
    if changed := sum(map(is_changed_later, patches)):
        subject = Part(count(changed, "landed patch"), url=f"#{changed_later_anchor(series)}")
        tasks.append(
            Task(state("notice", "blue"), subject, ["since changed by upstream"], needs_person=False)
        )
    return tasks


def _remark_on_stop(patch: Judgement) -> list[AnyPart]:
    if patch.verdict is Verdict.LIKELY_UPSTREAMED:
        return ["drop it or keep it"]
    if patch.verdict is Verdict.BLOCKED and patch.blocked_by:
        first, *others = patch.blocked_by
        return ["waits for ", (first, "code"), f" and {len(others)} more" if others else ""]
    if not patch.conflicts:
        return [patch.reason]
    files = count(len(patch.conflicts), "file")
    if all(conflict.suggestion for conflict in patch.conflicts):
        return [f"{files}, suggestions cover it"]
    if any(conflict.suggestions for conflict in patch.conflicts):
        return [f"{files}, suggestions cover a part"]
    return [f"{files}, no suggestion"]

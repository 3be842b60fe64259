"""The report of `enable`, and the section on gaps in other reports."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import asdict

from patchq.model.commands import Command
from patchq.model.targets import EnabledProject, EnableResult, Gap, Place, PlaceAction
from patchq.report.document import Document, Only, count

_COLOURS = {PlaceAction.EDITED: "green", PlaceAction.MANUAL: "yellow", PlaceAction.SKIPPED: "dim"}
_LONGEST_LINE = 100
_MOST_GAPS_SHOWN = 40


def enable_data(result: EnableResult) -> dict[str, object]:
    return asdict(result)


def enable_document(result: EnableResult) -> Document:
    document = Document()
    for project in result.projects:
        _describe(document, result, project)
    document.gap()
    if result.dry_run:
        document.add("This was a dry run, so nothing was written.")
    elif not result.written:
        document.add("There was nothing to write.")
    for project in result.projects:
        if left := [place for place in project.places if place.action is PlaceAction.MANUAL]:
            version = ("--version", project.version)
            document.add(f"{count(len(left), 'place')} in {project.project} left for you:")
            document.command(Command("checkout", project.project, "DIR", *version), "To edit them")
            again = ("enable", result.arch, "--like", result.like, project.project, *version)
            document.command(Command(*again, "--rule-out", "PATH:LINE"), "If one needs no edit")
    return document


def _describe(document: Document, result: EnableResult, project: EnabledProject) -> None:
    counts = Counter(place.action for place in project.places)
    summary = ", ".join(f"{counts[action]} {action}" for action in PlaceAction if counts[action])
    document.gap()
    document.add(
        (f"{project.project}@{project.version}", "bold"), f": {summary or f'no place names {result.like}'}"
    )
    for action in PlaceAction:
        _add_places(document, [place for place in project.places if place.action is action])
    if project.patches:
        verb = "would write" if result.dry_run else "wrote"
        document.add(f"{verb} the patch {', '.join(project.patches)}", indent=2)
    if project.rekeyed:
        verb = "would add" if result.dry_run else "added"
        document.add(f"{verb} {result.arch} to the `arch` key of {', '.join(project.rekeyed)}", indent=2)
    if result.dry_run and project.diff:
        document.gap()
        document.diff(project.diff, "The edits", indent=2)


def _add_places(document: Document, places: Sequence[Place]) -> None:
    for place in places:
        action = (f"{place.action:8}", _COLOURS[place.action])
        document.add(
            action, (f"{place.path}:{place.line}", "code"), f"  {place.reason}", indent=2, wraps=False
        )
        if place.action is PlaceAction.MANUAL and place.text:
            document.add((_shortened(place.text), "dim"), indent=12, wraps=False)


def _shortened(line: str) -> str:
    return line if len(line) <= _LONGEST_LINE else f"{line[: _LONGEST_LINE - 3]}..."


def gaps_anchor(series: str, arch: str) -> str:
    return f"{series}:without-{arch}"


def add_gaps(document: Document, gaps: Sequence[Gap], project: str, version: str, *, indent: int = 0) -> None:
    for arch in dict.fromkeys(gap.arch for gap in gaps):
        own = [gap for gap in gaps if gap.arch == arch]
        document.gap()
        title = f"{count(len(own), 'new place')} without {arch}"
        document.add((title, "yellow"), ", beside its sibling:", indent=indent, only=Only.TERMINAL)
        anchor = gaps_anchor(f"{project}@{version}", arch)
        document.heading(title, ", beside its sibling", level=3, anchor=anchor, only=Only.PAGES)
        for gap in own[:_MOST_GAPS_SHOWN]:
            parts = [(f"{gap.path}:{gap.line}", "code")]
            if gap.text:
                parts += [("  ", ""), (_shortened(gap.text), "code")]
            document.add(*parts, indent=indent + 2, wraps=False)
        if len(own) > _MOST_GAPS_SHOWN:
            document.add(f"and {len(own) - _MOST_GAPS_SHOWN} more, which --json lists", indent=indent + 2)
        command = Command("enable", arch, project, "--version", version)
        document.command(command, f"To close the gaps in {project}@{version}:")

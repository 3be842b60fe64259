"""The part of a report that says why patches conflict: the upstream commits, and the code on both sides."""

from typing import TYPE_CHECKING, TypeAlias

from patchq.model.causes import Cause
from patchq.model.regex import regex
from patchq.model.results import RebaseResult
from patchq.model.verdicts import Conflict, ConflictPlace, Verdict
from patchq.model.wording import first_few
from patchq.report.document import Document, Only, Part, count

if TYPE_CHECKING:  # a rebase needn't load the types of `status`
    from patchq.model.status import SeriesStatus

Judged: TypeAlias = "RebaseResult | SeriesStatus"

# A terminal gets this much. A page gets everything.
_CAUSES_IN_TERMINAL = 3
_MESSAGE_LINES_IN_TERMINAL = 3
_DEFINITIONS_IN_TERMINAL = 3
DEFINITIONS_IN_OVERVIEW = 2  # of the largest cause

_PATCHES_NAMED = 3
_TRAILER = regex(r"(?i)\s*(?:[\w-]+-by|change-id):")
_TAKEN_AWAY = "The patch was written on top of this commit, and the new base lacks it."


def cause_anchor(result: Judged, cause: Cause) -> str:
    """In HTML, the link "#ANCHOR" leads to this cause. One commit can be a cause in several series."""
    return f"{result.project}@{result.version}:cause-{cause.commit[:12]}"


def add_causes(document: Document, result: Judged, *, level: int = 2, is_brief: bool = False) -> None:
    """Adds the section on causes, if a patch conflicts. A terminal gets only the largest groups.

    With `is_brief`, for a report that covers several series, a terminal gets no messages and no code.
    """
    if result.causes:
        document.heading(f"Conflicts by cause ({len(result.causes)})", level=level)
    if isinstance(result, RebaseResult):
        _add_conflicts_with_no_cause(document, result)
    for number, cause in enumerate(result.causes):
        only = None if number < _CAUSES_IN_TERMINAL else Only.PAGES
        _add_title(document, result, cause, level + 1, only)
        in_overview = DEFINITIONS_IN_OVERVIEW if number == 0 else 0
        _add_details(document, cause, Only.PAGES if is_brief else only, in_overview)
    if rest := result.causes[_CAUSES_IN_TERMINAL:]:
        more = count(len(rest), "smaller group")
        document.add(f"--format html and --json also have the {more}.", indent=2, only=Only.TERMINAL)
    if result.causes:
        document.gap()


def _add_conflicts_with_no_cause(document: Document, result: RebaseResult) -> None:
    stopped = [patch for patch in result.patches if patch.verdict is Verdict.CONFLICT and patch.stops]
    conflicts = [conflict for patch in stopped for conflict in patch.conflicts]
    paths = {one.path: None for one in conflicts if not any(place.commit for place in one.places)}
    if not paths:
        return
    if not result.causes:
        document.gap()
    if result.base.sha256 and not any(one.changed_by for one in conflicts):
        document.add("An archive has no commits, so the conflicts can't be grouped by their cause.")
    else:
        document.add(
            f"No single upstream commit was found for {first_few(paths)}.", indent=2 if result.causes else 0
        )


def _add_title(document: Document, result: Judged, cause: Cause, level: int, only: Only | None) -> None:
    title = Part(cause.commit, "commit", cause.url), f" {cause.subject}"
    document.heading(
        *title, level=level, anchor=cause_anchor(result, cause), only=Only.PAGES, starts_card=True
    )
    if only is None:
        document.add(*title, indent=2, only=Only.TERMINAL)
    size = f"{count(cause.places, 'place')} in {count(len(cause.paths), 'file')}"
    submodule = f", in the submodule {cause.submodule}" if cause.submodule else ""
    document.add(f"{size} of ", *_patch_names(cause), submodule, indent=4, only=only)
    if cause.is_taken_away:
        document.add(_TAKEN_AWAY, indent=4, only=only)


def _patch_names(cause: Cause) -> list[Part]:
    """Gives each name as code, which a page keeps whole."""
    parts = []
    for name in cause.patches[:_PATCHES_NAMED]:
        parts += [Part(name, "code"), Part(", ")]
    rest = cause.patches[_PATCHES_NAMED:]
    parts[-1] = Part(f" and {len(rest)} more" if rest else "")
    return parts


def _add_details(document: Document, cause: Cause, only: Only | None, in_overview: int) -> None:
    """A terminal skips the first `in_overview` definitions, because the overview has shown them."""
    lines = [line for line in cause.body.splitlines() if line.strip() and not _TRAILER.match(line)]
    if only is None:
        for line in lines[:_MESSAGE_LINES_IN_TERMINAL]:
            document.add((line, "dim"), indent=4, only=Only.TERMINAL)
        if len(lines) > _MESSAGE_LINES_IN_TERMINAL:
            document.add(("...", "dim"), indent=4, only=Only.TERMINAL)
    if lines:
        document.source(cause.body, "The commit's message", only=Only.PAGES)
    document.diff(cause.change, "A typical change", indent=4, only=only)
    for number, one in enumerate(cause.definitions):
        where = only if in_overview <= number < _DEFINITIONS_IN_TERMINAL else Only.PAGES
        document.add(
            (one.name, "name"), " is new, at ", (f"{one.path}:{one.line}", "code"), indent=4, only=where
        )
        document.source(one.text, f"The definition of {one.name}", indent=6, only=where, follows_title=True)


def add_place(document: Document, conflict: Conflict, place: ConflictPlace) -> None:
    """Adds a conflicting hunk, the code that upstream has there now, and the change that led to it."""
    document.add("The patch:", indent=2)
    document.diff(place.hunk, "The hunk", indent=4)
    if place.upstream_at:
        document.add("Upstream now, at ", (str(place.upstream_at), "code"), ":", indent=2)
        document.source(place.upstream, "Upstream's code", indent=5)  # in line with the hunk's code
    commit = next((one for one in conflict.changed_by if one.id == place.commit), None)
    if commit:
        words = "Mainly because the new base lacks " if place.is_taken_away else "Mainly because of "
        document.add(words, (commit.id, "commit"), f" {commit.subject}", indent=2)
        document.diff(place.change, "What that commit did here", indent=4)

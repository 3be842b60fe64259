"""The part of a report that says why patches conflict: the upstream commits, and the code on both sides."""

from patchq.model.causes import Cause
from patchq.model.results import RebaseResult
from patchq.model.wording import first_few
from patchq.report.document import Document, Only, Part, count

_CAUSES_IN_TERMINAL = 3
_MESSAGE_LINES_IN_TERMINAL = 3
_NAMES_SHOWN = 3


def cause_anchor(cause: Cause) -> str:
    """In HTML, the link "#ANCHOR" leads to this cause."""
    return f"cause-{cause.commit[:12]}"


def add_causes(document: Document, result: RebaseResult, *, level: int = 2, is_brief: bool = False) -> None:
    """Adds the section on causes, if there are any. A terminal gets only the largest groups.

    With `is_brief`, for a report that covers several series, a terminal gets no messages and no code.
    """
    if not result.causes:
        return
    document.heading(f"Conflicts by cause ({len(result.causes)})", level=level)
    for number, cause in enumerate(result.causes):
        only = None if number < _CAUSES_IN_TERMINAL else Only.PAGES
        _add_title(document, cause, level + 1, only)
        _add_details(document, cause, Only.PAGES if is_brief else only)
    if rest := result.causes[_CAUSES_IN_TERMINAL:]:
        more = count(len(rest), "smaller group")
        document.add(f"--format html and --json also have the {more}.", indent=2, only=Only.TERMINAL)
    document.gap()


def _add_title(document: Document, cause: Cause, level: int, only: Only | None) -> None:
    title = Part(cause.commit, "commit", cause.url), f" {cause.subject}"
    document.heading(*title, level=level, anchor=cause_anchor(cause), only=Only.PAGES, starts_card=True)
    if only is None:
        document.add(*title, indent=2, only=Only.TERMINAL)
    size = f"{count(cause.places, 'place')} in {count(len(cause.paths), 'file')}"
    document.add(f"{size} of {first_few(cause.patches, _NAMES_SHOWN)}", indent=4, only=only)


def _add_details(document: Document, cause: Cause, only: Only | None) -> None:
    for line in [line for line in cause.body.splitlines() if line.strip()][:_MESSAGE_LINES_IN_TERMINAL]:
        document.add((line, "dim"), indent=4, only=only)
    document.diff(cause.change, "A typical change", indent=4, only=only)
    for one in cause.definitions:
        document.add((one.name, "name"), f" is new, at {one.path}:{one.line}", indent=4, only=only)
        document.source(one.text, f"The definition of {one.name}", indent=6, only=only)

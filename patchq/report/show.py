"""The report of `show`: one patch, with all the evidence for its verdict."""

from patchq.model.status import ShowResult
from patchq.model.verdicts import HunkState
from patchq.report.causes import add_place
from patchq.report.document import Document, Only
from patchq.report.listing import keys_of
from patchq.report.patches import patch_table
from patchq.report.status import upstream_cell

_HUNK_COLOURS = {HunkState.NEEDED: "green", HunkState.REVERTED: "yellow", HunkState.CONFLICT: "red"}


def show_document(result: ShowResult) -> Document:
    document, label = Document(), f"{result.project}@{result.version}"
    document.heading(result.subject, level=1)
    document.add((" ".join(filter(None, [label, result.author, keys_of(result.entry)])), "dim"))
    document.gap()
    for line in result.body.splitlines():
        document.add(line, indent=2)
    document.heading(f"Against {result.against}")
    upstream = upstream_cell(result)
    if result.commit_url:
        upstream.add(result.commit_url, only=Only.TERMINAL)
    document.blocks.append(
        patch_table(label, [result], has_all_commits=True, is_rebase=False, upstream=[upstream])
    )
    places = {(one.path, place.line): (one, place) for one in result.conflicts for place in one.places}
    for hunk in result.hunks:
        place = f"{hunk.path}:{hunk.line}" if hunk.line else hunk.path
        state: str = hunk.state
        if hunk.commit:
            state += f" {'by' if hunk.state is HunkState.REVERTED else 'in'} {hunk.commit[:12]}"
        document.heading((place, "name"), "  ", (state, _HUNK_COLOURS.get(hunk.state, "blue")), level=3)
        if len(hunk.timeline) > 1:
            document.add(", ".join(f"{one.event} {one.commit[:12]}" for one in hunk.timeline), indent=2)
        for doubt in hunk.doubts:
            document.add(("in doubt: ", "yellow"), doubt, indent=2)
        if hunk.line and (found := places.get((hunk.path, hunk.line))):
            add_place(document, *found)
        else:
            document.diff(hunk.text, "The hunk", indent=2)
    return document

"""Turns a patch's open conflicts into what a person reads."""

from collections.abc import Iterable, Iterator

from patchq.judge.conflicts.answering import Answered, Recalled
from patchq.judge.conflicts.blame import line_ranges
from patchq.judge.conflicts.ranking import rank
from patchq.judge.conflicts.sides import describe_places
from patchq.judge.decisions import Content
from patchq.merge.alignment import edits_between
from patchq.merge.blobs import Lines, readable, split_lines
from patchq.merge.resolvers.remembered import REASON
from patchq.merge.suggestions import Spot
from patchq.merge.trees import FileConflict
from patchq.model.verdicts import Conflict, ConflictKind, Location, Suggestion

_CONTEXT = 2
_MOST_LINES = 80


def describe_conflicts(answered: Answered) -> tuple[Conflict, ...]:
    """Reports by the patch's own files, wherever their hunks have gone."""
    merge = answered.merge
    own = [conflict for conflict in merge.conflicts if conflict.file.path not in merge.restated]
    paths = {path for spot in answered.open_spots for path in spot.origins} - {one.file.path for one in own}
    moved_on = [conflict for conflict in answered.failed.conflicts if conflict.file.path in paths]
    order = {conflict.file.path: index for index, conflict in enumerate(answered.failed.conflicts)}
    conflicts = sorted([*own, *moved_on], key=lambda conflict: order.get(conflict.file.path, len(order)))
    return tuple(_describe(answered, conflict) for conflict in conflicts)


def _describe(answered: Answered, conflict: FileConflict) -> Conflict:
    path, found, recalled = conflict.file.path, answered.suggestions, answered.recalled
    spots = [spot for spot in answered.open_spots if path in spot.origins]
    suggestions = [_suggestion(answered, spot) for spot in spots if spot.suggestion]
    left_open = len(spots) - len(suggestions) if spots else 1
    if recalled and path in recalled.resolution.files:
        suggestions, left_open = [Suggestion(recalled.id, REASON, _recalled_diff(recalled))], 0
    twice = found.added_upstream.get(path) if left_open else None
    lines = line_ranges(answered.blobs, conflict)
    if path in answered.merge.restated:
        lines = tuple(_location(spot).lines for spot in spots if spot.clash.path == path)
    moved_to = tuple(_location(spot) for spot in spots if spot.clash.is_moved)
    blame = answered.origins.blame_of(conflict)
    ranking = rank(answered.blobs, conflict, blame)
    return Conflict(
        path,
        conflict.kind,
        lines,
        blame.commits,
        None if left_open else "; ".join(dict.fromkeys(one.reason for one in suggestions)),
        tuple(suggestions),
        _elsewhere(answered, conflict, moved_to),
        moved_to,
        tuple(dict.fromkeys(Location.of(one.path, one.start, one.end) for one in found.rivals.get(path, ()))),
        answered.origins.commit_that_added(conflict, twice) if twice else None,
        suggestions_sought=not (left_open and path in found.over_budget),
        ranked=ranking.commits,
        places=describe_places(answered.blobs, conflict, ranking),
    )


def _location(spot: Spot) -> Location:
    return Location.of(spot.clash.path, spot.clash.start, spot.clash.end)


def _elsewhere(answered: Answered, conflict: FileConflict, moved_to: tuple[Location, ...]) -> str | None:
    if conflict.kind is ConflictKind.DELETED_UPSTREAM:
        return moved_to[0].path if moved_to else answered.origins.namesake(conflict)
    return conflict.ours_path if conflict.ours_path != conflict.file.path else None


def _suggestion(answered: Answered, spot: Spot) -> Suggestion:
    assert spot.suggestion
    shown: list[bytes] = []
    for path, start, end, lines in spot.suggestion.replacements:
        text = answered.suggestions.trees.text(path)
        if spot.is_whole_file:
            shown += _diff(path, spot.clash.file.ours, lines)
            continue
        first = max(start - _CONTEXT, 0)
        above, below = text[first:start], text[end : end + _CONTEXT]
        shown += _diff(path, text[first : end + _CONTEXT], [*above, *lines, *below], first)
    return Suggestion(spot.id, spot.suggestion.reason, readable(shown, _MOST_LINES))


def _recalled_diff(recalled: Recalled) -> str:
    files = recalled.resolution.files.items()
    diffs = (_diff(path, _lines(file.before), _lines(file.after)) for path, file in files)
    return readable([line for diff in diffs for line in diff], _MOST_LINES)


def _lines(content: Content | None) -> Lines:
    if content and b"\0" in content.data:
        return [b"(%d bytes that aren't text)\n" % len(content.data)]
    return split_lines(content.data) if content else []


def _diff(path: str, before: Lines, after: Lines, first_line: int = 0) -> Iterator[bytes]:
    """Shows what the patch would then do to upstream's file."""
    edits, shown_to = edits_between(before, after), -1
    for edit, following in zip(edits, [*(one.start for one in edits[1:]), len(before)], strict=False):
        first = max(edit.start - _CONTEXT, shown_to, 0)
        if first > shown_to:
            yield f"@@ {path}:{first_line + first + 1} @@".encode("utf8", "surrogateescape")
        shown_to = min(edit.end + _CONTEXT, following)
        yield from _signed(b" ", before[first : edit.start])
        yield from _signed(b"-", before[edit.start : edit.end])
        yield from _signed(b"+", after[edit.new_start : edit.new_end])
        yield from _signed(b" ", before[edit.end : shown_to])


def _signed(sign: bytes, lines: Iterable[bytes]) -> Iterator[bytes]:
    return (sign + line for line in lines)

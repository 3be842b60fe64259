"""Cuts out the texts that explain a conflicting hunk: the hunk, upstream's code, and the change behind it."""

from itertools import islice

from patchq.code.names import can_define_names
from patchq.code.source import is_word
from patchq.git.line_diff import Edit, edits_touching
from patchq.judge.conflicts.ranking import RankedHunk, Ranking, Touch, is_long
from patchq.judge.tracker import Position
from patchq.merge.blobs import BlobCache, Span, absent_words, follow_span, overlaps, readable, words
from patchq.merge.trees import FileConflict
from patchq.model.verdicts import ConflictKind, ConflictPlace, Location

_CONTEXT = 2
_MOST_LINES = 40  # of a hunk's side, or of upstream's code
_SHORT_CHANGE = 6  # the lines on each side of a commit's change
_MOST_LINES_SEARCHED = 500
_MOST_PLACES = 60  # in one file
_MOST_NAMES = 12  # in one place


def describe_places(blobs: BlobCache, conflict: FileConflict, ranking: Ranking) -> tuple[ConflictPlace, ...]:
    # Of too many hunks, those whose cause is known say the most.
    hunks = sorted(ranking.hunks, key=lambda hunk: not hunk.culprits)[:_MOST_PLACES]
    places = [_place(blobs, conflict, hunk) for hunk in sorted(hunks, key=lambda hunk: hunk.span)]
    if conflict.kind is ConflictKind.BOTH_ADDED and conflict.marked and not places:
        places.append(_both_added(blobs, conflict, ranking))
    elif culprit := ranking.whole_file:
        places.append(ConflictPlace(0, commit=culprit.commit, is_taken_away=culprit.is_taken_away))
    return tuple(places)


def _both_added(blobs: BlobCache, conflict: FileConflict, ranking: Ranking) -> ConflictPlace:
    """The patch's one hunk is its whole file, and so is upstream's side."""
    _, ours, theirs = conflict.blob_ids
    return ConflictPlace(
        1,
        hunk=readable(blobs.lines(theirs), _MOST_LINES, "+"),
        upstream=readable(blobs.lines(ours), _MOST_LINES),
        upstream_at=Location.of(conflict.ours_path, 0, len(blobs.lines(ours))),
        commit=ranking.whole_file.commit if ranking.whole_file else None,
    )


def _place(blobs: BlobCache, conflict: FileConflict, hunk: RankedHunk) -> ConflictPlace:
    now = _upstream_position(blobs, conflict, hunk)
    shown = _with_context(blobs, now) if now else None
    culprit = hunk.culprits[0] if hunk.culprits else None
    return ConflictPlace(
        hunk.span[0] + 1,
        hunk=_hunk_text(blobs, conflict, hunk.span),
        upstream=_text(blobs, shown.entry.id, shown.span, "", _MOST_LINES) if shown else "",
        upstream_at=Location.of(shown.path, *shown.span) if shown else None,
        new_names=_new_names(blobs, conflict, now) if now and culprit else (),
        commit=culprit.commit if culprit else None,
        change=_change_text(blobs, culprit.touch) if culprit and culprit.touch else "",
        is_taken_away=bool(culprit and culprit.is_taken_away),
    )


def _text(blobs: BlobCache, blob: str, span: Span, sign: str, most: int) -> str:
    return readable(blobs.excerpt(blob, (max(span[0], 0), span[1])), most, sign)


def _joined(*texts: str) -> str:
    return "\n".join(text for text in texts if text)


def _with_context(blobs: BlobCache, position: Position) -> Position:
    start, end = position.span
    length = len(blobs.lines(position.entry.id))
    return position._replace(span=(max(start - _CONTEXT, 0), min(end + _CONTEXT, length)))


def _hunk_text(blobs: BlobCache, conflict: FileConflict, span: Span) -> str:
    old, new = conflict.file.old_blob, conflict.file.new_blob
    edit = next(one for one in edits_touching(blobs.edits(old, new), span) if one[:2] == span)
    return _joined(
        _text(blobs, old, (edit.start - _CONTEXT, edit.start), " ", _CONTEXT),
        _text(blobs, old, (edit.start, edit.end), "-", _MOST_LINES),
        _text(blobs, new, (edit.new_start, edit.new_end), "+", _MOST_LINES),
        _text(blobs, old, (edit.end, edit.end + _CONTEXT), " ", _CONTEXT),
    )


def _upstream_position(blobs: BlobCache, conflict: FileConflict, hunk: RankedHunk) -> Position | None:
    """Finds what the new base has in place of a hunk's old lines."""
    followed = hunk.trail.end if hunk.trail else None
    if not (conflict.ours and blobs.is_text(conflict.ours)):
        return followed
    edits = blobs.edits(conflict.file.old_blob, conflict.ours.id)
    touching = edits_touching(edits, hunk.span)
    start, end = follow_span(edits, hunk.span)
    for edit in touching:
        start, end = min(start, edit.new_start), max(end, edit.new_end)
    found = Position(conflict.ours_path, conflict.ours, (start, end))
    is_unclear = start == end or any(map(is_long, touching))
    # The tracker went commit by commit, so it knows more where one diff shows no like lines.
    if is_unclear and followed and (followed.span[0] < followed.span[1] or start == end):
        found = followed
    if found.span[1] - found.span[0] > _MOST_LINES:
        return _most_like_the_hunk(blobs, conflict, hunk.span, found)
    return found


def _most_like_the_hunk(blobs: BlobCache, conflict: FileConflict, span: Span, within: Position) -> Position:
    """Finds the lines of a long rewrite that have the most of the words in and around a hunk."""
    text = _hunk_text(blobs, conflict, span)
    wanted, length = words([text.encode()]).keys(), min(text.count("\n") + 1, _MOST_LINES)
    start, end = within.span
    lines = blobs.excerpt(within.entry.id, (start, min(end, start + _MOST_LINES_SEARCHED)))
    shared = [wanted & words([line]).keys() for line in lines]
    firsts = range(max(len(lines) - length, 0) + 1)
    best = max(firsts, key=lambda first: len(set().union(*shared[first : first + length])))
    return within._replace(span=(start + best, min(start + best + length, end)))


def _new_names(blobs: BlobCache, conflict: FileConflict, now: Position) -> tuple[str, ...]:
    if not can_define_names(now.path):
        return ()
    span = now.span[0], min(now.span[1], now.span[0] + _MOST_LINES)
    found = words(blobs.excerpt(now.entry.id, span))
    absent = set(absent_words(found, [blobs.data(conflict.file.old_blob)]))
    if not absent:
        return ()
    tokens = blobs.source(now.path, now.entry.id, span).token_texts(span)  # this leaves out comments
    names = dict.fromkeys(one for one in tokens if one in absent and is_word(one) and not one[:1].isdigit())
    return tuple(name.decode("utf8", "replace") for name in islice(names, _MOST_NAMES))


def _change_text(blobs: BlobCache, touch: Touch) -> str:
    """Gives a few lines of the commit's own diff, where it meets the hunk."""
    before, after = touch.passage.before, touch.passage.after
    if not touch.edits:
        return ""
    edits = [edit for edit in touch.edits if overlaps(edit[:2], before.span)] or touch.edits
    edit = max(edits, key=lambda one: one.end - one.start + one.new_end - one.new_start)
    removed = _part_near((edit.start, edit.end), before.span)
    texts = [_heading(before.path, removed[0]), _text(blobs, before.entry.id, removed, "-", _SHORT_CHANGE)]
    added = edit.new_start, edit.new_end
    is_in_place = after and after.entry == touch.step.new and overlaps(after.span, added)
    if after and touch.passage.is_move and not is_in_place and not _is_like_for_like(edit):
        moved = after if after.span[0] < after.span[1] else _with_context(blobs, after)
        texts += [
            _heading(moved.path, moved.span[0]),
            _text(blobs, moved.entry.id, moved.span, "+", _SHORT_CHANGE),
        ]
    elif blob := blobs.text_of(touch.step.new):
        texts.append(
            _text(blobs, blob, _part_near(added, after.span if after else added), "+", _SHORT_CHANGE)
        )
    return _joined(*texts)


def _is_like_for_like(edit: Edit) -> bool:
    """Says whether a few lines became a few others. That is the change to show, wherever their words went."""
    return edit.new_start < edit.new_end and edit.end - edit.start <= _SHORT_CHANGE


def _heading(path: str, line: int) -> str:
    return f"@@ {path}:{line + 1} @@"


def _part_near(whole: Span, span: Span) -> Span:
    """Leaves out the start of a long edit, so that the lines that are shown reach `span`."""
    start = span[0] if span[0] < span[1] else span[0] - _CONTEXT
    return max(whole[0], min(start, whole[1] - _SHORT_CHANGE)), whole[1]

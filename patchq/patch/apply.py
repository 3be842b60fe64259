"""Applies plain edits without starting git, and explains why a diff doesn't apply.

Each hunk goes exactly where `git apply` would put it. Any unusual diff is left to git.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from itertools import chain

from patchq.patch.diff import FileDiff, split_files
from patchq.patch.hunk import HUNK_HEADER, NO_NEWLINE, Hunk, read_hunks, split_lines

ReadFile = Callable[[str], bytes | None]
Lines = list[bytes] | list[bytes | None]


def places(hunk: Hunk, lines: Lines, near: int) -> Iterator[int]:
    """Yields the indexes where git would let the hunk apply, nearest first.

    In a tie, the later comes first.
    """
    size = len(hunk.before)
    last = len(lines) - size
    if hunk.old_start > 1 and not hunk.ends_file:
        yield from matches(hunk.before, lines, near)
        return
    only = 0 if hunk.old_start <= 1 else last
    if only >= 0 and (only == last or not hunk.ends_file) and lines[only : only + size] == hunk.before:
        yield only


def matches(wanted: list[bytes], lines: Lines, near: int) -> Iterator[int]:
    """Yields the indexes where `wanted` occurs in `lines`, nearest first. In a tie, the later comes first."""
    size = len(wanted)
    last = len(lines) - size
    near = max(0, min(near, last))
    for distance in range(max(near, last - near) + 1):
        for index in sorted({near + distance, near - distance}, reverse=True):
            could_start = 0 <= index <= last and (not wanted or lines[index] == wanted[0])
            if could_start and lines[index : index + size] == wanted:
                yield index


def whole_text(file: FileDiff) -> bytes | None:
    """Returns the content of the file that a diff creates or deletes, or None when git has to be asked."""
    header = HUNK_HEADER.match(file.text, file.header_size) if file.plain_mode else None
    if header is None:
        return None
    old_count, new_count = int(header[2] or 1), int(header[4] or 1)
    line_start, count, other_count = (
        (b"\n+", new_count, old_count) if file.new_path else (b"\n-", old_count, new_count)
    )
    # Such a file can be huge, and a list of its lines would take many times its size.
    text, start = file.text, header.end() - 1
    lacks_newline = text.endswith(NO_NEWLINE) and not text.endswith(line_start + NO_NEWLINE)
    end = len(text) - len(NO_NEWLINE if lacks_newline else b"\n")
    is_all_signed = text.count(line_start, start, end) == text.count(b"\n", start, end) == count
    if other_count or not (count and is_all_signed and text.endswith(b"\n")):
        return None
    return text[start + len(line_start) : end if lacks_newline else None].replace(line_start, b"\n")


def apply_exactly(file: FileDiff, content: bytes) -> bytes | None:
    """Returns what `git apply` would make of `content`, or None when git has to be asked."""
    hunks = read_hunks(file) if file.is_plain_edit else None
    if not hunks:
        return None
    result = split_lines(content)
    # Git lets no hunk match lines that an earlier one wrote, context included.
    untouched: list[bytes | None] = list(result)
    for hunk in hunks:
        index = next(places(hunk, untouched, hunk.new_start - 1), None)
        if index is None:
            return None
        if not hunk.ends_file and not hunk.before[-1].endswith(b"\n") and index != hunk.new_start - 1:
            return None  # git lets such a last line match the start of a longer one, which may be nearer
        result[index : index + len(hunk.before)] = hunk.after
        untouched[index : index + len(hunk.before)] = [None] * len(hunk.after)
    return b"".join(result)


_SHOWN_CHARACTERS = 80
_SHOWN_PLACES = 5


def explain_failure(diff: bytes, read: ReadFile) -> str:
    """Names the first thing that keeps a diff from applying. `read` gives a file before the patch."""
    seen: set[str | None] = set()
    files = split_files(diff)
    freed = {file.old_path for file in files if file.old_path != file.new_path}
    for file in files:
        # A second diff of one path meets the first one's result, which `read` can't give.
        is_repeat = file.old_path is not None and file.old_path in seen
        if not file.is_submodule and not is_repeat and (reason := _explain_file(file, read, freed)):
            return reason
        seen.add(file.new_path)
    opaque = [file.path for file in files if file.is_binary or file.is_submodule]
    if opaque:
        return f"Its text fits, so it was probably made for another version of {', '.join(opaque[:3])}."
    return "Each hunk fits on its own, so hunks may overlap, or a file's type or mode may differ."


def ambiguous_hunks(diff: bytes, read: ReadFile) -> list[str]:
    """Describes each hunk that is not where it says, and that git could put in several places."""
    sentences = []
    for file in split_files(diff):
        content = read(file.old_path) if file.old_path and not file.is_submodule else None
        if content is None:
            continue
        for number, hunk, drifts in _unplaced(read_hunks(file), split_lines(content)):
            shown = ", ".join(str(hunk.old_start + drift) for drift in drifts[:_SHOWN_PLACES])
            if len(drifts) > _SHOWN_PLACES:
                shown += ", ..."
            sentences.append(
                f"Hunk {number} of {file.path} doesn't fit at line {hunk.old_start}, where it says, but "
                f"fits in {len(drifts)} places: lines {shown}."
            )
    return sentences


def _unplaced(hunks: list[Hunk], lines: list[bytes]) -> Iterator[tuple[int, Hunk, list[int]]]:
    """Yields each hunk that fits at several offsets, if the other hunks don't show which is right."""
    if all(lines[h.old_start - 1 : h.old_start - 1 + len(h.before)] == h.before for h in hunks):
        return
    drifts = [[index + 1 - hunk.old_start for index in places(hunk, lines, 0)] for hunk in hunks]
    shared = Counter(chain.from_iterable(drifts))
    certain = {0, *(options[0] for options in drifts if len(options) == 1)}
    for number, (hunk, options) in enumerate(zip(hunks, drifts, strict=True), 1):
        if len(options) > 1 and certain.isdisjoint(options) and sum(shared[one] > 1 for one in options) != 1:
            yield number, hunk, options


def _explain_file(file: FileDiff, read: ReadFile, freed: set[str | None]) -> str | None:
    is_new_path = file.new_path is not None and file.new_path != file.old_path and file.new_path not in freed
    existing = read(file.path) if is_new_path else None
    if existing is not None:
        is_same = file.old_path is None and existing == b"".join(b"".join(h.after) for h in read_hunks(file))
        more = " with the same content, so the patch looks already applied" if is_same else ""
        return f"It creates {file.path}, which already exists{more}."
    if file.old_path is None:
        return None
    content = read(file.old_path)
    if content is None:
        return f"It {'changes' if file.new_path else 'deletes'} {file.old_path}, which doesn't exist."
    lines = split_lines(content)
    for number, hunk in enumerate(read_hunks(file), 1):
        if not _fits(hunk, lines):
            return f"Hunk {number} of {file.old_path} {_explain_hunk(hunk, lines)}."
    return None


def _fits(hunk: Hunk, lines: list[bytes]) -> bool:
    return next(places(hunk, lines, hunk.old_start - 1), None) is not None


def _explain_hunk(hunk: Hunk, lines: list[bytes]) -> str:
    if hunk.after and _fits(hunk.reversed(), lines):
        return "looks already applied: the file has its new lines"
    if not hunk.before:
        return "has no context lines to place it by. Make the patch again with context, as in `diff -u`"
    index = next(matches(hunk.before, lines, hunk.old_start - 1), None)
    if index is not None:
        edge = "start" if hunk.old_start <= 1 and index else "end"
        return f"matches at line {index + 1}, but its header or lack of context ties it to the file's {edge}"
    return explain_mismatch(hunk, lines)


def explain_mismatch(hunk: Hunk, lines: list[bytes]) -> str:
    """Names the first line that differs, where a hunk that fits nowhere comes closest."""
    start = _best_alignment(hunk, lines)
    found = lines[start : start + len(hunk.before)]
    offset = next((i for i, line in enumerate(found) if line != hunk.before[i]), len(found))
    wanted = _show(hunk.before[offset])
    if offset == len(found):
        return f"doesn't fit: it expects {wanted} at line {start + offset + 1}, past the end of the file"
    actual = _show(found[offset])
    reason = f"doesn't fit: it expects {wanted} at line {start + offset + 1}, but the file has {actual}"
    if [line.rstrip(b"\r\n") for line in found] == [line.rstrip(b"\r\n") for line in hunk.before]:
        return f"{reason}. Only the line ends differ"
    if [*map(_squeeze, found)] == [*map(_squeeze, hunk.before)]:
        return f"{reason}. Only whitespace differs"
    return reason


def _squeeze(line: bytes) -> bytes:
    return b"".join(line.split())


def _best_alignment(hunk: Hunk, lines: list[bytes]) -> int:
    """Finds the start at which most of the hunk's lines match the file, ignoring whitespace."""
    offsets: dict[bytes, list[int]] = {}
    for offset, line in enumerate(hunk.before[:200]):
        offsets.setdefault(_squeeze(line), []).append(offset)
    offsets.pop(b"", None)
    votes = Counter(
        index - offset for index, line in enumerate(lines) for offset in offsets.get(_squeeze(line), ())[:8]
    )
    stated = min(hunk.old_start - 1, len(lines))
    return max(0, max(votes, key=lambda start: (votes[start], -abs(start - stated)), default=stated))


def _show(line: bytes) -> str:
    text = line.removesuffix(b"\n").decode("utf8", "replace")
    return repr(text if len(text) <= _SHOWN_CHARACTERS else text[:_SHOWN_CHARACTERS] + "...")

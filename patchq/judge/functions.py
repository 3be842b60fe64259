"""Finds the function around a hunk, and the same function in another text.

It goes by indentation, so it needs no parser. A class or any other named block counts as a function.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from patchq.judge.hunks import Hunk
from patchq.merge.blobs import BlobCache, Span, indentation

# Comments, directives, labels and closing brackets stand at any depth without opening or ending a block.
_STARTS_STATEMENT = rb"(?!\w+:[ \t\r]*$)[\w@~]"
_STATEMENT = re.compile(rb"[ \t]*" + _STARTS_STATEMENT)
_CONTROL = re.compile(
    rb"\s*(if|elif|else|elseif|for|foreach|while|do|switch|case|try|except|catch|finally|with|return)\b"
)


class Function(NamedTuple):
    span: Span  # in the patched text
    headings: tuple[bytes, ...]  # how its first line starts, which no other does: whole, and up to the `(`


def function_of(blobs: BlobCache, hunk: Hunk) -> Function | None:
    """Gives the innermost function that holds all of a hunk, and that can be told from any other."""
    return next(functions_around(blobs, hunk), None)


def functions_around(blobs: BlobCache, hunk: Hunk) -> Iterator[Function]:
    """Gives that function, and then each that holds the one before."""
    blob, edit = hunk.file.new_blob, hunk.edit
    lines = blobs.lines(blob)
    own = [line for line in (*hunk.added, *hunk.removed) if _STATEMENT.match(line)] if edit.new_start else []
    following = (lines[at] for at in range(edit.new_end, len(lines)) if _STATEMENT.match(lines[at]))
    depth = min(map(indentation, own)) if own else indentation(next(following, b""))
    for at in range(edit.new_start - 1, -1, -1):
        if not depth:
            break
        line = lines[at]
        if line[:depth].strip() and _STATEMENT.match(line) and indentation(line) < depth:
            depth = indentation(line)
            spellings = () if _CONTROL.match(line) else (line, line[: line.find(b"(") + 1])
            spans = {one: span for one in spellings if one and (span := _block(blobs, blob, one))}
            if spans and (whole := next(iter(spans.values())))[1] >= edit.new_end:
                yield Function(whole, tuple(spans))


def has_namesakes(blobs: BlobCache, function: Function, blob: str) -> bool:
    """Says whether a text has a function's heading more than once, as when two classes have one method."""
    return not function_in(blobs, function, blob) and b"\n" + function.headings[0] in blobs.data(blob)


def function_in(blobs: BlobCache, function: Function | None, blob: str) -> Span | None:
    spans = (_block(blobs, blob, heading) for heading in (function.headings if function else ()))
    return next(filter(None, spans), None)


def _block(blobs: BlobCache, blob: str, heading: bytes) -> Span | None:
    if (blob, heading) not in blobs.blocks:
        blobs.blocks[blob, heading] = _find_block(blobs.data(blob), heading)
    return blobs.blocks[blob, heading]


def _find_block(data: bytes, heading: bytes) -> Span | None:
    """Spans the one line that starts so, and all that comes before the next statement that is no deeper."""
    start = 0 if data.startswith(heading) else data.find(b"\n" + heading) + 1
    if not data.startswith(heading, start) or data.find(b"\n" + heading, start) >= 0:
        return None
    margin = heading[: len(heading) - len(heading.lstrip())]
    no_deeper = rb"(?m)\n[%s]{0,%d}" % (b" \t" if b"\t" in margin else b" ", len(margin))
    following = re.compile(no_deeper + _STARTS_STATEMENT).search(data, start)
    first = data.count(b"\n", 0, start)
    return first, first + 1 + data.count(b"\n", start, following.start() if following else len(data) - 1)

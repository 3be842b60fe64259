"""Finds the function around some lines, and the same function in another text.

It goes by indentation, so it needs no parser. A class or any other named block counts as a function.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from patchq.merge.blobs import BlobCache, Lines, Span, indentation
from patchq.model.regex import regex

# Comments, directives, labels and closing brackets stand at any depth without opening or ending a block.
_STARTS_STATEMENT = rb"(?!\w+:[ \t\r]*$)[\w@~]"
_STATEMENT = regex(rb"[ \t]*" + _STARTS_STATEMENT)
_CONTROL = regex(
    rb"\s*(if|elif|else|elseif|for|foreach|while|do|switch|case|try|except|catch|finally|with|return)\b"
)


class Function(NamedTuple):
    span: Span  # in the text where it was found
    headings: tuple[bytes, ...]  # its first line, whole and up to the `(`; no other line starts so


def function_around(blobs: BlobCache, blob: str, span: Span, removed: Lines = ()) -> Function | None:
    """Gives the innermost function that holds some lines, and that can be told from any other."""
    return next(functions_around(blobs, blob, span, removed), None)


def functions_around(blobs: BlobCache, blob: str, span: Span, removed: Lines = ()) -> Iterator[Function]:
    """Gives that function, and then each that holds the one before.

    `removed` are lines that stood there once. They tell how deep an empty span is.
    """
    lines, (start, end) = blobs.lines(blob), span
    own = [line for line in (*lines[start:end], *removed) if _STATEMENT.match(line)]
    if not own:
        following = (lines[at] for at in range(end, len(lines)) if _STATEMENT.match(lines[at]))
        own = [next(following, b"")]
    margin = _margin(min(own, key=indentation))
    for line in reversed(lines[:start]):
        if not margin:
            break
        if line.startswith(margin) or not _STATEMENT.match(line):
            continue
        if indentation(line) < indentation(margin):
            margin = _margin(line)
            if (function := _function_at(blobs, blob, line)) and function.span[1] >= end:
                yield function


def _margin(line: bytes) -> bytes:
    return line[: len(line) - len(line.lstrip())]


def _function_at(blobs: BlobCache, blob: str, heading: bytes) -> Function | None:
    if _CONTROL.match(heading):
        return None
    spellings = (heading, heading[: heading.find(b"(") + 1])
    spans = {one: span for one in spellings if one and (span := _block(blobs, blob, one))}
    return Function(next(iter(spans.values())), tuple(spans)) if spans else None


def function_for(blobs: BlobCache, functions: Iterable[Function], blob: str) -> Function | None:
    """Picks the first function that another text has at most once. Two classes may have one method."""
    for function in functions:
        if function_in(blobs, function, blob) or b"\n" + function.headings[0] not in blobs.data(blob):
            return function
    return None


def holds(function: Span, span: Span) -> bool:
    """The last line of a span may be the heading of the next function."""
    return function[0] <= span[0] <= function[1] and span[1] <= function[1] + 1


def function_in(blobs: BlobCache, function: Function | None, blob: str) -> Span | None:
    """Finds the same function in another text."""
    if function is None:
        return None
    spans = (_block(blobs, blob, heading) for heading in function.headings)
    return next(filter(None, spans), None)


def _block(blobs: BlobCache, blob: str, heading: bytes) -> Span | None:
    if (blob, heading) not in blobs.blocks:
        blobs.blocks[blob, heading] = _find_block(blobs.data(blob), heading)
    return blobs.blocks[blob, heading]


def _find_block(data: bytes, heading: bytes) -> Span | None:
    """Finds the only line that starts with `heading`, with the lines that are indented under it."""
    start = 0 if data.startswith(heading) else data.find(b"\n" + heading) + 1
    if not data.startswith(heading, start) or data.find(b"\n" + heading, start) >= 0:
        return None
    margin = _margin(heading)
    no_deeper = rb"(?m)\n[%s]{0,%d}" % (b" \t" if b"\t" in margin else b" ", len(margin))
    following = re.compile(no_deeper + _STARTS_STATEMENT).search(data, start)
    first = data.count(b"\n", 0, start)
    return first, first + 1 + data.count(b"\n", start, following.start() if following else len(data) - 1)

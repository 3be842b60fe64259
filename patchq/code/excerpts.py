"""Cuts the definitions around some lines out of a file, so that only they need be lexed.

Lexing a large file takes far longer than all else that a verdict needs. An excerpt is safe only if nothing
from further up reaches into it: a comment, a string or an `#if 0`. If something may, the whole file is used.
"""

import re
from bisect import bisect_left
from functools import cached_property

from patchq.code.conditions import is_constant
from patchq.code.languages import PYTHON, C, has_nested_comments
from patchq.code.source import Source, split_tokens
from patchq.model.regex import regex

# An excerpt has at least this many lines on each side, which covers a hunk's neighbours.
_LINES_AROUND = 8
_C_DIRECTIVE = regex(rb"#[ \t]*(if|elif|else|endif)(n?def)?(?:[^\n/\\]++|\\\r?\n|/(?![*/]))*+")
# Only a condition this far left can hold one of the definitions at which an excerpt starts.
_PYTHON_CONDITION = regex(rb"\n {0,3}((?:if|elif|while)\b[^\n#]*)")
_PYTHON_DEFINITION = regex(rb"\n {0,4}def ")


class Excerpts:
    def __init__(self, path: str, data: bytes) -> None:
        self.whole = Source(path, data)
        self._made: dict[tuple[int, int], Source] = {}

    def around(self, span: tuple[int, int]) -> Source:
        whole = self.whole
        if whole.language is not C and whole.language is not PYTHON:
            return whole
        start, end = whole.offset(span[0] - _LINES_AROUND), whole.offset(span[1] + _LINES_AROUND)
        part = self._c_functions(start, end) if whole.language is C else self._python_functions(start, end)
        if part not in self._made:
            is_safe = self._is_safe_in_c(part[0]) if whole.language is C else self._is_safe_in_python(part[0])
            self._made[part] = self._cut(*part) if is_safe else whole
        return self._made[part]

    def _cut(self, start: int, end: int) -> Source:
        source = Source(self.whole.path, self.whole.data[start:end], self.whole.line_at(start))
        source.language = self.whole.language  # a script may be known by its first line alone
        return source

    def _c_functions(self, start: int, end: int) -> tuple[int, int]:
        """A function ends with a brace at the start of a line."""
        data = self.whole.data
        first, last = data.rfind(b"\n}", 0, start), data.find(b"\n}", end)
        return data.find(b"\n", first + 1) + 1 if first >= 0 else 0, last + 2 if last >= 0 else len(data)

    def _is_safe_in_c(self, start: int) -> bool:
        data = self.whole.data
        opening = data.rfind(b"/*", 0, start)
        if opening >= 0 and data.find(b"*/", opening, start) < 0:
            return False
        if has_nested_comments(self.whole.path) and data.count(b"/*", 0, start) > data.count(b"*/", 0, start):
            return False
        return not any(first < start < last for first, last in self._c_sections)

    @cached_property
    def _c_sections(self) -> list[tuple[int, int]]:
        """The raw strings, and the `#if` sections that have a constant condition."""
        data = self.whole.data
        found = [
            (one.start(), data.find(b'";', one.end()) % (len(data) + 1))
            for one in re.finditer(rb'R"\w*\(', data)
        ]
        opened: list[int | None] = []  # where each open section starts, if it is a constant one
        for directive in _C_DIRECTIVE.finditer(data):
            word, asks_for_a_name = directive.groups()
            if word == b"if":
                opened.append(None)
            if opened and word == b"endif":
                if (first := opened.pop()) is not None:
                    found.append((first, directive.start()))
            elif opened and opened[-1] is None and not asks_for_a_name and _has_a_constant(directive[0]):
                opened[-1] = directive.start()
        return found + [(first, len(data)) for first in opened if first is not None]

    def _python_functions(self, start: int, end: int) -> tuple[int, int]:
        starts = self._python_starts
        return starts[bisect_left(starts, start + 1) - 1], starts[bisect_left(starts, end)]

    @cached_property
    def _python_starts(self) -> list[int]:
        data = self.whole.data
        return [0, *(one.start() + 1 for one in _PYTHON_DEFINITION.finditer(data)), len(data)]

    def _is_safe_in_python(self, start: int) -> bool:
        data = self.whole.data
        return not (
            data.count(b'"""', 0, start) % 2
            or data.count(b"'''", 0, start) % 2
            or start > self._first_constant
        )

    @cached_property
    def _first_constant(self) -> int:
        conditions = _PYTHON_CONDITION.finditer(b"\n" + self.whole.data)
        return next((one.start() for one in conditions if _has_a_constant(one[1])), len(self.whole.data))


def _has_a_constant(header: bytes) -> bool:
    return is_constant(split_tokens(header))

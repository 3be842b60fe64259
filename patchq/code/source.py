"""One file's text as tokens, so that comments, indentation and line breaks don't count."""

import io
import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from patchq.code.languages import PYTHON, Aside, C, language_of

# A dotted number such as 1.11 is one token.
_TOKEN = re.compile(rb"v?\d+(?:\.\d+)+\w*|[\w\x80-\xff]+|&&|\|\||[=!<>+-]=|->|::|\+\+|[^\s\\]|\\(?!\r?\n)")
_WORD_START = re.compile(rb"[\w\x80-\xff]")
_DIRECTIVE_IF = re.compile(rb"#[ \t]*(?:el)?if\b(.*)")
_CONSTANT = re.compile(rb"(?:^|&&|\|\|)[ \t(!]*(?:\d|true\b|false\b)")
_PYTHON_DEFINITION = (b"\ndef ", b"\nclass ")
_LINES_AROUND = 8
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))


class Token(NamedTuple):
    text: bytes
    start: int  # the offset of its first byte
    is_quoted: bool  # a string is split into words and signs too


def split_tokens(text: bytes) -> list[bytes]:
    """Splits any text into words and signs."""
    return _TOKEN.findall(text)


def is_word(token: bytes) -> bool:
    return _WORD_START.match(token) is not None


class Source:
    """Lines count from 0, and a span of lines leaves out its end. Each view is made when first needed."""

    def __init__(self, path: str, data: bytes) -> None:
        self.path, self.data = path, data
        self.language = language_of(path, data)
        self.part = 0, len(data)  # the offsets between which comments, strings and blocks are known
        self._parts: dict[tuple[int, int], Source] = {}

    def around(self, span: tuple[int, int]) -> "Source":
        """Gives the same text, lexed only in the top-level definitions that hold some lines.

        Lexing a large file takes far longer than all else that a verdict needs.
        """
        part = self._definitions_around(
            self.offset(span[0] - _LINES_AROUND), self.offset(span[1] + _LINES_AROUND)
        )
        if part == self.part:
            return self
        if part not in self._parts:
            source = self._parts[part] = Source(self.path, self.data)
            source.part, source._line_starts = part, self._line_starts
        return self._parts[part]

    def _definitions_around(self, start: int, end: int) -> tuple[int, int]:
        """Gives the whole text whenever a comment, string or `#if 0` from further up may reach the lines."""
        data = self.data
        if self.language is C:
            first, last = data.rfind(b"\n}", 0, start), data.find(b"\n}", end)
            first = data.find(b"\n", first + 1) + 1 if first >= 0 else 0
            is_inside = data.rfind(b"/*", 0, first) > data.rfind(b"*/", 0, first)
            is_inside |= (
                data.rfind(b'R"', 0, first) > data.rfind(b'";', 0, first) or first > self._first_constant_if
            )
            last = last + 2 if last >= 0 else len(data)
        elif self.language is PYTHON:
            first = max(data.rfind(word, 0, start) for word in _PYTHON_DEFINITION) + 1
            last = min(at if (at := data.find(word, end)) >= 0 else len(data) for word in _PYTHON_DEFINITION)
            is_inside = any(data.count(quotes, 0, first) % 2 for quotes in (b'"""', b"'''"))
        else:
            return 0, len(data)
        return (0, len(data)) if is_inside else (first, last)

    @cached_property
    def _first_constant_if(self) -> int:
        found = (one.start() for one in _DIRECTIVE_IF.finditer(self.data) if _CONSTANT.search(one[1]))
        return next(found, len(self.data))

    @cached_property
    def asides(self) -> list[Aside]:
        """The comments and strings, in order."""
        return list(self.language.asides(self.path, self.data, *self.part))

    @cached_property
    def code(self) -> bytes:
        """The text with spaces in place of its comments. All offsets stay the same."""
        return self._blanked([aside for aside in self.asides if aside.is_comment])

    @cached_property
    def bare(self) -> bytes:
        """The text with spaces in place of its comments and strings. Every bracket in it is a real one."""
        return self._blanked(self.asides)

    def _blanked(self, asides: list[Aside]) -> bytes:
        text = bytearray(self.data)
        for start, end, _ in asides:
            text[start:end] = text[start:end].translate(_BLANKS)
        return bytes(text)

    @cached_property
    def _line_starts(self) -> list[int]:
        return list(accumulate(map(len, io.BytesIO(self.data)), initial=0))

    @property
    def line_count(self) -> int:
        return len(self._line_starts) - 1

    def offset(self, line: int) -> int:
        """Gives the offset at which a line starts, or the nearest end of the text."""
        return self._line_starts[min(max(line, 0), self.line_count)]

    def line_at(self, offset: int) -> int:
        return bisect_right(self._line_starts, offset) - 1

    def tokens(self, span: tuple[int, int]) -> list[Token]:
        """Gives the tokens of some lines, without those of comments."""
        found, bare = _TOKEN.finditer(self.code, self.offset(span[0]), self.offset(span[1])), self.bare
        return [Token(one[0], one.start(), bare[one.start()] == ord(" ")) for one in found]

    def token_texts(self, span: tuple[int, int]) -> list[bytes]:
        """Gives just the texts of those tokens, which is quicker."""
        return _TOKEN.findall(self.code, self.offset(span[0]), self.offset(span[1]))

    def text(self, span: tuple[int, int]) -> bytes:
        return self.data[self.offset(span[0]) : self.offset(span[1])]

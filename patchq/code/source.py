"""One file's text as tokens, so that comments, indentation and line breaks don't count."""

import io
import re
from bisect import bisect_right
from functools import cached_property
from itertools import accumulate
from typing import NamedTuple

from patchq.code.languages import Aside, language_of
from patchq.model.regex import regex

# A dotted number such as 1.11 is one token.
_TOKEN = regex(rb"v?\d+(?:\.\d+)+\w*|[\w\x80-\xff]+|&&|\|\||[=!<>+-]=|->|::|\+\+|[^\s\\]|\\(?!\r?\n)")
_WORD_START = regex(rb"[\w\x80-\xff]")
_BLANKS = bytes(byte if byte == ord("\n") else ord(" ") for byte in range(256))
# Words that do nothing by themselves. Code that has only these is no new code.
_EMPTY_WORDS = frozenset(
    b"true false on off yes no none null nullptr nil pass void return sizeof lambda "
    b"if then fi endif do done while and or not".split()
)


class Token(NamedTuple):
    text: bytes
    start: int  # the offset of its first byte
    is_quoted: bool  # a string is split into words and signs too


def split_tokens(text: bytes) -> list[bytes]:
    """Splits any text into words and signs."""
    return _TOKEN.findall(text)


def is_word(token: bytes) -> bool:
    return _WORD_START.match(token) is not None


def is_name(token: bytes) -> bool:
    return is_word(token) and not token[:1].isdigit() and token.lower() not in _EMPTY_WORDS


class Source:
    """Lines count from 0, and a span of lines leaves out its end. Each view is made when first needed."""

    def __init__(self, path: str, data: bytes, first_line: int = 0) -> None:
        """With `first_line`, the text is an excerpt that keeps the line numbers of its file."""
        self.path, self.data, self.first_line = path, data, first_line
        self.language = language_of(path, data)
        self._matches: dict[tuple[re.Pattern[bytes], bytes], list[re.Match[bytes]]] = {}

    def matches(self, pattern: re.Pattern[bytes], view: bytes) -> list[re.Match[bytes]]:
        """Searches `data`, `code` or `bare` just once, since each hunk of a file asks the same."""
        if (pattern, view) not in self._matches:
            self._matches[pattern, view] = list(pattern.finditer(view))
        return self._matches[pattern, view]

    @cached_property
    def asides(self) -> list[Aside]:
        """The comments and strings, in order."""
        return list(self.language.asides(self.path, self.data, 0, len(self.data)))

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
        return self.first_line + len(self._line_starts) - 1

    def offset(self, line: int) -> int:
        """Gives the offset at which a line starts, or the nearest end of the text."""
        starts, line = self._line_starts, line - self.first_line
        return starts[max(line, 0)] if line < len(starts) else starts[-1]

    def line_at(self, offset: int) -> int:
        return self.first_line + bisect_right(self._line_starts, offset) - 1

    def tokens(self, span: tuple[int, int]) -> list[Token]:
        """Gives the tokens of some lines, without those of comments."""
        found, bare = _TOKEN.finditer(self.code, self.offset(span[0]), self.offset(span[1])), self.bare
        return [Token(one[0], one.start(), bare[one.start()] == ord(" ")) for one in found]

    def token_texts(self, span: tuple[int, int]) -> list[bytes]:
        """Gives just the texts of those tokens, which is quicker."""
        return _TOKEN.findall(self.code, self.offset(span[0]), self.offset(span[1]))

    def shown(self, line: int) -> str:
        """Gives a line of code as a message shows it."""
        text = self.code[self.offset(line) : self.offset(line + 1)]
        return " ".join(text.decode("utf8", "replace").split()).removeprefix("} ").removesuffix(" {")[:60]

    def text(self, span: tuple[int, int]) -> bytes:
        return self.data[self.offset(span[0]) : self.offset(span[1])]

"""Finds the blocks that hold some lines: functions, conditions, loops and `#if` sections."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from patchq.code.conditions import is_condition, is_constant, is_later_branch, never_holds
from patchq.code.languages import AUTOCONF, C
from patchq.code.source import Source, split_tokens
from patchq.model.regex import regex

_BRACE = regex(rb"[{}]")
_INDENTED_HEADER = regex(
    rb"[ \t]*(?:async\s+)?"
    rb"(?:if|elif|elsif|else|unless|for|while|try|except|finally|with|match|case|def|class|sub|function)\b"
)
_CONTINUED_LINE = regex(rb"(?:[^\n\\]++|\\\r?.)*+", re.DOTALL)
_DIRECTIVE = regex(rb"(?m)^[ \t]*#(?:[^\n\\]++|\\\r?\n|\\)*+")
_BRACELESS_HEADER = regex(rb"\s*((?:if|else|while|for)\b.*\)|else)\s*", re.DOTALL)
_START_OF_A_FOR = regex(rb"for(?<!\wfor)\s*\([^;]*;[^;]*;\Z")
_DEFINED_NAME = regex(rb"(?i)^(?:function|macro) \( (\w+)|(\w+) [(=]")
_AS_IF_OR_BRACKET = regex(rb"AS_IF\((?=\s*\[?(?P<test>[^],]{0,200}))|[][()]")
# No header is longer. It bounds the search backwards in a file with no semicolons.
_LONGEST_HEADER = 2000
# Each hunk of a file asks about the same few versions: the patched one, the landed one and the newest.
CACHED_SOURCES = 8


class Block(NamedTuple):
    header: tuple[bytes, ...]  # its tokens, such as those of `if (ready)` or `#ifdef WIN32`
    span: tuple[int, int]  # the lines from its header to its end

    @property
    def defined_name(self) -> bytes | None:
        """The name of the function or table, if the block defines one."""
        defined = None if is_condition(self.header) else _DEFINED_NAME.search(b" ".join(self.header))
        return (defined[1] or defined[2]) if defined else None


def blocks_touching(source: Source, span: tuple[int, int]) -> list[Block]:
    """Lists the blocks that hold one of these lines, or lie among them, the outermost first."""
    found = list(_keyword_blocks(source, span))
    if source.language.has_braces:
        found += _brace_blocks(source, span)
    if source.language.has_indented_blocks:
        found += _indented_blocks(source, span)
    if source.language is C:
        found += _braceless_blocks(source, span)
    if source.language is AUTOCONF:
        found += (one for one in _as_if_blocks(source) if one.span[0] < span[1] and one.span[1] > span[0])
    return sorted(found, key=lambda block: (block.span[0], -block.span[1]))


def blocks_around(source: Source, line: int) -> list[Block]:
    """Lists the blocks that began above a line and hold it, the outermost first."""
    return [block for block in blocks_touching(source, (line, line + 1)) if block.span[0] < line]


def branches_before(source: Source, block: Block) -> Iterator[Block]:
    """For an `else` or `elif`, gives the branches that are tried before it, the nearest first."""
    while is_later_branch(block.header):
        start = block.span[0]
        last_code = source.line_at(max(len(source.code[: source.offset(start)].rstrip()) - 1, 0))
        above = blocks_touching(source, (last_code, start))
        ended = next((one for one in above if one.span[0] < start and one.span[1] <= start + 1), None)
        if ended is None:
            return
        yield (block := ended)


def deciding_branch(source: Source, block: Block) -> Block | None:
    """Gives the branch whose constant condition decides if a block runs: itself, or one tried before it."""
    if is_constant(block.header):
        return block
    earlier = branches_before(source, block)
    return next((one for one in earlier if is_constant(one.header) and not never_holds(one.header)), None)


def statement_start(source: Source, offset: int) -> int:
    """Gives the offset at which the statement that holds `offset` begins, in a language with braces."""
    bare, limit = source.bare, max(offset - _LONGEST_HEADER, 0)
    start = max(limit, *(bare.rfind(sign, limit, offset) + 1 for sign in (b";", b"{", b"}")))
    if source.language is not C:
        return max(start, bare.rfind(b"\n", limit, limit + len(bare[limit:offset].rstrip())) + 1)
    for directive in _DIRECTIVE.finditer(bare, start, offset):
        start = directive.end()
    return start


def _block(source: Source, header_start: int, header_end: int, end: int) -> Block:
    text = source.code[header_start:header_end]
    first = source.line_at(header_start + len(text) - len(text.lstrip()))
    return Block(tuple(split_tokens(text)), (first, source.line_at(end) + 1))


def _keyword_blocks(source: Source, span: tuple[int, int]) -> Iterator[Block]:
    start, end = source.offset(span[0]), source.offset(span[1])
    for first, last in _keyword_pairs(source):
        if first < end and last > start:
            header = _CONTINUED_LINE.match(source.bare, first)
            assert header
            yield _block(source, first, header.end(), last)


def _brace_blocks(source: Source, span: tuple[int, int]) -> Iterator[Block]:
    start, end = source.offset(span[0]), source.offset(span[1])
    for first, last in _brace_pairs(source):
        if first < end and last > start:
            yield _block(source, _header_start(source, first), first, last)


def _header_start(source: Source, end: int) -> int:
    """The semicolons in `for (start; test; step)` end no statement."""
    start = statement_start(source, end)
    if source.bare.count(b")", start, end) > source.bare.count(b"(", start, end):
        loop = _START_OF_A_FOR.search(source.bare, max(start - _LONGEST_HEADER, 0), start)
        return loop.start() if loop else start
    return start


@lru_cache(CACHED_SOURCES)
def _keyword_pairs(source: Source) -> list[tuple[int, int]]:
    """Gives the offsets of the words that open and close each block, such as `if` and `fi`."""
    if source.language.block_words is None:
        return []
    opened: list[int] = []
    closed: list[tuple[int, int]] = []
    # The patterns look for the line break before a word, so the first line needs one too.
    for word in source.language.block_words.finditer(b"\n" + source.bare):
        at = word.start(word.lastgroup or 0) - 1
        if word.lastgroup != "opens" and opened:
            closed.append((opened.pop(), at))
        if word.lastgroup != "closes":
            opened.append(at)
    return [*closed, *((first, len(source.data) - 1) for first in opened)]


@lru_cache(CACHED_SOURCES)
def _brace_pairs(source: Source) -> list[tuple[int, int]]:
    opened: list[int] = []
    closed: list[tuple[int, int]] = []
    for brace in _BRACE.finditer(source.bare):
        if brace[0] == b"{":
            opened.append(brace.start())
        elif opened:
            closed.append((opened.pop(), brace.start()))
    return closed


@lru_cache(CACHED_SOURCES)
def _as_if_blocks(source: Source) -> list[Block]:
    """Reads each of Autoconf's `AS_IF([test], [code])` as an `if`."""
    found = []
    opened: list[re.Match[bytes]] = []
    for one in _AS_IF_OR_BRACKET.finditer(source.bare):
        if one[0] not in (b"]", b")"):
            opened.append(one)
        elif one[0] == b"]":
            while opened and opened[-1][0] != b"[":  # quoted text needn't close what it opens
                opened.pop()
            del opened[-1:]
        elif opened and opened[-1][0] != b"[":  # a `)` alone ends a pattern in the shell's `case`
            first = opened.pop()
            if first["test"] is not None:
                span = source.line_at(first.start()), source.line_at(one.start()) + 1
                found.append(Block((b"if", *split_tokens(first["test"])), span))
    return found


@lru_cache(CACHED_SOURCES)
def _bare_lines(source: Source) -> list[bytes]:
    return source.bare.split(b"\n")


def _braceless_blocks(source: Source, span: tuple[int, int]) -> Iterator[Block]:
    """Finds an `if` on the line above, whose one statement has no braces."""
    start = source.offset(span[0])
    header = _BRACELESS_HEADER.fullmatch(source.bare, _header_start(source, start), start)
    is_whole = header and header[1].count(b"(") == header[1].count(b")")
    if header and is_whole and not source.bare[start : source.offset(span[1])].lstrip().startswith(b"{"):
        yield _block(source, *header.span(1), max(source.bare.find(b";", start), start))


def _indented_blocks(source: Source, span: tuple[int, int]) -> Iterator[Block]:
    lines, top = _bare_lines(source), source.first_line
    first = min(span[0] - top, len(lines) - 1)
    while first > 0 and not lines[first][:1].isalpha():  # no block reaches over an unindented statement
        first -= 1
    opened: list[tuple[int, int]] = []  # each header's depth and line
    last_code = top + first
    for number, line in enumerate([*lines[first:], b"end"], top + first):
        text = line.lstrip()
        if not text or text[0] in b")]}":
            continue
        depth = len(line) - len(text)
        while opened and opened[-1][0] >= depth:
            header = opened.pop()[1]
            if header < span[1] and last_code >= span[0]:
                yield Block(_header_at(source, header, last_code), (header, last_code + 1))
        if number >= span[1] and not opened:
            return
        if _INDENTED_HEADER.match(line):
            opened.append((depth, number))
        last_code = number


def _header_at(source: Source, line: int, last: int) -> tuple[bytes, ...]:
    """A header goes on for as long as one of its brackets is open."""
    tokens = source.token_texts((line, line + 1))
    while line < last and tokens.count(b"(") > tokens.count(b")"):
        line += 1
        tokens += source.token_texts((line, line + 1))
    return tuple(tokens)

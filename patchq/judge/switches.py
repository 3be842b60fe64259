"""Finds out whether code that is still in a file is also still in effect.

A commit can switch lines off without touching them: it opens a comment above them, puts them under a new
condition, or returns before them. So this compares what holds the lines now with what held them in the patch.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from patchq.code.blocks import Block, blocks_around, blocks_touching
from patchq.code.languages import OTHER, PROSE, C
from patchq.code.source import Source, is_word, split_tokens
from patchq.judge.events import Happening
from patchq.judge.reworks import Bag, View, is_name, size, with_neighbours
from patchq.judge.thresholds import FEW_NEIGHBOURS
from patchq.merge.blobs import Span, indentation, is_significant

_CONDITION = re.compile(rb"(?i)(?:# )?(?:if\w*|el\w+|while|until|unless|for|foreach|case|switch)\b")
_ELSE = re.compile(rb"(?i)(?:# )?else(?: \(.*\)| :)?")
# The lines in these blocks run whenever they would without the block.
_ALWAYS_RUNS = re.compile(rb"(?:|do|try|try :|finally :|(?:with|namespace|extern|block|class|struct)\b.*)")
_CONSTANT_OPERAND = re.compile(
    rb"(?i)(?:^(?:# )?\w+|&&|\|\||\b(?:and|or|constexpr)\b)(?: \(| !| not)*"
    rb" (?:0|1|true|false|on|off|none|null|nullptr)(?: \))*(?:$| :| ;| &&| \|\|| and\b| or\b)"
)
_JUMP = re.compile(rb"\n([ \t]*)(?:return|goto|break|continue|throw|raise|exit|abort|sys\.exit)\b(?![ \t]*=)")
_LABEL = re.compile(rb"(?m)^[ \t]*(?:case\b|\w+:(?!:))|;;")


class Lines(NamedTuple):
    source: Source
    span: Span
    whole_text: bytes = b""  # the source may be an excerpt


class Switch(NamedTuple):
    happening: Happening
    share: float  # of the hunk
    detail: str


def find_switch(now: Lines, brought: Bag, earlier: Sequence[Lines]) -> Switch | None:
    """`earlier` has the same lines in the patch, and then in the commit that landed them."""
    if now.source.language is PROSE or not brought:
        return None
    switches = (*_hidden(now, brought, earlier[0]), *_new_blocks(now, brought, earlier))
    if switches:
        return max(switches, key=lambda one: (one.happening.always_counts, one.share))
    if (jump := _jump_above(now)) and not _jump_above(earlier[0]):
        return Switch(Happening.SWITCHED_OFF, 1.0, f"`{_shown(jump)}` above it")
    if now.source.language is OTHER and _is_wrapped(now, earlier[-1]):
        return Switch(Happening.GUARDED, 1.0, "new lines above and below it")
    return None


def _shown(tokens: Sequence[bytes]) -> str:
    return re.sub(r" (?=[(),:;])|(?<=[(#!]) ", "", b" ".join(tokens[:12]).decode("utf8", "replace"))


def _hidden(now: Lines, brought: Bag, patched: Lines) -> Iterator[Switch]:
    tokens = now.source.tokens(now.span)
    if missing := brought - Counter(token.text for token in tokens):
        in_comments = missing & Counter(View.TEXT.read(now.source, now.span))
        if any(map(is_word, in_comments)):
            yield Switch(Happening.SWITCHED_OFF, size(in_comments) / size(brought), "a comment")
    elif _is_all_quoted(now, brought) and not _is_all_quoted(patched, brought):
        yield Switch(Happening.SWITCHED_OFF, 1.0, "a string")


def _is_all_quoted(lines: Lines, brought: Bag) -> bool:
    source, (start, end), _ = lines
    return not any(
        token in brought for token in split_tokens(source.bare[source.offset(start) : source.offset(end)])
    )


def _new_blocks(now: Lines, brought: Bag, earlier: Sequence[Lines]) -> Iterator[Switch]:
    blocks = blocks_touching(now.source, now.span)
    for number, lines in enumerate(earlier):
        if not blocks:
            return
        blocks, vanished = _without_known(blocks, blocks_touching(lines.source, lines.span))
        if number == 0:
            for block in blocks:
                if _is_constant(now.source, block) and (share := _share_in(block, now, brought)):
                    yield Switch(Happening.SWITCHED_OFF, share, f"`{_shown(block.header)}`")
        # A block that took the place of another is that block with a new header.
        for is_condition in (True, False):
            alike = [block for block in blocks if _is_condition(block) is is_condition]
            if len(alike) <= sum(_is_condition(block) is is_condition for block in vanished):
                blocks = [block for block in blocks if block not in alike]
    for block in blocks:
        if _is_guard(block, now) and (share := _share_in(block, now, brought)):
            yield Switch(Happening.GUARDED, share, f"`{_shown(block.header)}`")


def _without_known(blocks: list[Block], known: list[Block]) -> tuple[list[Block], list[Block]]:
    """Gives the blocks that only the first list has, and those that only the second has."""
    new, vanished = [], list(known)
    for block in blocks:
        if same := next((one for one in vanished if one.header == block.header), None):
            vanished.remove(same)
        else:
            new.append(block)
    return new, vanished


def _is_condition(block: Block) -> bool:
    return _CONDITION.match(b" ".join(block.header)) is not None


def _branch_before(source: Source, block: Block) -> Block | None:
    """For an `else`, gives the branch that it is the alternative to."""
    if not _ELSE.fullmatch(b" ".join(block.header)):
        return None
    start = block.span[0]
    above = blocks_touching(source, with_neighbours(source, (start, start), View.CODE))
    return next((one for one in above if one.span[0] < start and one.span[1] <= start + 1), None)


def _is_constant(source: Source, block: Block) -> bool:
    """Says whether a condition has a constant in place of a test, as `if (0 && ready)` has."""
    block = _branch_before(source, block) or block
    header = b" ".join(block.header)
    if (
        not (keyword := _CONDITION.match(header))
        or _ELSE.fullmatch(header)
        or keyword[0].lower().startswith(b"for")
    ):
        return False
    if re.fullmatch(rb"while (?:\( )?(?:1|true|True)\b\W*(?:do)?", header):
        return False
    return bool(_CONSTANT_OPERAND.search(header)) or not any(map(is_name, header[keyword.end() :].split()))


def _is_guard(block: Block, now: Lines) -> bool:
    """Says whether a new block singles the lines out. One that holds the code around them too doesn't."""
    source = now.source
    if _ALWAYS_RUNS.fullmatch(b" ".join(block.header)):
        return False
    if branch := _branch_before(source, block):
        inside = (source.token_texts((at, at + 1)) for at in range(branch.span[0] + 1, block.span[0]))
        return not any(is_name(token) for line in inside for token in line)
    if not _is_condition(block) and _is_used(block, now.whole_text):
        return False
    others = (at for at in range(block.span[0] + 1, block.span[1] - 1) if not now.span[0] <= at < now.span[1])
    return sum(any(map(is_name, source.token_texts((at, at + 1)))) for at in others) <= FEW_NEIGHBOURS


def _is_used(block: Block, text: bytes) -> bool:
    """Says whether other code names the function that a block defines."""
    header = b" ".join(block.header)
    named = re.search(rb"(?i)^(?:function|macro) \( (\w+)|(\w+) (?:\(|=)", header)
    return named is None or len(re.findall(rb"\b%s\b" % (named[1] or named[2]), text)) > 1


def _share_in(block: Block, now: Lines, brought: Bag) -> float:
    span = max(block.span[0], now.span[0]), min(block.span[1], now.span[1])
    inside = Counter(now.source.token_texts(span))
    if block.span[0] >= now.span[0]:
        inside -= Counter(block.header)
    return size(inside & brought) / size(brought)


def _jump_above(lines: Lines) -> list[bytes] | None:
    """Finds a `return` or the like that is always taken before the lines are reached."""
    source, (line, _), _ = lines
    end, depth = source.offset(line), indentation(source.text((line, line + 1)))
    jumps = []
    for jump in _JUMP.finditer(source.bare, 0, end):
        # A jump that is indented further, or that a line which is indented less follows, is in another block.
        margin = indentation(jump[1] + b"x")
        is_left = margin and re.compile(rb"\n[ \t]{0,%d}[\w}]" % (len(jump[1]) - 1)).search(
            source.bare, jump.end(), end
        )
        if margin <= depth and not is_left:
            jumps.append(jump)
    around = blocks_around(source, line) if jumps else []
    for jump in jumps:
        if _LABEL.search(source.bare, jump.end(), source.offset(line + 1)):
            continue
        at = source.line_at(jump.end())
        # The lines may be a part of the `return` statement itself.
        between = source.bare[jump.end() : end]
        is_whole = b";" in between if source.language is C else between.count(b"(") == between.count(b")")
        if is_whole and set(blocks_around(source, at)) <= set(around):
            return source.token_texts((at, at + 1))
    return None


def _is_wrapped(now: Lines, earlier: Lines) -> bool:
    """In a language whose blocks aren't known, new lines on both sides may be a comment or a condition."""
    source, (start, end), _ = now
    known = {line.strip() for line in earlier.source.data.splitlines()}
    beside = [source.text((at, at + 1)).strip() for at in (start - 1, end)]
    outside = [source.text((at, at + 1)).strip() for at in (start - 2, end + 1)]
    was = [earlier.source.text((at, at + 1)).strip() for at in (earlier.span[0] - 1, earlier.span[1])]
    return (
        outside == was
        and all(line and line not in known for line in beside)
        and any(map(is_significant, was))
    )

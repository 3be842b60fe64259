"""Finds out whether code that is still in a file is also still in effect.

A commit can switch lines off without touching them: it opens a comment above them, puts them under a new
condition, or returns before them. So this compares what holds the lines now with what held them in the patch.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from patchq.code.blocks import Block, blocks_around, blocks_touching
from patchq.code.languages import CMAKE, OTHER, PROSE, PYTHON, SHELL, C
from patchq.code.source import Source, is_word, split_tokens
from patchq.judge.events import Happening
from patchq.judge.forms import Bag, Reading, count_run, is_name, size, with_neighbours
from patchq.judge.thresholds import FEW_NEIGHBOURS
from patchq.merge.blobs import Span, indentation, is_significant
from patchq.model.regex import regex

# These patterns read a block's header, with one space between its tokens.
_CONDITION = regex(rb"(?i)(?:# )?(?:if\w*|el\w+|while|until|unless|for|foreach|case|switch|except|catch)\b")
_ELSE = regex(rb"(?i)(?:# )?else(?: \(.*\)| :)?")
_RUNS_ANYWAY = regex(
    rb"|do|try(?: :)?|finally :|(?:with|namespace|extern|block|class|struct)\b.*"
    rb"|while (?:\( )?(?:1|true|True)\b\W*(?:do)?|for \( ; ; \)"
)
_CONSTANT_OPERAND = regex(
    rb"(?i)(?:^(?:# )?\w+|&&|\|\||\b(?:and|or|constexpr)\b)(?: \(| !| not)*"
    rb" (?:0|1|true|false|on|off|none|null|nullptr)(?: \))*(?:$| :| ;| &&| \|\|| and\b| or\b)"
)
_DEFINED_NAME = regex(rb"(?i)^(?:function|macro) \( (\w+)|(\w+) [(=]")

_JUMP = regex(
    rb"\n([ \t]*)(?:if \((?:1|true)\) )?"
    rb"(?:return|goto|break|continue|throw|raise|exit|exec|die|abort|sys\.exit|panic|unimplemented)"
    rb"\b(?![ \t]*=)"
)
_LABEL = regex(rb"(?m)^[ \t]*(?:case\b|\w+:(?!:))|;;")
# In a language whose blocks aren't known, any new line like these may switch off what follows it.
_SWITCH_LINE = regex(
    rb"(?im)^[ \t]*(?:[#%.@!-]?[ \t]*(?:if|while):?[ \t(]+(?:0|false)\b|m4_if|__END__|//go:build ignore).*"
)
_KNOWN_BLOCKS = (C, PYTHON, CMAKE, SHELL)
_ATTRIBUTE = regex(rb"[ \t]*#\[cfg\(")
# These undo a name wherever they stand.
_UNDOING_LINES = (
    regex(rb"un(?:def|set)[ \t(][^\n]*"),
    regex(rb"REMOVE_ITEM[ \t(][^\n]*"),
    regex(rb"define[ \t]+\w+\([^)\n]*\)[ \t\r]*\n"),
)
_LEADS_ON = (b"&&", b"||", b"\\", b"?")


class Code(NamedTuple):
    """A hunk's lines in one version of their file."""

    source: Source  # it may be an excerpt
    span: Span
    whole_text: bytes = b""


class Switch(NamedTuple):
    happening: Happening
    share: float  # of the hunk
    detail: str  # what switches it off


def find_switch(now: Code, brought: Bag, patched: Code, landed: Code) -> Switch | None:
    """`brought` has the hunk's tokens. `patched` and `landed` are earlier versions of its lines.

    The `whole_text` of `landed` is the file as it was just before the landing.
    """
    if now.source.language is PROSE or not brought:
        return None
    found = [*_hidden(now, brought, patched), *_new_blocks(now, brought, patched, landed)]
    if switches := [one for one in found if one.happening.is_setback]:
        return max(switches, key=lambda one: (one.happening is Happening.SWITCHED_OFF, one.share))
    if (jump := jump_above(now)) and not jump_above(patched):
        return Switch(Happening.SWITCHED_OFF, 1.0, f"`{jump}` above it")
    if line := undoing_line(now, brought, patched) or _switch_line(now, patched):
        return Switch(Happening.SWITCHED_OFF, 1.0, f"`{line}`")
    if (lead := _line_that_leads_in(now)) and _follows_a_whole_statement(patched):
        return Switch(Happening.GUARDED, 1.0, f"`{lead}`")
    if now.source.language is OTHER and _is_wrapped(now, landed):
        return Switch(Happening.GUARDED, 1.0, "new lines above and below it")
    return next(iter(found), None)


def _line(source: Source, line: int) -> str:
    """Gives a line of code as a message shows it."""
    text = source.code[source.offset(line) : source.offset(line + 1)]
    return " ".join(text.decode("utf8", "replace").split()).removeprefix("} ").removesuffix(" {")[:60]


# Comments and strings


def _hidden(now: Code, brought: Bag, patched: Code) -> Iterator[Switch]:
    source = now.source
    if missing := brought - Counter(source.token_texts(now.span)):
        hidden: Bag = Counter()
        for line in range(*now.span):
            if source.token_texts((line, line + 1)):
                continue
            # A comment that has a few of the missing words is just a comment. One made of them is the code.
            comment = Counter(filter(is_word, Reading.TEXT.read(source, (line, line + 1))))
            if 2 * size(comment & missing) >= size(comment):
                hidden += comment
        if hidden:
            yield Switch(Happening.SWITCHED_OFF, size(hidden & missing) / size(brought), "a comment")
    elif _is_all_quoted(now, brought) and not _is_all_quoted(patched, brought):
        yield Switch(Happening.SWITCHED_OFF, 1.0, "a string")


def _is_all_quoted(code: Code, brought: Bag) -> bool:
    source, (start, end), _ = code
    return brought.keys().isdisjoint(split_tokens(source.bare[source.offset(start) : source.offset(end)]))


# Conditions and other blocks


def _new_blocks(now: Code, brought: Bag, patched: Code, landed: Code) -> Iterator[Switch]:
    if not (blocks := blocks_touching(now.source, now.span)):
        return
    new, vanished = _difference(blocks, blocks_touching(patched.source, patched.span))
    if not any(_is_constant(patched.source, block) for block in vanished):
        for block in new:
            if _is_constant(now.source, block) and (share := _share_in(block, now, brought)):
                yield Switch(Happening.SWITCHED_OFF, share, f"`{_line(now.source, block.span[0])}`")
    own = patched.source.token_texts(patched.span)
    # A block of the hunk's own may have gained braces.
    added = [block for block in _added(new, vanished) if not count_run(own, block.header)]
    if added := [block for block in added if _is_guard(block, now) or _is_a_test(block)]:
        since_landing = _added(*_difference(blocks, blocks_touching(landed.source, landed.span)))
        for block in added:
            is_guard, header = _is_guard(block, now), now.source.text((block.span[0], block.span[0] + 1))
            # A block that was there before the hunk landed is just the place that upstream chose for it.
            is_new = block in since_landing or (is_guard and header.strip() not in landed.whole_text)
            if is_new and (share := _share_in(block, now, brought)):
                happening = Happening.GUARDED if is_guard else Happening.ENCLOSED
                yield Switch(happening, share, f"`{_line(now.source, block.span[0])}`")


def _difference(blocks: Sequence[Block], earlier: Sequence[Block]) -> tuple[list[Block], list[Block]]:
    """Gives the blocks that only the first list has, and those that only the second has."""
    new, vanished = [], list(earlier)
    for block in blocks:
        if same := next((one for one in vanished if _words(one) == _words(block)), None):
            vanished.remove(same)
        else:
            new.append(block)
    return new, vanished


def _added(new: Sequence[Block], vanished: Sequence[Block]) -> list[Block]:
    """Leaves out each block that took the place of another, since that is one block with a new header."""
    added, unpaired = [], list(vanished)
    for block in new:
        if same := next((one for one in unpaired if _may_be_one_block(one, block)), None):
            unpaired.remove(same)
        else:
            added.append(block)
    return added


def _may_be_one_block(old: Block, new: Block) -> bool:
    if _is_condition(old) or _is_condition(new):
        return _is_condition(old) and _is_condition(new)
    return new.span[1] - new.span[0] > FEW_NEIGHBOURS + 2 or old.span[1] - old.span[0] <= FEW_NEIGHBOURS + 2


def _words(block: Block) -> list[bytes]:
    return [token for token in block.header if token not in (b"(", b")")]


def _header(block: Block) -> bytes:
    return b" ".join(block.header)


def _is_condition(block: Block) -> bool:
    return _CONDITION.match(_header(block)) is not None


def _is_a_test(block: Block) -> bool:
    return _is_condition(block) and not _ELSE.fullmatch(_header(block))


def _branch_before(source: Source, block: Block) -> Block | None:
    """For an `else`, gives the branch that it is the alternative to."""
    if not _ELSE.fullmatch(_header(block)):
        return None
    start = block.span[0]
    above = blocks_touching(source, with_neighbours(source, (start, start), Reading.CODE))
    return next((one for one in above if one.span[0] < start and one.span[1] <= start + 1), None)


def _is_constant(source: Source, block: Block) -> bool:
    """Says whether a condition has a constant in place of a test, as `if (0 && ready)` has."""
    header = _header(_branch_before(source, block) or block)
    keyword = _CONDITION.match(header)
    if not keyword or _ELSE.fullmatch(header) or _RUNS_ANYWAY.fullmatch(header):
        return False
    if keyword[0].lower().startswith(b"for"):
        return False
    has_a_variable = any(is_name(token) or token == b"$" for token in header[keyword.end() :].split())
    return not has_a_variable or _CONSTANT_OPERAND.search(header) is not None


def _is_guard(block: Block, now: Code) -> bool:
    """Says whether a new block singles the lines out. One that holds the code around them too doesn't."""
    source, (start, end), _ = now
    if _RUNS_ANYWAY.fullmatch(_header(block)):
        return False
    if branch := _branch_before(source, block):  # an `else` is the usual way, unless its `if` does nothing
        return not any(map(is_name, source.token_texts((branch.span[0] + 1, block.span[0]))))
    if not _is_condition(block) and _is_called(block, now.whole_text):
        return False
    others = (line for line in range(block.span[0] + 1, block.span[1] - 1) if not start <= line < end)
    return sum(any(map(is_name, source.token_texts((line, line + 1)))) for line in others) <= FEW_NEIGHBOURS


def _is_called(block: Block, text: bytes) -> bool:
    """Says whether other code names the function that a block defines."""
    defined = _DEFINED_NAME.search(_header(block))
    return defined is None or text.count(defined[1] or defined[2]) > 1


def _share_in(block: Block, now: Code, brought: Bag) -> float:
    span = max(block.span[0], now.span[0]), min(block.span[1], now.span[1])
    inside = Counter(now.source.token_texts(span))
    if block.span[0] >= now.span[0]:
        inside -= Counter(block.header)
    return size(inside & brought) / size(brought)


# The lines above


def jump_above(code: Code) -> str | None:
    """Finds a `return` or the like that is always taken before the lines are reached."""
    source, (line, _), _ = code
    end, depth = source.offset(line), indentation(source.text((line, line + 1)))
    for jump in source.matches(_JUMP, source.bare):
        if jump.end() > end:
            break
        if indentation(jump[1] + b"x") > depth:
            continue
        if jump[1] and _less_indented_line(len(jump[1])).search(source.bare, jump.end(), end):
            continue  # the jump's block has ended
        between = source.bare[jump.end() : end]
        # The lines may be a part of the `return` statement itself.
        is_whole = between.count(b"(") == between.count(b")") and (
            b";" in between or source.language is not C
        )
        if not is_whole or _LABEL.search(source.bare, jump.end(), source.offset(line + 1)):
            continue
        at = source.line_at(jump.end())
        own_blocks = set(blocks_around(source, at)).difference(blocks_around(source, line))
        if all(_is_constant(source, block) and b"1" in block.header for block in own_blocks):
            return _line(source, at)
    return None


def _less_indented_line(margin: int) -> re.Pattern[bytes]:
    return re.compile(rb"\n[ \t]{0,%d}[\w}]" % (margin - 1))


def undoing_line(now: Code, brought: Bag, patched: Code) -> str | None:
    """Finds a new line that undefines a name of the hunk, takes it off a list, or defines it as nothing."""
    source = now.source
    for line in (one for pattern in _UNDOING_LINES for one in source.matches(pattern, source.data)):
        names = [token for token in split_tokens(line[0])[1:] if is_name(token)]
        # A list's own name is beside the point, and so are a macro's parameters.
        names = names[1:] if line[0].startswith(b"REMOVE_ITEM") else names[:1]
        if brought.keys().isdisjoint(names):
            continue
        is_new = source.data.count(line[0]) > patched.source.data.count(line[0])
        if is_new and not now.span[0] <= source.line_at(line.start()) < now.span[1]:
            return _line(source, source.line_at(line.start())) or None
    return None


def _switch_line(now: Code, patched: Code) -> str | None:
    source, (start, end), _ = now
    if _ATTRIBUTE.match(source.text((start - 1, start))):
        was = patched.source.text((patched.span[0] - 1, patched.span[0]))
        return None if _ATTRIBUTE.match(was) else _line(source, start - 1)
    if source.language in _KNOWN_BLOCKS:
        return None
    # In YAML, the key that switches a step off may follow it.
    lines = _switch_lines_above(source, end + 1)
    if len(lines) > len(_switch_lines_above(patched.source, patched.span[1] + 1)):
        return lines[-1].decode("utf8", "replace").strip()
    return None


def _switch_lines_above(source: Source, line: int) -> list[bytes]:
    return [one[0] for one in source.matches(_SWITCH_LINE, source.data) if one.start() < source.offset(line)]


def _code_above(code: Code) -> tuple[int, bytes]:
    source, (start, _), _ = code
    above = source.bare[: source.offset(start)].rstrip()
    return source.line_at(max(len(above) - 1, 0)), above[-200:]


def _line_that_leads_in(code: Code) -> str | None:
    """Finds a line above that makes the hunk a part of its own statement, as `false &&` does."""
    line, text = _code_above(code)
    return _line(code.source, line) if text.endswith(_LEADS_ON) else None


def _follows_a_whole_statement(code: Code) -> bool:
    text = _code_above(code)[1]
    if code.source.language is C:
        return text.endswith((b";", b"{", b"}"))
    return not text.endswith((*_LEADS_ON, b",", b"=")) and text.rfind(b"(") <= text.rfind(b")")


def _is_wrapped(now: Code, landed: Code) -> bool:
    """In a language whose blocks aren't known, new lines on both sides may be a comment or a condition."""

    def lines_at(code: Code, distance: int) -> list[bytes]:
        numbers = code.span[0] - distance, code.span[1] - 1 + distance
        return [code.source.text((line, line + 1)).strip() for line in numbers]

    neighbours = lines_at(landed, 1)
    is_between_them = lines_at(now, 2) == neighbours and any(map(is_significant, neighbours))
    return is_between_them and all(lines_at(now, 1)) and lines_at(now, 1) != neighbours

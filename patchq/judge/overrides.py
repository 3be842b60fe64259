"""Finds a line elsewhere that undoes a hunk: one that jumps over it, or takes back what it does."""

import re
from collections import Counter
from functools import lru_cache

from patchq.code.blocks import CACHED_SOURCES, Block, blocks_around, blocks_touching, deciding_branch
from patchq.code.languages import C
from patchq.code.source import Source, is_name, split_tokens
from patchq.judge.forms import Bag, Code, count_run
from patchq.judge.thresholds import NEARBY_LINES
from patchq.merge.blobs import indentation
from patchq.model.regex import regex

_JUMP = regex(
    rb"\n([ \t]*)(?:if \((?:1|true)\) )?"
    rb"(?:return|goto|break|continue|throw|raise|exit|exec|die|abort|sys\.exit|panic|unimplemented)"
    rb"\b(?![ \t]*=)"
)
_LABEL = regex(rb"(?m)^[ \t]*(?:case\b|\w+:(?!:))|;;")
# These undo a name wherever they stand.
_UNDOING_LINES = (
    regex(rb"un(?:def|set)[ \t(][^\n]*"),
    regex(rb"REMOVE_ITEM[ \t(][^\n]*"),
    regex(rb"define[ \t]+\w+\([^)\n]*\)[ \t\r]*\n"),
)
_ASSIGNMENT = regex(
    rb"(?m)^[ \t]*+(?:(?i:set|unset) ?\( ?(\w+)|unset (?:-v )?(\w+)"
    rb"|(?:export )?(\w[\w.>-]*+)(?<![>-]) *+:?=(?!=))"
)
# After the end of a call's arguments, or in the next section of an INI file, a name is another variable.
_END_OF_A_LIST = regex(rb"(?m)^[ \t]*[)\[\]]|,[ \t\r]*$")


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
        if all(deciding_branch(source, block) and b"1" in block.header for block in own_blocks):
            return source.shown(at)
    return None


def _less_indented_line(margin: int) -> re.Pattern[bytes]:
    return re.compile(rb"\n[ \t]{0,%d}[\w}]" % (margin - 1))


def undoing_line(now: Code, brought: Bag, patched: Code) -> str | None:
    """Describes a new line that takes back what the hunk does. Nothing is lexed unless there may be one."""
    if line := _undefining_line(now, brought, patched) or _overriding_line(now, brought, patched):
        return f"`{line}`"
    line = _escaped_line(now, patched)
    return line and f"`{line}` outside its condition"


def _undefining_line(now: Code, brought: Bag, patched: Code) -> str | None:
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
            return source.shown(source.line_at(line.start())) or None
    return None


# A variable that is set again


def _overriding_line(now: Code, brought: Bag, patched: Code) -> str | None:
    """Finds a new line that sets a variable of the hunk again, or unsets it, before anything has read it."""
    source, own = now.source, _assignments(patched)
    for name, line in _assignments(now).items() if own else ():
        if _times_set(source)[name] <= max(_times_set(patched.source)[name], 1):
            continue
        if brought.keys().isdisjoint(source.token_texts((line, line + 1))):
            continue
        later = _next_assignment(source, line, name)
        if later and not (name in own and _next_assignment(patched.source, own[name], name)):
            return source.shown(later)
    return None


def _variable(assignment: re.Match[bytes]) -> bytes:
    return assignment[assignment.lastindex or 0]


def _assignments(code: Code) -> dict[bytes, int]:
    """Gives each variable that some lines set, with the first line that does."""
    source = code.source
    found = list(_ASSIGNMENT.finditer(source.data, *map(source.offset, code.span)))
    return {_variable(one): source.line_at(one.start()) for one in reversed(found)}


@lru_cache(CACHED_SOURCES)
def _times_set(source: Source) -> Bag:
    return Counter(map(_variable, _ASSIGNMENT.finditer(source.data)))


def _next_assignment(source: Source, line: int, name: bytes) -> int | None:
    """Gives the next line that has a name, if it only sets that name and always runs after `line`."""
    below, owner = source.offset(line + 1), split_tokens(name)[0]
    # A call that gets `plan` may read `plan.size`.
    use = re.compile(rb"(?<!\w)(?:%s(?!\w)|%s(?![\w.]|->))" % (re.escape(name), re.escape(owner)))
    if not (first := use.search(source.code, below)):
        return None
    later = source.line_at(first.start())
    assignment = _ASSIGNMENT.match(source.bare, source.offset(later))
    if not assignment or _variable(assignment) != name:
        return None
    if use.search(source.code, first.end(), source.offset(later + 1)):
        return None  # the new value is made from the old one
    if any(pattern.search(source.bare, below, first.start()) for pattern in (_LABEL, _END_OF_A_LIST)):
        return None
    return later if blocks_around(source, line) == blocks_around(source, later) else None


# Code that gets around the hunk's condition


def _escaped_line(now: Code, patched: Code) -> str | None:
    """For a hunk that puts older code under an `#if`, finds that code in an `#else` or just below the end."""
    was = _block_left_open(patched)
    if not (was and (block := _block_left_open(now))):
        return None
    start, end = patched.span[1], was.span[1] - 1
    guarded = patched.source.token_texts((start, end))

    def copies_below(source: Source, line: int) -> int:
        return count_run(source.token_texts((line, line + end - start + NEARBY_LINES)), guarded)

    if copies_below(now.source, block.span[1]) <= copies_below(patched.source, was.span[1]):
        return None
    return next(filter(None, map(patched.source.shown, range(start, end))), None)


def _block_left_open(code: Code) -> Block | None:
    source, (start, end), _ = code
    pattern = source.language.block_words
    kinds = [word.lastgroup for word in pattern.finditer(b"\n" + source.text(code.span))] if pattern else []
    if kinds.count("opens") <= kinds.count("closes"):
        return None
    return next(
        (one for one in blocks_touching(source, code.span) if start <= one.span[0] < end < one.span[1]), None
    )

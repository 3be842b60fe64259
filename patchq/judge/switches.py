"""Finds out whether code that is still in a file is also still in effect.

A commit can switch lines off without touching them: it opens a comment above them, puts them under a new
condition, or returns before them. So this compares what holds the lines now with what held them in the patch.
`guards.py` finds the new conditions, and `overrides.py` the lines that undo it from elsewhere.
"""

from collections import Counter
from collections.abc import Iterator

from patchq.code.languages import CMAKE, MAKE, OTHER, PROSE, PYTHON, RPM_SPEC, SHELL, C
from patchq.code.source import Source, is_word, split_tokens
from patchq.judge.events import Happening, Switch
from patchq.judge.forms import Bag, Code, Reading, size
from patchq.judge.guards import new_guards
from patchq.judge.overrides import jump_above, undoing_line
from patchq.merge.blobs import is_significant
from patchq.model.regex import regex

# In a language whose blocks aren't known, any new line like these may switch off what follows it.
_SWITCH_LINE = regex(
    rb"(?im)^[ \t]*(?:[#%.@!-]?[ \t]*(?:if|while):?[ \t(]+(?:0|false)\b|m4_if|__END__|//go:build ignore).*"
)
_KNOWN_BLOCKS = (C, PYTHON, CMAKE, SHELL, RPM_SPEC)
_ATTRIBUTE = regex(rb"[ \t]*#\[cfg\(")
_MAKE_RULE = regex(rb"(?m)^([\w-]+):(?!=)")
_LEADS_ON = (b"&&", b"||", b"\\", b"?")


def find_switch(now: Code, brought: Bag, patched: Code, landed: Code) -> Switch | None:
    """`brought` has the hunk's tokens. `patched` and `landed` are earlier versions of its lines.

    The `whole_text` of `landed` is the file as it was just before the landing.
    """
    if now.source.language is PROSE or not brought:
        return None
    found = [*_hidden(now, brought, patched), *new_guards(now, brought, patched, landed)]
    if switches := [one for one in found if one.happening.is_setback]:
        return max(switches, key=lambda one: (one.happening is Happening.SWITCHED_OFF, one.share))
    if (jump := jump_above(now)) and not jump_above(patched):
        return Switch(Happening.SWITCHED_OFF, 1.0, f"`{jump}` above it")
    if detail := undoing_line(now, brought, patched):
        return Switch(Happening.SWITCHED_OFF, 1.0, detail)
    if line := _switch_line(now, patched):
        return Switch(Happening.SWITCHED_OFF, 1.0, f"`{line}`")
    if rule := _unused_rule(now, patched):
        return Switch(Happening.GUARDED, 1.0, f"`{rule}`")
    if (lead := _line_that_leads_in(now)) and _follows_a_whole_statement(patched):
        return Switch(Happening.GUARDED, 1.0, f"`{lead}`")
    if now.source.language is OTHER and _is_wrapped(now, landed):
        return Switch(Happening.GUARDED, 1.0, "new lines above and below it")
    return next(iter(found), None)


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


# The lines above


def _unused_rule(now: Code, patched: Code) -> str | None:
    """Finds a new rule in a makefile that has taken the hunk's commands, and that nothing asks for."""
    source, (start, _), _ = now
    if source.language is not MAKE or not source.text((start, start + 1)).startswith(b"\t"):
        return None
    rules = list(_MAKE_RULE.finditer(source.code, 0, source.offset(start)))
    if not rules or rules[-1][0] in patched.source.code or source.code.count(rules[-1][1]) > 1:
        return None
    was = list(_MAKE_RULE.finditer(patched.source.code, 0, patched.source.offset(patched.span[0])))
    is_renamed = not was or was[-1][0] not in source.code
    return None if is_renamed else source.shown(source.line_at(rules[-1].start()))


def _switch_line(now: Code, patched: Code) -> str | None:
    source, (start, end), _ = now
    if _ATTRIBUTE.match(source.text((start - 1, start))):
        was = patched.source.text((patched.span[0] - 1, patched.span[0]))
        return None if _ATTRIBUTE.match(was) else source.shown(start - 1)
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
    return code.source.shown(line) if text.endswith(_LEADS_ON) else None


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

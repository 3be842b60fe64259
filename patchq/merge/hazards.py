"""Notices a merge that would repeat what upstream has just added, or rely on what it has removed."""

import re
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache

from patchq.merge.alignment import squeeze
from patchq.merge.blobs import Lines, indentation, is_significant, split_lines, words
from patchq.merge.resolvers.seam import Clash, Sides

# What a file can have only one of.
_DEFINITION = re.compile(
    rb"""^[ \t]*(?:
        \#[ \t]*define[ \t]+(\w+)
      | (?:async[ ])?def[ ](?!__)(\w+)
      | (?:class|struct|enum(?:[ ]class)?)[ ](\w+)[ \t]*(?:[:({]|\r?$)
      | (?:option|function|macro)[ ]?\([ ]*(\w+)[\s)]
      | \#[ \t]*include[ \t]*[<"]([^>"\n]+)
    )
    | ^(?:[A-Za-z_][\w:<>]*[ *&]+)+(\w+)\([^;\n]*$""",
    re.MULTILINE | re.VERBOSE,
)
# What one block can have only one of: a value for a variable, a key or a case.
_SETTING = re.compile(
    rb"""[ \t]*(?:
        \#[ \t]*define[ \t]+(\w+)
      | set[ ]?\([ ]*(\w+)
      | case[ ]([\w:]+):
      | ["']?([\w.-]+)["']?:[ \t]+\S
      | (?:[\w:<>]+[ *&]+)*([\w.>\[\]"'-]*[\w\]])[ \t]*[:?]?=(?!=)
    )""",
    re.VERBOSE,
)
_BRANCH = re.compile(rb"\s*(?:#\s*(?:if|el)|\}?\s*(?:if|else|elif|elseif|case)\b)")
_NESTED = re.compile(rb"""\([^()]*\)|\[[^\]]*\]|\{[^}]*\}|"[^"]*"|'[^']*'""")
_MOSTLY = 0.75
_MUCH = 0.5
_TELLING = 16  # bytes; a shorter line may well be written twice


def defined_names(lines: Lines) -> set[bytes]:
    return {b"".join(groups) for groups in _DEFINITION.findall(b"".join(lines))}


@lru_cache(maxsize=4)
def new_definitions(file: Sides) -> set[bytes]:
    """Gives the names that the patch defines, and that the file didn't define before."""
    names = defined_names(file.they_added)
    return names and names - defined_names(file.base)


def uses_a_removed_name(file: Sides, merged: bytes) -> bool:
    """Says whether the patch's lines need a name that upstream no longer declares or uses."""
    removed = file.we_removed
    used = words(file.they_added).keys() & words(removed).keys()
    needed = used and (used & declared_names(removed)) - declared_names(file.they_added)
    if not needed:
        return False
    ours = b"".join(file.ours)
    patterns = (re.compile(rb"\b%s\b" % re.escape(name)) for name in needed)
    return any(pattern.search(merged) and not pattern.search(ours) for pattern in patterns)


def makes_an_outdated_call(file: Sides, merged: bytes) -> bool:
    """Says whether the patch adds a call with as many arguments as upstream has changed every call from."""
    added = set(_calls(b"".join(file.they_added)))
    for name, count in added & set(_calls(b"".join(file.we_removed))) - set(_calls(b"".join(file.we_added))):
        was, now, got = (
            {number for _, number in _calls(b"".join(one for one in lines if name in one), re.escape(name))}
            for lines in (file.base, file.ours, split_lines(merged))
        )
        if now and count in got and was.isdisjoint(now):
            return True
    return False


def _calls(text: bytes, names: bytes = rb"[A-Za-z_]\w+") -> Iterator[tuple[bytes, int]]:
    """Lists the calls that stand on one line, each with its number of arguments."""
    for found in re.finditer(rb"\b(%s)(?=\(((?:[^()\n]|\([^()\n]*\))*)\))" % names, text):
        arguments = _NESTED.sub(b"x", found[2]).strip()
        yield found[1], arguments.count(b",") + bool(arguments)


def miscounts_a_line(file: Sides, merged: bytes, *, is_complete: bool) -> bool:
    """Says whether a line is doubled or is back, as when hunks far apart add or move the same one."""
    keys = {line.strip() for line in (*file.they_removed, *file.they_added) if len(squeeze(line)) >= _TELLING}
    base, ours, theirs, got = (
        Counter(key for key in map(bytes.strip, side) if key in keys)
        for side in (file.base, file.ours, file.theirs, merged.split(b"\n"))
    )
    return any(
        got[key] > max(ours[key], theirs[key])
        if not base[key]
        else is_complete and not (ours[key] and theirs[key])
        for key in got
        if base[key] <= 1
    )


def declared_names(lines: Lines) -> set[bytes]:
    found = (_SETTING.match(line) for line in lines if b"=" in line and not line.rstrip().endswith(b","))
    code = [line for line in lines if b"include" not in line]
    return defined_names(code) | {one[5] for one in found if one and one[5]}


def defined_twice(file: Sides, ours: bytes, merged: bytes) -> bytes | None:
    """Gives a name that `merged` defines once more, though upstream's text has come to define it."""
    names = {name for name in new_definitions(file) if name in ours}
    if not names:
        return None
    had, has = (Counter(map(b"".join, _DEFINITION.findall(text))) for text in (ours, merged))
    return min((name for name in names if has[name] > had[name] > 0), default=None)


def added_by_both(clash: Clash, merged: Lines) -> bytes | None:
    """Gives a line or a name that `merged` brings to upstream's text, though upstream has just added it.

    The answer is empty if something would be there twice, but too little to call the change landed.
    """
    had = {squeeze(line) for line in clash.base}
    ours = [line for line in clash.ours if squeeze(line) not in had]
    had |= {squeeze(line) for line in clash.ours}
    theirs = [line for line in merged if squeeze(line) not in had]
    if shared := set(_settings(theirs)) & set(_settings(ours)):
        kept = [line for line in merged if line in ours]
        if shared := (shared & set(_settings(kept))) - set(_settings(clash.base)):
            return min(shared)
    return _same_words(clash, merged, ours) or repeated_line(clash, merged)


def _settings(lines: Lines) -> Iterator[bytes]:
    """Lists what some lines set outright: not in a branch of their own, nor by adding to the old value."""
    said = [line for line in lines if is_significant(line)]
    for line in said:
        found = _SETTING.match(line) if indentation(line) <= indentation(said[0]) else None
        if found and line.count(name := b"".join(filter(None, found.groups()))) == 1:
            yield name
        if _BRANCH.match(line):
            return


def _surplus(lines: Lines, others: Lines) -> list[bytes]:
    """Gives the lines that say something, less those of `others`."""
    mine, theirs = (Counter(map(squeeze, filter(is_significant, side))) for side in (lines, others))
    return list((mine - theirs).elements())


def repeated_line(clash: Clash, merged: Lines) -> bytes | None:
    brought = _surplus(merged, clash.ours)
    upstream = set(_surplus(clash.ours, clash.base) if clash.is_moved else map(squeeze, clash.file.we_added))
    repeated = [line for line in brought if line in upstream]
    if not repeated:
        return None
    # A line that the file had before, such as `return false;`, is bound to come up on both sides.
    known = set(map(squeeze, clash.file.base))
    size = sum(map(len, brought))
    if novel := [line for line in repeated if line not in known]:
        return max(novel, key=len) if sum(map(len, repeated)) >= _MUCH * size else b""
    nearby = set(_surplus(clash.ours, clash.base))
    return b"" if sum(len(line) for line in repeated if line in nearby) >= _MOSTLY * size else None


def _same_words(clash: Clash, merged: Lines, ours: Lines) -> bytes | None:
    """Upstream's new lines have every word that is new to the file, and most of the others."""
    brought = words(merged) - words(clash.ours)
    shared = brought.keys() & words(ours).keys()
    if not shared or len(merged) <= len(clash.ours):
        return None
    novel = brought.keys() - clash.file.known_words
    is_most = sum(map(len, shared)) >= _MOSTLY * sum(map(len, brought))
    return max(sorted(novel), key=len) if novel and novel <= shared and is_most else None

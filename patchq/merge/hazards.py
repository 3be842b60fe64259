"""The checks that a suggestion must pass.

They notice a merge that repeats what upstream has just added, relies on what it has removed, or is broken
as code. Some look at one clash, and `MergedFile` looks at a whole file.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice

from patchq.code.languages import CMAKE, PROSE, PYTHON, C, language_of
from patchq.code.source import Source
from patchq.merge.alignment import squeeze
from patchq.merge.blobs import WORD, Lines, absent_words, indentation, is_significant, split_lines, words
from patchq.merge.definitions import duplicates_in
from patchq.merge.resolvers.seam import Clash, Sides
from patchq.merge.scopes import name_out_of_scope
from patchq.merge.syntax import breaks_syntax, needs_braces, unbalances
from patchq.merge.token_merge import ITEM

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
_CALL = re.compile(rb"\b([A-Za-z_]\w+)(?=\(((?:[^()\n]|\([^()\n]*\))*)\))")
_END_OF_A_LIST = re.compile(rb"[()\[\]{}]|[;:]\s|\s=\s|\n\s*\n")
_END_OF_A_STATEMENT = re.compile(rb"(?<![,|\\\r])\r?\n")
_HAS_NAMES = (C, PYTHON)  # in build files and scripts, a bare word is as often a value
# A small file may well lose the last use of a keyword.
_NAME = re.compile(
    rb"""(?!(?:if|elif|else|for|while|do|switch|case|default|break|continue|goto|return|sizeof|static|const|void
      |char|int|long|unsigned|struct|define|defined|include|ifdef|ifndef|endif|def|import|from|and|or|not|in|is
      |try|except|raise|with|as|pass|None|True|False|NULL|true|false)$)[A-Za-z_]\w*""",
    re.VERBOSE,
)
_MOSTLY = 0.75
_MUCH = 0.5
_TELLING = 16  # bytes; a shorter line may well be written twice
_LONGEST_LINE = 300  # what the patterns read of a line, since some take quadratic time
_MOST_CALLS = 50


class MergedFile:
    """A file as it would be with its suggestions. `file` is the one that the patch's hunks came from."""

    def __init__(self, path: str, file: Sides, ours: bytes, merged: bytes, is_complete: bool) -> None:
        self._file, self._is_complete = file, is_complete
        texts = (b"".join(file.base), ours, b"".join(file.theirs), merged)
        self._sources = [Source(path, text) for text in texts]
        _, self._ours, self._theirs, self._merged = self._sources

    def defined_twice(self) -> bytes | None:
        """Gives a name that the merge defines once more, though upstream's text has come to define it."""
        ours, merged = self._ours.data, self._merged.data
        if names := {name for name in new_definitions(self._file) if name in ours}:
            had, has = (Counter(_definitions(split_lines(text))) for text in (ours, merged))
            if twice := [name for name in names if has[name] > had[name] > 0]:
                return min(twice)
        duplicates = duplicates_in(self._merged, self._file.they_added, ours, self._theirs.data)
        return duplicates[0].name.encode() if duplicates else None

    def undoes_an_edit(self) -> bool:
        """Says whether the patch's lines go against what upstream did elsewhere in their own file."""
        file, merged = self._file, self._merged.data
        return (
            _uses_a_removed_name(file, merged)
            or _makes_an_outdated_call(file, merged)
            or _miscounts_a_line(file, merged, is_complete=self._is_complete)
        )

    def brings_back_a_name(self, clashes: Iterable[Clash]) -> bool:
        """Says whether the code uses a name that upstream took out of a clash, and has nowhere in the file.

        The patch's new line is then written like its neighbour was, with a function or a field that is gone.
        """
        if self._merged.language not in _HAS_NAMES:
            return False
        names = {name for clash in clashes for name in words(clash.base).keys() & words(clash.theirs).keys()}
        gone = absent_words(set(filter(_NAME.fullmatch, names)), [self._ours.data])
        needed = set(gone) - declared_names(self._file.they_added)
        return bool(needed) and len(absent_words(needed, [self._merged.bare])) < len(needed)

    def is_broken(self) -> bool:
        path, merged = self._merged.path, self._merged.data
        return (
            unbalances(*self._sources)
            or needs_braces(self._ours, self._theirs, self._merged)
            or name_out_of_scope(*self._sources) is not None
            or _repeats_an_item(
                path, _items_added_by_both(self._file), self._ours.data, self._theirs.data, merged
            )
            or breaks_syntax(path, merged, self._ours.data, self._theirs.data)
        )


def repeats_an_item(clash: Clash, merged: Lines) -> bool:
    """Says whether a list in `merged` has an item twice, because both sides added it."""
    ours, theirs = b"".join(clash.ours), b"".join(clash.theirs)
    items = _items_added_by_both(clash.file) - set(ITEM.findall(b"".join(clash.base)))
    return _repeats_an_item(clash.path, items, ours, theirs, b"".join(merged))


def _repeats_an_item(path: str, items: set[bytes], ours: bytes, theirs: bytes, merged: bytes) -> bool:
    if not items or language_of(path) is PROSE:
        return False
    in_ours, in_theirs, got = (_repeated_items(path, text, items) for text in (ours, theirs, merged))
    return bool(got - in_ours - in_theirs)


@lru_cache(maxsize=4)
def _items_added_by_both(file: Sides) -> set[bytes]:
    def gained(added: Lines, removed: Lines) -> set[bytes]:
        return set(Counter(ITEM.findall(b"".join(added))) - Counter(ITEM.findall(b"".join(removed))))

    theirs = set(filter(WORD.search, gained(file.they_added, file.they_removed)))
    return theirs and theirs & gained(file.we_added, file.we_removed)


def _repeated_items(path: str, text: bytes, items: set[bytes]) -> set[bytes]:
    """Gives those of the items that some list has more than once."""
    language = language_of(path)
    code = Source(path, text).code if language.aside_pattern else text
    if language is not CMAKE:  # only there does a list go on in the next line with no sign of it
        code = _END_OF_A_STATEMENT.sub(b"; ", code)
    repeated: set[bytes] = set()
    for part in _END_OF_A_LIST.split(code):
        counts = Counter(ITEM.findall(part))
        repeated.update(item for item in counts.keys() & items if counts[item] > 1)
    return repeated


def _clipped(lines: Lines) -> bytes:
    return b"".join(line if len(line) <= _LONGEST_LINE else line[:_LONGEST_LINE] + b"\n" for line in lines)


def _definitions(lines: Lines) -> Iterator[bytes]:
    return map(b"".join, _DEFINITION.findall(_clipped(lines)))


def defined_names(lines: Lines) -> set[bytes]:
    return set(_definitions(lines))


@lru_cache(maxsize=4)
def new_definitions(file: Sides) -> set[bytes]:
    """Gives the names that the patch defines, and that the file didn't define before."""
    names = defined_names(file.they_added)
    return names and names - defined_names(file.base)


def _uses_a_removed_name(file: Sides, merged: bytes) -> bool:
    """Says whether the patch's lines need a name that upstream no longer declares or uses."""
    removed = file.we_removed
    used = words(file.they_added).keys() & words(removed).keys()
    needed = used and (used & declared_names(removed)) - declared_names(file.they_added)
    if not needed:
        return False
    gone = absent_words(needed, [b"".join(file.ours)])
    return len(absent_words(gone, [merged])) < len(gone)


def _makes_an_outdated_call(file: Sides, merged: bytes) -> bool:
    """Says whether the patch adds a call with as many arguments as upstream has changed every call from."""
    outdated = _calls(file.they_added) & _calls(file.we_removed)
    if not outdated:
        return False
    for name, count in islice(sorted(outdated - _calls(file.we_added)), _MOST_CALLS):
        was, now, got = (
            _argument_counts(lines, name) for lines in (file.base, file.ours, split_lines(merged))
        )
        if now and count in got and was.isdisjoint(now):
            return True
    return False


def _argument_counts(lines: Lines, name: bytes) -> set[int]:
    return {count for called, count in _calls([line for line in lines if name in line]) if called == name}


def _calls(lines: Lines) -> set[tuple[bytes, int]]:
    """Gives the calls that stand on one line, each with its number of arguments."""
    calls = set()
    for name, text in _CALL.findall(_clipped(lines)):
        arguments = _NESTED.sub(b"x", text).strip()
        calls.add((name, arguments.count(b",") + 1 if arguments else 0))
    return calls


def _miscounts_a_line(file: Sides, merged: bytes, *, is_complete: bool) -> bool:
    """Says whether a line is doubled or is back, as when hunks far apart add or move the same one."""
    keys = {line.strip() for line in (*file.they_removed, *file.they_added) if len(squeeze(line)) >= _TELLING}
    base, ours, theirs, got = (
        Counter(key for key in map(bytes.strip, side) if key in keys)
        for side in (file.base, file.ours, file.theirs, merged.split(b"\n"))
    )
    for key in got:
        is_doubled = base[key] == 0 and got[key] > max(ours[key], theirs[key])
        is_back = base[key] == 1 and is_complete and not (ours[key] and theirs[key])
        if is_doubled or is_back:
            return True
    return False


def declared_names(lines: Lines) -> set[bytes]:
    settings = (line for line in lines if b"=" in line and not line.rstrip().endswith(b","))
    found = (_SETTING.match(line[:_LONGEST_LINE]) for line in settings)
    code = [line for line in lines if b"include" not in line]
    return defined_names(code) | {one[5] for one in found if one and one[5]}


def added_by_both(clash: Clash, merged: Lines) -> bytes | None:
    """Gives a line or a name that `merged` brings to upstream's text, though upstream has just added it.

    The answer is empty if something would be there twice, but too little to call the change landed.
    """
    had = {squeeze(line) for line in clash.base}
    ours = [line for line in clash.ours if squeeze(line) not in had]
    had |= {squeeze(line) for line in clash.ours}
    theirs = [line for line in merged if squeeze(line) not in had]
    if shared := set(_settings(theirs)) & set(_settings(ours)):
        added = set(ours)
        kept = [line for line in merged if line in added]
        if shared := (shared & set(_settings(kept))) - set(_settings(clash.base)):
            return min(shared)
    return _same_words(clash, merged, ours) or repeated_line(clash, merged)


def _settings(lines: Lines) -> Iterator[bytes]:
    """Lists what some lines set outright: not in a branch of their own, nor by adding to the old value."""
    said = [line for line in lines if is_significant(line)]
    for line in said:
        found = _SETTING.match(line[:_LONGEST_LINE]) if indentation(line) <= indentation(said[0]) else None
        name = b"".join(filter(None, found.groups())) if found else b""
        if name and (words([line])[name] or line.count(name)) == 1:
            yield name
        if _BRANCH.match(line):
            return


def _surplus(lines: Lines, others: Lines) -> list[bytes]:
    """Gives the lines that have a word in them, less those of `others`."""
    mine, theirs = (Counter(map(squeeze, filter(is_significant, side))) for side in (lines, others))
    return list((mine - theirs).elements())


def repeated_line(clash: Clash, merged: Lines) -> bytes | None:
    brought = _surplus(merged, clash.ours)
    upstream = set(_surplus(clash.ours, clash.base)) if clash.is_moved else clash.file.squeezed_we_added
    repeated = [line for line in brought if line in upstream]
    if not repeated:
        return None
    # A line that the file had before, such as `return false;`, is bound to come up on both sides.
    known = clash.file.squeezed_base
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

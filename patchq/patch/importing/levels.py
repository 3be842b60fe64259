"""Works out which files a diff is about at each strip level (`patch -pN`) that fits the tree."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from posixpath import basename, dirname

from patchq.patch.apply import ReadFile
from patchq.patch.header import NO_FILE, why_unsafe, write_header
from patchq.patch.hunk import HUNK_HEADER
from patchq.patch.normalise import REGULAR_MODE, TREE_NAME, content_of, implied_fields, normalise, target_name
from patchq.patch.reader import Parsed
from patchq.patch.scan import Section

_CREATES = "new file mode"


@dataclass(frozen=True)
class Tree:
    """What a patch is to be applied to."""

    read: ReadFile
    has_file: Callable[[str], bool]
    has_folder: Callable[[str], bool]


def stripped(name: str, level: int) -> str | None:
    """Returns the path that `patch -pN` makes of a name, if it is one that a patch may touch."""
    path = "/".join(part for part in re.split("/+", name)[level:] if part not in ("", "."))
    is_absolute = name.startswith("/") and not level
    return None if name == NO_FILE or is_absolute or not path or why_unsafe(path) else path


def usual_level(patch: Parsed) -> int | None:
    """Returns 1 for a patch whose paths carry git's prefixes."""

    def is_prefixed(section: Section) -> bool:
        tops = {name.partition("/")[0] if "/" in name else "" for name in _names(section)}
        by_git = section.header.git_names is not None and _names(section) != list(section.header.moved or ())
        return tops <= {"a", "b"} or (by_git and len(tops) == 2 and "" not in tops)

    return 1 if all(map(is_prefixed, patch.boundary.sections)) else None


def possible_levels(patch: Parsed, tree: Tree, usual: int | None) -> list[int]:
    """Lists the levels at which the tree has the files to change, or else the folders of the new ones."""
    sections = patch.boundary.sections
    levels = _safe_levels(sections)
    if not all(_creates(patch, section) for section in sections):
        return [level for level in levels if _has_old_files(patch, tree, level)]
    may_insert = usual is None and not any(NO_FILE in (section.header.names or ()) for section in sections)
    existing = [
        level for level in levels if may_insert and _has_old_files(patch, tree, level, creating_too=True)
    ]
    return existing or _for_new_files(patch, tree, levels, usual)


def _safe_levels(sections: list[Section]) -> list[int]:
    if any(why_unsafe(target_name(*one.header.names or ("", "")).lstrip("/")) for one in sections):
        return []  # a path that leads outside is never rescued by cutting it shorter
    depth = min(max((name.count("/") for name in _names(section)), default=0) for section in sections)
    return [level for level in range(depth + 1) if all(_paths(section, level) for section in sections)]


def diff_at(patch: Parsed, tree: Tree, level: int) -> bytes:
    """Returns the git diff that the patch is at a level."""
    pieces: list[bytes | memoryview] = []
    written: set[str] = set()
    for section in patch.boundary.sections:
        paths = _paths(section, level)
        if not paths or section.header.moved or not section.header.labels:
            pieces.append(normalise(patch.document, [section], level))  # which also refuses a bad path
            continue
        existing = [path for path in paths if path in written or tree.has_file(path)]
        path = min(existing, key=_simplicity) if existing else paths[0]
        fields = {**implied_fields(patch.document.data, section), **section.header.fields}
        if _creates(patch, section):
            fields = _creation_fields(section, fields, tree.read(path) if existing else None)
        pieces += [write_header(path, path, fields, True), *content_of(patch.document.data, section)]
        written.add(path)
    return b"".join(pieces)


def _creation_fields(section: Section, fields: dict[str, bytes], content: bytes | None) -> dict[str, bytes]:
    """Decides whether a hunk with no old lines creates the file, or inserts at the top of an existing one."""
    if content is None:
        return {_CREATES: REGULAR_MODE, **fields}
    old = section.header.labels[0] if section.header.labels else None
    says_absent = old and (old.name == NO_FILE or old.is_dated_absent)
    return fields if content and says_absent else {k: v for k, v in fields.items() if k != _CREATES}


def _simplicity(path: str) -> tuple[int, int, int]:
    """Of two names that both exist, GNU patch takes the simpler."""
    return path.count("/"), len(basename(path)), len(path)


def _names(section: Section) -> list[str]:
    return [name for name in section.header.names or () if name != NO_FILE]


def _paths(section: Section, level: int) -> list[str]:
    """Lists what a file's diff may mean at a level, the likeliest first. A rename means its old path."""
    if moved := section.header.moved:
        has_prefix = _names(section) != list(moved)
        names = [moved[0]]
        if has_prefix:
            level = max(level - 1, 0)
    else:
        names = [target_name(*section.header.names or ("", "")), *_names(section)]
    return [path for name in names if (path := stripped(name, level))]


def _creates(patch: Parsed, section: Section) -> bool:
    hunk = HUNK_HEADER.match(patch.document.data, section.header.end)
    starts_empty = hunk and section.hunks == 1 and (hunk[1], hunk[2]) == (b"0", b"0")
    names = section.header.names or ("", "")
    return bool(starts_empty) or _CREATES in section.header.fields or names[0] == NO_FILE


def _has_old_files(patch: Parsed, tree: Tree, level: int, creating_too: bool = False) -> bool:
    written: set[str | None] = set()
    for section in patch.boundary.sections:
        paths = _paths(section, level)
        if _creates(patch, section) and not creating_too:
            written.update(paths)
        elif not any(path in written or tree.has_file(path) for path in paths):
            return False
        if moved := section.header.moved:
            written.add(stripped(moved[1], max(level - 1, 0)))
    return True


def _for_new_files(patch: Parsed, tree: Tree, levels: list[int], usual: int | None) -> list[int]:
    """Chooses levels for a patch that only creates files. That fits at any level, so folder names decide."""
    sections = patch.boundary.sections
    if usual is not None:
        is_in_doubt = (
            usual_level(patch) is not None and 0 in levels and all(_is_in_tree(one, tree) for one in sections)
        )
        return [0, usual] if is_in_doubt else [usual]
    found = {level: _folders_found(sections, tree, level) for level in levels}
    likeliest = [level for level in levels if found[level] == max(found.values())]
    return [1] if 1 in likeliest and all(map(_names_a_tree, sections)) else likeliest


def level_with_known_folders(patch: Parsed, tree: Tree, level: int) -> int | None:
    """Finds a deeper level that puts new files in folders that exist, when `level` puts them in none."""
    sections = patch.boundary.sections
    if _folders_found(sections, tree, level) != (0, 0):
        return None
    deeper = (other for other in _safe_levels(sections) if other > level)
    return next(
        (other for other in deeper if _folders_found(sections, tree, other)[0] == len(sections)), None
    )


def _is_in_tree(section: Section, tree: Tree) -> bool:
    """Says whether `a/` or `b/` is a real folder of the tree, and not git's prefix."""
    paths = set(_paths(section, 0))
    return len(paths) == 1 and tree.has_folder(dirname(paths.pop()))


def _folders_found(sections: list[Section], tree: Tree, level: int) -> tuple[int, int]:
    """Counts the files whose folder exists, and those whose top folder does."""
    folders = [folder for section in sections if (folder := dirname(_paths(section, level)[0]))]
    return sum(map(tree.has_folder, folders)), sum(tree.has_folder(one.partition("/")[0]) for one in folders)


def _names_a_tree(section: Section) -> bool:
    tops = {name.partition("/")[0] for name in _names(section)}
    return len(tops) > 1 or bool(TREE_NAME.fullmatch(min(tops, default="")))

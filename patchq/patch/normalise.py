"""Rewrites any unified diff as the git diff that `git apply -p1` takes."""

import re
from collections.abc import Iterator

from patchq.model.regex import regex
from patchq.patch.header import NO_FILE, quote, why_unsafe, write_header
from patchq.patch.hunk import HUNK_HEADER
from patchq.patch.patch_file import PatchFile
from patchq.patch.scan import Section

REGULAR_MODE = b"100644"
TREE_NAME = regex(r"[ab]|.*[-_]v?\d+\.\d.*|.*\.orig")


def normalise(document: PatchFile, sections: list[Section], strip: int | None) -> bytes:
    plain_strip = _guess_plain_strip(sections) if strip is None else strip
    pieces: list[bytes | memoryview] = []
    for section in sections:
        if section.header.git_names is None:
            pieces.append(_header(document, section, plain_strip))
        else:
            pieces.append(_header(document, section, _guess_git_strip(section) if strip is None else strip))
        pieces.extend(content_of(document.data, section))
    return b"".join(pieces)


def content_of(data: bytes, section: Section) -> Iterator[bytes | memoryview]:
    view = memoryview(data)
    for start, end in section.spans:
        if not section.is_binary and data.find(b"\n\n", start, end) >= 0:
            yield re.sub(rb"\n(?=\n)", b"\n ", view[start:end])  # an editor stripped blank context lines
        else:
            yield view[start:end]
    if section.spans and not data.endswith(b"\n", 0, section.end):
        yield b"\n"
    if section.is_binary and not data.endswith(b"\n\n", 0, section.end):
        yield b"\n"


def _guess_git_strip(section: Section) -> int:
    names = section.header.names
    return 0 if names and (names[0] == names[1] or names == section.header.moved) else 1


def _guess_plain_strip(sections: list[Section]) -> int:
    """Guesses `-p` for a diff that git didn't make.

    It is 0 if a path has no folder, or if the old and new paths always start with the same source folder.
    Otherwise it is 1.
    """
    pairs = [s.header.names for s in sections if s.header.git_names is None and s.header.names]
    if any("/" not in target_name(*pair) for pair in pairs):
        return 0
    tops = [(old.partition("/")[0], new.partition("/")[0]) for old, new in pairs if NO_FILE not in (old, new)]
    return 0 if tops and all(old == new and not TREE_NAME.fullmatch(old) for old, new in tops) else 1


def target_name(old: str, new: str) -> str:
    """Picks the file that is meant, as in `x.orig` against `x`, or `x` against `x.new`."""
    if NO_FILE in (old, new):
        return new if old == NO_FILE else old
    old_name, new_name = old.rpartition("/")[2], new.rpartition("/")[2]
    return old if new_name != old_name and new_name.startswith(old_name) else new


def _strip(document: PatchFile, section: Section, name: str, strip: int) -> str:
    parts = re.split("/+", name)[strip:]
    path = "/".join(part for part in parts if part not in ("", "."))
    if reason := why_unsafe(name if name.startswith("/") else path):
        raise document.fault(
            section.start,
            f"the path {name!r} {reason}",
            "A patch may only touch files of its own project. Correct the path, or leave the patch out.",
        )
    if not path:
        raise document.fault(
            section.start,
            f"nothing is left of the path {name!r} with -p{strip}",
            "Import it with the right level, such as `-p 0`.",
        )
    return path


def _header(document: PatchFile, section: Section, strip: int) -> bytes:
    header = section.header
    names = header.names
    if names is None or names == (NO_FILE, NO_FILE):
        raise document.fault(section.start, "this header names no file", "Export the patch again.")
    fields = {**implied_fields(document.data, section), **header.fields}
    if header.moved:
        old, new = (_strip(document, section, name, max(strip - 1, 0)) for name in header.moved)
        for name in fields:
            if name.endswith((" from", " to")):
                fields[name] = quote(old if name.endswith(" from") else new)
    else:
        old = new = _strip(document, section, target_name(*names), strip)
    if header.git_names is not None and header.labels and not header.moved:
        for name in {*names} - {NO_FILE}:
            _strip(document, section, name, strip)
    has_hunks = header.labels is not None
    written = write_header(old, new, fields, has_hunks)
    given = document.data[section.start : header.end]
    # With core.quotePath off, git leaves accents unquoted. That spelling is as good, and stays.
    return given if given != written and given == _with_bare_accents(written) else written


def _with_bare_accents(header: bytes) -> bytes:
    bare = re.sub(rb"\\([23][0-7][0-7])|\\.", lambda m: bytes([int(m[1], 8)]) if m[1] else m[0], header)
    return re.sub(rb'"((?:[^"\\\n]|\\.)*)"', lambda m: m[0] if b"\\" in m[1] else m[1], bare)


def implied_fields(data: bytes, section: Section) -> dict[str, bytes]:
    """Returns the `new file mode` or `deleted file mode` field that a diff implies without saying so."""
    header = section.header
    hunk = HUNK_HEADER.match(data, header.end)
    if not header.labels or not hunk or header.fields.keys() & {"new file mode", "deleted file mode"}:
        return {}
    old, new = header.labels
    was_empty = (hunk[1], hunk[2]) == (b"0", b"0") and section.hunks == 1 and header.git_names is None
    if old.name == NO_FILE or (was_empty and (old.is_dated_absent or not old.stamp)):
        return {"new file mode": REGULAR_MODE}
    if new.name == NO_FILE or ((hunk[3], hunk[4]) == (b"0", b"0") and new.is_dated_absent):
        return {"deleted file mode": REGULAR_MODE}
    return {}

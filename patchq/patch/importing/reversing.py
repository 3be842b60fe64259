"""Turns a diff around, as `patch -R` does."""

import re

from patchq.patch.diff import FileDiff, split_files
from patchq.patch.header import read_header, write_header
from patchq.patch.hunk import read_hunks

_PAIRS = (("old mode", "new mode"), ("new file mode", "deleted file mode"), ("rename from", "rename to"))
_OPPOSITE = {**dict(_PAIRS), **{second: first for first, second in _PAIRS}}


def reverse(diff: bytes) -> bytes:
    return b"".join(_reverse_file(file) for file in reversed(split_files(diff)))


def _reverse_file(file: FileDiff) -> bytes:
    given = read_header(file.text, 0).fields
    fields = {name: given[_OPPOSITE[name]] for pair in _PAIRS for name in pair if _OPPOSITE[name] in given}
    if "index" in given:
        fields["index"] = re.sub(rb"(\w+)\.\.(\w+)", rb"\2..\1", given["index"])
    hunks = read_hunks(file)
    header = write_header(file.path, file.old_path or file.path, fields, bool(hunks))
    if file.is_binary:
        forward, _, backward = file.text[file.header_size :].partition(b"\n")[2].partition(b"\n\n")
        return header + b"GIT binary patch\n" + backward + forward + b"\n\n"
    return header + b"".join(hunk.reversed().text for hunk in hunks)

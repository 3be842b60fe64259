"""Reads a patch file as tolerantly as a build would, and warns about what it had to ignore."""

import re
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from itertools import pairwise

from patchq.model.encoding import decode_text
from patchq.model.errors import BadInput
from patchq.patch.importing.repair import Warn, repair, without_stubs
from patchq.patch.mail import DEP3_FIELDS, read_headers
from patchq.patch.patch_file import PatchFile
from patchq.patch.reader import ChangesNothing, Parsed, PatchReader
from patchq.patch.scan import LEAD_IN, Boundary, find_boundary

_CHANGESET = re.compile(rb"^# HG changeset patch\r?\n(?:#[^\n]*\n)*", re.MULTILINE)
_PROMISES_A_DIFF = re.compile(rb"^ \d+ files? changed|^ \S[^\n]*\| +\d|^diff -|^\+\+\+ ", re.MULTILINE)
# A diff that is quoted, coloured or in another format, a file that isn't text, or a Git LFS pointer.
_MAY_HIDE_A_DIFF = re.compile(
    rb"@@ -\d|\+\+\+ |^\*\*\* \d|^[\d,]+[acd][\d,]*\r?$|[\0\x1b]|^version https://git-lfs", re.MULTILINE
)
_QUOTED_DIFF = re.compile(rb"^\+\+\+ (\S+)[^\n]*\n@@ -", re.MULTILINE)


class TolerantReader(PatchReader):
    """Reads one file. With `may_lack_diff`, it may be only a header, as quilt allows."""

    def __init__(self, warn: Warn, *, lenient: bool = False, may_lack_diff: bool = False) -> None:
        self._warn = warn
        self._is_lenient, self._may_lack_diff = lenient, may_lack_diff
        self._notes_above = ""
        self._empty_commits = 0

    def parse(self, raw: bytes, origin: str) -> list[Parsed]:
        try:
            patches = super().parse(raw, origin)
        except ChangesNothing as nothing:
            if self._empty_commits:
                raise ChangesNothing(f"{origin} holds no diff", "Export the patch again.") from nothing
            raise
        for number, patch in enumerate(patches):
            parts = [patch.message.body, "" if number else self._notes_above, *notes_of(patch)]
            patches[number] = patch._replace(
                message=replace(patch.message, body="\n\n".join(filter(None, parts)))
            )
        return patches

    def split(self, document: PatchFile) -> list[PatchFile]:
        changesets = document.split([found.start() for found in _CHANGESET.finditer(document.data)])
        is_hg = _CHANGESET.match(document.data)
        parts = [_as_mail(one.with_lf()) for one in changesets] if is_hg else super().split(document)
        top = parts[0].data
        if (
            len(parts) > 1
            and not read_headers(top).is_mail
            and not re.search(rb"(?m)^(?:@@ |\*{15}|diff -)", top)
        ):
            self._notes_above = "\n".join(map(str.rstrip, decode_text(top).split("\n"))).strip("\n")
            return parts[1:]
        return parts

    def find_diff(self, document: PatchFile, body: int, is_mail: bool) -> tuple[PatchFile, Boundary | None]:
        if self._is_lenient:
            document = without_stubs(document, body, self._warn)
        try:
            boundary = find_boundary(document, body, is_mail)
        except BadInput:
            boundary = None
        if boundary is None or re.search(rb"(?m)^(?:Index: |Property changes on: )", document.data):
            document = repair(document, body, self._warn)
            boundary = find_boundary(document, body, is_mail)
        boundary = boundary and _at_separator(document.data, body, boundary)
        if boundary and boundary.shortfall:
            self._warn(f"{boundary.shortfall.message}. If it wasn't shortened on purpose, get it again")
        if boundary and (quoted := _QUOTED_DIFF.search(document.data, body, boundary.description_end)):
            self._warn(
                f"{document.origin}, line {document.line_at(quoted.start())}: the diff of "
                f"{decode_text(quoted[1])} is in the message, and isn't applied; GNU patch would apply it"
            )
        return document, boundary

    def without_diff(self, document: PatchFile) -> None:
        headers = read_headers(document.data)
        if _PROMISES_A_DIFF.search(document.data):
            return super().without_diff(document)
        if not headers.is_mail:
            if self._may_lack_diff and not _MAY_HIDE_A_DIFF.search(document.data):
                raise ChangesNothing(f"{document.origin} holds no diff", "Take it out of the series.")
            return super().without_diff(document)
        self._empty_commits += 1
        subject = decode_text(headers.get("Subject") or b"")
        return self._warn(
            f"{document.origin}, line {document.first_line}: '{subject}' holds no diff, and was left out; "
            "it is an empty commit, or is truncated"
        )


def _at_separator(data: bytes, body: int, boundary: Boundary) -> Boundary:
    """Ends the message at its `---` line when notes stand between that and the diff."""
    if not boundary.sections:
        return boundary
    line = data.rfind(b"\n---\n", max(body - 1, 0), boundary.sections[0].start) + 1
    return boundary._replace(description_end=line) if 0 < line < boundary.description_end else boundary


def _as_mail(changeset: PatchFile) -> PatchFile:
    """Turns the header of an `hg export` patch into a mail's header, and keeps the line numbers."""
    head = _CHANGESET.match(changeset.data)
    if not head:
        return changeset
    rest = changeset.data[head.end() :].lstrip(b"\n")
    subject, _, below = (b"", b"", rest) if rest.startswith(b"diff -") else rest.partition(b"\n")
    fields = [b"Subject: " + subject]
    if user := re.search(rb"^# User (.+)", head[0], re.MULTILINE):
        fields.append(b"From: " + user[1])
    if date := re.search(rb"^# Date (\d{1,10})\S* (-?[0-4]?\d{1,4})$", head[0], re.MULTILINE):
        zone = timezone(-timedelta(seconds=int(date[2])))  # Mercurial counts seconds west of UTC
        fields.append(b"Date: " + datetime.fromtimestamp(int(date[1]), zone).isoformat().encode())
    top = b"\n".join(fields) + b"\n\n"
    return changeset._replace(data=top + b"\n" * (head[0].count(b"\n") + 1 - top.count(b"\n")) + below)


_DIFFSTAT = (
    r" \S.*\| +(?:\d+|Bin).*| \d+ files? changed.*| (?:create|delete|rename|copy|rewrite|mode) .*[\d%].*"
)
_WRITTEN_BY_TOOLS = re.compile(
    rf"---\s*|{_DIFFSTAT}|(?:base-commit|prerequisite-patch-id): \w+|This patch header follows DEP-3.*"
    r"|Common subdirectories: .*|\d+\.\d+\S*(?: \(.*\))?\s*|\\ No newline.*|-- ?"
)
_SIGNATURE = re.compile(r"^-- ?\n((?:.+\n?)*)", re.MULTILINE)
_COMPARISON = re.compile(r"^(?:Interdiff|Range-diff)\b.*", re.MULTILINE | re.DOTALL)
_FIELD = re.compile(rf"^(?:{DEP3_FIELDS}|Signed-off-by|CVE):.*\n?", re.MULTILINE | re.IGNORECASE)


def notes_of(patch: Parsed) -> list[str]:
    """Returns the prose below the `---` line, between the files' diffs, and after the last of them."""
    data, sections = patch.document.data, patch.boundary.sections
    gaps = [
        (patch.boundary.description_end, sections[0].start),
        *((above.end, below.start) for above, below in pairwise(sections)),
        (sections[-1].end, len(data)),
    ]
    return [note for start, end in gaps if start < end and (note := _prose(data[start:end]))]


def _prose(raw: bytes) -> str:
    text = _COMPARISON.sub("", decode_text(raw).replace("\r", ""))
    text = _SIGNATURE.sub(lambda found: "".join(_FIELD.findall(found[1])), text)
    lines = [
        line.rstrip()
        for line in text.split("\n")
        if not _WRITTEN_BY_TOOLS.fullmatch(line) and not LEAD_IN.match(line.encode())
    ]
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip("\n")

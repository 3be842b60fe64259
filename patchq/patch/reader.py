"""Reads patch files, in the forms that people have them."""

import re
from itertools import pairwise
from typing import NamedTuple

from patchq.model.errors import BadInput
from patchq.model.mail import Message, PatchText
from patchq.model.regex import regex
from patchq.patch.mail import MBOX_LINE, decode_body, from_log, from_mail, from_prose, read_headers
from patchq.patch.normalise import normalise
from patchq.patch.patch_file import PatchFile, check_size, without_bom
from patchq.patch.scan import Boundary, find_boundary, find_start, has_separated_diff

_NEXT_MAIL = regex(rb"\n%s(?=[A-Za-z][\w-]*:)" % MBOX_LINE)
_COMMIT = rb"commit [0-9a-f]{7,64}\b[^\n]*\n(?=Merge: |Author: )"
_COVER_LETTER = regex(rb"\[[^\]]*\b0+/\d+\]")
_WEB_PAGE = regex(rb"\s*(?:<\?xml[^>]*>\s*|<!--[^>]*>\s*)?<(?:!doctype html|html|head|body)\b", re.I)


class ChangesNothing(BadInput):
    """The file is empty or only introduces a series, so the reader of a whole folder skips it."""


class Parsed(NamedTuple):
    """One patch, before the strip level of its paths is chosen."""

    message: Message
    document: PatchFile
    boundary: Boundary


def read_patches(raw: bytes, origin: str, strip: int | None = None) -> list[PatchText]:
    """Reads each patch of a sound file. `origin` names it in errors, and `strip` is quilt's `-pN`."""
    return [
        PatchText(one.message, normalise(one.document, one.boundary.sections, strip), one.document.was_crlf)
        for one in PatchReader().parse(raw, origin)
    ]


class PatchReader:
    """Splits a file into its patches, and refuses a damaged file. `TolerantReader` is less strict."""

    def parse(self, raw: bytes, origin: str) -> list[Parsed]:
        document = _open(raw, origin)
        if re.match(rb"\s*" + _COMMIT, document.data):
            return self._parse_log(document.with_lf())
        patches = [patch for part in self.split(document) if (patch := self.parse_one(part))]
        if not patches:
            raise ChangesNothing(
                f"{origin} is a cover letter, with no diff", "Give the patches that follow it."
            )
        return patches

    def split(self, document: PatchFile) -> list[PatchFile]:
        mails = document.split([found.start() + 1 for found in _NEXT_MAIL.finditer(document.data)])
        return [part for mail in mails if not mail.data.isspace() for part in _split_joined(mail.with_lf())]

    def find_diff(self, document: PatchFile, body: int, is_mail: bool) -> tuple[PatchFile, Boundary | None]:
        boundary = find_boundary(document, body, is_mail)
        if boundary and boundary.shortfall:
            raise boundary.shortfall
        return document, boundary

    def without_diff(self, document: PatchFile) -> None:
        """Handles a part of the file that has no diff, and is neither a cover letter nor a reply."""
        raise _no_diff(document)

    def parse_one(self, document: PatchFile) -> Parsed | None:
        """Reads one patch. None means a cover letter or a reply."""
        headers = read_headers(document.data)
        body, charset, subject = 0, "utf8", b""
        if headers.is_mail:
            document, charset = decode_body(document, headers)
            body, subject = headers.end, headers.get("Subject") or b""
        is_cover = bool(_COVER_LETTER.match(subject))
        if is_cover and b"\nInterdiff" in document.data:
            return None
        document, boundary = self.find_diff(document, body, headers.is_mail)
        if boundary is None or not boundary.sections:
            if not is_cover and not subject.lower().startswith(b"re:"):
                self.without_diff(document)
            return None
        text = document.data[body : boundary.description_end]
        fallback = fallback_subject(document.origin)
        if headers.is_mail:
            return Parsed(from_mail(headers, text, charset, fallback), document, boundary)
        return Parsed(from_prose(text, fallback), document, boundary)

    def _parse_log(self, document: PatchFile) -> list[Parsed]:
        """Reads `git show` or `git log -p`, whose messages are indented. Skips merges without a diff."""
        patches = []
        for commit in document.split([m.start() + 1 for m in re.finditer(rb"\n" + _COMMIT, document.data)]):
            if (start := find_start(commit.data, 0)) is None:
                continue
            commit, boundary = self.find_diff(commit, start, False)
            if boundary:
                message = from_log(commit.data[:start].lstrip(), fallback_subject(document.origin))
                patches.append(Parsed(message, commit, boundary))
        if not patches:
            raise _no_diff(document)
        return patches[::-1] if len(patches) > 1 and _is_newest_first(patches) else patches


def _open(raw: bytes, origin: str) -> PatchFile:
    check_size(len(raw), origin)
    document = PatchFile(without_bom(raw, origin), origin)
    if not document.data or document.data.isspace():
        raise ChangesNothing(f"{origin} is empty", "Export the patch again, or leave this file out.")
    if _WEB_PAGE.match(document.data):
        raise BadInput(
            f"{origin} is a saved web page (HTML), not a patch",
            "Download the raw file. On GitHub, add `.patch` to the address of the commit or pull request.",
        )
    return document


def fallback_subject(origin: str) -> str:
    name = re.sub(
        r"\.(patch|diff|mbox|eml|txt)(\.(gz|bz2|xz))?$", "", re.split(r"[/\\]", origin)[-1], flags=re.I
    )
    return " ".join(re.sub(r"[-_]", " ", re.sub(r"^\d+[-_. ]+(?=.)", "", name)).split()) or "patch"


def _no_diff(document: PatchFile) -> BadInput:
    hint = "Give the output of `git format-patch`, `git diff` or `diff -u`. If it is that, it is truncated."
    if b"\x1b[" in document.data:
        hint = "It holds colour codes. Make it again with `--no-color`."
    elif document.data.startswith((b"\x1f\x8b", b"PK\x03\x04", b"\xfd7zXZ", b"BZh")):
        hint = "It is compressed. Unpack it first."
    elif b"\r" in document.data and b"\n" not in document.data:
        hint = "Its lines end in CR alone. Save it with LF or CRLF."
    elif document.data.startswith(b"version https://git-lfs"):
        hint = "It is a Git LFS pointer. Run `git lfs pull` first."
    where = f"the mail at line {document.first_line} of " if document.first_line > 1 else ""
    return BadInput(f"{where}{document.origin} holds no diff", hint)


def _split_joined(document: PatchFile) -> list[PatchFile]:
    """Splits patches that were joined without a `From ` line, so that none is read as a quotation."""
    data = document.data
    starts = [0]
    searched = 0
    for found in re.finditer(rb"\nSubject: ", data):
        start = found.start() + 1
        for field in (b"Date: ", b"From: "):
            line = data.rfind(b"\n", 0, start - 1) + 1
            start = line if data.startswith(field, line) else start
        if has_separated_diff(data, searched, start) and find_start(data, start) is not None:
            starts.append(start)
        searched = start
    return document.split(starts)


def _is_newest_first(patches: list[Parsed]) -> bool:
    """Tells `git log` from `git log --reverse`. It uses blob ids if commits share a file, or else dates."""
    from email.utils import mktime_tz, parsedate_tz

    written: set[bytes] = set()
    needed: set[bytes] = set()
    votes = 0
    for patch in patches:
        blobs = re.findall(rb"\nindex (?:0+|([0-9a-f]+))\.\.(?:0+\b|([0-9a-f]+))", patch.document.data)
        before, after = {old for old, _ in blobs if old}, {new for _, new in blobs if new}
        votes += len(after & needed) - len(before & written)
        written |= after
        needed |= before
    if votes:
        return votes > 0
    times = [mktime_tz(parsed) for patch in patches if (parsed := parsedate_tz(patch.message.date))]
    steps_back = sum(first > second for first, second in pairwise(times))
    return steps_back > sum(first < second for first, second in pairwise(times))

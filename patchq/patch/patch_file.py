"""`PatchFile`: the bytes of a patch file, with its name and line numbers for error messages."""

import re
from typing import NamedTuple

from patchq.model.encoding import encoding_of
from patchq.model.errors import BadInput, FileProblem
from patchq.model.regex import regex

MAX_PATCH_BYTES = 256 * 1024 * 1024
FETCH_AGAIN = "Download or export the patch again."
_CONVERTED_LINE = regex(
    rb"\n(?:diff --git [^\r\n]*|index [0-9a-f.]+(?: \d+)?|@@ -[\d,]+ \+[\d,]+ @@)"
    rb"(\r{1,9})\n"
)


class PatchFile(NamedTuple):
    data: bytes
    origin: str
    first_line: int = 1
    was_crlf: bool = False

    def line_at(self, position: int) -> int:
        return self.first_line + self.data.count(b"\n", 0, position)

    def fault(self, position: int, cause: str, hint: str) -> FileProblem:
        return FileProblem(self.origin, self.line_at(position), cause, hint, place="{path}, line {line}")

    def split(self, starts: list[int]) -> list["PatchFile"]:
        """Cuts before each of the given positions."""
        parts: list[PatchFile] = []
        line = self.first_line
        edges = sorted({0, *starts})
        for start, end in zip(edges, [*edges[1:], len(self.data)], strict=True):
            if parts:
                line += parts[-1].data.count(b"\n")
            parts.append(self._replace(data=self.data[start:end], first_line=line))
        return parts

    def with_lf(self) -> "PatchFile":
        """Undoes a conversion of the file to CRLF. It shows on header lines, which git ends with LF."""
        data = self.data
        if b"\r" not in data:
            return self
        if found := _CONVERTED_LINE.search(b"\n" + data[:4096]) or _CONVERTED_LINE.search(data):
            times = len(found[1])
            plain = (
                data.replace(b"\r\n", b"\n") if times == 1 else re.sub(rb"\r{1,%d}\n" % times, b"\n", data)
            )
            return self._replace(data=plain, was_crlf=True)
        if data.count(b"\r\n") == data.count(b"\n"):
            return self._replace(data=data.replace(b"\r\n", b"\n"), was_crlf=True)
        # The diff's CRs are its files' own. Those above it come from an editor.
        top = data.find(b"\n@@ -") + 1
        return (
            self._replace(data=data[:top].replace(b"\r\n", b"\n") + data[top:])
            if b"\r" in data[:top]
            else self
        )


def check_size(size: int, origin: str) -> None:
    if size > MAX_PATCH_BYTES:
        raise BadInput(
            f"{origin} is over the limit of {MAX_PATCH_BYTES >> 20} MiB for a patch file",
            "Split it into smaller patches.",
        )


def without_bom(raw: bytes, origin: str) -> bytes:
    """Drops a byte order mark, and turns PowerShell's UTF-16 into UTF-8."""
    mark, encoding = encoding_of(raw)
    raw = raw.removeprefix(mark)
    if encoding == "utf-8":
        return raw  # not decoded, because a diff may hold bytes of any encoding
    try:
        return raw.decode(encoding).encode()
    except UnicodeError:
        raise BadInput(f"{origin} is UTF-16 text that is damaged or truncated", FETCH_AGAIN) from None

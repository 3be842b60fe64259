"""Finds what people wrote in a patch file outside its message."""

import re
from itertools import pairwise

from patchq.model.encoding import decode_text
from patchq.patch.boundary import LEAD_IN
from patchq.patch.description import DEP3_FIELDS
from patchq.patch.reader import Parsed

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

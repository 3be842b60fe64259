"""Finds the places in one file that name the sibling, and decides what to do with each.

To teach patchq a new way to write a target, add a function to `FORMS`. A form returns None for a mention that
it doesn't recognise. It can only insert text, so no word of the file is ever lost.
"""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator
from posixpath import basename
from typing import NamedTuple

from patchq.code.languages import CONFIG, JSON, OTHER, PROSE, PYTHON, C
from patchq.model.arches import KNOWN_TARGETS
from patchq.model.spelling import Target
from patchq.model.targets import PlaceAction
from patchq.targets.chains import chain_term, comparison, has_later_branch
from patchq.targets.lists import list_item
from patchq.targets.rows import case_label, table_row
from patchq.targets.text import COVERED, Insertion, Outcome, Span, Text, is_balanced, manual

FORMS: tuple[Callable[[Text, Span], Outcome | None], ...] = (
    comparison,
    list_item,
    case_label,
    chain_term,
    table_row,
)

_CHANGELOG = re.compile(
    r"(?i)(^|/)(change_?log|changes|news|history|release.?notes?)[^/.]*(\.(md|rst|txt)|/|$)"
)
_DOCUMENTATION = re.compile(r"(?i)\.(html?|dox|tex|texi|ipynb|svg)$|(^|/)docs?/.*\.txt$")
_GENERATED = re.compile(
    r"(?i)@generated|auto-?generated|automatically generated|generated (by|file)|do not edit"
)
_DATABASE = re.compile(
    r"(?i)\.(\w?db|csv|tsv|dat|model)(\.txt)?$|(?<![a-z])(tuning|tuned|database|logic)(?![a-z])"
)
_LARGEST_WRITTEN_DATA = 100_000  # in bytes. A program wrote any data file that is larger.
_MOST_MENTIONS_IN_DATA = 50
_COMMENT_LINE = re.compile(r"\s*(//|#(?!\s*(if|el|define))|/?\*|;|(?i:rem)\s)")
_WOULD_BREAK = manual("a copy would break the file's syntax")


class Finding(NamedTuple):
    """One place in one file."""

    line: int  # from 1
    text: str  # that line, without the white space around it
    outcome: Outcome
    digest: str = ""  # of the line and its neighbours, which finds the place again in a later run
    is_indirect: bool = False  # it doesn't name the sibling, as with a wildcard that covers it
    is_whole_file: bool = False


def find_in_file(path: str, data: bytes, arch: Target, sibling: Target) -> list[Finding]:
    text = Text(path, data, arch, sibling)
    if whole_file := _whole_file_outcome(path, text):
        first = next(_mentions(text), None)
        return [_file_finding(text, first[0], whole_file)] if first else []
    findings = _named_places(text)
    if _breaks_syntax(text, findings):
        findings = [
            one._replace(outcome=_WOULD_BREAK) if _breaks_syntax(text, [one]) else one for one in findings
        ]
    lines = {finding.line for finding in findings}
    groups = {finding.line: finding for finding in _groups(text) if finding.line not in lines}
    return sorted([*findings, *groups.values()], key=lambda finding: finding.line)


def _breaks_syntax(text: Text, findings: list[Finding]) -> bool:
    """Checks the edits, since the forms know no grammar."""
    insertions = [insertion for finding in findings for insertion in finding.outcome.insertions]
    if not all(is_balanced(insertion.text) for insertion in insertions):
        return True
    if not insertions or text.language not in (PYTHON, JSON):
        return False
    from patchq.merge.syntax import breaks_syntax

    data = text.source.data
    return breaks_syntax(text.source.path, with_insertions(data, insertions), data, data)


def _named_places(text: Text) -> list[Finding]:
    findings: dict[tuple[int, PlaceAction], Finding] = {}
    handled: list[Span] = []
    own_names = set()
    for mention in _mentions(text):
        if any(start <= mention[0] < end for start, end in handled):
            continue
        outcome = _outcome(text, mention)
        if outcome.action is PlaceAction.MANUAL and (name := text.own_name(mention)):
            if name in own_names:  # such a name may be used hundreds of times
                continue
            own_names.add(name)
        handled.append(outcome.span)
        finding = _finding(text, mention[0], outcome)
        if earlier := findings.get((finding.line, outcome.action)):  # a line is reported once
            insertions = (*earlier.outcome.insertions, *outcome.insertions)
            finding = earlier._replace(outcome=earlier.outcome._replace(insertions=insertions))
        findings[finding.line, outcome.action] = finding
    return list(findings.values())


def with_insertions(data: bytes, insertions: Iterable[Insertion]) -> bytes:
    parts, done = [], 0
    for offset, added in sorted(dict.fromkeys(insertions), key=lambda insertion: insertion.offset):
        parts += [data[done:offset], added.encode("latin1")]
        done = offset
    return b"".join([*parts, data[done:]])


def _whole_file_outcome(path: str, text: Text) -> Outcome | None:
    """Recognises a file that is named once, and never edited."""
    if _CHANGELOG.search(path) and text.language in (PROSE, OTHER):
        return Outcome(PlaceAction.SKIPPED, "a changelog")
    if text.language is PROSE or _DOCUMENTATION.search(path):
        return Outcome(PlaceAction.SKIPPED, "documentation")
    if path.endswith((".patch", ".diff")):
        reason = "a patch file"
    elif _is_database(path, text):
        reason = "a tuning database or other data, which must be measured on the new target"
    elif _is_generated(path, text):
        reason = "a generated file, which must be generated again"
    else:
        return None
    return COVERED if any(found["prefix"] for found in text.arch.find_all(text.whole)) else manual(reason)


def _is_database(path: str, text: Text) -> bool:
    if text.language not in (CONFIG, JSON, OTHER) or basename(path).startswith("Jenkinsfile"):
        return False
    if _DATABASE.search(path) or len(text.whole) > _LARGEST_WRITTEN_DATA:
        return True
    return len(list(text.sibling.find_all(text.whole))) > _MOST_MENTIONS_IN_DATA


def _is_generated(path: str, text: Text) -> bool:
    is_template = path.endswith(".in")  # its header speaks of the file that is made from it
    head = text.whole[:3000].split("\n")[:30]
    return not is_template and any(_GENERATED.search(line) and _COMMENT_LINE.match(line) for line in head)


def _mentions(text: Text) -> Iterator[Span]:
    for found in text.sibling.find_all(text.whole):
        if found["prefix"] or _number_is_target(text, found.span()):
            yield found.span()


def _number_is_target(text: Text, span: Span) -> bool:
    """Tells the target (11, 0, 0) or 0x1100 from any other version or constant, by what stands near it."""
    whole, vendor = text.whole, text.vendor
    line_start = whole.rfind("\n", 0, span[0]) + 1
    before = re.sub(r"(?<=[a-z])(?=[A-Z])", "_", whole[max(line_start, span[0] - 300) : span[0]])
    is_constant = re.match(r"\s*#\s*define\b", before) and not text.sibling.name.search(before)
    if is_constant:
        return False
    if re.search(rf"(?i)(?<![a-z])({vendor.number_hints})(e?s|itectures?)?(?![a-z])", before):
        return True
    near = re.findall(vendor.any_number, whole[max(span[0] - 120, 0) : span[1] + 120], re.IGNORECASE)
    others = {number for number in near if not text.sibling.spellings.fullmatch(number)}
    known = {text.arch, *vendor.targets_in(" ".join(KNOWN_TARGETS))}
    targets = [number for number in others if vendor.targets_in(number) & known]
    return len(targets) * 2 > len(others)


def _outcome(text: Text, mention: Span) -> Outcome:
    if _is_comment(text, mention[0]):
        return Outcome(PlaceAction.SKIPPED, "a comment")
    outcome = next(filter(None, (form(text, mention) for form in FORMS)), None)
    if outcome and outcome.insertions:
        if has_later_branch(text, mention):
            return COVERED
        if _is_file_name(text, mention):
            return manual("names a file of the sibling's", outcome.span)
        return outcome
    if outcome == COVERED or _has_counterpart(text, mention):
        return COVERED._replace(span=outcome.span) if outcome else COVERED
    return outcome or manual(_describe(text, mention))


def _is_file_name(text: Text, mention: Span) -> bool:
    if text.language in (C, PYTHON) and text.bare[mention[0]] != " ":  # as in gfx1151.handle
        return False
    return re.match(r"[\w-]*\.[a-zA-Z]", text.code[mention[1] : mention[1] + 80]) is not None


def _is_comment(text: Text, offset: int) -> bool:
    if text.code[offset] == " ":
        return True
    if text.language is OTHER:  # the lexer may not know this language
        return _COMMENT_LINE.match(text.lines[text.line_at(offset)]) is not None
    if text.language is not PYTHON:
        return False
    start = next((aside.start for aside in text.source.asides if aside.start < offset < aside.end), None)
    if start is None or not text.whole.startswith(('"""', "'''"), start):
        return False
    above = text.code[:start].rstrip()
    return not above or (above.endswith(":") and "\n" in text.code[len(above) : start])  # a docstring


def _has_counterpart(text: Text, mention: Span) -> bool:
    """Says whether the new target is in this line, or in another that begins alike and is closest to it."""
    line = text.line_at(mention[0])
    if text.arch.is_covered_by(text.sibling.spellings.sub("", text.lines[line])):
        return True

    def lines_like_this(target: Target) -> list[int]:
        starts = text.offsets_of(target)
        return sorted({text.line_at(start) for start in starts if _line_up_to(text, start) == wanted})

    wanted = _line_up_to(text, mention[0])
    theirs = lines_like_this(text.arch)
    ours = lines_like_this(text.sibling) if theirs else []
    if theirs and len(theirs) >= len(ours):
        return True
    return any(min(ours, key=lambda own: abs(own - other)) == line for other in theirs)


def _line_up_to(text: Text, offset: int) -> str:
    start = max(text.line_span(offset)[0], offset - 200)
    return re.sub(r"[\d\s}]|\belse\b|\bel(?:se)?(?=if)", "", text.code[start:offset])


def _describe(text: Text, mention: Span) -> str:
    if name := text.own_name(mention):
        return f"the name {name}, here and further down"
    line = text.lines[text.line_at(mention[0])]
    if re.search(r"\b(if|ifn?def|elif|elseif|case|when)\b", line):
        return "a block of code for the sibling"
    if re.match(r"""\w*["']?[\s=:,]+(\d|["']\w)""", text.code[mention[1] : text.line_span(mention[0])[1]]):
        return "a value of the sibling's own, which only the vendor knows"
    return "names the sibling outside any list, chain or table"


def _groups(text: Text) -> Iterator[Finding]:
    """Finds the wildcards, prefix tests and regular expressions that cover the sibling.

    A name such as IS_GFX11 is the project's own group, and what counts is the list that defines it.
    """
    for group in text.sibling.groups_in(text.whole):
        start, end = group.span()
        before, after = text.whole[start - 1 : start], text.whole[end : end + 1]
        is_prefix = group["number"].isdecimal() and not group["suffix"]
        if is_prefix and not (before in "\"'^|(" and after in "\"'|"):
            continue
        is_in_name = re.match(r"[\w:]", before) or re.match(r"\w", after) or group[0].isupper()
        if is_in_name:
            continue
        if text.arch.is_covered_by(group[0]):
            outcome = COVERED
        elif _is_comment(text, start):
            continue
        elif COVERED in (form(text, (start, end)) for form in (chain_term, list_item)) or _has_counterpart(
            text, (start, end)
        ):
            outcome = COVERED
        else:
            outcome = manual(f"{group[0]} covers the sibling, and not the new target")
        yield _finding(text, start, outcome)._replace(is_indirect=True)


def _finding(text: Text, offset: int, outcome: Outcome) -> Finding:
    finding = _file_finding(text, offset, outcome)
    digest = "" if outcome.action is PlaceAction.SKIPPED else _digest(text, finding.line - 1)
    return finding._replace(digest=digest, is_whole_file=False)


def _file_finding(text: Text, offset: int, outcome: Outcome) -> Finding:
    """It lexes nothing, since the file may be a large database."""
    start, end = text.whole.rfind("\n", 0, offset) + 1, text.whole.find("\n", offset)
    line = text.source.data[start : end if end >= 0 else None].decode("utf8", "replace").strip()
    return Finding(text.whole.count("\n", 0, start) + 1, line, outcome, is_whole_file=True)


def _digest(text: Text, line: int) -> str:
    """Hashes a line with the lines above and below it, leaving out whatever was added for the new target.

    A change by upstream that makes the edit conflict is in one of those lines, so it changes the digest.
    """
    lines = text.whole.split("\n")

    def neighbour(numbers: range) -> str:
        for other in (lines[number] for number in numbers):
            if text.sibling.spellings.search(other):  # it may have got an edit, which repeats its words
                bare = text.sibling.spellings.sub("", text.arch.spellings.sub("", other))
                return " ".join(sorted(set(re.findall(r"\w+", bare))))
            if not text.arch.spellings.search(other):
                return other
        return ""

    around = neighbour(range(line - 1, -1, -1)), lines[line], neighbour(range(line + 1, len(lines)))
    return hashlib.sha256(ascii((text.source.path, around)).encode()).hexdigest()[:8]

"""A `case` label, and a row of a table.

A row is a line with the lines indented under it. It is copied only if it has a twin: another target's row
that is the same but for the target. A value that no twin shares, such as an ELF number, is the sibling's own.
"""

import re
from typing import NamedTuple

from patchq.code.languages import C
from patchq.model.spelling import Target, respell, without_features
from patchq.targets.text import (
    COVERED,
    FIXED_SIZE,
    Insertion,
    Outcome,
    Span,
    Text,
    edited,
    is_balanced,
    manual,
)

_LONGEST_ROW = 8  # in lines. Anything longer is a block of code.
_MOST_ROWS = 100  # how many rows of a table are read on each side
_LABEL = re.compile(r"\bcase\s+(?:[^:;\n]|::)+?(?<!:):(?!:)")
_ANY_LABEL = re.compile(rf"{_LABEL.pattern}|\bdefault\s*:")
_CONDITIONAL = re.compile(r"\s*#\s*(?:if|el|endif)")
_CLOSER = re.compile(r"\s*[)\]}]+[,;]?")
_ROW_END = re.compile(r",?\s*\\?$")

Lines = range


class _Row(NamedTuple):
    lines: Lines
    code: str


def case_label(text: Text, mention: Span) -> Outcome | None:
    """Adds a label beside the sibling's, unless the code under that is about the sibling alone."""
    line_start, line_end = text.line_span(mention[0])
    labels = _LABEL.finditer(text.code, line_start, line_end)
    label = next((one for one in labels if one.start() < mention[0] < one.end()), None)
    switch = text.brackets_around(label.span()) if label and text.language is C else None
    if not label or not switch:
        return None
    all_labels = list(_ANY_LABEL.finditer(text.code, *switch))
    if any(text.arch.spellings.search(one[0]) for one in all_labels):
        return COVERED
    body_end = min((one.start() for one in all_labels if one.start() >= label.end()), default=switch[1])
    body = text.code[label.end() : body_end]
    is_shared = not body.strip() or text.code[switch[0] : label.start()].rstrip().endswith(":")
    if not is_shared and (text.sibling.loose_spellings.search(body) or re.search(r'"|\b\d', body)):
        return None
    copy, indent = text.for_arch(label[0]), text.code[line_start : label.start()]
    if indent.strip():
        insertion = text.beside(label.span(), [copy], " ")
    else:
        continuation = " \\" if text.lines[text.line_at(line_start)].endswith("\\") else ""
        insertion = text.beside(label.span(), [copy], f"{continuation}\n{indent}")
    return edited("a case label", insertion, span=label.span())


def table_row(text: Text, mention: Span) -> Outcome | None:
    """Copies the row that holds the mention. That is its own line, or else one that it is indented under."""
    line = text.line_at(mention[0])
    head: int | None = line
    found = None
    while head is not None and line - head < _LONGEST_ROW:
        row = _row_at(text, head)
        if line in row.lines and len(row.lines) <= _LONGEST_ROW and (outcome := _copy_in_table(text, row)):
            if outcome.insertions or outcome == COVERED:
                return outcome
            found = found or outcome
        head = _parent(text, head)
    return found


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _parent(text: Text, line: int) -> int | None:
    for above in range(line - 1, max(line - _LONGEST_ROW, -1), -1):
        code = text.lines[above]
        if text.language is C and _CONDITIONAL.match(code):
            return above
        if code.strip() not in ("", "{") and _depth(code) < _depth(text.lines[line]):
            return above
    return None


def _open_brackets(text: Text, lines: Lines) -> int:
    bare = text.bare[text.source.offset(lines.start) : text.source.offset(lines.stop)]
    return sum(map(bare.count, "([{")) - sum(map(bare.count, ")]}"))


def _row_at(text: Text, head: int) -> _Row:
    lines, end = text.lines, head + 1
    is_directive = text.language is C and _CONDITIONAL.match(lines[head])
    for number in range(head + 1, len(lines)):
        line = lines[number]
        if not line:
            continue
        if is_directive:
            belongs = not _CONDITIONAL.match(line)
        elif _CLOSER.fullmatch(line):
            belongs = _open_brackets(text, range(head, number)) > 0
        else:
            belongs = _depth(line) > _depth(lines[head]) or line.strip() == "{"
        if not belongs:
            break
        end = number + 1
    return _Row(range(head, end), "\n".join(filter(None, lines[head:end])))


def _table(text: Text, row: _Row) -> list[_Row]:
    """Returns `row` with the rows before and after it that name a target."""
    head = text.lines[row.lines.start]
    is_directive = text.language is C and bool(_CONDITIONAL.match(head))

    def neighbours(numbers: range) -> list[_Row]:
        found: list[_Row] = []
        for number in numbers:
            line = text.lines[number]
            is_conditional = text.language is C and bool(_CONDITIONAL.match(line))
            if not line or (is_directive and not is_conditional):
                continue
            if is_conditional != is_directive or _depth(line) < _depth(head) or len(found) == _MOST_ROWS:
                break
            if _depth(line) == _depth(head) and line.strip() != "{" and not _CLOSER.fullmatch(line):
                other = _row_at(text, number)
                if not text.vendor.targets_in(other.code):
                    break
                found.append(other)
        return found

    above = neighbours(range(row.lines.start - 1, -1, -1))
    return [*reversed(above), row, *neighbours(range(row.lines.stop, len(text.lines)))]


def _copy_in_table(text: Text, row: _Row) -> Outcome | None:
    table = _table(text, row)
    others = [one for one in table if not text.sibling.spellings.search(one.code)]
    if not others or text.other_targets(row.code):
        return None
    if any(text.arch.spellings.search(one.code) and _start(text, one) == _start(text, row) for one in others):
        return COVERED
    # The sibling may have several rows together, one for each setting of a feature.
    own = [row]
    for one in table[table.index(row) + 1 :]:
        if one in others or text.other_targets(one.code) or _start(text, one) != _start(text, row):
            break
        own.append(one)
    span = text.source.offset(row.lines.start), text.source.offset(own[-1].lines.stop)
    if not all(_can_stand_twice(text, one) for one in own):
        return None
    if _depends_on_features(text, own):
        return manual("a row about a feature that the two targets don't share", span)
    copies = [_copy(text, one, others) for one in own]
    if None in copies:
        return manual("a row with a value of the sibling's own, which only the vendor knows", span)
    if text.has_fixed_size((span[0], span[1] - 1)):
        return FIXED_SIZE
    return edited("a row of a table", *_below(text, table, own[-1], list(filter(None, copies))), span=span)


def _depends_on_features(text: Text, own: list[_Row]) -> bool:
    """Says whether the sibling's rows can't be right for the new target, as with `has_xnack = true`."""
    differing = text.arch.features ^ text.sibling.features
    code = "".join(row.code for row in own).lower()
    has_row_for_each_setting = len(own) > 1 and without_features(code) != code
    return any(has_row_for_each_setting or name in without_features(code) for name in differing)


def _start(text: Text, row: _Row) -> str:
    """Returns a row's text up to its target, without the numbers. It tells the rows of two tables apart."""
    return re.sub(r"[\d\s]|\belse\b|\bel(?=if)|}", "", re.split(text.vendor.any_target, row.code)[0])


def _can_stand_twice(text: Text, row: _Row) -> bool:
    opens_section = text.language is C and re.match(r"\s*#\s*(?:if|else|endif)", row.code)
    return len(row.lines) <= _LONGEST_ROW and not opens_section and _open_brackets(text, row.lines) == 0


def _copy(text: Text, row: _Row, others: list[_Row]) -> str | None:
    """Returns the new target's row, or None if the sibling's has no twin."""

    def words(code: str) -> str:
        return re.sub(r"(?i)\s|\b(?:true|false)\b", "", without_features(_ROW_END.sub("", code)))

    def is_twin(own: str, other: str, target: Target) -> bool:
        return words(respell(own, text.sibling, target, loosely=True)) == words(other)

    def with_comments(one: _Row) -> str:
        whole = text.whole[text.source.offset(one.lines.start) : text.source.offset(one.lines.stop)]
        return "\n".join(line.rstrip() for line in whole.rstrip().split("\n"))

    pairs = [(other, target) for other in others for target in text.other_targets(other.code)]
    if not any(is_twin(row.code, other.code, target) for other, target in pairs):
        return None
    # A comment may be a product's name, so it too needs a twin.
    keeps_comments = any(is_twin(with_comments(row), with_comments(other), target) for other, target in pairs)
    has_whole_comments = (
        is_balanced(with_comments(row)) and "/*" not in with_comments(row).rpartition("*/")[2]
    )
    original = with_comments(row) if keeps_comments and has_whole_comments else row.code
    copy = respell(original, text.sibling, text.arch, loosely=True)
    if text.sibling.loose_spellings.search(copy):  # as with 908, where gfx90a has no decimal number
        return None
    return "\n".join(map(_aligned, copy.split("\n"), original.split("\n")))


def _aligned(copy: str, original: str) -> str:
    """Keeps the columns where they are, when the new name is longer or shorter."""
    cells = re.split(r"(?<=\S) {2,}", copy)
    columns = [gap.end() for gap in re.finditer(r"(?<=\S) {2,}", original)]
    line = cells[0]
    for cell, column in zip(cells[1:], columns, strict=True):
        line = f"{line} ".ljust(column) + cell
    return line


def _below(text: Text, table: list[_Row], last: _Row, copies: list[str]) -> list[Insertion]:
    """Puts the copies under the row `last`. If that ended the table, it may need a comma now."""
    last_line = last.lines.stop - 1
    start = text.source.offset(last_line)
    insertions = []
    if last == table[-1] and not _row_end(last) and (row_end := _row_end(table[-2])):
        insertions.append(Insertion(start + len(text.lines[last_line]), row_end))
    added = "".join(f"\n{copy}" for copy in copies)
    return [*insertions, Insertion(text.line_span(start)[1], added.replace("\n", text.line_end(start)))]


def _row_end(row: _Row) -> str:
    found = _ROW_END.search(row.code)
    return found[0] if found else ""

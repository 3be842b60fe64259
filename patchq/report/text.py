"""Renders a document for a terminal, as lines of styled text."""

import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby

from patchq.report.document import (
    Block,
    Diff,
    Document,
    Heading,
    InTerminal,
    Line,
    Notice,
    Part,
    Progress,
    Row,
    ShellCommand,
    Table,
    printable,
)

StyledRow = list[tuple[str, str]]  # pieces of text, each with a style that rich knows

_RICH_STYLES = {"code": "", "name": "bold", "commit": "yellow"}
_DIFF_STYLES = {"+": "green", "-": "red", "@": "cyan"}
_CELL_INDENT = 6


def render_text(document: Document, width: int | None = None) -> str:
    """Returns the text without colours. With a `width`, long lines are wrapped."""
    rows = styled_rows(document, width)
    return "".join("".join(text for text, _ in row).rstrip(" ") + "\n" for row in rows)


def styled_rows(document: Document, width: int | None) -> Iterator[StyledRow]:
    follows_text = False
    for line in _all_lines(document):
        if line.parts or follows_text:
            yield from _wrapped(line, width)
        follows_text = bool(line.parts)


def _all_lines(document: Document) -> Iterator[Line]:
    for block in document.for_terminal():
        yield from _lines(block)


def _lines(block: Block) -> Iterator[Line]:
    match block:
        case Line():
            yield block
        case Heading():
            yield Line(())
            yield Line(tuple(part._replace(style=part.style or "bold") for part in block.parts))
        case Notice():
            yield Line((Part("note: ", "bold red" if block.is_grave else "yellow"), *block.parts))
        case ShellCommand():
            if block.remark:
                yield Line((Part(block.remark),), indent=2)
            yield Line((Part(block.command, "bold"),), indent=4 if block.remark else 2, wraps=False)
        case Diff():
            for text in block.text.split("\n"):
                is_header = text.startswith(("--- ", "+++ ", "diff "))
                style = "bold" if is_header else _DIFF_STYLES.get(text[:1], "")
                part = Part(text.removesuffix("\r"), "" if block.is_source else style)
                yield Line((part,), block.indent, wraps=False)
        case Table():
            yield from _table_lines(block)
        case Progress():
            totals = ", ".join(f"{number} {state}" for state, number in block.totals.items())
            yield Line((Part(f"In all: {totals}."),))


def _table_lines(table: Table) -> Iterator[Line]:
    columns = sorted(table.columns, key=lambda column: column.order)
    first_line = [column.key for column in columns if column.in_terminal is InTerminal.FIRST_LINE]
    below = [column.key for column in columns if column.in_terminal is InTerminal.BELOW]
    shown = [row for row in table.rows if not row.group.is_routine]

    def parts(row: Row, key: str) -> list[Part]:
        return [part for line in _all_lines(row.cells[key]) for part in line.parts]

    def length(row: Row, key: str) -> int:
        return sum(len(part.shown) for part in parts(row, key))

    *padded, last = first_line
    widths = {key: max((length(row, key) for row in shown), default=0) for key in padded}

    def row_lines(rows: Sequence[Row]) -> Iterator[Line]:
        for row in rows:
            if table.as_cards:
                yield Line(())
            start = []
            for key, width in widths.items():
                start += [*parts(row, key), Part(" " * (width - length(row, key) + 2))]
            yield Line((*start, *parts(row, last)), indent=table.indent)
            for key in below:
                for line in _all_lines(row.cells[key]):
                    yield line._replace(indent=line.indent + _CELL_INDENT)

    yield from row_lines([row for row in shown if not row.group.in_terminal])
    for group, rows in table.grouped():
        if group.in_terminal and not group.is_routine:
            yield Line(())
            yield Line((Part(f"{group.heading} ({len(rows)}):", "bold"),))
            yield from row_lines(rows)


def _wrapped(line: Line, width: int | None) -> list[StyledRow]:
    """Breaks a line at spaces. Later rows line up under its last part, if that leaves enough room."""
    parts = [(printable(part.shown), _RICH_STYLES.get(part.style, part.style)) for part in line.parts]
    text = "".join(piece for piece, _ in parts)
    margin = " " * line.indent
    if width is None or not line.wraps or line.indent + len(text) <= width:
        return [[(margin, ""), *parts]]
    last_part_at = line.indent + len(text) - len(parts[-1][0])
    wrapper = textwrap.TextWrapper(
        width,
        initial_indent=margin,
        subsequent_indent=" " * (last_part_at if last_part_at < width // 3 else line.indent + 2),
        expand_tabs=False,
        replace_whitespace=False,
        break_long_words=False,
        break_on_hyphens=False,
    )
    style_of_letter = [style for piece, style in parts for _ in piece]
    rows, position = [], 0
    for row in wrapper.wrap(text):
        words = row.lstrip(" ")
        position = text.index(words, position)
        runs = groupby(zip(words, style_of_letter[position:], strict=False), key=lambda pair: pair[1])
        padding = (" " * (len(row) - len(words)), "")
        rows.append([padding, *(("".join(letter for letter, _ in run), style) for style, run in runs)])
        position += len(words)
    return rows

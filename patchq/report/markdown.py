"""Renders a document as Markdown that fits in a pull request comment.

Text that other people wrote must stay text: it may not become markup, a mention or a link.
"""

import html
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from patchq.report.document import (
    Block,
    Column,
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
    count,
    printable,
    safe_url,
)

# GitHub allows 65,536 characters. A text has at least as many bytes as characters, so bytes are counted.
_BUDGET = 64_500
_SMALLEST_FOLD = 1_200
_LONGEST_TEXT = 2_000
# Any other word may be markup, a mention, an issue's number, an emoji or a link.
_PLAIN_WORD = re.compile(r"(?!.*(www\.|gh-\d))(?:[^\W_]|[-.,;()'\"/%])*:?", re.IGNORECASE)
_QUOTED_CODE_OR_WORD = re.compile(r"(?<!\S)`([^`]+)`(?=[.,]?(?:\s|$))[.,]?|\S+")
_CHART_SQUARES = ("🟧", "🟦", "🟩")
_LONGEST_BAR = 16


class _Markdown(NamedTuple):
    """Markdown that is either kept whole or cut whole."""

    text: str
    is_urgent: bool = True


class _Fold(NamedTuple):
    """A diff that opens on a click, and that can be cut short."""

    name: str
    diff: Diff


def render_markdown(document: Document) -> str:
    items = [item for block in document.for_pages() for item in _items(block)]
    kept, is_cut = _fit(items)
    text = "\n".join(kept).rstrip("\n") + "\n"
    if is_cut:
        text += f"\n*This was cut to fit a comment. `{document.full_report}` shows all of it.*\n"
    return text


def _items(block: Block) -> Iterator[_Markdown | _Fold]:
    match block:
        case Line():
            yield _Markdown(f"{_inline(block.parts)}\n")
        case Heading():
            yield _Markdown(f"{'#' * (block.level + 1)} {_inline(block.parts)}\n")
        case Notice():
            yield _Markdown(f"> {_notice(block)}\n")
        case ShellCommand():
            fence = _fence(block.command, 3)
            yield _Markdown(
                f"{_prose(block.remark)}\n\n{fence}sh\n{printable(block.command)}\n{fence}\n".lstrip()
            )
        case Diff():
            yield _Fold("", block)
        case Table():
            yield from _table(block)
        case Progress():
            yield from _progress(block)


def _notice(notice: Notice) -> str:
    return f"{'⚠️' if notice.is_grave else '**Note:**'} {_inline(notice.parts)}"


def _table(table: Table) -> Iterator[_Markdown | _Fold]:
    for group, rows in table.grouped():
        if group.is_routine:
            continue
        columns = table.page_columns(rows)
        heading = f"#### {group.heading}\n\n" if group.heading else ""
        if group.as_cards:
            yield _Markdown(heading.removesuffix("\n"), group.is_urgent)
            for row in rows:
                yield from (_Markdown(line, group.is_urgent) for line in _card(row, columns))
                yield from _folds(row, columns)
            continue
        cells = [[_cell(row.cells[column.key]) for column in columns] for row in rows]
        lines = _grid([column.heading or "" for column in columns], cells)
        lines[0] = heading + lines[0]
        yield from (_Markdown(line, group.is_urgent) for line in lines)
        for row in rows:
            yield from _folds(row, columns)


def _card(row: Row, columns: Sequence[Column]) -> list[str]:
    """Returns a row as a heading, its small print, a list of its other lines, and a blank line."""
    title, small_print, items = [], [], []
    for column in columns:
        cell = row.cells[column.key]
        if column.in_terminal is InTerminal.FIRST_LINE:
            title.append(_cell(cell))
        elif column.small_print is not None and cell.blocks:
            small_print.append(f"{column.small_print} {_cell(cell)}".strip())
        else:
            lines = (block for block in cell.for_pages() if isinstance(block, Line))
            items += [f"{'  ' if line.indent else ''}- {_inline(line.parts)}" for line in lines]
    return [f"##### {' '.join(title)}\n\n{' · '.join(small_print)}\n", *items, ""]


def _folds(row: Row, columns: Sequence[Column]) -> Iterator[_Fold]:
    lines = (block for block in row.cells["name"].for_pages() if isinstance(block, Line))
    name = "".join(part.text for line in lines for part in line.parts)
    blocks = (block for column in columns for block in row.cells[column.key].for_pages())
    return (_Fold(name, block) for block in blocks if isinstance(block, Diff))


def _cell(cell: Document) -> str:
    """Joins a cell's lines. Its diffs don't fit in a table, and come after it."""
    lines = []
    for block in cell.for_pages():
        if isinstance(block, Line):
            lines.append(_inline(block.parts))
        elif isinstance(block, Notice):
            lines.append(_notice(block))
    return " · ".join(lines)


def _grid(headings: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    """Returns a table's head, then each of its rows, then the blank line that ends it."""

    def line(cells: Sequence[str]) -> str:
        return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"

    return [f"{line(headings)}\n{line(['---'] * len(headings))}", *map(line, rows), ""]


def _progress(chart: Progress) -> Iterator[_Markdown]:
    legend = zip(_CHART_SQUARES, chart.totals.items(), strict=True)
    yield _Markdown(" · ".join(f"{square} {number} {state}" for square, (state, number) in legend) + "\n")
    longest = max([1, *(sum(series.counts) for series in chart.series if series.counts)])
    scale = min(1.0, _LONGEST_BAR / longest)
    rows = []
    for series in chart.series:
        names = [_code(series.project), _code(series.version)]
        if series.counts is None:
            rows.append([*names, "", "", "", "", "not judged"])
            continue
        squares = zip(_CHART_SQUARES, series.counts, strict=True)
        bar = "".join(square * max(round(number * scale), 1) for square, number in squares if number)
        rows.append([*names, *map(str, series.counts), str(series.need_work), bar])
    headings = ("Project", "Version", "Carried", "Submitted", "Landed", "Need work", "Chart")
    yield from map(_Markdown, _grid(headings, rows))


def _inline(parts: Sequence[Part]) -> str:
    text = ""
    # Neighbouring plain parts are escaped together, because a risky word could span two of them.
    for is_plain, group in groupby(parts, key=lambda part: not (part.is_code or safe_url(part.url))):
        run = list(group)
        pieces = [_prose("".join(part.text for part in run))] if is_plain else map(_code_or_link, run)
        for piece in pieces:
            if text.endswith("`") and piece.startswith("`"):
                text += " "  # or the two code spans would run into each other
            text += piece
    return text.strip()


def _code_or_link(part: Part) -> str:
    label = _code(part.shown) if part.is_code else _prose(part.text)
    target = safe_url(part.url)
    return f"[{label}]({target})" if target else label


def _short(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…")


def _fence(text: str, shortest: int) -> str:
    """Returns a run of backticks that is longer than any in the text."""
    return "`" * max([shortest, *(len(run) + 1 for run in re.findall("`+", text))])


def _code(text: str) -> str:
    text = _short(text).strip()
    fence, padding = _fence(text, 1), " " if "`" in text else ""
    return f"{fence}{padding}{text}{padding}{fence}" if text else ""


def _prose(text: str) -> str:
    """Turns each risky word into code, and leaves the rest readable. A backslash wouldn't stop a mention."""

    def escape(found: re.Match[str]) -> str:
        if found[1]:
            return _code(found[1]) + found[0].rpartition("`")[2]
        if _PLAIN_WORD.fullmatch(found[0]):
            return found[0]
        word = found[0].rstrip(".,;:") or found[0]
        return _code(word) + found[0][len(word) :]

    return _QUOTED_CODE_OR_WORD.sub(escape, _short(re.sub(r"\s+", " ", text)))


def _size(text: str) -> int:
    return len(text.encode("utf8", "backslashreplace")) + 1


def _fit(items: Sequence[_Markdown | _Fold]) -> tuple[list[str], bool]:
    """Returns the Markdown that fits in the budget, and whether anything was cut.

    Urgent text gets room first, and then other text. The folds share what is left.
    """
    room = _BUDGET
    kept: dict[int, str] = {}
    texts = [(place, item) for place, item in enumerate(items) if isinstance(item, _Markdown)]
    for place, item in sorted(texts, key=lambda pair: not pair[1].is_urgent):
        room -= _size(item.text)
        if room >= 0 or not item.text:  # a table that was cut still needs its blank line
            kept[place] = item.text
    folds = {place: item for place, item in enumerate(items) if isinstance(item, _Fold)}
    whole = {place: _fold(fold, 2 * _BUDGET) for place, fold in folds.items()}
    # The small folds go first, so that the room which they don't need goes to the large ones.
    for done, place in enumerate(sorted(folds, key=lambda place: _size(whole[place]))):
        share = min(room, max(room // (len(folds) - done), _SMALLEST_FOLD))
        if _size(whole[place]) <= share:
            kept[place] = whole[place]
        elif share >= _SMALLEST_FOLD:
            kept[place] = _fold(folds[place], share)
        else:
            continue
        room -= _size(kept[place])
    is_cut = len(kept) < len(items) or any(kept[place] != whole[place] for place in folds)
    return [kept[place] for place in sorted(kept)], is_cut


def _fold(fold: _Fold, room: int) -> str:
    label = f"{fold.name[:200]}: {fold.diff.title[:200]}" if fold.name else fold.diff.title[:200]
    lines = [_short(line.removesuffix("\r")) for line in fold.diff.text.split("\n")]
    fence = _fence("\n".join(lines), 3)
    language = "" if fold.diff.is_source else "diff"
    opening = f"<details><summary><code>{html.escape(printable(label))}</code></summary>\n\n{fence}{language}"
    room -= _size(opening) + _size(fence) + 100  # 100 is for the remark about a cut, and the closing tag
    shown = []
    for line in lines:
        room -= _size(line)
        if room < 0:
            break
        shown.append(line)
    ending = [f"{fence}\n"]
    if len(shown) < len(lines):
        ending.append(f"*Cut short: {count(len(lines) - len(shown), 'more line')}.*\n")
    return "\n".join([opening, *shown, *ending, "</details>\n"])

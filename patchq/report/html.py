"""Renders a document as one HTML page, which has no script and loads nothing."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import accumulate, groupby

from patchq.report.document import (
    PROGRESS_STATES,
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
    SeriesProgress,
    ShellCommand,
    Table,
    count,
    safe_url,
)
from patchq.report.side_by_side import side_by_side
from patchq.report.tags import Child, Html, tag

_LONGEST_OPEN_DIFF = 400  # in lines; a longer diff starts folded
_TAGS = {"bold": "strong", "dim": "span.muted"}


def render_html(document: Document) -> str:
    titles = (block for block in document.blocks if isinstance(block, Heading))
    title = next(("".join(part.shown for part in heading.parts) for heading in titles), "patchq")
    style = (files("patchq") / "templates" / "page.css").read_text(encoding="utf8")
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    policy = f"default-src 'none'; style-src 'sha256-{digest}'; base-uri 'none'; form-action 'none'"
    return "\n".join(
        [
            '<!doctype html>\n<html lang="en">\n<head>\n<meta charset="utf-8">',
            f'<meta http-equiv="Content-Security-Policy" content="{policy}">',
            '<meta name="viewport" content="width=device-width, initial-scale=1">',
            '<meta name="color-scheme" content="light dark">',
            tag("title", title),
            f"<style>{style}</style>\n</head>\n<body>",
            tag("main", map(_block, document.for_pages())),
            "</body>\n</html>\n",
        ]
    )


def _block(block: Block) -> Child:
    match block:
        case Line():
            return tag("p.indented" if block.indent else "p", _inline(block.parts))
        case Heading():
            return tag(f"h{block.level}", _inline(block.parts), id=block.anchor)
        case Notice():
            return tag("p.note.grave" if block.is_grave else "p.note", _inline(block.parts))
        case ShellCommand():
            return [tag("p", block.remark) if block.remark else None, tag("pre", block.command)]
        case Diff():
            return _diff(block)
        case Table():
            return _table(block)
        case Progress():
            return _progress(block)


def _inline(parts: Sequence[Part]) -> Iterator[str]:
    for part in parts:
        text = part.shown
        if part.is_badge:
            text = tag(f"span.badge.{part.style}", text)
        elif part.is_code:
            text = tag("code", text)
        elif part.style in _TAGS:
            text = tag(_TAGS[part.style], text)
        if part.url and part.url.startswith("#"):
            text = tag("a", text, href=part.url)
        elif target := safe_url(part.url):
            text = tag("a", text, href=target, rel="noopener noreferrer")
        yield text


def _diff(diff: Diff) -> Html:
    lines = diff.text.split("\n")
    body: Child = side_by_side(f"{diff.text}\n") or tag("pre", (tag("div", line) for line in lines))
    is_open = len(lines) <= _LONGEST_OPEN_DIFF and diff.only is None
    return tag("details", tag("summary", diff.title), body, open="" if is_open else None)


def _table(table: Table) -> Iterator[Child]:
    for group, rows in table.grouped():
        columns = table.page_columns(rows)
        body = [_card(row, columns) for row in rows] if table.as_cards else [_grid(rows, columns)]
        if group.is_routine:
            yield tag("details", tag("summary", f"{group.heading} ({len(rows)})"), body)
        else:
            yield [tag("h3", group.heading) if group.heading else None, body]


def _grid(rows: Sequence[Row], columns: Sequence[Column]) -> Html:
    body = []
    for row in rows:
        cells, diffs = [], []
        for column in columns:
            blocks = row.cells[column.key].for_pages()
            diffs += [block for block in blocks if isinstance(block, Diff)]
            cells.append(
                tag(f"td.{column.key}", (_block(one) for one in blocks if not isinstance(one, Diff)))
            )
        body.append(tag("tr", cells, id=row.anchor))
        if diffs:  # they need the table's whole width
            body.append(tag("tr.diffs", tag("td", map(_diff, diffs), colspan=str(len(columns)))))
    head = tag("thead", tag("tr", (tag("th", column.heading) for column in columns)))
    return tag("div.card", tag("table.patches", head, tag("tbody", body)))


def _card(row: Row, columns: Sequence[Column]) -> Html:
    title: list[Child] = []
    body: list[Child] = []
    for column in columns:
        blocks = row.cells[column.key].for_pages()
        if column.in_terminal is InTerminal.FIRST_LINE:
            title += [tag("span", _inline(block.parts)) for block in blocks if isinstance(block, Line)]
        else:
            body += map(_block, blocks)
    return tag("article.card", tag("h3", title), body, id=row.anchor)


def _progress(chart: Progress) -> Child:
    tiles = (
        tag(f"div.card.tile.{state}", tag("strong", str(number)), state)
        for state, number in chart.totals.items()
    )
    # Each project names its versions in its own way, so versions can't be columns.
    projects = (
        tag("tr", tag("th", project, scope="row"), tag("td", tag("div.versions", map(_version, versions))))
        for project, versions in groupby(chart.series, key=lambda series: series.project)
    )
    return [
        tag("div.tiles", tiles),
        tag("h2", "Projects and versions"),
        tag("div.card", tag("table.overview", tag("tbody", projects))),
        tag("h2", "Carried, submitted and landed"),
        tag("div.card.chart", _bars(chart)),
    ]


def _version(series: SeriesProgress) -> Html:
    if series.counts is None:
        state = tag("span.badge.red", "not judged")
    elif series.need_work:
        state = tag("span.badge.red", f"{series.need_work} to resolve")
    else:
        state = tag("span.badge.green", "rebases cleanly" if series.size else "patch-free")
    size = tag("span.muted", count(series.size, "patch")) if series.counts else None
    anchor = f"#{series.project}@{series.version}"
    return tag("a.version", tag("strong", series.version), size, state, href=anchor)


def _bars(chart: Progress) -> Iterator[Html]:
    longest = max([1, *(sum(series.counts) for series in chart.series if series.counts)])
    for series in chart.series:
        if series.counts is None:
            continue
        pieces = list(zip(PROGRESS_STATES, series.counts, accumulate((0, *series.counts)), strict=False))
        words = ", ".join(f"{number} {state}" for state, number, _ in pieces)
        bars = (
            tag(f"rect.{state}", x=f"{start / longest:.2%}", width=f"{number / longest:.2%}", height="100%")
            for state, number, start in pieces
            if number
        )
        yield tag("span", f"{series.project}@{series.version}")
        yield tag("svg", bars, role="img", aria_label=words)
        yield tag("span.muted", words)

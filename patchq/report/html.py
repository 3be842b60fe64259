"""Renders a document as one HTML page, which has no script and loads nothing."""

import base64
import hashlib
from collections.abc import Iterator, Sequence
from importlib.resources import files
from itertools import accumulate, groupby, pairwise

from patchq.report.document import (
    PROGRESS_STATES,
    Block,
    Column,
    Comparison,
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
from patchq.report.side_by_side import one_column, side_by_side, source_lines
from patchq.report.tags import Child, Html, tag, with_breaks

_LONGEST_OPEN_DIFF = 400  # in lines; a longer diff starts folded
_LONGEST_OPEN_SOURCE = 8
_FEWEST_CONTENTS = 3
_TAGS = {"bold": "strong", "dim": "span.muted", "red": "span.red", "yellow": "span.yellow"}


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
            _page(_with_anchors(document.for_pages())),
            "</body>\n</html>\n",
        ]
    )


def _with_anchors(blocks: Sequence[Block]) -> list[Block]:
    """Gives every heading an anchor, so that the contents can link to it."""
    anchored = list(blocks)
    for place, block in enumerate(blocks):
        if isinstance(block, Heading) and not block.anchor:
            anchored[place] = block._replace(anchor=f"section-{place}")
    return anchored


def _page(blocks: Sequence[Block]) -> Html:
    """Lays out the top of the report, the contents, and the rest.

    The top ends where the second section starts. So a narrow window shows the overview before the contents.
    """
    sections = [
        place for place, block in enumerate(blocks) if isinstance(block, Heading) and block.level == 2
    ]
    links = list(_contents(blocks))
    if len(sections) < 2 or len(links) < _FEWEST_CONTENTS:
        return tag("main", _with_cards(blocks))
    return tag(
        "main.with-contents",
        tag("div", _with_cards(blocks[: sections[1]])),
        tag("nav", tag("div", tag("strong", "Contents"), tag("ul", links)), aria_label="Contents"),
        tag("div", _with_cards(blocks[sections[1] :])),
    )


def _contents(blocks: Sequence[Block]) -> Iterator[Html]:
    for block in blocks:
        if isinstance(block, Heading) and block.level in (2, 3) and not block.starts_card:
            name, at, version = block.parts[0].shown.partition("@")  # a line may break between the two
            link = tag("a", name, tag("span", at, version) if at else None, href=f"#{block.anchor}")
            yield tag(f"li.level-{block.level}", link)
        elif isinstance(block, Table):
            for group, rows in block.grouped():
                if group.anchor:
                    yield tag(
                        "li.level-3", tag("a", f"{group.heading} ({len(rows)})", href=f"#{group.anchor}")
                    )


def _with_cards(blocks: Sequence[Block]) -> Iterator[Child]:
    starts = [place for place, block in enumerate(blocks) if place == 0 or isinstance(block, Heading)]
    for start, end in pairwise([*starts, len(blocks)]):
        first, content = blocks[start], _blocks(blocks[start:end])
        yield tag("section.card", content) if isinstance(first, Heading) and first.starts_card else content


def _blocks(blocks: Sequence[Block]) -> list[Child]:
    shown: list[Child] = []
    for place, block in enumerate(blocks):
        before = blocks[place - 1] if place else None
        if isinstance(block, Diff) and block.follows_title and isinstance(before, Line):
            shown[-1] = _diff(block, title=before)
        else:
            shown.append(_block(block))
    return shown


def _block(block: Block) -> Child:
    match block:
        case Line() if block.comparisons:
            summary = tag("summary", _inline(block.parts))
            return tag("details.place", summary, map(_comparison, block.comparisons))
        case Line():
            return tag("p.indented" if block.indent else "p", _inline(block.parts))
        case Heading():
            return tag(f"h{block.level}", _inline(block.parts), id=block.anchor)
        case Notice():
            return tag("p.note.grave" if block.is_grave else "p.note", _inline(block.parts))
        case ShellCommand():
            return [tag("p", block.remark) if block.remark else None, tag("pre.command", block.command)]
        case Diff():
            return _diff(block)
        case Table():
            return _table(block)
        case Progress():
            return _progress(block)


def _inline(parts: Sequence[Part]) -> Iterator[Child]:
    follows_badge = False
    for part in parts:
        words = part.shown
        if follows_badge and words.startswith(": "):  # a badge's outline already sets it apart
            words = words.removeprefix(":")
        follows_badge = part.is_badge
        text: Child = with_breaks(words)
        if part.is_badge:
            text = tag(f"span.badge.{part.style}", text)
        elif part.is_code:
            text = tag(f"code.{part.style}", text)
        elif part.style in _TAGS:
            text = tag(_TAGS[part.style], text)
        if part.url and part.url.startswith("#"):
            text = tag("a", text, href=part.url)
        elif target := safe_url(part.url):
            text = tag("a", text, href=target, rel="noopener noreferrer")
        yield text


def _diff(diff: Diff, title: Line | None = None) -> Html:
    body: Child = source_lines(diff.text) if diff.is_source else side_by_side(f"{diff.text}\n")
    is_open = diff.text.count("\n") < (_LONGEST_OPEN_SOURCE if diff.is_source else _LONGEST_OPEN_DIFF)
    summary = tag("summary.line", _inline(title.parts)) if title else tag("summary", diff.title)
    return tag("details.code", summary, body or one_column(diff.text), open="" if is_open else None)


def _comparison(pair: Comparison) -> Html:
    return tag(
        "div.comparison",
        tag("figure", tag("figcaption", "The patch"), one_column(pair.hunk.removesuffix("\n"))),
        tag(
            "figure",
            tag("figcaption", with_breaks(pair.code_title)),
            source_lines(pair.code.removesuffix("\n")),
        ),
    )


def _table(table: Table) -> Iterator[Child]:
    for group, rows in table.grouped():
        columns = table.page_columns(rows)
        if table.as_cards or group.as_cards:
            body = [_card(row, columns) for row in rows]
        else:
            body = [_grid(rows, columns)]
        if group.is_routine:
            yield tag("details.routine", tag("summary", f"{group.heading} ({len(rows)})"), body)
        elif group.heading:
            yield [tag("h3", f"{group.heading} ({len(rows)})", id=group.anchor), body]
        else:
            yield body


def _grid(rows: Sequence[Row], columns: Sequence[Column]) -> Html:
    drawn = [column for column in columns if column.small_print is None]
    body = []
    for row in rows:
        cells, diffs = [], []
        for column in drawn:
            blocks = row.cells[column.key].for_pages()
            diffs += [block for block in blocks if isinstance(block, Diff)]
            lines = _blocks([one for one in blocks if not isinstance(one, Diff)])
            if column.key == "name":
                lines.append(_small_print(row, columns))
            cells.append(tag(f"td.{column.key}", lines))
        body.append(tag("tr", cells, id=row.anchor))
        if diffs:  # they need the table's whole width
            body.append(tag("tr.diffs", tag("td", map(_diff, diffs), colspan=str(len(drawn)))))
    head = tag("thead", tag("tr", (tag("th", column.heading) for column in drawn)))
    return tag("div.card", tag("table.patches", head, tag("tbody", body)))


def _card(row: Row, columns: Sequence[Column]) -> Html:
    title: list[Child] = []
    body: list[Child] = []
    for column in columns:
        if column.in_terminal is InTerminal.FIRST_LINE:
            title.append(tag("span", _text_of(row.cells[column.key])))
        elif column.small_print is None:
            body += _blocks(row.cells[column.key].for_pages())
    return tag("article.card", tag("h4", title), _small_print(row, columns), body, id=row.anchor)


def _small_print(row: Row, columns: Sequence[Column]) -> Html | None:
    facts = [
        tag("span", f"{column.small_print} ".lstrip(), _text_of(row.cells[column.key]), " ")
        for column in columns
        if column.small_print is not None and row.cells[column.key].blocks
    ]
    return tag("p.small-print", facts) if facts else None


def _text_of(cell: Document) -> Child:
    return [_inline(block.parts) for block in cell.for_pages() if isinstance(block, Line)]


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
        tag("div.card", tag("table.projects", tag("tbody", projects))),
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

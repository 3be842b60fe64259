"""A diff as HTML, in two columns or in one, with the changed words marked."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from io import StringIO
from itertools import chain, groupby, islice, pairwise, zip_longest
from typing import NamedTuple

from patchq.report.document import count
from patchq.report.tags import Child, Html, tag, with_breaks

_MOST_LINES = 5_000  # of one diff; a browser crawls on the tuning tables that some patches hold
_LONGEST_MARKED = 1_000
_LEAST_ALIKE = 0.4
_FILE_START = re.compile(r"^(?=diff --git )", re.MULTILINE)
_HUNK_START = re.compile(r"^(?=@@)", re.MULTILINE)
_TOKEN = re.compile(r"\w+|\s+|.")


class _Line(NamedTuple):
    sign: str
    text: str
    old: int | None = None
    new: int | None = None


def side_by_side(diff: str) -> list[Html]:
    shown, room = [], _MOST_LINES
    for file in _FILE_START.split(diff):
        header, *hunks = _HUNK_START.split(file)
        name, facts = _name_and_facts(header)
        if name and room > 0:
            lines = islice(chain.from_iterable(map(_lines, hunks)), max(room - header.count("\n"), 0))
            path = tag("div.path", name, (tag("span.muted", fact) for fact in facts))
            shown.append(tag("div.file", path, tag("div.diff", _rows(lines))))
        room -= file.count("\n")
    if shown and (remark := _remark_on_cut(-room)):
        shown.append(remark)
    return shown


def one_column(diff: str) -> Html:
    """Shows lines of a diff that has no file headers, such as a suggestion."""
    lines = [line.removesuffix("\r") for line in diff.split("\n")]
    shown = []
    for is_change, group in groupby(lines[:_MOST_LINES], key=lambda line: line.startswith(("+", "-"))):
        if is_change:
            shown += _changed_lines(list(group))
        else:
            shown += [
                tag("div.hunk" if line.startswith("@@") else "div", with_breaks(line)) for line in group
            ]
    return tag("pre.lines", shown, _remark_on_cut(len(lines) - _MOST_LINES))


def source_lines(text: str) -> Html:
    lines = [line.removesuffix("\r") for line in text.split("\n")]
    shown = (tag("div", with_breaks(line)) for line in lines[:_MOST_LINES])
    return tag("pre.lines", shown, _remark_on_cut(len(lines) - _MOST_LINES))


def _changed_lines(run: list[str]) -> list[Html]:
    """Marks the changed words, if each removed line has an added line to compare with."""
    old, new = ([line[1:] for line in run if line[0] == sign] for sign in "-+")
    if len(old) != len(new):
        return [tag("div.old" if line[0] == "-" else "div.new", with_breaks(line)) for line in run]
    pairs = list(map(_marked, old, new))
    removed = [tag("div.old", "-", _breakable(words)) for words, _ in pairs]
    return removed + [tag("div.new", "+", _breakable(words)) for _, words in pairs]


def _breakable(pieces: list[str]) -> Iterator[Child]:
    """A line may also break where a changed word starts or ends."""
    for piece in pieces:
        yield piece if isinstance(piece, Html) else with_breaks(piece)
        yield Html("<wbr>")


def _remark_on_cut(left_out: int) -> Html | None:
    if left_out <= 0:
        return None
    return tag("div.hunk", f"Cut short: {count(left_out, 'more line')}, which the text format shows.")


def _name_and_facts(header: str) -> tuple[str, list[str]]:
    name, facts = "", []
    for line in header.split("\n")[:-1]:
        if line.startswith("diff --git "):
            name = line.rpartition(" b/")[2].removeprefix("diff --git ")
        elif line.startswith(("--- a/", "+++ b/")):
            name = line[6:].rstrip("\t")
        elif not line.startswith(("--- ", "+++ ", "index ", "similarity ")):
            facts.append(line)
    return name, facts


def _lines(hunk: str) -> list[_Line]:
    """Parses a hunk. One that was made from the patches' text alone has no line numbers."""
    from unidiff.errors import UnidiffParseError
    from unidiff.patch import PatchSet

    heading, *body = hunk.split("\n")[:-1]
    try:
        parsed = PatchSet(StringIO(f"--- a\n+++ b\n{hunk}", newline="\n"))[0][0]
        lines = [
            _Line(one.line_type, one.value.removesuffix("\n"), one.source_line_no, one.target_line_no)
            for one in parsed
        ]
    except (UnidiffParseError, IndexError):
        lines = [_Line(line[:1], line[1:]) for line in body]
    return [_Line("@", heading), *lines]


def _rows(lines: Iterable[_Line]) -> Iterator[Html]:
    for is_change, group in groupby(lines, key=lambda line: line.sign in ("+", "-", "\\")):
        run = list(group)
        if not is_change:
            for line in run:
                text = line.text.removesuffix("\r")
                if line.sign == "@":
                    yield tag("div.hunk", text)
                else:
                    yield tag("div.row", _cell("same", line.old, text), _cell("same.twin", line.new, text))
            continue
        sides = ([line for line in run if line.sign == sign] for sign in "-+")
        yield tag("div.run", (_changed_row(left, right) for left, right in zip_longest(*sides)))
        for before, line in pairwise(run):
            if line.sign == "\\":
                yield tag(
                    "div.hunk", f"The {'old' if before.sign == '-' else 'new'} file ends with no newline"
                )


def _changed_row(left: _Line | None, right: _Line | None) -> Html:
    texts = [line.text if line else "" for line in (left, right)]
    if not (left and right) or all(text.endswith("\r") for text in texts):
        texts = [text.removesuffix("\r") for text in texts]  # a line end shows only where it differs
    old, new = _marked(texts[0], texts[1])
    return tag(
        "div.row",
        _cell("old", left.old, *old) if left else tag("div.cell.gap"),
        _cell("new", right.new, *new) if right else tag("div.cell.gap"),
    )


def _cell(kind: str, number: int | None, *content: str) -> Html:
    return tag(f"div.cell.{kind}", tag("code", content), data_line=str(number or ""))


def _marked(old: str, new: str) -> tuple[list[str], list[str]]:
    if not (old and new) or len(old) + len(new) > _LONGEST_MARKED:
        return [old], [new]
    before, after = _TOKEN.findall(old), _TOKEN.findall(new)
    matcher = SequenceMatcher(None, before, after, autojunk=False)
    if matcher.ratio() < _LEAST_ALIKE:
        return [old], [new]
    left: list[str] = []
    right: list[str] = []
    for kind, start, end, new_start, new_end in matcher.get_opcodes():
        for side, name, tokens in (
            (left, "del", before[start:end]),
            (right, "ins", after[new_start:new_end]),
        ):
            if tokens:
                side.append("".join(tokens) if kind == "equal" else tag(name, with_breaks("".join(tokens))))
    return left, right

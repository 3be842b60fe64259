"""A diff as two columns of HTML, with the changed words marked."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import groupby, pairwise, zip_longest
from typing import NamedTuple

from patchq.report.html_page import Html, tag
from patchq.report.page import count

_MOST_LINES = 5_000  # of one diff; a browser crawls on the tuning tables that some patches hold
_LONGEST_MARKED = 1_000
_LEAST_ALIKE = 0.4
_HUNK = re.compile(r"@@(?: -(\d+)(?:,\d+)? \+(\d+))?")
_TOKEN = re.compile(r"\w+|\s+|.")


class _Line(NamedTuple):
    sign: str
    text: str
    old: int | None = None
    new: int | None = None


@dataclass
class _File:
    name: str = ""
    facts: list[str] = field(default_factory=list)
    lines: list[_Line] = field(default_factory=list)


def side_by_side(diff: str) -> list[Html]:
    lines = diff.removesuffix("\n").split("\n")
    shown = [
        tag(
            "div.file",
            tag("div.path", file.name, (tag("span.muted", fact) for fact in file.facts)),
            tag("div.diff", _rows(file.lines)),
        )
        for file in _read(lines[:_MOST_LINES])
    ]
    if len(lines) > _MOST_LINES:
        more = count(len(lines) - _MOST_LINES, "more line")
        shown.append(tag("p.muted", f"Cut short: {more}, which the text format shows."))
    return shown


def _read(lines: list[str]) -> list[_File]:
    files = [_File()]
    old = new = None
    for line in lines:
        file, sign = files[-1], line[:1]
        if line.startswith("diff --git "):
            files.append(_File(line.rpartition(" b/")[2].removeprefix("diff --git ")))
        elif hunk := _HUNK.match(line):
            old, new = (int(number) if number else None for number in hunk.groups())
            file.lines.append(_Line("@", line))
        elif file.lines:
            on_left, on_right = sign in " -", sign in " +"
            text = line if sign == "\\" else line[1:]
            file.lines.append(_Line(sign, text, old if on_left else None, new if on_right else None))
            old, new = old and old + on_left, new and new + on_right
        elif line.startswith(("--- a/", "+++ b/")):
            file.name = line[6:].rstrip("\t")
        elif not line.startswith(("--- ", "+++ ", "index ", "similarity ")):
            file.facts.append(line)
    return [file for file in files if file.name]


def _rows(lines: list[_Line]) -> Iterator[Html]:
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
                side.append("".join(tokens) if kind == "equal" else tag(name, "".join(tokens)))
    return left, right

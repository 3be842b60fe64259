"""Terminal text as styled lines, safe from whatever a subject or a path holds."""

import re
import textwrap
from itertools import groupby
from typing import NamedTuple

from patchq.model.commands import Command

# Terminal controls, the marks that reorder text, and bytes that weren't UTF-8.
_UNSAFE = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")

Part = str | tuple[str, str]  # text, or text and a rich style


def printable(text: str) -> str:
    return _UNSAFE.sub(lambda found: ascii(found[0])[1:-1].replace("udc", "x"), text)


def count(number: int, thing: str) -> str:
    plural = thing + ("es" if thing.endswith("ch") else "" if thing.endswith("s") else "s")
    return f"{number} {thing if number == 1 else plural}"


class Line(NamedTuple):
    parts: tuple[tuple[str, str], ...]
    indent: int = 0
    wraps: bool = True

    def folded(self, width: int | None) -> list[list[tuple[str, str]]]:
        """Breaks the line at spaces. Later rows line up under its last part, if that leaves room."""
        text = "".join(part for part, _ in self.parts)
        margin = (" " * self.indent, "")
        if width is None or not self.wraps or self.indent + len(text) <= width:
            return [[margin, *self.parts]]
        lead = self.indent + len(text) - len(self.parts[-1][0])
        hanging = " " * (lead if lead < width // 3 else self.indent + 2)
        styles = [style for part, style in self.parts for _ in part]
        wrapper = textwrap.TextWrapper(width, margin[0], hanging, False, False, break_long_words=False)
        wrapper.break_on_hyphens = False
        rows, position = [], 0
        for row in wrapper.wrap(text):
            words = row.lstrip(" ")
            position = text.index(words, position)
            runs = groupby(zip(words, styles[position:], strict=False), key=lambda pair: pair[1])
            padding = (" " * (len(row) - len(words)), "")
            rows.append([padding, *(("".join(letter for letter, _ in run), style) for style, run in runs)])
            position += len(words)
        return rows


class Page:
    def __init__(self) -> None:
        self.lines: list[Line] = []

    def add(self, *parts: Part, indent: int = 0, wraps: bool = True) -> None:
        styled = ((part, "") if isinstance(part, str) else part for part in parts)
        self.lines.append(Line(tuple((printable(text), style) for text, style in styled), indent, wraps))

    def gap(self) -> None:
        if self.lines and self.lines[-1].parts:
            self.add()

    def command(self, text: Command | str, remark: str = "") -> None:
        """Adds a line to be copied, which is therefore never broken."""
        if remark:
            self.add(remark, indent=2)
        self.add((str(text), "bold"), indent=4 if remark else 2, wraps=False)

    def diff(self, text: str, indent: int = 0) -> None:
        for line in text.split("\n") if text else ():
            header = line.startswith(("--- ", "+++ ", "diff "))
            style = "bold" if header else {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], "")
            self.add((line.removesuffix("\r"), style), indent=indent, wraps=False)

    def plain(self, width: int | None = None) -> str:
        rows = (row for line in self.lines for row in line.folded(width))
        return "".join("".join(text for text, _ in row).rstrip(" ") + "\n" for row in rows)

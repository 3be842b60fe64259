"""Markdown that fits a pull request comment, in which what others wrote stays text."""

import html
import re
from collections.abc import Sequence
from dataclasses import dataclass

from patchq.report.links import safe_url
from patchq.report.page import count, printable

# GitHub allows 65,536 characters. Counting bytes is on the safe side of every way to count them.
_BUDGET = 64_500
_LEAST_FOLD = 1_200
_LONGEST_TEXT = 2_000
# Any other word may be markup, a mention, an issue's number, an emoji or a link.
_PLAIN_WORD = re.compile(r"(?!.*(www\.|gh-\d))(?:[^\W_]|[-.,;()'\"/%])*:?", re.IGNORECASE)
_TICKED = re.compile(r"(?<!\S)`([^`]+)`(?=[.,]?(?:\s|$))[.,]?|\S+")


def _short(text: str) -> str:
    return printable(text if len(text) <= _LONGEST_TEXT else text[:_LONGEST_TEXT] + "…")


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    text = _short(text).strip()
    fence, pad = _fence(text, 1), " " * ("`" in text)
    return f"{fence}{pad}{text}{pad}{fence}" if text else ""


def prose(text: str) -> str:
    """Keeps a sentence readable. A backslash stops no mention, so each risky word becomes code."""

    def word(found: re.Match[str]) -> str:
        if found[1]:
            return code(found[1]) + found[0].rpartition("`")[2]
        stem = found[0].rstrip(".,;:") or found[0]
        return found[0] if _PLAIN_WORD.fullmatch(found[0]) else code(stem) + found[0][len(stem) :]

    return _TICKED.sub(word, _short(" ".join(text.split())))


def link(label: str, url: str | None) -> str:
    target = safe_url(url)
    return f"[{label}]({target})" if target else label


def table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> list[str]:
    lines = (head, ["---"] * len(head), *rows)
    return ["| " + " | ".join(cell.replace("|", "\\|") for cell in row) + " |" for row in lines]


def _size(text: str) -> int:
    return len(text.encode("utf8", "backslashreplace")) + 1


@dataclass(frozen=True)
class Fold:
    """Titled diffs that open on a click."""

    label: str  # patchq's own words
    name: str
    diffs: Sequence[tuple[str, str]]

    def render(self, room: int) -> str:
        name = html.escape(printable(self.name[:200]))
        parts = [f"<details><summary>{self.label} <code>{name}</code></summary>\n"]
        room -= _size(parts[0]) + 100  # for the notice of a cut, and the closing tag
        left_out = 0
        for title, diff in self.diffs:
            lines = [_short(line.removesuffix("\r")) for line in diff.removesuffix("\n").split("\n")]
            fence = _fence("\n".join(lines), 3)
            opening = f"{prose(title)}:\n\n{fence}diff"
            room -= _size(opening) + _size(fence) + 1
            shown = 0
            while not left_out and shown < len(lines) and (room := room - _size(lines[shown])) >= 0:
                shown += 1
            parts += [opening, *lines[:shown], f"{fence}\n"] if shown else []
            left_out += len(lines) - shown
        parts += [f"*Cut short: {count(left_out, 'more line')}.*\n"] if left_out else []
        return "\n".join([*parts, "</details>\n"])


class MarkdownDocument:
    """Lines come first for room, in order. Folds share what is left."""

    def __init__(self, whole: str) -> None:
        self._whole = whole  # the command that shows all of it
        self._items: list[str | Fold] = []

    def block(self, *lines: str) -> None:
        self._items += [*lines, ""] if lines else []

    def fold(self, fold: Fold) -> None:
        self._items.append(fold)

    def text(self) -> str:
        room = _BUDGET
        shown: dict[int, str] = {}
        for place, item in enumerate(self._items):
            if isinstance(item, str) and (room := room - _size(item)) >= 0:
                shown[place] = item
        folds = {place: item for place, item in enumerate(self._items) if isinstance(item, Fold)}
        whole = {place: fold.render(2 * _BUDGET) for place, fold in folds.items()}
        # The small ones go first, so that what they leave goes to the large.
        for done, place in enumerate(sorted(folds, key=lambda place: _size(whole[place]))):
            share = min(room, max(room // (len(folds) - done), _LEAST_FOLD))
            if _size(whole[place]) <= share or share >= _LEAST_FOLD:
                shown[place] = whole[place] if _size(whole[place]) <= share else folds[place].render(share)
                room -= _size(shown[place])
        text = "\n".join(shown[place] for place in sorted(shown)).rstrip("\n") + "\n"
        if len(shown) < len(self._items) or any(shown[place] != whole[place] for place in folds):
            text += f"\n*This was cut to fit a comment. `{self._whole}` shows all of it.*\n"
        return text

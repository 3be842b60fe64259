"""One file as the forms see it, and what a form decides about one mention of the sibling."""

import re
from functools import cached_property
from typing import NamedTuple

from patchq.code.source import Source
from patchq.model.spelling import Target, respell
from patchq.model.targets import PlaceAction

Span = tuple[int, int]  # offsets, without the end


class Insertion(NamedTuple):
    offset: int
    text: str


class Outcome(NamedTuple):
    action: PlaceAction
    reason: str
    insertions: tuple[Insertion, ...] = ()
    span: Span = (0, 0)  # the other mentions in here belong to the same place


COVERED = Outcome(PlaceAction.SKIPPED, "already covers the new target")


class Text:
    """A file in which `arch` is to join `sibling`. It is read as Latin-1, so offsets are those of bytes."""

    def __init__(self, path: str, data: bytes, arch: Target, sibling: Target) -> None:
        self.source = Source(path, data)
        self.language = self.source.language
        self.arch, self.sibling, self.vendor = arch, sibling, arch.vendor
        self.whole = data.decode("latin1")
        self._offsets: dict[Target, list[int]] = {}

    @cached_property
    def code(self) -> str:
        """The text with spaces in place of its comments."""
        return self.source.code.decode("latin1")

    @cached_property
    def bare(self) -> str:
        """The text with spaces in place of its comments and strings."""
        return self.source.bare.decode("latin1")

    @cached_property
    def lines(self) -> list[str]:
        """The lines of `code`, without white space at their ends."""
        return [line.rstrip() for line in self.code.split("\n")]

    def line_at(self, offset: int) -> int:
        return self.source.line_at(offset)

    def line_span(self, offset: int) -> Span:
        """Returns the line that holds `offset`, without its line end."""
        start = self.source.offset(self.line_at(offset))
        return start, start + len(
            self.whole[start : self.source.offset(self.line_at(offset) + 1)].rstrip("\r\n")
        )

    def line_end(self, offset: int) -> str:
        """Returns the line end that is in use at `offset`."""
        at = self.whole.find("\n", offset)
        if at < 0:
            at = self.whole.rfind("\n")
        return "\r\n" if at > 0 and self.whole[at - 1] == "\r" else "\n"

    @cached_property
    def _brackets(self) -> list[Span]:
        """Every pair of brackets. An inner pair comes before the pair around it."""
        pairs, opened = [], []
        for bracket in re.finditer(r"[(\[{}\])]", self.bare):
            if bracket[0] in "([{":
                opened.append(bracket.start())
            elif opened:
                pairs.append((opened.pop(), bracket.end()))
        return pairs

    def brackets_around(self, span: Span) -> Span | None:
        return next((pair for pair in self._brackets if pair[0] < span[0] and span[1] < pair[1]), None)

    def has_fixed_size(self, span: Span) -> bool:
        """Says whether `span` is in an array whose declaration gives its length."""
        pair = self.brackets_around(span)
        if pair is None or self.bare[pair[0]] != "{":
            return False
        before = self.bare[max(pair[0] - 200, 0) : pair[0]].rstrip("{ \t\r\n")
        return re.search(r"(\[\w+\](\[\w*\])*|\barray<[^;]*, *\w+ *>[\s\w]*)\s*=?$", before) is not None

    def offsets_of(self, target: Target) -> list[int]:
        """Returns where the code has a target, in any spelling."""
        if target not in self._offsets:
            self._offsets[target] = [found.start() for found in target.find_all(self.code)]
        return self._offsets[target]

    def own_name(self, mention: Span) -> str | None:
        """Returns a name in the code that goes on after the target, such as gfx90a_alt_impl."""
        rest = re.match(r"_?[A-Za-z]\w*", self.bare[mention[1] : mention[1] + 80])
        start = re.search(r"\w*$", self.bare[max(mention[0] - 80, 0) : mention[0]])
        return start[0] + self.code[mention[0] : mention[1]] + rest[0] if start and rest else None

    def for_arch(self, text: str) -> str:
        return respell(text, self.sibling, self.arch)

    def other_targets(self, text: str) -> set[Target]:
        return self.vendor.targets_in(text) - {self.sibling}

    def beside(self, span: Span, copies: list[str], gap: str) -> Insertion:
        """Puts copies next to the original at `span`. `gap` is what stands between two of their kind."""
        gap = re.sub(r"\s*\n", self.line_end(span[1]), gap)
        rest = slice(span[1], self.line_span(span[1])[1])
        if "\n" in gap and self.whole[rest] != self.code[rest]:
            # The original's comment must stay on the original's line.
            return Insertion(span[0], "".join(copy + gap for copy in copies))
        return Insertion(span[1], "".join(gap + copy for copy in copies))


def is_balanced(text: str) -> bool:
    pairs = (("(", ")"), ("[", "]"), ("{", "}"))
    return all(text.count(opening) == text.count(closing) for opening, closing in pairs)


def edited(reason: str, *insertions: Insertion, span: Span) -> Outcome:
    return Outcome(PlaceAction.EDITED, reason, insertions, span)


def manual(reason: str, span: Span = (0, 0)) -> Outcome:
    return Outcome(PlaceAction.MANUAL, reason, span=span)


FIXED_SIZE = manual("an array whose length is declared")

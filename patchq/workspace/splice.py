"""Edits a YAML file by replacing only the text of what changed."""

import re
from bisect import bisect_left
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import yaml

from patchq.model.errors import BadInput, FileProblem
from patchq.model.regex import regex
from patchq.workspace import render
from patchq.workspace.render import Data
from patchq.workspace.yaml_file import YamlFile, parse

Span = tuple[int, int]

_COMMENT_LINE = regex(r"( *)#.*\n")
_THROUGH_LAST_BLANK_LINE = regex(r"(?:(?: *#.*\n)*[ \r]*\n)*")


def rewrite(path: str, data: bytes, new: Data, read: Callable[[YamlFile], Data]) -> bytes:
    """Returns the file `data` changed so that `read` gives `new`, which is checked by reading it back."""
    document = parse(path, data)
    old = read(document) if document.root else {}
    if old == new:
        return data
    with suppress(FileProblem):
        spliced = document.encode(_Editor(document).splice(old, new))
        if read(parse(path, spliced)) == new:
            return spliced
    rebuilt = document.encode(_Editor(document).rebuild(old, new))
    try:
        if read(parse(path, rebuilt)) == new:
            return rebuilt
    except FileProblem as error:
        raise BadInput(f"can't write {path}: {error.problem}", error.hint) from None
    raise BadInput(f"can't write {path}: a value wouldn't read back as given", "Check the values you gave.")


def _is_block(node: yaml.Node | None, kind: type[yaml.CollectionNode]) -> bool:
    return isinstance(node, kind) and not node.flow_style


def _renames(old: list[Any], new: list[Any]) -> dict[str, str]:
    """Maps the old name of each renamed patch to its new one, so that it keeps its comments."""

    def by_first_name(items: list[Any], others: list[Any]) -> dict[str, str]:
        known = set(map(render.identity, others))
        named = ((item, render.identity(item)) for item in items if isinstance(item, dict))
        return {item.get("renamed_from", name): name for item, name in named if name not in known}

    leaving, arriving = by_first_name(old, new), by_first_name(new, old)
    return {name: arriving[first] for first, name in leaving.items() if first in arriving}


class _Editor:
    """Each method returns the new text for a span of whole lines, given its node's old and new data.

    A key or an item owns the comments above it, beside it, and indented below it.
    """

    def __init__(self, document: YamlFile) -> None:
        self._root = document.root
        self._text = document.text if document.text.endswith("\n") else document.text + "\n"
        self._comments = document.comments()
        self._notes: render.Notes = {}  # so that a patch's comments follow it into `dropped`

    def splice(self, old: Data, new: Data) -> str:
        if self._root and _is_block(self._root, yaml.MappingNode):
            return self._mapping(self._root, old, new, (0, len(self._text)))
        return self.rebuild(old, new)

    def rebuild(self, old: Data, new: Data) -> str:
        """Writes everything afresh, with each comment above its top-level key or its entry."""
        above: dict[str, str] = {}
        position = 0
        pairs = self._root.value if isinstance(self._root, yaml.MappingNode) else []
        for key, value in pairs:
            end = self._line_end(self._end_of(value))
            above[key.value] = self._set_comments_aside(value, old.get(key.value), (position, end), 0)
            position = end
        rest = self._comment_lines((position, len(self._text)), 0)
        body = "".join(
            above.pop(key, "") + render.pair_lines(key, value, 0, self._notes) for key, value in new.items()
        )
        return body + "".join(above.values()) + rest if position else rest + body

    def _mapping(self, node: yaml.Node, old: Data, new: Data, span: Span) -> str:
        first_key = node.value[0][0].start_mark.index
        start = position = self._line_start(first_key)
        lead = self._text[start:first_key]  # holds the dash when this mapping is a list's item
        column, indent = len(lead), " " * len(lead)
        pairs = {}
        for key, value in node.value:
            end = self._owned_end(value, column)
            pairs[key.value] = key, value, (position, end)
            position = end

        chunks = {}
        order = list(pairs)
        place = 0
        for name, wanted in new.items():
            if name in pairs:
                place = order.index(name) + 1
                if old.get(name) != wanted:
                    chunks[name] = self._pair(*pairs[name], old.get(name), wanted, column)
            elif old.get(name) != wanted:
                order.insert(place, name)
                place += 1
                chunks[name] = render.pair_lines(name, wanted, column, self._notes)
        for name, (_, _, owned) in pairs.items():
            if name in old and name not in new:
                chunks[name] = self._comment_lines(owned, column)
            chunks.setdefault(name, self._text[slice(*owned)])

        body = "".join(re.sub(rf"\A{re.escape(lead)}", indent, chunks[name]) for name in order)
        body = re.sub(rf"(?m)^{indent}(?=[^\s#])", lambda _: lead, body, count=1)
        return self._text[span[0] : start] + body + self._text[position : span[1]]

    def _pair(self, key: yaml.Node, value: yaml.Node, span: Span, old: Any, new: Any, column: int) -> str:
        if old and new and _is_block(value, yaml.MappingNode) and isinstance(new, dict):
            return self._mapping(value, old, new, span)
        if old and new and _is_block(value, yaml.SequenceNode) and len(old) == len(value.value):
            return self._sequence(value, old, new, span, self._line_end(key.end_mark.index))
        if self._is_inline(value) and not render.takes_lines(new) and not render.takes_lines(old):
            return self._replace(value, new, span, column)
        key_line = self._line_start(key.start_mark.index)
        comments = self._set_comments_aside(value, old, (key_line, span[1]), column)
        fresh = render.pair_lines(key.value, new, column, self._notes)
        return self._text[span[0] : key_line] + comments + fresh

    def _sequence(self, node: yaml.Node, old: list[Any], new: list[Any], span: Span, start: int) -> str:
        column = node.start_mark.column
        staying, renamed = {render.identity(item) for item in new}, _renames(old, new)
        items: dict[str, deque[tuple[str, yaml.Node, Any, Span]]] = defaultdict(deque)
        position, heading = start, ""
        for child, item in zip(node.value, old, strict=True):
            # Comments that a blank line sets apart are a heading, which outlives the item below it.
            apart = _THROUGH_LAST_BLANK_LINE.match(self._text, position)
            owned = apart.end() if apart else position, self._owned_end(child, column)
            heading += self._text[position : owned[0]]
            position = owned[1]
            if (name := renamed.get(render.identity(item), render.identity(item))) in staying:
                items[name].append((heading, child, item, owned))
                heading = ""
            elif isinstance(item, dict):
                self._notes[render.identity(item)] = self._comments_in(owned)
            if not heading.strip():
                heading = ""

        chunks = [self._text[span[0] : start]]
        for wanted in new:
            if same := items[render.identity(wanted)]:
                above, child, item, owned = same.popleft()
                chunks += above, self._item(child, item, wanted, owned, column)
            else:
                chunks.append(render.item_lines(wanted, column, self._notes))
        return "".join(chunks) + heading + self._text[position : span[1]]

    def _item(self, node: yaml.Node, old: Any, new: Any, span: Span, column: int) -> str:
        if old == new:
            return self._text[slice(*span)]
        if _is_block(node, yaml.MappingNode):
            return self._mapping(node, old, new, span)
        return self._replace(node, new, span, column)

    def _replace(self, node: yaml.Node, new: Any, span: Span, column: int) -> str:
        start, end = node.start_mark.index, node.end_mark.index
        inner_comments = self._comment_lines((start, end), column + 2)
        return self._text[span[0] : start] + render.inline(new) + self._text[end : span[1]] + inner_comments

    def _set_comments_aside(self, value: yaml.Node, old: Any, span: Span, column: int) -> str:
        """Saves the comments of each list entry in `_notes`, and returns the span's other comments."""
        start, end = span
        if not (isinstance(value, yaml.SequenceNode) and render.takes_lines(old)):
            return self._comment_lines(span, column)
        position = min(max(start, self._line_start(self._above(value))), end)
        others = self._comments_in((start, position))
        for child, item in zip(value.value, old, strict=True):
            owned_end = max(position, min(self._line_end(self._end_of(child)), end))
            self._notes.setdefault(render.identity(item), []).extend(self._comments_in((position, owned_end)))
            position = owned_end
        return render.comment_lines(others + self._comments_in((position, end)), column)

    def _above(self, node: yaml.Node) -> int:
        """Where the comment lines right above `node` start."""
        start = self._line_start(node.start_mark.index)
        while start and _COMMENT_LINE.match(self._text, self._line_start(start - 1)):
            start = self._line_start(start - 1)
        return start

    def _is_inline(self, node: yaml.Node) -> bool:
        if isinstance(node, yaml.ScalarNode):
            return node.style not in ("|", ">") and node.end_mark.index > node.start_mark.index
        return isinstance(node, yaml.CollectionNode) and bool(node.flow_style)

    def _end_of(self, node: yaml.Node) -> int:
        """Where a node's own text ends. PyYAML's mark for a block runs on to the next token."""
        if _is_block(node, yaml.MappingNode):
            return self._end_of(node.value[-1][1])
        if _is_block(node, yaml.SequenceNode):
            return self._end_of(node.value[-1])
        start: int = node.start_mark.index
        return start + len(self._text[start : node.end_mark.index].rstrip())

    def _owned_end(self, node: yaml.Node, column: int) -> int:
        end = self._line_end(self._end_of(node))
        while (comment := _COMMENT_LINE.match(self._text, end)) and len(comment[1]) > column:
            end = comment.end()
        return end

    def _line_start(self, offset: int) -> int:
        return self._text.rfind("\n", 0, offset) + 1

    def _line_end(self, offset: int) -> int:
        return self._text.find("\n", offset) + 1 or len(self._text)

    def _comments_in(self, span: Span) -> list[str]:
        first, last = (bisect_left(self._comments, (offset, "")) for offset in span)
        return [text for _, text in self._comments[first:last]]

    def _comment_lines(self, span: Span, column: int) -> str:
        return render.comment_lines(self._comments_in(span), column)

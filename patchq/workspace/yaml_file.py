"""Parses a YAML file and reads typed values from it.

The file's text is kept, so that errors have a line number and edits keep the comments.
"""

import copy
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

import yaml

from patchq.model.encoding import encoding_of
from patchq.model.errors import BadInput, FileProblem
from patchq.model.selection import split_names
from patchq.workspace.layout import FORMAT, MAX_PATCHES, check_size

_MAX_DEPTH = 16
_MAX_VALUES = 500_000  # counted with every alias expanded
_CONFLICT_MARKER = re.compile(r"^(<{7}|>{7}|={7})(?=\s|$)", re.MULTILINE)


class UnmergedFile(FileProblem):
    """A file still has git's conflict markers."""


class _BoundedLoader(yaml.BaseLoader):
    """Refuses a file as soon as it passes a limit, and gives each alias its own place in the text."""

    def __init__(self, path: str, text: str) -> None:
        super().__init__(text)
        self.scalars: list[yaml.ScalarNode] = []
        self._path = path
        self._depth = 0
        self._values = 0
        self._anchored_values: dict[str, int] = {}

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        event = self.peek_event()  # type: ignore[no-untyped-call]
        is_alias = isinstance(event, yaml.AliasEvent)
        values_before = self._values
        self._values += self._anchored_values.get(event.anchor, 0) if is_alias else 1
        if problem := self._limit_passed(event, index):
            raise FileProblem(self._path, event.start_mark.line + 1, *problem)
        self._depth += 1
        node: Any = super().compose_node(parent, index)
        self._depth -= 1
        if is_alias:
            node = copy.copy(node)
            node.start_mark, node.end_mark, node.flow_style = event.start_mark, event.end_mark, True
        elif isinstance(node, yaml.ScalarNode):
            self.scalars.append(node)
        if event.anchor and not is_alias:
            self._anchored_values[event.anchor] = self._values - values_before
        return node  # type: ignore[no-any-return]

    def fetch_flow_collection_start(self, TokenClass: Any) -> None:
        # The scanner reads ahead of the composer, and slows down with every open bracket.
        if self.flow_level > _MAX_DEPTH:
            raise FileProblem(self._path, self.line + 1, f"nesting is deeper than {_MAX_DEPTH} levels")
        super().fetch_flow_collection_start(TokenClass)

    def _limit_passed(self, event: Any, index: object) -> tuple[str, str] | None:
        if isinstance(event, yaml.AliasEvent) and event.anchor not in self._anchored_values:
            return f"`*{event.anchor}` names no finished anchor", "Quote a value that starts with `*`."
        if self._depth > _MAX_DEPTH:
            return f"nesting is deeper than {_MAX_DEPTH} levels", ""
        if self._values > _MAX_VALUES:
            return f"the file has more than {_MAX_VALUES:,} values, with aliases expanded", "Make it smaller."
        if isinstance(index, int) and index >= MAX_PATCHES:
            return f"a list is longer than the limit of {MAX_PATCHES:,} entries", "Split the series."
        return None


class YamlFile:
    """`text` has LF line ends if the file had CRLF throughout. `encode` puts the file's own form back."""

    def __init__(self, path: str, data: bytes) -> None:
        check_size(path, len(data))
        self.path = path
        self._mark, self._encoding = encoding_of(data)
        text = self._decode(data[len(self._mark) :])
        self._newline = "\r\n" if 0 < text.count("\n") == text.count("\r\n") else "\n"
        self.text = text.replace(self._newline, "\n")
        self.root, self._scalars = self._compose()

    def encode(self, text: str) -> bytes:
        return self._mark + text.replace("\n", self._newline).encode(self._encoding)

    def error(self, node: yaml.Node, problem: str, hint: str = "") -> FileProblem:
        return FileProblem(self.path, node.start_mark.line + 1, problem, hint)

    def comments(self) -> list[tuple[int, str]]:
        """Every comment with its offset: what follows a `#` outside all scalars."""
        comment = re.compile(r"#[^\r\n\x85\u2028\u2029]*")
        found: list[tuple[int, str]] = []
        position = 0
        for node in self._scalars:
            start = node.start_mark.index
            if node.style in ("|", ">"):  # its first line may end in a comment
                start += len(self.text[start : node.end_mark.index].partition("\n")[0])
            found += [(match.start(), match[0]) for match in comment.finditer(self.text, position, start)]
            position = node.end_mark.index
        return found + [(match.start(), match[0]) for match in comment.finditer(self.text, position)]

    def _decode(self, data: bytes) -> str:
        try:
            return data.decode(self._encoding)
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, error.start) + 1
            problem = f"this isn't {self._encoding.upper()} text"
            raise FileProblem(self.path, line, problem, "Save the file as UTF-8.") from None

    def _line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def _compose(self) -> tuple[yaml.Node | None, list[yaml.ScalarNode]]:
        if marker := _CONFLICT_MARKER.search(self.text):
            hint = "Finish the merge: keep the right lines and delete the markers."
            raise UnmergedFile(self.path, self._line_at(marker.start()), "a merge conflict marker", hint)
        try:
            loader = _BoundedLoader(self.path, self.text)
        except yaml.reader.ReaderError as error:
            problem = f"the control character U+{error.character:04X} isn't allowed"
            raise FileProblem(self.path, self._line_at(error.position), problem) from None
        try:
            return loader.get_single_node(), loader.scalars
        except yaml.MarkedYAMLError as error:
            raise self._syntax_error(error) from None
        except (ValueError, OverflowError):
            raise FileProblem(self.path, loader.line + 1, "a number or an escape is out of range") from None

    def _syntax_error(self, error: yaml.MarkedYAMLError) -> FileProblem:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        problem = f"this isn't valid YAML: {error.problem}"
        if error.context and error.context_mark and error.context_mark.line + 1 != line:
            problem += f" ({error.context}, from line {error.context_mark.line + 1})"
        hint = "Check the indentation, and quote a value that has `: `, `#`, `*`, `@` or brackets."
        if "'\\t'" in problem:
            hint = "Use spaces instead of tabs."
        elif "escape" in problem:
            hint = "Put a value with backslashes in single quotes."
        elif (offset := self.text.find("\xa0")) >= 0:
            hint = f"Line {self._line_at(offset)} has a no-break space. Type a plain space there."
        return FileProblem(self.path, line, problem, hint)


@lru_cache(maxsize=64)
def parse(path: str, data: bytes) -> YamlFile:
    """Parses a file once, because a command reads it several times. Callers must not change the result."""
    return YamlFile(path, data)


Check = Callable[[str], str]

_EMPTY = ("~", "null", "Null", "NULL")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _is_empty(node: yaml.Node) -> bool:
    if not isinstance(node, yaml.ScalarNode):
        return False
    return not node.value or (node.style is None and node.value in _EMPTY)


class Fields:
    """One mapping. A key with nothing after it counts as absent."""

    def __init__(self, document: YamlFile, node: yaml.Node | None, what: str) -> None:
        self._document = document
        self._node = node
        self._what = what
        self._keys: dict[str, yaml.Node] = {}
        self._values: dict[str, yaml.Node] = {}
        if node is None or _is_empty(node):
            return
        if not isinstance(node, yaml.MappingNode):
            hint = "Write it as `key: value`, with a space after the colon."
            raise document.error(node, f"{what} must be keys with values", hint)
        for key, value in node.value:
            if not isinstance(key, yaml.ScalarNode):
                raise document.error(key, "a key must be plain text")
            if first := self._keys.get(key.value):
                problem = f"duplicate key {key.value!r}, first given on line {first.start_mark.line + 1}"
                raise document.error(key, problem, "Keep one of the two.")
            self._keys[key.value] = key
            if not _is_empty(value):
                self._values[key.value] = value

    @classmethod
    def of_file(cls, document: YamlFile, known: Sequence[str]) -> "Fields":
        """Returns the top mapping of a file.

        `format` is checked first, as a newer format may have other keys.
        """
        fields = cls(document, document.root, "the file")
        number = fields.text("format") or str(FORMAT)
        if not re.fullmatch(r"[1-9][0-9]{0,8}(\.0)?", number):
            raise fields.error("format", f"unknown format {number!r}", f"Write `format: {FORMAT}`.")
        if float(number) > FORMAT:
            problem = f"format {number} is newer than format {FORMAT}, which this patchq reads"
            raise fields.error("format", problem, "Upgrade patchq.")
        return fields.only(known)

    def __iter__(self) -> Iterator[str]:
        return iter(self._keys)

    def has(self, key: str) -> bool:
        return key in self._values

    def is_scalar(self, key: str) -> bool:
        return isinstance(self._values.get(key), yaml.ScalarNode)

    def only(self, known: Sequence[str]) -> "Fields":
        for key in self._keys:
            if key not in known:
                import difflib

                close = difflib.get_close_matches(key.lower()[:80], known, n=1)
                guess = f"; did you mean `{close[0]}`?" if close else ""
                problem = f"unknown key {key[:80]!r} in {self._what}{guess}"
                raise self.error(key, problem, f"The keys here are: {', '.join(known)}.")
        return self

    def error(self, key: str, problem: str, hint: str = "") -> FileProblem:
        """An error at the line of `key`, or of this mapping when it has no such key."""
        node = self._keys.get(key) or self._node
        return FileProblem(self._document.path, node.start_mark.line + 1 if node else 1, problem, hint)

    @contextmanager
    def at(self, key: str) -> Iterator[None]:
        """Adds the line number of `key` to any `BadInput` that is raised inside."""
        try:
            yield
        except BadInput as error:
            raise self.error(key, error.message, error.hint) from None

    def text(self, key: str, check: Check = str) -> str | None:
        return self._scalar(self._values[key], f"`{key}`", check) if self.has(key) else None

    def required(self, key: str, check: Check = str) -> str:
        value = self.text(key, check)
        if value is None:
            raise self.error(key, f"{self._what} has no `{key}`", f"Add `{key}:` with a value.")
        return value

    def flag(self, key: str) -> bool:
        value = (self.text(key) or "false").lower()
        if value not in _FLAGS:
            raise self.error(key, f"`{key}` must be true or false")
        return _FLAGS[value]

    def texts(self, key: str, check: Check = str) -> tuple[str, ...]:
        return tuple(self._scalar(node, f"an item of `{key}`", check) for node in self._items(key))

    def command(self, key: str, what: str, example: str = "make, check") -> tuple[str, ...]:
        words = self.texts(key)
        if not words or not words[0] or "\0" in "".join(words) or (self.is_scalar(key) and " " in words[0]):
            hint = f"Write it like `{key}: [{example}]`. No shell is involved."
            raise self.error(key, f"{what} needs a list of a program and its arguments", hint)
        return words

    def names(self, key: str, what: str) -> tuple[str, ...]:
        """Arch or OS names, which may also be separated by `,` or `;`."""
        values = self.texts(key)
        with self.at(key):
            return split_names(values, what)

    def mapping(self, key: str, what: str = "") -> "Fields":
        node = self._values.get(key)
        fields = Fields(self._document, node, what or f"`{key}`")
        fields._node = self._keys.get(key) or self._node
        return fields

    def mappings(self, key: str, what: str, main_key: str) -> Iterator["Fields"]:
        """A list of mappings. A bare value is refused with the advice to put `main_key` before it."""
        for node in self._items(key):
            if isinstance(node, yaml.ScalarNode):
                problem = f"{what} must be keys with values"
                raise self._document.error(
                    node, problem, f"Write `- {main_key}: {node.value[:80] or '...'}`."
                )
            yield Fields(self._document, node, what)

    def _items(self, key: str) -> list[yaml.Node]:
        node = self._values.get(key)
        if node is None:
            return []
        return list(node.value) if isinstance(node, yaml.SequenceNode) else [node]

    def _scalar(self, node: yaml.Node, what: str, check: Check) -> str:
        if not isinstance(node, yaml.ScalarNode):
            hint = "Quote it if it has brackets, braces or `: `."
            raise self._document.error(node, f"{what} must be a single value", hint)
        try:
            return check(node.value)
        except BadInput as error:
            raise self._document.error(node, error.message, error.hint) from None

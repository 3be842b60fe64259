"""Typed values out of a YAML mapping, with the line of whatever is wrong."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import yaml

from patchq.model.errors import BadInput
from patchq.model.selection import split_names
from patchq.workspace.document import Document, FileProblem
from patchq.workspace.layout import FORMAT

Check = Callable[[str], str]

_EMPTY = ("~", "null", "Null", "NULL")
_FLAGS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}


def _is_empty(node: yaml.Node) -> bool:
    if not isinstance(node, yaml.ScalarNode):
        return False
    return not node.value or (node.style is None and node.value in _EMPTY)


class Fields:
    """One mapping. A key with nothing after it counts as absent."""

    def __init__(self, document: Document, node: yaml.Node | None, what: str) -> None:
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
    def of_file(cls, document: Document, known: Sequence[str]) -> "Fields":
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

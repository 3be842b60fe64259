"""A project's `recipe`: finds the places where the build names the base, and says what they should hold."""

import posixpath
import re
from typing import NamedTuple

from patchq.model.encoding import encoding_of
from patchq.model.errors import BadInput
from patchq.model.project import PIN_FIELD, Pin, Project
from patchq.model.series import Base
from patchq.workspace.build_files import GITLINK, BuildFiles
from patchq.workspace.layout import MAP_FILE

# A tag's name comes from upstream, and goes into a script. So a version has no character that a shell reads.
_VERSION = r"\w(?:(?!\.(?:tar|t[gbx]z2?|zip)\b)[\w.+~/-]){0,200}"
_PATTERNS = {
    "version": _VERSION,
    "commit": "[0-9a-fA-F]{7,40}",
    "sha256": "[0-9a-fA-F]{64}",
    "major": r"\d{1,20}",
    "minor": r"\d{1,20}",
    "patch": r"\d{1,20}",
}
_PARTS = ("major", "minor", "patch")


def path_of(pin: Pin) -> str:
    """Gives the path by which `BuildFiles` knows a pin's file or gitlink."""
    return GITLINK + pin.gitlink if pin.gitlink else pin.file


def read_pin(files: BuildFiles, pin: Pin) -> bytes:
    if pin.file and files.has_link(pin.file):
        raise BadInput(f"{pin.file} is behind a symbolic link", "Give the `recipe` the file's real path.")
    data = files.read(path_of(pin))
    if data is None:
        fault = f"there is no submodule at {pin.gitlink}" if pin.gitlink else f"there is no file {pin.file}"
        raise BadInput(f"{fault}, which a `recipe` names", f"Correct it in {MAP_FILE}.")
    return data


class Place(NamedTuple):
    """The one place in a file that a pin's text matches. A gitlink is a file that holds just a commit."""

    pin: Pin
    match: re.Match[str]
    encoding: str

    @classmethod
    def find(cls, pin: Pin, data: bytes) -> "Place":
        _, encoding = encoding_of(data)  # PowerShell scripts are often UTF-16
        try:
            text = data.decode(encoding, "surrogateescape")
        except UnicodeDecodeError:
            raise BadInput(f"{pin.file} is no text file", f"Correct that `recipe` in {MAP_FILE}.") from None
        matches = list(_pattern(pin).finditer(text))
        if len(matches) == 1:
            return cls(pin, matches[0], encoding)
        if matches:
            lines = ", ".join(str(cls(pin, match, encoding).line) for match in matches[:5])
            raise BadInput(
                f"{pin.text!r} matches {len(matches)} places in {pin.file}, on lines {lines}",
                f'Make that `recipe` text longer in {MAP_FILE}. One that starts with "\\n" starts a line.',
            )
        raise BadInput(
            f"{pin.text!r} matches no place in {pin.file}", f"Correct that `recipe` text in {MAP_FILE}."
        )

    @property
    def line(self) -> int:
        return self.match.string.count("\n", 0, self.match.start(1)) + 1

    def differences(self, base: Base) -> list[tuple[str, str]]:
        """Lists what the place has and what it should have, for each value that isn't the base's."""
        found = self.match.groupdict().items()
        return [(old, _value(name, old, base)) for name, old in found if not _agrees(name, old, base)]

    def moved(self, old_base: Base | None, base: Base) -> bytes:
        """Gives the whole file, with the values of `base` in this place."""
        values = self.match.groupdict()
        for name, old in values.items():
            is_whole_ref = name == "version" and old_base is not None and old == old_base.ref
            values[name] = _value(name, base.ref if is_whole_ref else old, base)
        return self._with(values)

    def with_values_of(self, other: "Place") -> bytes:
        return self._with(other.match.groupdict())

    def _with(self, values: dict[str, str]) -> bytes:
        text, number = self.match.string, self.match.re.groups
        for name in reversed(PIN_FIELD.findall(_text_of(self.pin))):
            start, end = self.match.span(number)
            text, number = text[:start] + values[name] + text[end:], number - 1
        return text.encode(self.encoding, "surrogateescape")


def _text_of(pin: Pin) -> str:
    return "{commit}" if pin.gitlink else pin.text


def _pattern(pin: Pin) -> re.Pattern[str]:
    """Makes one group for each field. A field that comes twice must have one value."""
    text, seen = _text_of(pin), set()
    # `LIB_VERSION` must not match the end of `HOST_LIB_VERSION`.
    pattern = r"(?<!\w)" if re.match(r"[\w{]", text) else ""
    for number, piece in enumerate(PIN_FIELD.split(text)):
        if number % 2 == 0:
            pattern += r"(?:\r?\n|\A\ufeff?)".join(map(re.escape, piece.split("\n")))
        elif piece in seen:
            pattern += f"((?P={piece}))"
        else:
            pattern += f"(?P<{piece}>{_PATTERNS[piece]})"
            seen.add(piece)
    return re.compile(pattern + (r"(?!\w)" if re.search(r"[\w}]\Z", text) else ""), re.ASCII)


def _bare(ref: str) -> str:
    """Gives `1.2` for `v1.2` and for `lib2-1.2`."""
    number = re.search(r"\d+[.]\d", ref) or re.search(r"\d", ref)
    return ref[number.start() :] if number else ref


def _agrees(name: str, found: str, base: Base) -> bool:
    if name == "version" and base.commit.startswith(base.ref):
        return len(found) >= 7 and base.commit.startswith(found)
    wanted = _value(name, found, base)
    return found == wanted or (name != "version" and found.lower() == wanted)


def _value(name: str, like: str, base: Base) -> str:
    """Gives a field's value, in the style of `like`: a short commit, or a version without its `v`."""
    if name == "version":
        is_bare = like[0].isdigit() and like != base.ref and not base.commit.startswith(base.ref)
        version = _bare(base.ref) if is_bare and not re.fullmatch("[0-9a-f]{12,40}", like) else base.ref
        if not re.fullmatch(_VERSION, version, re.ASCII):
            raise BadInput(f"{version!r} can't be written into a build's files", "Name its commit instead.")
        return version
    if name == "commit" and not base.sha256:
        return base.commit[: len(like)]
    if name == "sha256" and base.sha256:
        return base.sha256
    if name in _PARTS and not base.commit.startswith(base.ref):
        number = re.match(r"\d+([._]\d+)*", _bare(base.ref))
        if value := dict(zip(_PARTS, re.split("[._]", number[0]) if number else (), strict=False)).get(name):
            return value
    raise BadInput(
        f"a `recipe` has `{{{name}}}`, and the base {base.ref} has no such value",
        f"Choose another base, or change the `recipe` in {MAP_FILE}.",
    )


def own_gitlink(project: Project) -> Pin | None:
    """Gives the recipe's gitlink, if the project's `pin` names that very submodule."""
    repository, _, path = (project.pin or "").removeprefix(GITLINK).rpartition(":")
    pinned = posixpath.normpath(posixpath.join(repository, path))
    return next((pin for pin in project.recipe if pin.gitlink == pinned), None)

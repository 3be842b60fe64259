"""The order of version names."""

import re

_COMMIT_ID = re.compile(r"(?!20\d\d[01]\d[0-3]\d$)[0-9a-f]{7,64}")  # but not a date
_DOTTED_NUMBER = re.compile(r"[0-9]+(?:[._][0-9]+)+")
_NUMBER = re.compile(r"[0-9]+")
# A bare letter, as in 0.10b, is part of a release's name. With a number, as in 3.13.0b2, it is a beta.
_PRERELEASE = re.compile(
    r"(?<=[0-9])(?:[-._~]?(?:alpha|beta|rc|preview|pre|dev|nightly|snapshot)(?![a-z])|[ab][0-9]+(?![a-z0-9]))",
    re.IGNORECASE,
)

VersionKey = tuple[int, tuple[int, ...], bool, tuple[tuple[str, int], ...], str]


def release_of(name: str) -> str:
    """The release that a pre-release leads to. Any other name stays as it is."""
    found = None if _COMMIT_ID.fullmatch(name) else _PRERELEASE.search(name)
    return name[: found.start()] if found else name


def is_prerelease(name: str) -> bool:
    return release_of(name) != name


def version_key(name: str) -> VersionKey:
    """Sorts commit ids first, then names with no number, then the rest by their numbers."""
    if _COMMIT_ID.fullmatch(name):
        return 0, (), True, (), name
    number = _DOTTED_NUMBER.search(name) or _NUMBER.search(name)
    if not number:
        return 1, (), True, (), name
    parts = [int(part) for part in _NUMBER.findall(number[0])]
    while parts and parts[-1] == 0:
        parts.pop()
    suffix = tuple(
        ("" if word == "dev" else word, int(digits or 0))  # a dev build comes before an alpha
        for word, digits in re.findall(r"(?=[a-z0-9])([a-z]*)[.-]?([0-9]*)", name[number.end() :].lower())
    )
    return 2, tuple(parts), not is_prerelease(name), suffix, name

"""Reads tag names as releases: which are named alike, which are pre-releases, and which is higher.

Names alone decide here. `latest.py` then asks the history whether a release is a step forward.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from functools import cached_property

from packaging.version import Version

from patchq.workspace.versions import is_prerelease

# The first of these that a name has is its version number. `pcre2-10.42` is 10.42, and not 2.
_NUMBERS = (
    re.compile(r"(?<!\d)(?:19|20)\d\d-\d\d-\d\d(?!\d)", re.ASCII),
    re.compile(r"\d+(?:\.\d+)+", re.ASCII),
    re.compile(r"\d+(?:_\d+)+", re.ASCII),
    re.compile(r"(?<![a-z0-9])(?:19|20)\d{6}(?![a-z0-9])", re.ASCII),
    re.compile(r"(?<![a-z0-9])v?(\d+(?:-\d+)*)", re.ASCII | re.IGNORECASE),
    re.compile(r"\d+", re.ASCII),
)
_DATE = re.compile(r"(19|20)\d\d([._-]\d|[01]\d([0-3]\d)?(?!\d))")
_NO_RELEASE = re.compile(
    r"(?<![a-z])(rc|alpha|beta|dev|pre|prerelease|preview|test|nightly|snapshot|branch|branched|start"
    r"|ciflow|trunk|viable|cve)(?![a-z])",
    re.IGNORECASE,
)
# These suffixes mean a finished release in any project. `#` stands for a number.
_FINISHED = frozenset({"", "post#", "p#", "pl#", "final", "ga", "stable", "release", "lts"})
_LETTER = "LETTER"
_LONGEST_NAME = 200


@dataclass(frozen=True)
class Release:
    """A name with a version number in it. `zfs-2.4.0-rc1` is `zfs-`, `2.4.0` and `-rc1`."""

    name: str
    prefix: str
    number: str
    suffix: str

    @classmethod
    def parse(cls, name: str) -> "Release | None":
        if len(name) > _LONGEST_NAME:
            return None
        for pattern in _NUMBERS:
            if found := pattern.search(name):
                start, end = found.span(found.lastindex or 0)
                return cls(name, name[:start], name[start:end], name[end:])
        return None

    @cached_property
    def parts(self) -> tuple[int, ...]:
        return tuple(int(part) for part in re.split("[._-]", self.number))

    @property
    def is_date(self) -> bool:
        return bool(_DATE.match(self.number))

    @property
    def product(self) -> str:
        """The prefix without its spelling: `fuse_2_9`, `fuse-3.0` and `fuse-v3.1` are all of `fuse`."""
        return re.sub(r"(?:^|(?<=[-_/]))v[-_]?$", "", self.prefix.lower()).rstrip("-_")

    @property
    def form(self) -> tuple[str, bool]:
        """Only the numbers of releases with one form can be compared."""
        return self.product, self.is_date

    @property
    def suffix_kind(self) -> str:
        if re.fullmatch("[a-z]", self.suffix):
            return _LETTER
        return re.sub(r"\d+", "#", self.suffix.lower()).lstrip("-_.")

    @property
    def has_letter(self) -> bool:
        return self.suffix_kind == _LETTER

    @property
    def is_prerelease(self) -> bool:
        return is_prerelease(f"v{self.number}{self.suffix}") or bool(_NO_RELEASE.search(self.name))

    @cached_property
    def version(self) -> Version:
        number = ".".join(map(str, self.parts))
        if self.is_prerelease:
            return Version(f"{number}.dev0")
        words = re.findall("[a-z]+|[0-9]+", self.suffix.lower())
        return Version(f"{number}+{'.'.join(words)}" if words else number)

    def spelled_like(self, other: "Release") -> str:
        """Gives this version in the style of `other`: the tag `R_1_1` is `1.1` beside the archive `1.0`."""
        separator = re.search("[._-]", other.number)
        number = re.sub("[._-]", separator[0], self.number) if separator else self.number
        return f"{other.prefix}{number}{self.suffix}"


def parse_all(names: Iterable[str]) -> list[Release]:
    """Gives the names that have a number, highest first. `v4.0.0` comes before a moving tag `v4`."""
    releases = filter(None, map(Release.parse, names))
    return sorted(releases, key=lambda one: (one.version, len(one.parts), one.name), reverse=True)


def is_tracked(name: str, track: Sequence[str]) -> bool:
    """Matches a name against a project's `track`, in which `!GLOB` excludes."""
    wanted = [glob for glob in track if not glob.startswith("!")]
    if any(fnmatchcase(name, glob[1:]) for glob in track if glob.startswith("!")):
        return False
    return not wanted or any(fnmatchcase(name, glob) for glob in wanted)


def finished(family: Sequence[Release], like: Release | None) -> list[Release]:
    """Leaves out the pre-releases and the development markers. `like` is the series' own release."""
    named = [one for one in family if not one.is_prerelease]
    kinds = _release_suffixes(named, like)
    return [one for one in named if one.suffix_kind in kinds and not _is_marker(one, family)]


def _release_suffixes(family: Sequence[Release], like: Release | None) -> frozenset[str]:
    """Learns which suffixes a project's releases have, such as the `b` of aotriton's `0.12b`."""
    counts = Counter(one.suffix_kind for one in family)
    if not counts:
        return _FINISHED
    kind, most = counts.most_common(1)[0]
    # The series may be on a preview. A suffix that few tags have is then no release's.
    if like and like in family and (like.suffix_kind in _FINISHED or 4 * counts[like.suffix_kind] >= most):
        kind = like.suffix_kind
    elif 4 * sum(counts[plain] for plain in _FINISHED) >= most:
        kind = ""
    if kind in _FINISHED:
        return _FINISHED
    if kind in (_LETTER, "#"):  # these number the fixes of a plain release
        return _FINISHED | {kind}
    return frozenset({kind})


def _is_marker(release: Release, family: Sequence[Release]) -> bool:
    """Finds a number such as 2.4.99, which marks the work towards 2.5. No counting led up to it."""
    for place, part in enumerate(release.parts):
        if place > 0 and (90 <= part <= 99 or 990 <= part <= 999):
            others = {one.parts[place] for one in family if len(one.parts) > place}
            if min(others) < 50 and not any(part * 0.6 <= other < part * 0.9 for other in others):
                return True
    return False


def by_form(releases: Iterable[Release]) -> list[list[Release]]:
    """Groups the releases by their form, and keeps their order."""
    families: dict[tuple[str, bool], list[Release]] = {}
    for release in releases:
        families.setdefault(release.form, []).append(release)
    return list(families.values())


def continues(family: Sequence[Release], last: Release) -> bool:
    """Says whether a family takes up the count where `last` left it, as `v6.0.0` does after `lxc-5.0.3`."""
    first = family[-1]
    if "/" in first.prefix + last.prefix or first.is_date != last.is_date:
        return False  # a folder in a tag's name is a component's
    return first.version > last.version and (first.is_date or first.parts[0] <= last.parts[0] + 1)


def family_of_archive(tags: Sequence[Release], archive: str, known: Release | None) -> list[Release]:
    """Of a repository's components, picks the one that has a known version, or the archive's name."""
    file = archive.rpartition("/")[2].lower()

    def likeness(family: Sequence[Release]) -> tuple[bool, bool, bool, int]:
        product = family[0].product.rstrip("/")
        has_version = any(known and one.version == known.version for one in family)
        return has_version, bool(product) and file.startswith(product), not product, len(family)

    return max(by_form(tags), key=likeness, default=[])

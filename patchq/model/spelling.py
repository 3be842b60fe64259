"""How GPU targets are spelled in source code. `VENDORS` holds all that is particular to one vendor."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property

from patchq.model.arches import arches_overlap
from patchq.model.errors import BadInput

FEATURES = r"(?::[a-z]+[+-])*"  # as in gfx90a:sramecc+:xnack-
# What may follow the first digits of a wildcard or a regular expression, as in gfx115X or gfx11(00|51).
_WILDCARD = r"(?:x(?![a-wyz])|\[[\da-z^-]+\]|\([\da-z|?:\[\]-]+\)|\\d|\.[*+?]|[*?])"
_LONGEST_SPELLING = 20  # in characters, on either side of the digits
_GROUP_SUFFIX = r"(?:[-_]\d)?[-_]generic|-(?:all|[a-z]+gpu)"


@dataclass(frozen=True, eq=False)
class Vendor:
    """Every field is a regular expression, in which case doesn't matter."""

    prefix: str
    number: str  # what follows the prefix, with one group for each part of the version
    number_hints: str  # near such a word, (11, 5, 1) or 0x1151 stands for a target
    prefix_start: str = ""  # what must hold just before the prefix
    variant: str = ""  # a letter that may follow the number
    has_hex_ids: bool = False
    features: Mapping[str, str] = field(default_factory=dict)  # the numbers of the targets that have each

    @cached_property
    def names(self) -> re.Pattern[str]:
        return re.compile(rf"(?i){self.prefix_start}(?:{self.prefix})(?P<number>{self.number})(?!\d)")

    @cached_property
    def any_target(self) -> str:
        """A pattern for one target or a group of targets, in any spelling."""
        name = rf"{self.prefix_start}(?:{self.prefix})(?:\d[a-f]?|{_WILDCARD})+{self.variant}"
        return rf"(?i:{name}(?:{_GROUP_SUFFIX})?{FEATURES}|{self.any_number})"

    @cached_property
    def any_number(self) -> str:
        version = ", *".join([r"\d\d?"] * re.compile(self.number).groups)
        in_brackets = rf"[(\[{{] *{version} *[)\]}}]"
        return rf"{in_brackets}|\b0x[\da-f]{{3,4}}\b" if self.has_hex_ids else in_brackets

    def targets_in(self, text: str) -> set["Target"]:
        """Finds the targets that a text names, or gives by number."""
        numbers = [found["number"].lower() for found in self.names.finditer(text)]
        numbers += map(_number_of, re.findall(self.any_number, text, re.IGNORECASE))
        return {Target(self, number) for number in numbers if re.fullmatch(self.number, number)}

    def rank(self, text: str) -> tuple[bool, str] | None:
        """Returns a key that sorts the first target or group in `text` by age, or None if there is none."""
        found = re.search(self.any_target, text)
        if found is None:
            return None
        is_number = re.fullmatch(self.any_number, found[0], re.IGNORECASE)
        number = _number_of(found[0]) if is_number else re.sub(r"^\D+|[:-].*", "", found[0].lower())
        return number.startswith("1"), number  # generation 10 follows generation 9


def _number_of(spelled: str) -> str:
    """Turns 0x90a and (9, 0, 10) into 90a."""
    if spelled.lower().startswith("0x"):
        return spelled[2:].lower()
    major, *rest = re.findall(r"\d+", spelled)
    return str(major) + "".join(f"{int(part):x}" for part in rest)


VENDORS = (
    Vendor(
        prefix="gfx",
        number=r"([6-9]|1\d)(\d)([\da-f])",
        number_hints="gfx|isa|arch|target",
        has_hex_ids=True,
        features={"xnack": "801|810|9..|101.|125.", "sramecc": "90[68a]|9[45].|125."},
    ),
    Vendor(
        prefix="sm_?|compute_",
        number=r"([2-9]|1\d)(\d)",
        number_hints="sm|capability|arch",
        prefix_start=r"(?-i:(?<![A-Za-z])|(?<=[a-z])(?=S))",  # "asm_100" is no target, but "isSm100" has one
        variant="[af]?",
    ),
)


@dataclass(frozen=True)
class Target:
    vendor: Vendor
    number: str  # in lower case, such as "90a"

    @classmethod
    def named(cls, name: str) -> "Target":
        for vendor in VENDORS:
            if found := vendor.names.fullmatch(name):
                return cls(vendor, found["number"].lower())
        raise BadInput(
            f"'{name}' is no GPU target",
            "Name one target, such as gfx1151 or sm_120, with no wildcard, family or feature.",
        )

    def check_sibling(self, name: str) -> None:
        sibling = Target.named(name)
        if sibling == self or sibling.vendor is not self.vendor:
            raise BadInput(
                f"{name} can't be this target's sibling", "Name another target of the same vendor."
            )

    @cached_property
    def version(self) -> tuple[int, ...]:
        parts = re.fullmatch(self.vendor.number, self.number)
        assert parts
        major, *rest = parts.groups()
        return int(major), *(int(part, 16) for part in rest)

    @cached_property
    def features(self) -> set[str]:
        return {name for name, numbers in self.vendor.features.items() if re.fullmatch(numbers, self.number)}

    @cached_property
    def name(self) -> re.Pattern[str]:
        """Matches the target's name in any case, also inside a longer word."""
        start = f"{self.vendor.prefix_start}(?P<prefix>{self.vendor.prefix})"
        return re.compile(rf"(?i){start}(?P<number>{self.number})(?!\d)(?P<features>{FEATURES})")

    @cached_property
    def spellings(self) -> re.Pattern[str]:
        """Matches the name, the version in brackets and the hex id."""
        version = ", *".join(map(str, self.version))
        pattern = rf"{self.name.pattern}|(?P<version>[(\[{{] *{version} *[)\]}}])"
        return re.compile(rf"{pattern}|(?P<hex>\b0x{self.number}\b)" if self.vendor.has_hex_ids else pattern)

    @cached_property
    def loose_spellings(self) -> re.Pattern[str]:
        """Also matches 1151 and 11:5:1, which stand for the target only in a row that is about it."""
        version = r"[,:.] *".join(map(str, self.version))
        loose = rf"(?<![\da-z.])(?:(?P<parts>{version})|(?P<plain>{self.number}))(?![\da-z])"
        return re.compile(f"{self.spellings.pattern}|{loose}")

    @cached_property
    def search_patterns(self) -> list[str]:
        """Patterns for `git grep -i`, valid as Perl and as extended ones. They may match too much.

        Each starts with plain text. As one pattern, the search would take twice as long.
        """
        version = ", *".join(map(str, self.version))
        starts = "|".join(self.number[:length] for length in range(1, len(self.number)))
        wildcard = r"""[x[(*?"'|\\]|[.][*+?]"""
        patterns = [f"({self.vendor.prefix})({self.number}|({starts})({wildcard}))", f"{version} *[])}}]"]
        if self.vendor.has_hex_ids:
            patterns.append(f"x{self.number}([^0-9a-f]|$)")
        return patterns

    def find_all(self, text: str) -> Iterator[re.Match[str]]:
        """Finds every one of the `spellings` in a whole file. Looking for the digits first is far quicker."""
        major, *rest = self.version
        digits = re.compile(f"{major}(?i:{self.number[len(str(major)) :]}|, *{rest[0]})")
        done = 0
        for hint in digits.finditer(text):
            start = max(hint.start() - _LONGEST_SPELLING, done)
            found = self.spellings.search(text, start, hint.end() + 2 * _LONGEST_SPELLING)
            if found and found.start() < hint.start():
                done = found.end()
                yield found

    def groups_in(self, text: str) -> Iterator[re.Match[str]]:
        """Finds the wildcards, prefixes and regular expressions that cover this target."""
        vendor = self.vendor
        pattern = (
            rf"(?i){vendor.prefix_start}(?P<prefix>{vendor.prefix})"
            rf"(?P<number>\d(?:\d[a-f]?|{_WILDCARD})*)(?P<suffix>{_GROUP_SUFFIX})?"
        )
        for found in re.finditer(pattern, text):
            if not vendor.names.match(found[0]) and self._is_in_group(found):
                yield found

    def _is_in_group(self, group: re.Match[str]) -> bool:
        if group["suffix"]:
            return arches_overlap([group[0]], [group["prefix"] + self.number], {})
        number = group["number"].lower()
        if "x" in number and len(number) != len(self.number):  # gfx9X isn't for gfx90a
            return False
        try:
            return re.match(re.sub(r"x|(?<=[\dx?])\?|(?<=\d)(?=\*)", ".", number), self.number) is not None
        except re.error:
            return False

    def is_covered_by(self, text: str) -> bool:
        return bool(self.spellings.search(text)) or any(self.groups_in(text))

    def has_features_of(self, text: str) -> bool:
        return self.features.issuperset(re.findall(r":([a-z]+)[+-]", text))


def respell(text: str, old: Target, new: Target, *, loosely: bool = False) -> str:
    """Writes `new` wherever `old` is, in the same spelling. It leaves out the features that `new` lacks."""

    def replace(found: re.Match[str]) -> str:
        parts = found.groupdict()
        if parts["prefix"]:
            is_upper = found["prefix"].isupper() and not found["number"].islower()
            features = filter(new.has_features_of, re.findall(":[^:]+", found["features"]))
            return found["prefix"] + (new.number.upper() if is_upper else new.number) + "".join(features)
        if parts.get("hex"):
            return found[0][:2] + (new.number.upper() if found[0][2:].isupper() else new.number)
        if parts.get("plain"):
            return new.number if new.number.isdecimal() else found[0]
        numbers = iter(new.version)
        return re.sub(r"\d+", lambda _: str(next(numbers)), found[0])

    return (old.loose_spellings if loosely else old.spellings).sub(replace, text)


def without_features(text: str) -> str:
    return re.sub(r":[a-z]+[+-]", "", text)

"""What a resolver is given, and what it gives back."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import NamedTuple

from patchq.git.line_diff import Edit
from patchq.git.trees import file_at
from patchq.merge.alignment import Pairs, edits_between, fine_edits, pair_lines, squeeze
from patchq.merge.blobs import WORD, BlobCache, Lines
from patchq.merge.budget import Budget
from patchq.merge.change import Change
from patchq.merge.markers import Recall, Region

LinePair = tuple[bytes, bytes]  # a line as the patch knew it, and as upstream has it


@dataclass(frozen=True, eq=False)
class Sides:
    """A whole file: as the patch knew it, as upstream has it, and as the patch left it."""

    base: Lines
    ours: Lines
    theirs: Lines

    @cached_property
    def our_edits(self) -> list[Edit]:
        return edits_between(self.base, self.ours)

    @cached_property
    def their_edits(self) -> list[Edit]:
        return edits_between(self.base, self.theirs)

    @cached_property
    def known_words(self) -> set[bytes]:
        return set(WORD.findall(b"".join(self.base)))

    @cached_property
    def squeezed_base(self) -> set[bytes]:
        return set(map(squeeze, self.base))

    @cached_property
    def squeezed_we_added(self) -> set[bytes]:
        return set(map(squeeze, self.we_added))

    @cached_property
    def we_removed(self) -> list[bytes]:
        return [line for edit in self.our_edits for line in self.base[edit.start : edit.end]]

    @cached_property
    def they_removed(self) -> list[bytes]:
        return [line for edit in self.their_edits for line in self.base[edit.start : edit.end]]

    @cached_property
    def we_added(self) -> list[bytes]:
        return [line for edit in self.our_edits for line in self.ours[edit.new_start : edit.new_end]]

    @cached_property
    def they_added(self) -> list[bytes]:
        return [line for edit in self.their_edits for line in self.theirs[edit.new_start : edit.new_end]]


@dataclass(frozen=True)
class Clash:
    """One place where upstream (`ours`) and the patch (`theirs`) both changed the lines `base`."""

    path: str
    start: int  # where `ours` stands in `Trees.text(path)`
    base: Lines
    ours: Lines
    theirs: Lines
    file: Sides
    base_start: int  # where `base` stands in `file.base`
    above: Sequence[LinePair] = ()
    below: Sequence[LinePair] = ()
    is_moved: bool = False  # upstream moved the code to this place
    is_rough: bool = False  # the place is good enough for markers, but not for a suggestion

    @property
    def end(self) -> int:
        return self.start + len(self.ours)

    @cached_property
    def our_hunks(self) -> list[Edit]:
        return edits_between(self.base, self.ours)

    @cached_property
    def their_hunks(self) -> list[Edit]:
        return edits_between(self.base, self.theirs)

    @cached_property
    def our_edits(self) -> list[Edit]:
        return fine_edits(self.our_hunks, self.base, self.ours)

    @cached_property
    def their_edits(self) -> list[Edit]:
        return fine_edits(self.their_hunks, self.base, self.theirs)

    @cached_property
    def pairs(self) -> Pairs:
        """Maps the lines of `base` to those of `ours` that they became."""
        return pair_lines(self.base, self.ours)

    @property
    def region(self) -> Region:
        is_crlf = any(line.endswith(b"\r\n") for line in self.file.ours[:1])
        ours, base, theirs = map(b"".join, (self.ours, self.base, self.theirs))
        return Region(ours, base, theirs, b"\r\n" if is_crlf else b"\n")

    def resolved_as(self, lines: Lines, reason: str) -> "SuggestedEdit":
        return SuggestedEdit(reason, (Replacement(self.path, self.start, self.end, tuple(lines)),))


class Replacement(NamedTuple):
    """New lines for `Trees.text(path)[start:end]`."""

    path: str
    start: int
    end: int
    lines: tuple[bytes, ...]


@dataclass(frozen=True)
class SuggestedEdit:
    reason: str
    replacements: tuple[Replacement, ...]  # the clash's own comes first; the rest may be in other files
    leaves_out: bool = False  # it gives up a part of the patch
    is_remembered: bool = False  # a person wrote it, at an earlier stop

    def after(self, step: str) -> "SuggestedEdit":
        """Puts a step that had to come first into the reason."""
        return replace(self, reason="; ".join(filter(None, [step, self.reason])))


Resolver = Callable[[Clash, "Trees"], SuggestedEdit | None]


@dataclass
class Trees:
    """The files around a clash: upstream's, with every hunk of the patch that merged."""

    blobs: BlobCache
    tree: str
    change: Change
    recall: Recall
    is_only_older: Callable[[str], bool]
    chain: Sequence[Resolver]
    texts: dict[str, Lines] = field(default_factory=dict)  # files that conflict, with upstream's side
    budget: Budget = field(default_factory=Budget)

    def text(self, path: str) -> Lines:
        if path not in self.texts:
            entry = file_at(self.blobs.store, self.tree, path)
            return self.blobs.lines(entry.id) if entry and self.blobs.is_text(entry) else []
        return self.texts[path]

    def resolve(self, clash: Clash, *, after: Resolver | None = None) -> SuggestedEdit | None:
        """Gives the first suggestion of the chain. A resolver hands a restated clash on with `after`."""
        chain = self.chain[self.chain.index(after) + 1 :] if after else self.chain
        return next(filter(None, (resolver(clash, self) for resolver in chain)), None)

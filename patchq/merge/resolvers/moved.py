"""Upstream moved the code that a hunk changes. The hunk goes after it, and is resolved there."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from posixpath import basename

from patchq.git.line_diff import Edit
from patchq.merge.alignment import kept_lines
from patchq.merge.blobs import Lines, indentation, is_significant
from patchq.merge.lines import splice
from patchq.merge.places import Candidate, Haystack, Needle
from patchq.merge.resolvers.seam import Clash, Sides, Trees

# Shares of the lines around a hunk that a place must have.
_FITS = 0.5
_FITS_IN_A_NAMESAKE = 0.15
_AS_GOOD = 0.75  # of the best place's share


@dataclass
class Followed:
    """What became of one clash's hunks."""

    moved: list[Clash] = field(default_factory=list)
    left: Clash | None = None  # the hunks that stay
    rivals: list[Candidate] = field(default_factory=list)  # places that fit one hunk equally well


class MoveSearch:
    """Follows the hunks of one file. `other_files` maps paths to their blobs from before the move."""

    def __init__(
        self, path: str, file: Sides, trees: Trees, other_files: Callable[[], Mapping[str, str]]
    ) -> None:
        self._path, self._file, self._trees, self._other_files = path, file, trees, other_files
        self._sides = {path: file}

    @cached_property
    def _kept(self) -> set[int]:
        return set(kept_lines(self._file.our_edits, len(self._file.base)))

    @cached_property
    def _here(self) -> Haystack:
        return self._haystack(self._path, lambda: self._file.base, self._file.they_added)

    def _haystack(self, path: str, earlier: Callable[[], Lines], patched: Lines) -> Haystack:
        return Haystack(path, self._trees.text(path), earlier, patched, self._trees.budget)

    @cached_property
    def _elsewhere(self) -> list[Haystack]:
        blobs = self._trees.blobs
        patched = {
            file.path: blobs.changed_lines(file.old_blob, file.new_blob)[1]
            for file in self._trees.change
            if file.path in self._other_files() and file.new and blobs.is_text(file.new)
        }
        return [
            self._haystack(path, partial(blobs.lines, blob), patched.get(path, ()))
            for path, blob in self._other_files().items()
        ]

    def follow(self, clash: Clash) -> Followed:
        followed, staying = Followed(), []
        for edit in clash.their_hunks:
            added = clash.theirs[edit.new_start : edit.new_end]
            span = clash.base_start + edit.start, clash.base_start + edit.end
            own = [line for line in (*clash.base[edit.start : edit.end], *added) if line.strip()]
            needle = Needle(self._file.base, *span, partial(self._is_gone, clash), all(map(indentation, own)))
            places = self._places(needle) if _has_lost_its_place(needle, added) else []
            if len(places) == 1:
                followed.moved.append(self._clash_at(places[0], needle, added))
            else:
                followed.rivals += places
                staying.append(edit)
        if staying:
            followed.left = _with_only(clash, staying, is_rough=bool(followed.rivals))
        return followed

    def _is_gone(self, clash: Clash, line: int) -> bool:
        return line not in self._kept and line - clash.base_start not in clash.pairs

    def _places(self, needle: Needle) -> list[Candidate]:
        found = sorted(self._fitting(needle), key=lambda place: -place.share)
        if not found and not self._file.ours:
            namesakes = [one for one in self._elsewhere if self._is_namesake(one)]
            return list(filter(None, [namesakes[0].rough_place(needle)])) if len(namesakes) == 1 else []
        return [place for place in found if place.share >= _AS_GOOD * found[0].share]

    def _fitting(self, needle: Needle) -> Iterator[Candidate]:
        for haystack in (self._here, *self._elsewhere):
            is_namesake = self._is_namesake(haystack)
            for place in haystack.places(needle, loosely=is_namesake):
                if place.share >= _FITS:
                    yield place
                elif is_namesake and place.share >= _FITS_IN_A_NAMESAKE:
                    yield replace(place, is_rough=True)

    def _is_namesake(self, haystack: Haystack) -> bool:
        """A new file with a deleted one's name is probably that file, rewritten."""
        if self._file.ours or haystack is self._here or basename(haystack.path) != basename(self._path):
            return False
        return haystack.is_new and haystack.descends_from(self._file.base)

    def _clash_at(self, place: Candidate, needle: Needle, added: Lines) -> Clash:
        text = self._trees.text(place.path)
        file = self._sides.setdefault(place.path, Sides(self._file.base, text, self._file.theirs))
        return Clash(
            place.path,
            place.start,
            self._file.base[needle.start : needle.end],
            text[place.start : place.end],
            added,
            file,
            needle.start,
            place.above,
            place.below,
            is_moved=True,
            is_rough=place.is_rough,
        )


def _with_only(clash: Clash, edits: list[Edit], *, is_rough: bool) -> Clash:
    theirs = splice(clash.base, 0, len(clash.base), [(edit, clash.theirs) for edit in edits])
    is_same = theirs == list(clash.theirs) and not is_rough
    return clash if is_same else replace(clash, theirs=theirs, is_rough=is_rough)


def _has_lost_its_place(needle: Needle, added: Lines) -> bool:
    lines = needle.lines
    if removed := [line for line in range(needle.start, needle.end) if is_significant(lines[line])]:
        return 2 * sum(map(needle.is_gone, removed)) > len(removed)
    neighbours = [*needle.above[:1], *needle.below[:1]]
    staying = [line for line in neighbours if not needle.is_gone(line)]
    if len(staying) == len(neighbours) or not staying:
        return not staying and bool(neighbours)
    # At the edge of what went, only the indentation says which side the new lines belong to.
    depth = next((indentation(line) for line in added if line.strip()), 0)
    opens_a_block = staying[0] < needle.start and any(
        line.rstrip().endswith((b":", b"{")) for line in lines[staying[0] : needle.start]
    )
    return depth > indentation(lines[staying[0]]) and not opens_a_block

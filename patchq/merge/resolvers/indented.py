"""Upstream indented the code anew, or changed its line ends. The patch's lines are changed to match."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from patchq.git.line_diff import Edit
from patchq.merge.blobs import Lines, indentation
from patchq.merge.resolvers.seam import Clash, LinePair, SuggestedEdit, Trees


class _Layout(NamedTuple):
    margin: bytes
    line_end: bytes

    @classmethod
    def of(cls, line: bytes) -> "_Layout":
        return cls(line[: len(line) - len(line.lstrip(b" \t"))], b"\r\n" if line.endswith(b"\r\n") else b"\n")

    def given_to(self, line: bytes) -> bytes:
        ending = self.line_end if line.endswith(b"\n") else b""
        text = line.removesuffix(b"\n").removesuffix(b"\r")
        return (self.margin + text.lstrip(b" \t") if text.strip() else text) + ending


def suggest(clash: Clash, trees: Trees) -> SuggestedEdit | None:
    known = _known_lines(clash)
    if not _any_changed(known.values()):
        return None
    base = [
        _Layout.of(known[i][1]).given_to(line) if i in known else line for i, line in enumerate(clash.base)
    ]
    line_end = _Layout.of(next(iter(known.values()))[1]).line_end
    base = [line if line.strip() else _Layout(b"", line_end).given_to(line) for line in base]
    theirs: list[bytes] = []
    position = 0
    for edit in clash.their_hunks:
        added = _indented_to_match(clash.theirs[edit.new_start : edit.new_end], edit, known)
        if added is None:
            return None
        theirs += [*base[position : edit.start], *added]
        position = edit.end
    above, below = ([(new, new) for _, new in pairs] for pairs in (clash.above, clash.below))
    restated = replace(clash, base=base, theirs=[*theirs, *base[position:]], above=above, below=below)
    suggestion = trees.resolve(restated, after=suggest)
    return suggestion and suggestion.after("the patch's lines take upstream's new indentation")


def is_indented_anew(clash: Clash) -> bool:
    """Says whether the patch's lines would be out of line with upstream's, if they were added as they are."""
    return _any_changed(_known_lines(clash).values())


def _any_changed(pairs: Iterable[LinePair]) -> bool:
    return any(_Layout.of(old) != _Layout.of(new) for old, new in pairs if new.endswith(b"\n"))


def _known_lines(clash: Clash) -> dict[int, LinePair]:
    """Gives the old and new form of each line in and around a clash, by its place in `base`."""
    known = dict(enumerate(clash.above, -len(clash.above)))
    known |= {i: (clash.base[i], clash.ours[j]) for i, j in clash.pairs.items()}
    known |= dict(enumerate(clash.below, len(clash.base)))
    return {i: pair for i, pair in known.items() if pair[0].strip() and not _is_directive(pair[0])}


def _is_directive(line: bytes) -> bool:
    """A preprocessor line stays at the left edge, whatever block it is in."""
    return line.startswith(b"#") and line[1:2].isalpha()


def _indented_to_match(added: Lines, edit: Edit, known: dict[int, LinePair]) -> Lines | None:
    first = next((line for line in added if line.strip() and not _is_directive(line)), None)
    model = next(iter(known.values())) if first is None else _model_for(first, edit, known)
    if model is None:
        return None
    old, new = map(_Layout.of, model)
    scale = _scale(list(known.values()))
    uses_tabs = any(line.startswith(b"\t") for _, line in known.values())
    result = []
    for line in added:
        margin = _Layout.of(line).margin
        width = indentation(model[1]) + round(scale * (indentation(line) - indentation(model[0])))
        if not line.strip() or _is_directive(line):
            margin = b""
        elif scale == 1 and margin.startswith(old.margin) and (uses_tabs or b"\t" not in margin):
            margin = new.margin + margin[len(old.margin) :]
        elif width < 0:
            return None
        else:
            margin = b"\t" * (width // 8) + b" " * (width % 8) if uses_tabs else b" " * width
        result.append(_Layout(margin, new.line_end).given_to(line))
    return result


def _model_for(line: bytes, edit: Edit, known: dict[int, LinePair]) -> LinePair | None:
    """Finds a line of the same block. There is none at the edge of a block that upstream made."""
    if replaced := next((pair for i, pair in known.items() if edit.start <= i < edit.end), None):
        return replaced
    depth = indentation(line)
    earlier = [pair for i, pair in known.items() if i < edit.start]
    above = next((pair for pair in reversed(earlier) if indentation(pair[0]) <= depth), None)
    below = next((pair for i, pair in known.items() if i >= edit.end), None)
    if below is None or indentation(below[0]) != depth:
        return above or below
    if above is None or indentation(above[0]) < depth or indentation(above[1]) == indentation(below[1]):
        return below
    return None


def _scale(pairs: Sequence[LinePair]) -> float:
    """Finds a new width for each level, as from two spaces to four."""
    widths = sorted({(indentation(old), indentation(new)) for old, new in pairs})
    (first_old, first_new), rest = widths[0], widths[1:]
    ratios = {(new - first_new) / (old - first_old) if old > first_old else 0 for old, new in rest}
    # One level that moved may as well be a block that was wrapped, unless the width only doubled or halved.
    ratio = ratios.pop() if len(ratios) == 1 else 0
    return ratio if ratio > 0 and first_new == ratio * first_old else 1

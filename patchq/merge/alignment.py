"""Says which line became which, where a diff sees only one block replaced by another."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain

from patchq.git.line_diff import Edit, line_edits
from patchq.merge.blobs import WORD, Lines

Pairs = dict[int, int]

_COMMENT = (b"//", b"#", b"/*")  # a line that was commented out is no edit of the code
_ALIKE = 0.45  # the share of two lines' words that makes one an edit of the other
_MOST_COMPARISONS = 2500  # comparing every line with every other is quadratic


def squeeze(line: bytes) -> bytes:
    return line.translate(None, b" \t\n\r\v\f")


def edits_between(old: Lines, new: Lines) -> list[Edit]:
    return line_edits(b"".join(old), b"".join(new))


def kept_lines(edits: Sequence[Edit], length: int) -> Pairs:
    """Maps the lines that no edit changed to their new numbers."""
    pairs: Pairs = {}
    old = new = 0
    for edit in [*edits, Edit(length, length, 0, 0)]:
        pairs.update(zip(range(old, edit.start), range(new, new + edit.start - old), strict=True))
        old, new = edit.end, edit.new_end
    return pairs


def equal_pairs(old: Lines, new: Lines) -> Pairs:
    """Pairs, in order, the lines that differ in white space at most."""
    before, after = ([squeeze(line) + b"\n" for line in side] for side in (old, new))
    return kept_lines(edits_between(before, after), len(old))


def pair_lines(old: Lines, new: Lines) -> Pairs:
    """Pairs, in order, the lines that are equal or have most of their words in common."""
    if len(old) * len(new) <= _MOST_COMPARISONS:
        return _best_pairs(old, new)
    return _with_gaps_paired(equal_pairs(old, new), old, new, _best_pairs)


def pair_in_files(old: Lines, new: Lines) -> Pairs:
    """Pairs the lines of two whole files. Those that each has just once are the surest, and go first."""
    counts = [Counter(map(squeeze, side)) for side in (old, new)]
    unique = {line for line, count in counts[0].items() if count == counts[1][line] == 1}
    in_old, in_new = ([i for i, line in enumerate(side) if squeeze(line) in unique] for side in (old, new))
    anchors = equal_pairs([old[i] for i in in_old], [new[j] for j in in_new])
    return _with_gaps_paired({in_old[i]: in_new[j] for i, j in anchors.items()}, old, new, pair_lines)


def _with_gaps_paired(anchors: Pairs, old: Lines, new: Lines, pair: Callable[[Lines, Lines], Pairs]) -> Pairs:
    pairs = dict(anchors)
    start = new_start = 0
    for end, new_end in [*anchors.items(), (len(old), len(new))]:
        between = pair(old[start:end], new[new_start:new_end])
        pairs.update((start + i, new_start + j) for i, j in between.items())
        start, new_start = end + 1, new_end + 1
    return dict(sorted(pairs.items()))


def _best_pairs(old: Lines, new: Lines) -> Pairs:
    if not 0 < len(old) * len(new) <= _MOST_COMPARISONS:
        return {}
    worth = _worth_of_pairs(old, new)
    best = [[0.0] * (len(new) + 1) for _ in range(len(old) + 1)]
    for i in reversed(range(len(old))):
        row, below = best[i], best[i + 1]
        for j in reversed(range(len(new))):
            row[j] = max(below[j], row[j + 1], worth[i].get(j, 0) + below[j + 1])
    pairs: Pairs = {}
    i = j = 0
    while i < len(old) and j < len(new):
        if j in worth[i] and best[i][j] == worth[i][j] + best[i + 1][j + 1]:
            pairs[i] = j
            i, j = i + 1, j + 1
        elif best[i][j] == best[i + 1][j]:
            i += 1
        else:
            j += 1
    return pairs


def _worth_of_pairs(old: Lines, new: Lines) -> list[dict[int, float]]:
    """Scores each old line against the new ones. A word that many lines have says little."""
    old_words, new_words = ([set(WORD.findall(line)) for line in side] for side in (old, new))
    weight = {word: 1 / max(count, 2) for word, count in Counter(chain(*old_words, *new_words)).items()}
    others = [
        (squeeze(line), words, sum(map(weight.__getitem__, words)))
        for line, words in zip(new, new_words, strict=True)
    ]
    scores = []
    for line, words in zip(old, old_words, strict=True):
        key, size, row = squeeze(line), sum(map(weight.__getitem__, words)), {}
        for j, (other_key, other_words, other_size) in enumerate(others):
            if key == other_key:
                row[j] = 0.1 + size
            elif (shared := words & other_words) and key.startswith(_COMMENT) == other_key.startswith(
                _COMMENT
            ):
                common = sum(map(weight.__getitem__, shared))
                if 2 * common >= _ALIKE * (size + other_size):
                    row[j] = 0.9 * common
        scores.append(row)
    return scores


def fine_edits(hunks: Sequence[Edit], old: Lines, new: Lines) -> list[Edit]:
    """Splits hunks, so that a line that was only edited is an edit of its own."""
    return [fine for hunk in hunks for fine in _split(hunk, old, new)]


def _split(edit: Edit, old: Lines, new: Lines) -> Iterator[Edit]:
    pairs = pair_lines(old[edit.start : edit.end], new[edit.new_start : edit.new_end])
    start, new_start = edit.start, edit.new_start
    for i, j in pairs.items():
        i, j = edit.start + i, edit.new_start + j
        if not WORD.search(old[i]):
            continue  # a bracket or a blank line may belong to anything
        if (start, new_start) != (i, j):
            yield Edit(start, i, new_start, j)
        if old[i] != new[j]:
            yield Edit(i, i + 1, j, j + 1)
        start, new_start = i + 1, j + 1
    end = edit.end
    while end > start and not old[end - 1].strip():
        end -= 1
    if start < end < edit.end and new_start < edit.new_end and new[edit.new_end - 1].strip():
        # Blank lines that went with it aren't part of what was rewritten.
        yield Edit(start, end, new_start, edit.new_end)
        start, new_start = end, edit.new_end
    if (start, new_start) != (edit.end, edit.new_end):
        yield Edit(start, edit.end, new_start, edit.new_end)

"""The sides changed different words of one line, or upstream wrapped the lines another way."""

import re
from collections import Counter
from collections.abc import Sequence
from difflib import SequenceMatcher

from patchq.git.line_diff import Edit
from patchq.merge.alignment import WORD, squeeze
from patchq.merge.blobs import Lines, overlaps, split_lines, words
from patchq.merge.lines import Cluster, clusters, sides_of, splice
from patchq.merge.resolvers.adjacent import interleave
from patchq.merge.resolvers.seam import Clash, Proposal, Trees

# Whole items come first, since a list lines up best that way. A version such as `1.2.3` is never split.
_ITEM = re.compile(rb"""[^\s,;|()\[\]{}"']+|\r?\n|[ \t]+|.""", re.DOTALL)
_FINE = re.compile(rb"[\w\x80-\xff]+(?:[.-]\d[\w.]*)*|[-+*/<>=!&|:]+|\r?\n|[ \t]+|.", re.DOTALL)
# What can stand beside another of its kind: it has a separator at one end, or names a GPU target.
_LIST_ITEM = re.compile(rb"""^["']?\s*[,;|]|[,|]\s*["']?$|^[^\s()]+;$|gfx\d""")
_COMMENT = re.compile(rb"(?:^|(?<=[\s;]))(?://|#(?![a-z])).*|/\*.*?(?:\*/|$)", re.MULTILINE)
_NEGATION = re.compile(rb"!|\b(?:not|NOT|false|False)\b|== *0\b")
_MOST_WORDS = 0.6
_MOST_TOKENS = 4000  # the token diff is quadratic


def propose(clash: Clash, trees: Trees) -> Proposal | None:
    merged = interleave(clash, _merge_words)
    return None if merged is None else clash.settled_as(merged, "different items of one line")


def _merge_words(base: Lines, ours: Lines, theirs: Lines) -> Lines | None:
    was, mine, yours = (len(_NEGATION.findall(b"".join(side))) for side in (base, ours, theirs))
    if not (ours and theirs) or was not in (mine, yours):
        return None  # two negations would cancel
    for token in (_ITEM, _FINE):
        tokens = [token.findall(b"".join(side)) for side in (base, ours, theirs)]
        merged = _merge_tokens(*tokens) if max(map(len, tokens)) <= _MOST_TOKENS else None
        if merged is not None and is_faithful(base, ours, theirs, lines := split_lines(b"".join(merged))):
            return lines
    return None


def token_edits(old: Lines, new: Lines) -> list[Edit]:
    steps = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    return [Edit(*step[1:]) for step in steps if step[0] != "equal"]


def _merge_tokens(base: Lines, ours: Lines, theirs: Lines) -> Lines | None:
    our_edits, their_edits = token_edits(base, ours), token_edits(base, theirs)
    if _is_rewritten(base, our_edits) or _is_rewritten(base, their_edits):
        return None
    merged: list[bytes] = []
    position, known = 0, words(base)
    we_bring: set[bytes] = set()
    they_bring: set[bytes] = set()
    for cluster in clusters(our_edits, their_edits):
        was, (mine, yours) = base[cluster.start : cluster.end], sides_of(base, ours, theirs, cluster)
        joined = mine if mine == yours else _join(base, ours, theirs, cluster)
        if joined is None:
            return None
        if mine != yours:
            we_bring.update(words(mine) - words(was))
            they_bring.update(words(yours) - words(was))
        merged += [*base[position : cluster.start], *joined]
        position = cluster.end
    if (we_bring & they_bring) - known.keys() or (they_bring and they_bring <= we_bring):
        return None  # both added it, at different places
    return [*merged, *base[position:]]


def _is_rewritten(base: Lines, edits: Sequence[Edit]) -> bool:
    """A line that has lost most of its words is another line, whatever is left of it."""
    lost = words(token for edit in edits for token in (*base[edit.start : edit.end], b" "))
    return lost.total() >= _MOST_WORDS * words(base).total()


def _join(base: Lines, ours: Lines, theirs: Lines, cluster: Cluster) -> Lines | None:
    mine, yours = sides_of(base, ours, theirs, cluster)
    was = squeeze(b"".join(base[cluster.start : cluster.end]))
    if not cluster.theirs:
        return mine
    if not cluster.ours or (was and squeeze(b"".join(mine)) == was):
        return yours
    if any(overlaps(a[:2], b[:2]) for a in cluster.ours for b in cluster.theirs):
        return None
    edits = [*((edit, ours) for edit in cluster.ours), *((edit, theirs) for edit in cluster.theirs)]
    written = [(edit, b"".join(text[edit.new_start : edit.new_end])) for edit, text in edits]
    inserted = [text for edit, text in written if edit.start == edit.end]
    # Words that meet with no separator would make a phrase that neither side wrote.
    if not all(_LIST_ITEM.search(text) or text.isspace() for text in inserted):
        return None
    if not inserted and all(text.strip() for _, text in written):
        return None
    return splice(base, cluster.start, cluster.end, edits)


def is_faithful(base: Lines, ours: Lines, theirs: Lines, merged: Lines) -> bool:
    """Checks that no two lines or words ran together, and that no code went into a comment."""
    known = words(base)
    if not all(line in ours or line in theirs or known.keys() & WORD.findall(line) for line in merged):
        return False
    was, mine, yours, got = map(_words_by_role, (base, ours, theirs, merged))
    return all(
        min(least := (mine[word], yours[word], mine[word] + yours[word] - was[word]))
        <= got[word]
        <= max(least)
        and (got[word] or not (mine[word] > was[word] or yours[word] > was[word]))
        for word in {*mine, *yours, *got}
    )


def _words_by_role(lines: Lines) -> Counter[bytes]:
    text = b"".join(lines)
    in_comments = (b"#" + word for comment in _COMMENT.findall(text) for word in WORD.findall(comment))
    return words([_COMMENT.sub(b" ", text)]) + Counter(in_comments)

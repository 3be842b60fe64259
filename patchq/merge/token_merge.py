"""A three-way merge of tokens, for lines that both sides changed.

A text is split into tokens and the gaps between them. A gap holds white space, line continuations and the
separators of a list. Only tokens are compared, so wrapping a list anew is no edit, and neither is the comma
that the last item gains. The gaps are merged afterwards, which keeps each side's layout.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from patchq.code.languages import AUTOCONF, CMAKE, CONFIG, MAKE, OTHER, SHELL, C, Language
from patchq.git.line_diff import Edit, line_edits
from patchq.merge.alignment import kept_lines
from patchq.merge.blobs import WORD, Lines, split_lines, words
from patchq.merge.lines import overlapping_clusters

_SIGN = rb"""\|\||;(?=\s|$)|\\(?!\r?\n)|[^\s,;|\\]"""
# Whole items are tried first, since a list lines up best that way.
ITEM = re.compile(rb"""("[\w./+=-]*"|'[\w./+=-]*'|[^\s,;|\\()\[\]{}"']+|%s)""" % _SIGN)
# A version such as `1.2.3` is never split.
_WORD_OR_SIGN = re.compile(rb"([\w\x80-\xff]+(?:[.-]\d[\w.]*)*|[-+*/<>=!&:]+|%s)" % _SIGN)
_SEPARATOR = re.compile(rb"[,;|]")
_NEGATION = re.compile(rb"!|\b(?:not|NOT|false|False)\b|== *0\b")
_LISTS_WITH_SPACES = (AUTOCONF, CMAKE, CONFIG, MAKE, SHELL)
_REWRITTEN = 0.6  # the share of its words whose loss makes a text another one
_ALIKE_BYTES = 3  # `gfx942` and `gfx1100` are items of one list, and so are `a.cpp` and `b.cpp`
_EDGE = b"\0"  # the token before the first one, and after the last


def merge_tokens(language: Language, base: Lines, ours: Lines, theirs: Lines) -> Lines | None:
    """Makes both sides' edits. None means that they collide, or that the result can't be trusted."""
    texts = [b"".join(side) for side in (base, ours, theirs)]
    before, in_ours, in_theirs = (len(_NEGATION.findall(text)) for text in texts)
    if not (base and ours and theirs) or before not in (in_ours, in_theirs):
        return None  # two negations would cancel
    for pattern in (ITEM, _WORD_OR_SIGN):
        merged = _TokenMerge(language, *(_Text.split(text, pattern) for text in texts)).run()
        if merged is not None and _is_faithful(language, base, ours, theirs, split_lines(merged)):
            return split_lines(merged)
    return None


class _Text(NamedTuple):
    tokens: list[bytes]
    gaps: list[bytes]  # the gap after each token but the last

    @classmethod
    def split(cls, text: bytes, pattern: re.Pattern[bytes]) -> "_Text":
        parts = pattern.split(text)
        return cls([_EDGE, *parts[1::2], _EDGE], parts[::2])


class _Side:
    """One side's text, and how it differs from the base."""

    def __init__(self, base: _Text, text: _Text) -> None:
        self.tokens, self.gaps = text
        old, new = (b"".join(token + b"\n" for token in one.tokens[1:-1]) for one in (base, text))
        self.edits = [Edit(*(index + 1 for index in edit)) for edit in line_edits(old, new)]
        self.kept = kept_lines(self.edits, len(base.tokens))
        self.removed = [token for edit in self.edits for token in base.tokens[edit.start : edit.end]]
        self.new_items = {token for edit in self.edits for token in self.added(edit)} - set(base.tokens)
        self.replacing = {token for edit in self.edits if edit.start < edit.end for token in self.added(edit)}

    def added(self, edit: Edit) -> list[bytes]:
        return self.tokens[edit.new_start : edit.new_end]


class _Token(NamedTuple):
    """A token of the result, and its index in each text that has it."""

    text: bytes
    base: int | None = None
    ours: int | None = None
    theirs: int | None = None


class _Collision(Exception):
    pass


class _TokenMerge:
    def __init__(self, language: Language, base: _Text, ours: _Text, theirs: _Text) -> None:
        self._language, self._base = language, base
        self._ours, self._theirs = _Side(base, ours), _Side(base, theirs)

    def run(self) -> bytes | None:
        if self._is_rewritten(self._ours) or self._is_rewritten(self._theirs):
            return None
        if self._changes_another_call(self._ours, self._theirs) or self._changes_another_call(
            self._theirs, self._ours
        ):
            return None
        try:
            tokens = self._without_repeats(list(self._tokens()))
            text = b"".join(self._gap(left, right) + right.text for left, right in pairwise(tokens))
        except _Collision:
            return None
        return text.removesuffix(_EDGE)

    def _is_rewritten(self, side: _Side) -> bool:
        lost, had = (len(WORD.findall(b" ".join(tokens))) for tokens in (side.removed, self._base.tokens))
        return lost >= _REWRITTEN * had

    def _changes_another_call(self, caller: _Side, other: _Side) -> bool:
        """One side calls another function, and the other side adds or removes arguments of the old one."""
        tokens = self._base.tokens
        resized = {
            edit.start for edit in other.edits if edit.end - edit.start != edit.new_end - edit.new_start
        }
        is_replaced: list[bool] = []  # for each call that is open at a token
        for index, token in enumerate(tokens):
            if index in resized and is_replaced and is_replaced[-1]:
                return True
            if token == b"(":
                is_name = WORD.search(tokens[index - 1]) is not None
                is_replaced.append(
                    is_name
                    and index in caller.kept
                    and index - 1 not in caller.kept
                    and index - 1 in other.kept
                )
            elif token == b")" and is_replaced:
                is_replaced.pop()
        return False

    def _tokens(self) -> Iterator[_Token]:
        position = 0
        for cluster in overlapping_clusters(self._ours.edits, self._theirs.edits):
            yield from self._kept(position, cluster.start)
            yield from self._written(cluster.ours, cluster.theirs, cluster.start, cluster.end)
            position = cluster.end
        yield from self._kept(position, len(self._base.tokens))

    def _kept(self, start: int, end: int) -> Iterator[_Token]:
        for index in range(start, end):
            yield _Token(self._base.tokens[index], index, self._ours.kept[index], self._theirs.kept[index])

    def _written(self, our_edits: list[Edit], their_edits: list[Edit], start: int, end: int) -> list[_Token]:
        """Gives what stands in place of the base's tokens `start:end`, which these edits span."""
        ours = [
            _Token(self._ours.tokens[index], ours=index)
            for edit in our_edits
            for index in range(edit.new_start, edit.new_end)
        ]
        theirs = [
            _Token(self._theirs.tokens[index], theirs=index)
            for edit in their_edits
            for index in range(edit.new_start, edit.new_end)
        ]
        if not (our_edits and their_edits):
            return ours + theirs
        if [token.text for token in ours] == [token.text for token in theirs]:
            return [mine._replace(theirs=other.theirs) for mine, other in zip(ours, theirs, strict=True)]
        if start == end:
            return ours + theirs
        # One side may add items among those that the other removed.
        adding = our_edits if ours else their_edits
        is_insertion = not (ours and theirs) and all(edit.start == edit.end for edit in adding)
        if is_insertion and all(map(self._is_in_a_list, range(start, end))):
            return ours + theirs
        raise _Collision

    def _is_in_a_list(self, index: int) -> bool:
        """Says whether one of the base's tokens is an item of a list."""
        tokens, gaps = self._base
        if not WORD.search(tokens[index]):
            return False
        for neighbour in (index - 1, index + 1):
            gap = gaps[min(index, neighbour)]
            spaces_separate = self._language in _LISTS_WITH_SPACES or b"\\" in gap
            if _SEPARATOR.search(gap) or _are_alike(tokens[index], tokens[neighbour]):
                return True
            if gap and spaces_separate and WORD.search(tokens[neighbour]):
                return True
        return False

    def _without_repeats(self, tokens: list[_Token]) -> list[_Token]:
        """Keeps upstream's copy alone of an item that the two sides add at different places."""
        shared = self._ours.new_items & self._theirs.new_items
        of_ours = {token.text for token in tokens if token.ours is not None and token.theirs is None}
        replacing = self._ours.replacing | self._theirs.replacing
        repeats = set(filter(WORD.search, shared & of_ours))
        kept: list[_Token] = []
        for token in tokens:
            if token.ours is not None or token.theirs is None or token.text not in repeats:
                kept.append(token)
            elif token.text in replacing or not self._stands_alone(token.theirs):
                raise _Collision
            elif kept[-1].theirs == token.theirs - 1:
                # The token before takes its place in the patch's text, which keeps a line break after it.
                kept[-1] = kept[-1]._replace(theirs=token.theirs)
        return kept

    def _stands_alone(self, index: int) -> bool:
        """Says whether one of the patch's tokens is a whole item, and not a part of an expression."""
        tokens, gaps = self._theirs.tokens, self._theirs.gaps
        for neighbour in (index - 1, index + 1):
            gap, other = gaps[min(index, neighbour)], tokens[neighbour]
            is_edge = other in ((b"(", b"[", b"{", b"=") if neighbour < index else (b")", b"]", b"}"))
            is_item = bool(gap and WORD.search(other))
            if not (_SEPARATOR.search(gap) or is_edge or is_item or other in (_EDGE, b'"', b"'")):
                return False
        return True

    def _gap(self, left: _Token, right: _Token) -> bytes:
        ours = _between(self._ours.gaps, left.ours, right.ours)
        theirs = _between(self._theirs.gaps, left.theirs, right.theirs)
        if ours is not None and theirs is not None:
            return _merge_gaps(_between(self._base.gaps, left.base, right.base), ours, theirs)
        if ours is not None:
            return self._beside_an_edit(left, right, ours, self._theirs)
        if theirs is not None:
            return self._beside_an_edit(left, right, theirs, self._ours)
        return self._between_two_edits(left, right)

    def _beside_an_edit(self, left: _Token, right: _Token, gap: bytes, other: _Side) -> bytes:
        """One side edited here and left the gap as it was. The other side may have changed that gap."""
        if left.base is not None and right.base is None:
            index = left.base
        elif right.base is not None and left.base is None:
            index = right.base - 1
        else:
            return gap
        changed = _between(other.gaps, other.kept.get(index), other.kept.get(index + 1))
        return changed if changed is not None and gap == self._base.gaps[index] else gap

    def _between_two_edits(self, left: _Token, right: _Token) -> bytes:
        """Neither side has these two tokens next to each other."""
        after_left = self._gaps_around(left, 0)
        before_right = self._gaps_around(right, -1)
        if left.base is not None and right.base is not None:
            # Both removed items. At the edge of a list, no separator is left.
            gaps = after_left + before_right if WORD.search(right.text) else before_right + after_left
            return next((gap for gap in gaps if not _SEPARATOR.search(gap)), gaps[0])
        if left.base is not None:
            return after_left[0 if right.ours is not None else -1]
        if right.base is not None:
            return before_right[0 if left.ours is not None else -1]
        gaps = [before_right[0], after_left[0]]
        if separating := [gap for gap in gaps if _SEPARATOR.search(gap)]:
            return separating[0]
        spaces = [gap for gap in gaps if gap]
        if spaces and (_are_alike(left.text, right.text) or self._are_items(left, right)):
            return spaces[0]
        raise _Collision  # the two would make a phrase that neither side wrote

    def _gaps_around(self, token: _Token, offset: int) -> list[bytes]:
        """Gives the gap after a token, or at offset -1 before it, on each side that has the token."""
        places = ((self._ours, token.ours), (self._theirs, token.theirs))
        return [side.gaps[index + offset] for side, index in places if index is not None]

    def _are_items(self, left: _Token, right: _Token) -> bool:
        is_plain = all(WORD.search(token.text) for token in (left, right))
        return is_plain and self._language in _LISTS_WITH_SPACES


def _between(gaps: Sequence[bytes], left: int | None, right: int | None) -> bytes | None:
    """Gives the gap between two tokens of a text, if they are neighbours there."""
    return gaps[left] if left is not None and right == left + 1 else None


def _merge_gaps(base: bytes | None, ours: bytes, theirs: bytes) -> bytes:
    if ours == base:
        return theirs
    if theirs in (base, ours):
        return ours
    was, in_ours, in_theirs = (_SEPARATOR.findall(gap or b"") for gap in (base, ours, theirs))
    if in_theirs in (was, in_ours):
        return ours
    if in_ours == was:
        return theirs
    raise _Collision


def _are_alike(first: bytes, second: bytes) -> bool:
    if first.startswith(b"-") and second.startswith(b"-"):
        return True
    size = _ALIKE_BYTES
    is_long = min(len(first), len(second)) > size
    return is_long and (first[:size] == second[:size] or first[-size:] == second[-size:])


def _is_faithful(language: Language, base: Lines, ours: Lines, theirs: Lines, merged: Lines) -> bool:
    """Checks that no two words ran together, and that no code went into a comment or came out of one."""
    was, in_ours, in_theirs, got = (_words_by_role(language, side) for side in (base, ours, theirs, merged))
    for word in {*in_ours, *in_theirs, *got}:
        counts = (in_ours[word], in_theirs[word], in_ours[word] + in_theirs[word] - was[word])
        is_new = in_ours[word] > was[word] or in_theirs[word] > was[word]
        if not min(counts) <= got[word] <= max(counts) or (is_new and not got[word]):
            return False
    return True


def _words_by_role(language: Language, lines: Lines) -> Counter[bytes]:
    """Counts words. One in a comment counts as another word than the same one in code."""
    text = b"".join(lines)
    # In a language that the lexer has no pattern for, both of the usual kinds of comment count.
    readings = (C, CONFIG) if language is OTHER else (language,)
    comments = [
        one for reading in readings for one in reading.asides("", text, 0, len(text)) if one.is_comment
    ]
    in_comments = words(text[start:end] + b" " for start, end, _ in comments)
    return (words(lines) - in_comments) + Counter({b"#" + word: count for word, count in in_comments.items()})

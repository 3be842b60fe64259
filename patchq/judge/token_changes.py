"""One commit's change to the lines of a hunk, as the tokens that went and the tokens that came.

A name that the commit changes in other places too is a rename, and counts as the same token. This module
only finds the facts. `reworks.py` says what they mean.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cached_property

from patchq.code.source import Source, Token, is_name, is_word
from patchq.git.line_diff import Edit, line_edits
from patchq.judge.forms import Bag, Form, Reading, are_opposites, count_run, is_gpu_target, size
from patchq.judge.history import History, Step
from patchq.judge.tracker import Passage, Position
from patchq.merge.blobs import Span

_MOST_LINES_SOUGHT = 300  # each is sought in all of the new text


class TokenChange:
    def __init__(self, history: History, form: Form, step: Step, passage: Passage) -> None:
        self.history, self.step, self.passage, self.reading = history, step, passage, form.reading
        before, after = passage.before, passage.after
        self.edits = passage.own_edits if after else [Edit(*before.span, 0, 0)]
        self.old = self._source(before, [edit[:2] for edit in self.edits])
        self.new = self._source(after, [edit[2:] for edit in self.edits])
        self.was, self.now = self._read_edits(self.reading)
        # The edits may change neighbouring lines too. These are the hunk's own among the old ones.
        first, last = before.span
        self.own_lines = [
            at for edit in self.edits for at in range(max(edit.start, first), min(edit.end, last))
        ]
        own = [token for line in self.own_lines for token in self.old_line(line)]
        if renames := self._renames():
            self.was, own = _renamed(self.was, renames), _renamed(own, renames)
            form = form._replace(
                brought=Counter(_renamed(form.brought.elements(), renames)),
                taken=Counter(_renamed(form.taken.elements(), renames)),
                unpatched=_renamed(form.unpatched, renames),
            )
        self.form, self.own = form, Counter(own)
        self.came = Counter(self.now) - Counter(self.was)
        self.gone = Counter(self.was) - Counter(self.now)
        self.lost = self.gone & self.own & form.brought  # of the tokens that the hunk brought

    def _source(self, position: Position | None, edited: Sequence[Span]) -> Source:
        if position is None:
            return Source(self.passage.before.path, b"")
        spans = [position.span, *edited]
        around = min(start for start, _ in spans), max(end for _, end in spans)
        return self.history.blobs.source(position.path, position.entry.id, around)

    def _read_edits(self, reading: Reading) -> tuple[list[bytes], list[bytes]]:
        was = [token for edit in self.edits for token in reading.read(self.old, edit[:2])]
        return was, [token for edit in self.edits for token in reading.read(self.new, edit[2:])]

    @property
    def whole_files(self) -> tuple[Source, Source]:
        """`old` and `new` may be excerpts, and these are not."""
        blobs, (before, after, *_) = self.history.blobs, self.passage
        new = blobs.source(after.path, after.entry.id) if after else self.new
        return blobs.source(before.path, before.entry.id), new

    def old_line(self, line: int) -> list[bytes]:
        return self.reading.read(self.old, (line, line + 1))

    def share(self, tokens: Bag) -> float:
        """Says how much of the hunk some tokens are."""
        return size(tokens & self.form.brought) / max(size(self.form.brought), self.form.first_size, 1)

    def share_of_lines(self, tokens: Bag) -> float:
        """Says how much of the hunk the lines with these tokens are. One wrong token spoils a whole line."""
        lines = [line for line in map(self.old_line, self.own_lines) if not tokens.keys().isdisjoint(line)]
        by_size = self.share(Counter(token for line in lines for token in line))
        return max(by_size, min(len(lines), tokens.total()) / max(self.form.first_lines, 1))

    @cached_property
    def tokens(self) -> tuple[list[Token], list[Token]]:
        """The old and the new tokens of code, with their places."""
        old = [token for edit in self.edits for token in self.old.tokens(edit[:2])]
        return old, [token for edit in self.edits for token in self.new.tokens(edit[2:])]

    @cached_property
    def token_edits(self) -> list[Edit]:
        """The diff between the two lists of `tokens`."""
        old, new = (b"".join(token.text + b"\n" for token in side) for side in self.tokens)
        return line_edits(old, new) if old and new and old != new else []

    def is_own(self, old_token: Token) -> bool:
        start, end = self.passage.before.span
        return self.old.offset(start) <= old_token.start < self.old.offset(end)

    @cached_property
    def swaps(self) -> list[tuple[bytes, bytes]]:
        """Each old token with the new one in its place, if the commit only put some tokens for others."""
        if len(self.was) != len(self.now):
            return []
        return [(old, new) for old, new in zip(self.was, self.now, strict=True) if old != new]

    @cached_property
    def new_names(self) -> list[bytes]:
        """The names that came. Words in a string count only if the hunk lost such words."""
        names = [token for token in self.came if is_name(token) and token not in self.form.taken]
        if self.reading is not Reading.CODE or not names:
            return names
        old, new = self.tokens
        if any(token.is_quoted and token.text in self.lost for token in old):
            return names
        unquoted = {token.text for token in new if not token.is_quoted}
        return [name for name in names if name in unquoted]

    @cached_property
    def neighbours_lost(self) -> int:
        """How many lines of code around the hunk the same edits took away."""
        own = set(self.own_lines)
        others = (line for edit in self.edits for line in range(edit.start, edit.end) if line not in own)
        lines = (list(filter(is_word, self.old_line(line))) for line in others)
        return sum(1 for line in lines if 2 * sum(word in self.gone for word in line) > len(line))

    @cached_property
    def commented_out(self) -> Bag:
        """The tokens of those of the hunk's lines that are now in a comment."""
        found: Bag = Counter()
        if self.reading is not Reading.CODE or not self.lost:
            return found
        old_text, new_text = self._read_edits(Reading.TEXT)
        if not self.lost & (Counter(new_text) - Counter(self.now)):
            return found
        for line in map(self.old_line, self.own_lines[:_MOST_LINES_SOUGHT]):
            in_old_comments = count_run(old_text, line) - count_run(self.was, line)
            in_new_comments = count_run(new_text, line) - count_run(self.now, line)
            if any(map(is_name, line)) and in_new_comments > in_old_comments:
                found += Counter(line) & self.lost
        return found

    def _renames(self) -> dict[bytes, bytes]:
        vanished = {name for name in set(self.was).difference(self.now) if is_name(name)}
        if self.reading is not Reading.CODE or not vanished:
            return {}
        old, new = self.tokens
        swaps = Counter(
            (was.text, now.text)
            for edit in self.token_edits
            if edit.end - edit.start == edit.new_end - edit.new_start
            for was, now in zip(old[edit.start : edit.end], new[edit.new_start : edit.new_end], strict=True)
        )
        renames = {}
        for (was, now), count in swaps.items():
            if was not in vanished or not is_name(now) or is_gpu_target(was) or are_opposites([was], [now]):
                continue
            if count > 1 or self._is_renamed_elsewhere(was, now):
                renames[was] = now
        return renames

    def _is_renamed_elsewhere(self, was: bytes, now: bytes) -> bool:
        here = [source.data for source in self.whole_files]
        if _gain(was, *here) < -1 and _gain(now, *here) > 1:
            return True
        if len(self.was) != len(self.now):
            return False
        history, blobs = self.history, self.history.blobs
        others = [one for one in history.written_by(self.step.commit) if one.path != self.step.path]
        for _, old, new in history.readable(others, near=self.step.path):
            if old and new and blobs.is_text(old) and blobs.is_text(new):
                there = blobs.data(old.id), blobs.data(new.id)
                if _gain(was, *there) < 0 < _gain(now, *there):
                    return True
        return False


def _gain(name: bytes, old: bytes, new: bytes) -> int:
    """Says how many more times the new text has a name than the old one."""
    # The pattern starts with the name itself, which lets `re` skip ahead.
    pattern = re.compile(re.escape(name) + rb"(?!\w)(?<!\w%s)" % re.escape(name))
    return len(pattern.findall(new)) - len(pattern.findall(old))


def _renamed(tokens: Iterable[bytes], renames: dict[bytes, bytes]) -> list[bytes]:
    return [renames.get(token, token) for token in tokens]

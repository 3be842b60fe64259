"""Says what one upstream commit did to a hunk that had landed.

It compares the tokens of the hunk's lines before and after the commit, so comments, indentation and line
breaks never matter. Only two things are harmless: the hunk's tokens are still there, or the commit brought
new code for them. Any other change is a setback, including one that nobody foresaw.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher
from functools import cached_property

from patchq.code.languages import PROSE
from patchq.code.source import Source, Token, is_word, split_tokens
from patchq.git.line_diff import Edit, line_edits
from patchq.judge.events import Event, Happening
from patchq.judge.forms import (
    SEPARATORS,
    Bag,
    Form,
    Reading,
    count_run,
    essence,
    is_name,
    size,
    with_neighbours,
)
from patchq.judge.functions import function_around, function_in
from patchq.judge.history import History, Step
from patchq.judge.thresholds import (
    DISTINCTIVE_CHARACTERS,
    FEW_NEIGHBOURS,
    MOVED_SHARE,
    NEARBY_LINES,
    SAME_WORD_RATIO,
    WORDS_OF_NEW_CODE,
)
from patchq.judge.tracker import Passage, Position, added_lines
from patchq.merge.blobs import Span, words
from patchq.model.regex import regex

_MOST_LINES_SOUGHT = 300  # each is sought in all of the new text
_NEGATIONS = {(b"", b"!"), (b"", b"not"), (b"", b"NOT"), (b"==", b"!="), (b"ifdef", b"ifndef")}
_SHORT_CUTS = frozenset(b"&& || and or AND OR".split())
# What may come to stand in front of a statement and leave it running.
_HARMLESS_PREFIX = regex(
    rb"(?:.* )?(?:=|\+=|,|\.|::|->|\( void \))"
    rb"|(?:.* )?(?:return|await|static|const|constexpr|inline|extern|unsigned|local|export)"
    rb"|(?:else )?(?:if|while)(?: \()*(?: !| not)?(?: \()*"
)
_GPU_TARGET = regex(rb"(?i)_*(?:gfx[0-9][0-9a-fx]+|(?:sm|compute)_[0-9]+[a-z]?)_*")
_COMMIT_ID = regex(rb"[0-9a-f]{7,128}")
_NUMBER = regex(rb"v?\d{1,18}(?:\.\d{1,18})*")
_PART_OF_NAME = regex(rb"[A-Z]?[a-z\x80-\xff]{2,}|[A-Z]{2,}(?![a-z])")
_SAYS_REVERT = regex(r"(?i)\brevert|\bback(s|ed|ing)? out\b|\broll(s|ed|ing)? ?back\b")


def names_as_reverted(history: History, step: Step, landing: Step) -> bool:
    return f"reverts commit {landing.commit[:7]}" in history.commit(step.commit).message


def says_revert(history: History, step: Step, landing: Step) -> bool:
    subject = history.commit(step.commit).subject
    return names_as_reverted(history, step, landing) or bool(_SAYS_REVERT.search(subject))


class Rework:
    """One commit's change to the lines of a hunk."""

    def __init__(self, history: History, form: Form, landing: Step, step: Step, passage: Passage) -> None:
        self._history, self._blobs = history, history.blobs
        self._landing, self._step, self._passage = landing, step, passage
        self._view, before, after = form.view, passage.before, passage.after
        self._edits = passage.own_edits if after else [Edit(*before.span, 0, 0)]
        self._old = self._source(before, [edit[:2] for edit in self._edits])
        self._new = (
            self._source(after, [edit[2:] for edit in self._edits]) if after else Source(before.path, b"")
        )
        self._was = [token for edit in self._edits for token in form.view.read(self._old, edit[:2])]
        self._now = [token for edit in self._edits for token in form.view.read(self._new, edit[2:])]
        self._own_lines = [
            at
            for edit in self._edits
            for at in range(max(edit.start, before.span[0]), min(edit.end, before.span[1]))
        ]
        own = self._read_lines(self._own_lines)
        if renames := self._renames():
            self._was, own = _renamed(self._was, renames), _renamed(own, renames)
            brought, taken = (
                Counter(_renamed(one.elements(), renames)) for one in (form.brought, form.taken)
            )
            form = form._replace(brought=brought, taken=taken, unpatched=_renamed(form.unpatched, renames))
        self._form, self._own = form, Counter(own)
        was, now = Counter(self._was), Counter(self._now)
        self._came, self._gone = now - was, was - now
        self._lost = self._gone & self._own & form.brought

    def _source(self, location: Position, edited: Sequence[Span]) -> Source:
        spans = [location.span, *edited]
        around = min(start for start, _ in spans), max(end for _, end in spans)
        return self._blobs.source(location.path, location.entry.id, around)

    def _whole(self, location: Position | None) -> Source:
        return self._blobs.source(location.path, location.entry.id) if location else self._new

    def _read_lines(self, lines: Iterable[int]) -> list[bytes]:
        return [token for at in lines for token in self._view.read(self._old, (at, at + 1))]

    @cached_property
    def event(self) -> Event | None:
        """Gives None if the hunk is there as before, however it is laid out or named."""
        if self._is_reverted():
            is_meant = says_revert(self._history, self._step, self._landing)
            return self._event(Happening.REVERTED if is_meant else Happening.REVERTED_IN_PASSING, 1.0)
        if self._view is Reading.LINES or self._passage.after is None:
            return None if self._passage.after else self._event_for_a_deleted_file()
        return self._event_for_lost_tokens() if self._lost else self._event_for_added_tokens()

    @property
    def next_form(self) -> Form:
        after, brought = self._passage.after, self._form.brought - self._lost
        if after is None:
            return self._form._replace(brought=Counter())
        if self._is_higher_version():  # a part of the version may have its old value again
            return self._form._replace(brought=brought + self._came, taken=Counter(), unpatched=[])
        if self._lost and self.event and self.event.happening is Happening.EDITED:
            brought += essence(self._came)
        start, end = self._passage.before.span
        if not self._passage.is_move and all(start < edit.start and edit.end < end for edit in self._edits):
            return self._form._replace(brought=brought)
        # Comments are read too, so that tokens which were commented out are still missed in the end.
        view = Reading.TEXT if self._view is Reading.CODE else self._view
        return self._form._replace(brought=brought & Counter(view.read(self._new, after.span)))

    def _event(self, happening: Happening, share: float, detail: bytes = b"") -> Event:
        text = detail.decode("utf8", "replace")
        edits = frozenset((self._old.text(edit[:2]), self._new.text(edit[2:])) for edit in self._edits)
        return Event(happening, self._step, min(share, 1.0), text, self._brings_new_code, edits)

    def _share(self, tokens: Bag) -> float:
        return size(tokens & self._form.brought) / max(size(self._form.brought), self._form.first_size, 1)

    # The old code is back

    def _is_reverted(self) -> bool:
        form, passage = self._form, self._passage
        if self._is_higher_version():
            return False
        is_all_lost = self._lost == form.brought
        if names_as_reverted(self._history, self._step, self._landing):
            return bool(self._lost or self._came & form.taken or not (form.brought or form.taken))
        if self._commented_out:
            return False
        if passage.after is None:
            return not form.unpatched  # the patch made the file
        if 2 * size(self._lost) >= size(form.brought):
            was_unpatched = self._reads_unpatched(self._old, passage.before)
            if self._reads_unpatched(self._new, passage.after) and not was_unpatched:
                return True
        if not (is_all_lost and form.taken <= self._came and essence(form.brought + form.taken)):
            return False
        if says_revert(self._history, self._step, self._landing):
            return True
        # The line has changed since, so it doesn't read as before. The commit does just the opposite to it.
        is_in_a_line = bool(essence(self._own) - form.brought) or bool(form.taken)
        return (
            is_in_a_line
            and essence(self._came) == form.taken
            and not self._neighbours_lost
            and bool(self._now)
        )

    def _reads_unpatched(self, source: Source, location: Position) -> bool:
        start, end = with_neighbours(source, location.span, self._view)
        tokens = self._view.read(source, (start - NEARBY_LINES, end + NEARBY_LINES))
        return count_run(tokens, self._form.unpatched) > 0

    def _is_higher_version(self) -> bool:
        """Spots 0.9.2 becoming 0.10.0, in one line or with a line for each part, and a pin that moves on."""
        if len(self._was) != len(self._now):
            return False
        changed = [(old, new) for old, new in zip(self._was, self._now, strict=True) if old != new]
        if changed and all(_COMMIT_ID.fullmatch(old) and _COMMIT_ID.fullmatch(new) for old, new in changed):
            return not any(new in self._form.taken for _, new in changed)
        if not changed or not all(_NUMBER.match(token) for pair in changed for token in pair):
            return False
        was, now = changed[0]
        if len(changed) == 1 and (now in self._form.taken or (was, now) == (b"0", b"1")):
            return False  # the old value, or a switch
        return _number(now) > _number(was)

    # Some of its tokens are gone

    def _event_for_a_deleted_file(self) -> Event:
        return self._lost_target() or self._event(Happening.REMOVED_WITH_CODE, 1.0)

    def _event_for_lost_tokens(self) -> Event:
        share = self._share(self._lost)
        if commented := self._commented_out:
            return self._event(Happening.SWITCHED_OFF, self._share(commented), b"a comment")
        if target := self._lost_target():
            return target
        if self._is_higher_version():
            return self._event(Happening.EDITED, share)
        is_back = self._form.taken and self._form.taken <= self._came and self._lost == self._form.brought
        if is_back and not (self._brings_new_code and self._neighbours_lost):
            return self._event(Happening.OLD_CODE_BACK, share)
        if self._is_rewrite():
            return self._added_hazard() or self._event(Happening.EDITED, share)
        if self._neighbours_lost > FEW_NEIGHBOURS or self._its_lines_are_gone() or self._function_is_gone():
            return self._event(Happening.REMOVED_WITH_CODE, share)
        if self._is_written_elsewhere():
            return self._event(Happening.DISPLACED, share)
        return self._added_hazard() or self._event(
            Happening.ALTERED if essence(self._came) else Happening.ERASED, share
        )

    @cached_property
    def _commented_out(self) -> Bag:
        """Gives the tokens of those of the hunk's lines that are now in a comment."""
        found: Bag = Counter()
        if self._view is not Reading.CODE or not self._lost:
            return found
        was = [token for edit in self._edits for token in Reading.TEXT.read(self._old, edit[:2])]
        now = [token for edit in self._edits for token in Reading.TEXT.read(self._new, edit[2:])]
        if not self._lost & (Counter(now) - Counter(self._now)):
            return found
        for at in self._own_lines[:_MOST_LINES_SOUGHT]:
            line = self._read_lines([at])
            in_comments = count_run(now, line) - count_run(self._now, line)
            if any(map(is_name, line)) and in_comments > count_run(was, line) - count_run(self._was, line):
                found += Counter(line) & self._lost
        return found

    def _lost_target(self) -> Event | None:
        target = next(filter(self._is_lost_target, self._lost), None)
        return self._event(Happening.TARGET_GONE, self._share(self._lost), target) if target else None

    def _is_lost_target(self, token: bytes) -> bool:
        if not _GPU_TARGET.fullmatch(token) or token in self._now:
            return False
        old, new = self._whole(self._passage.before), self._whole(self._passage.after)
        if new.code.count(token) >= old.code.count(token):
            return False
        return not any(token in line for line in added_lines(self._history, self._step))

    @cached_property
    def _brings_new_code(self) -> bool:
        return len(_parts(self._new_names)) >= WORDS_OF_NEW_CODE

    @cached_property
    def _new_names(self) -> list[bytes]:
        """Lists the names that came. Words in a string count only for a hunk that lost such words."""
        names = [token for token in self._came if is_name(token) and token not in self._form.taken]
        if self._view is not Reading.CODE or not names:
            return names
        old, new = self._tokens
        if any(token.is_quoted and token.text in self._lost for token in old):
            return names
        unquoted = {token.text for token in new if not token.is_quoted}
        return [name for name in names if name in unquoted]

    def _is_rewrite(self) -> bool:
        """Says whether new code took the place of the lost tokens, and not just another choice or a stub."""
        if self._view is Reading.TEXT or self._old.language is PROSE:
            return any(map(is_word, self._came))
        lost = [token for token in self._lost if is_name(token)]
        if len(self._was) == len(self._now):
            swaps = {pair for pair in zip(self._was, self._now, strict=True) if pair[0] != pair[1]}
            if len(swaps) == 1:
                was, now = swaps.pop()
                start, end = self._passage.before.span
                is_a_detail = (
                    end - start > 1 and is_name(was) and is_name(now) and self._share(self._lost) < 0.5
                )
                return is_a_detail or _are_alike(was, now)
        if not self._new_names:
            return False
        is_mostly_kept = 2 * size(self._lost) < size(essence(self._own))
        return self._brings_new_code or is_mostly_kept or not _parts(lost).isdisjoint(_parts(self._new_names))

    @cached_property
    def _neighbours_lost(self) -> int:
        """Counts the lines of code around the hunk that the same edits took away."""
        gone, own = self._gone, set(self._own_lines)
        others = (at for edit in self._edits for at in range(edit.start, edit.end) if at not in own)
        lines = ([token for token in self._read_lines([at]) if is_word(token)] for at in others)
        return sum(1 for line in lines if 2 * sum(token in gone for token in line) > len(line))

    def _its_lines_are_gone(self) -> bool:
        """Says whether the hunk changed a small part of some lines, and the rest of them went too."""
        around = essence(self._own) - self._form.brought
        return size(around) > size(self._lost) and 2 * size(around & self._gone) > size(around)

    def _function_is_gone(self) -> bool:
        before, after = self._passage.before, self._passage.after
        if after is None:
            return True
        function = function_around(self._blobs, before.entry.id, before.span)
        if function is None or function_in(self._blobs, function, after.entry.id):
            return False
        return any(edit.start <= function.span[0] < edit.end for edit in self._edits)

    def _is_written_elsewhere(self) -> bool:
        """Says whether the commit uses most of the lost names in new code elsewhere in the file."""
        before, after = self._passage.before, self._passage.after
        names = {token for token in self._lost if is_name(token)}
        if after is None or sum(map(len, names)) < DISTINCTIVE_CHARACTERS:
            return False
        gained: Bag = Counter()
        for edit in self._blobs.edits(before.entry.id, after.entry.id):
            if (
                edit not in self._edits
                and names & words(self._blobs.lines(after.entry.id)[slice(*edit[2:])]).keys()
            ):
                gained.update(self._blobs.source(after.path, after.entry.id, edit[2:]).token_texts(edit[2:]))
                gained.subtract(words(self._blobs.lines(before.entry.id)[slice(*edit[:2])]))
        return sum(len(name) for name in names if gained[name] > 0) > MOVED_SHARE * sum(map(len, names))

    # All of its tokens are there

    def _event_for_added_tokens(self) -> Event | None:
        if hazard := self._added_hazard():
            return hazard
        # In a line that the hunk only added a word to, the other words aren't the hunk's.
        is_own_line = 2 * size(self._own & self._form.brought) > size(essence(self._own))
        if is_own_line and any(map(self._adds_to_an_own_line, self._token_edits)):
            return self._event(Happening.EDITED, self._share(self._own))
        return None

    def _adds_to_an_own_line(self, edit: Edit) -> bool:
        old, new = self._tokens
        added = (token for token in new[edit.new_start : edit.new_end] if token.text not in SEPARATORS)
        lines = {self._new.line_at(token.start) for token in added if token.text in self._came}
        beside = (edit.start - 1, edit.new_start - 1), (edit.end, edit.new_end)
        return any(
            0 <= was < len(old) and self._is_own(old[was]) and self._new.line_at(new[now].start) in lines
            for was, now in beside
        )

    def _added_hazard(self) -> Event | None:
        """Finds a small edit that can turn the hunk's code off or around, although its tokens stay."""
        if self._view is Reading.TEXT or self._old.language is PROSE:
            return None
        old, new = self._tokens
        for edit in self._token_edits:
            beside = old[max(edit.start - 1, 0) : edit.end + 1]
            added = new[edit.new_start : edit.new_end]
            texts = [token.text for token in added if not token.is_quoted]
            if not any(map(self._is_own, beside)) or not essence(Counter(texts)) & self._came:
                continue
            line = self._old.line_at(next(filter(self._is_own, beside[::-1])).start)
            if self._turns_around([token.text for token in old[edit.start : edit.end]], texts):
                return self._altered(line, whole=True)
            if edit.start == edit.end and self._is_risky_prefix(edit):
                return self._altered(line, whole=False)
        return None

    def _turns_around(self, removed: list[bytes], added: list[bytes]) -> bool:
        """Spots a negation, unless a new `else` takes the branch, and a constant such as `false &&`."""
        change = b" ".join(essence(Counter(removed))), b" ".join(essence(Counter(added)))
        if change in _NEGATIONS or change[::-1] in _NEGATIONS:
            return b"else" not in self._came
        has_operator = not _SHORT_CUTS.isdisjoint(added)
        return has_operator and not any(map(is_name, added)) and any(map(is_word, set(added) - _SHORT_CUTS))

    def _altered(self, line: int, *, whole: bool) -> Event:
        """A changed condition concerns the lines under it too."""
        span = line, line + (NEARBY_LINES if whole else 1)
        return self._event(Happening.ALTERED, self._share(Counter(self._view.read(self._old, span))))

    def _is_risky_prefix(self, edit: Edit) -> bool:
        """Says whether something unknown now stands in front of a statement, as `echo` or `REM` may."""
        old, new = self._tokens
        if edit.start == len(old) or edit.new_end == len(new) or not self._is_own(first := old[edit.start]):
            return False
        if first.is_quoted or not _starts_statement(self._old, first):
            return False
        line = self._new.line_at(new[edit.new_end].start)
        prefix = self._new.code[self._new.offset(line) : new[edit.new_end].start]
        tokens = split_tokens(prefix)
        if not tokens or tokens[-1] in (b";", b"{", b"}"):
            return False
        return not _HARMLESS_PREFIX.fullmatch(b" ".join(tokens))

    def _is_own(self, token: Token) -> bool:
        start, end = self._passage.before.span
        return self._old.offset(start) <= token.start < self._old.offset(end)

    @cached_property
    def _tokens(self) -> tuple[list[Token], list[Token]]:
        return (
            [token for edit in self._edits for token in self._old.tokens(edit[:2])],
            [token for edit in self._edits for token in self._new.tokens(edit[2:])],
        )

    @cached_property
    def _token_edits(self) -> list[Edit]:
        old, new = (b"".join(token.text + b"\n" for token in side) for side in self._tokens)
        return line_edits(old, new) if old and new and old != new else []

    # Renames

    def _renames(self) -> dict[bytes, bytes]:
        """Finds the names that the commit replaced here and in other places too."""
        if self._view is not Reading.CODE or not any(map(is_name, set(self._was).difference(self._now))):
            return {}
        old, new = self._tokens
        swaps = Counter(
            (was.text, now.text)
            for edit in self._token_edits
            if edit.end - edit.start == edit.new_end - edit.new_start
            for was, now in zip(old[edit.start : edit.end], new[edit.new_start : edit.new_end], strict=True)
        )
        return {
            was: now
            for (was, now), count in swaps.items()
            if is_name(was) and is_name(now) and was not in self._now and not _GPU_TARGET.fullmatch(was)
            if count > 1 or self._is_renamed_elsewhere(was, now)
        }

    def _is_renamed_elsewhere(self, was: bytes, now: bytes) -> bool:
        def gain(name: bytes, old: bytes, new: bytes) -> int:
            pattern = re.compile(re.escape(name) + rb"(?!\w)(?<!\w%s)" % re.escape(name))
            return len(pattern.findall(new)) - len(pattern.findall(old))

        here = self._whole(self._passage.before).data, self._whole(self._passage.after).data
        if gain(was, *here) < -1 and gain(now, *here) > 1:
            return True
        if len(self._was) != len(self._now):
            return False
        others = [one for one in self._history.written_by(self._step.commit) if one.path != self._step.path]
        for _, old, new in self._history.readable(others, near=self._step.path):
            if old and new and self._blobs.is_text(old) and self._blobs.is_text(new):
                there = self._blobs.data(old.id), self._blobs.data(new.id)
                if gain(was, *there) < 0 < gain(now, *there):
                    return True
        return False


def _renamed(tokens: Iterable[bytes], renames: dict[bytes, bytes]) -> list[bytes]:
    return [renames.get(token, token) for token in tokens]


def _number(token: bytes) -> list[int]:
    return [int(part) for part in re.findall(rb"\d{1,18}", token)]


def _parts(names: Iterable[bytes]) -> set[bytes]:
    """Splits `syncStream` and `sync_stream` into their words."""
    return {part.lower() for name in names for part in _PART_OF_NAME.findall(name)}


def _are_alike(old: bytes, new: bytes) -> bool:
    """Tells a longer name or a better spelling from another choice, such as `ampere` for `hopper`."""
    if not (is_name(old) and is_name(new)) or (_parts([old]) == _parts([new]) and old.lower() != new.lower()):
        return False
    if not _parts([old]).isdisjoint(_parts([new])) or old in new or new in old:
        return True
    return SequenceMatcher(None, old, new).ratio() >= SAME_WORD_RATIO


def _starts_statement(source: Source, token: Token) -> bool:
    line = source.line_at(token.start)
    if source.code[source.offset(line) : token.start].strip():
        return False
    above = source.bare[max(token.start - 2000, 0) : token.start].rstrip()
    return not above.endswith((b",", b"(", b"[", b"\\", b"=")) and above.rfind(b"(") <= above.rfind(b")")

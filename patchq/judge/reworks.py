"""Says what one upstream commit did to a hunk that had landed.

It goes by tokens, so comments, indentation and line breaks never matter. Only three things are harmless: the
hunk's tokens are still there, the commit brought new code for them, or the code around them went too. Any
other change is a setback, including one that nobody foresaw.
"""

import re
from collections import Counter
from difflib import SequenceMatcher

from patchq.code.languages import OTHER, PROSE
from patchq.code.source import Source, Token, is_name, is_word, split_tokens
from patchq.git.line_diff import Edit
from patchq.judge.events import Event, Happening
from patchq.judge.forms import (
    SEPARATORS,
    Bag,
    Code,
    Form,
    Reading,
    are_opposites,
    count_run,
    essence,
    is_gpu_target,
    parts_of,
    size,
    with_neighbours,
)
from patchq.judge.functions import function_around, function_in
from patchq.judge.history import History, Step
from patchq.judge.overrides import jump_above
from patchq.judge.thresholds import (
    DISTINCTIVE_CHARACTERS,
    FEW_NEIGHBOURS,
    LESSER_SHARE,
    MOVED_SHARE,
    NEARBY_LINES,
    SAME_WORD_RATIO,
    WORDS_OF_NEW_CODE,
)
from patchq.judge.token_changes import TokenChange
from patchq.judge.tracker import Position, added_lines
from patchq.merge.blobs import words
from patchq.model.regex import regex

_NEGATIONS = {(b"", b"!"), (b"", b"not"), (b"", b"NOT"), (b"==", b"!="), (b"ifdef", b"ifndef")}
# With a constant, one of these decides whether the code beside it counts.
_SHORT_CUTS = frozenset(b"&& || and or AND OR if unless else : ?".split())
_COMPARISONS = frozenset(b"< <= > >=".split())
_OFF_BY_A_NUMBER = regex(rb"[+-] \d\w*")
# What may come to stand in front of a statement and leave it running.
_HARMLESS_PREFIX = regex(
    rb"(?:.* )?(?:=|\+=|,|\.|::|->|\( void \))"
    rb"|(?:.* )?(?:return|await|static|const|constexpr|inline|extern|unsigned|local|export)"
    rb"|(?:else )?(?:if|while)(?: \()*(?: !| not)?(?: \()*"
)
_COMMIT_ID = regex(rb"[0-9a-f]{7,128}")
_NUMBER = regex(rb"v?\d")
_SAYS_REVERT = regex(r"(?i)\brevert|\bback(s|ed|ing)? out\b|\broll(s|ed|ing)? ?back\b")


def names_as_reverted(history: History, step: Step, landing: Step) -> bool:
    return f"reverts commit {landing.commit[:7]}" in history.commit(step.commit).message


def says_revert(history: History, step: Step, landing: Step) -> bool:
    subject = history.commit(step.commit).subject
    return names_as_reverted(history, step, landing) or bool(_SAYS_REVERT.search(subject))


def event_of(change: TokenChange, landing: Step) -> Event | None:
    """Gives None if the hunk is there as before, however it is laid out or named."""
    if _is_reverted(change, landing):
        is_meant = says_revert(change.history, change.step, landing)
        return _event(change, Happening.REVERTED if is_meant else Happening.REVERTED_IN_PASSING, 1.0)
    if change.passage.after is None:
        return _lost_target(change) or _event(change, Happening.REMOVED_WITH_CODE, 1.0)
    if _has_old_tokens_again(change):
        return _event(change, Happening.OLD_CODE_BACK, 1.0)
    if change.reading is Reading.LINES:
        return None
    return _event_for_lost_tokens(change) if change.lost else _event_for_added_tokens(change)


def form_after(change: TokenChange, event: Event | None) -> Form:
    """Gives what upstream has of the hunk after the commit. New code that took its place stands for it."""
    form, (before, after, _, is_move) = change.form, change.passage
    brought = form.brought - change.lost
    if after is None:
        return form._replace(brought=Counter())
    if _is_higher_version(change):  # a part of the version may have its old value again
        return form._replace(brought=brought + change.came, taken=Counter(), unpatched=[])
    if change.lost and event and event.happening is Happening.EDITED:
        brought += essence(change.came)
    if not is_move and all(
        before.span[0] < edit.start and edit.end < before.span[1] for edit in change.edits
    ):
        return form._replace(brought=brought)
    # Comments are read too, so that tokens which were commented out are still missed in the end.
    reading = Reading.TEXT if change.reading is Reading.CODE else change.reading
    return form._replace(brought=brought & Counter(reading.read(change.new, after.span)))


def _event(change: TokenChange, happening: Happening, share: float, detail: str = "") -> Event:
    edits = frozenset((change.old.text(edit[:2]), change.new.text(edit[2:])) for edit in change.edits)
    return Event(happening, change.step, min(share, 1.0), detail, _brings_new_code(change), edits)


def _brings_new_code(change: TokenChange) -> bool:
    return len(parts_of(change.new_names)) >= WORDS_OF_NEW_CODE


def _is_text(change: TokenChange) -> bool:
    return change.reading is Reading.TEXT or change.old.language is PROSE


# The old code is back


def _is_reverted(change: TokenChange, landing: Step) -> bool:
    form, (before, after, *_) = change.form, change.passage
    if _is_higher_version(change):
        return False
    if names_as_reverted(change.history, change.step, landing):
        return bool(change.lost or change.came & form.taken or not (form.brought or form.taken))
    if change.commented_out:
        return False
    if after is None:
        return not form.unpatched  # the patch made the file
    is_mostly_lost = 2 * size(change.lost) >= size(form.brought)
    if is_mostly_lost and _reads_unpatched(form, change.new, after):
        return not _reads_unpatched(form, change.old, before)
    if not (change.lost == form.brought and form.taken <= change.came and essence(form.brought + form.taken)):
        return False
    if says_revert(change.history, change.step, landing):
        return True
    # The line has changed since, so it doesn't read as before. But the commit does just the opposite to it.
    is_in_a_line = bool(change.now and (form.taken or essence(change.own) - form.brought))
    return is_in_a_line and essence(change.came) == form.taken and not change.neighbours_lost


def _has_old_tokens_again(change: TokenChange) -> bool:
    """Says whether the hunk's tokens went and those that it removed came, in a change that is no rewrite."""
    form = change.form
    if not (form.taken and form.taken <= change.came and change.lost == form.brought):
        return False
    if change.commented_out or _is_higher_version(change) or not essence(form.taken):
        return False
    if change.reading is Reading.LINES:
        return True
    if not form.brought:  # a few common tokens come with any new code
        return any(map(is_name, form.taken)) and 2 * size(form.taken) >= size(essence(change.came))
    return not (_brings_new_code(change) and change.neighbours_lost)


def _reads_unpatched(form: Form, source: Source, position: Position) -> bool:
    start, end = with_neighbours(source, position.span, form.reading)
    return (
        count_run(form.reading.read(source, (start - NEARBY_LINES, end + NEARBY_LINES)), form.unpatched) > 0
    )


def _is_higher_version(change: TokenChange) -> bool:
    """Spots 0.9.2 becoming 0.10.0, in one line or with a line for each part, and a pin that moves on."""
    swaps, old_values = change.swaps, change.form.taken
    if not swaps:
        return False
    if all(_COMMIT_ID.fullmatch(token) for swap in swaps for token in swap):
        return not any(new in old_values for _, new in swaps)
    if not all(_NUMBER.match(token) for swap in swaps for token in swap):
        return False
    if len(swaps) == 1 and (swaps[0][1] in old_values or swaps[0] == (b"0", b"1")):
        return False  # the old value, or a switch
    was, now = ([int(part) for part in re.findall(rb"\d{1,18}", token)] for token in swaps[0])
    return now > was


# Some of its tokens are gone


def _event_for_lost_tokens(change: TokenChange) -> Event:
    share = change.share(change.lost)
    if change.commented_out:
        return _event(
            change, Happening.SWITCHED_OFF, change.share_of_lines(change.commented_out), "a comment"
        )
    if target := _lost_target(change):
        return target
    if _is_higher_version(change):
        return _event(change, Happening.EDITED, share)
    if _is_rewrite(change):
        return _risky_edit(change) or _event(change, Happening.EDITED, share)
    if _is_code_around_it_gone(change):
        return _event(change, Happening.REMOVED_WITH_CODE, share)
    if _is_written_elsewhere(change):
        return _event(change, Happening.DISPLACED, share)
    happening = Happening.ALTERED if essence(change.came) else Happening.ERASED
    return _risky_edit(change) or _event(change, happening, change.share_of_lines(change.lost))


def _lost_target(change: TokenChange) -> Event | None:
    """Finds a GPU target that the hunk brought, and that the commit took out and wrote nowhere else."""
    for target in filter(is_gpu_target, change.lost):
        old, new = change.whole_files
        if target in change.now or new.code.count(target) >= old.code.count(target):
            continue
        if not any(target in line for line in added_lines(change.history, change.step)):
            return _event(change, Happening.TARGET_GONE, change.share(change.lost), target.decode())
    return None


def _is_rewrite(change: TokenChange) -> bool:
    """Says whether new code took the place of the lost tokens, and not just another choice or a stub."""
    if _is_text(change):
        return any(map(is_word, change.came))
    lost_names = list(filter(is_name, change.lost))
    if len(change.new_names) < WORDS_OF_NEW_CODE and are_opposites(lost_names, change.new_names):
        return False
    if len(set(change.swaps)) == 1:
        (was, now), (start, end) = change.swaps[0], change.passage.before.span
        is_a_detail = end - start > 1 and change.share(change.lost) < LESSER_SHARE
        return is_name(was) and is_name(now) and (is_a_detail or _are_alike(was, now))
    if not change.new_names:
        return False
    is_mostly_kept = 2 * size(change.lost) < size(essence(change.own)) and not _lost_its_operand(change)
    is_related = not parts_of(lost_names).isdisjoint(parts_of(change.new_names))
    return is_mostly_kept or is_related or _brings_new_code(change)


def _lost_its_operand(change: TokenChange) -> bool:
    """Says whether the hunk added a test to a condition, and none of that test's names is left."""
    brought = change.form.brought
    return not _SHORT_CUTS.isdisjoint(brought) and not any(map(is_name, brought - change.lost))


def _are_alike(old: bytes, new: bytes) -> bool:
    """Tells a longer name or a better spelling from another choice, such as `ampere` for `hopper`."""
    if parts_of([old]) == parts_of([new]) and old.lower() != new.lower():
        return False  # only their numbers differ
    if not parts_of([old]).isdisjoint(parts_of([new])) or old in new or new in old:
        return True
    return SequenceMatcher(None, old, new).ratio() >= SAME_WORD_RATIO


def _is_code_around_it_gone(change: TokenChange) -> bool:
    blobs, (before, after, *_) = change.history.blobs, change.passage
    if after is None or change.neighbours_lost > FEW_NEIGHBOURS:
        return True
    # Where the hunk changed a small part of some lines, the rest of those lines is the code around it.
    around = essence(change.own) - change.form.brought
    if size(around) > size(change.lost) and 2 * size(around & change.gone) > size(around):
        return True
    function = function_around(blobs, before.entry.id, before.span)
    if function is None or function_in(blobs, function, after.entry.id):
        return False
    return any(edit.start <= function.span[0] < edit.end for edit in change.edits)


def _is_written_elsewhere(change: TokenChange) -> bool:
    """Says whether the commit uses most of the lost names in new code elsewhere."""
    blobs, (before, after, *_) = change.history.blobs, change.passage
    names = set(filter(is_name, change.lost))
    if after is None or sum(map(len, names)) < DISTINCTIVE_CHARACTERS:
        return False
    old, new = blobs.lines(before.entry.id), blobs.lines(after.entry.id)
    gained: Bag = Counter()
    for edit in blobs.edits(before.entry.id, after.entry.id):
        if edit not in change.edits and not names.isdisjoint(words(new[edit.new_start : edit.new_end])):
            gained.update(blobs.source(after.path, after.entry.id, edit[2:]).token_texts(edit[2:]))
            gained.subtract(words(old[edit.start : edit.end]))
    if len(names) >= WORDS_OF_NEW_CODE:
        gained.update(words(added_lines(change.history, change.step)))
    return sum(len(name) for name in names if gained[name] > 0) > MOVED_SHARE * sum(map(len, names))


# All of its tokens are there


def _event_for_added_tokens(change: TokenChange) -> Event | None:
    if risky := _risky_edit(change) or _jump_inside(change):
        return risky
    # In a line that the hunk only added a word to, the other words aren't the hunk's.
    is_own_line = 2 * size(change.own & change.form.brought) > size(essence(change.own))
    if is_own_line and any(_adds_to_an_own_line(change, edit) for edit in change.token_edits):
        return _event(change, Happening.EDITED, change.share(change.own))
    return None


def _jump_inside(change: TokenChange) -> Event | None:
    """Finds a new `return` or the like among the hunk's lines, which makes those below it unreachable."""
    if _is_text(change):
        return None
    for edit in change.edits:
        below = edit.new_end, edit.new_end + 1
        is_above_code = edit.start == edit.end and any(map(is_name, change.new.token_texts(below)))
        jump = jump_above(Code(change.new, below)) if is_above_code else None
        if jump and not jump_above(Code(change.old, (edit.end, edit.end + 1))):
            rest = Counter(change.old.token_texts((edit.end, change.passage.before.span[1])))
            return _event(change, Happening.SWITCHED_OFF, change.share(rest), f"`{jump}` above it")
    return None


def _adds_to_an_own_line(change: TokenChange, edit: Edit) -> bool:
    old, new = change.tokens
    added = (token for token in new[edit.new_start : edit.new_end] if token.text not in SEPARATORS)
    lines = {change.new.line_at(token.start) for token in added if token.text in change.came}
    beside = (edit.start - 1, edit.new_start - 1), (edit.end, edit.new_end)
    return any(
        0 <= was < len(old) and change.is_own(old[was]) and change.new.line_at(new[now].start) in lines
        for was, now in beside
    )


def _risky_edit(change: TokenChange) -> Event | None:
    """Finds a small edit that can switch the hunk's code off or negate it, although its tokens stay."""
    if _is_text(change):
        return None
    old, new = change.tokens
    for edit in change.token_edits:
        own = list(filter(change.is_own, old[max(edit.start - 1, 0) : edit.end + 1]))
        added = [token.text for token in new[edit.new_start : edit.new_end] if not token.is_quoted]
        if not own or not essence(Counter(added)) & change.came:
            continue
        line = change.old.line_at(own[-1].start)
        if _changes_a_condition(change, [token.text for token in old[edit.start : edit.end]], added):
            concerned = line, line + NEARBY_LINES  # the lines under the condition too
        elif edit.start == edit.end and (
            _is_unknown_prefix(change, edit) or _is_a_trailing_test(change, edit)
        ):
            concerned = line, line + 1
        else:
            continue
        return _event(change, Happening.ALTERED, change.share(Counter(change.old.token_texts(concerned))))
    return None


def _changes_a_condition(change: TokenChange, removed: list[bytes], added: list[bytes]) -> bool:
    """Spots a negation, unless a new `else` takes the branch, and a constant such as `false &&`."""
    edit = b" ".join(essence(Counter(removed))), b" ".join(essence(Counter(added)))
    if edit in _NEGATIONS or edit[::-1] in _NEGATIONS:
        return b"else" not in change.came
    if added[:1] == [b"="] and added[-1].lower() in (b"no", b"off", b"false"):
        return True  # as in `--enable-shared=no`
    if _OFF_BY_A_NUMBER.fullmatch(b" ".join(added)) and not _COMPARISONS.isdisjoint(change.form.taken):
        return True  # `i < count + 1` is `i <= count` again
    operands = [token for token in added if is_word(token) and token not in _SHORT_CUTS]
    return not _SHORT_CUTS.isdisjoint(added) and bool(operands) and not any(map(is_name, operands))


def _is_unknown_prefix(change: TokenChange, edit: Edit) -> bool:
    """Says whether something unknown now stands in front of a statement, as `echo` or `REM` may."""
    old, new = change.tokens
    if edit.start == len(old) or edit.new_end == len(new):
        return False
    first, start = old[edit.start], new[edit.new_end].start
    if not change.is_own(first) or first.is_quoted or not _starts_statement(change.old, first):
        return False
    prefix = split_tokens(change.new.code[change.new.offset(change.new.line_at(start)) : start])
    if not prefix or prefix[-1] == b"}" or (prefix[-1] == b";" and b"return" not in prefix):
        return False
    if prefix[-1] == b"{" and not essence(Counter(prefix)) & change.came:
        return False
    return not _HARMLESS_PREFIX.fullmatch(b" ".join(prefix))


def _is_a_trailing_test(change: TokenChange, edit: Edit) -> bool:
    """Spots a new condition at the end of a statement, as Perl and Ruby write it."""
    new, line_at = change.tokens[1], change.new.line_at
    if change.new.language is not OTHER or not edit.new_start:
        return False
    before, word = new[edit.new_start - 1 : edit.new_start + 1]
    if word.is_quoted or word.text not in (b"if", b"unless") or before.text in (b";", b"{", b"}", b"else"):
        return False
    ends_the_statement = any(token.text == b";" for token in new[edit.new_end : edit.new_end + 1])
    return ends_the_statement or line_at(before.start) == line_at(word.start)


def _starts_statement(source: Source, token: Token) -> bool:
    if source.code[source.offset(source.line_at(token.start)) : token.start].strip():
        return False
    above = source.bare[max(token.start - 2000, 0) : token.start].rstrip()
    return not above.endswith((b",", b"(", b"[", b"\\", b"=")) and above.rfind(b"(") <= above.rfind(b")")

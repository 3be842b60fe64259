"""Finds the conditions and other blocks that have come to hold a hunk's lines since it was written."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from patchq.code.blocks import Block, blocks_touching, branches_before, deciding_branch
from patchq.code.conditions import is_condition, is_else, runs_anyway
from patchq.code.source import is_name
from patchq.judge.events import Happening, Switch
from patchq.judge.forms import Bag, Code, count_run, size
from patchq.judge.thresholds import FEW_NEIGHBOURS
from patchq.model.regex import regex

_CATCHES = regex(rb"try\b|with\b.*(?:suppress|[rR]aises)")
_RAISES = frozenset([b"raise", b"throw", b"assert"])


def new_guards(now: Code, brought: Bag, patched: Code, landed: Code) -> Iterator[Switch]:
    if not (blocks := blocks_touching(now.source, now.span)):
        return
    earlier = blocks_touching(patched.source, patched.span)
    constants, earlier_constants = _under_a_constant(now, blocks), _under_a_constant(patched, earlier)
    new, vanished = _unpaired(list(constants), list(earlier_constants), _have_one_header)
    for block in () if vanished else new:
        if share := _share_in(block, now, brought):
            yield Switch(Happening.SWITCHED_OFF, share, f"`{now.source.shown(constants[block].span[0])}`")
    own = patched.source.token_texts(patched.span)
    # A block of the hunk's own may have gained braces.
    added = [block for block in _added(blocks, earlier) if not count_run(own, block.header)]
    guards = {block for block in added if _is_guard(block, now)}
    if added := [block for block in added if block in guards or _is_a_test(block)]:
        since_landing = _added(blocks, blocks_touching(landed.source, landed.span))
        for block in added:
            is_guard, header = block in guards, now.source.text((block.span[0], block.span[0] + 1))
            # A block that was there before the hunk landed is just the place that upstream chose for it.
            is_new = block in since_landing or (is_guard and header.strip() not in landed.whole_text)
            if is_new and (share := _share_in(block, now, brought)):
                happening = Happening.GUARDED if is_guard else Happening.ENCLOSED
                yield Switch(happening, share, f"`{now.source.shown(block.span[0])}`")


def _under_a_constant(code: Code, blocks: Sequence[Block]) -> dict[Block, Block]:
    """Gives each block that always or never runs, with the branch that makes it so."""
    return {block: branch for block in blocks if (branch := deciding_branch(code.source, block))}


def _unpaired(
    blocks: Sequence[Block], earlier: Sequence[Block], are_a_pair: Callable[[Block, Block], bool]
) -> tuple[list[Block], list[Block]]:
    """Gives the blocks that only the first list has, and those that only the second has."""
    new, vanished = [], list(earlier)
    for block in blocks:
        if same := next((one for one in vanished if are_a_pair(one, block)), None):
            vanished.remove(same)
        else:
            new.append(block)
    return new, vanished


def _added(blocks: Sequence[Block], earlier: Sequence[Block]) -> list[Block]:
    """Gives the new blocks. One that took the place of another is that block with a new header."""
    new, vanished = _unpaired(blocks, earlier, _have_one_header)
    added, _ = _unpaired(new, vanished, _may_be_one_block)
    return added


def _have_one_header(old: Block, new: Block) -> bool:
    return _words(old) == _words(new)


def _may_be_one_block(old: Block, new: Block) -> bool:
    if is_condition(old.header) or is_condition(new.header):
        return is_condition(old.header) and is_condition(new.header)
    return new.span[1] - new.span[0] > FEW_NEIGHBOURS + 2 or old.span[1] - old.span[0] <= FEW_NEIGHBOURS + 2


def _words(block: Block) -> list[bytes]:
    return [token for token in block.header if token not in (b"(", b")")]


def _is_a_test(block: Block) -> bool:
    return is_condition(block.header) and not is_else(block.header)


def _is_guard(block: Block, now: Code) -> bool:
    """Says whether a new block singles the lines out. One that holds the code around them too doesn't."""
    source = now.source
    if _CATCHES.match(b" ".join(block.header)) and not _RAISES.isdisjoint(source.token_texts(now.span)):
        return _holds_little_else(block, now)
    if runs_anyway(block.header):
        return False
    if is_else(block.header) and (branch := next(branches_before(source, block), None)):
        # An `else` is the usual way, unless its `if` does nothing.
        return not any(map(is_name, source.token_texts((branch.span[0] + 1, block.span[0]))))
    if not is_condition(block.header) and _is_called(block, now.whole_text):
        return False
    return _holds_little_else(block, now)


def _holds_little_else(block: Block, now: Code) -> bool:
    source, (start, end), _ = now
    others = (line for line in range(block.span[0] + 1, block.span[1] - 1) if not start <= line < end)
    return sum(any(map(is_name, source.token_texts((line, line + 1)))) for line in others) <= FEW_NEIGHBOURS


def _is_called(block: Block, text: bytes) -> bool:
    """Says whether other code names the function that a block defines."""
    return block.defined_name is None or text.count(block.defined_name) > 1


def _share_in(block: Block, now: Code, brought: Bag) -> float:
    span = max(block.span[0], now.span[0]), min(block.span[1], now.span[1])
    inside = Counter(now.source.token_texts(span))
    if block.span[0] >= now.span[0]:
        inside -= Counter(block.header)
    return size(inside & brought) / size(brought)

"""Finds a patch and its fixups that landed as one."""

from collections.abc import Iterator, Sequence

from patchq.engine.change import Change, change_between
from patchq.engine.merging import merge_change
from patchq.engine.needs import builds_on
from patchq.engine.stack import Layer
from patchq.engine.texts import Texts

# Keeps the search linear in a long series whose patches all touch one file.
MOST_CONSIDERED = 40


def groups_from(texts: Texts, first: Layer, later: Sequence[Layer]) -> Iterator[tuple[list[Layer], Change]]:
    """Gives the runs of patches that build on `first`, shortest first, each with its combined change."""
    keys = (first.entry.arch, first.entry.os, first.entry.stage, first.pin)
    # With other keys, some selection would still need a patch without its fixup.
    pool = [one for one in later if (one.entry.arch, one.entry.os, one.entry.stage, one.pin) == keys]
    seen = set()
    for strictly in (True, False):
        members = _connected(texts, first, pool, strictly)
        tree = first.after
        for count, member in enumerate(members[1:], 2):
            merged = merge_change(texts, member.change, tree, join_adjacent=True)
            if merged.conflicts:
                break
            tree = merged.tree
            if tree not in seen:
                seen.add(tree)
                yield members[:count], change_between(texts.store, first.before, tree)


def _connected(texts: Texts, first: Layer, pool: Sequence[Layer], strictly: bool) -> list[Layer]:
    ordered = [first, *pool]
    members, waiting = {0}, [0]
    while waiting:
        known = waiting.pop()
        for index in range(1, len(ordered)):
            earlier, later = sorted((known, index))
            if index not in members and builds_on(texts, ordered[later], ordered[earlier], strictly=strictly):
                members.add(index)
                waiting.append(index)
    return [ordered[index] for index in sorted(members)]

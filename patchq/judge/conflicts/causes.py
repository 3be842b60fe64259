"""Groups a replay's conflicts by the upstream commit behind them.

Each conflicting hunk already has its commit, among the cached verdicts. Only the definitions of new names
are sought here, and they are cached too, so that `--continue` doesn't seek them again.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from patchq.forge.locate import commit_url
from patchq.judge.conflicts.new_names import NewNames
from patchq.judge.outcome import Outcome
from patchq.judge.replay import Replay
from patchq.model.causes import Cause, Definition
from patchq.model.verdicts import ConflictPlace, Verdict
from patchq.upstream.cache import digest
from patchq.upstream.saved import load_saved, save

_MOST_GROUPS_SEARCHED = 12  # for definitions
_MOST_NAMES = 30  # in one group
_MOST_DEFINITIONS = 8
_SHORT_CHANGE = 7  # lines


class _Member(NamedTuple):
    outcome: Outcome
    path: str
    place: ConflictPlace


_Group = Sequence[_Member]


def find_causes(replay: Replay, cache_dir: Path) -> tuple[Cause, ...]:
    """Gives the causes of the open conflicts, the largest group first."""
    groups = sorted(_grouped(replay), key=_size, reverse=True)
    causes = [_cause(replay, group) for group in groups]
    for number, found in enumerate(_definitions(replay, groups[:_MOST_GROUPS_SEARCHED], cache_dir)):
        causes[number] = _with_definitions(causes[number], found)
    return tuple(causes)


def _grouped(replay: Replay) -> list[_Group]:
    """A likely-upstreamed patch is left out, since its question is whether it is needed at all."""
    groups: dict[tuple[str, str], list[_Member]] = defaultdict(list)
    for outcome in replay.outcomes.values():
        patch = outcome.judgement
        if patch.verdict is Verdict.CONFLICT and patch.stops:
            for conflict in patch.conflicts:
                for place in conflict.places:
                    if place.commit:
                        groups[patch.submodule, place.commit].append(_Member(outcome, conflict.path, place))
    return list(groups.values())


def _conflicts(group: _Group) -> int:
    return len({(member.outcome.judgement.name, member.path) for member in group})


def _size(group: _Group) -> tuple[int, int, int]:
    return _conflicts(group), len({member.outcome.judgement.name for member in group}), len(group)


def _cause(replay: Replay, group: _Group) -> Cause:
    outcome, _, place = group[0]
    assert place.commit
    submodule = outcome.judgement.submodule
    commit = replay.stack.store.commit(place.commit)
    upstream = (outcome.applied.pin if place.is_taken_away else replay.stack.pins[submodule]).upstream
    return Cause(
        commit.id,
        commit.subject,
        patches=tuple(dict.fromkeys(member.outcome.judgement.name for member in group)),
        paths=tuple(dict.fromkeys(member.path for member in group)),
        conflicts=_conflicts(group),
        places=len(group),
        is_taken_away=place.is_taken_away,
        body=commit.body,
        change=_typical([member.place.change for member in group if member.place.change]),
        submodule=submodule,
        url=commit_url(upstream.settings.forges, upstream.url, commit.id),
    )


def _with_definitions(cause: Cause, definitions: Sequence[Definition]) -> Cause:
    """The names in the typical change come first, since the reader has just seen them."""
    shown = _changed_words(cause.change)
    by_place: dict[tuple[str, int], Definition] = {}  # some lines define several names
    for one in sorted(definitions, key=lambda one: one.name not in shown):
        by_place.setdefault((one.path, one.line), one)
    return replace(cause, definitions=tuple(by_place.values())[:_MOST_DEFINITIONS])


def _typical(changes: Sequence[str]) -> str:
    """Picks a short change whose words the other changes have too."""
    words = {change: _changed_words(change) for change in changes}
    frequency = Counter(word for change in changes for word in words[change])

    def merit(change: str) -> tuple[bool, float]:
        commonness = sum(frequency[word] for word in words[change]) / (len(words[change]) + 1)
        return bool(words[change]) and change.count("\n") < _SHORT_CHANGE, commonness

    return max(words, key=merit, default="")


def _changed_words(change: str) -> set[str]:
    removed, added = (
        {word for line in change.split("\n") if line.startswith(sign) for word in re.findall(r"\w+", line)}
        for sign in "-+"
    )
    return removed ^ added


def _names(group: _Group) -> list[str]:
    """Gives the new names, the most used first."""
    used = Counter(
        name for member in group if not member.place.is_taken_away for name in member.place.new_names
    )
    return [name for name, _ in used.most_common(_MOST_NAMES)]


def _definitions(replay: Replay, groups: Sequence[_Group], cache_dir: Path) -> list[tuple[Definition, ...]]:
    if not any(map(_names, groups)):
        return []
    stack = replay.stack
    finder_for = cache(partial(NewNames, stack.blobs))
    key = "definitions", stack.base_tree.project.name, stack.base_tree.base.commit
    saved = load_saved(cache_dir, dict[str, tuple[Definition, ...]], key) or {}
    found, to_save = [], {}
    for group in groups:
        outcome, _, place = group[0]
        old, new = outcome.applied.pin, stack.pins[outcome.judgement.submodule]
        names, paths = _names(group), _paths_with_new_names(group)
        question = digest(old.tree, new.tree, place.commit, names, paths)
        definitions = saved.get(question, ())
        if names and place.commit and question not in saved:
            finder = finder_for(old, new)
            definitions = tuple(finder.definitions(names, place.commit, paths))
            if not finder.lacked_a_file:
                to_save[question] = definitions
        found.append(definitions)
    if to_save:
        save(cache_dir, key, saved | to_save)
    return found


def _paths_with_new_names(group: _Group) -> list[str]:
    locations = [member.place.upstream_at for member in group if member.place.new_names]
    return list(dict.fromkeys(location.path for location in locations if location))

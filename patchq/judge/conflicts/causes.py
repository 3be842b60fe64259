"""Groups a replay's conflicts by the upstream commit behind them."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from patchq.forge.locate import commit_url
from patchq.model.causes import Cause
from patchq.model.verdicts import ConflictPlace, Judgement, Verdict
from patchq.series.stack import Stack


class _Member(NamedTuple):
    patch: str
    path: str
    place: ConflictPlace


def find_causes(patches: Sequence[Judgement], old: Stack, new: Stack) -> tuple[Cause, ...]:
    """Gives the causes of the open conflicts, the largest group first."""
    groups: dict[tuple[str, str], list[_Member]] = defaultdict(list)
    for patch in patches:
        if patch.verdict is Verdict.CONFLICT and patch.stops:
            for conflict in patch.conflicts:
                for place in conflict.places:
                    if place.commit:
                        groups[patch.submodule, place.commit].append(
                            _Member(patch.name, conflict.path, place)
                        )
    causes = [_cause(new, *key, members) for key, members in groups.items()]
    return tuple(sorted(causes, key=lambda one: (len(one.patches), len(one.paths), one.places), reverse=True))


def _cause(stack: Stack, submodule: str, commit_id: str, members: Sequence[_Member]) -> Cause:
    commit, upstream = stack.store.commit(commit_id), stack.pins[submodule].upstream
    return Cause(
        commit.id,
        commit.subject,
        tuple(dict.fromkeys(member.patch for member in members)),
        tuple(dict.fromkeys(member.path for member in members)),
        len(members),
        commit.body,
        submodule=submodule,
        url=commit_url(upstream.settings.forges, upstream.url, commit.id),
    )

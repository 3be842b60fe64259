"""Replays a loaded series on a target, for every command that judges one."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

from patchq.judge.comparison import Target
from patchq.judge.decisions import Aids, Decisions
from patchq.judge.findings import Finding
from patchq.judge.replay import Replay, replay
from patchq.merge.markers import Recall
from patchq.model.errors import BadInput, ExternalFailure
from patchq.model.series import Base
from patchq.model.verdicts import Judgement
from patchq.series.loading import Loaded
from patchq.series.stack import AppliedPatch, Stack
from patchq.upstream.base_tree import BaseTree, Pin

if TYPE_CHECKING:
    from patchq.git.merge_driver import MergeDriver


def replay_on(
    loaded: Loaded,
    onto: Base,
    applied_patches: Sequence[AppliedPatch] | None = None,
    decisions: Decisions | None = None,
    recall: Recall = lambda _key: None,
    *,
    ends_at_stop: bool = False,
    suggests: bool = True,
    only_patch: str | None = None,
    findings: Mapping[str, Finding] | None = None,
) -> Replay:
    """Replays `patches`, which are by default the whole series."""
    applied_patches = loaded.stack.applied_patches if applied_patches is None else applied_patches
    session = loaded.stack.base_tree.session
    base_tree = BaseTree(session, loaded.project, onto)
    if base_tree.root.upstream.store.shallow and onto.commit != loaded.series.base.commit:
        session.events.note(
            f"the clone of {loaded.project.name} is shallow, so landings are sought in what it has"
        )
    known = {patch.entry.name for patch in loaded.patches}
    patches = [*loaded.patches, *(applied.patch for applied in applied_patches if applied.name not in known)]
    inputs = loaded.stack.inputs._replace(base_tree=base_tree, patches=patches)
    is_new_base = onto.commit != loaded.series.base.commit
    target = Target(Stack(inputs), is_new_base, _before_move(loaded, onto), ends_at_stop)
    decisions = Decisions() if decisions is None else decisions
    aids = Aids(recall, cache(_merge_driver), suggests, only_patch)
    replayed = replay(applied_patches, target, decisions, aids, findings)
    for outcome in replayed.outcomes.values():
        for warning in outcome.warnings:
            session.events.warn(warning)
    return replayed


def _merge_driver() -> "MergeDriver | None":
    from patchq.git.merge_driver import MergeDriver

    return MergeDriver.of_user()


def _before_move(loaded: Loaded, onto: Base) -> Pin | None:
    """A patch may have landed in the old repository, which the monorepo's history need not show."""
    if not onto.moved or loaded.series.base.moved:
        return None
    upstream = loaded.stack.base_tree.root.upstream
    try:
        return Pin.at(upstream, upstream.tip(loaded.project.branch))
    except (BadInput, ExternalFailure) as error:
        upstream.events.warn(f"landings from before the move aren't sought: {error.message}")
        return None


def judgements(loaded: Loaded, replayed: Replay) -> dict[str, Judgement]:
    return {name: outcome.judgement for name, outcome in replayed.outcomes.items()} | loaded.unjudged()

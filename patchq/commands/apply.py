"""`patchq apply`: commits a series onto whatever a checkout has at `HEAD`, and changes no workspace file."""

import time
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from patchq.context import Context
from patchq.export.branch import commit_stack, warn_of_generated_in_submodules
from patchq.git.store import Store
from patchq.git.user_checkout import fast_forward, head_of
from patchq.judge import triage
from patchq.judge.judging import replay_on
from patchq.model.applying import ApplyResult
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.selection import Selection
from patchq.model.series import Series
from patchq.model.verdicts import Judgement
from patchq.series.loading import load_series
from patchq.series.selecting import select
from patchq.series.stack import Stack
from patchq.upstream.checked_out import CheckedOut
from patchq.upstream.session import Session
from patchq.workspace.remembered import Remembered

_COMMITTER = "patchq apply <patchq@patchq.invalid>"  # by which a second run knows the first one's commits


class _Replayed(NamedTuple):
    patches: tuple[Judgement, ...]
    stack: Stack

    @property
    def tree(self) -> str:
        return self.stack.trees[""]

    @property
    def stops(self) -> bool:
        return any(patch.stops for patch in self.patches)


def apply_series(
    context: Context,
    project_name: str,
    version: str | None,
    folder: Path,
    selection: Selection,
    *,
    skip_conflicts: bool,
) -> ApplyResult:
    project, series = context.series(project_name, version)
    _refuse_submodule_patches(series, selection)
    head = head_of(folder)

    def run(session: Session) -> ApplyResult:
        store, checkout = session.store, CheckedOut(session, project, series.base, folder)
        loaded = load_series(context, session, project, series, writing=True).require_fit()
        selected = select(context, loaded, selection).applied_patches

        def replay_onto(commit: str) -> _Replayed:
            recall = Remembered(context.workspace).recall
            replay = replay_on(loaded, checkout.as_base(commit), selected, recall=recall)
            replay.stack.enter(loaded.stack.stage)  # a generator runs even if the patches after it don't
            found = {name: outcome.judgement for name, outcome in replay.outcomes.items()}
            patches = triage.annotated(found, [applied.patch for applied in selected], {}, None)
            return _Replayed(tuple(patches.values()), replay.stack)

        replayed, head_tree = replay_onto(head), store.commit(head).tree
        judged_on, start = head, _below_own_commits(store, head)
        if start != head and (replayed.stops or replayed.tree != head_tree):
            # A patch that a later patch rewrites may not look landed. Doing the first run again is surer.
            again = replay_onto(start)
            if again.tree == head_tree:
                replayed, judged_on = again, start
        result = ApplyResult(
            project.name,
            series.version,
            folder,
            head,
            head,
            replayed.patches,
            skip_conflicts,
            judged_on=judged_on,
        )
        if result.stopped or replayed.tree == head_tree:
            return result
        warn_of_generated_in_submodules(context.events, replayed.stack)
        tip = commit_stack(replayed.stack, committer=f"{_COMMITTER} {int(time.time())} +0000")
        fast_forward(folder, store, head, tip)
        applied = tuple(one.name for one in replayed.stack.applied_patches if one.change)
        return replace(result, commit=tip, applied=applied)

    return context.run(run)


def _refuse_submodule_patches(series: Series, selection: Selection) -> None:
    for entry in series.patches:
        if entry.submodule and selection.includes(entry):
            raise BadInput(
                f"{entry.name} changes the submodule {entry.submodule}, and apply commits to one repository",
                "Use `$COMMAND` for a tree with patched submodules.",
                Command("checkout", series.project, "DIR"),
            )


def _below_own_commits(store: Store, commit: str) -> str:
    """Returns the commit that an earlier `apply` started from, or `commit` itself."""
    while f"\ncommitter {_COMMITTER} ".encode() in store.read(commit).partition(b"\n\n")[0]:
        parents = store.commit(commit).parents
        if not parents:
            break
        commit = parents[0]
    return commit

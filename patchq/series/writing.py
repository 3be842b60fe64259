"""The one way in which a series is changed: read it under the lock, plan a `Rewrite`, and `write` that.

Example:

    with changing(context, "pytorch", None) as (project, series):
        write(context, "forget the records", Rewrite(replace(series, dropped=())))
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

from patchq.context import Context
from patchq.model.project import Project
from patchq.model.series import Series
from patchq.series import removals
from patchq.workspace.contents import Contents
from patchq.workspace.set_aside import set_aside
from patchq.workspace.transaction import Transaction


@dataclass(frozen=True)
class Rewrite:
    """The new state of one version."""

    series: Series
    files: Mapping[str, bytes] = field(default_factory=dict)  # the patch files that are new or outdated
    like: Series | None = None  # another version, whose comments and other files it starts from
    overwrites: bool = False  # it replaces everything that the version had

    @property
    def rewritten(self) -> tuple[str, ...]:
        """Names the patches that get a new file."""
        return tuple(entry.name for entry in self.series.patches if entry.file in self.files)


@contextmanager
def changing(
    context: Context, project: str, version: str | None, *, dry_run: bool = False
) -> Iterator[tuple[Project, Series]]:
    """Locks the workspace, and then reads the series. Other writers wait until the block ends."""
    with nullcontext() if dry_run else context.workspace.lock():
        yield context.series(project, version)


def fingerprint_after(context: Context, rewrite: Rewrite) -> str:
    draft, series = context.workspace.draft(), rewrite.series
    draft.write_series(series, rewrite.files, rewrite.like)
    return Contents(draft).fingerprint(series.project, series.version)


def write(
    context: Context,
    label: str,
    *rewrites: Rewrite,
    projects: Sequence[Project] = (),
    then: Callable[[Transaction], None] | None = None,
    like: Mapping[str, str] | None = None,
) -> None:
    """Writes all or nothing, as one step for `undo`, which reports it by `label`.

    `projects` and the siblings in `like` go into the map in the same step.
    `then` may add to that step, once it has the series.
    """
    with context.workspace.transaction(label) as transaction:
        if projects:
            transaction.add_project(*projects, updating=True)
        if like:
            transaction.add_like(like)
        for one in rewrites:
            _write_one(context, transaction, label, one)
        if then:
            then(transaction)


def _write_one(context: Context, transaction: Transaction, label: str, rewrite: Rewrite) -> None:
    workspace = context.workspace
    old = removals.stored(workspace, rewrite.series)
    new = removals.on_record(workspace, old, rewrite.series, label) if old else rewrite.series
    transaction.write_series(new, rewrite.files, rewrite.like)
    if old is None:
        return
    after = Contents(transaction)
    if files := removals.displaced_files(workspace, after, old, new, whole=rewrite.overwrites):
        place = set_aside(workspace, files)
        ended = removals.ended_records(old, new)
        if ended:
            context.events.note(f"this ends the earlier record of {', '.join(ended)} in {old.label}")
        if ended or rewrite.overwrites or removals.leaving(old, new):
            context.events.note(f"a copy of what this removed is in {place}")

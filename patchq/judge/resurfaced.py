"""Finds dropped patches that a target needs again."""

import contextlib
from functools import partial

from patchq.context import Context
from patchq.git.trees import folder_at
from patchq.judge.dropped import LandingCheck
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.series import DroppedPatch, Series
from patchq.model.verdicts import Resurfaced
from patchq.series.patch_texts import read_texts
from patchq.series.stack import Stack
from patchq.upstream.base_tree import Pin, upstream_of

_WALKS_AT_ONCE = 4


def find_resurfaced(context: Context, series: Series, target: Stack, into: str) -> tuple[Resurfaced, ...]:
    """`into` is the version that such a patch would go back into."""
    carried = {entry.name for entry in series.patches}
    records = [record for record in series.dropped if record.upstream_commit and record.name not in carried]
    holders = _last_holders(context, series.project) if records else {}

    def dropped_diffs(after: DroppedPatch, commit: str) -> list[bytes]:
        later = (one for one in records[records.index(after) + 1 :] if one.upstream_commit == commit)
        return [_diff(context, target, one, holders.get(one.name)) for one in later]

    found = []
    for first in range(0, len(records), _WALKS_AT_ONCE):
        batch = records[first : first + _WALKS_AT_ONCE]
        for record, check in [
            (record, _start(context, target, record, holders.get(record.name))) for record in batch
        ]:
            lacking, reverted_by = check.result(partial(dropped_diffs, record)) if check else (False, None)
            if lacking and record.upstream_commit:
                advice = _advice(series.project, record, holders.get(record.name), into)
                found.append(Resurfaced(record.name, record.upstream_commit, reverted_by, advice))
    return tuple(found)


def _start(
    context: Context, target: Stack, record: DroppedPatch, holder: Series | None
) -> LandingCheck | None:
    assert record.upstream_commit
    try:
        pin = target.open(record.submodule)
        try:
            upstream, commit = pin.upstream, pin.upstream.resolve(record.upstream_commit)
        except BadInput:
            upstream = upstream_of(target.base_tree.session, target.base_tree.project, moved=False)
            commit = upstream.resolve(record.upstream_commit)
    except BadInput as error:
        context.events.warn(
            f"can't check that the dropped patch {record.name} is still upstream: {error.message}"
        )
        return None
    in_monorepo = folder_at(target.store, target.store.commit(commit).tree, pin.subdir)
    landing = Pin.at(upstream, commit, pin.subdir if in_monorepo else "")
    return LandingCheck(target.blobs, landing, record.files, _diff(context, target, record, holder), pin)


def _diff(context: Context, target: Stack, record: DroppedPatch, holder: Series | None) -> bytes:
    """Gives nothing once no version has the patch any more."""
    with contextlib.suppress(BadInput):  # that version's faults are for `check` to report
        if holder:
            entry = holder.find(record.name)
            return read_texts(context.workspace, target.base_tree.session, holder, [entry])[0][0].diff
    return b""


def _last_holders(context: Context, project: str) -> dict[str, Series]:
    """Maps each patch's name to the highest version that carries it."""
    holders: dict[str, Series] = {}
    for version in context.workspace.versions(project):
        with contextlib.suppress(BadInput):
            other = context.workspace.series(project, version)
            holders |= {entry.name: other for entry in other.patches}
    return holders


def _advice(project: str, record: DroppedPatch, holder: Series | None, into: str) -> str:
    if holder:
        return str(Command("copy", project, record.name, "--from", holder.version, "--to", into))
    submodule = ["--submodule", record.submodule] if record.submodule else []
    return str(Command("pick", project, record.upstream_commit, "--version", into, *submodule))

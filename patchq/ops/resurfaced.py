"""Finds dropped patches that a target needs again."""

import contextlib

from patchq.engine.backouts import LandingCheck
from patchq.engine.stack import Stack
from patchq.git.trees import folder_at
from patchq.model.errors import BadInput
from patchq.model.series import DroppedPatch, Series
from patchq.model.verdicts import Resurfaced
from patchq.ops.context import Context
from patchq.ops.patch_texts import read_texts
from patchq.upstream.ground import Pin, upstream_of

_WALKS_AT_ONCE = 4


def find_resurfaced(context: Context, series: Series, target: Stack, into: str) -> tuple[Resurfaced, ...]:
    """`into` is the version that such a patch would go back into."""
    carried = {entry.name for entry in series.patches}
    records = [record for record in series.dropped if record.upstream_commit and record.name not in carried]
    found = []
    for first in range(0, len(records), _WALKS_AT_ONCE):
        batch = records[first : first + _WALKS_AT_ONCE]
        for record, check in [(record, _start(context, series, target, record)) for record in batch]:
            lacking, reverted_by = check.result() if check else (False, None)
            if lacking and record.upstream_commit:
                advice = _advice(context, series, record, into)
                found.append(Resurfaced(record.name, record.upstream_commit, reverted_by, advice))
    return tuple(found)


def _start(context: Context, series: Series, target: Stack, record: DroppedPatch) -> LandingCheck | None:
    assert record.upstream_commit
    try:
        pin = target.open(record.submodule)
        try:
            upstream, commit = pin.upstream, pin.upstream.resolve(record.upstream_commit)
        except BadInput:
            upstream = upstream_of(target.ground.session, target.ground.project, moved=False)
            commit = upstream.resolve(record.upstream_commit)
    except BadInput as error:
        context.events.warn(
            f"can't check that the dropped patch {record.name} is still upstream: {error.message}"
        )
        return None
    in_monorepo = folder_at(target.store, target.store.commit(commit).tree, pin.subdir)
    landing = Pin.at(upstream, commit, pin.subdir if in_monorepo else "")
    diff = b""
    if holder := _last_holder(context, series, record):
        with contextlib.suppress(BadInput):  # that version's faults are for `check` to report
            entry = holder.find(record.name)
            diff = read_texts(context.workspace, target.ground.session, holder, [entry])[0][0].diff
    return LandingCheck(target.texts, landing, record.files, diff, pin)


def _last_holder(context: Context, series: Series, record: DroppedPatch) -> Series | None:
    """Finds the highest version that still carries a dropped patch."""
    for version in reversed(context.workspace.versions(series.project)):
        with contextlib.suppress(BadInput):
            other = context.workspace.series(series.project, version)
            if any(entry.name == record.name for entry in other.patches):
                return other
    return None


def _advice(context: Context, series: Series, record: DroppedPatch, into: str) -> str:
    project = series.project
    if holder := _last_holder(context, series, record):
        return f"patchq copy {project} {record.name} --from {holder.version} --to {into}"
    submodule = f" --submodule {record.submodule}" if record.submodule else ""
    return f"patchq pick {project} {record.upstream_commit} --version {into}{submodule}"

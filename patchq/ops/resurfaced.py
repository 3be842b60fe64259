"""Finds dropped patches that a target needs again."""

from patchq.engine.backouts import LandingCheck
from patchq.engine.stack import Stack
from patchq.git.trees import folder_at
from patchq.model.errors import BadInput
from patchq.model.series import DroppedPatch, Series
from patchq.model.verdicts import Resurfaced
from patchq.ops.context import Context
from patchq.upstream.ground import Pin, upstream_of

_WALKS_AT_ONCE = 4


def find_resurfaced(context: Context, series: Series, target: Stack, into: str) -> tuple[Resurfaced, ...]:
    """`into` is the version that such a patch would go back into."""
    carried = {entry.name for entry in series.patches}
    records = [record for record in series.dropped if record.upstream_commit and record.name not in carried]
    found = []
    for first in range(0, len(records), _WALKS_AT_ONCE):
        batch = records[first : first + _WALKS_AT_ONCE]
        for record, check in [(record, _start(context, target, record)) for record in batch]:
            lacking, reverted_by = check.result() if check else (False, None)
            if lacking and record.upstream_commit:
                advice = _advice(context, series, record, into)
                found.append(Resurfaced(record.name, record.upstream_commit, reverted_by, advice))
    return tuple(found)


def _start(context: Context, target: Stack, record: DroppedPatch) -> LandingCheck | None:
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
    return LandingCheck(
        target.texts, Pin.at(upstream, commit, pin.subdir if in_monorepo else ""), record.files, pin
    )


def _advice(context: Context, series: Series, record: DroppedPatch, into: str) -> str:
    workspace, project = context.workspace, series.project
    for version in reversed(workspace.versions(project)):
        if any(entry.name == record.name for entry in workspace.series(project, version).patches):
            return f"patchq copy {project} {record.name} --from {version} --to {into}"
    submodule = f" --submodule {record.submodule}" if record.submodule else ""
    return f"patchq pick {project} {record.upstream_commit} --version {into}{submodule}"

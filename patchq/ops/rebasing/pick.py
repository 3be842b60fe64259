"""`patchq pick`: backports an upstream commit or pull request."""

from collections.abc import Sequence
from dataclasses import replace

from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.project import Project
from patchq.model.rebasing import Answers
from patchq.model.results import RebaseResult
from patchq.model.series import Series
from patchq.ops.importing.target import Keys
from patchq.ops.rebasing.pick_origin import Home, PickedChange, find_origin
from patchq.service.context import Context
from patchq.service.jobs import settling
from patchq.service.jobs.job import Job, Picked
from patchq.service.writing import changing
from patchq.upstream.base_tree import BaseTree
from patchq.upstream.session import Session
from patchq.workspace.names import check_optional_folder, check_patch_name, patch_name


def pick(
    context: Context,
    project_name: str,
    wanted: str,
    version: str | None,
    keys: Keys,
    *,
    name: str | None = None,
    exclude: Sequence[str] = (),
    dry_run: bool = False,
) -> RebaseResult:
    with changing(context, project_name, version, dry_run=dry_run) as (project, series):

        def run(session: Session) -> RebaseResult:
            origin = find_origin(session, _homes(session, project, series, keys.submodule), wanted)
            chosen = check_patch_name(name.removesuffix(".patch")) if name else _name(context, series, origin)
            entry = replace(keys.entry(project, chosen), upstream=origin.plan)
            patterns = tuple(path.replace("\\", "/").removeprefix("./") for path in exclude)
            picked = Picked(entry, origin.message, origin.start, origin.end, origin.home.moved, patterns)
            job = Job(project.name, series.version, series.version, series.base, picked=picked)
            return settling.run(context, session, job, Answers(), dry_run=dry_run)

        return context.run(run)


def _homes(session: Session, project: Project, series: Series, submodule: str) -> list[Home]:
    base = series.base
    if submodule and (path := check_optional_folder(submodule)):
        pin = BaseTree(session, project, base).pin(path, {})
        # A local parent's own copy of the submodule may lack the commit, so its URL is asked.
        return [Home(pin.upstream.url, None, pin.commit, base.moved)]
    first = Home(project.url, project.branch, None if base.moved else base.commit, forge=project.forge)
    if (moved := project.moved_to) is None:
        return [first]
    return [Home(moved.url, moved.branch, base.commit if base.moved else None, True, moved.subdir), first]


def _name(context: Context, series: Series, origin: PickedChange) -> str:
    for entry in series.patches:
        plan = entry.upstream
        if origin.end.startswith(plan.commit or "-") or (plan.pr and plan.pr == origin.plan.pr):
            raise BadInput(
                f"{series.label} already has that change, as {entry.name}",
                "To replace it, first run `$COMMAND`. To pick another part of it, pass --name.",
                Command("drop", series.project, entry.name, "--version", series.version),
            )
    return patch_name(origin.message.subject, context.workspace.taken_names(series))

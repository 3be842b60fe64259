"""`patchq rename`: gives a patch another name. Its entry keeps the first one, for other versions."""

from dataclasses import replace
from pathlib import PurePosixPath

from patchq.context import Context
from patchq.model.commands import Command
from patchq.model.edits import Renamed
from patchq.model.errors import BadInput
from patchq.model.series import PatchEntry, Series
from patchq.series.matching import twins
from patchq.series.sides import patches_of
from patchq.series.writing import Rewrite, changing, write
from patchq.upstream.session import Session
from patchq.workspace.names import check_patch_name


def rename(context: Context, project_name: str, patch: str, name: str, version: str | None) -> Renamed:
    workspace = context.workspace
    name = check_patch_name(name.removesuffix(".patch"))
    with changing(context, project_name, version) as (project, series):
        old = series.find(patch)
        if workspace.is_pending(project.name):
            raise BadInput(
                f"a rebase of {project.name} is pending, and it knows the patches by their names",
                "Finish it first, or run `$COMMAND`.",
                Command("rebase", project.name, "--abort"),
            )
        context.run(lambda session: _require_free(context, session, series, old, name))
        new = replace(old, name=name, renamed_from=None if name == old.first_name else old.first_name)
        files = {}
        if old.file:
            file = str(PurePosixPath(old.file).with_stem(name))
            new, files = replace(new, file=file), {file: workspace.patch_bytes(series, old)}
        patches = tuple(new if entry == old else entry for entry in series.patches)
        label = f"rename {old.name} to {name} in {series.label}"
        write(context, label, Rewrite(replace(series, patches=patches), files))
    return Renamed(
        f"Renamed {old.name} to {name} in {series.label}.",
        project=project.name,
        version=series.version,
        patch=name,
        old_name=old.name,
    )


def _require_free(context: Context, session: Session, series: Series, entry: PatchEntry, name: str) -> None:
    """Patches are matched by name first, so no version may use the name for another patch."""
    workspace, wanted = context.workspace, name.casefold()
    taken = {*workspace.taken_names(series), *(record.name for record in series.dropped)}
    if wanted in {one.casefold() for one in taken}:
        raise BadInput(
            f"{series.label} already uses the name {name}", "Choose one that differs in more than case."
        )
    for version in workspace.versions(series.project):
        other = workspace.series(series.project, version)
        records = [one for one in other.dropped if one.name.casefold() == wanted]
        is_anothers = any(one.first_name != entry.first_name for one in records)
        if any(one.name.casefold() == wanted for one in other.patches):
            found = twins(patches_of(context, session, series), patches_of(context, session, other))
            twin = found.get(series.patches.index(entry))
            is_anothers = twin is None or twin.entry.name.casefold() != wanted
        if is_anothers:
            raise BadInput(f"{other.label} uses the name {name} for another patch", "Choose another name.")

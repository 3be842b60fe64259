"""`patchq import`: adds patch files to a series, all or nothing."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from patchq.model.errors import BadInput
from patchq.model.project import BASE_STAGE, Project
from patchq.model.results import Done
from patchq.model.series import PatchEntry, Series
from patchq.ops.rebasing.rebase import resolve_base
from patchq.patch.sources import FoundPatch, collect, find_staged, omissions
from patchq.patch.writer import plan_from_body
from patchq.service.context import Context
from patchq.service.loading import load_series
from patchq.service.restacking import add_in_stage, files_for, merge_or_refuse, with_entries
from patchq.stack.applying import ApplyFailure
from patchq.stack.stack import Patch, Stack, in_stage_order
from patchq.upstream.session import Session
from patchq.workspace.names import check_optional_folder, patch_name, version_name


@dataclass(frozen=True)
class Keys:
    """The keys that new patches get."""

    arch: tuple[str, ...] = ()
    os: tuple[str, ...] = ()
    stage: str = BASE_STAGE
    submodule: str = ""

    def entry(self, project: Project, name: str) -> PatchEntry:
        check_stage(project, self.stage)
        return PatchEntry(
            name,
            None,
            None,
            self.arch,
            self.os,
            self.stage,
            self.submodule and check_optional_folder(self.submodule),
        )


def check_stage(project: Project, stage: str) -> None:
    if stage not in project.stage_order:
        raise BadInput(
            f"{project.name} has no stage '{stage}'; it has {', '.join(project.stage_order)}",
            f"Give its command in upstream-map.yaml, as `stages: {{{stage}: [python, generate.py]}}`.",
        )


def import_patches(
    context: Context,
    project_name: str,
    paths: Sequence[Path],
    base: str | None,
    version: str | None,
    keys: Keys,
) -> Done:
    with context.workspace.lock():
        project = context.workspace.project(project_name)
        found = [item for path in paths for item in _find(context, project, path, keys)]

        def run(session: Session) -> Done:
            return add_patches(
                context, session, project, target_series(context, session, project, base, version), found
            )

        return context.run(run)


def _find(context: Context, project: Project, path: Path, keys: Keys) -> list[tuple[FoundPatch, Keys]]:
    staged = find_staged(path, project.name, project.stage_order)
    places = [(one.path, replace(keys, stage=one.stage, submodule=one.submodule)) for one in staged or ()]
    found = []
    for place, own_keys in places or [(path, keys)]:
        found += [(patch, own_keys) for patch in collect([place])]
        for omission in omissions(place):
            context.events.warn(omission)
    return found


def target_series(
    context: Context, session: Session, project: Project, ref: str | None, version: str | None
) -> Series:
    """Gives the series to append to, which is empty if it is new."""
    workspace = context.workspace
    if ref is None:
        wanted = version and version_name(version)
        if not workspace.versions(project.name) or (
            wanted and wanted not in workspace.versions(project.name)
        ):
            raise BadInput(
                "a new series needs a base", "Pass --base REF, the commit that the patches apply to."
            )
        return context.series(project.name, version)[1]
    name = version_name(version) if version else None if ref.startswith("gitlink:") else version_name(ref)
    existing = (
        workspace.series(project.name, name) if name and name in workspace.versions(project.name) else None
    )
    if existing and existing.base.ref == ref:
        return existing  # the pin holds, even if the ref has moved
    base = resolve_base(session, project, ref, moved=bool(existing and existing.base.moved))
    if name is None:
        return target_series(context, session, project, base.commit, base.ref)
    if existing and existing.base.commit != base.commit:
        raise BadInput(
            f"{existing.label} is based on {existing.base.ref}, not on {ref}",
            "Pass another --version, or leave out --base to append.",
        )
    return existing or Series(project.name, name, base)


def add_patches(
    context: Context,
    session: Session,
    project: Project,
    series: Series,
    found: Sequence[tuple[FoundPatch, Keys]],
) -> Done:
    taken = context.workspace.taken_names(series)
    patches, origins = [], {}
    for item, keys in found:
        entry = keys.entry(project, patch_name(item.stem or item.text.message.subject, taken))
        taken.add(entry.name)
        origins[entry.name] = item.origin
        patches.append(Patch(replace(entry, upstream=plan_from_body(item.text.message.body)), item.text))
    loaded = load_series(context, session, project, series, writing=True, also=patches).require_fit()
    stack = Stack(loaded.stack.inputs)
    old = {applied.name: applied for applied in loaded.stack.applied_patches}
    for patch in in_stage_order([*loaded.patches, *patches], project):
        if patch.entry.name in old:
            merge_or_refuse(loaded.stack, stack, old[patch.entry.name], "import these patches")
            continue
        outcome = stack.apply(patch)
        origin, label = origins[patch.entry.name], f"{series.base.ref} of {project.name}"
        if isinstance(outcome, ApplyFailure):
            earlier = " and the patches before it" if stack.applied_patches else ""
            raise BadInput(
                f"{origin} doesn't apply to {label}{earlier}: {outcome.why}",
                "Nothing was imported. Check --base, the order of the patches, and --stage or --submodule.",
            )
        if not outcome.change:
            raise BadInput(
                f"{origin} changes nothing in {label}", "Nothing was imported. Leave that patch out."
            )
    entries, files = files_for(stack)
    order = list(series.patches)
    for patch in patches:
        order = add_in_stage(order, patch.entry, project.stage_order)
    with context.workspace.transaction(f"import {len(patches)} patch(es) into {series.label}") as transaction:
        transaction.write_series(with_entries(series, order, entries), files)
    return Done(
        f"Imported {len(patches)} patch(es) into {series.label}, on {series.base.commit[:12]}.",
        tuple(patch.entry.name for patch in patches),
        f"patchq rebase {project.name} --onto REF",
    )

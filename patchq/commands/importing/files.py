"""`patchq import`: adds patch files to a series, all or nothing."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from pathlib import Path

from patchq.commands.importing.placing import place
from patchq.commands.importing.target import Keys, target_series
from patchq.context import Context
from patchq.model.imports import Imported
from patchq.model.mail import PatchText
from patchq.model.project import Project
from patchq.model.series import Series
from patchq.patch.importing.fitting import Options, candidate_paths, guessed_diff
from patchq.patch.importing.sources import FoundPatch, collect, find_staged, name_the_rest
from patchq.patch.writer import plan_from_body
from patchq.series.loading import load_series
from patchq.series.restacking import add_in_stage, files_for, merge_or_refuse, with_entries
from patchq.series.stack import Patch, Stack, in_stage_order
from patchq.series.writing import Rewrite, write
from patchq.upstream.session import Session
from patchq.workspace.names import patch_name


def import_patches(
    context: Context,
    project_name: str,
    paths: Sequence[Path],
    base: str | None,
    version: str | None,
    keys: Keys,
    options: Options = Options(),  # noqa: B008 - it is frozen
) -> Imported:
    with context.workspace.lock():
        project = context.workspace.project(project_name)
        found = find_patches(context, project, paths, keys, options)

        def run(session: Session) -> Imported:
            return add_patches(
                context, session, project, target_series(context, session, project, base, version), found
            )

        return context.run(run)


def find_patches(
    context: Context, project: Project, paths: Sequence[Path], keys: Keys, options: Options
) -> list[tuple[FoundPatch, Keys]]:
    places = []
    for path in paths:
        staged = find_staged(path, project.name, project.stage_order) or ()
        own = [(one.path, replace(keys, stage=one.stage, submodule=one.submodule)) for one in staged]
        places += own or [(path, keys)]
    found = [
        (patch, own_keys)
        for own_keys, group in groupby(places, key=lambda place: place[1])
        for patch in collect([path for path, _ in group], options, context.events.warn)
    ]
    name_the_rest(paths, [path for path, _ in places], options, context.events.warn)
    return found


def add_patches(
    context: Context,
    session: Session,
    project: Project,
    series: Series,
    found: Sequence[tuple[FoundPatch, Keys]],
    *,
    with_project: bool = False,
) -> Imported:
    """`with_project` also puts the project in the map, in the same change."""
    patches, sources = _as_patches(context, project, series, found)
    loaded = load_series(context, session, project, series, writing=True, also=patches).require_fit()
    stack = Stack(loaded.stack.inputs)
    wanted = {path for item, keys in found if not keys.submodule for path in candidate_paths(item.parsed)}
    stack.fetch("", wanted)  # one batch serves the whole queue
    old = {applied.name: applied for applied in loaded.stack.applied_patches}
    fuzzed, warnings = [], []
    for patch in in_stage_order([*loaded.patches, *patches], project):
        if patch.entry.name in old:
            merge_or_refuse(loaded.stack, stack, old[patch.entry.name], "import these patches")
            continue
        item = sources[patch.entry.name]
        fitted = place(stack, patch, item, f"{series.base.ref} of {project.name}")
        fuzzed += [replace(hunk, patch=patch.entry.name) for hunk in fitted.fuzzed]
        warnings += [f"{item.origin} {text}" for text in fitted.warnings]
        warnings += [f"{item.origin}: {hunk}" for hunk in fitted.fuzzed]
    entries, files = files_for(stack)
    order = list(series.patches)
    for patch in patches:
        order = add_in_stage(order, patch.entry, project.stage_order)
    label, rewrite = (
        f"import {len(patches)} patch(es) into {series.label}",
        Rewrite(with_entries(series, order, entries), files),
    )
    write(context, label, rewrite, projects=[project] if with_project else [])
    for warning in warnings:
        context.events.warn(warning)
    return Imported(
        f"Imported {len(patches)} patch(es) into {series.label}, on {series.base.commit[:12]}.",
        tuple(patch.entry.name for patch in patches),
        f"patchq rebase {project.name} --onto REF",
        tuple(fuzzed),
    )


def _as_patches(
    context: Context, project: Project, series: Series, found: Sequence[tuple[FoundPatch, Keys]]
) -> tuple[list[Patch], dict[str, FoundPatch]]:
    """Names the patches. Their diffs are only a guess, for fetching, until each meets its tree."""
    taken = context.workspace.taken_names(series)
    patches, sources = [], {}
    for item, keys in found:
        message = item.parsed.message
        entry = keys.entry(project, patch_name(item.stem or message.subject, taken))
        taken.add(entry.name)
        sources[entry.name] = item
        text = PatchText(message, guessed_diff(item.parsed, item.options))
        patches.append(Patch(replace(entry, upstream=plan_from_body(message.body)), text))
    return patches, sources

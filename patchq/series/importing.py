"""Adds patch files to a series, placing each as GNU patch or git would. `import` and `migrate` use it."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from patchq.context import Context
from patchq.git.store import Store
from patchq.git.trees import file_at, folder_at, read_file
from patchq.model.errors import BadInput
from patchq.model.imports import Imported
from patchq.model.mail import PatchText
from patchq.model.project import Project
from patchq.model.series import Series
from patchq.patch.importing.fitting import (
    MOST_FUZZ_SUGGESTED,
    Fit,
    Options,
    candidate_paths,
    fit,
    guessed_diff,
)
from patchq.patch.importing.levels import Tree
from patchq.patch.importing.sources import (
    NOTHING_IMPORTED,
    FoundPatch,
    Problems,
    collect,
    find_staged,
    name_the_rest,
)
from patchq.patch.writer import plan_from_body
from patchq.series.applying import ApplyFailure
from patchq.series.loading import load_series
from patchq.series.restacking import add_in_stage, files_for, merge_or_refuse, with_entries
from patchq.series.stack import Patch, Stack, in_stage_order
from patchq.series.target import Keys
from patchq.series.writing import Rewrite, write
from patchq.upstream.base_tree import SubmoduleGone
from patchq.upstream.session import Session
from patchq.workspace.names import patch_name


class Incoming(NamedTuple):
    patches: list[tuple[FoundPatch, Keys]]
    problems: Problems  # of the files that can't be read. They are reported together with those of the rest.


def find_patches(
    context: Context, project: Project, paths: Sequence[Path], keys: Keys, options: Options
) -> Incoming:
    places, problems = [], Problems()
    for path in paths:
        staged = find_staged(path, project.name, project.stage_order) or ()
        own = [(one.path, replace(keys, stage=one.stage, submodule=one.submodule)) for one in staged]
        places += own or [(path, keys)]
    found = [
        (patch, own_keys)
        for own_keys, group in groupby(places, key=lambda place: place[1])
        for patch in collect([path for path, _ in group], options, context.events.warn, problems)
    ]
    if not found:
        problems.raise_any()
    name_the_rest(paths, [path for path, _ in places], options, context.events.warn)
    return Incoming(found, problems)


def add_patches(
    context: Context,
    session: Session,
    project: Project,
    series: Series,
    incoming: Incoming,
    *,
    with_project: bool = False,
) -> Imported:
    """Adds the patches to a series.

    `with_project` also adds the project to the map, in the same transaction.
    """
    found, problems = incoming.patches, Problems(incoming.problems)
    patches, sources = _as_patches(context, project, series, found)
    loaded = load_series(context, session, project, series, writing=True, also=patches).require_fit()
    stack = Stack(loaded.stack.inputs)
    wanted = {path for item, keys in found if not keys.submodule for path in candidate_paths(item.parsed)}
    stack.fetch("", wanted)  # one batch serves the whole queue
    old = {applied.name: applied for applied in loaded.stack.applied_patches}
    fuzzed, warnings = [], []
    failed: list[Patch] = []
    for patch in in_stage_order([*loaded.patches, *patches], project):
        if patch.entry.name in old:
            merge_or_refuse(loaded.stack, stack, old[patch.entry.name], "import these patches")
            continue
        item = sources[patch.entry.name]
        try:
            fitted = place(stack, patch, item, f"{series.base.ref} of {project.name}")
        except BadInput as error:
            problems.append(_with_likely_cause(error, patch, failed))
            failed.append(patch)
            continue
        fuzzed += [replace(hunk, patch=patch.entry.name) for hunk in fitted.fuzzed]
        warnings += [f"{item.origin} {text}" for text in fitted.warnings]
        warnings += [f"{item.origin}: {hunk}" for hunk in fitted.fuzzed]
    problems.raise_any()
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


def _with_likely_cause(error: BadInput, patch: Patch, failed: Sequence[Patch]) -> BadInput:
    """A patch often fails only because an earlier one to the same file did."""
    causes = [other.entry.name for other in failed if not {*other.paths}.isdisjoint(patch.paths)]
    if not causes:
        return error
    return BadInput(error.message, f"It may only be missing {causes[0]}, which changes the same file.")


def _as_patches(
    context: Context, project: Project, series: Series, found: Sequence[tuple[FoundPatch, Keys]]
) -> tuple[list[Patch], dict[str, FoundPatch]]:
    """Names the patches.

    Until each is fitted to its tree, its diff is only a guess that says what to fetch.
    """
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


def place(stack: Stack, patch: Patch, found: FoundPatch, onto: str) -> Fit:
    """Adds `found` to the stack, with the entry and message of `patch`. `onto` names the base in errors."""
    try:
        top = stack.reach(patch.entry)
    except SubmoduleGone as gone:
        raise _refusal(stack, found, onto, gone.message, []) from None
    roots = [top, *filter(None, [stack.own_tree(patch.entry)])]
    for root in roots:
        stack.pins[patch.entry.submodule].upstream.need_files(root, candidate_paths(found.parsed))
    trees = [tree_reader(stack.store, root) for root in roots]
    fits = []
    # An exact fit beside another arch's patch is better than a fuzzy one on top of it.
    attempts = [found.options]
    if len(trees) > 1 and found.options.fuzz:
        attempts.insert(0, replace(found.options, fuzz=0))
    for options in attempts:
        for tree in trees:
            fits.append(fitted := fit(found.parsed, tree, options))
            if fitted.misfit:
                continue
            outcome = stack.apply(replace(patch, text=patch.text._replace(diff=fitted.diff)))
            if isinstance(outcome, ApplyFailure):
                fitted.misfit = outcome.why
            elif outcome.change:
                return fitted
            else:
                raise BadInput(
                    f"{found.origin} changes nothing in {onto}", f"{NOTHING_IMPORTED}Leave that patch out."
                )
    raise _refusal(stack, found, onto, fits[-len(trees)].misfit or "", trees)


def tree_reader(store: Store, root: str) -> Tree:
    return Tree(
        partial(read_file, store, root),
        lambda path: file_at(store, root, path) is not None,
        lambda path: folder_at(store, root, path) is not None,
    )


def _refusal(stack: Stack, found: FoundPatch, onto: str, why: str, trees: list[Tree]) -> BadInput:
    earlier = " and the patches before it" if stack.applied_patches else ""
    advice = "Check --base, the order of the patches, -p, and --stage or --submodule."
    if fuzzy := _with_more_fuzz(found, trees):
        options, fitted = fuzzy
        advice = f"`--fuzz {options.fuzz}` would take it: {'; '.join(map(str, fitted.fuzzed))}."
    return BadInput(f"{found.origin} doesn't apply to {onto}{earlier}: {why}", NOTHING_IMPORTED + advice)


def _with_more_fuzz(found: FoundPatch, trees: list[Tree]) -> tuple[Options, Fit] | None:
    for fuzz in range(found.options.fuzz + 1, MOST_FUZZ_SUGGESTED + 1):
        options = replace(found.options, fuzz=fuzz)
        for tree in trees:
            try:
                fitted = fit(found.parsed, tree, options)
            except BadInput:
                return None
            if fitted.fuzzed and not fitted.misfit and not fitted.lacks_a_file:
                return options, fitted
    return None

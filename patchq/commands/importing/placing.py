"""Puts a patch file on a stack, as GNU patch or git would apply it."""

from dataclasses import replace
from functools import partial

from patchq.git.trees import file_at, folder_at, read_file
from patchq.model.errors import BadInput
from patchq.patch.importing.fitting import MOST_FUZZ_SUGGESTED, Fit, Options, candidate_paths, fit
from patchq.patch.importing.levels import Tree
from patchq.patch.importing.sources import FoundPatch
from patchq.series.applying import ApplyFailure
from patchq.series.stack import Patch, Stack
from patchq.upstream.base_tree import SubmoduleGone


def place(stack: Stack, patch: Patch, found: FoundPatch, onto: str) -> Fit:
    """Adds `found` with the entry and message of `patch`. `onto` names the base in a refusal."""
    try:
        top = stack.reach(patch.entry)
    except SubmoduleGone as gone:
        raise _refusal(stack, found, onto, gone.message, []) from None
    roots = [top, *filter(None, [stack.own_tree(patch.entry)])]
    for root in roots:
        stack.pins[patch.entry.submodule].upstream.need_files(root, candidate_paths(found.parsed))
    trees = [_tree(stack, root) for root in roots]
    fits = []
    # An exact fit beside another arch's patch is better than a fuzzy one on top of it.
    for options in dict.fromkeys([replace(found.options, fuzz=0), found.options][len(trees) == 1 :]):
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
                    f"{found.origin} changes nothing in {onto}", "Nothing was imported. Leave that patch out."
                )
    raise _refusal(stack, found, onto, fits[-len(trees)].misfit or "", trees)


def _tree(stack: Stack, root: str) -> Tree:
    store = stack.store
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
    return BadInput(
        f"{found.origin} doesn't apply to {onto}{earlier}: {why}", f"Nothing was imported. {advice}"
    )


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

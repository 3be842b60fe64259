"""Decides which patch files need new text. A file that still gives the right tree is left as it is."""

from functools import partial

from patchq.git.content import diff_trees
from patchq.git.store import Store
from patchq.git.trees import read_file
from patchq.merge.change import paths_of
from patchq.model.mail import PatchText
from patchq.patch.apply import ambiguous_hunks
from patchq.patch.diff import strip_noise
from patchq.series.applying import apply_text, fitted_diff
from patchq.series.stack import AppliedPatch, Stack

_WIDER_CONTEXTS = (3, 12, 100, 1_000_000)


def text_still_fits(store: Store, applied: AppliedPatch) -> bool:
    """Says whether the patch's unchanged text still gives the patch's tree."""
    text, before = applied.patch.text, applied.before
    if (
        not paths_of(applied.change).issubset(applied.patch.paths)
        or apply_text(store, before, text) != applied.after
    ):
        return False
    # A hunk that has drifted and fits in two places lands right only by luck.
    return not ambiguous_hunks(fitted_diff(store, before, text), partial(read_file, store, before))


def fresh_diff(store: Store, applied: AppliedPatch, context: int = 3) -> bytes:
    return strip_noise(diff_trees(store, applied.before, applied.after, context=context))


def current_diff(store: Store, applied: AppliedPatch) -> bytes:
    if text_still_fits(store, applied):
        return fitted_diff(store, applied.before, applied.patch.text)
    return fresh_diff(store, applied)


def diffs_to_store(stack: Stack) -> dict[str, bytes]:
    """Returns a new diff for each patch that is new, or whose text would no longer load as this stack."""
    store = stack.store
    diffs = {}
    tops: dict[tuple[str, str], str] = {}
    for applied in stack.applied_patches:
        place = (applied.entry.submodule, applied.entry.stage)
        top = tops.get(place, applied.floor)
        if not applied.alternative:
            tops[place] = applied.after

        is_new = applied.patch.stored is None and applied.entry.source is None
        if (
            is_new
            or not text_still_fits(store, applied)
            or _also_fits_on_top(store, applied, applied.patch.text, top)
        ):
            for context in _WIDER_CONTEXTS:
                diffs[applied.name] = fresh_diff(store, applied, context)
                if not _also_fits_on_top(
                    store, applied, PatchText(applied.patch.text.message, diffs[applied.name]), top
                ):
                    break
    return diffs


def _also_fits_on_top(store: Store, applied: AppliedPatch, text: PatchText, top: str) -> bool:
    """Says whether an alternative's text also applies on top.

    It would then be loaded as an ordinary patch.
    """
    return applied.alternative and isinstance(apply_text(store, top, text), str)

"""Gives a layer its patch text, changing as little as possible."""

from functools import partial

from patchq.git.content import diff_trees
from patchq.git.store import Store
from patchq.git.trees import read_file
from patchq.merge.change import paths_of
from patchq.model.mail import PatchText
from patchq.patch.diff import strip_noise
from patchq.patch.hunks import ambiguous_hunks
from patchq.stack.applying import apply_text, fitted_diff
from patchq.stack.stack import Layer, Stack

_WIDER_CONTEXTS = (3, 12, 100, 1_000_000)


def text_still_fits(store: Store, layer: Layer) -> bool:
    """Proves that the patch's text, as it is, gives the layer's tree."""
    text, before = layer.patch.text, layer.before
    if (
        not paths_of(layer.change).issubset(layer.patch.paths)
        or apply_text(store, before, text) != layer.after
    ):
        return False
    # A hunk that has drifted and fits in two places lands right only by luck.
    return not ambiguous_hunks(fitted_diff(store, before, text), partial(read_file, store, before))


def fresh_diff(store: Store, layer: Layer, context: int = 3) -> bytes:
    return strip_noise(diff_trees(store, layer.before, layer.after, context=context))


def current_diff(store: Store, layer: Layer) -> bytes:
    if text_still_fits(store, layer):
        return fitted_diff(store, layer.before, layer.patch.text)
    return fresh_diff(store, layer)


def diffs_to_store(stack: Stack) -> dict[str, bytes]:
    """Gives a new diff for each patch that is new, or whose text would no longer load as this stack."""
    store = stack.store
    diffs = {}
    tops: dict[tuple[str, str], str] = {}
    for layer in stack.layers:
        place = (layer.entry.submodule, layer.entry.stage)
        top = tops.get(place, layer.floor)
        if not layer.alternative:
            tops[place] = layer.after

        is_new = layer.patch.stored is None and layer.entry.source is None
        if is_new or not text_still_fits(store, layer) or _strays(store, layer, layer.patch.text, top):
            for context in _WIDER_CONTEXTS:
                diffs[layer.name] = fresh_diff(store, layer, context)
                if not _strays(store, layer, PatchText(layer.patch.text.message, diffs[layer.name]), top):
                    break
    return diffs


def _strays(store: Store, layer: Layer, text: PatchText, top: str) -> bool:
    """An alternative is known by not fitting on top, so its text must not find a look-alike place there."""
    return layer.alternative and isinstance(apply_text(store, top, text), str)

"""Gives a layer its patch text, changing as little as possible."""

from patchq.engine.applying import apply_text, fitted_diff
from patchq.engine.change import paths_of
from patchq.engine.stack import Layer, Stack
from patchq.git.content import diff_trees
from patchq.git.store import Store
from patchq.model.mail import PatchText
from patchq.patch.diff import strip_noise

_WIDER_CONTEXTS = (3, 12, 100, 1_000_000)


def text_still_fits(store: Store, layer: Layer) -> bool:
    """Proves that the patch's text, as it is, gives the layer's tree."""
    same_files = set(layer.patch.paths) >= paths_of(layer.change)
    return same_files and apply_text(store, layer.before, layer.patch.text) == layer.after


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

        def fits_on_top(text: PatchText, layer: Layer = layer, top: str = top) -> bool:
            # An alternative is known by not fitting there, so it must not find a look-alike place.
            return layer.alternative and isinstance(apply_text(store, top, text), str)

        is_new = layer.patch.stored is None and layer.entry.source is None
        if is_new or not text_still_fits(store, layer) or fits_on_top(layer.patch.text):
            for context in _WIDER_CONTEXTS:
                diffs[layer.name] = fresh_diff(store, layer, context)
                if not fits_on_top(PatchText(layer.patch.text.message, diffs[layer.name])):
                    break
    return diffs

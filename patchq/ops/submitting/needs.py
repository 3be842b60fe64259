"""Takes patches out of a series, together with the earlier ones that they can't do without."""

from collections.abc import Collection, Sequence

from patchq.merge.change import paths_of
from patchq.model.errors import ActionNeeded
from patchq.stack.needs import builds_on, culprits
from patchq.stack.stack import Blueprint, Layer, Stack


def related(layers: Sequence[Layer], named: Collection[str]) -> list[Layer]:
    """Gives the named layers, and the earlier ones that a chain of shared files links to them."""
    found: list[Layer] = []
    files: set[tuple[str, str]] = set()
    for layer in reversed(layers):
        own = {(layer.entry.submodule, path) for path in paths_of(layer.change)}
        if layer.name in named or own & files:
            found.insert(0, layer)
            files |= own
    return found


def take_out(
    blueprint: Blueprint, layers: Sequence[Layer], named: Collection[str], landed: Collection[str]
) -> list[Layer]:
    """Restacks the named layers on the bare base, with those that they need and those that have landed.

    The landed ones come along so that the others meet upstream's tip with the context that it has.
    """
    wanted = set(named)
    # A patch that undoes an earlier one's lines merges without it, but loses that hunk.
    for layer in reversed(layers):
        if layer.name in wanted and layer.name not in landed:
            below = _below(blueprint, layers, layer)
            wanted.update(o.name for o in below if builds_on(blueprint.texts, layer, o, strictly=True))
    while True:
        stack = Stack(blueprint)
        for layer in layers:
            if layer.name in wanted or layer.name in landed:
                stack.take(layer)
        failed = next(((layer, merge) for layer, merge in stack.left_out if layer.name in wanted), None)
        if failed is None:
            return stack.layers
        layer, merge = failed
        taken = {other.name for other in stack.layers}
        absent = [other for other in _below(blueprint, layers, layer) if other.name not in wanted | taken]
        needed = culprits(blueprint.texts, layer, merge, absent)
        if not needed:
            rivals = ", ".join(culprits(blueprint.texts, layer, merge, stack.layers)) or "the base"
            raise ActionNeeded(
                f"{layer.name} conflicts with {rivals} in {merge.conflicts[0].file.path}",
                "Send them separately, or edit them into one patch.",
            )
        wanted.update(needed)


def _below(blueprint: Blueprint, layers: Sequence[Layer], layer: Layer) -> list[Layer]:
    """Gives the layers that are in the tree which `layer` sits on."""
    return [other for other in layers[: layers.index(layer)] if layer.sits_on(other, blueprint.families)]

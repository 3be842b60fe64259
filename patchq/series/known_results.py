"""Caches the result of applying each patch of a fork, because applying a long branch is slow.

Only blob ids are cached. That is enough for patches that came from commits, as upstream has their blobs.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from patchq.context import Context
from patchq.git.store import Store
from patchq.model.objects import Entry
from patchq.model.series import Series
from patchq.upstream.saved import load_saved, save

_PATCHES_WORTH_SAVING = 10

Updates = dict[str, Entry | None]


@contextmanager
def known_results(context: Context, store: Store, series: Series) -> Iterator[None]:
    """Wraps the stacking of a series.

    A result's key is its diff and input files, so it can't be out of date.
    """
    if sum(bool(entry.origin) for entry in series.patches) < _PATCHES_WORTH_SAVING:
        yield
        return
    cache, key = context.settings.cache_dir, ("results", str(context.workspace.root), series.label)
    saved = _at_hand(store, load_saved(cache, dict[str, Updates], key) or {})
    store.applied.update(saved)
    yield
    found = {
        name: one for name, one in store.applied.items() if name not in saved and not isinstance(one, str)
    }
    if new := _at_hand(store, found):
        save(cache, key, saved | new)


def _at_hand(store: Store, results: Mapping[str, Updates]) -> dict[str, Updates]:
    return {
        name: updates
        for name, updates in results.items()
        if all(store.has_on_disk(entry.id) for entry in updates.values() if entry and entry.is_blob)
    }

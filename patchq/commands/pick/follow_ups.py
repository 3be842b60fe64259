"""Warns of later upstream commits that revert or fix a picked commit."""

from collections.abc import Mapping

from patchq.commands.pick.origin import PickedChange
from patchq.context import Context
from patchq.git.history import start_walk
from patchq.job.incoming import wanted_changes
from patchq.job.task import Picked
from patchq.judge.later_commits import later_commits
from patchq.merge.blobs import BlobCache
from patchq.merge.summary import summarise
from patchq.model.errors import BadInput, ExternalFailure
from patchq.model.objects import Entry
from patchq.model.series import Series
from patchq.model.verdicts import LaterCommit, Sequel
from patchq.upstream.base_tree import Pin
from patchq.upstream.session import Session
from patchq.upstream.sources import blobs_of

# Each search by content walks the branch's history, so a longer list of picks relies on messages.
_MOST_TRACED = 10
_MOST_COMPARED = 50  # later commits to the same files; a revert comes soon


def find_later_commits(
    context: Context, session: Session, series: Series, picks: Mapping[Picked, PickedChange]
) -> dict[str, tuple[LaterCommit, ...]]:
    """Gives the later commits by patch name, except those that the series has or is picking now."""
    entries = [*series.patches, *(picked.entry for picked in picks)]
    known = tuple(entry.upstream.commit for entry in entries if entry.upstream.commit)
    found: dict[str, tuple[LaterCommit, ...]] = {}
    for home in {change.home for change in picks.values()}:
        upstream = session.open(home.url)
        own = [picked for picked, change in picks.items() if change.home == home]
        try:
            tip = Pin.at(upstream, upstream.tip(home.branch), home.subdir)
        except (BadInput, ExternalFailure) as error:
            context.events.note(f"later reverts and fixes aren't sought: {error.message}")
            continue
        found |= later_commits(upstream.store, [picked.entry for picked in own], tip.commit, home.base, known)
        if len(own) > _MOST_TRACED:
            continue
        for picked in own:
            named = found.get(picked.entry.name, ())
            revert = None if any(one.kind is Sequel.REVERTS for one in named) else _revert(picked, tip)
            if revert and not revert.id.startswith(known):
                found[picked.entry.name] = (*(one for one in named if one.id != revert.id), revert)
    for name, commits in found.items():
        for commit in commits:
            context.events.warn(f"{name}: {commit}")
    return found


def _revert(picked: Picked, tip: Pin) -> LaterCommit | None:
    """Finds a commit that exactly undoes the change in each of its files, whatever its message says."""
    if not picked.entry.upstream.commit or picked.end == tip.commit:
        return None
    store, blobs = tip.upstream.store, BlobCache(tip.upstream.store)
    changed = wanted_changes(Pin.at(tip.upstream, picked.start, tip.subdir), picked.end, picked.exclude)
    paths = {change.path for change in changed}
    revisions = start_walk(store, tip.commit, [picked.end], paths).result()
    suspects = [one for one in revisions if {change.path for change in one.changes} == paths][:_MOST_COMPARED]
    if tip.upstream.want_blobs(blobs_of(change for one in suspects for change in one.changes)):
        return None
    for commit, undone in suspects:
        pairs = zip(sorted(changed), sorted(undone), strict=True)
        if all(_edit(blobs, one.old, one.new) == _edit(blobs, other.new, other.old) for one, other in pairs):
            return LaterCommit(commit, store.commit(commit).subject, Sequel.REVERTS)
    return None


def _edit(blobs: BlobCache, old: Entry | None, new: Entry | None) -> object:
    mode, removed, added = summarise(blobs, old, new)
    return mode, sorted(removed), sorted(added)

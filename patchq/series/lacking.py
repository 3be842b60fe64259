"""Finds the patches that an older version gained or fixed after a newer one was rebased from it."""

from patchq.context import Context
from patchq.model.listing import Lack
from patchq.model.series import Series
from patchq.series.ancestry import sources_of
from patchq.series.matching import form_of, record_of, twins
from patchq.series.sides import patches_of
from patchq.series.stack import Patch
from patchq.upstream.session import Session


def lacking_patches(context: Context, session: Session, series: Series) -> list[Lack]:
    """Returns the patches of the series' ancestors that it neither has nor has dropped.

    A rebase keeps each patch or records why not, so such a patch was added later. If several ancestors know
    a patch, the nearest one decides.
    """
    nearer, found = [series], []
    for source in sources_of(context.workspace, series):
        names = {entry.name for one in nearer for entry in one.patches}
        unknown = {
            place: entry
            for place, entry in enumerate(source.patches)
            if not (entry.release_only or entry.name in names or any(record_of(one, entry) for one in nearer))
        }
        if unknown:
            for one in nearer:
                for place in twins(patches_of(context, session, source), patches_of(context, session, one)):
                    unknown.pop(place, None)
        found += [Lack(series.project, series.version, source.version, one.name) for one in unknown.values()]
        nearer.append(source)
    return found


def fixed_patches(context: Context, session: Session, series: Series) -> list[Patch]:
    """Returns the patches that the series' source has changed since they were brought here."""
    source = next(sources_of(context.workspace, series), None)
    if source is None or not series.source_forms:
        return []
    theirs = patches_of(context, session, source)
    known = set(series.source_forms)
    changed = [place for place, one in enumerate(theirs) if one.text.diff and form_of(one) not in known]
    own = twins(theirs, patches_of(context, session, series)) if changed else {}
    return [
        theirs[place]
        for place in changed
        if place in own and own[place].text.diff and form_of(own[place]) != form_of(theirs[place])
        if not theirs[place].entry.release_only
    ]

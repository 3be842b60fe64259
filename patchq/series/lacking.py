"""Finds the patches that a version's source has gained since the rebase."""

from patchq.context import Context
from patchq.model.listing import Lack
from patchq.model.series import Series
from patchq.series.ancestry import sources_of
from patchq.series.matching import record_of, twins
from patchq.series.sides import patches_of
from patchq.upstream.session import Session


def lacking_patches(context: Context, session: Session, series: Series) -> list[Lack]:
    """A rebase carries each patch or records why not, so one with neither came later.

    The nearest version that knows a patch speaks for it.
    """
    nearer, found = [series], []
    for source in sources_of(context.workspace, series):
        names = {entry.name for one in nearer for entry in one.patches}
        unknown = {
            place: entry
            for place, entry in enumerate(source.patches)
            if not (entry.release_only or entry.name in names or any(record_of(one, entry) for one in nearer))
        }
        for one in nearer if unknown else ():
            for place in twins(patches_of(context, session, source), patches_of(context, session, one)):
                unknown.pop(place, None)
        found += [Lack(series.project, series.version, source.version, one.name) for one in unknown.values()]
        nearer.append(source)
    return found

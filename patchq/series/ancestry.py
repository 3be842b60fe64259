"""The versions that a series descends from."""

from collections.abc import Iterator

from patchq.model.errors import BadInput
from patchq.model.series import Series
from patchq.workspace.contents import Contents


def sources_of(contents: Contents, series: Series) -> Iterator[Series]:
    """Follows `rebased_from`, the nearest first, as far as the versions still exist and can be read."""
    seen = {series.version}
    while series.rebased_from and series.rebased_from not in seen:
        seen.add(series.rebased_from)
        try:
            series = contents.series(series.project, series.rebased_from)
        except BadInput:
            return
        yield series

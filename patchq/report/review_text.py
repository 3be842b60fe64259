"""`diff` as terminal text, and the wording that its other renderings share."""

from collections import Counter
from collections.abc import Iterable

from patchq.model.review import PatchChange, PatchReview, Review, SeriesReview
from patchq.model.series import Base
from patchq.report.page import Page

_STYLES = {
    PatchChange.ADDED: "green",
    PatchChange.MODIFIED: "yellow",
    PatchChange.MOVED: "cyan",
    PatchChange.UPSTREAMED: "blue",
    PatchChange.REMOVED: "red",
    PatchChange.UNCHANGED: "dim",
}
_WIDTH = max(map(len, PatchChange))
NOTHING = "No series changed."


def change_counts(patches: Iterable[PatchReview]) -> dict[PatchChange, int]:
    found = Counter(patch.change for patch in patches)
    return {change: found[change] for change in PatchChange if found[change]}


def tally(series: SeriesReview) -> str:
    return ", ".join(f"{n} {change}" for change, n in change_counts(series.patches).items()) or "no patches"


def standing(series: SeriesReview) -> str:
    """Says what a series was compared with, when that isn't its own past."""
    kind = {PatchChange.ADDED: "new version", PatchChange.REMOVED: "removed version"}.get(series.change)
    return ", ".join(filter(None, [kind, series.compared_with and f"compared with {series.compared_with}"]))


def base_line(series: SeriesReview) -> str:
    def name(base: Base) -> str:
        return base.commit[:12] if base.commit.startswith(base.ref) else f"{base.ref} ({base.commit[:12]})"

    old, new = series.old_base, series.new_base
    if new is None or old == new:
        return ""
    if old is None:
        return f"The base is {name(new)}"
    return f"The base moved from {name(old)} to {name(new)}" + ", in the monorepo" * (
        new.moved and not old.moved
    )


def marks(patch: PatchReview) -> str:
    aspects = patch.changed if patch.change is PatchChange.MODIFIED else ()
    return ", ".join([*aspects, *["provisional"] * patch.provisional])


def review_text(review: Review) -> Page:
    page = Page()
    if review.map_changes:
        page.add(("upstream-map.yaml", "bold"))
    for text in review.map_changes:
        page.add(text, indent=2)
    for series in review.series:
        page.gap()
        page.add((series.label, "bold"), f" ({standing(series)})" if standing(series) else "")
        if line := base_line(series):
            page.add(line, indent=2)
        if series.compare_url:
            page.add((series.compare_url, "dim"), indent=2, wraps=False)
        for patch in series.patches:
            if not patch.is_quiet:
                _add_patch(page, patch)
        page.gap()
        page.add(f"{tally(series)}." if series.patches or not series.warnings else "Not compared.", indent=2)
    if not review.series:
        page.gap()
        page.add(NOTHING)
    return page


def _add_patch(page: Page, patch: PatchReview) -> None:
    page.gap()
    remark = f" ({marks(patch)})" if marks(patch) else ""
    page.add(
        (patch.change.ljust(_WIDTH), _STYLES[patch.change]), "  ", (patch.name, "bold"), remark, indent=2
    )
    page.add(patch.subject, indent=6)
    for detail in patch.details:
        page.add(detail, indent=6)
    if patch.commit_url:
        page.add((patch.commit_url, "dim"), indent=6, wraps=False)
    for note in patch.notes:
        page.add(("note: ", "bold red" if note.is_grave else "yellow"), note.text, indent=6)
    for excerpt in patch.diffs:
        page.add((f"{excerpt.title}:", "dim"), indent=6)
        page.diff(excerpt.diff.removesuffix("\n"), 8)

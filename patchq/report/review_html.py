"""`diff` as one HTML page."""

from patchq.model.review import PatchReview, Review, SeriesReview
from patchq.report.html_page import Html, badge, link, page, tag
from patchq.report.page import count
from patchq.report.review_text import NOTHING, base_line, change_counts, marks, standing
from patchq.report.side_by_side import side_by_side

_LONGEST_OPEN = 400  # lines of diff, beyond which a patch starts folded


def review_html(review: Review) -> str:
    alarms = [
        tag(
            "p.note.grave",
            tag("a", f"{series.label} {patch.name}", href=f"#{_anchor(n, patch)}"),
            " ",
            note.text,
        )
        for n, series in enumerate(review.series)
        for patch in series.patches
        for note in patch.notes
        if note.is_grave
    ]
    changes = tag("ul", (tag("li", text) for text in review.map_changes))
    return page(
        "Patch review",
        ["From ", tag("strong", review.old), " to ", tag("strong", review.new)],
        alarms,
        tag("section", tag("h2", "upstream-map.yaml"), changes) if review.map_changes else None,
        [_series(n, series) for n, series in enumerate(review.series)] or tag("p", NOTHING),
    )


def _anchor(number: int, patch: PatchReview) -> str:
    return f"{number}-{patch.change}-{patch.name}"


def _series(number: int, series: SeriesReview) -> Html:
    counts = (badge(change, f"{n} {change}") for change, n in change_counts(series.patches).items())
    compare = [" · ", link("compare", series.compare_url)] if series.compare_url else None
    quiet = [
        tag("li", tag("code", p.name), " ", tag("span.muted", p.subject))
        for p in series.patches
        if p.is_quiet
    ]
    return tag(
        "section",
        tag("h2", series.label, " ", tag("span.muted", standing(series))),
        tag("p", base_line(series), compare) if base_line(series) else None,
        tag("p.badges", counts),
        (tag("p.note", warning) for warning in series.warnings),
        (_patch(number, patch) for patch in series.patches if not patch.is_quiet),
        tag("details.quiet", tag("summary", count(len(quiet), "unchanged patch")), tag("ul", quiet))
        if quiet
        else None,
    )


def _patch(number: int, patch: PatchReview) -> Html:
    name = tag("code.muted", patch.name + (f" ({marks(patch)})" if marks(patch) else ""))
    is_short = sum(excerpt.diff.count("\n") for excerpt in patch.diffs) <= _LONGEST_OPEN
    proof = (
        link(f"Upstream commit {patch.upstream_commit:.12}", patch.commit_url) if patch.commit_url else None
    )
    return tag(
        "article.card",
        tag("h3", badge(patch.change), tag("span.subject", patch.subject), name),
        (tag("p", detail) for detail in patch.details),
        proof and tag("p", proof),
        (tag("p.note.grave" if note.is_grave else "p.note", note.text) for note in patch.notes),
        (
            tag("details", tag("summary", one.title), side_by_side(one.diff), open="" if is_short else None)
            for one in patch.diffs
        ),
        id=_anchor(number, patch),
    )

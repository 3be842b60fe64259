"""`diff` as a pull request comment."""

from patchq.model.review import PatchChange, PatchReview, Review, SeriesReview
from patchq.report.markdown import Fold, MarkdownDocument, code, link, prose, table
from patchq.report.review_text import NOTHING, base_line, marks, standing, tally


def review_markdown(review: Review) -> str:
    document = MarkdownDocument("patchq diff --format html")
    document.block("## Patch review")
    # What must not be missed comes first, where no cut reaches it.
    document.block(
        *(
            f"- ⚠️ {code(series.label)} {code(patch.name)}: {prose(note.text)}"
            for series in review.series
            for patch in series.patches
            for note in patch.notes
            if note.is_grave
        )
    )
    document.block(*(f"- **Map:** {prose(text)}" for text in review.map_changes))
    if not review.series:
        document.block(NOTHING)
    for series in review.series:
        _add_series(document, series)
    return document.text()


def _add_series(document: MarkdownDocument, series: SeriesReview) -> None:
    document.block(
        f"### {code(series.label)}" + (f" ({prose(standing(series))})" if standing(series) else "")
    )
    if line := base_line(series):
        document.block(
            prose(line) + (f": {link('compare', series.compare_url)}" if series.compare_url else ".")
        )
    for warning in series.warnings:
        document.block(f"> **Warning:** {prose(warning)}")
    if series.patches or not series.warnings:
        document.block(f"**{tally(series)}**")
    shown = [patch for patch in series.patches if not patch.is_quiet]
    if shown:
        document.block(*table(("Change", "Patch", "Subject", "Details"), [_row(patch) for patch in shown]))
    document.block(
        *(
            f"- **Note** on {code(patch.name)}: {' '.join(prose(note.text) for note in notes)}"
            for patch in shown
            if (notes := [note for note in patch.notes if not note.is_grave])
        )
    )
    for patch in shown:
        if patch.diffs:
            document.fold(Fold(patch.change, patch.name, [(one.title, one.diff) for one in patch.diffs]))


def _row(patch: PatchReview) -> list[str]:
    change = patch.change if patch.change is PatchChange.UNCHANGED else f"**{patch.change}**"
    details = [prose(detail if detail.endswith(".") else f"{detail};") for detail in patch.details]
    if patch.commit_url and patch.upstream_commit:
        details.append(link(code(patch.upstream_commit[:12]), patch.commit_url))
    remark = f" ({marks(patch)})" if marks(patch) else ""
    return [change + remark, code(patch.name), code(patch.subject), " ".join(details).removesuffix(";")]

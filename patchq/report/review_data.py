"""`diff` as JSON."""

from patchq.model.review import PatchReview, Review
from patchq.report.json_data import Data, base_data


def review_data(review: Review) -> Data:
    return {
        "series": [
            {
                "project": series.project,
                "version": series.version,
                "patches": [_patch(patch) for patch in series.patches],
                "change": series.change,
                "compared_with": series.compared_with,
                "old_base": series.old_base and base_data(series.old_base),
                "new_base": series.new_base and base_data(series.new_base),
                "compare_url": series.compare_url,
                "warnings": series.warnings,
            }
            for series in review.series
        ],
        "map_changes": review.map_changes,
    }


def _patch(patch: PatchReview) -> Data:
    return {
        "name": patch.name,
        "subject": patch.subject,
        "change": patch.change,
        "notes": [note.text for note in patch.notes],
        "old_name": patch.old_name,
        "changed": patch.changed,
        "details": patch.details,
        "diffs": [{"title": excerpt.title, "diff": excerpt.diff} for excerpt in patch.diffs],
        "upstream_commit": patch.upstream_commit,
        "commit_url": patch.commit_url,
        "provisional": patch.provisional,
    }

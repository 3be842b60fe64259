"""Results as JSON. Fields may be added, and are never removed or renamed."""

from __future__ import annotations

import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # a command should load only its own result types
    from patchq.model.bumping import BumpResult
    from patchq.model.errors import PatchqError
    from patchq.model.exports import ExportResult
    from patchq.model.imports import Migration
    from patchq.model.listing import CacheReport, Listing
    from patchq.model.results import Done, RebaseResult
    from patchq.model.review import CheckFinding, CheckResult, PatchReview, Review
    from patchq.model.series import Base, PatchEntry
    from patchq.model.status import PatchStatus, ShowResult, StatusResult
    from patchq.model.submission import Submission
    from patchq.model.testing import Run, TestResult
    from patchq.model.verdicts import Conflict, HunkEvidence, Judgement, Resurfaced

Data = dict[str, object]


def to_json(data: Mapping[str, object]) -> str:
    return json.dumps({"format": 1, **data}, indent=2, default=os.fspath) + "\n"


def error_data(error: PatchqError) -> Data:
    return {"error": error.message, "hint": error.hint or None}


def done_data(done: Done) -> Data:
    return {name: value for name, value in asdict(done).items() if name != "next_step"}


def base_data(base: Base) -> Data:
    return {"ref": base.ref, "commit": base.commit} | ({"sha256": base.sha256} if base.sha256 else {})


def _entry(entry: PatchEntry) -> Data:
    plan = entry.upstream
    return {
        "name": entry.name,
        "file": entry.file,
        "arch": entry.arch,
        "os": entry.os,
        "stage": entry.stage,
        "submodule": entry.submodule or None,
        "upstream": {"pr": plan.pr, "commit": plan.commit, "local_only": plan.local_only} if plan else None,
        "origin": entry.origin,
        "release_only": entry.release_only,
        "test": entry.test,
    }


def listing_data(listing: Listing) -> Data:
    return {
        "projects": [
            {
                "name": project.name,
                "url": project.url,
                "branch": project.branch,
                "versions": project.versions,
                "pending": project.pending,
            }
            for project in listing.projects
        ],
        "series": [
            {
                "project": series.project,
                "version": series.version,
                "default": series.default,
                "base": base_data(series.base),
                "patches": [_entry(entry) for entry in series.patches],
            }
            for series in listing.series
        ],
        "matrix": listing.matrix,
        "selection_matrix": listing.selection_matrix,
    }


def judgement_data(judgement: Judgement) -> Data:
    return {
        "name": judgement.name,
        "subject": judgement.subject,
        "verdict": judgement.verdict,
        "provisional": judgement.provisional,
        "reason": judgement.reason,
        "upstream_commit": judgement.upstream_commit,
        "reverted_by": judgement.reverted_by,
        "conflicts": [_conflict(conflict) for conflict in judgement.conflicts],
        "hunks": [_hunk(hunk) for hunk in judgement.hunks],
        "difference": judgement.difference or None,
        "blocked_by": judgement.blocked_by,
        "submodule": judgement.submodule or None,
        "settled": judgement.settled,
        "decision_reason": judgement.decision_reason,
        "origin": judgement.origin,
        "author": judgement.author or None,
        "looks_release_only": judgement.looks_release_only,
        "later_commits": [vars(commit) for commit in judgement.later_commits],
        "changed_by": [commit.id for commit in judgement.changed_by],
        "lost": [asdict(loss) for loss in judgement.lost],
    }


def _conflict(conflict: Conflict) -> Data:
    return {
        "path": conflict.path,
        "commits": conflict.commits,
        "ranked": [vars(commit) for commit in conflict.ranked],
        "kind": conflict.kind,
        "added_by": conflict.added_by and vars(conflict.added_by),
        "lines": conflict.lines,
        "suggestion": conflict.suggestion,
        "suggestions": [asdict(suggestion) for suggestion in conflict.suggestions],
        "moved_to": [asdict(place) for place in conflict.moved_to],
        "candidates": [asdict(place) for place in conflict.candidates],
        "likely_landing": conflict.likely_landing,
        "suggestions_sought": conflict.suggestions_sought,
    }


def _resurfaced(patch: Resurfaced) -> Data:
    return {
        "name": patch.name,
        "upstream_commit": patch.upstream_commit,
        "reverted_by": patch.reverted_by,
        "advice": patch.advice,
    }


def rebase_data(result: RebaseResult) -> Data:
    return {
        "project": result.project,
        "version": result.version,
        "written": result.written,
        "tree": result.tree,
        "workdir": result.workdir,
        "patches": [judgement_data(patch) for patch in result.patches],
        "causes": [asdict(cause) for cause in result.causes],
        "from_version": result.from_version,
        "base": base_data(result.base),
        "rewritten": result.rewritten,
        "waits_for": result.waits_for,
        "pins": result.pins,
        "build_warnings": result.build_warnings,
        "written_with": result.written_with,
        "needs": result.needs,
        "needs_complete": result.needs_complete,
        "resurfaced": [_resurfaced(patch) for patch in result.resurfaced],
        "gaps": [asdict(gap) for gap in result.gaps],
    }


def _patch_status(patch: PatchStatus) -> Data:
    pull = patch.pr and {
        "url": patch.pr.url,
        "state": patch.pr.state,
        "review": patch.pr.review,
        "checks": patch.pr.checks,
        "age_days": patch.pr.age_days,
    }
    return {**judgement_data(patch), "released_in": patch.released_in, "pr": pull}


def status_data(result: StatusResult) -> Data:
    return {
        "series": [
            {
                "project": series.project,
                "version": series.version,
                "patches": [_patch_status(patch) for patch in series.patches],
                "branch": series.branch,
                "tip": series.tip,
                "old_repository": series.old_repository,
                "summary": series.summary,
                "resurfaced": [_resurfaced(patch) for patch in series.resurfaced],
                "error": series.error,
            }
            for series in result.series
        ]
    }


def show_data(result: ShowResult) -> Data:
    return {
        "project": result.project,
        "version": result.version,
        "against": result.against,
        **_entry(result.entry),
        **_patch_status(result),
        "hunks": [_hunk(hunk) | {"timeline": list(map(asdict, hunk.timeline))} for hunk in result.hunks],
        "conflicts": [_conflict(one) | {"places": list(map(asdict, one.places))} for one in result.conflicts],
    }


def _hunk(hunk: HunkEvidence) -> dict[str, object]:
    line = hunk.line or None
    return {
        "path": hunk.path,
        "line": line,
        "state": hunk.state,
        "commit": hunk.commit,
        "doubts": hunk.doubts,
    }


def bump_data(result: BumpResult) -> Data:
    return {
        "written": result.written,
        "projects": [rebase_data(project) for project in result.projects],
        "up_to_date": result.up_to_date,
        "failed": [asdict(failure) for failure in result.failed],
        "skipped": [asdict(skipped) for skipped in result.skipped],
        "reasons": dict(result.reasons),
        "tests": [tests_data(one) for one in result.tests],
        "pr": result.pr and asdict(result.pr),
    }


def drift_data(listing: Listing) -> Data:
    return {**listing_data(listing), "drift": [asdict(project) for project in listing.drift]}


def cache_data(report: CacheReport) -> Data:
    return asdict(report)


def check_data(result: CheckResult) -> Data:
    def listed(findings: list[CheckFinding]) -> list[Data]:
        return [
            {
                "kind": finding.kind,
                "project": finding.project,
                "version": finding.version,
                "patch": finding.patch,
                "path": finding.path,
                "line": finding.line,
                "message": finding.message,
                "hint": finding.hint or None,
            }
            for finding in findings
        ]

    return {
        "ok": result.exit_code == 0,
        "series": [{"project": project, "version": version} for project, version in result.series],
        "faults": listed(result.faults),
        "notes": listed(result.notes),
        "unchecked": listed(result.unchecked),
        "unjudged": result.unjudged,
    }


def export_data(result: ExportResult) -> Data:
    return {
        "up_to_date": not result.out_of_date,
        "exports": [
            {
                "project": export.project,
                "version": export.version,
                "layout": export.format,
                "path": str(export.path),
                "tree": export.tree,
                "patches": export.patches,
                "skipped": export.skipped,
                "written": export.written,
                "removed": export.removed,
                "foreign": export.foreign,
                "branch": export.branch,
                "commit": export.commit,
                "previous_commit": export.previous_commit,
            }
            for export in result.exports
        ],
    }


def migration_data(result: Migration) -> Data:
    return asdict(result)


def review_data(review: Review) -> Data:
    return {
        "series": [
            {
                "project": series.project,
                "version": series.version,
                "patches": [_reviewed_patch(patch) for patch in series.patches],
                "change": series.change,
                "compared_with": series.compared_with,
                "old_base": series.old_base and base_data(series.old_base),
                "new_base": series.new_base and base_data(series.new_base),
                "compare_url": series.compare_url,
                "warnings": series.warnings,
                "gaps": [asdict(gap) for gap in series.gaps],
            }
            for series in review.series
        ],
        "map_changes": review.map_changes,
    }


def _reviewed_patch(patch: PatchReview) -> Data:
    return {
        "name": patch.name,
        "subject": patch.subject,
        "change": patch.change,
        "notes": [note.text for note in patch.notes],
        "lost": [asdict(loss) for loss in patch.lost],
        "old_name": patch.old_name,
        "changed": patch.changed,
        "details": patch.details,
        "diffs": [{"title": excerpt.title, "diff": excerpt.diff} for excerpt in patch.diffs],
        "upstream_commit": patch.upstream_commit,
        "commit_url": patch.commit_url,
        "provisional": patch.provisional,
    }


def submission_data(done: Submission) -> Data:
    return {
        "url": done.url,
        "created": done.created,
        "pushed": done.pushed,
        "head": done.head,
        "project": done.project,
        "version": done.version,
        "repository": done.repository,
        "base": done.base,
        "tip": done.tip,
        "fork": done.fork,
        "branch": done.branch,
        "title": done.title,
        "body": done.body,
        "provisional": done.provisional,
        "patches": [
            {
                "name": commit.name,
                "subject": commit.message.subject,
                "verdict": commit.verdict,
                "dependency": commit.dependency,
                "files": commit.files,
            }
            for commit in done.patches
        ],
    }


def tests_data(result: TestResult) -> Data:
    return asdict(result) | {"runs": [_run_data(run) for run in result.runs], "unneeded": result.unneeded}


def _run_data(run: Run) -> Data:
    return asdict(run) | {
        "passed": run.passed,
        "checkout": run.checkout and str(run.checkout),
        "log": run.log and str(run.log),
    }

"""Results as JSON. Fields may be added, and are never removed or renamed."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import TYPE_CHECKING

from patchq.model.errors import PatchqError
from patchq.model.results import Done, RebaseResult
from patchq.model.series import Base, PatchEntry
from patchq.model.verdicts import HunkEvidence, Judgement, Resurfaced

if TYPE_CHECKING:
    from patchq.model.listing import Listing
    from patchq.model.status import PatchStatus, ShowResult, StatusResult

Data = dict[str, object]


def to_json(data: Mapping[str, object]) -> str:
    return json.dumps({"format": 1, **data}, indent=2) + "\n"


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


def listing_data(listing: "Listing") -> Data:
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


def _judgement(judgement: Judgement) -> Data:
    return {
        "name": judgement.name,
        "subject": judgement.subject,
        "verdict": judgement.verdict,
        "provisional": judgement.provisional,
        "reason": judgement.reason,
        "upstream_commit": judgement.upstream_commit,
        "reverted_by": judgement.reverted_by,
        "conflicts": [
            {
                "path": conflict.path,
                "commits": conflict.commits,
                "kind": conflict.kind,
                "added_by": conflict.added_by and vars(conflict.added_by),
                "lines": conflict.lines,
                "suggestion": conflict.suggestion,
                "suggestions": [asdict(offer) for offer in conflict.suggestions],
                "moved_to": [asdict(place) for place in conflict.moved_to],
                "candidates": [asdict(place) for place in conflict.candidates],
                "likely_landing": conflict.likely_landing,
            }
            for conflict in judgement.conflicts
        ],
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
        "patches": [_judgement(patch) for patch in result.patches],
        "from_version": result.from_version,
        "base": base_data(result.base),
        "rewritten": result.rewritten,
        "waits_for": result.waits_for,
        "written_with": result.written_with,
        "needs": result.needs,
        "needs_complete": result.needs_complete,
        "resurfaced": [_resurfaced(patch) for patch in result.resurfaced],
    }


def _patch_status(patch: "PatchStatus") -> Data:
    pull = patch.pr and {
        "url": patch.pr.url,
        "state": patch.pr.state,
        "review": patch.pr.review,
        "checks": patch.pr.checks,
        "age_days": patch.pr.age_days,
    }
    return {**_judgement(patch), "released_in": patch.released_in, "pr": pull}


def status_data(result: "StatusResult") -> Data:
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


def show_data(result: "ShowResult") -> Data:
    return {
        "project": result.project,
        "version": result.version,
        "against": result.against,
        **_entry(result.entry),
        **_patch_status(result),
        "hunks": [_hunk(hunk) | {"timeline": list(map(asdict, hunk.timeline))} for hunk in result.hunks],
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

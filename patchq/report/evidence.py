"""The evidence for one patch's verdict: its reason, its conflicts, their suggestions, and its losses."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from patchq.model.verdicts import (
    CommitInfo,
    Conflict,
    ConflictKind,
    ConflictPlace,
    HunkState,
    Judgement,
    Loss,
    Verdict,
)
from patchq.model.wording import first_few
from patchq.report.document import SHORT_ID, Block, Comparison, Document, Line, Only, Part

_COMMITS_SHOWN = 4
_COMMITS_LINKED = 6  # of the rest, on a page
_HUNKS_SHOWN = 6
_CANDIDATES_SHOWN = 3
_CONFLICT_KINDS = {
    ConflictKind.BOTH_ADDED: "upstream added this file too",
    ConflictKind.DELETED_UPSTREAM: "upstream deleted this file",
    ConflictKind.DELETED_BY_PATCH: "the patch deletes this file, and upstream changed or moved it",
    ConflictKind.BINARY: "both changed it, and it isn't text",
    ConflictKind.PATH_CLASH: "a file and a folder need the same path",
    ConflictKind.RENAMED_TWICE: "both renamed this file",
    ConflictKind.SUBMODULE_GONE: "no longer a submodule",
}


class Evidence(NamedTuple):
    """Writes the evidence cell of a patch's row."""

    commit_urls: Mapping[str, str]
    is_brief: bool  # a terminal shows no diffs, and only the main commit behind a conflict
    has_all_commits: bool = False  # every commit behind a conflict is listed

    def of(self, patch: Judgement) -> Document:
        lines = Document()
        only_repeats_verdict = (
            patch.verdict is Verdict.APPLIES and not patch.reverted_by and not patch.settled
        )
        lines.add(*self._with_links(patch.reason), only=Only.PAGES if only_repeats_verdict else None)
        if patch.stops and patch.origin:  # pages have these for every patch, in columns of their own
            author = f" by {patch.author}" if patch.author else ""
            lines.add("from ", (patch.origin, "commit"), f"{author}: {patch.subject}", only=Only.TERMINAL)
        if patch.submodule:
            lines.add("in the submodule ", (patch.submodule, "code"), only=Only.PAGES)
        if patch.provisional:
            lines.add("provisional", only=Only.PAGES)
        if patch.decision_reason and patch.settled:
            lines.add(f"decided: {patch.decision_reason}")
        if patch.looks_release_only:
            lines.add(("may be release-only: ", "yellow"), patch.looks_release_only)
        for later in patch.later_commits:
            lines.add(*self._with_links(str(later), "yellow"))
        for commit in patch.changed_by:
            self._add_commit(lines, "changed later by", commit, indent=0)
        if patch.verdict is Verdict.PARTIAL:
            lines.add("landed: ", first_few(_landed_places(patch), _HUNKS_SHOWN))
        if patch.verdict is Verdict.LIKELY_UPSTREAMED and patch.stops:
            lines.diff(patch.difference, "How the commit differs", only=self._diffs_only)
        self._add_conflicts(lines, patch.conflicts)
        add_losses(lines, patch.lost)
        return lines

    @property
    def _diffs_only(self) -> Only | None:
        return Only.PAGES if self.is_brief else None

    def _with_links(self, sentence: str, style: str = "") -> list[Part]:
        """Makes a link of each short commit id in a sentence."""
        words = re.split(rf"\b([0-9a-f]{{{SHORT_ID}}})\b", sentence)
        parts = []
        for word in filter(None, words):
            urls = (url for commit, url in self.commit_urls.items() if commit[:SHORT_ID] == word)
            url = next(urls, None)
            parts.append(Part(word, "code", url) if url else Part(word, style))
        return parts or [Part("")]

    def _link(self, commit: CommitInfo) -> Part:
        return Part(commit.id, "commit", self.commit_urls.get(commit.id))

    def _add_commit(self, lines: Document, words: str, commit: CommitInfo, indent: int = 2) -> None:
        lines.add(f"{words} ", self._link(commit), f" {commit.subject}", indent=indent)

    def _add_conflicts(self, lines: Document, conflicts: Sequence[Conflict]) -> None:
        """Lists files that have the same explanation together, so that a refactor is named only once."""
        files: dict[tuple[Block, ...], list[Line]] = {}
        for conflict in conflicts:
            explanation = tuple(self._explanation(conflict).blocks)
            files.setdefault(explanation, []).append(_file_line(conflict))
        # A file with no explanation goes last, where it can't seem to share the next file's.
        for explanation in sorted(files, key=lambda blocks: not blocks):
            lines.blocks += files[explanation]
            if explanation and len(files[explanation]) > 1:
                lines.add((f"for each of these {len(files[explanation])} files:", "dim"), indent=2)
            lines.blocks += explanation

    def _explanation(self, conflict: Conflict) -> Document:
        lines = Document()
        if conflict.added_by:
            self._add_commit(lines, "added by", conflict.added_by)
            return lines
        if conflict.moved_to:
            lines.add("upstream moved the code to ", ", ".join(map(str, conflict.moved_to)), indent=2)
        elif conflict.elsewhere and conflict.kind is ConflictKind.DELETED_UPSTREAM:
            lines.add(f"upstream added a file of that name at {conflict.elsewhere}", indent=2)
        elif conflict.elsewhere:
            lines.add(f"upstream has it at {conflict.elsewhere}", indent=2)
        self._add_changes(lines, conflict.ranked or conflict.changed_by)
        if conflict.candidates:
            places = [str(place) for place in conflict.candidates[:_CANDIDATES_SHOWN]]
            if len(conflict.candidates) > _CANDIDATES_SHOWN:
                places.append(f"{len(conflict.candidates) - _CANDIDATES_SHOWN} more")
            lines.add(f"the code may have moved: it fits at {' and '.join(places)}", indent=2)
        if conflict.landed_as:
            self._add_commit(lines, "likely landed as", conflict.landed_as)
        self._add_suggestions(lines, conflict)
        return lines

    def _add_changes(self, lines: Document, commits: Sequence[CommitInfo]) -> None:
        shown = 1 if self.is_brief else _COMMITS_SHOWN
        if self.has_all_commits:
            shown = len(commits)
        for commit in commits[:shown]:
            self._add_commit(lines, "changed by", commit)
        if rest := commits[shown:]:
            lines.add(f"and by {len(rest)} more", indent=2, only=Only.TERMINAL)
            links = [part for commit in rest[:_COMMITS_LINKED] for part in (Part(" "), self._link(commit))]
            ending = " ..." if len(rest) > _COMMITS_LINKED else ""
            lines.add(f"and by {len(rest)} more:", *links, ending, indent=2, only=Only.PAGES)

    def _add_suggestions(self, lines: Document, conflict: Conflict) -> None:
        for suggestion in conflict.suggestions:
            lines.add(f"suggestion: {suggestion.reason} ", (f"[{suggestion.id}]", "cyan"), indent=2)
            lines.diff(
                suggestion.diff,
                f"Suggestion {suggestion.id}",
                indent=4,
                only=self._diffs_only,
                follows_title=True,
            )
        if not conflict.suggestions_sought:
            part = "the rest of this file" if conflict.suggestions else "this file"
            lines.add(f"no suggestion was sought for {part}: the patch's conflicts are too large", indent=2)
        elif conflict.suggestions and not conflict.suggestion:
            lines.add("the rest of this file's conflicts have no suggestion", indent=2)


def add_losses(lines: Document, losses: Sequence[Loss]) -> None:
    """Lists what a resolution left out of a patch."""
    for loss in losses:
        lines.add(("lost: ", "red"), str(loss))
        lines.diff(loss.text, f"Lost from {loss.path}", indent=2, follows_title=True)


def _landed_places(patch: Judgement) -> list[str]:
    landed = (hunk for hunk in patch.hunks if hunk.state in (HunkState.LANDED, HunkState.LANDED_THEN_EDITED))
    return [f"{hunk.path}:{hunk.line}" if hunk.line else hunk.path for hunk in landed]


def _file_line(conflict: Conflict) -> Line:
    ranges = ", ".join(str(first) if first == last else f"{first}-{last}" for first, last in conflict.lines)
    parts = [Part(f"{conflict.path}:{ranges}" if ranges else conflict.path, "name")]
    if conflict.added_by:
        parts.append(Part(" (the base doesn't have this file yet)"))
    elif conflict.kind in _CONFLICT_KINDS:
        parts.append(Part(f" ({_CONFLICT_KINDS[conflict.kind]})"))
    comparisons = tuple(_comparison(place) for place in conflict.places if place.hunk)
    return Line(tuple(parts), comparisons=comparisons)


def _comparison(place: ConflictPlace) -> Comparison:
    if place.upstream_at is None:
        return Comparison(place.hunk, "", "This code wasn't found upstream")
    return Comparison(place.hunk, place.upstream, f"Upstream now, at {place.upstream_at}")

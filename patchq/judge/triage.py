"""Helps a user to sort a long series: adds each patch's author, and handles release-only patches."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

from patchq.judge.decisions import Decisions
from patchq.model.project import Project, is_watched
from patchq.model.regex import regex
from patchq.model.series import Series
from patchq.model.verdicts import Judgement, Verdict
from patchq.patch.diff import FileDiff, split_files
from patchq.patch.hunk import signed_lines
from patchq.series.stack import Patch

_LEAVING = (Verdict.UPSTREAMED, Verdict.CANCELLED)
_LONGEST_BUMP = 8_000  # bytes; a longer diff does more than set versions
_VERSION_OR_PIN = regex(rb"\d+(\.\d+)+\w*|\b[0-9a-f]{12,64}\b")
_NAMES_A_VERSION = regex(
    rb"(?i)version|release|major|minor|patch|commit|tag\b|[=<>~]=\s*\d+\.\d|@[0-9a-f]{12}"
)
_CHANGELOG = regex(r"(?i)(^|/)(change(s|log)|news|release[-_]?notes)(\.(md|rst|txt))?$")


def left_behind(series: Series, decisions: Decisions) -> dict[str, str]:
    """Gives the patches that a new version doesn't get, each with its reason."""
    marked = {entry.name: entry.release_only for entry in series.patches if entry.release_only}
    decided = decisions.kept | decisions.dropped
    return {name: why for name, why in marked.items() if name not in decided} | decisions.release_only


def without(decisions: Decisions, left: Iterable[str]) -> Decisions:
    """Gives the decisions with these patches dropped. A replay treats a release-only patch as dropped."""
    return replace(decisions, dropped={*decisions.dropped, *left})


def annotated(
    found: Mapping[str, Judgement], patches: Iterable[Patch], left: Mapping[str, str], moving: Project | None
) -> dict[str, Judgement]:
    """Adds authors and release-only verdicts. `moving` is the project if the series goes to a new version."""
    judgements = {}
    for patch in patches:
        name, message = patch.entry.name, patch.text.message
        judgement = replace(found[name], origin=patch.entry.origin, author=message.author)
        if name in left:
            judgement = replace(
                judgement,
                verdict=Verdict.RELEASE_ONLY,
                reason=f"release-only: {left[name]}",
                upstream_commit=None,
                blocked_by=(),
                settled=None,
                decision_reason=left[name],
            )
        elif moving and judgement.verdict not in _LEAVING and not judgement.settled:
            judgement = replace(judgement, looks_release_only=_release_only_sign(moving, patch))
        judgements[name] = judgement
    return judgements


def _release_only_sign(project: Project, patch: Patch) -> str | None:
    """Says why a patch may belong to one release alone. This is only a hint for the user."""
    paths = [f"{patch.entry.submodule}/{path}".lstrip("/") for path in patch.paths]
    if paths and all(is_watched(path, [project]) for path in paths):
        return "it changes only watched files"
    if not paths or len(patch.text.diff) > _LONGEST_BUMP:
        return None
    files = [file for file in split_files(patch.text.diff) if not _CHANGELOG.search(file.path)]
    if not files:
        return "it changes only the changelog"
    return "it changes only version numbers and pins" if all(map(_is_bump, files)) else None


def _is_bump(file: FileDiff) -> bool:
    """True if the diff changes nothing but version numbers or pinned commits."""
    lines = signed_lines(file)
    removed, added = (
        [_without_numbers(line[1:]) for line in lines if line.startswith(sign)] for sign in (b"-", b"+")
    )
    is_about_versions = _NAMES_A_VERSION.search(file.path.encode("utf8", "replace")) or all(
        _NAMES_A_VERSION.search(line) or _VERSION_OR_PIN.fullmatch(line[1:].strip()) for line in lines
    )
    return bool(lines and removed == added and is_about_versions)


def _without_numbers(line: bytes) -> bytes:
    return re.sub(rb"\b\d+\b", b"0", _VERSION_OR_PIN.sub(b"0", line))

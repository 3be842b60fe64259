"""`patchq diff`: works out which two revisions or versions to compare. `patchq.review` compares them."""

import re

from patchq.context import Context
from patchq.git.revision_files import Revisions
from patchq.model.errors import BadInput
from patchq.model.review import PatchChange, Review
from patchq.review.changes import Pairing, SeriesPlace, contents_at, review_changes, review_pairing

_VERSION = re.compile(r"([^@\s]+)@([^{].*)")  # but not git's `HEAD@{1}`


_RANGE = re.compile(r"(.*?)(\.\.\.?)(.*)")


_DISK = "the files on disk"


def diff(context: Context, first: str | None, second: str | None) -> Review:
    if first and _names_version(context, first):
        return _diff_versions(context, first, second)
    if second and _names_version(context, second):
        raise _mixed_kinds()
    revisions = Revisions.of(context.workspace.root)
    if first is None:
        old = contents_at(revisions, revisions.repository.commit_of("HEAD"))  # nothing, before a first commit
        return review_changes(context, old, context.workspace, "HEAD", _DISK)
    span = None if second else _RANGE.fullmatch(first)
    if span:
        first, second = span[1] or "HEAD", span[3] or "HEAD"
    start = revisions.commit(first)
    if second is None:
        return review_changes(context, contents_at(revisions, start), context.workspace, first, _DISK)
    end = revisions.commit(second)
    if span and span[2] == "...":
        if not (fork := revisions.fork_point(start, end)):
            raise BadInput(
                f"{first} and {second} have no commit in common", "Fetch more history, or use two dots."
            )
        start, first = fork, fork[:12]
    return review_changes(context, contents_at(revisions, start), contents_at(revisions, end), first, second)


def _names_version(context: Context, text: str) -> bool:
    found = _VERSION.fullmatch(text)
    if not found:
        return False
    try:
        context.workspace.project(found[1])
    except BadInput as unknown:
        try:
            Revisions.of(context.workspace.root).commit(re.split(r"\.\.", text)[0])  # a branch may hold an @
        except BadInput:
            raise unknown from None
        return False
    return True


def _mixed_kinds() -> BadInput:
    return BadInput(
        "diff compares two versions or two revisions, not one of each",
        "Run `patchq diff PROJECT@V1 PROJECT@V2`, or `patchq diff REV [REV2]`.",
    )


def _diff_versions(context: Context, first: str, second: str | None) -> Review:
    if not (second and _names_version(context, second)):
        raise _mixed_kinds()
    (_, old), (_, new) = (context.series(*text.split("@", 1)) for text in (first, second))
    places = (SeriesPlace(context.workspace, series.project, series.version) for series in (old, new))
    found = review_pairing(context, Pairing(PatchChange.MODIFIED, *places), [], consulting=True)
    return Review(old.label, new.label, (found,))

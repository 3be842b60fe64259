"""Reads a series without stopping at a broken patch, for `diff`, `check` and `list --drift`."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass

from patchq.context import Context
from patchq.merge.blobs import BlobCache
from patchq.model.errors import PatchqError
from patchq.model.mail import Message, PatchText
from patchq.model.project import BASE_STAGE, Project
from patchq.model.series import PatchEntry, Series
from patchq.series.loading import Loaded, read_patches_of
from patchq.series.stack import Patch, StackInputs, build_stack
from patchq.upstream.base_tree import BaseTree
from patchq.upstream.session import Session
from patchq.workspace.contents import Contents


@dataclass(frozen=True)
class ReviewSide:
    contents: Contents
    project: Project
    series: Series
    patches: Sequence[Patch]  # one that can't be read has its name for a subject, and no diff
    unreadable: dict[str, PatchqError]

    @property
    def is_staged(self) -> bool:
        return any(entry.stage != BASE_STAGE for entry in self.series.patches)


def read_side(contents: Contents, session: Session, series: Series, *, fetching: bool = True) -> ReviewSide:
    """Reads every patch that can be read. Without `fetching`, a patch from another repository stays empty."""
    patches: dict[str, Patch] = {}
    unreadable: dict[str, PatchqError] = {}
    sourced = [entry for entry in series.patches if not entry.file]
    if fetching:
        with suppress(PatchqError):  # one batch is quick, and the loop below finds out which one fails
            patches = {p.entry.name: p for p in read_patches_of(contents, session, series, sourced)}
    dead: dict[str, PatchqError] = {}
    for entry in series.patches:
        if entry.source and entry.source.url in dead:
            unreadable[entry.name] = dead[entry.source.url]
        elif entry.name not in patches and (entry.file or fetching):
            try:
                patches[entry.name] = read_patches_of(contents, session, series, [entry])[0]
            except PatchqError as error:
                unreadable[entry.name] = error
                if entry.source and error.exit_code == 3:
                    dead[entry.source.url] = error
    ordered = [patches.get(entry.name) or _blank(contents, series, entry) for entry in series.patches]
    return ReviewSide(contents, contents.project(series.project), series, ordered, unreadable)


def _blank(contents: Contents, series: Series, entry: PatchEntry) -> Patch:
    stored = None
    with suppress(PatchqError):
        stored = contents.patch_bytes(series, entry)
    return Patch(entry, PatchText(Message(entry.name), b""), stored)


def may_generate(context: Context, projects: Collection[Project]) -> bool:
    """Says whether generators may run. Each revision needs its own consent, as its commands may differ."""
    return all(context.may_run_stages(project, needed=False) for project in projects)


def stack_side(session: Session, side: ReviewSide, project: Project, *, generate: bool) -> Loaded:
    """Stacks the readable patches on their base, in the repository that `project` names."""
    patches = [patch for patch in side.patches if patch.entry.name not in side.unreadable]
    base_tree = BaseTree(session, project, side.series.base)
    families = side.contents.map.families
    inputs = StackInputs(base_tree, BlobCache(session.store), families, generate and side.is_staged, patches)
    return Loaded(project, side.series, patches, *build_stack(inputs, patches))


def mislabelled_base(loaded: Loaded) -> str | None:
    """Returns a warning if the base's tag no longer points to the base's commit."""
    base = loaded.series.base
    if base.commit.startswith(base.ref):
        return None
    upstream = loaded.stack.base_tree.root.upstream
    upstream.look_again()
    tagged = upstream.tagged(base.ref)
    if tagged in (None, base.commit):
        return None
    return (
        f"The base is pinned to {base.commit[:12]}, but upstream's tag {base.ref} has moved to {tagged:.12}."
    )


def patches_of(context: Context, session: Session, series: Series) -> Sequence[Patch]:
    """Returns a series' patches. One that can't be read has no diff."""
    return read_side(context.workspace, session, series, fetching=not context.offline).patches

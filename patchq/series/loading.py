"""Reads a series and applies it to its base."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from patchq.context import Context
from patchq.git.store import Store
from patchq.merge.blobs import BlobCache
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.objects import Entry
from patchq.model.project import BASE_STAGE, Project
from patchq.model.series import Base, PatchEntry, Series
from patchq.model.verdicts import Judgement
from patchq.series.applying import ApplyFailure
from patchq.series.patch_texts import read_texts
from patchq.series.stack import AppliedPatch, Patch, Stack, StackInputs, build_stack
from patchq.upstream.base_tree import BaseTree
from patchq.upstream.saved import load_saved, save
from patchq.upstream.session import Session
from patchq.workspace.contents import Contents

RESTACK_HINT = "It was made without some of the patches below it. To merge it onto them, run `$COMMAND`."


def read_patches_of(
    contents: Contents, session: Session, series: Series, entries: Iterable[PatchEntry] | None = None
) -> list[Patch]:
    entries = list(series.patches if entries is None else entries)
    texts = read_texts(contents, session, series, entries)
    return [Patch(entry, text, raw) for entry, (text, raw) in zip(entries, texts, strict=True)]


def stack_inputs(
    context: Context,
    session: Session,
    project: Project,
    base: Base,
    patches: Sequence[Patch],
    *,
    writing: bool,
) -> StackInputs:
    """A command that is `writing` must run the generators. One that only reports can do without them."""
    staged = any(patch.entry.stage != BASE_STAGE for patch in patches)
    generate = staged and context.may_run_stages(project, needed=writing)
    base_tree = BaseTree(session, project, base)
    return StackInputs(base_tree, BlobCache(session.store), context.workspace.map.families, generate, patches)


class Loaded(NamedTuple):
    """A series with its patches read and applied. `failures` has those that don't apply."""

    project: Project
    series: Series
    patches: Sequence[Patch]
    stack: Stack
    failures: dict[str, ApplyFailure]

    def applied(self, name: str) -> AppliedPatch:
        return next(applied for applied in self.stack.applied_patches if applied.name == name)

    def is_unjudgeable(self, patch: Patch) -> bool:
        """Says whether a patch doesn't apply, but might if its generator had run."""
        staged = patch.entry.stage != BASE_STAGE
        return patch.entry.name in self.failures and staged and not self.stack.inputs.generate

    def placed(self) -> dict[str, AppliedPatch]:
        """Returns the patches that apply, either in their position or without some of the patches before
        them.
        """
        from patchq.series.misfits import place_patches

        return place_patches(self.stack.inputs, self.patches)

    @property
    def restack_command(self) -> Command:
        return Command("restack", self.series.project, "--version", self.series.version)

    def require_fit(self) -> "Loaded":
        broken = [
            p.entry.name for p in self.patches if p.entry.name in self.failures and not self.is_unjudgeable(p)
        ]
        if broken:
            why = self.failures[broken[0]].why
            message = f"{broken[0]} doesn't apply to the base of {self.series.label}: {why}"
            if broken[0] in self.placed():
                raise BadInput(message, RESTACK_HINT, self.restack_command)
            raise BadInput(
                message,
                "Run `$COMMAND` to see every fault, then repair the file or drop the patch.",
                Command("check"),
            )
        return self

    def unjudged(self) -> dict[str, Judgement]:
        return {
            patch.entry.name: Judgement(
                patch.entry.name,
                patch.text.message.subject,
                None,
                f"needs the output of stage {patch.entry.stage}; pass --run-stages to judge it",
                provisional=True,
                submodule=patch.entry.submodule,
            )
            for patch in self.patches
            if self.is_unjudgeable(patch)
        }


def load_series(
    context: Context,
    session: Session,
    project: Project,
    series: Series,
    *,
    writing: bool,
    also: Sequence[Patch] = (),
) -> Loaded:
    """Reads a series and applies it.

    `also` are patches about to be added, whose stages and submodules count.
    """
    patches = read_patches_of(context.workspace, session, series)
    inputs = stack_inputs(context, session, project, series.base, [*patches, *also], writing=writing)
    return stack_series(context, series, patches, inputs)


def stack_series(context: Context, series: Series, patches: Sequence[Patch], inputs: StackInputs) -> Loaded:
    base_tree = inputs.base_tree
    base_tree.root.upstream.warn_if_tag_moved(series)
    with known_results(context, base_tree.store, series):
        return Loaded(base_tree.project, series, patches, *build_stack(inputs, patches))


_PATCHES_WORTH_SAVING = 10

Updates = dict[str, Entry | None]


@contextmanager
def known_results(context: Context, store: Store, series: Series) -> Iterator[None]:
    """Caches the result of applying each patch of a fork, because applying a long branch is slow.

    Only blob ids are cached. That is enough for patches that came from commits, as upstream has their
    blobs. A result's key is its diff and its input files, so it can't be out of date.
    """
    if sum(bool(entry.origin) for entry in series.patches) < _PATCHES_WORTH_SAVING:
        yield
        return
    cache, key = context.settings.cache_dir, ("results", str(context.workspace.root), series.label)
    saved = _at_hand(store, load_saved(cache, dict[str, Updates], key) or {})
    store.applied.update(saved)
    yield
    found = {
        name: one for name, one in store.applied.items() if name not in saved and not isinstance(one, str)
    }
    if new := _at_hand(store, found):
        save(cache, key, saved | new)


def _at_hand(store: Store, results: Mapping[str, Updates]) -> dict[str, Updates]:
    return {
        name: updates
        for name, updates in results.items()
        if all(store.has_on_disk(entry.id) for entry in updates.values() if entry and entry.is_blob)
    }

"""`patchq set`: changes the keys of patches in series.yaml."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from patchq.context import Context
from patchq.forge.locate import parse_pull_url
from patchq.model.edits import KeyChange, KeysSet
from patchq.model.errors import BadInput
from patchq.model.project import Project
from patchq.model.series import PatchEntry, Series, UpstreamPlan
from patchq.series.loading import read_patches_of
from patchq.series.rearranging import rearrange, rewritten_details, select_entries
from patchq.series.restacking import add_in_stage
from patchq.series.target import check_stage
from patchq.series.writing import Rewrite, changing, write


@dataclass(frozen=True)
class NewKeys:
    """None leaves a key as it is, and an empty value removes it."""

    arch: tuple[str, ...] | None = None
    os: tuple[str, ...] | None = None
    stage: str | None = None
    pr: str | None = None
    commit: str | None = None
    local_only: str | None = None
    release_only: str | None = None

    def applied_to(self, entry: PatchEntry) -> PatchEntry:
        plan = entry.upstream
        if self.local_only:
            plan = UpstreamPlan(local_only=self.local_only)
        elif self.pr or self.commit or self.local_only == "":
            plan = replace(plan, local_only=None)
        return replace(
            entry,
            arch=entry.arch if self.arch is None else self.arch,
            os=entry.os if self.os is None else self.os,
            stage=self.stage or entry.stage,
            release_only=entry.release_only
            if self.release_only is None
            else self.release_only.strip() or None,
            upstream=replace(
                plan,
                pr=plan.pr if self.pr is None else self.pr or None,
                commit=plan.commit if self.commit is None else self.commit.lower() or None,
            ),
        )

    def check(self, project: Project) -> None:
        if self == NewKeys():
            raise BadInput(
                "set was given no key",
                "Pass --arch, --os, --stage, --pr, --commit, --local-only or --release-only.",
            )
        if self.local_only and (self.pr or self.commit):
            raise BadInput("a --local-only patch has no --pr or --commit", "Give one or the other.")
        if self.pr and not parse_pull_url(self.pr):
            raise BadInput(
                f"'{self.pr}' is no pull request URL", "Give one such as https://HOST/OWNER/REPO/pull/123."
            )
        if self.commit and not re.fullmatch("[0-9a-fA-F]{7,40}", self.commit):
            raise BadInput(f"'{self.commit}' is no commit id", "Give 7 to 40 hex digits.")
        if self.stage:
            check_stage(project, self.stage)


def set_keys(
    context: Context, project_name: str, names: Sequence[str], version: str | None, keys: NewKeys
) -> KeysSet:
    with changing(context, project_name, version) as (project, series):
        keys.check(project)
        chosen = select_entries(series, names)
        order = list(series.patches)
        for entry in chosen:
            updated = keys.applied_to(entry)
            if updated.stage == entry.stage:
                order[order.index(entry)] = updated
            else:
                order = add_in_stage(
                    [other for other in order if other != entry], updated, project.stage_order
                )
        label = ", ".join(entry.name for entry in chosen)
        # New arch or os keys can change a patch file only if two patches for different builds overlap.
        may_have_alternatives = sum(entry.is_restricted for entry in series.patches) > 1
        if keys.stage or (
            may_have_alternatives and (keys.arch, keys.os) != (None, None) and _overlap(context, series)
        ):
            rewritten = context.run(
                lambda session: rearrange(context, session, project, series, order, f"set {label}")
            )
        else:
            write(context, f"set {label} in {series.label}", Rewrite(replace(series, patches=tuple(order))))
            rewritten = {}
    return KeysSet(
        f"Set the keys of {label} in {series.label}.",
        rewritten_details(rewritten),
        project=project.name,
        version=series.version,
        rewritten=tuple(rewritten),
        patches=tuple(entry.name for entry in chosen),
        changes=tuple(change for entry in chosen for change in _changes(entry, keys.applied_to(entry))),
    )


def _changes(old: PatchEntry, new: PatchEntry) -> list[KeyChange]:
    before, after = (vars(entry) | vars(entry.upstream) for entry in (old, new))
    keys = vars(NewKeys())
    return [KeyChange(old.name, key, before[key], after[key]) for key in keys if before[key] != after[key]]


def _overlap(context: Context, series: Series) -> bool:
    """Says whether two patches for particular arches or systems touch one file."""
    restricted = [entry for entry in series.patches if entry.is_restricted]
    patches = context.run(lambda session: read_patches_of(context.workspace, session, series, restricted))
    paths = [(patch.entry.submodule, path) for patch in patches for path in set(patch.paths)]
    return len(set(paths)) < len(paths)

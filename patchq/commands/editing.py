"""`patchq drop`, `move` and `set`: a patch's presence, place and keys."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from patchq.commands.importing.target import check_stage
from patchq.context import Context
from patchq.forge.locate import parse_pull_url
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.project import Project
from patchq.model.results import Done
from patchq.model.series import DroppedPatch, PatchEntry, Series, UpstreamPlan
from patchq.series.loading import load_series, read_patches_of
from patchq.series.restacking import add_in_stage, files_for, restack, with_entries
from patchq.series.stack import Patch
from patchq.series.writing import Rewrite, changing, write
from patchq.upstream.session import Session


def _selected(series: Series, names: Sequence[str]) -> list[PatchEntry]:
    return list(dict.fromkeys(entry for name in names for entry in series.select(name)))


def drop(
    context: Context, project_name: str, names: Sequence[str], version: str | None, reason: str | None
) -> Done:
    with changing(context, project_name, version) as (project, series):
        leaving = _selected(series, names)
        label = ", ".join(entry.name for entry in leaving)

        def run(session: Session) -> Done:
            readable = {entry: _read_leniently(context, session, series, entry) for entry in leaving}
            records = [
                DroppedPatch(
                    e.name,
                    p.text.message.subject if p else "",
                    None,
                    reason or "dropped by hand",
                    e.submodule,
                    origin=e.origin,
                )
                for e, p in readable.items()
            ]
            earlier = [record for record in series.dropped if record.name not in {e.name for e in leaving}]
            # A patch whose file is gone or garbled can't be stacked, and must still be possible to drop.
            sound = tuple(entry for entry in series.patches if readable.get(entry, True))
            start = replace(series, patches=sound, dropped=(*earlier, *records))
            order = [entry for entry in series.patches if entry not in leaving]
            return _rearrange(context, session, project, start, order, f"drop {label}")

        return replace(context.run(run), summary=f"Dropped {label} from {series.label}.", next_step="")


def _read_leniently(context: Context, session: Session, series: Series, entry: PatchEntry) -> Patch | None:
    try:
        return read_patches_of(context.workspace, session, series, [entry])[0]
    except BadInput:
        return None


def move(
    context: Context,
    project_name: str,
    name: str,
    version: str | None,
    *,
    before: str | None = None,
    after: str | None = None,
    position: int | None = None,
) -> Done:
    if sum(place is not None for place in (before, after, position)) != 1:
        raise BadInput("move needs one place", "Give --before PATCH, --after PATCH or --to POSITION.")
    with changing(context, project_name, version) as (project, series):
        entry = series.find(name)
        order = [other for other in series.patches if other != entry]
        if position is None:
            anchor = series.find(before or after or "")
            if anchor == entry:
                raise BadInput(f"{entry.name} can't move next to itself", "Name another patch.")
            position = order.index(anchor) + (1 if before else 2)
        if not 1 <= position <= len(series.patches):
            raise BadInput(f"{series.label} has no position {position}", f"Give 1 to {len(series.patches)}.")
        order.insert(position - 1, entry)
        ranks = [project.stage_order.index(other.stage) for other in order]
        if max(ranks[:position]) > ranks[position - 1] or min(ranks[position - 1 :]) < ranks[position - 1]:
            raise BadInput(
                f"{entry.name} belongs to stage {entry.stage}, and that place doesn't",
                "Change its stage with `$COMMAND`.",
                Command("set", project.name, entry.name, "--stage", "STAGE"),
            )
        done = context.run(
            lambda session: _rearrange(context, session, project, series, order, f"move {entry.name}")
        )
        return replace(done, summary=f"Moved {entry.name} to position {position} of {series.label}.")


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
) -> Done:
    with changing(context, project_name, version) as (project, series):
        keys.check(project)
        chosen = _selected(series, names)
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
        # Only an alternative's file depends on arch and os keys, and it takes two such keys to make one.
        may_have_alternatives = sum(entry.is_restricted for entry in series.patches) > 1
        if keys.stage or (
            may_have_alternatives and (keys.arch, keys.os) != (None, None) and _overlap(context, series)
        ):
            done = context.run(
                lambda session: _rearrange(context, session, project, series, order, f"set {label}")
            )
        else:
            write(context, f"set {label} in {series.label}", Rewrite(replace(series, patches=tuple(order))))
            done = Done("")
        return replace(done, summary=f"Set the keys of {label} in {series.label}.")


def _overlap(context: Context, series: Series) -> bool:
    """Says whether two patches for particular arches or systems touch one file."""
    restricted = [entry for entry in series.patches if entry.is_restricted]
    patches = context.run(lambda session: read_patches_of(context.workspace, session, series, restricted))
    paths = [(patch.entry.submodule, path) for patch in patches for path in set(patch.paths)]
    return len(set(paths)) < len(paths)


def _rearrange(
    context: Context,
    session: Session,
    project: Project,
    series: Series,
    order: Sequence[PatchEntry],
    doing: str,
) -> Done:
    """Writes `series` with the entries in `order`, and any patch file whose context that changes."""
    restaged = [entry for entry in order if entry.stage != series.find(entry.name).stage]
    also = read_patches_of(context.workspace, session, series, restaged)
    loaded = load_series(context, session, project, series, writing=True, also=also)
    if len(order) == len(series.patches):
        loaded.require_fit()
    applied_patches = {applied.name: applied for applied in loaded.stack.applied_patches}
    stack = restack(
        loaded.stack,
        [applied_patches[e.name].with_entry(e) for e in order if e.name in applied_patches],
        doing,
    )
    same_members = len(stack.applied_patches) == len(applied_patches) and not restaged
    if same_members and stack.tree and loaded.stack.tree and stack.trees != loaded.stack.trees:
        raise ActionNeeded(f"can't {doing}: the series would give another tree", "Nothing was changed.")
    entries, files = files_for(stack)
    write(context, f"{doing} in {series.label}", Rewrite(with_entries(series, order, entries), files))
    for entry in order:
        if entry.name not in applied_patches:
            context.events.warn(f"{entry.name} didn't apply before this change; run `patchq check`")
    return Done("", tuple(f"rewrote {file} for its new context" for file in files))

"""Finds the state of each patch in each version of a project, for `list --drift`."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from patchq.context import Context
from patchq.model.listing import DriftedPatch, DriftState, Listing, ProjectDrift
from patchq.model.selection import Selection
from patchq.model.series import Series
from patchq.series.lacking import lacking_patches
from patchq.series.matching import content, record_of, twins
from patchq.series.sides import patches_of
from patchq.series.stack import Patch
from patchq.upstream.session import Session

Forms = Mapping[str, Patch]  # one patch, by each version that has it, from the lowest


def with_drift(context: Context, listing: Listing, selection: Selection) -> Listing:
    def run(session: Session) -> tuple[ProjectDrift, ...]:
        return tuple(_drift(context, session, project.name, selection) for project in listing.projects)

    return replace(listing, drift=context.run(run))


def _drift(context: Context, session: Session, project: str, selection: Selection) -> ProjectDrift:
    versions = [context.workspace.series(project, version) for version in context.workspace.versions(project)]
    rows: list[dict[str, Patch]] = []
    for series in versions:
        patches = patches_of(context, session, series)
        found = twins([[*row.values()][-1] for row in rows], patches)
        for place, patch in found.items():
            rows[place][series.version] = patch
        known = {patch.entry.name for patch in found.values()}
        rows += [{series.version: patch} for patch in patches if patch.entry.name not in known]
    chosen = [row for row in rows if any(selection.includes(patch.entry) for patch in row.values())]
    lacking = [lack for series in versions for lack in lacking_patches(context, session, series)]
    names = tuple(series.version for series in versions)
    return ProjectDrift(project, names, tuple(_row(row, versions) for row in chosen), tuple(lacking))


def _row(forms: Forms, versions: Sequence[Series]) -> DriftedPatch:
    cells = {series.version: _cell(forms, series) for series in versions}
    return DriftedPatch(
        next(iter(forms.values())).entry.name,
        {version: state for version, (state, _) in cells.items()},
        {version: detail for version, (_, detail) in cells.items() if detail},
    )


def _cell(forms: Forms, series: Series) -> tuple[DriftState, str]:
    first = next(iter(forms.values()))
    if patch := forms.get(series.version):
        differing = _differences(first, patch)
        details = [f"in its {' and '.join(differing)}"] if differing else []
        if patch.entry.name != first.entry.name:
            details.append(f"named {patch.entry.name}")
        return DriftState.DIFFERS if differing else DriftState.SAME, ", ".join(details)
    if record := next(filter(None, (record_of(series, form.entry) for form in forms.values())), None):
        if record.upstream_commit:
            return DriftState.UPSTREAMED, f"in {record.upstream_commit[:12]}"
        return DriftState.UPSTREAMED if record.landed else DriftState.DROPPED, record.reason or ""
    if why := next(filter(None, (form.entry.release_only for form in forms.values())), None):
        return DriftState.DROPPED, f"release-only: {why}"
    return DriftState.MISSING, ""


def _differences(one: Patch, other: Patch) -> list[str]:
    def facts(patch: Patch) -> dict[str, object]:
        entry = patch.entry
        keys = {"arch": {*entry.arch}, "os": {*entry.os}, "stage": entry.stage, "submodule": entry.submodule}
        return {"code": content(patch), **keys}

    theirs = facts(other)
    return [what for what, value in facts(one).items() if value != theirs[what]]

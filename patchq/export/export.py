"""Plans the export of several series, and writes them only if all of them can be exported."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from patchq.context import Context
from patchq.export.branch import plan_branch
from patchq.export.files import export_files
from patchq.export.folder import (
    Claim,
    FolderPlan,
    has_manifest,
    holds_export,
    is_plausible,
    originals,
    recorded_export,
)
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.exports import Export, ExportRequest, ExportResult
from patchq.model.project import BASE_STAGE, Format, Project
from patchq.model.series import Series
from patchq.patch.importing.sources import may_be_patch
from patchq.patch.reader import read_patches
from patchq.series.ancestry import sources_of
from patchq.series.lacking import lacking_patches
from patchq.series.loading import load_series
from patchq.series.matching import diff_essence
from patchq.series.selecting import select
from patchq.series.stack import Stack
from patchq.upstream.cache import folder_lock
from patchq.upstream.session import Session
from patchq.workspace.layout import SERIES_FOLDER
from patchq.workspace.set_aside import set_aside

DEFAULT_FOLDER = "build/patches"
_NUMBER = re.compile(r"(?<![^/])\d{4,}-(?=[^/]*$)")  # at the start of an exported file's name

# What a build that reads each format would apply.
_APPLIED_BY_BUILD = {Format.AM: "*.patch", Format.PLAIN: "*", Format.STAGED: "*/*/**/*.patch"}

Planned = tuple[Export, Callable[[], None]]  # what will change, and the step that changes it


@dataclass(frozen=True)
class _Target:
    """Where and how one series goes."""

    project: Project
    series: Series
    out: Path
    format: Format
    index: bool
    is_configured: bool  # by the project's `export` key


def export_all(
    context: Context, request: ExportRequest, asked: Sequence[tuple[Project, Series]]
) -> ExportResult:
    targets = [_target(context, request, project, series) for project, series in asked]
    _refuse_shared_folder(targets)

    def run(session: Session) -> ExportResult:
        stacks = [_selected_stack(context, session, request, project, series) for project, series in asked]
        with ExitStack() as locks:
            if not request.check:
                for out in sorted({target.out for target in targets}):  # parallel builds may share a folder
                    locks.enter_context(folder_lock(context.settings.cache_dir, out, context.events))
            plans = [_plan(context, request, *pair) for pair in zip(targets, stacks, strict=True)]
            if not request.check:
                for _, write in plans:
                    write()
        return ExportResult(tuple(export for export, _ in plans), request.check)

    return context.run(run)


def _target(context: Context, request: ExportRequest, project: Project, series: Series) -> _Target:
    """Chooses the folder and format.

    Flags win over the `export` key, whose folder is only for its own format.
    """
    key, root = project.export, context.workspace.root
    usual = _configured_format(project)
    chosen = _format_for(project, series, request.format or usual)
    is_usual = key and chosen is _format_for(project, series, usual)
    configured = configured_out(root, project, series.version) if is_usual else None
    if chosen is Format.BRANCH:
        _check_branch_request(request, configured)
    if chosen is Format.IN_PLACE and not (request.out or configured):
        raise BadInput(
            "an in-place export needs the build's folder", "Pass --out DIR, such as debian/patches."
        )
    out = _destination(root, request.out or configured or root / DEFAULT_FOLDER)
    return _Target(project, series, out, chosen, request.index or bool(key and key.index), out == configured)


def _refuse_shared_folder(targets: Sequence[_Target]) -> None:
    owners: dict[Path, str] = {}
    for target in targets:
        name = target.project.name
        if target.format is Format.IN_PLACE and (other := owners.setdefault(target.out, name)) != name:
            raise BadInput(
                f"{other} and {name} can't both be exported in place to {target.out}",
                "Name one project, or give each its own folder in its `export` key.",
            )


def _configured_format(project: Project) -> Format | None:
    return Format(project.export.format) if project.export and project.export.format else None


def configured_out(root: Path, project: Project, version: str) -> Path | None:
    """Returns the folder that a project's `export` key names for a version."""
    key = project.export
    return Path(os.path.realpath(root / key.out.replace("{version}", version))) if key else None


def _check_branch_request(request: ExportRequest, configured: Path | None) -> None:
    if not (request.out or configured):
        raise BadInput(
            "a branch needs a repository", "Pass --out DIR: a clone of your fork, or a new folder."
        )
    if request.index:
        raise BadInput("--index has no use with --format branch", "Leave out one of the two.")


def _destination(root: Path, wanted: Path) -> Path:
    out = Path(os.path.realpath(wanted))
    if out.is_relative_to(root / SERIES_FOLDER):
        raise BadInput(f"{out} is where the series themselves are kept", "Pass another --out.")
    if out.exists() and not out.is_dir():
        raise BadInput(f"{out} is a file", "Name a folder with --out.")
    return out


def _format_for(project: Project, series: Series, asked: Format | None) -> Format:
    """Chooses a format from the whole series, so that every selection gets the same layout."""
    placed = [entry for entry in series.patches if entry.submodule or entry.stage != BASE_STAGE]
    if placed and asked in (Format.AM, Format.PLAIN, Format.QUILT, Format.IN_PLACE):
        first = placed[0]
        where = f"in the submodule {first.submodule}" if first.submodule else f"after stage {first.stage}"
        raise BadInput(
            f"--format {asked} is one flat list, but {first.name} of {series.label} applies {where}",
            "Use --format staged, which has a folder for each submodule and stage.",
        )
    return asked or (Format.STAGED if placed or project.stages else Format.AM)


def _selected_stack(
    context: Context, session: Session, request: ExportRequest, project: Project, series: Series
) -> Stack:
    loaded = load_series(context, session, project, series, writing=True).require_fit()
    if unlisted := context.workspace.unlisted_files(series):
        context.events.warn(
            f"the export lacks {', '.join(unlisted)}, which the folder of {series.label} holds and "
            f"its series.yaml doesn't list. Add `- file: NAME` there, or delete the file"
        )
    stack = select(context, loaded, request.selection)
    for lack in lacking_patches(context, session, series):
        context.events.warn(f"{lack.message} {lack.hint}")
    stack.enter(loaded.stack.stage)  # the build runs a generator even when it skips the patches after it
    for applied in stack.applied_patches:
        if not applied.change:
            context.events.note(
                f"Leaving out {applied.name}, which changes nothing with {request.selection}."
            )
    return stack


def _plan(context: Context, request: ExportRequest, target: _Target, stack: Stack) -> Planned:
    series, out, chosen = target.series, target.out, target.format
    patches = tuple(applied.name for applied in stack.applied_patches if applied.change)
    skipped = tuple(entry.name for entry in series.patches if entry.name not in patches)
    export = Export(series.project, series.version, chosen, out, stack.trees[""], patches, skipped)
    if chosen is Format.BRANCH:
        return plan_branch(context.events, request, export, stack)
    if chosen is Format.IN_PLACE:
        return _plan_in_place(context, request, target, stack, export)
    return _plan_folder(context, request, target, stack, export)


def _plan_in_place(
    context: Context, request: ExportRequest, target: _Target, stack: Stack, export: Export
) -> Planned:
    from patchq.export.in_place import plan_in_place

    series, source = target.series, target.out
    if target.is_configured and not source.exists():
        # A folder that is named for a new version starts as a copy of an earlier version's.
        for earlier in sources_of(context.workspace, series):
            folder = configured_out(context.workspace.root, target.project, earlier.version)
            if folder and folder.is_dir():
                source = folder
                break
    export = replace(export, is_configured=target.is_configured)
    export, write = plan_in_place(
        context, replace(request, index=target.index), series, stack, export, source
    )
    if export.foreign:
        _warn_of_foreign(context, series, export.path, export.foreign)
    default = context.workspace.default_version(series.project) or series.version
    build_folder = configured_out(context.workspace.root, target.project, default)
    if default != series.version and target.out == build_folder:
        context.events.warn(
            f"the build reads {target.out} for {series.project}@{default}, but it gets the patches of "
            f"{series.label}. `{Command('export', series.project)}` puts the build's own back"
        )
    return export, write


def _plan_folder(
    context: Context, request: ExportRequest, target: _Target, stack: Stack, export: Export
) -> Planned:
    series, out, chosen = target.series, target.out, target.format
    folder, other = _folders(out, series, chosen)
    files = export_files(series, request.selection, stack, chosen, index=target.index)
    migrated = originals(context.workspace.root, series.project) if target.is_configured else set()
    plan = FolderPlan(folder, files, migrated)
    claims = [*_renumbered(folder, foreign_in(plan, chosen, is_configured=target.is_configured), files)]
    if target.is_configured and (strays := {*plan.new_paths, *foreign_in(plan, chosen, is_configured=True)}):
        claims += imported_since(folder, strays, stack)
    if claims:
        plan = FolderPlan(folder, files, migrated, claims)
    warn_of_other_version(context, series, out, folder, is_typed=request.out is not None)
    # After a change of layout, a build must not find the old one beside the new.
    retired = [FolderPlan(other, {})] if holds_export(other) else []
    plans = [*retired, plan]
    if not request.check:
        for each in plans:
            each.require_writable(force=request.force)
    foreign = foreign_in(plan, chosen, is_configured=target.is_configured)
    foreign = sorted({*foreign} - {one.folder.name for one in retired})
    if foreign:
        _warn_of_foreign(context, series, folder, foreign)

    def write() -> None:
        for each in plans:
            _keep_displaced(context, each)
            each.write()

    removed = [
        Path(os.path.relpath(one.folder / path, folder)).as_posix() for one in plans for path in one.stale
    ]
    changes = replace(export, written=tuple(plan.outdated), removed=tuple(removed), foreign=tuple(foreign))
    return replace(changes, path=folder, is_configured=target.is_configured), write


def _keep_displaced(context: Context, plan: FolderPlan) -> None:
    if files := plan.displaced():
        place = set_aside(context.workspace, {path.removeprefix("../"): data for path, data in files.items()})
        context.events.note(
            f"this replaces or removes {', '.join(files)} in {plan.folder}. A copy of each is in {place}"
        )


def _folders(out: Path, series: Series, layout: Format) -> tuple[Path, Path]:
    """Returns the folder of this layout, and that of the others."""
    flat, staged = out / series.project, out / series.project / series.version
    return (staged, flat) if layout is Format.STAGED else (flat, staged)


def configured_folder(root: Path, project: Project, series: Series) -> tuple[Path, Format]:
    """Says where and how a bare `export` writes a series."""
    layout = _format_for(project, series, _configured_format(project))
    out = configured_out(root, project, series.version) or root / DEFAULT_FOLDER
    return out if layout is Format.IN_PLACE else _folders(out, series, layout)[0], layout


def foreign_in(plan: FolderPlan, layout: Format, *, is_configured: bool) -> list[str]:
    """Lists the files that the build would apply but patchq didn't write.

    In the folder of the `export` key every patch file counts, because a bump would leave it behind.
    """
    depth = "**/" if layout is Format.STAGED else ""
    patterns = [f"{depth}*.patch", f"{depth}*.diff"] if is_configured else []
    if layout in _APPLIED_BY_BUILD:
        patterns.append(_APPLIED_BY_BUILD[layout])
    found = {path for pattern in patterns for path in plan.foreign_patches(pattern)}
    # A package's folder also holds the files of its build, such as Buildroot's `Config.in`.
    return sorted(path for path in found if may_be_patch(plan.folder / path))


def _warn_of_foreign(context: Context, series: Series, folder: Path, foreign: Sequence[str]) -> None:
    context.events.warn(
        f"{folder} also holds {', '.join(foreign)}, which patchq didn't write but the build would apply. "
        f"Delete them, or first add them with `{import_command(series, folder, foreign)}`"
    )


def import_command(series: Series, folder: Path, strays: Iterable[str]) -> Command:
    return Command("import", series.project, *(folder / path for path in strays), "--version", series.version)


def imported_since(folder: Path, strays: Iterable[str], stack: Stack) -> Iterator[Claim]:
    """Claims the foreign files that were imported since the last export.

    If they stayed, they'd apply twice.
    """
    recorded = recorded_export(folder)
    joined = (one for one in stack.applied_patches if recorded and one.name not in recorded.patches)
    exported = {diff_essence(applied.patch.text.diff) for applied in joined}
    for path in strays:
        with suppress(BadInput, OSError):
            raw = (folder / path).read_bytes()
            changes = {diff_essence(patch.diff) for patch in read_patches(raw, path)}
            if changes and changes <= exported and is_plausible(claim := Claim.of(path, raw)):
                yield claim


def _renumbered(folder: Path, strays: Iterable[str], files: Mapping[str, bytes]) -> Iterator[Claim]:
    """Claims the files that the export has under another number.

    Git leaves one when it merges two branches that each exported a new patch: the manifest is one side's.
    """
    if not has_manifest(folder):
        return
    wanted = {_NUMBER.sub("", path): data for path, data in files.items() if _NUMBER.search(path)}
    for path in strays:
        if not _NUMBER.search(path) or (data := wanted.get(_NUMBER.sub("", path))) is None:
            continue
        with suppress(BadInput, OSError):
            raw = (folder / path).read_bytes()
            old, new = ([diff_essence(one.diff) for one in read_patches(text, path)] for text in (raw, data))
            if old == new and is_plausible(claim := Claim.of(path, raw)):
                yield claim


def warn_of_other_version(
    context: Context, series: Series, out: Path, folder: Path, *, is_typed: bool
) -> None:
    """Warns if the folder had another version, because a build script may still expect that version there."""
    recorded = recorded_export(folder)
    held = recorded.version if recorded and recorded.project == series.project else None
    others = set(context.workspace.versions(series.project)) - {series.version}
    named = next((part for part in out.parts[-2:] if part in others), None)
    if is_typed and named and series.version not in out.parts:
        other, fact = named, f"{out} is named for {named}, but gets the patches of {series.label}"
    elif held and held != series.version:
        other, fact = held, f"the patches of {series.label} replace those of {held} in {folder}"
    else:
        return
    tell = context.events.warn if is_typed else context.events.note
    tell(fact + (f". To export {other}, pass --version {other}" if other in others else ""))

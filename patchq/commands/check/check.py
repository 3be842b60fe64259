"""`patchq check`: every fault of the workspace, in one run."""

import posixpath
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from patchq.commands.check.export import export_findings
from patchq.commands.check.recipe import recipe_findings
from patchq.commands.check.series import SeriesCheck, finding_for
from patchq.context import Context
from patchq.git.revision_files import Revisions, copy_from_index, index_for_copy
from patchq.model.commands import Command
from patchq.model.errors import BadInput, PatchqError
from patchq.model.project import Project
from patchq.model.review import CheckFinding, CheckResult, Level, Review, SeriesName
from patchq.model.series import Series
from patchq.review.changes import SeriesPlace, contents_at, is_same, projects_of, review_changes
from patchq.series.lacking import fixed_patches, lacking_patches
from patchq.series.matching import form_of
from patchq.upstream.base_tree import upstream_of
from patchq.upstream.session import Session
from patchq.workspace.contents import Contents, DiskFiles
from patchq.workspace.layout import MAP_FILE, PENDING_FOLDER, SERIES_FILE, SERIES_FOLDER
from patchq.workspace.recipe import own_gitlink
from patchq.workspace.workspace import Workspace


def check(context: Context, since: str | None, strict: bool) -> CheckResult:
    workspace = context.workspace
    old = _contents_since(context, since) if since else None
    try:
        projects = workspace.map.projects
    except BadInput as error:
        return CheckResult((), (finding_for(error, "map", MAP_FILE),), strict, context.offline)
    findings = list(_stray_folders(context))
    checked, unjudged = [], []
    for project in projects.values():
        findings += _project_findings(context, project)
        for version in workspace.versions(project.name):
            if old is None or _has_changed(old, workspace, project, version):
                one = SeriesCheck(context, project, version)
                one.run(with_notes=old is None)
                checked.append(SeriesName(project.name, version))
                findings += one.findings
                unjudged += one.unjudged
        findings += _across_versions(context, project, findings)
        if (workspace.root / PENDING_FOLDER / project.name).exists():
            from patchq.commands.check.pending import pending_findings

            findings += pending_findings(workspace, project.name)
    if old:
        review = review_changes(context, old, workspace, since or "", "", consulting=not context.offline)
        findings += _review_notes(workspace, review)
    findings = [one for one in findings if not _is_ignored(one, [workspace, old or workspace])]
    return CheckResult(tuple(checked), tuple(findings), strict, context.offline, tuple(unjudged))


def _across_versions(context: Context, project: Project, found: Sequence[CheckFinding]) -> list[CheckFinding]:
    """Finds missing ports and stale exports.

    These can appear even if the version's own files didn't change.
    """
    workspace, findings = context.workspace, []
    broken = {one.version for one in found if one.project == project.name and one.level is not Level.NOTE}
    for version in workspace.versions(project.name):
        try:
            series = workspace.series(project.name, version)
        except BadInput:
            continue  # the series' own check says why
        path = f"{workspace.folder(project.name, version)}/{SERIES_FILE}"
        lacking = context.run(partial(lacking_patches, context, series=series)) if series.rebased_from else []
        for lack in lacking:
            names = project.name, version, lack.name
            findings.append(CheckFinding(Level.NOTE, "lacking", lack.message, path, None, lack.hint, *names))
        if series.source_forms:
            findings += _later_fixes(context, series, path)
        if project.export and version not in broken:
            findings += export_findings(context, project, version)
    return findings


def _later_fixes(context: Context, series: Series, path: str) -> list[CheckFinding]:
    """Each note gives the same command, which carries all of the fixes forward to every version."""
    fixed, source = context.run(partial(fixed_patches, context, series=series)), series.rebased_from or ""
    copy = Command("copy", series.project, "--fixes")
    findings = []
    for patch in fixed:
        name = patch.entry.name
        message = f"{source} has changed {name}, and {series.label} has an earlier form of it."
        hint = f"Run `{copy}`. To keep this form, add {form_of(patch)} to `source_forms` in {SERIES_FILE}."
        place = series.project, series.version, name
        findings.append(CheckFinding(Level.NOTE, "outdated", message, path, None, hint, *place))
    return findings


def _is_ignored(finding: CheckFinding, revisions: Sequence[Contents]) -> bool:
    """Says whether `ignore_notes` hides a note.

    Both revisions must hide it, or a change could hide its own.
    """

    def ignores(contents: Contents) -> bool:
        projects = projects_of(contents)
        if projects is None:
            return False
        own = projects.get(finding.project or "")
        return finding.kind in contents.map.ignore_notes or bool(own and finding.kind in own.ignore_notes)

    return finding.level is Level.NOTE and all(map(ignores, revisions))


def _contents_since(context: Context, since: str) -> Contents:
    """Returns the workspace at the merge base. At `since` itself, its newer patches would look removed."""
    revisions = Revisions.of(context.workspace.root)
    commit = revisions.commit(since)
    return contents_at(revisions, revisions.fork_point(commit, "HEAD") or commit)


def _has_changed(old: Contents, new: Contents, project: Project, version: str) -> bool:
    if (projects_of(old) or {}).get(project.name) != project or old.map.families != new.map.families:
        return True
    if not is_same(SeriesPlace(old, project.name, version), SeriesPlace(new, project.name, version)):
        return True
    try:
        series = new.series(project.name, version)
    except BadInput:
        return False  # it was just as broken before
    return old.unlisted_files(series) != new.unlisted_files(series)


def _stray_folders(context: Context) -> Iterator[CheckFinding]:
    """Finds patches that no command would ever read."""
    workspace, disk = context.workspace, DiskFiles(context.workspace.root)
    for name in disk.names(SERIES_FOLDER):
        home = f"{SERIES_FOLDER}/{name}"
        known = workspace.versions(name) if name in workspace.map.projects else None
        for folder in (
            home,
            *(f"{home}/{child}" for child in disk.names(home) if child not in (known or ())),
        ):
            held = [path for path in workspace.patch_files(folder) if folder != home or "/" not in path]
            if SERIES_FILE in disk.names(folder):
                held.append(SERIES_FILE)
            if not held or "/." in folder:
                continue
            if known is None:
                cause, hint = (
                    f"{MAP_FILE} has no project {name}",
                    f"Add it with `patchq add {name} --url URL`",
                )
            else:
                cause, hint = (
                    "it is no version's folder with a series.yaml",
                    "Bring them in with `patchq import`",
                )
            message = f"Nothing reads the patches in {folder}: {cause}."
            yield CheckFinding(
                Level.FAULT, "unlisted", message, f"{folder}/{held[0]}", hint=f"{hint}, or delete them."
            )


def _project_findings(context: Context, project: Project) -> Iterator[CheckFinding]:
    """Checks a project's default version, recipe and pin. These can move even if no series changed."""
    workspace = context.workspace
    version = workspace.default_version(project.name)
    if project.default and version not in workspace.versions(project.name):
        message = f"The default version of {project.name}, {project.default}, has no series."
        hint = "Correct `default`, or restore the series."
        yield CheckFinding(Level.FAULT, "default", message, MAP_FILE, hint=hint, project=project.name)
        return
    if version:
        yield from recipe_findings(workspace, project, version)
    if project.pin and version and not context.offline and not own_gitlink(project):
        try:
            yield from context.run(partial(_pin_findings, context, project, project.pin, version))
        except PatchqError as error:
            yield finding_for(error, "pin", MAP_FILE, project.name)


def _pin_findings(
    context: Context, project: Project, pin: str, version: str, session: Session
) -> list[CheckFinding]:
    try:
        series = context.workspace.series(project.name, version)
    except BadInput:
        return []  # the series' own check says why
    pinned = session.resolve(upstream_of(session, project, moved=series.base.moved), pin)
    if pinned == series.base.commit:
        return []
    return [
        CheckFinding(
            Level.FAULT,
            "pin",
            f"{series.label} is based on {series.base.commit[:12]}, but its pin {pin} is at {pinned[:12]}.",
            f"{context.workspace.folder(project.name, version)}/{SERIES_FILE}",
            hint=f"Run `patchq rebase {project.name} --version {version} --onto {pin} --in-place`.",
            project=project.name,
            version=version,
        )
    ]


def _uncompared(why: str, path: str, project: str | None = None, version: str | None = None) -> CheckFinding:
    hint = "A lost patch would go unnoticed. Give --since an earlier revision, or compare by hand."
    return CheckFinding(Level.NOTE, "uncompared", why, path, hint=hint, project=project, version=version)


def _review_notes(workspace: Contents, review: Review) -> Iterator[CheckFinding]:
    if review.uncompared:
        yield _uncompared(review.uncompared, MAP_FILE)
    for series in review.series:
        folder = workspace.folder(series.project, series.version)
        if series.uncompared:
            yield _uncompared(series.uncompared, f"{folder}/{SERIES_FILE}", series.project, series.version)
        files: dict[str, str | None] = {}
        if series.new_base:
            files = {
                entry.name: entry.file for entry in workspace.series(series.project, series.version).patches
            }
        for patch in series.patches:
            for note in patch.notes:
                if note.kind != "broken":  # that one is a fault already
                    yield CheckFinding(
                        Level.NOTE,
                        note.kind,
                        note.text,
                        f"{folder}/{files.get(patch.name) or SERIES_FILE}",
                        project=series.project,
                        version=series.version,
                        patch=patch.name,
                    )


def check_staged(context: Context, strict: bool) -> CheckResult:
    """`check --staged`: checks the files in git's index, which are about to be committed."""
    root = context.workspace.root
    revisions = Revisions.of(root)
    inside = revisions.folder
    with TemporaryDirectory(prefix="patchq-") as scratch:
        copy_from_index(root, (MAP_FILE, SERIES_FOLDER, PENDING_FOLDER), Path(scratch))
        copy = Path(scratch, inside)
        if not (copy / MAP_FILE).is_file():
            if not (copy / SERIES_FOLDER).exists():
                return CheckResult((), (), strict, True)  # the workspace isn't part of this commit
            fault = CheckFinding(
                Level.FAULT, "map", f"{MAP_FILE} isn't in the commit.", MAP_FILE, hint="Stage it."
            )
            return CheckResult((), (fault,), strict, True)
        if paths := _build_paths(Workspace(copy), inside):
            copy_from_index(root, paths, Path(scratch))
        staged = Workspace(copy, index_for_copy(revisions.repository, Path(scratch)))
        settings = replace(context.settings, offline=True)
        result = check(replace(context, workspace=staged, settings=settings), None, strict)
        findings = (_with_advice(root, staged, one) for one in result.findings)
        return replace(result, findings=tuple(findings))


def _build_paths(workspace: Workspace, inside: str) -> list[str]:
    """Lists the export folders and the recipes' files. `inside` is the workspace's path in git."""
    with suppress(BadInput):  # `check` reports a broken map
        outs = (project.export.out for project in workspace.map.projects.values() if project.export)
        paths = [posixpath.dirname(out.partition("{")[0]) or "." if "{" in out else out for out in outs]
        paths += [
            pin.file for project in workspace.map.projects.values() for pin in project.recipe if pin.file
        ]
        return [
            path for path in paths if not posixpath.normpath(posixpath.join(inside, path)).startswith("../")
        ]
    return []


def _with_advice(root: Path, staged: Workspace, finding: CheckFinding) -> CheckFinding:
    """Changes the hint for a patch file that is missing only because it wasn't staged."""
    if finding.kind != "missing" or not (finding.project and finding.version and finding.patch):
        return finding
    entry = staged.series(finding.project, finding.version).find(finding.patch)
    if entry.file and (root / staged.folder(finding.project, finding.version) / entry.file).is_file():
        return replace(finding, hint="It is on disk, but not in the commit. Stage it with `git add`.")
    return finding

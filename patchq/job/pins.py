"""Keeps the build in step with a project's default version, in the transaction that changes that version."""

import posixpath
from collections.abc import Sequence
from dataclasses import dataclass, field

from patchq.model.project import Project
from patchq.model.series import Base, Series
from patchq.model.wording import first_few
from patchq.workspace.contents import Contents
from patchq.workspace.recipe import Place, path_of, read_pin
from patchq.workspace.release_folder import ReleaseFolder, release_folders
from patchq.workspace.transaction import Transaction
from patchq.workspace.workspace import Workspace

_MOST_NAMED = 8


@dataclass
class BuildChanges:
    """What one project's move did to the build."""

    pins: list[str] = field(default_factory=list)  # the files and gitlinks that were rewritten
    warnings: list[str] = field(default_factory=list)


def require_movable(workspace: Workspace, project: Project, old: Base, new: Base) -> None:
    """Fails now if the recipe can't be rewritten, and not after somebody has resolved every conflict."""
    for pin in project.recipe:
        Place.find(pin, read_pin(workspace.build_files, pin)).moved(old, new)


def move_build(
    workspace: Workspace, transaction: Transaction, names: Sequence[str]
) -> dict[str, BuildChanges]:
    """Call it when the transaction has the new series. The workspace on disk still has the old ones."""
    after = Contents(transaction)
    changes = {name: BuildChanges() for name in names}
    moved: dict[str, Series] = {}
    for project in map(after.project, names):
        if not (project.recipe or project.export):
            continue
        old, new = _default_series(workspace, project), _default_series(after, project)
        if not (old and new) or old.base == new.base:
            continue
        moved[project.name] = old
        _move_pins(workspace, transaction, project, old.base, new.base, changes[project.name])
        if project.export and old.patches and not new.patches:
            out = project.export.folder_of(project.name).replace("{version}", new.version)
            changes[project.name].warnings.append(
                f"{project.name} has no patch left, and git keeps no empty folder. "
                f"If the build needs {out}, remove the step that applies it"
            )
    for folder in release_folders(after) if moved else []:
        versions = {after.default_version(member.name) for member in folder.members}
        last = next((member.name for member in folder.members if member.name in moved), None)
        if last and len(versions) == 1 and (version := versions.pop()):
            _move_folder(workspace, transaction, folder, moved[last].version, version, changes[last])
    return changes


def _default_series(contents: Contents, project: Project) -> Series | None:
    version = contents.default_version(project.name)
    return (
        contents.series(project.name, version)
        if version and version in contents.versions(project.name)
        else None
    )


def _move_pins(
    workspace: Workspace,
    transaction: Transaction,
    project: Project,
    old: Base,
    new: Base,
    changes: BuildChanges,
) -> None:
    """A pin that several projects share moves with the last of them. Until then the build stays whole."""
    after = Contents(transaction)
    behind = [
        other
        for other in after.map.projects.values()
        if set(other.recipe) & set(project.recipe)
        if (series := _default_series(after, other)) and series.base.ref != new.ref
    ]
    if behind:
        names = first_few([other.name for other in behind], _MOST_NAMED)
        changes.warnings.append(
            f"{project.name} shares a pin with {names}, so the build names {new.ref} only when all are on it"
        )
    for pin in project.recipe:
        if any(pin in other.recipe for other in behind):
            continue
        path, on_disk = path_of(pin), read_pin(workspace.build_files, pin)
        before = transaction.writes.get(path) or on_disk
        data = Place.find(pin, before).moved(old, new)
        transaction.write_build_file(path, data)
        if data != on_disk and (pin.file or pin.gitlink) not in changes.pins:
            changes.pins.append(pin.file or pin.gitlink)
        if pin.gitlink and data != before and (workspace.root / pin.gitlink / ".git").exists():
            changes.warnings.append(
                f"the new pointer of {pin.gitlink} is staged. Run `git submodule update {pin.gitlink}` "
                "before `git add` or `git commit -a`, which would put the old one back"
            )


def _move_folder(
    workspace: Workspace,
    transaction: Transaction,
    folder: ReleaseFolder,
    old: str,
    new: str,
    changes: BuildChanges,
) -> None:
    """Copies the patches of every other project into the new release's folder, so that none is left out."""
    if old == new:
        return
    files, projects = workspace.build_files, Contents(transaction).map.projects.values()
    followers = [moved for one in projects if (moved := folder.moved(one, old, new)) != one]
    if followers:
        transaction.add_project(*followers, updating=True)
    there = {path.partition("/")[0] for path in files.files_under(folder.of(new))}
    own = {_folder_name(member) for member in folder.members}
    skipped = there | own
    copied, scripts = set(), []
    for path in files.files_under(folder.of(old)):
        name, is_in_folder, _ = path.partition("/")
        if name.removesuffix(".manifest.json") not in skipped:  # a plain export has that beside its folder
            source, target = f"{folder.of(old)}/{path}", f"{folder.of(new)}/{path}"
            data = files.read(source)
            transaction.write_build_file(target, data)
            if is_in_folder:
                copied.add(name)
            # The mode alone doesn't tell a script, since every file on a Windows share may be executable.
            if data and data.startswith(b"#!") and files.is_executable(source):
                scripts.append(target)
    if scripts:
        changes.warnings.append(
            f"a copy isn't executable, so run `chmod +x` on these: {', '.join(sorted(scripts))}"
        )
    if links := [path for path in files.links_under(folder.of(old)) if path.partition("/")[0] not in skipped]:
        changes.warnings.append(
            f"the build now reads {folder.of(new)}, which lacks these symbolic links of {folder.of(old)}. "
            f"Make them again there: {', '.join(links)}"
        )
    lacking = set(files.files_under(folder.of(old))) - set(files.files_under(folder.of(new)))
    kept = (there - own) & {path.partition("/")[0] for path in lacking}
    if kept:
        changes.warnings.append(
            f"{folder.of(new)} already had {first_few(sorted(kept), _MOST_NAMED)}, so nothing was copied "
            f"into those. They lack files that they have in {folder.of(old)}"
        )
    if unknown := sorted(copied - set(map(_folder_name, followers))):
        changes.warnings.append(
            f"the build now reads {folder.of(new)}. These folders are no project's, so they were copied "
            f"there without a rebase, and may not apply: {first_few(unknown, _MOST_NAMED)}"
        )


def _folder_name(project: Project) -> str:
    return posixpath.basename(project.export.folder_of(project.name).rstrip("/")) if project.export else ""

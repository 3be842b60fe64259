"""`patchq bump --pr`. It can run as one step, or as two CI jobs that pass a `Proposal` file between them.

This module bumps a copy of the workspace's last commit, which may run upstream's code. `publishing.py` is
the half that holds a token.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from patchq.commands.bump.bump import take_step
from patchq.commands.bump.proposal import BumpScope, Proposal, WorkspaceRepository, read_proposal
from patchq.commands.bump.publishing import publish, workspace_forge
from patchq.context import Context, Result
from patchq.export.export import configured_out, export_all
from patchq.export.folder import MANIFEST
from patchq.git.revision_files import ScratchCopy, has_uncommitted
from patchq.git.trees import changes
from patchq.job.sharing import following_pending
from patchq.job.state import listed_bump, save_bump
from patchq.model.bumping import BumpRequest, BumpResult
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.exports import ExportRequest
from patchq.model.objects import GITLINK
from patchq.model.project import Format, Project
from patchq.model.selection import Selection
from patchq.report.bump import pull_body, pull_title
from patchq.upstream.cache import digest
from patchq.upstream.session import Session
from patchq.workspace import codec
from patchq.workspace.atomic import write_atomically
from patchq.workspace.layout import MAP_FILE, PENDING_FOLDER, SERIES_FOLDER
from patchq.workspace.release_folder import release_folders
from patchq.workspace.workspace import Workspace


def bump_as_pull(context: Context, request: BumpRequest) -> BumpResult:
    home = WorkspaceRepository.of(context.workspace)
    forge = workspace_forge(context, home)
    result, proposal = propose(context, home, request)
    return replace(result, pr=publish(context, home, forge, proposal))


def save_proposal(context: Context, request: BumpRequest, file: Path) -> BumpResult:
    result, proposal = propose(context, WorkspaceRepository.of(context.workspace), request)
    write_atomically(file, codec.dump(proposal))
    return result


def publish_proposal(context: Context, file: Path) -> BumpResult:
    home = WorkspaceRepository.of(context.workspace)
    proposal = read_proposal(file, context.workspace, home)
    return BumpResult(is_proposal=True, pr=publish(context, home, workspace_forge(context, home), proposal))


@dataclass(frozen=True)
class _InCopy(Context):
    """Relative paths, local clones and consent stay those of the real workspace."""

    real: Context

    def run(self, job: Callable[[Session], Result]) -> Result:
        return self.real.run(job)

    def may_run_stages(self, project: Project, *, needed: bool) -> bool:
        return self.real.may_run_stages(project, needed=needed)

    def allow_tests(self, project: Project, commands: Sequence[Sequence[str]]) -> None:
        self.real.allow_tests(project, commands)


def propose(context: Context, home: WorkspaceRepository, request: BumpRequest) -> tuple[BumpResult, Proposal]:
    workspace = context.workspace
    pinned = (pin.file for project in workspace.map.projects.values() for pin in project.recipe if pin.file)
    inside = [path for path in pinned if not home.path(path).startswith("../")]
    if has_uncommitted(workspace.root, [MAP_FILE, SERIES_FOLDER, *inside]):
        raise BadInput(
            "the map, a series or a pin has changes that aren't committed, and a proposal starts from HEAD",
            "Commit and push them, or take them back.",
        )
    copy = ScratchCopy(home.repository, workspace.state_dir() / "proposal")
    with workspace.lock():
        try:
            copy.create(home.head)
            inner = _InCopy(
                Workspace(copy.top / home.folder, copy.index), context.events, context.settings, context
            )
            result = _bump_and_share(inner, request)
            changed = _changes(inner, home, copy, result) if result.projects else Proposal(home.head)
        finally:
            copy.remove()
    projects = tuple(replace(one, workdir=None) for one in result.projects)
    result = replace(result, projects=projects, is_proposal=True)
    if not projects and not request.onto:
        return result, replace(changed, up_to_date=result.up_to_date)
    # An upstream that is down for a night must not turn a finished pull request into a draft.
    if not projects or (result.failed and not request.partial):
        return result, Proposal(home.head)
    targets = digest(sorted((one.project, one.base.commit) for one in projects))[:16]
    body = pull_body(result, Command(*(["-C", home.folder] if home.folder else []), "bump"))
    return result, replace(
        changed,
        targets=targets,
        title=pull_title(result),
        body=body,
        is_draft=bool(result.held_up_by),
        projects=tuple(one.project for one in projects),
    )


def _bump_and_share(inner: _InCopy, request: BumpRequest) -> BumpResult:
    """What needs a person goes into `pending/`, so that checking out the branch is enough to go on."""
    with following_pending(inner, is_for_user=False) as newly_shared:
        result = take_step(inner, replace(request, share=True))
        # A person has to run the tests only if they failed here.
        left = replace(listed_bump(inner.workspace), test=bool(result.failing_tests))
        save_bump(inner.workspace, left)
        newly_shared += [member.project for member in left.members]
    return result


def _export(context: Context, top: Path, names: Sequence[str]) -> None:
    """A build reads a project's `export` folder, so that moves in the same commit."""
    workspace = context.workspace
    for project, series in (context.series(name, workspace.default_version(name)) for name in names):
        out = configured_out(workspace.root, project, series.version)
        if not (out and project.export):
            continue
        if project.export.format == Format.BRANCH or not out.is_relative_to(top):
            context.events.warn(f"the export of {project.name} isn't in this repository, so it is left out")
            continue
        everything = Selection(families=workspace.map.families)
        request = ExportRequest(project.name, series.version, everything, None, None, None, False, False)
        (export,) = export_all(context, request, [(project, series)]).exports
        if export.foreign:
            raise ActionNeeded(
                f"{export.path.relative_to(top).as_posix()} holds {', '.join(export.foreign)}, which patchq "
                "didn't write, so the build would apply a mix of two versions",
                "Nothing was proposed. Run `$COMMAND`, do as it advises, and commit.",
                Command("export", project.name),
            )


def _changes(inner: _InCopy, home: WorkspaceRepository, copy: ScratchCopy, result: BumpResult) -> Proposal:
    """Exports what was bumped, and reads back how the copy now differs from the last commit."""
    workspace, before = inner.workspace, inner.real.workspace
    written = {one.project for one in result.projects if one.written}
    projects = workspace.map.projects.values()
    moved = [one for one in projects if one.name in written or one.export != before.project(one.name).export]
    _export(inner, copy.top, [one.name for one in moved if workspace.versions(one.name)])

    # A rule such as `*.patch` in .gitignore must not keep the patches out of the pull request.
    folders = [SERIES_FOLDER, PENDING_FOLDER]
    for project in moved:
        if project.export and (version := workspace.default_version(project.name)):
            folders.append(project.export.folder_of(project.name).replace("{version}", version))
    for folder in release_folders(workspace):
        folders.append(folder.of(workspace.default_version(folder.members[0].name) or ""))
    inside = [path for path in map(home.path, folders) if not path.startswith(("../", "/"))]
    wanted = [path for path in inside if not copy.leaves_out(path)]
    tree = copy.write_tree([*wanted, *(f"{path}.{MANIFEST}" for path in wanted)])

    def read(session: Session) -> Proposal:
        store, scope = session.store, BumpScope(before, home)
        store.borrow(home.repository.common_dir)
        files, gitlinks = {}, {}
        for path, _, new in changes(store, store.commit(home.head).tree, tree):
            if new and new.mode == GITLINK:
                if scope.allows_gitlink(path, new.id):
                    gitlinks[path] = new.id
            elif scope.allows(path, data := store.read(new.id) if new else None):
                files[path] = data
        return Proposal(home.head, files=files, gitlinks=gitlinks)

    return inner.run(read)

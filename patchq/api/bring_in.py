"""The commands that add patches to a series."""

from typing import Annotated

import patchq
from patchq.api.base import Commands
from patchq.api.options import (
    AnyPath,
    Arch,
    DryRun,
    Names,
    Offline,
    Option,
    Os,
    ProjectName,
    PythonOnly,
    RunStages,
    Several,
    Stage,
    Submodule,
    Version,
    command,
    selection,
    several,
)
from patchq.model.commands import Command
from patchq.model.errors import BadInput, os_errors


class BringInCommands(Commands):
    @command
    def import_(
        self,
        project: ProjectName,
        *paths: Annotated[
            Several, Option("Patch files, folders, an mbox or a quilt series.", value="[PATH]...")
        ],
        range: Annotated[
            str | None, Option("A branch's commits; A...B starts at the merge base.", value="A..B")
        ] = None,
        first_parent: Annotated[bool, Option("Make one patch of each merge.")] = False,
        from_: Annotated[AnyPath | None, Option("The fork that has the range.", value="URL")] = None,
        base: Annotated[str | None, Option("What the patches apply to.", value="REF")] = None,
        version: Version = None,
        arch: Arch = None,
        os: Os = None,
        stage: Stage = "base",
        submodule: Submodule = "",
        strip: Annotated[
            int | None, Option("Folders to cut from paths. Default: the tree decides.", value="N", alias="-p")
        ] = None,
        fuzz: Annotated[int, Option("Context lines that may differ, as in GNU patch.", value="N")] = 0,
        lenient: Annotated[
            bool, Option("Leave out binary and submodule stubs, as dpkg-source does.")
        ] = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.Done":
        """Add patches to a series, which is made if it is new."""
        files = several(*paths)
        if range is not None and files:
            raise BadInput("import takes patch files or --range, not both", "Run it once for each.")
        if range is None:
            hint = "Name patch files or a folder, or pass --range A..B."
            if from_:
                raise BadInput("--from needs --range", hint)
            if first_parent:
                raise BadInput("--first-parent needs --range", hint)
            if not files:
                raise BadInput("import was given no patches", hint)
        if range is not None and (strip is not None or fuzz or lenient):
            raise BadInput("-p, --fuzz and --lenient are for patch files", "Leave them out with --range.")
        if min(strip or 0, fuzz) < 0:
            raise BadInput("-p and --fuzz can't be negative", "Give 0 or more.")
        from patchq.series.target import Keys

        with self._context(offline, run_stages) as context:
            chosen = selection(context, arch, os)
            keys = Keys(chosen.arch, chosen.os, stage, submodule)
            if range is None:
                from patchq.commands.importing.files import import_patches
                from patchq.patch.importing.fitting import Options

                inputs = [*map(self._input, files)]
                options = Options(strip, fuzz, lenient=lenient)
                return import_patches(context, project, inputs, base, version, keys, options)
            from patchq.commands.importing.branch import CommitRange, import_range

            if from_ and (clone := self._input(from_)).is_dir():
                from_ = clone.resolve()
            commits = CommitRange.parse(range, str(from_) if from_ else None, first_parent=first_parent)
            return import_range(context, project, commits, base, version, keys)

    @command
    def migrate(
        self,
        folder: Annotated[AnyPath, Option("The checkout's top folder.", value="DIR")],
        *,
        dry_run: DryRun = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.Migration":
        """Import every queue of a rocm_sdk_builder or TheRock checkout.

        If there is no workspace yet, this starts one.
        """
        from patchq.commands.migrate.migrate import find_queues, migrate
        from patchq.context import Context
        from patchq.workspace.layout import MAP_FILE
        from patchq.workspace.workspace import Workspace

        with os_errors():
            here = self.folder.resolve()
            Workspace(here).recover()  # a killed run may have left half a workspace
            is_new = not any((above / MAP_FILE).is_file() for above in (here, *here.parents))
            workspace = Workspace(here) if is_new else Workspace.find(here)
            queues = find_queues(self._input(folder), workspace.root, self.events)
            if is_new and not dry_run:
                workspace = Workspace.create(here)
                self.events.note(f"Started a workspace in {here}.")
            settings = self._settings(offline, run_stages)
            return migrate(Context(workspace, self.events, settings), queues, dry_run=dry_run)

    @command
    def pick(
        self,
        project: ProjectName,
        *commits: Annotated[
            Several,
            Option(
                "Commits, ranges A..B, or PRs by number or URL.", value="COMMIT-OR-PR...", at_least_one=True
            ),
        ],
        exclude: Annotated[Several, Option("Leave out a file, a folder or a glob.", value="PATH")] = None,
        version: Version = None,
        arch: Arch = None,
        os: Os = None,
        stage: Stage = "base",
        submodule: Submodule = "",
        name: Annotated[str | None, Option("The new patch's name.", value="NAME")] = None,
        with_deps: Annotated[bool, Option("Also pick the commits that make it apply.")] = False,
        dry_run: DryRun = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.RebaseResult":
        """Backport upstream commits or pull requests.

        A conflict raises no error: see `stopped` in the result.
        """
        if not (wanted := several(*commits)):
            raise BadInput("pick was given no commit", "Name a commit, a range or a pull request.")
        from patchq.commands.pick.pick import PickRequest, pick
        from patchq.series.target import Keys

        with self._context(offline, run_stages) as context:
            chosen = selection(context, arch, os)
            keys = Keys(chosen.arch, chosen.os, stage, submodule)
            request = PickRequest(wanted, keys, name, several(exclude), with_deps, dry_run)
            return pick(context, project, version, request)

    @command
    def copy(
        self,
        project: ProjectName,
        patch: Annotated[
            str | int | None,
            Option(
                "A patch's name, the start of one, or its position.", value="[PATCH]", completes=Names.PATCHES
            ),
        ] = None,
        *more: Annotated[
            Several, Option("More patches of that version.", value="[PATCH...]", completes=Names.PATCHES)
        ],
        to: Annotated[
            str | None, Option("The version to add it to.", value="V", completes=Names.VERSIONS)
        ] = None,
        from_: Annotated[
            str | None,
            Option("The version that has it.", value="V", completes=Names.VERSIONS, alias="--version"),
        ] = None,
        version: Annotated[str | None, PythonOnly("Another name for `from_`.")] = None,
        replace: Annotated[bool, Option("Replace that version's copy of the patch.")] = False,
        fixes: Annotated[
            bool, Option("Carry every later fix forward to every version; name no patch.")
        ] = False,
        dry_run: DryRun = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.RebaseResult":
        """Port patches to another version, or every later fix to all.

        A conflict raises no error: see `stopped` in the result.
        """
        from patchq.commands.copy import copy_fixes, copy_patches

        names = several(patch, *more)
        if fixes and (names or to is not None or from_ or version):
            raise BadInput(
                "--fixes finds the patches and the versions itself",
                "Run `$COMMAND`, or leave out --fixes.",
                Command("copy", project, "--fixes"),
            )
        if not (fixes or (names and to)):
            raise BadInput(
                "copy needs a patch, and the version to add it to",
                "Run `$COMMAND`.",
                Command("copy", project, *(names or ["PATCH"]), "--to", to or "VERSION"),
            )
        with self._context(offline, run_stages) as context:
            if to is None:
                return copy_fixes(context, project, dry_run=dry_run)
            return copy_patches(
                context,
                project,
                names,
                from_ or version,
                to,
                replacing=replace,
                dry_run=dry_run,
            )

"""Commands that bring patches into a series."""

from typing import TYPE_CHECKING

from patchq.api.arguments import AnyPath, Several, selection, several
from patchq.api.commands import Commands
from patchq.model.errors import BadInput

if TYPE_CHECKING:
    from patchq.model.results import Done, RebaseResult


class BringInCommands(Commands):
    def import_(
        self,
        project: str,
        *paths: Several,
        range: str | None = None,
        first_parent: bool = False,
        from_: AnyPath | None = None,
        base: str | None = None,
        version: str | None = None,
        arch: Several = None,
        os: Several = None,
        stage: str = "base",
        submodule: str = "",
        strip: int | None = None,
        fuzz: int = 0,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "Done":
        """Adds patch files, or a branch's commits, to a series, which is made if it is new."""
        files = several(*paths)
        if range is not None and files:
            raise BadInput("import takes patch files or --range, not both", "Run it once for each.")
        if range is None and (from_ or first_parent or not files):
            flag = "--from" if from_ else "--first-parent" * first_parent
            fault = f"{flag} needs --range" if flag else "import was given no patches"
            raise BadInput(fault, "Name patch files or a folder, or pass --range A..B.")
        if range is not None and (strip is not None or fuzz):
            raise BadInput("-p and --fuzz are for patch files", "Leave them out with --range.")
        if min(strip or 0, fuzz) < 0:
            raise BadInput("-p and --fuzz can't be negative", "Give 0 or more.")
        from patchq.commands.importing.target import Keys

        with self._context(offline, run_stages) as context:
            chosen = selection(context, arch, os)
            keys = Keys(chosen.arch, chosen.os, stage, submodule)
            if range is None:
                from patchq.commands.importing.files import import_patches
                from patchq.patch.importing.fitting import Options

                inputs = [*map(self._input, files)]
                return import_patches(context, project, inputs, base, version, keys, Options(strip, fuzz))
            from patchq.commands.importing.branch import CommitRange, import_range

            if from_ and (clone := self._input(from_)).is_dir():
                from_ = clone.resolve()
            commits = CommitRange.parse(range, str(from_) if from_ else None, first_parent=first_parent)
            return import_range(context, project, commits, base, version, keys)

    def pick(
        self,
        project: str,
        *commits: Several,
        exclude: Several = None,
        version: str | None = None,
        arch: Several = None,
        os: Several = None,
        stage: str = "base",
        submodule: str = "",
        name: str | None = None,
        with_deps: bool = False,
        dry_run: bool = False,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "RebaseResult":
        """Backports upstream commits, ranges or pull requests, as one change."""
        if not (wanted := several(*commits)):
            raise BadInput("pick was given no commit", "Name a commit, a range or a pull request.")
        from patchq.commands.importing.target import Keys
        from patchq.commands.pick.pick import PickRequest, pick

        with self._context(offline, run_stages) as context:
            chosen = selection(context, arch, os)
            keys = Keys(chosen.arch, chosen.os, stage, submodule)
            request = PickRequest(wanted, keys, name, several(exclude), with_deps, dry_run)
            return pick(context, project, version, request)

    def copy(
        self,
        project: str,
        patch: str | int,
        *,
        to: str,
        from_: str | None = None,
        version: str | None = None,
        replace: bool = False,
        dry_run: bool = False,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "RebaseResult":
        """Ports one patch to another version. `version` is another name for `from_`."""
        from patchq.commands.copy import copy_patch

        with self._context(offline, run_stages) as context:
            return copy_patch(
                context, project, str(patch), from_ or version, to, replacing=replace, dry_run=dry_run
            )

    def restack(
        self,
        project: str,
        *,
        version: str | None = None,
        dry_run: bool = False,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "RebaseResult":
        """Merges each patch that was made without some of those below it onto them."""
        from patchq.commands.restack import restack_series

        with self._context(offline, run_stages) as context:
            return restack_series(context, project, version, dry_run=dry_run)

"""The commands that edit a series, in a git checkout or directly."""

from dataclasses import replace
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
    PatchName,
    PatchNames,
    ProjectName,
    RunStages,
    Several,
    Version,
    as_path,
    command,
    patch_names,
    selection,
    several,
)
from patchq.model.errors import BadInput, os_errors


class EditCommands(Commands):
    @command
    def checkout(
        self,
        project: ProjectName,
        folder: Annotated[AnyPath, Option("A new folder, or an earlier checkout.", value="DIR")],
        *,
        version: Version = None,
        arch: Arch = None,
        os: Os = None,
        needed_submodules: Annotated[
            bool, Option("Take only submodules that patches or stages need.")
        ] = False,
        pending: Annotated[
            bool, Option("Show the stopped patch, with its conflicts in git's index.")
        ] = False,
        force: Annotated[bool, Option("Move unsaved commits to a branch, and refresh.")] = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.CheckedOut":
        """Make a git checkout with one commit per patch."""
        if pending and (version or arch or os or force):
            raise BadInput(
                "--pending shows the stopped patch on the stack that it stopped on",
                "Leave out --version, --arch, --os and --force.",
            )
        from patchq.commands.checkout import checkout, checkout_pending

        with self._context(offline, run_stages) as context:
            if pending:
                return checkout_pending(
                    context, project, as_path(folder), all_submodules=not needed_submodules
                )
            place, chosen = as_path(folder), selection(context, arch, os)
            return checkout(
                context, project, place, version, chosen, all_submodules=not needed_submodules, force=force
            )

    @command
    def save(
        self,
        folder: Annotated[AnyPath, Option("The checkout; this folder by default.", value="[DIR]")] = ".",
        *,
        alternatives: Annotated[bool, Option("Let a patch edit the same lines as another arch's.")] = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.Saved":
        """Write a checkout's commits back to its series."""
        from patchq.commands.save.save import save, workspace_of

        with os_errors():
            place = self._input(folder)
            owner = replace(self, folder=workspace_of(place, self.folder).root)
        with owner._context(offline, run_stages) as context:
            return save(context, place, alternatives=alternatives)

    @command
    def enable(
        self,
        arch: Annotated[str, Option("The new GPU target, as gfx1153 or sm_120.", value="ARCH")],
        *projects: Annotated[
            Several, Option("Projects; all by default.", value="[PROJECT...]", completes=Names.PROJECTS)
        ],
        like: Annotated[str | None, Option("A target that the code has already.", value="SIBLING")] = None,
        version: Version = None,
        rule_out: Annotated[Several, Option("A place that needs no edit, ever.", value="PATH[:LINE]")] = None,
        dry_run: DryRun = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.EnableResult":
        """Add a GPU target wherever its sibling is named."""
        from patchq.commands.enable import enable

        with self._context(offline, run_stages) as context:
            return enable(
                context, arch, like, several(*projects), version, several(rule_out), dry_run=dry_run
            )

    @command
    def set(
        self,
        project: ProjectName,
        *patches: PatchNames,
        version: Version = None,
        arch: Arch = None,
        os: Os = None,
        stage: Annotated[str | None, Option("The generator that it comes after.", value="S")] = None,
        pr: Annotated[str | None, Option("Its upstream pull request.", value="URL")] = None,
        commit: Annotated[str | None, Option("The upstream commit that it stands for.", value="ID")] = None,
        local_only: Annotated[str | None, Option("Why it won't go upstream.", value="REASON")] = None,
        release_only: Annotated[str | None, Option("Why it stays with this version.", value="REASON")] = None,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.KeysSet":
        """Set a patch's keys. An empty value removes a key.

        None leaves a key as it is.
        """
        from patchq.commands.set_keys import NewKeys, set_keys

        keys = NewKeys(_names(arch, "arch"), _names(os, "OS"), stage, pr, commit, local_only, release_only)
        with self._context(offline, run_stages) as context:
            return set_keys(context, project, patch_names("set", *patches), version, keys)

    @command
    def drop(
        self,
        project: ProjectName,
        *patches: PatchNames,
        version: Version = None,
        reason: Annotated[str | None, Option("Why, for the record.", value="TEXT")] = None,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.Dropped":
        """Take patches out of a series, on record."""
        from patchq.commands.drop import drop

        with self._context(offline, run_stages) as context:
            return drop(context, project, patch_names("drop", *patches), version, reason)

    @command
    def move(
        self,
        project: ProjectName,
        patch: PatchName,
        *,
        before: Annotated[
            str | int | None, Option("Put it before this one.", value="PATCH", completes=Names.PATCHES)
        ] = None,
        after: Annotated[
            str | int | None, Option("Put it after this one.", value="PATCH", completes=Names.PATCHES)
        ] = None,
        to: Annotated[int | None, Option("Put it at this place, from 1.", value="N")] = None,
        version: Version = None,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.Moved":
        """Change a patch's place in its series."""
        from patchq.commands.move import move

        before, after = (None if anchor is None else str(anchor) for anchor in (before, after))
        with self._context(offline, run_stages) as context:
            return move(context, project, str(patch), version, before=before, after=after, position=to)

    @command
    def rename(
        self,
        project: ProjectName,
        patch: PatchName,
        name: Annotated[str, Option("The new name.", value="NAME")],
        *,
        version: Version = None,
        offline: Offline = False,
    ) -> "patchq.Renamed":
        """Give a patch another name."""
        from patchq.commands.rename import rename

        with self._context(offline) as context:
            return rename(context, project, str(patch), name, version)

    @command
    def blame(
        self,
        project: ProjectName,
        path: Annotated[str, Option("A file of the patched tree, or one line of it.", value="PATH[:LINE]")],
        *,
        version: Version = None,
        arch: Arch = None,
        os: Os = None,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.Blame":
        """Show which patch wrote each patched line of a file."""
        from patchq.commands.blame import blame

        with self._context(offline, run_stages) as context:
            return blame(context, project, path, version, selection(context, arch, os))

    @command
    def restack(
        self,
        project: ProjectName,
        *,
        version: Version = None,
        dry_run: DryRun = False,
        offline: Offline = False,
        run_stages: RunStages = False,
    ) -> "patchq.RebaseResult":
        """Merge patches that two people added side by side."""
        from patchq.commands.restack import restack_series

        with self._context(offline, run_stages) as context:
            return restack_series(context, project, version, dry_run=dry_run)


def _names(given: Several, what: str) -> tuple[str, ...] | None:
    from patchq.model.selection import split_names

    if given is None:
        return None
    names = several(given)
    return () if names == ("all",) else split_names(names, what)

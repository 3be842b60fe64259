"""Commands that change patches in place, and the one that takes a change back."""

from typing import TYPE_CHECKING

from patchq.api.arguments import Several, patch_names, several
from patchq.api.commands import Commands

if TYPE_CHECKING:
    from patchq.model.results import Done


class EditCommands(Commands):
    def set(
        self,
        project: str,
        *patches: Several,
        version: str | None = None,
        arch: Several = None,
        os: Several = None,
        stage: str | None = None,
        pr: str | None = None,
        commit: str | None = None,
        local_only: str | None = None,
        release_only: str | None = None,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "Done":
        """Sets the keys of patches. None leaves a key as it is, and an empty value removes it."""
        from patchq.commands.editing import NewKeys, set_keys

        keys = NewKeys(_names(arch, "arch"), _names(os, "OS"), stage, pr, commit, local_only, release_only)
        with self._context(offline, run_stages) as context:
            return set_keys(context, project, patch_names("set", *patches), version, keys)

    def drop(
        self,
        project: str,
        *patches: Several,
        version: str | None = None,
        reason: str | None = None,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "Done":
        """Takes patches out of a series, on record."""
        from patchq.commands.editing import drop

        with self._context(offline, run_stages) as context:
            return drop(context, project, patch_names("drop", *patches), version, reason)

    def move(
        self,
        project: str,
        patch: str | int,
        *,
        before: str | int | None = None,
        after: str | int | None = None,
        to: int | None = None,
        version: str | None = None,
        offline: bool = False,
        run_stages: bool = False,
    ) -> "Done":
        """Changes a patch's place in its series."""
        from patchq.commands.editing import move

        before, after = (None if anchor is None else str(anchor) for anchor in (before, after))
        with self._context(offline, run_stages) as context:
            return move(context, project, str(patch), version, before=before, after=after, position=to)

    def undo(self) -> "Done":
        """Takes back the last change to the workspace."""
        from patchq.commands.undo import undo

        with self._context() as context:
            return undo(context.workspace)


def _names(given: Several, what: str) -> tuple[str, ...] | None:
    from patchq.model.selection import split_names

    names = several(given)
    return None if given is None else () if names == ("all",) else split_names(names, what)

"""A replay that may have to wait for a person: a rebase, a pick or a copy."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from patchq.model.mail import Message, PatchText
from patchq.model.rebasing import Action
from patchq.model.series import Base, PatchEntry

if TYPE_CHECKING:
    from patchq.series.stack import Patch


@dataclass(frozen=True)
class Picked:
    """The upstream change from `start` to `end`, to be added to a series."""

    entry: PatchEntry
    message: Message
    start: str
    end: str
    moved: bool  # the commits are in the project's `moved_to` repository
    exclude: tuple[str, ...] = ()

    @property
    def outline(self) -> "Patch":
        """The patch without its diff, which tells a stack what stages and submodules to get ready."""
        from patchq.series.stack import Patch

        return Patch(self.entry, PatchText(self.message, b""))


@dataclass(frozen=True)
class Copied:
    """A patch of another version, to be added to a series."""

    version: str
    name: str
    replaces: str | None = None  # the series' own patch, whose place it takes


@dataclass(frozen=True)
class Job:
    project: str
    from_version: str
    version: str
    onto: Base
    picked: tuple[Picked, ...] = ()
    copied: Copied | None = None
    overwrites: str = ""  # the fingerprint of the other version that --force agreed to replace
    restacks: bool = False  # a patch that doesn't apply is merged from the tree that it was made on

    @property
    def action(self) -> Action:
        return Action.PICK if self.picked else Action.COPY if self.copied else Action.REBASE

    def __str__(self) -> str:
        if self.picked:
            more = f" and {len(self.picked) - 1} more" * (len(self.picked) > 1)
            return f"pick {self.picked[-1].entry.name}{more} into {self.project}@{self.version}"
        if self.copied:
            return f"copy {self.copied.name} to {self.project}@{self.version}"
        if self.restacks:
            return f"restack {self.project}@{self.version}"
        return f"rebase {self.project}@{self.from_version} onto {self.onto.ref}"

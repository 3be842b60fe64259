"""A replay that may have to wait for a person: a rebase, a pick or a copy."""

from dataclasses import dataclass

from patchq.model.mail import Message
from patchq.model.rebasing import Action
from patchq.model.series import Base, PatchEntry


@dataclass(frozen=True)
class Picked:
    """The upstream change from `start` to `end`, to be added to a series."""

    entry: PatchEntry
    message: Message
    start: str
    end: str
    moved: bool  # the commits are in the project's `moved_to` repository
    exclude: tuple[str, ...] = ()


@dataclass(frozen=True)
class Copied:
    """A patch of another version, to be added to a series."""

    version: str
    name: str


@dataclass(frozen=True)
class Job:
    project: str
    from_version: str
    version: str
    onto: Base
    picked: Picked | None = None
    copied: Copied | None = None
    overwrites: str = ""  # the fingerprint of the other version that --force agreed to replace

    @property
    def action(self) -> Action:
        return Action.PICK if self.picked else Action.COPY if self.copied else Action.REBASE

    def __str__(self) -> str:
        if self.picked:
            return f"pick {self.picked.entry.name} into {self.project}@{self.version}"
        if self.copied:
            return f"copy {self.copied.name} to {self.project}@{self.version}"
        return f"rebase {self.project}@{self.from_version} onto {self.onto.ref}"

"""What a job does in one project. A task is plain data, and is saved while the job is pending."""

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
        """The patch without its diff. It tells a stack which stages and submodules to prepare."""
        from patchq.series.stack import Patch

        return Patch(self.entry, PatchText(self.message, b""))


@dataclass(frozen=True)
class Copied:
    """A patch of another version, to be added to a series. A task's are all from one version."""

    version: str
    name: str
    replaces: str | None = None  # the series' own patch, whose place it takes


@dataclass(frozen=True)
class Task:
    """Replay the series `from_version` on the base `onto`, and write the result as `version`."""

    project: str
    from_version: str
    version: str
    onto: Base
    picked: tuple[Picked, ...] = ()
    copied: tuple[Copied, ...] = ()
    overwrites: str = ""  # the fingerprint of the existing version that --force may replace
    restacks: bool = False  # a patch that doesn't apply is merged from the tree that it was made on

    @property
    def action(self) -> Action:
        if self.picked:
            return Action.PICK
        return Action.COPY if self.copied else Action.REBASE

    @property
    def writes_new_version(self) -> bool:
        return self.version != self.from_version

    def __str__(self) -> str:
        if self.picked:
            more = f" and {len(self.picked) - 1} more" if len(self.picked) > 1 else ""
            return f"pick {self.picked[-1].entry.name}{more} into {self.project}@{self.version}"
        if self.copied:
            more = f" and {len(self.copied) - 1} more" if len(self.copied) > 1 else ""
            return f"copy {self.copied[0].name}{more} to {self.project}@{self.version}"
        if self.restacks:
            return f"restack {self.project}@{self.version}"
        return f"rebase {self.project}@{self.from_version} onto {self.onto.ref}"

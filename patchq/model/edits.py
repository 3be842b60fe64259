"""The results of `drop`, `move`, `rename`, `set`, `checkout`, `save` and `undo`."""

from dataclasses import dataclass
from pathlib import Path

from patchq.model.results import Done


@dataclass(frozen=True, kw_only=True)
class Edited(Done):
    project: str
    version: str
    rewritten: tuple[str, ...] = ()  # the patches whose files changed, if only in their context


@dataclass(frozen=True, kw_only=True)
class Dropped(Edited):
    dropped: tuple[str, ...]
    reason: str


@dataclass(frozen=True, kw_only=True)
class Moved(Edited):
    patch: str
    old_position: int  # from 1
    new_position: int


@dataclass(frozen=True, kw_only=True)
class Renamed(Edited):
    patch: str  # its new name
    old_name: str


@dataclass(frozen=True)
class KeyChange:
    """One key of one patch. A key that isn't set is None, or an empty tuple for `arch` and `os`."""

    patch: str
    key: str  # named as the keyword of `set`
    old: str | tuple[str, ...] | None
    new: str | tuple[str, ...] | None


@dataclass(frozen=True, kw_only=True)
class KeysSet(Edited):
    patches: tuple[str, ...]  # those that were named, even if they had these values already
    changes: tuple[KeyChange, ...]


@dataclass(frozen=True)
class KeptBranch:
    """A branch on which a checkout keeps commits that the series doesn't have."""

    repository: Path
    branch: str


@dataclass(frozen=True, kw_only=True)
class CheckedOut(Done):
    project: str
    version: str
    folder: Path
    patches: tuple[str, ...] = ()  # those that are commits in the checkout
    kept_branches: tuple[KeptBranch, ...] = ()
    stopped_at: str | None = None  # in a pending checkout, the patch that is in git's index
    conflicts: tuple[Path, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Saved(Edited):
    written: bool = False
    added: tuple[str, ...] = ()
    dropped: tuple[str, ...] = ()
    reordered: bool = False


@dataclass(frozen=True, kw_only=True)
class Undone(Done):
    change: str  # what was taken back, such as "save lib@v1"
    restored: tuple[str, ...] = ()  # files, from the workspace's top
    removed: tuple[str, ...] = ()
    set_aside: Path | None = None  # holds a copy of those files from before the undo
    undropped: tuple[str, ...] = ()  # patches whose drop in a pending rebase was taken back

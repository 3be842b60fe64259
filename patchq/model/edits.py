"""The results of `drop`, `move` and `set`."""

from dataclasses import dataclass

from patchq.model.results import Done


@dataclass(frozen=True, kw_only=True)
class Edited(Done):
    project: str
    version: str
    rewritten: tuple[str, ...] = ()  # the patches whose files had to change, because their context did


@dataclass(frozen=True, kw_only=True)
class Dropped(Edited):
    dropped: tuple[str, ...]
    reason: str


@dataclass(frozen=True, kw_only=True)
class Moved(Edited):
    patch: str
    old_position: int  # from 1
    new_position: int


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

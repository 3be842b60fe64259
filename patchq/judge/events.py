"""What can happen to a hunk upstream, and what each event means for its verdict."""

from enum import Enum
from typing import NamedTuple

from patchq.judge.history import Step


class Happening(Enum):
    """Each value is the event's name in `patchq show`."""

    # It arrives.
    LANDED = "landed"  # a commit made the very same edit
    SWEPT_AWAY = "swept-away"  # the lines that it removes went as part of a larger change
    ADAPTED = "adapted"  # a commit made the same edit, or the same change of words, amid other lines
    RESTORED = "restored"  # it had been changed, and reads as in the patch again
    MOVED = "moved"  # the code went to another place or file

    # Upstream develops it further.
    EDITED = "edited"  # new code took its place, or was added to it
    DISPLACED = "displaced"  # its lines went to another function, without the code around them
    ENCLOSED = "enclosed"  # during other work, a new condition came to hold it and the code around it
    REMOVED_WITH_CODE = "removed-with-code"  # the code around it went too

    # Setbacks: it doesn't stand, and nothing shows that it was developed further.
    REVERTED = "reverted"  # the old code is back, by a commit that says so or does nothing else
    REVERTED_IN_PASSING = "reverted-in-passing"  # the old code came back during other work
    OLD_CODE_BACK = "old-code-back"  # the lines that it removes are back, beside its own or nearby
    ERASED = "erased"  # it was deleted, and the code around it stands
    ALTERED = "altered"  # it was changed in a way that may undo it
    GUARDED = "guarded"  # a new condition or block holds it, and not the code around it
    SWITCHED_OFF = "switched-off"  # it is in a comment or a string, or can't be reached
    TARGET_GONE = "target-gone"  # a GPU target that it adds was taken out
    NOT_FOLLOWED = "not-followed"  # it has changed, and the patch is too large to find out how
    UNREADABLE = "unreadable"  # the clone lacks that version of the file

    @property
    def is_landing(self) -> bool:
        return self in (Happening.LANDED, Happening.SWEPT_AWAY, Happening.ADAPTED)

    @property
    def is_development(self) -> bool:
        return self in (
            Happening.EDITED,
            Happening.DISPLACED,
            Happening.ENCLOSED,
            Happening.REMOVED_WITH_CODE,
        )

    @property
    def is_setback(self) -> bool:
        """Whatever isn't known to be harmless is a setback."""
        return not (self.is_landing or self.is_development or self in (Happening.RESTORED, Happening.MOVED))

    @property
    def is_revert(self) -> bool:
        return self in (Happening.REVERTED, Happening.REVERTED_IN_PASSING)


class Switch(NamedTuple):
    """Something beside a hunk's lines that decides whether they are in effect."""

    happening: Happening
    share: float  # of the hunk
    detail: str  # what it is


class Event(NamedTuple):
    happening: Happening
    step: Step
    share: float = 1.0  # how much of the hunk it concerns
    detail: str = ""  # the code or name that a person should look at
    is_other_work: bool = False  # the commit did more than this to the code
    edits: frozenset[tuple[bytes, bytes]] = frozenset()  # the text that it removed and added there

    @property
    def is_meant(self) -> bool:
        """Says whether the commit set out to undo this. Nobody switches code off by the way."""
        return self.happening is Happening.SWITCHED_OFF or not self.is_other_work

    @property
    def always_counts(self) -> bool:
        """Says whether a person is asked even when this concerns a small part of the patch."""
        if self.happening is Happening.SWITCHED_OFF:
            return not self.is_other_work
        return self.happening in (Happening.TARGET_GONE, Happening.NOT_FOLLOWED, Happening.UNREADABLE)

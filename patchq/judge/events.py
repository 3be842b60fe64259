"""What can happen to a hunk upstream."""

from enum import Enum
from typing import NamedTuple

from patchq.judge.history import Step


class Happening(Enum):
    LANDED = "landed"  # a commit made the very same edit
    SWEPT_AWAY = "swept-away"  # the lines that it removes went as part of a larger change
    ADAPTED = "adapted"  # a commit made the same edit, or the same change of words, amid other lines
    RESTORED = "restored"  # it had been changed, and reads as in the patch again
    MOVED = "moved"  # the code around it went to another place or file
    EDITED = "edited"
    SUPERSEDED = "superseded"  # it raised part of a version number, which a higher version has reset
    ERASED = "erased"  # what it added is gone, and nothing plainly took its place
    DISPLACED = "displaced"  # its place is unpatched again, and its lines are elsewhere in the file
    REVERTED = "reverted"  # by a commit that says so, or that does nothing else to the file
    REVERTED_IN_PASSING = "reverted-in-passing"  # the old lines came back amid other work on the file
    REVERTED_BY_REWRITE = "reverted-by-rewrite"  # they came back in a rewrite of their neighbours
    UNREADABLE = "unreadable"  # the clone lacks that version of the file

    @property
    def is_landing(self) -> bool:
        return self in (Happening.LANDED, Happening.SWEPT_AWAY, Happening.ADAPTED)

    @property
    def is_revert(self) -> bool:
        return self in (Happening.REVERTED, Happening.REVERTED_IN_PASSING, Happening.REVERTED_BY_REWRITE)


class Event(NamedTuple):
    happening: Happening
    step: Step


class Timeline(tuple[Event, ...]):
    """The events that lead to one version of a file, oldest first."""

    def then(self, happening: Happening, step: Step) -> "Timeline":
        return Timeline((*self, Event(happening, step)))

    @property
    def since_landing(self) -> tuple[Event, ...]:
        """Gives the last landing and what came after it, which is all that a verdict rests on."""
        landings = [at for at, event in enumerate(self) if event.happening.is_landing]
        return self[landings[-1] :] if landings else ()

    @property
    def landing(self) -> Step | None:
        return next((event.step for event in self.since_landing), None)

    @property
    def revert(self) -> Event | None:
        return next((event for event in self.since_landing if event.happening.is_revert), None)

    def has(self, *happenings: Happening) -> bool:
        return any(event.happening in happenings for event in self.since_landing)

    def leaves(self, happening: Happening) -> bool:
        """Says whether this happened since the hunk last stood as the patch has it."""
        for event in reversed(self.since_landing):
            if event.happening in (happening, Happening.RESTORED):
                return event.happening is happening
        return False

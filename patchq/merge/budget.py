"""Bounds the search for one patch's suggestions. It counts steps and not seconds, so that results repeat.

A step is about the work of looking at one token or one line.
"""

from patchq.merge.markers import Marked, Region

MOST_STEPS = 300_000  # about a second

_BYTES_IN_A_TOKEN = 4
_BYTES_SCANNED_IN_A_STEP = 100  # by a regular expression, or by a diff of mostly equal texts
_STEPS_FOR_A_REGION = 300


class OutOfSteps(Exception):
    pass


class Budget:
    def __init__(self) -> None:
        self._left = MOST_STEPS

    def has(self, steps: int) -> bool:
        return steps <= self._left

    def spend(self, steps: int) -> None:
        """Call it before the work. What is too much is refused whole, so that smaller work can follow."""
        if steps > self._left:
            raise OutOfSteps
        self._left -= steps


def steps_to_scan(size: int) -> int:
    """Gives the steps that a pass over so many bytes takes."""
    return size // _BYTES_SCANNED_IN_A_STEP


def steps_to_resolve(marked: Marked) -> int:
    """Gives the steps that the resolvers and their checks take for one file."""
    steps = 0
    for part in marked:
        if isinstance(part, Region):
            size = len(part.ours) + len(part.base) + len(part.theirs)
            steps += _STEPS_FOR_A_REGION + size // _BYTES_IN_A_TOKEN
        else:
            steps += steps_to_scan(len(part))
    return steps

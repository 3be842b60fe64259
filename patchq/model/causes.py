"""A rebase's conflicts, grouped by the upstream commit behind them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Definition:
    """Where the new base defines a name that upstream put in place of the patched code."""

    name: str
    path: str
    line: int  # from 1
    text: str


@dataclass(frozen=True)
class Cause:
    """An upstream commit, and the conflicts that it explains better than any other commit does."""

    commit: str
    subject: str
    patches: tuple[str, ...]  # in the order of the series
    paths: tuple[str, ...]
    conflicts: int = 1  # the size of the group; each file of each patch counts once
    places: int = 1  # how many hunks conflict in those files because of it
    is_taken_away: bool = False  # the patches were written on top of it, and the new base lacks it
    body: str = ""  # the commit's message after its subject
    change: str = ""  # one typical hunk of the commit in the conflicting code, as a diff
    definitions: tuple[Definition, ...] = ()
    submodule: str = ""  # the commit and the paths belong to this submodule
    url: str | None = None  # the commit's web page

"""What a replay finds out about each patch."""

from dataclasses import dataclass
from enum import StrEnum

from patchq.model.triage import Decision


class Verdict(StrEnum):
    APPLIES = "applies"
    PARTIAL = "partial"
    UPSTREAMED = "upstreamed"
    LIKELY_UPSTREAMED = "likely-upstreamed"
    RELEASE_ONLY = "release-only"  # a person said that it stays with its version
    CONFLICT = "conflict"
    BLOCKED = "blocked"
    CANCELLED = "cancelled"  # a patch and its own later revert

    @property
    def stops(self) -> bool:
        return self in (Verdict.LIKELY_UPSTREAMED, Verdict.CONFLICT, Verdict.BLOCKED)


class Settled(StrEnum):
    """What a person decided in this rebase."""

    RESOLVED = "resolved"
    DROPPED = "dropped"
    KEPT = "kept"


class ConflictKind(StrEnum):
    CONTENT = "content"
    BOTH_ADDED = "both-added"
    DELETED_UPSTREAM = "deleted-upstream"
    DELETED_BY_PATCH = "deleted-by-patch"
    BINARY = "binary"  # also symlinks and submodule pointers: one side must win whole
    PATH_CLASH = "path-clash"  # a file where a folder is needed, or the reverse
    RENAMED_TWICE = "renamed-twice"
    SUBMODULE_GONE = "submodule-gone"


class HunkState(StrEnum):
    NEEDED = "needed"
    LANDED = "landed"
    LANDED_THEN_EDITED = "landed-then-edited"
    REVERTED = "reverted"
    CONFLICT = "conflict"


@dataclass(frozen=True)
class CommitInfo:
    id: str
    subject: str


@dataclass(frozen=True)
class Suggestion:
    id: str  # for `rebase --accept`
    reason: str
    diff: str  # what the patch would then do to upstream's files


@dataclass(frozen=True)
class Location:
    path: str
    lines: tuple[int, int]  # first and last, from 1

    @classmethod
    def of(cls, path: str, start: int, end: int) -> "Location":
        return cls(path, (start + 1, max(end, start + 1)))

    def __str__(self) -> str:
        first, last = self.lines
        return f"{self.path}:{first}" + (f"-{last}" if last > first else "")


@dataclass(frozen=True)
class ConflictPlace:
    """One hunk of a patch that conflicts, or a file that conflicts as a whole."""

    line: int  # as in `HunkEvidence`: from 1, in the file that the patch was written for; 0 for a whole file
    hunk: str = ""  # the patch's own change there, as lines of a diff
    upstream: str = ""  # the code that upstream has there now
    upstream_at: Location | None = None  # where that code is
    new_names: tuple[str, ...] = ()  # the names in that code which the patch's old file doesn't have
    commit: str | None = None  # the upstream commit that explains the most of it
    change: str = ""  # what that commit did there, as lines of a diff
    is_taken_away: bool = False  # the patch was written on top of that commit, and the new base lacks it


@dataclass(frozen=True)
class Conflict:
    path: str
    kind: ConflictKind
    lines: tuple[tuple[int, int], ...] = ()  # first and last line, from 1, in the new upstream's file
    changed_by: tuple[CommitInfo, ...] = ()  # those that changed these lines, newest first
    suggestion: str | None = None  # why all of the file has a resolution on offer, such as "adjacent lines"
    suggestions: tuple[Suggestion, ...] = ()  # each one, also when they cover only a part
    elsewhere: str | None = None  # where upstream has, or may have, the file now
    moved_to: tuple[Location, ...] = ()  # where upstream has the code of some hunks now
    candidates: tuple[Location, ...] = ()  # places that fit a hunk equally well
    landed_as: CommitInfo | None = None  # it added what the patch adds here, in other words
    added_by: CommitInfo | None = None  # for a pick: it adds the file, which the base doesn't have yet
    suggestions_sought: bool = True  # False if the conflict, or a part of it, was too large to search
    ranked: tuple[CommitInfo, ...] = ()  # `changed_by`, with the commit that explains the most first
    places: tuple[ConflictPlace, ...] = ()

    @property
    def likely_landing(self) -> str | None:
        return self.landed_as.id if self.landed_as else None

    @property
    def commits(self) -> tuple[str, ...]:
        return tuple(commit.id for commit in self.changed_by)


@dataclass(frozen=True)
class HunkEvent:
    event: str  # such as landed, moved, edited or reverted
    commit: str


@dataclass(frozen=True)
class HunkEvidence:
    path: str
    line: int  # from 1, in the file that the patch was written for; 0 for a whole-file change
    state: HunkState
    commit: str | None = None  # the commit that landed it, or that backed it out
    text: str = ""  # its `-` and `+` lines
    timeline: tuple[HunkEvent, ...] = ()  # oldest first
    doubts: tuple[str, ...] = ()  # what speaks against its landing


class Sequel(StrEnum):
    REVERTS = "reverts"
    RELANDS = "relands"
    FIXES = "fixes"


@dataclass(frozen=True)
class LaterCommit:
    """An upstream commit that bears on a backported one."""

    id: str
    subject: str
    kind: Sequel

    def __str__(self) -> str:
        verb = {Sequel.REVERTS: "reverted it", Sequel.RELANDS: "landed it again"}.get(self.kind, "fixed it")
        return f'upstream later {verb} in {self.id[:12]} "{self.subject}"'


@dataclass(frozen=True)
class Loss:
    """What a patch changed in one file, and neither its resolved form nor upstream has."""

    path: str
    lines: int  # how many added or removed lines; 0 for a file's mode or name, or a binary file
    arches: tuple[str, ...] = ()  # the GPU targets that those lines added
    text: str = ""  # the first of those lines, each with its `-` or `+`

    def __str__(self) -> str:
        if not self.lines:
            return f"its change to {self.path}"
        lines = "1 line" if self.lines == 1 else f"{self.lines} lines"
        targets = f", with {', '.join(self.arches)}" if self.arches else ""
        return f"{lines} of {self.path}{targets}"


@dataclass(frozen=True)
class Judgement:
    name: str
    subject: str
    verdict: Verdict | None  # None: a staged patch that can't be judged without its generator
    reason: str
    provisional: bool = False
    upstream_commit: str | None = None
    reverted_by: str | None = None
    conflicts: tuple[Conflict, ...] = ()
    hunks: tuple[HunkEvidence, ...] = ()
    difference: str = ""  # for a look-alike: a unified diff from the patch's lines to the commit's
    blocked_by: tuple[str, ...] = ()
    submodule: str = ""
    settled: Settled | None = None
    decision_reason: str | None = None  # in that person's words
    origin: str | None = None
    author: str = ""
    looks_release_only: str | None = None  # why a person may want to leave it behind
    later_commits: tuple[LaterCommit, ...] = ()
    changed_by: tuple[CommitInfo, ...] = ()  # those that developed it further after it landed, oldest first
    lost: tuple[Loss, ...] = ()  # what the resolution of its conflicts leaves out

    @property
    def decision(self) -> Decision | None:
        if self.verdict is Verdict.RELEASE_ONLY:
            return Decision.RELEASE_ONLY
        return {Settled.DROPPED: Decision.DROP, Settled.KEPT: Decision.KEEP, None: None}.get(self.settled)

    @property
    def stops(self) -> bool:
        return (
            self.verdict is not None
            and self.verdict.stops
            and self.settled not in (Settled.RESOLVED, Settled.DROPPED)
        )


@dataclass(frozen=True)
class Resurfaced:
    """A patch that an earlier rebase dropped, and that the new target no longer has."""

    name: str
    upstream_commit: str
    reverted_by: str | None  # None: the target never had the commit
    advice: str

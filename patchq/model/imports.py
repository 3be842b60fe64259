"""The results of `import` and `migrate`."""

from dataclasses import dataclass
from enum import StrEnum

from patchq.model.results import Done


@dataclass(frozen=True)
class FuzzedHunk:
    """A hunk that was placed although some of its context doesn't match."""

    patch: str
    path: str
    hunk: int  # counted from 1 within its file
    line: int  # where it begins in the patched file
    offset: int  # from the line that it names
    fuzz: int
    already_at: int | None = None  # a line at which the file had the hunk's new lines before

    def __str__(self) -> str:
        text = f"hunk {self.hunk} of {self.path} went to line {self.line} with fuzz {self.fuzz}"
        text += f" (offset {self.offset:+})" if self.offset else ""
        if self.already_at:
            text += (
                f"; the base already has its new lines at line {self.already_at}, so they may now be doubled"
            )
        return text


@dataclass(frozen=True)
class Imported(Done):
    fuzzed: tuple[FuzzedHunk, ...] = ()


class QueueState(StrEnum):
    IMPORTED = "imported"
    PLANNED = "planned"  # in a dry run
    PRESENT = "present"  # the workspace had that version already
    FAILED = "failed"


@dataclass(frozen=True)
class MigratedQueue:
    project: str
    state: QueueState
    folder: str
    patches: int = 0
    version: str | None = None
    upstream: str | None = None  # a git URL, or the template of its archives
    base: str | None = None
    out: str | None = None  # where a bare `export` writes
    reason: str | None = None  # why it failed


@dataclass(frozen=True)
class Migration:
    queues: tuple[MigratedQueue, ...]
    dry_run: bool

    @property
    def failed(self) -> tuple[MigratedQueue, ...]:
        return tuple(queue for queue in self.queues if queue.state is QueueState.FAILED)

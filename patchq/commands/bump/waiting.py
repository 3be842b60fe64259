"""The record of a bump that has stopped. What a person decided stays with each project's pending rebase."""

from dataclasses import dataclass

from patchq.context import Context
from patchq.job.job import Job
from patchq.job.pending import Pending, PendingStore
from patchq.job.stops import Workplace
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.workspace import codec
from patchq.workspace.atomic import write_atomically
from patchq.workspace.layout import BUMP_FILE
from patchq.workspace.workspace import Workspace


@dataclass(frozen=True)
class Member:
    """One project of a bump."""

    project: str
    onto: str | None = None
    job: Job | None = None  # None: its target isn't known yet


@dataclass(frozen=True)
class WaitingBump:
    members: tuple[Member, ...] = ()
    test: bool = False

    def has(self, job: Job) -> bool:
        return any(member.job == job for member in self.members)


def pending_of(workspace: Workspace, member: Member) -> Pending | None:
    pending = PendingStore(workspace, member.project).load()
    return pending if pending and pending.job == member.job else None


def is_current(workspace: Workspace, member: Member) -> bool:
    """Says whether a member's job still starts from its project's default version."""
    return bool(member.job and member.job.from_version == workspace.default_version(member.project))


def holds_work(context: Context, member: Member) -> bool:
    pending, store = pending_of(context.workspace, member), PendingStore(context.workspace, member.project)
    return bool(pending and (pending.decisions or Workplace(context, store, pending).read().has_edits))


def load_waiting(workspace: Workspace) -> WaitingBump:
    """A bump is over once none of its rebases is pending. The caller holds the lock."""
    file = workspace.state_path / BUMP_FILE
    if not file.is_file():
        return WaitingBump()
    waiting = codec.load(WaitingBump, file.read_bytes())
    if waiting is None:
        raise BadInput(
            f"the pending bump in {file} can't be read",
            "Delete that file, and run `$COMMAND` again. What you settled is kept.",
            Command("bump"),
        )
    if any(pending_of(workspace, member) for member in waiting.members):
        return waiting
    file.unlink()
    return WaitingBump()


def save_waiting(workspace: Workspace, waiting: WaitingBump) -> None:
    if waiting.members:
        write_atomically(workspace.state_dir() / BUMP_FILE, codec.dump(waiting))
    else:
        (workspace.state_path / BUMP_FILE).unlink(missing_ok=True)

"""The state of a stopped rebase, which lasts until it is finished or aborted."""

from dataclasses import dataclass, field, replace

from patchq.git.folders import remove_folder
from patchq.job.job import Job
from patchq.job.workfolder import OpenFile, WorkFolder
from patchq.judge.decisions import Decisions, Move, ResolvedFile
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.workspace import codec
from patchq.workspace.atomic import write_atomically
from patchq.workspace.workspace import Workspace

STATE_FILE = "state.json"


@dataclass(frozen=True)
class CheckoutPlace:
    """A checkout that shows each stop in place of the work folder."""

    folder: str
    all_submodules: bool


@dataclass
class Pending:
    job: Job
    decisions: Decisions = field(default_factory=Decisions)
    patch: str | None = None  # whose conflicts are in the work folder; None while that is being made
    patch_id: str = ""
    files: dict[str, OpenFile] = field(default_factory=dict)
    finishing_over: str | None = None  # the target's fingerprint just before the final write
    settled: dict[str, ResolvedFile] = field(default_factory=dict)  # the patch's files that need no more work
    moves: tuple[Move, ...] = ()
    memory_key: str = ""
    opened: dict[str, ResolvedFile] = field(default_factory=dict)  # by --open, with what was shown
    checkout: CheckoutPlace | None = None
    submodule: str = ""  # where the patch belongs
    judged: dict[str, str] = field(default_factory=dict)  # by name, the patch that a decision was about
    tree: str = ""  # with the files of the patch that merged


class PendingStore:
    def __init__(self, workspace: Workspace, project: str) -> None:
        self.workspace = workspace
        self.project = project
        self.home = workspace.rebase_home(project)

    def load(self) -> Pending | None:
        if not (self.home / STATE_FILE).is_file():
            return None
        pending = codec.load(Pending, (self.home / STATE_FILE).read_bytes())
        if pending is None:
            raise BadInput(
                f"the pending rebase in {self.home} can't be read",
                "Copy out any edits, then run `$COMMAND`.",
                Command("rebase", self.project, "--abort"),
            )
        now = self.workspace.fingerprint(self.project, pending.job.version)
        # A run that was killed just after its final write left this behind.
        return pending if pending.finishing_over in (None, now) else None

    def save(self, pending: Pending) -> None:
        self.workspace.state_dir()
        write_atomically(self.home / STATE_FILE, codec.dump(pending))

    def hold(self, pending: Pending) -> None:
        """Keeps the decisions of a job that has no stop left, and waits for others."""
        self.save(replace(pending, patch=None, files={}, opened={}))
        remove_folder(self.folder(pending).path)

    def clear(self) -> None:
        (self.home / STATE_FILE).unlink(missing_ok=True)
        remove_folder(self.home)

    def folder(self, pending: Pending) -> WorkFolder:
        return WorkFolder(self.home, pending.files, pending.opened)

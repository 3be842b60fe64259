"""The state of a stopped rebase, which lasts until it is finished or aborted."""

from dataclasses import dataclass, field

from patchq.git.folders import remove_folder
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.replay.decisions import Decisions
from patchq.service import codec
from patchq.service.jobs.job import Job
from patchq.service.jobs.workfolder import OpenFile, WorkFolder
from patchq.workspace.atomic import write_atomically
from patchq.workspace.workspace import Workspace

STATE_FILE = "state.json"


@dataclass
class Pending:
    job: Job
    decisions: Decisions = field(default_factory=Decisions)
    patch: str | None = None  # whose conflicts are in the work folder; None while that is being made
    patch_id: str = ""
    files: dict[str, OpenFile] = field(default_factory=dict)
    finishing_over: str | None = None  # the target's fingerprint just before the final write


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

    def clear(self) -> None:
        (self.home / STATE_FILE).unlink(missing_ok=True)
        remove_folder(self.home)

    def folder(self, pending: Pending) -> WorkFolder:
        return WorkFolder(self.home, pending.files)


class Remembered(dict[str, bytes]):
    """People's resolutions by conflict, kept across versions and aborts."""

    def __init__(self, workspace: Workspace) -> None:
        self._folder = workspace.state_path / "resolutions"
        files = self._folder.glob("*.txt") if self._folder.is_dir() else ()
        super().__init__({file.stem: file.read_bytes() for file in files})

    def learn(self, resolutions: dict[str, bytes]) -> None:
        for key, text in resolutions.items():
            write_atomically(self._folder / f"{key}.txt", text)
        self.update(resolutions)

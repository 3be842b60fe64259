"""What a checkout remembers of the series that it was made from, or last saved to."""

from dataclasses import dataclass, field, replace
from pathlib import Path

from patchq.git.work_tree import WorkTree
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.wording import first_few
from patchq.workspace import codec
from patchq.workspace.atomic import write_atomically
from patchq.workspace.contents import Contents

_FILE = ".git/patchq-checkout.json"


@dataclass(frozen=True)
class RecordedCommit:
    """One commit of a checkout. It is a patch, or a generator's output if it has no name."""

    commit: str
    stage: str
    name: str = ""


@dataclass(frozen=True)
class RepositoryRecord:
    base: str
    head: str
    steps: tuple[RecordedCommit, ...] = ()
    ignored: dict[str, str] = field(default_factory=dict)  # generated files that git ignores, and their blobs
    former_heads: tuple[str, ...] = ()  # the heads before each save; the branch `patchq` may still be at one

    @property
    def labels(self) -> dict[str, str]:
        return {step.commit: step.name for step in self.steps if step.name}


@dataclass(frozen=True)
class Record:
    workspace: str
    project: str
    version: str
    arch: tuple[str, ...]
    os: tuple[str, ...]
    fingerprint: str
    repositories: dict[str, RepositoryRecord]  # "" is the project's own, and any other key a submodule
    is_stopped: bool = False  # it shows a stopped patch, and holds only a part of the series
    unfinished: dict[str, RepositoryRecord] = field(default_factory=dict)  # what a `checkout` is making
    saving: "Record | None" = None  # takes this one's place if a `save` got as far as writing the series

    def up_to_date(self, workspace: Contents) -> "Record":
        """Gives the record that matches the series, in case a `save` was cut short."""
        saving = self.saving
        if saving and workspace.fingerprint(saving.project, saving.version) == saving.fingerprint:
            return saving
        return replace(self, saving=None)

    def write(self, folder: Path) -> None:
        write_atomically(folder / _FILE, codec.dump(self))

    def on_disk(self, folder: Path) -> dict[str, RepositoryRecord]:
        """Gives the repositories that are there now, with submodules that a person has fetched since."""
        found = {path: one for path, one in self.repositories.items() if WorkTree(folder / path).exists}
        for path, target in self.unfinished.items():
            tree = WorkTree(folder / path)
            head = tree.is_whole and tree.commit_of("HEAD")
            if head and (head == target.head or path not in found):
                found[path] = target
        waiting = list(found)
        while waiting:
            parent = waiting.pop()
            if not (folder / parent / ".gitmodules").exists():
                continue
            for inner, pin in WorkTree(folder / parent).pointers(found[parent].head).items():
                path = f"{parent}/{inner}".lstrip("/")
                if path not in found and WorkTree(folder / path).exists:
                    found[path] = RepositoryRecord(pin, pin)
                    waiting.append(path)
        return dict(sorted(found.items()))


def read_record(folder: Path) -> Record | None:
    file = folder / _FILE
    if not file.is_file():
        return None
    record = codec.load(Record, file.read_bytes())
    if record is None:
        raise BadInput(
            f"{file} is damaged",
            "Check out into a new folder, and bring your commits over with `git format-patch` and `git am`.",
        )
    return record


def is_vacant(folder: Path) -> bool:
    """True for a missing or empty folder, or one with only the empty `.git` of a killed first checkout."""
    if not folder.is_dir():
        return not folder.exists()
    return all(child.name == ".git" and child.is_dir() for child in folder.iterdir()) and all(
        child.match(".*.tmp") for child in folder.glob(".git/*")
    )


def find_checkout(start: Path) -> tuple[Path, Record]:
    """Finds the checkout that holds a folder."""
    start = start.resolve()
    if start.is_dir():
        for folder in (start, *start.parents):
            if record := read_record(folder):
                return folder, record
    raise BadInput(
        f"{start} isn't a checkout of a series",
        "Make one with `$COMMAND`.",
        Command("checkout", "PROJECT", "DIR"),
    )


def require_committed(tree: WorkTree) -> list[str]:
    """Refuses work that is half done, and gives the untracked files."""
    if command := tree.unfinished():
        ending = "`git bisect reset`" if command == "bisect" else f"`git {command} --continue` or --abort"
        raise ActionNeeded(f"a git {command} is in progress in {tree.path}", f"End it with {ending} first.")
    changed, untracked = tree.status()
    if changed:
        raise ActionNeeded(
            f"{tree.path} has uncommitted changes: {first_few(changed)}", "Commit them, or `git stash` them."
        )
    return untracked

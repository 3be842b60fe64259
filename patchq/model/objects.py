"""Git objects as plain values."""

from typing import NamedTuple, NewType

CommitId = NewType("CommitId", str)
TreeId = NewType("TreeId", str)

FILE = 0o100644
EXECUTABLE = 0o100755
SYMLINK = 0o120000
GITLINK = 0o160000
FOLDER = 0o040000

EMPTY_TREE = TreeId("4b825dc642cb6eb9a060e54bf8d69288fbee4904")
EMPTY_BLOB = "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


class Entry(NamedTuple):
    """What a tree holds at one path."""

    mode: int
    id: str

    @property
    def is_regular(self) -> bool:
        return self.mode in (FILE, EXECUTABLE)

    @property
    def is_blob(self) -> bool:
        return self.mode not in (GITLINK, FOLDER)


class PathChange(NamedTuple):
    path: str
    old: Entry | None
    new: Entry | None


class Commit(NamedTuple):
    id: CommitId
    tree: TreeId
    parents: tuple[CommitId, ...]
    author_name: str
    author_email: str
    author_time: str  # seconds and zone, as in `1700000000 +0100`
    message: str

    @property
    def subject(self) -> str:
        return " ".join(line.strip() for line in self.message.strip().partition("\n\n")[0].split("\n"))

    @property
    def body(self) -> str:
        return self.message.strip().partition("\n\n")[2].strip("\n")

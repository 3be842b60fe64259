"""A throwaway object store that reads through to caches and local clones."""

import contextlib
import hashlib
import os
import re
import struct
import subprocess
import tempfile
import zlib
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Mapping, Sequence
from enum import Enum, auto
from pathlib import Path
from typing import TYPE_CHECKING

from patchq.git.folders import create_git_dir, remove_folder
from patchq.git.process import Batches, GitFailed, failure, sealed_environment, try_git
from patchq.model.encoding import decode_text, encode
from patchq.model.objects import Commit, CommitId, Entry, TreeId

if TYPE_CHECKING:
    from concurrent.futures import Future

    import pygit2

    from patchq.git.history import Revision

_TYPES = {"commit": 1, "tree": 2, "blob": 3}


def write_pack(folder: Path, objects: Mapping[str, tuple[str, bytes]]) -> list[Path]:
    """Writes an uncompressed pack and its index, and returns both paths. The pack can be up to 4 GB."""
    pack, rows = bytearray(b"PACK" + struct.pack(">II", 2, len(objects))), []
    for object_id, (kind, data) in sorted(objects.items()):
        rows.append(struct.pack(">I", len(pack)) + bytes.fromhex(object_id))
        byte, size = _TYPES[kind] << 4 | len(data) & 15, len(data) >> 4
        while size:
            pack.append(byte | 128)
            byte, size = size & 127, size >> 7
        pack.append(byte)
        pack += zlib.compress(data, 0)
    pack += _checksum(pack)
    first_bytes = [row[4] for row in rows]
    counts = struct.pack(">256I", *(bisect_right(first_bytes, byte) for byte in range(256)))
    index = b"".join([counts, *rows, pack[-20:]])
    files = [folder / "objects.pack", folder / "objects.idx"]
    folder.mkdir(parents=True, exist_ok=True)
    files[0].write_bytes(pack)
    files[1].write_bytes(index + _checksum(index))
    return files


def _checksum(data: bytes | bytearray) -> bytes:
    return hashlib.sha1(data, usedforsecurity=False).digest()


# Longer than any run of `=` in a real file, so that git's markers can be told from content.
MARKER_SIZE = 91

_CONFIG = "[merge]\nconflictStyle = zdiff3\nrenames = false\n"
_MOST_BYTES_HELD = 16 << 20
_KINDS = {1: "commit", 2: "tree", 3: "blob", 4: "tag"}
_AUTHOR = re.compile(rb"\nauthor (.*?) ?<([^>\n]*)> ?(.*)")
_ENCODING = re.compile(rb"\nencoding (.+)")
_PARENT = re.compile(rb"\nparent ([0-9a-f]{40})(?=\n|$)")


class ObjectScope(Enum):
    """The objects that a git command can read."""

    ALL = auto()
    BORROWED = auto()  # upstream's, and those already on disk, which is safe from another thread
    PUT_ON_DISK = auto()  # only those in the store's own folder


class Store:
    """Holds the objects that one run creates. They stay in memory until a git command needs them.

    The store also reads ("borrows") the objects of caches and local clones, and must never write there. Git
    updates the time stamp of a borrowed object when it writes an equal one. So git commands that write
    don't see the borrowed folders, and get copies of the few objects that they need.
    """

    def __init__(self, *, owns_process: bool = False) -> None:
        self._owns_process = owns_process
        self.path = Path(tempfile.mkdtemp(prefix="patchq-"))
        create_git_dir(self.path, _CONFIG)
        (self.path / "info/attributes").write_bytes(b"* conflict-marker-size=%d\n" % MARKER_SIZE)
        self.batches = Batches()
        self.borrowed: list[Path] = []
        self.shallow: set[str] = set()
        self.parsed_trees: dict[str, dict[bytes, tuple[bytes, bytes]]] = {}
        self.looked_up: set[str] = set()  # the paths looked up in any tree since this was last cleared
        self.applied: dict[str, dict[str, Entry | None] | str] = {}  # by diff and pre-images
        self.renames: dict[tuple[str, ...], dict[str, str]] = {}  # by the two trees compared
        self.walks: dict[tuple[object, ...], Future[list[Revision]]] = {}
        self.logs: dict[str, bytes] = {}  # what git printed for each walk
        self.earlier_logs: Mapping[str, bytes] = {}  # the same, from the last step of a pending job
        self._on_disk: set[str] = set()
        self._held: dict[str, tuple[str, bytes]] = {}
        self._bytes_held = 0
        self._odb: pygit2.Odb | None = None
        self.write("blob", b"")
        self.write("tree", b"")

    def close(self) -> None:
        self.batches.close()
        self._odb = None  # releases the pack files, which Windows keeps locked
        with contextlib.suppress(OSError):  # a leftover temporary folder must not fail a finished job
            remove_folder(self.path)

    @property
    def odb(self) -> "pygit2.Odb":
        if self._odb is None:
            import pygit2

            if self._owns_process:
                # Git doesn't hash what it reads either. It doubles the time, and the switch is process-wide.
                pygit2.option(pygit2.enums.Option.ENABLE_STRICT_HASH_VERIFICATION, False)
            self._odb = pygit2.Odb(str(self.path / "objects"))
            for folder in self.borrowed:
                self._odb.add_disk_alternate(str(folder))
        return self._odb

    def borrow(self, git_dir: Path) -> None:
        """Makes the objects of another repository readable through this store."""
        objects = git_dir / "objects"
        if objects in self.borrowed:
            return
        self.borrowed.append(objects)
        self._odb = None
        if (git_dir / "shallow").is_file():
            self.shallow.update(re.findall("[0-9a-f]{40}", (git_dir / "shallow").read_text("latin1")))
            self._write_shallow()

    def recorded_parents(self, commit_id: str) -> list[str]:
        """Returns a commit's parents, even if a shallow clone has cut them off."""
        return [parent.decode() for parent in _PARENT.findall(self.read(commit_id).partition(b"\n\n")[0])]

    def restore_parents(self, commit_id: str) -> None:
        """Lets history go on below a shallow commit, once another repository has lent its parents."""
        if all(map(self.has, self.recorded_parents(commit_id))):
            self.shallow.discard(commit_id)
            self._write_shallow()

    def _write_shallow(self) -> None:
        (self.path / "shallow").write_bytes("".join(f"{commit}\n" for commit in self.shallow).encode())

    def scope_for(self, commits: Iterable[str]) -> ObjectScope:
        """Chooses what git must see to walk these commits.

        Upstream's commits need nothing written to disk.
        """
        return ObjectScope.ALL if self.in_memory(commits) else ObjectScope.BORROWED

    def has(self, object_id: str) -> bool:
        return object_id in self._held or object_id in self._on_disk or self.has_on_disk(object_id)

    def has_on_disk(self, object_id: str) -> bool:
        import pygit2

        try:
            return self.odb.exists(object_id)
        except (pygit2.GitError, OSError) as error:
            raise _unreadable(object_id, error) from error

    def read_object(self, object_id: str) -> tuple[str, bytes]:
        if object_id in self._held:
            return self._held[object_id]
        import pygit2

        try:
            kind, data = self.odb.read(object_id)[:2]
        except (KeyError, ValueError, pygit2.GitError, OSError) as error:
            raise _unreadable(object_id, error) from error
        return _KINDS[int(kind)], data

    def read(self, object_id: str) -> bytes:
        return self.read_object(object_id)[1]

    def write(self, kind: str, data: bytes) -> str:
        digest = hashlib.sha1(_header(kind, data), usedforsecurity=False)
        digest.update(data)
        object_id = digest.hexdigest()
        if object_id not in self._on_disk and object_id not in self._held:
            self._held[object_id] = kind, data
            self._bytes_held += len(data)
            if self._bytes_held > _MOST_BYTES_HELD:
                self.flush()
        return object_id

    def put_on_disk(self, object_ids: Iterable[str]) -> None:
        """Copies objects into the store's own folder, for a git command that sees nothing else."""
        for object_id in object_ids:
            file = self.path / "objects" / object_id[:2] / object_id[2:]
            if object_id not in self._on_disk and not file.exists():
                kind, data = self.read_object(object_id)
                file.parent.mkdir(exist_ok=True)
                _write_loose(file, kind, data)
            self._on_disk.add(object_id)
            self._bytes_held -= len(self._held.pop(object_id, ("", b""))[1])

    def flush(self) -> None:
        """Writes the objects that are in memory to disk."""
        self.put_on_disk(list(self._held))

    def in_memory(self, object_ids: Iterable[str]) -> set[str]:
        """Picks the objects that git can't see yet."""
        return self._held.keys() & object_ids

    @contextlib.contextmanager
    def lending(self, object_ids: Iterable[str], sees: ObjectScope) -> Iterator[dict[str, str]]:
        """Yields the variables that let one git command see these objects, in a temporary pack."""
        loan = self.path / "loan"
        files = write_pack(loan / "pack", {one: self.read_object(one) for one in object_ids})
        try:
            folders = [loan, *(() if sees is ObjectScope.PUT_ON_DISK else self.borrowed)]
            yield {"GIT_ALTERNATE_OBJECT_DIRECTORIES": alternates_variable(folders)}
        finally:
            for file in files:
                file.unlink()

    def object_folders(self) -> list[Path]:
        """Returns the folders that another repository must borrow to see this store's objects."""
        self.flush()
        return [self.path / "objects", *self.borrowed]

    def commit(self, commit_id: str) -> Commit:
        head, _, message = self.read(commit_id).partition(b"\n\n")
        author, declared = _AUTHOR.search(head), _ENCODING.search(head)
        encoding = declared[1].decode("ascii", "replace") if declared else "utf8"
        fields = author.groups() if author else (b"", b"", b"")
        name, email, time = (decode_text(field, encoding) for field in fields)
        parents = [] if commit_id in self.shallow else _PARENT.findall(head)
        return Commit(
            CommitId(commit_id),
            TreeId(head[5:45].decode()),
            tuple([CommitId(parent.decode()) for parent in parents]),
            name,
            email,
            time,
            decode_text(message, encoding),
        )

    def write_commit(
        self,
        tree: str,
        parents: Sequence[str] = (),
        message: str = "\n",
        author: str = "patchq <patchq@localhost> 0 +0000",
        committer: str | None = None,
    ) -> CommitId:
        lines = [f"tree {tree}", *(f"parent {parent}" for parent in parents)]
        lines += [f"author {author}", f"committer {committer or author}", "", message]
        return CommitId(self.write("commit", encode("\n".join(lines))))

    def environment(self, sees: ObjectScope = ObjectScope.ALL, **extra: str) -> dict[str, str]:
        if sees is ObjectScope.ALL:
            self.flush()
        if sees is not ObjectScope.PUT_ON_DISK and self.borrowed:
            extra.setdefault("GIT_ALTERNATE_OBJECT_DIRECTORIES", alternates_variable(self.borrowed))
        return sealed_environment(GIT_DIR=str(self.path), **extra)

    def try_git(
        self, args: Sequence[str], stdin: bytes = b"", sees: ObjectScope = ObjectScope.ALL, /, **extra: str
    ) -> subprocess.CompletedProcess[bytes]:
        return try_git(args, self.environment(sees, **extra), self.path, stdin)

    def git(
        self, args: Sequence[str], stdin: bytes = b"", sees: ObjectScope = ObjectScope.ALL, /, **extra: str
    ) -> bytes:
        done = self.try_git(args, stdin, sees, **extra)
        if done.returncode:
            raise failure(done)
        return done.stdout


def alternates_variable(folders: Iterable[Path]) -> str:
    """Quotes each folder, since a path may hold the separator."""
    return os.pathsep.join('"' + folder.as_posix().replace('"', '\\"') + '"' for folder in folders)


def _header(kind: str, data: bytes) -> bytes:
    return b"%s %d\0" % (kind.encode(), len(data))


def _write_loose(file: Path, kind: str, data: bytes) -> None:
    # Not compressed: the store lives for a moment, and tuning tables are large.
    packer, view, step = zlib.compressobj(0), memoryview(data), 1 << 20
    # A history walk may be reading the same object from a borrowed folder, and must not see half of it.
    part = file.with_name(f"tmp_obj_{os.getpid()}_{file.name}")
    with part.open("wb") as out:
        out.write(packer.compress(_header(kind, data)))
        out.writelines(packer.compress(view[start : start + step]) for start in range(0, len(data), step))
        out.write(packer.flush())
    part.replace(file)


def _unreadable(object_id: str, error: Exception) -> GitFailed:
    cause = "is missing" if isinstance(error, KeyError) else f"can't be read ({error})"
    return GitFailed(f"git object {object_id} {cause}", "If it is from a local clone, run `git fsck` there.")

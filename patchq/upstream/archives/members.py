"""Reads a tar or zip file into a git tree. No member is ever written to disk, so no name can escape."""

import lzma
import posixpath
import stat
import struct
import sys
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import IO

from patchq.git.fast_import import Blob, pack_snapshot
from patchq.model.encoding import decode, encode
from patchq.model.errors import BadInput
from patchq.patch.header import is_absolute, why_unsafe
from patchq.upstream.archives.template import UnpackRules

MOST_BYTES = 4 << 30
MOST_MEMBERS = 250_000
_LONGEST_LINK = 4096
_MOST_LINKS_FOLLOWED = 40
_FILE, _PROGRAM, _LINK = 0o100644, 0o100755, 0o120000
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_ZIP_UTF8_FLAG, _ZIP_UNICODE_PATH, _ZIP_UNIX_SYSTEMS = 0x800, 0x7075, (3, 19)
# RuntimeError is an encrypted zip, or one with an unknown compression.
_DAMAGE = (
    tarfile.TarError,
    zipfile.BadZipFile,
    lzma.LZMAError,
    zlib.error,
    EOFError,
    RuntimeError,
    ValueError,
)


@dataclass(frozen=True)
class ArchiveMember:
    name: str
    mode: int  # as in git; 0 for a folder
    size: int = 0
    open: Callable[[], IO[bytes] | None] = BytesIO
    link: str = ""  # where a symbolic link points
    same_as: str = ""  # the member that a hard link repeats


class RefusedArchive(Exception):
    pass


def unpack(
    file: Path, shown: str, git_dir: Path, message: str, progress: Callable[[str], None], rules: UnpackRules
) -> str:
    """Makes a new repository with the archive as its one commit, and returns the commit."""
    try:
        with _members(file, rules) as found:
            members = _within_limits(found)
            files = _without_top_folders(members, _layout(members), rules)
            _check_links({path: members[n - 1].link for path, (mode, n) in files.items() if mode == _LINK})
            return pack_snapshot(git_dir, _blobs(members, files, progress), files, message)
    except RefusedArchive as refusal:
        raise BadInput(
            f"the archive {shown} is refused: {refusal}", "Check that it is the right file."
        ) from None
    except (*_DAMAGE, OSError) as error:
        if isinstance(error, OSError) and error.errno:  # gzip and bz2 report damage with no number
            raise
        cause = "it is no tar or zip file" if "\n" in str(error) else error
        raise BadInput(
            f"the archive {shown} can't be read: {cause}",
            "Check that it is whole, and a tar (plain, gz, xz, bz2 or zst) or zip file.",
        ) from None


@contextmanager
def _members(file: Path, rules: UnpackRules) -> Iterator[Iterable[ArchiveMember]]:
    with file.open("rb") as stream:
        if stream.peek(2).startswith(b"PK") and zipfile.is_zipfile(file):
            with zipfile.ZipFile(stream) as archive:
                yield (_zip_member(archive, info, rules) for info in archive.infolist())
        elif stream.peek(4).startswith(_ZSTD_MAGIC):
            with (
                _zstd_stream(stream) as plain,
                tarfile.open(fileobj=plain, mode="r:", encoding="utf8") as tar,
            ):
                yield _tar_members(tar)
        else:
            with tarfile.open(fileobj=stream, encoding="utf8") as tar:
                yield _tar_members(tar)


@contextmanager
def _zstd_stream(stream: IO[bytes]) -> Iterator[IO[bytes]]:
    zstd = import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    try:
        with zstd.open(stream) as plain:
            yield plain
    except zstd.ZstdError as error:
        raise tarfile.ReadError(str(error)) from None


def _tar_members(tar: tarfile.TarFile) -> Iterator[ArchiveMember]:
    for info in tar:
        if info.issym():
            yield _link(info.name, info.linkname)
        elif info.islnk():
            yield ArchiveMember(info.name, _FILE, same_as=info.linkname)
        elif info.isreg():
            yield ArchiveMember(info.name, _mode(info.mode), info.size, partial(tar.extractfile, info))
        else:
            yield ArchiveMember(info.name, 0)  # a tree can't hold a folder, a device or a pipe by itself
    # tarfile takes a cut or a damaged header for the end. Only the rest of the stream tells them apart.
    assert tar.fileobj
    tar.fileobj.seek(tar.offset)
    rest = tar.fileobj.read(16 << 20)
    if not rest or rest[: tarfile.BLOCKSIZE].strip(b"\0"):
        raise tarfile.ReadError("it is truncated or damaged")


def _zip_member(archive: zipfile.ZipFile, info: zipfile.ZipInfo, rules: UnpackRules) -> ArchiveMember:
    mode = info.external_attr >> 16
    name = info.filename if rules.is_old else _zip_name(info)
    name = name.replace("\\", "/")  # as some Windows programs write it
    if stat.S_ISLNK(mode):
        with archive.open(info) as content:
            return _link(name, decode(content.read(_LONGEST_LINK)))
    return ArchiveMember(
        name, 0 if name.endswith("/") else _mode(mode), info.file_size, partial(archive.open, info)
    )


def _zip_name(info: zipfile.ZipInfo) -> str:
    """Reads a name as `unzip` does. What `info.filename` holds depends on Python's version."""
    if info.flag_bits & _ZIP_UTF8_FLAG:
        return info.orig_filename
    raw, extra = info.orig_filename.encode("cp437"), info.extra
    while len(extra) >= 4:
        kind, size = struct.unpack("<HH", extra[:4])
        field, extra = extra[4 : 4 + size], extra[4 + size :]
        # This field has the name in UTF-8, after a version and the checksum of the name that it replaces.
        if kind == _ZIP_UNICODE_PATH and field[:5] == struct.pack("<BL", 1, zlib.crc32(raw)) and field[5:]:
            return decode(field[5:])
    return decode(raw) if info.create_system in _ZIP_UNIX_SYSTEMS else info.orig_filename


def _link(name: str, target: str) -> ArchiveMember:
    return ArchiveMember(name, _LINK, len(encode(target)), partial(BytesIO, encode(target)), target)


def _mode(bits: int) -> int:
    return _PROGRAM if bits & stat.S_IXUSR else _FILE


def _within_limits(found: Iterable[ArchiveMember]) -> list[ArchiveMember]:
    members, size = [], 0
    for member in found:
        members.append(member)
        size += member.size
        if size > MOST_BYTES:
            raise RefusedArchive(f"it unpacks to more than the limit of {MOST_BYTES / 2**30:g} GiB")
        if len(members) > MOST_MEMBERS:
            raise RefusedArchive(f"it has more than the limit of {MOST_MEMBERS:,} members")
        _path(member.name)
    return members


def _path(name: str) -> str:
    """Returns a member's path, which is empty for the top and for a repository that was packed by mistake."""
    parts = [part for part in name.split("/") if part not in ("", ".")]
    in_repository = ".git" in parts and ".." not in parts and not name.startswith("/")
    if not in_repository and (reason := why_unsafe(name)):
        raise RefusedArchive(f"its member {name!r} {reason}")
    return "" if in_repository else "/".join(parts)


def _layout(members: list[ArchiveMember]) -> dict[str, tuple[int, int]]:
    """Returns each path's mode, and the number of the member with its content. A later member wins."""
    files: dict[str, tuple[int, int]] = {}
    for number, member in enumerate(members, 1):
        if not member.mode or not (path := _path(member.name)):
            continue
        if member.same_as and _path(member.same_as) not in files:
            raise RefusedArchive(
                f"its member {member.name!r} is a hard link to {member.same_as!r}, which it lacks"
            )
        files[path] = files[_path(member.same_as)] if member.same_as else (member.mode, number)
    _refuse_files_as_folders(files)
    if not files:
        raise RefusedArchive("it holds no files")
    return files


def _refuse_files_as_folders(files: Collection[str]) -> None:
    for folder in {posixpath.dirname(path) for path in files}:
        while folder and folder not in files:
            folder = posixpath.dirname(folder)
        if folder:
            raise RefusedArchive(f"it has members below {folder!r}, which is a link or a file")


def _without_top_folders(
    members: list[ArchiveMember], files: dict[str, tuple[int, int]], rules: UnpackRules
) -> dict[str, tuple[int, int]]:
    tops = {path.partition("/")[0] for member in members if (path := _path(member.name))}
    real_tops = tops if rules.is_old else {top for top in tops if not _is_from_a_mac(top)}
    strip = rules.strip
    if strip is None:
        strip = 1 if len(real_tops) == 1 and not real_tops & files.keys() else 0
    if strip and real_tops != tops:
        files = {path: entry for path, entry in files.items() if not _is_from_a_mac(path)}
    # As with `tar --strip-components`, a file that isn't so deep is left out.
    stripped = {path.split("/", strip)[-1]: one for path, one in files.items() if path.count("/") >= strip}
    if not stripped:
        raise RefusedArchive(f"no file is left of it with `strip: {strip}`")
    _refuse_files_as_folders(stripped)
    return stripped


def _is_from_a_mac(path: str) -> bool:
    """Says whether macOS added this member, to hold another file's attributes or a folder's looks."""
    return any(part.startswith("._") or part in ("__MACOSX", ".DS_Store") for part in path.split("/"))


def _check_links(links: dict[str, str]) -> None:
    for path, target in links.items():
        if _leaves_tree(path, links):
            raise RefusedArchive(f"its link {path!r} leads outside the tree, to {target!r}")


def _leaves_tree(path: str, links: dict[str, str]) -> bool:
    """Says whether a link climbs out of the tree. Other links on the way count, as they would on disk."""
    reached: list[str] = []
    ahead, followed = path.split("/"), 0
    while ahead and followed <= _MOST_LINKS_FOLLOWED:
        part = ahead.pop(0)
        if part == "..":
            if not reached:
                return True
            reached.pop()
        elif (target := links.get("/".join([*reached, part]))) is not None:
            if is_absolute(target):
                return False  # automake makes such links, as `INSTALL`. Git keeps one, and never follows it.
            ahead, followed = target.split("/") + ahead, followed + 1
        elif part not in ("", "."):
            reached.append(part)
    return False


def _blobs(
    members: list[ArchiveMember], files: dict[str, tuple[int, int]], progress: Callable[[str], None]
) -> Iterator[Blob]:
    numbers = sorted({number for _, number in files.values()})  # in order, since a stream can't go back
    for done, number in enumerate(numbers):
        if not done % 500:
            progress(f"{done:,} of {len(numbers):,} files")
        member = members[number - 1]
        with member.open() or BytesIO() as content:
            yield Blob(number, member.size, content)
            if content.tell() != member.size:
                raise EOFError(f"{member.name} is truncated")

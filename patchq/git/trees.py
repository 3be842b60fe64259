"""Reads and edits trees in process, touching only the folders on the way to a path."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping

from patchq.git.store import Store
from patchq.model.encoding import decode, encode
from patchq.model.objects import EMPTY_TREE, FILE, FOLDER, Entry, PathChange, TreeId

_RawEntry = tuple[bytes, bytes]
_ENTRY = re.compile(rb"0*(\d+) ([^\0]+)\0(.{20})", re.DOTALL)
_FOLDER = b"40000"


def _children(store: Store, tree: str) -> dict[bytes, _RawEntry]:
    if tree not in store.parsed_trees:
        store.parsed_trees[tree] = {name: (mode, raw) for mode, name, raw in _ENTRY.findall(store.read(tree))}
    return store.parsed_trees[tree]


def _entry(raw: _RawEntry) -> Entry:
    # Early git recorded group permissions, and reads them as a plain file now.
    return Entry(FILE if raw[0] == b"100664" else int(raw[0], 8), raw[1].hex())


def entry_at(store: Store, tree: str, path: str) -> Entry | None:
    """Finds a file, link or folder. The empty path is the tree itself."""
    store.looked_up.add(path)
    if not path:
        return Entry(FOLDER, tree)
    found: _RawEntry | None = _FOLDER, bytes.fromhex(tree)
    for name in encode(path).split(b"/"):
        if not found or found[0] != _FOLDER:
            return None
        found = _children(store, found[1].hex()).get(name)
    return _entry(found) if found else None


def file_at(store: Store, tree: str, path: str) -> Entry | None:
    found = entry_at(store, tree, path)
    return found if found and found.mode != FOLDER else None


def folder_at(store: Store, tree: str, path: str) -> str | None:
    found = entry_at(store, tree, path)
    return found.id if found and found.mode == FOLDER else None


def read_file(store: Store, tree: str, path: str) -> bytes | None:
    found = entry_at(store, tree, path)
    return store.read(found.id) if found and found.is_blob else None


def files_in(store: Store, tree: str) -> Iterator[tuple[str, Entry]]:
    for change in changes(store, EMPTY_TREE, tree):
        assert change.new
        yield change.path, change.new


def objects_in(store: Store, tree: str) -> Iterator[str]:
    yield tree
    for mode, raw in _children(store, tree).values():
        yield from objects_in(store, raw.hex()) if mode == _FOLDER else [raw.hex()]


def changes(store: Store, old: str, new: str, prefix: str = "") -> Iterator[PathChange]:
    """Lists the files that differ between two trees, reading no blob."""
    if old == new:
        return
    before, after = _children(store, old), _children(store, new)
    for name in sorted({name for name, _ in before.items() ^ after.items()}):
        (was, old_folder), (now, new_folder) = _as_file(before.get(name)), _as_file(after.get(name))
        if was != now:
            yield PathChange(prefix + decode(name), was, now)
        if old_folder != new_folder:
            yield from changes(store, old_folder, new_folder, f"{prefix}{decode(name)}/")


def _as_file(raw: _RawEntry | None) -> tuple[Entry | None, str]:
    """Returns an entry as a file and as a folder. The one that it isn't is None, or the empty tree."""
    if raw is None:
        return None, EMPTY_TREE
    return (None, raw[1].hex()) if raw[0] == _FOLDER else (_entry(raw), EMPTY_TREE)


def obstacle(store: Store, tree: str, path: str) -> str | None:
    """Returns the path that a new file at `path` would destroy: a folder there, or a file above it."""
    if folder_at(store, tree, path):
        return path
    while path := path.rpartition("/")[0]:
        if file_at(store, tree, path):
            return path
    return None


def graft(store: Store, tree: str, updates: Mapping[str, Entry | None]) -> TreeId:
    """Returns `tree` with some paths set or removed (None). Folders that become empty are removed."""
    if not updates:
        return TreeId(tree)
    children = dict(_children(store, tree))
    below: dict[bytes, dict[str, Entry | None]] = defaultdict(dict)
    for path, entry in updates.items():
        first, _, rest = path.partition("/")
        name = encode(first)
        if rest:
            below[name][rest] = entry
        elif entry:
            children[name] = (b"%o" % entry.mode, bytes.fromhex(entry.id))
        else:
            children.pop(name, None)
    for name, inner in below.items():
        mode, raw = children.get(name, (b"", b""))
        folder = graft(store, raw.hex() if mode == _FOLDER else EMPTY_TREE, inner)
        if folder != EMPTY_TREE:
            children[name] = (_FOLDER, bytes.fromhex(folder))
        elif mode == _FOLDER:
            del children[name]
    ordered = sorted(children.items(), key=lambda item: item[0] + b"/" if item[1][0] == _FOLDER else item[0])
    written = store.write(
        "tree", b"".join([b"%s %s\0%s" % (mode, name, raw) for name, (mode, raw) in ordered])
    )
    store.parsed_trees[written] = children
    return TreeId(written)


def nest(store: Store, tree: str, folder: str) -> TreeId:
    """Makes a tree that holds only `tree`, at `folder`."""
    return graft(store, EMPTY_TREE, {folder: Entry(FOLDER, tree)}) if folder else TreeId(tree)

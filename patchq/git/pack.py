"""Writes a few objects as a pack for one git command. Loose objects are slower, as each may need a folder."""

import hashlib
import struct
import zlib
from bisect import bisect_right
from collections.abc import Mapping
from pathlib import Path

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

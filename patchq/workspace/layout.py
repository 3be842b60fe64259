"""Where a workspace keeps its files, and how large they may be."""

import hashlib

from patchq.model.errors import BadInput

MAP_FILE = "upstream-map.yaml"
LOCAL_FILE = "upstream-map.local.yaml"
SERIES_FOLDER = "series"
SERIES_FILE = "series.yaml"
PENDING_FOLDER = "pending"
JOB_FILE = "job.yaml"  # in pending/PROJECT
STATE_FOLDER = ".patchq"
BUMP_FILE = "bump.json"  # in the state folder

FORMAT = 1
MAX_PATCHES = 10_000
MAX_YAML_MIB = 8
MAX_PATCH_MIB = 256


def check_size(path: str, size: int) -> None:
    kind, limit = ("a YAML file", MAX_YAML_MIB) if path.endswith(".yaml") else ("a patch file", MAX_PATCH_MIB)
    if size > limit * 2**20:
        raise BadInput(
            f"{path} is larger than {limit} MiB, the limit for {kind}",
            "Check that it is the right file, or split it.",
        )


def digest(path: str, data: bytes | None) -> str:
    """Returns a digest of a file, or "" for no file.

    YAML's line ends don't count, as git may convert them.
    """
    if data is None:
        return ""
    return hashlib.sha256(data.replace(b"\r\n", b"\n") if path.endswith(".yaml") else data).hexdigest()

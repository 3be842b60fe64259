"""Runs the merge driver that `patchq.mergeDriver` names in the user's global git config.

No file of a workspace or an upstream is read for this, since a pull request could change one.
"""

import re
import shlex
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

from patchq.git.process import config_values, kill, spawn, try_git, user_environment
from patchq.model.errors import BadInput

_SECONDS = 30


@dataclass(frozen=True)
class MergeDriver:
    name: str
    command: tuple[str, ...]  # with git's placeholders

    @classmethod
    def of_user(cls) -> "MergeDriver | None":
        listing = try_git(["config", "--global", "--includes", "-z", "--list"], user_environment()).stdout
        settings = config_values(listing)
        if not (name := settings.get("patchq.mergedriver")):
            return None
        try:
            command = shlex.split(settings.get(f"merge.{name}.driver", ""))
        except ValueError:
            command = []
        if not command:
            raise _unusable(name, f"merge.{name}.driver holds no command")
        return cls(name, tuple(command))

    def merge(self, path: str, base: bytes, ours: bytes, theirs: bytes) -> bytes | None:
        """Returns the merged text, or None if the driver leaves a conflict or takes too long."""
        with tempfile.TemporaryDirectory(prefix="patchq-") as folder:
            values = {"L": "7", "P": f"./{path}", "S": "base", "X": "upstream", "Y": "patch", "%": "%"}
            for letter, text in zip("OAB", (base, ours, theirs), strict=True):
                values[letter] = str(Path(folder, letter))
                Path(folder, letter).write_bytes(text)
            # No shell takes part, so nothing in a path can become a command.
            argv = [re.sub("%([OABLPSXY%])", lambda found: values[found[1]], arg) for arg in self.command]
            try:
                with spawn(argv, user_environment(), Path(folder)) as child:
                    try:
                        child.communicate(timeout=_SECONDS)
                    except subprocess.TimeoutExpired:
                        kill(child)
            except OSError as error:
                raise _unusable(self.name, f"{argv[0]} can't be run: {error.strerror}") from error
            return Path(folder, "A").read_bytes() if child.returncode == 0 else None


def _unusable(name: str, why: str) -> BadInput:
    return BadInput(
        f"your git config names the merge driver {name}, but {why}",
        "Set the driver up, or run `git config --global --unset patchq.mergeDriver`.",
    )

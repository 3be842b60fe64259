"""Copies files out of the index of the user's own repository."""

import os
from collections.abc import Sequence
from pathlib import Path

from patchq.git.process import run_git, user_environment


def copy_from_index(folder: Path, paths: Sequence[str], into: Path) -> None:
    """Copies the staged files at or under `paths` into the folder `into`.

    `paths` are relative to `folder`. The copies keep their paths from the top of the repository.
    """
    # `git commit -a` and `git commit PATH` give their hooks an index of their own.
    index = os.environ.get("GIT_INDEX_FILE")
    env = user_environment(
        GIT_LITERAL_PATHSPECS="1", **({"GIT_INDEX_FILE": str(Path(index).absolute())} if index else {})
    )
    listed = run_git(["ls-files", "-z", "--", *paths], env, folder)
    options = ["--force", "--ignore-skip-worktree-bits", f"--prefix={into.as_posix()}/"]
    run_git(["checkout-index", *options, "-z", "--stdin"], env, folder, listed)

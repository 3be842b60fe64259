"""Adds commits to a checkout that belongs to the user, as `git merge --ff-only` does."""

import os
from pathlib import Path

from patchq.git.process import last_words, try_git, user_environment
from patchq.git.publishing import ExportRepository, list_objects
from patchq.git.repository import Repository
from patchq.git.revision_files import folder_in_repository
from patchq.git.store import Store
from patchq.git.work_tree import WorkTree
from patchq.model.errors import BadInput


def head_of(folder: Path) -> str:
    """Returns the commit that is checked out, if more commits can go on top of it now."""
    if not folder.is_dir() or not (folder / ".git").exists():
        is_inside = folder.is_dir() and folder_in_repository(folder)
        raise BadInput(
            f"{folder} is {'a subfolder of a' if is_inside else 'no'} git checkout",
            "Give the top folder of a clone that has its files checked out.",
        )
    head = Repository.open(folder).commit_of("HEAD")
    if head is None:
        raise BadInput(f"{folder} has no commit yet", "Check out the commit that the patches should go on.")
    if command := WorkTree(folder).unfinished():
        raise BadInput(f"a `git {command}` is unfinished in {folder}", "Finish or abort it first.")
    return head


def fast_forward(folder: Path, store: Store, head: str, tip: str) -> None:
    """Git refuses, and changes nothing, if that would overwrite a file that isn't committed."""
    ExportRepository(folder).receive(store, list_objects(store, [tip], [head]))
    # The user's config stays in force, because it says how this checkout's files are written.
    settings = ["-c", f"core.hooksPath={os.devnull}", "-c", "maintenance.auto=false"]
    options = ["-q", "--ff-only", "--no-squash", "--no-autostash", "--no-verify-signatures"]
    command = [*settings, "merge", *options, "--no-overwrite-ignore", tip]
    done = try_git(command, user_environment(GIT_REFLOG_ACTION="patchq apply"), folder)
    if done.returncode:
        files = [os.fsdecode(line[1:]) for line in done.stderr.splitlines() if line.startswith(b"\t")]
        if files:
            raise BadInput(
                f"the patches would overwrite changes in {folder} that aren't committed: {', '.join(files)}",
                "Nothing was applied. Commit those changes, or move them away.",
            )
        raise BadInput(
            f"git can't check out the patches in {folder}: {last_words(done.stderr)}",
            "See `git status` there.",
        )

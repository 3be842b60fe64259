"""Creates a small repository from a list of commits, for the demo."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from patchq.git.folders import create_git_dir
from patchq.git.process import run_git, sealed_environment
from patchq.model.encoding import encode


class NewCommit(NamedTuple):
    message: str
    files: Mapping[str, str]  # those that it changes
    tag: str | None = None


def build_repository(path: Path, commits: Sequence[NewCommit]) -> None:
    """Makes a bare repository whose branch `main` has these commits, with the same ids every time."""

    def data(text: str) -> str:
        return f"data {len(encode(text))}\n{text}\n"

    script = []
    for day, commit in enumerate(commits):
        script.append(
            f"commit refs/heads/main\ncommitter Demo <demo@example.org> {1_750_000_000 + day * 86400} +0000\n"
        )
        script.append(data(commit.message + "\n"))
        script += [f"M 100644 inline {name}\n{data(text)}" for name, text in commit.files.items()]
        if commit.tag:
            script.append(f"reset refs/tags/{commit.tag}\nfrom refs/heads/main\n")
    create_git_dir(path)
    run_git(["fast-import", "--quiet"], sealed_environment(GIT_DIR=str(path)), stdin=encode("".join(script)))

import pytest

from tests.support.repo import Repo, numbered
from tests.support.sandbox import built_once


class Desk:
    """A workspace in a git repository, with helpers to edit it by hand."""

    def __init__(self, patchq, upstream):
        self.patchq, self.upstream = patchq, upstream
        self.repo = Repo(patchq.root)
        self.repo.git("init", "-q", "-b", "main")
        patchq.start(upstream.path)

    def patch(self, subject, files, on="v1", body="Why it is needed."):
        folder, self.last = self.patchq.queue(self.upstream, on, {f"{subject}\n\n{body}": files})
        return next(folder.iterdir()).read_bytes()

    def series(self, patches, *, version="v1", base=None, keys=None, extra="", project="lib"):
        """Replaces a version's folder with `{name: bytes}`. `keys` gives a patch more keys, in flow style."""
        folder = self.patchq.root / "series" / project / version
        folder.mkdir(parents=True, exist_ok=True)
        for old in folder.iterdir():
            old.unlink()
        base = base or version
        text = f"format: 1\nbase: {{ref: {base}, commit: {self.upstream.rev(base)}}}\n"
        text += "patches:\n" if patches else "patches: []\n"
        for name, content in patches.items():
            (folder / f"{name}.patch").write_bytes(content)
            more = f", {keys[name]}" if name in (keys or {}) else ""
            text += f"  - {{file: {name}.patch, upstream: {{local_only: ours}}{more}}}\n"
        (folder / "series.yaml").write_text(text + extra, encoding="utf8")
        return folder

    def commit(self):
        return self.repo.commit("Change the series")

    def review(self, *args):
        """Gives the patches of the one series that changed, by name."""
        (series,) = self.patchq.json("diff", *args)["series"]
        return {patch["name"]: patch for patch in series["patches"]}


@pytest.fixture
def desk(patchq, upstream):
    upstream.commit("Start", {name: numbered(word=name) for name in "abcd"}, tag="v1")
    return Desk(patchq, upstream)


@pytest.fixture
@built_once
def four_files(desk, upstream):
    return {
        name: desk.patch(f"Fix {name}", {name: numbered(word=name, n20=f"fixed {name}")}) for name in "abcd"
    }


@pytest.fixture
def four(desk, four_files):
    """Four independent patches, committed."""
    desk.series(four_files)
    desk.commit()
    return four_files


def changes(review):
    return {name: patch["change"] for name, patch in review.items()}


def changed_lines(patch):
    lines = patch["diffs"][0]["diff"].splitlines()
    return [line for line in lines if line[0] in "+-" and not line.startswith(("+++ ", "--- "))]

"""Random ways to resolve a rebase or a bump lose no line that the user wrote, and mix up no patches.

`PROPERTY_SEEDS=1000 pytest tests/rebase/test_random_resolving.py` tries more of them.
"""

import json
import os
import random
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.bump.projects import Projects
from tests.support.cli import Patchq
from tests.support.direct import carry
from tests.support.repo import Repo, numbered

NAMES = ("a.txt", "b.txt", "c.txt")
PATCHES = 4
CONFLICT = re.compile(r"^<{7} .*?\n(.*?)^\|{7} .*?^={7}\n(.*?)^>{7} .*?\n", re.DOTALL | re.MULTILINE)
TOOL = '[merge]\ntool = both\n[mergetool "both"]\ntrustExitCode = true\n'
TOOL += "cmd = git merge-file -p --union $LOCAL $BASE $REMOTE > $MERGED\n"
COMMAND = "for f in $(git diff --name-only --diff-filter=U); do"
COMMAND += (
    " sed '/^|||||||/,/^=======/d; /^<<<<<<</d; /^>>>>>>>/d' $f > .git/new; cp .git/new $f; git add $f; done"
)


def text(name, changes):
    """Patch N changes line 20N+5 of a file, and lines written by hand for it go after line 20N+13."""
    return numbered(20 * PATCHES, name, **changes)


class User:
    def __init__(self, patchq, tmp_path, seed):
        self.patchq, self.random, self.tree = patchq, random.Random(seed), Repo(tmp_path / "tree")
        self.written = {}  # each line written by hand, with the patch that it is for
        self.files = {}  # by patch, the files that it changes
        self.output, self.steps, self.report = "", 0, {}
        self.is_bump = self.random.random() < 0.3
        self.make_projects(tmp_path)

    def make_projects(self, tmp_path):
        upstream = Repo.create(tmp_path / "lib")
        upstream.commit("Start", {name: text(name, {}) for name in NAMES}, tag="v1")
        ours, theirs, patches = {name: {} for name in NAMES}, {name: {} for name in NAMES}, {}
        for number in range(PATCHES):
            patch, line = f"p{number}", 20 * number + 5
            self.files[patch] = self.random.sample(NAMES, self.random.choice((1, 2, 2)))
            for name in self.files[patch]:
                ours[name][f"n{line}"] = own = f"{patch} changes {name[0]}_{number} in edition0"
                fates = [
                    {f"n{line}": f"upstream rewrote {name} {line}"},
                    {f"n{line + 1}": f"upstream is adjacent in {name} {line}"},
                    {f"n{line + 3}": f"{name} number {line + 3}\n{own}"},  # looks like a landing
                    {},
                ]
                theirs[name] |= self.random.choices(fates, (4, 4, 1, 2))[0]
            patches[patch] = {name: text(name, ours[name]) for name in self.files[patch]}
            upstream.commit(f"Work {number}", {name: text(name, theirs[name]) for name in NAMES})
        upstream.git("tag", "v2")
        if self.is_bump:
            self.projects = Projects(self.patchq, tmp_path)
            self.projects.add("other", self.random.choice(("clean", "conflict")))
            with self.projects.map.open("a") as file:
                file.write(f"  lib:\n    url: '{upstream.path}'\n")
        carry(self.patchq, upstream, patches)

    def note(self, *what):
        """Pytest shows this if the test fails."""
        self.steps += 1
        print(*what)

    def run(self, *args):
        done = self.patchq(*args, "--json", code=None)
        self.note(*args, f"exits {done.returncode}", done.stderr)
        self.output += done.stdout + done.stderr
        assert done.returncode in (0, 1, 2)
        report = json.loads(done.stdout or "{}")  # a refusal prints no result
        for one in report.get("projects", [report]):
            if one.get("project") == "lib" and "workdir" in one:
                self.report = one
        if self.stop and not self.report["workdir"]:  # a change to the series has brought up another stop
            self.run("rebase", "lib", "--continue")
        return done.returncode

    def start(self):
        flags = self.some(["--accept-suggestions"], 0.1)
        self.run("bump", *flags) if self.is_bump else self.run("rebase", "lib", "--onto", "v2", *flags)

    def some(self, items, chance):
        return items if self.random.random() < chance else []

    @property
    def stop(self):
        stops = ("conflict", "likely-upstreamed")
        patches = self.report["patches"]
        return next((p for p in patches if p["verdict"] in stops and p["settled"] != "dropped"), None)

    @property
    def folder(self):
        return Path(self.report["workdir"])

    def hand_line(self):
        line = f"by hand {len(self.written)} for {self.stop['name']}.\n"
        self.written[line] = self.stop["name"]
        return line

    def edit(self, name, *, resolves):
        file = self.folder / name
        if not file.is_file():
            return
        place = f"{name} number {20 * int(self.stop['name'][1]) + 13}\n"
        content = file.read_text().replace(place, place + self.hand_line())
        file.write_text(CONFLICT.sub(r"\1\2", content) if resolves else content)
        self.note("edit", str(file), resolves)
        self.stage(name)

    def stage(self, name):
        if self.folder == self.tree.path and self.random.random() < 0.85:
            self.tree.git("add", "--", name)

    def resolve_by_hand(self):
        for conflict in self.stop["conflicts"]:
            if self.random.random() < 0.8:
                self.edit(conflict["path"], resolves=self.random.random() < 0.85)

    def edit_another_file(self):
        name, patch = self.random.choice(NAMES), self.stop["name"]
        if self.folder != self.tree.path:
            self.run("rebase", "lib", "--open", name, *self.accept_one(0.3))
        if self.stop and self.stop["name"] == patch:
            self.edit(name, resolves=True)

    def add_a_file(self):
        name = f"new-{len(self.written)}" + self.random.choice((".txt", ".txt", ".orig"))
        (self.folder / name).write_text(self.hand_line())
        self.note("add", name)
        self.stage(name)

    def check_out(self):
        if self.run("checkout", "lib", self.tree.path, "--pending") == 0:
            self.run("rebase", "lib")

    def change_the_series(self):
        """Changes a patch as a pull would, while the rebase waits."""
        file = self.patchq.root / f"series/lib/v1/p{self.random.randrange(PATCHES)}.patch"
        edition = f"edition{self.steps}"
        file.write_text(re.sub(r"(?m)^(\+.*)edition\d+", rf"\g<1>{edition}", file.read_text()))
        self.note("change", file.name, edition)

    def accept_one(self, chance):
        ids = [one["id"] for conflict in self.stop["conflicts"] for one in conflict["suggestions"]]
        return self.some(["--accept", self.random.choice(ids)], chance) if ids else []

    def answer(self):
        take = ["--take", self.random.choice(("upstream", "patch"))]
        flags = [
            *self.some(["--continue"], 0.6),
            *self.some([*take, *self.some(["--only", self.random.choice(NAMES)], 0.3)], 0.3),
            *self.accept_one(0.35),
            *self.some(["--accept-suggestions"], 0.15),
            *self.some(["--drop", f"p{self.random.randrange(PATCHES)}"], 0.1),
            *self.some(["--keep", self.stop["name"]], 0.5 if self.stop["verdict"] != "conflict" else 0.02),
            *self.some(["--accept-likely"], 0.05),
            *self.some(["--mergetool"], 0.04),
            *self.some(["--resolve-with", COMMAND], 0.1 if shutil.which("sh") else 0),
            *self.some(["--share"], 0.05),
        ]
        self.run("rebase", "lib", *flags)

    def hand_over(self):
        """A clone that has only the shared files must come to the same stop, on the same tree."""
        self.run("rebase", "lib", "--continue", "--share")
        if not self.stop:
            return
        other = Patchq(self.patchq.root.with_name(f"clone-{self.steps}"))
        shutil.copytree(
            self.patchq.root, other.root, ignore=shutil.ignore_patterns(".patchq"), dirs_exist_ok=True
        )
        other("rebase", "lib", code=1)
        assert other.files("pending") == self.patchq.files("pending")
        ours, theirs = (
            json.loads(one.files(".patchq/rebase/lib")["state.json"]) for one in (self.patchq, other)
        )
        assert theirs["stop"]["patch"] == self.stop["name"]
        assert theirs["stop"]["tree"] == ours["stop"]["tree"]

    def begin_again(self):
        if self.random.random() < 0.5:
            self.run(*(("bump",) if self.is_bump else ("rebase", "lib")), "--abort")
        self.start()

    def finish(self):
        for _ in range(4 * PATCHES):
            if not self.stop:
                break
            for conflict in self.stop["conflicts"]:
                if (file := self.folder / conflict["path"]).is_file():
                    file.write_text(CONFLICT.sub(r"\1\2", file.read_text()))
            if self.folder == self.tree.path:
                self.tree.git("add", "-u")
            keep = ["--keep", self.stop["name"]] if self.stop["verdict"] != "conflict" else []
            if self.run("rebase", "lib", "--continue", *keep) == 2:
                self.run("rebase", "lib", "--continue")
        assert not self.stop
        if self.is_bump and (self.patchq.root / ".patchq/rebase/other/work").exists():
            self.projects.resolve("other")
            self.run("rebase", "other", "--continue")
        elif (self.patchq.root / ".patchq/rebase/lib").exists():
            self.run("rebase", "lib", "--continue")

    def named_copies(self):
        """Gives the text of every copy that some command's output has named."""
        folders = (one for one in self.patchq.root.glob(".patchq/set-aside/*") if str(one) in self.output)
        texts = [file.read_text() for folder in folders for file in folder.rglob("*") if file.is_file()]
        if branches := re.findall(r"on the branch (\S+) of", self.output):
            search = ["git", "grep", "-h", "by hand", *branches]
            texts.append(subprocess.run(search, cwd=self.tree.path, capture_output=True, text=True).stdout)
        if self.tree.path.exists():  # an untracked file stays where the user put it
            texts += [(self.tree.path / name).read_text() for name in self.tree.git("ls-files", "-o").split()]
        return "".join(texts)

    def check(self):
        assert not (self.patchq.root / "pending").exists()
        assert (self.patchq.root / "series/lib/v2/series.yaml").exists()
        changes = {
            file.stem: "".join(re.findall(r"(?m)^[-+].*\n", file.read_text()))
            for file in self.patchq.root.glob("series/lib/v2/*.patch")
        }
        copies = self.named_copies()
        for line, patch in self.written.items():
            assert f"+{line}" in changes.get(patch, "") or line in copies, line
        for patch, changed in changes.items():
            owners = re.findall(r"(?m)^.(p\d) changes |by hand \d+ for (p\d)", changed)
            assert {own or by_hand for own, by_hand in owners} <= {patch}, (patch, changed)
        for patch in self.report["patches"]:
            if patch["name"] in changes:
                self.check_own_lines(patch, changes[patch["name"]])

    def check_own_lines(self, patch, changed):
        """Each line of a carried patch is still in it, unless upstream has it or it is reported as lost."""
        source = (self.patchq.root / f"series/lib/v1/{patch['name']}.patch").read_text()
        lost = "\n".join(loss["text"] for loss in patch["lost"])
        for line in re.findall(r"(?m)^\+p\d changes .*", source):
            is_upstream = line.endswith("edition0") and patch["upstream_commit"]
            assert line in changed or line in lost or is_upstream, line
            assert not (line in changed and line in lost), line


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROPERTY_SEEDS", "24"))))
def test_no_line_is_lost_and_no_patch_gains_anothers(patchq, tmp_path, sealed_environment, seed):
    (sealed_environment / ".gitconfig").write_text(TOOL)
    user = User(patchq, tmp_path, seed)
    actions = {
        user.answer: 8,
        user.resolve_by_hand: 5,
        user.edit_another_file: 4,
        user.add_a_file: 2,
        user.change_the_series: 3,
        user.check_out: 0.7,
        user.begin_again: 0.7,
        user.hand_over: 2,
    }
    user.start()
    for action in user.random.choices(list(actions), list(actions.values()), k=12):
        if user.stop:
            action()
    user.finish()
    user.check()

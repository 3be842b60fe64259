"""Runs random commands, mixed with git in the workspace, and checks after each that nothing is lost.

Everything that a person writes holds a mark of its own. A command of patchq's may move a mark, and never
lose one. The workspace's git history doesn't count, as it holds only what somebody happened to commit.
"""

import os
import random
import re
import subprocess
from collections import Counter
from contextlib import suppress

import pytest

from patchq.job.state import load_state
from patchq.model.errors import BadInput
from patchq.workspace.workspace import Workspace
from tests.support.direct import carry
from tests.support.repo import IDENTITY, Repo, numbered
from tests.support.sandbox import built_once
from tests.support.states import capture, put_back

SEEDS = int(os.environ.get("PROPERTY_SEEDS", "24"))
GROUPS = 4
MOVES = 5
MARK = re.compile(rb"mark_\w+_end")
START = {
    "landed": {"a.txt": numbered(n5="call(mark_landed_end, once);")},
    "clash": {"b.txt": numbered(n5="mark_clash_end")},
    "try": {"c.txt": numbered(n5="mark_try_end")},
    "back": {"c.txt": numbered()},
    "release": {"version.txt": "mark_release_end\n"},
    "second": {"d.txt": numbered(n5="mark_second_end")},
}


def git(folder, *args):
    """A person's git may fail, as when there is nothing to stash."""
    return subprocess.run(["git", *args], cwd=folder, env={**os.environ, **IDENTITY}, capture_output=True)


class Person:
    def __init__(self, patchq, work, seed, tally):
        self.patchq, self.root, self.work, self.tally = patchq, patchq.root, work, tally
        self.random, self.marks, self.log = random.Random(seed), 0, [f"seed {seed}"]
        self.workspace = Workspace(self.root)  # one for the whole seed, since it caches what it has parsed

    def mark(self):
        self.marks += 1
        return f"mark_{self.marks}_end"

    def maybe(self, *args, chance=0.5):
        return args if self.random.random() < chance else ()

    def series(self):
        found = {}
        for version in self.workspace.versions("lib"):
            with suppress(BadInput):
                found[version] = self.workspace.series("lib", version)
        return found

    def version(self):
        return self.random.choice(list(self.series()) or ["v1"])

    def patch(self):
        version = self.version()
        patches = self.series()[version].patches if self.series() else ()
        return self.random.choice([entry.name for entry in patches] or ["none"]), "--version", version

    def marks_kept(self, with_checkout):
        folders = ("series", "build", ".patchq/set-aside", ".patchq/resolutions", ".patchq/rebase/lib/work")
        files = [file for name in folders for file in (self.root / name).rglob("*")]
        texts = [file.read_bytes() for file in (*files, *self.work.path.glob("*.txt")) if file.is_file()]
        if pending := load_state(self.workspace, "lib"):
            texts.append(repr(pending.decisions).encode())
        if with_checkout:
            texts.append(git(self.work.path, "log", "-p", "--branches", "--not", "v1").stdout)
        return {mark for text in texts for mark in MARK.findall(text)}

    def run(self, *args):
        self.log.append(" ".join(map(str, args)))
        with_checkout = args[0] in ("checkout", "save") or (self.root / ".patchq/rebase/lib").exists()
        before, marks = self.series(), self.marks_kept(with_checkout)
        done = self.patchq(*args, code=None)
        said = done.stdout + done.stderr
        self.log.append(f"  -> {done.returncode}: {said}")
        self.tally[args[0], done.returncode] += 1
        assert done.returncode in (0, 1, 2)
        assert marks <= self.marks_kept(with_checkout)
        if args[0] == "undo":
            assert done.returncode or "Took back" in said
        else:
            self.check_records(before, self.series(), said)

    def check_records(self, before, after, said):
        assert before.keys() <= after.keys()
        for version, new in after.items():
            old = before.get(version) or before[new.rebased_from]
            carried, recorded = ({one.name for one in part} for part in (new.patches, new.dropped))
            for entry in old.patches:
                assert entry.name in carried or (entry.name in recorded and entry.name in said), entry.name
            for record in old.dropped:
                assert record in new.dropped or record.name in said, record.name

    def git(self, *args):
        self.log.append(f"git {' '.join(args)}")
        return git(self.root, *args).returncode == 0

    def add(self):
        file, mark = self.root.parent / f"{self.random.choice(['fix', 'clash'])}.patch", self.mark()
        file.write_text(f"--- /dev/null\n+++ b/new{self.marks}.txt\n@@ -0,0 +1 @@\n+{mark}\n")
        self.run("import", "lib", file, "--version", self.version())

    def edit_one_of(self, pattern):
        if files := sorted(self.root.glob(pattern)):
            file = self.random.choice(files)
            self.log.append(f"edit {file}")
            file.write_bytes(
                MARK.sub(lambda found: found[0] + b" " + self.mark().encode(), file.read_bytes())
            )

    def edit_patch(self):
        self.edit_one_of("series/lib/*/[!tbl]*.patch")  # the others must go on matching something

    def drop(self):
        name, *version = self.patch()
        self.run("drop", "lib", self.random.choice([name, name, "1-2", "*e*"]), *version)

    def rearrange(self):
        choices = [("move", "--to", "1"), ("set", "--release-only", "ours")]
        command, *options = self.random.choice(choices)
        self.run(command, "lib", *self.patch(), *options)

    def copy(self):
        name, _, source = self.patch()
        target = self.random.choice([one for one in self.series() if one != source] or [source])
        self.run("copy", "lib", name, "--from", source, "--to", target, *self.maybe("--replace", chance=0.7))

    def pick(self):
        self.run("pick", "lib", "v2", "--version", self.version())

    def rebase(self):
        how = self.random.choice([("--force",), ("--force",), ("--in-place",), ()])
        answers = self.random.choice([(), ("--drop", "clash"), ("--drop", "2-6"), ("--accept-likely",)])
        self.run(
            "rebase",
            "lib",
            "--version",
            "v1",
            "--onto",
            self.random.choice(["v2", "v3"]),
            *how,
            *answers,
        )
        self.settle()

    def bump(self):
        self.run("bump", "--onto", "v3")
        self.settle()

    def settle(self):
        for _ in range(self.random.randrange(3)):
            if not (pending := load_state(self.workspace, "lib")):
                return
            if self.maybe(True, chance=0.1):
                self.run("checkout", "lib", self.work.path, "--pending")
                pending = load_state(self.workspace, "lib")
            folder = self.work.path if pending.checkout else self.root / ".patchq/rebase/lib/work"
            for path in self.maybe(*(pending.stop.files if pending.stop else ()), chance=0.7):
                self.log.append(f"resolve {path}")
                Repo(folder).write({path: numbered(n5=self.mark())})
                if pending.checkout:
                    git(folder, "add", path)
            answers = [
                ("--continue",),
                ("--continue",),
                ("--abort",),
                ("--drop", (pending.stop and pending.stop.patch)),
                ("--take", "upstream"),
            ]
            self.run("rebase", "lib", *self.random.choice(answers))

    def undo(self):
        self.run("undo")

    def checkout(self):
        self.run(
            "checkout", "lib", self.work.path, "--version", self.version(), *self.maybe("--force", chance=0.7)
        )

    def commit_in_checkout(self):
        how = self.random.choice(["new", "new", "amend", "remove"])
        self.log.append(f"{how} a commit")
        if how == "remove":
            git(self.work.path, "reset", "-q", "--hard", "HEAD^")
        else:
            self.work.write({f"work{self.marks}.txt": self.mark() + "\n"})
            git(self.work.path, "add", "-A")
            git(self.work.path, "commit", *(("--amend", "--no-edit") if how == "amend" else ("-m", "work")))
        if self.maybe(True, chance=0.7):
            self.run("save", self.work.path)
            for move in self.maybe(self.random.choice([self.undo, self.stash]), self.checkout, chance=0.3):
                move()

    def export(self):
        self.edit_one_of("build/patches/lib/*.patch")
        self.run("export", "--version", self.version(), *self.maybe("--force"))

    def stash(self):
        if not self.git("stash", "pop"):
            self.git("reset", "-q")
            self.git("stash", "-u")

    def switch(self):
        if self.maybe(True):
            self.git("add", "-A")
            self.git("commit", "-m", "Work")
        self.git("checkout", self.random.choice(["-", "other"]))

    def merge(self):
        self.git("add", "-A")
        self.git("commit", "-m", "Work")
        if not self.git("merge", "--no-edit", "-X", "theirs", self.random.choice(["main", "other"])):
            self.git("merge", "--abort")

    def move(self):
        often = [self.add, self.drop, self.rebase, self.undo]
        others = [self.edit_patch, self.rearrange, self.copy, self.pick, self.bump, self.settle, self.export]
        in_git = [self.commit_in_checkout, self.checkout, self.stash, self.switch, self.merge]
        self.random.choice([*often, *often, self.rebase, self.edit_patch, *others, *in_git])()


@pytest.fixture
@built_once
def work(patchq, upstream, tmp_path):
    """Gives the workspace two branches, of which `other` has a second version, and makes a checkout."""
    upstream.commit("Start", {f"{name}.txt": numbered() for name in "abcd"}, tag="v1")
    patchq("init")
    patchq.start(upstream.path)
    carry(patchq, upstream, START)
    patchq("set", "lib", "release", "--release-only", "ours")
    upstream.commit("Land", START["landed"], tag="v2")
    upstream.commit("Clash", {"b.txt": numbered(n5="theirs"), "d.txt": numbered(n5="theirs")}, tag="v3")
    patchq("checkout", "lib", tmp_path / "work")
    patchq("export")
    own = Repo(patchq.root)
    own.git("init", "-q", "-b", "main", "--template=")
    own.commit("Start", {".gitignore": "build\n"})
    own.git("checkout", "-q", "-b", "other")
    patchq("rebase", "lib", "--onto", "v2")
    carry(patchq, upstream, {"own": {"own.txt": "mark_own_end\n"}}, base="v2")
    own.commit("Bump")
    return Repo(tmp_path / "work")


@pytest.mark.parametrize("group", range(GROUPS))
def test_nothing_is_lost(patchq, work, group):
    folders, tally = [patchq.root, work.path], Counter()
    start = capture(folders)
    for seed in range(group, SEEDS, GROUPS):
        put_back(folders, start)
        person = Person(patchq, work, seed, tally)
        try:
            for args in person.maybe(("checkout", "main")):
                person.git(*args)
            for _ in range(MOVES):
                person.move()
        except Exception:
            print("\n".join(person.log))
            raise
    print(sorted(tally.items()))
    assert sum(count for (_, code), count in tally.items() if code == 0) > tally.total() / 3

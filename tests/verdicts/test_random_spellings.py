"""A fix lands, and upstream moves and renames its code. Switched off it stays, and laid out anew it goes."""

import os
import random

import pytest

import patchq as api
from tests.verdicts.spellings import DIALECTS
from tests.verdicts.test_random_code import commit

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "30")))
WORDS = ["queue", "kernel", "buffer", "device", "handle", "launch", "tensor", "layout", "offset", "cache"]
FIX, OLD = "synchronize_stream", "poll_events"


class Program:
    """Three functions, of which `fixed` has a slot for the statement that the patch is about."""

    def __init__(self, rng, dialect):
        self.rng, self.dialect = rng, dialect
        self.files = {f"one{dialect.suffix}": ["first", "fixed", "last"]}
        self.names = {name: f"{name}_{rng.choice(WORDS)}" for name in ("first", "fixed", "last")}
        self.calls = {name: [f"{rng.choice(WORDS)}_{name}{n}" for n in range(6)] for name in self.names}
        self.argument, self.layout, self.slot = "context", dialect.call, rng.randint(0, 6)
        self.old = rng.choice(["", OLD])
        self.spelling = "~"

    def call(self, name):
        return self.layout.format(name=name, argument=self.argument) if name else ""

    def texts(self):
        def function(name):
            statements = list(map(self.call, self.calls[name]))
            if name == "fixed":
                statements.insert(
                    self.slot, self.spelling.replace("@", self.call(FIX)).replace("~", self.call(self.old))
                )
            return self.dialect.function(self.names[name], statements)

        return {path: "".join(map(function, names)) for path, names in self.files.items() if names}

    def shuffle(self):
        """Changes where the code is, or what it is called."""
        rng, home = self.rng, next(path for path, names in self.files.items() if "fixed" in names)
        action = rng.choice(
            ["move", "move away", "rename file", "rename function", "rename argument", "other"]
        )
        if action.startswith("move"):
            self.files[home].remove("fixed")
            names = self.files.setdefault(f"away/{home}" if action == "move away" else home, [])
            names.insert(rng.choice([0, len(names)]), "fixed")
        elif action == "rename file":
            self.files[f"src/{home}"] = self.files.pop(home)
        elif action == "rename function":
            self.names["fixed"] += "_impl"
        elif action == "rename argument":
            self.argument = f"{rng.choice(WORDS)}_state"
        else:
            self.calls["last"].append(f"more_{len(self.calls['last'])}")


def judge(patchq, upstream, program, change):
    """Lands the fix, and calls `change` among some commits that shuffle the code."""
    rng = program.rng
    script = [commit("main", "Start", program.texts()), "reset refs/tags/v1\nfrom refs/heads/main\n"]
    program.spelling = "@"
    script.append(commit("fork", "Fix", program.texts(), "from refs/tags/v1\n"))
    script.append(commit("main", rng.choice(["Fix", "Work"]), program.texts()))
    actions = [*[program.shuffle] * rng.randint(0, 2), change, *[program.shuffle] * rng.randint(0, 1)]
    for action in actions:
        action()
        script.append(commit("main", "Work", program.texts()))
    upstream.raw("fast-import", "--quiet", stdin="".join(script).encode())
    patchq.start(upstream.path)("import", "lib", "--range", "v1..fork")
    return api.open_workspace(patchq.root).rebase("lib", onto="main", dry_run=True).patches[0]


SWITCHES = [(dialect, spelling) for dialect in DIALECTS for spelling in (*dialect.switches, "~")]


@pytest.mark.parametrize("seed", range(max(len(SWITCHES), len(SEEDS))))
def test_a_fix_that_was_switched_off_or_reverted_is_not_dropped(patchq, upstream, seed):
    dialect, spelling = SWITCHES[seed % len(SWITCHES)]
    program = Program(random.Random(seed), dialect)

    def switch_off():
        program.spelling = spelling
        if program.rng.random() < 0.5:
            program.calls["first"].append("other_work")

    found = judge(patchq, upstream, program, switch_off)
    assert found.verdict != "upstreamed", repr(
        (spelling, found.reason, [one.event for one in found.hunks[0].timeline])
    )


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fix_that_was_moved_and_laid_out_anew_is_dropped(patchq, upstream, seed):
    program = Program(random.Random(seed), DIALECTS[seed % len(DIALECTS)])

    def reformat():
        program.layout = program.rng.choice(program.dialect.layouts)

    found = judge(patchq, upstream, program, reformat)
    assert (found.verdict, found.changed_by) == ("upstreamed", ()), (program.layout, found.reason)

"""Upstream copies, moves and half-patches functions at random. A patch that its own code lacks stays."""

import os
import random

import pytest

import patchq as api

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "30")))
WORDS = ["queue", "kernel", "stream", "buffer", "device", "handle", "launch", "tensor", "layout", "offset"]
FUNCTIONS, SLOTS = 6, 2


class Code:
    """Functions with slots between their lines, so that the truth is known without reading a diff."""

    def __init__(self, rng):
        self.rng, self.serial = rng, 0
        names = [f"function_{number}" for number in range(FUNCTIONS)]
        self.files = {"one.c": names[::2], "two.c": names[1::2]}
        self.filler = {name: [self.lines(rng.randint(1, 3)) for _ in range(SLOTS + 1)] for name in names}
        self.slots = {(name, slot): self.lines(rng.randint(0, 2)) for name in names for slot in range(SLOTS)}

    def lines(self, count):
        self.serial += count
        word = self.rng.choice
        return [f"    {word(WORDS)}_step{self.serial - n}({word(WORDS)});\n" for n in range(count)]

    def texts(self, changed=None):
        slots = self.slots | (changed or {})

        def function(name):
            parts = (lines + slots.get((name, at), []) for at, lines in enumerate(self.filler[name]))
            return f"void {name}(context c) {{\n{''.join(line for part in parts for line in part)}}}\n\n"

        return {path: "".join(map(function, names)) for path, names in self.files.items() if names}

    def position(self, name):
        return next((names, names.index(name)) for names in self.files.values() if name in names)

    def move(self, name, path):
        self.position(name)[0].remove(name)
        names = self.files.setdefault(path, [])
        names.insert(self.rng.randint(0, len(names)), name)

    def duplicate(self, name, slots):
        """Puts a copy, with these slots, right where the function stands."""
        self.serial += 1
        copy = f"copy_{self.serial}"
        self.filler[copy] = list(self.filler[name])
        self.slots |= {(copy, at): slots.get((name, at), self.slots[name, at]) for at in range(SLOTS)}
        names, place = self.position(name)
        names.insert(place + self.rng.randint(0, 1), copy)


def commit(branch, subject, texts, start=""):
    files = "".join(f"M 100644 inline {path}\ndata {len(text)}\n{text}\n" for path, text in texts.items())
    header = f"commit refs/heads/{branch}\ncommitter Dev <dev@example.org> 1700000000 +0000\n"
    return f"{header}data {len(subject)}\n{subject}\n{start}deleteall\n{files}"


@pytest.mark.parametrize("seed", SEEDS)
def test_no_needed_patch_is_dropped(patchq, upstream, seed):
    rng = random.Random(seed)
    code = Code(rng)
    original = dict(code.slots)
    free = rng.sample(sorted(original), len(original))
    patches = [
        {slot: code.lines(rng.randint(not original[slot], 2)) for slot in [free.pop() for _ in range(size)]}
        for size in (rng.randint(1, 3) for _ in range(3))
    ]
    script, stacked = (
        [commit("main", "Start", code.texts()), "reset refs/tags/v1\nfrom refs/heads/main\n"],
        {},
    )
    for number, patch in enumerate(patches):
        stacked |= patch
        script.append(commit("fork", f"p{number}", code.texts(stacked), "from refs/tags/v1\n" * (not number)))

    is_plain = True  # nothing but landings and moves so far
    for _ in range(rng.randint(3, 10)):
        for _ in range(rng.choice([1, 1, 2])):
            patch = rng.choice(patches)
            slot = rng.choice(sorted(patch))
            action = rng.choice(["land", "land", "part", "revert", "move", "move away", "copy", "near"])
            is_plain &= action in ("land", "move", "move away")
            if action in ("land", "part"):
                code.slots |= patch if action == "land" else {slot: patch[slot]}
            elif action == "revert":
                code.slots[slot] = original[slot]
            elif action == "near":
                code.filler[slot[0]][slot[1]] = code.filler[slot[0]][slot[1]][:-1] + code.lines(1)
            elif action == "copy":
                code.duplicate(slot[0], rng.choice([patch, original]))
            else:
                code.move(slot[0], rng.choice(["one.c", "two.c"] + ["new.c"] * 4 * (action == "move away")))
        script.append(commit("main", "Work", code.texts()))
    upstream.raw("fast-import", "--quiet", stdin="".join(script).encode())
    patchq.start(upstream.path)("import", "lib", "--range", "v1..fork")

    result = api.open_workspace(patchq.root).rebase("lib", onto="main", dry_run=True)
    for patch, found in zip(patches, result.patches, strict=True):
        lacking = [slot for slot, lines in patch.items() if code.slots[slot] != lines]
        if lacking and found.changed_by:  # other work took a lesser part back
            assert 2 * len(lacking) < len(patch), found
        elif lacking:
            assert found.verdict != "upstreamed", found
            if found.verdict == "partial":  # no hunk may be left behind either
                assert sum(not hunk.state.startswith("landed") for hunk in found.hunks) >= len(lacking), found
        elif is_plain and all(patch.values()):
            assert found.verdict in ("upstreamed", "likely-upstreamed"), found

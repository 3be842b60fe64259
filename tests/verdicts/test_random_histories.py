"""Whatever upstream does, a patch that it lacks is never dropped."""

import os
import random

import pytest

from tests.support.direct import carry, dry_run

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "30")))
WORDS = ["queue", "kernel", "stream", "buffer", "device", "handle", "launch", "tensor", "layout", "offset"]
SLOTS = 8


class Model:
    """Upstream's files as slots, so that the truth about each patch is known without reading a diff."""

    def __init__(self, rng):
        self.rng = rng
        self.serial = 0
        self.paths = {0: "src/one.c", 1: "src/two.c"}
        self.filler = {(file, slot): self.lines(4) for file in self.paths for slot in range(SLOTS + 1)}
        self.slots = {
            (file, slot): self.lines(rng.randint(0, 2)) for file in self.paths for slot in range(SLOTS)
        }

    def lines(self, count):
        made = []
        for _ in range(count):
            self.serial += 1
            made.append(f"{self.rng.choice(WORDS)}_{self.serial}({self.rng.choice(WORDS)});")
            made += self.rng.choice([[], [], [""], ["}"]])
        return made

    def files(self, changed=None):
        slots = self.slots | (changed or {})
        return {
            path: "".join(
                f"{line}\n"
                for slot in range(SLOTS + 1)
                for line in self.filler[file, slot] + slots.get((file, slot), [])
            )
            for file, path in self.paths.items()
        }


@pytest.mark.parametrize("seed", SEEDS)
def test_no_needed_patch_is_dropped(patchq, upstream, seed):
    rng = random.Random(seed)
    model = Model(rng)
    original = dict(model.slots)
    upstream.commit("Start", model.files(), tag="v1")
    free = rng.sample(sorted(original), len(original))
    patches = [
        {
            slot: model.lines(rng.randint(not original[slot], 2))
            for slot in (free.pop() for _ in range(rng.randint(1, 3)))
        }
        for _ in range(4)
    ]
    stacked = {}
    carry(
        patchq,
        upstream,
        {f"p{n}": model.files(stacked := stacked | patch) for n, patch in enumerate(patches)},
    )

    landed, untouched_since = {}, {}
    for _ in range(rng.randint(4, 14)):
        number = rng.randrange(len(patches))
        patch, slot = patches[number], rng.choice(sorted(patches[number]))
        action = rng.choice(
            ["land", "land", "squash", "edit", "revert", "revert one", "rewrite", "near", "move"]
        )
        gone, landing = {}, []
        if action in ("land", "squash"):
            chosen = {number, rng.randrange(len(patches))} if action == "squash" else {number}
            landing = [one for one in chosen if not any(landed.get(place) for place in patches[one])]
            for one in landing:
                model.slots |= patches[one]
                landed |= dict.fromkeys(patches[one], True)
        elif action == "edit" and landed.get(slot) and model.slots[slot]:
            model.slots[slot] = [model.slots[slot][0].replace("(", "(fast, "), *model.slots[slot][1:]]
            untouched_since.pop(number, None)
        elif action.startswith("revert"):
            for place in patch if action == "revert" else [slot]:
                model.slots[place], landed[place] = original[place], False
            untouched_since.pop(number, None)
        elif action == "rewrite" and not landed.get(slot):
            model.slots[slot] = model.lines(rng.randint(1, 2))
        elif action == "near":
            model.filler[slot] = model.filler[slot][:-1] + model.lines(1)
        elif action == "move" and model.paths[slot[0]].startswith("src/"):
            gone = {model.paths[slot[0]]: None}
            model.paths[slot[0]] = model.paths[slot[0]].replace("src/", "lib/")
        commit = upstream.commit("Work", model.files() | gone)
        untouched_since |= dict.fromkeys(landing, commit)

    for number, judgement in enumerate(dry_run(patchq).patches):
        if not all(landed.get(slot) for slot in patches[number]):
            assert judgement.verdict != "upstreamed", judgement
        elif number in untouched_since and any(patches[number].values()):  # removals alone prove little
            assert judgement.verdict in ("upstreamed", "likely-upstreamed"), judgement

"""Random pairs of edits, in which every line can be told from every other by one word."""

import random
import re
from collections import Counter
from contextlib import closing

from patchq.git.store import Store
from patchq.git.trees import graft
from patchq.merge.blobs import BlobCache
from patchq.merge.change import FileChange
from patchq.merge.drafts import overlay
from patchq.merge.markers import side_of
from patchq.merge.suggestions import Sources, suggest
from patchq.merge.trees import merge_change
from patchq.model.objects import EMPTY_TREE, FILE, Entry

NAME = re.compile(r"step_[a-z]+")
MARK = re.compile(r"(?:ours|theirs)_[a-z]+")


def word(rng, kind):
    return kind + "_" + "".join(rng.choices("abcdefghijklmnop", k=8))


def new_line(rng):
    return f"{word(rng, 'step')}({word(rng, 'left')}, {word(rng, 'right')});" + rng.choice(["", " // note"])


def edited(rng, lines, side, shared):
    lines = list(lines)
    for _ in range(rng.randint(1, 3)):
        at, size = rng.randrange(len(lines)), rng.randint(1, 3)
        kind = rng.choice(
            ["add", "add", "shared", "remove", "replace", "word", "word", "blank", "indent", "move"]
        )
        if kind in ("add", "replace"):
            lines[at : at + size * (kind == "replace")] = [new_line(rng) for _ in range(size)]
        elif kind == "shared" and shared not in map(str.strip, lines):
            lines.insert(at, shared)
        elif kind == "remove":
            del lines[at : at + size]
        elif kind == "word" and shared not in lines[at]:
            lines[at] = re.sub(rng.choice(["left", "right"]) + "_[a-z]+", word(rng, side), lines[at])
        elif kind == "blank":
            lines[at] = "" if lines[at] else new_line(rng)
        elif kind == "indent" and side == "ours":
            lines[at : at + 6] = [f"    {line}" if line else "" for line in lines[at : at + 6]]
        elif kind == "move" and side == "ours":
            block, lines[at : at + 5] = lines[at : at + 5], []
            lines.insert(to := rng.randint(0, len(lines)), "")
            lines[to:to] = block
    return lines


def suggested(blobs, texts):
    """Gives the file with every suggestion taken, if that resolves a conflict."""
    base, ours, theirs = (Entry(FILE, blobs.store.write("blob", text.encode())) for text in texts)
    change = (FileChange("f", "f", base, theirs),)
    failed = merge_change(blobs, change, graft(blobs.store, EMPTY_TREE, {"f": ours}))
    found = suggest(
        blobs,
        change,
        failed.tree,
        failed.conflicts,
        Sources({}.get, lambda _: {}, lambda _: False, lambda: None),
    )
    if not (found.spots and all(spot.suggestion for spot in found.spots)):
        return None
    made = [one for spot in found.spots for one in spot.suggestion.replacements]
    return side_of(overlay(found.trees.text("f"), made), "ours").decode()


def check(blobs, seed):
    rng = random.Random(seed)
    lines, shared = [new_line(rng) if rng.random() < 0.85 else "" for _ in range(14)], new_line(rng)
    sides = [lines, edited(rng, lines, "ours", shared), edited(rng, lines, "theirs", shared)]
    texts = ["\n".join(side) + "\n" * (rng.random() < 0.9) for side in sides]
    if (merged := suggested(blobs, texts)) is None:
        return False
    base, ours, theirs = (set(NAME.findall(text)) for text in texts)
    got = Counter(NAME.findall(merged))
    assert not (ours & theirs | (ours | theirs) - base) - got.keys(), f"seed {seed} loses a line"
    assert not (base - (ours & theirs)) & got.keys(), f"seed {seed} brings a removed line back"
    assert set(got.values()) <= {1}, f"seed {seed} doubles a line"
    assert all(len(NAME.findall(line)) <= 1 for line in merged.splitlines()), f"seed {seed} joins lines"
    assert set(MARK.findall("".join(texts))) == set(MARK.findall(merged)), f"seed {seed} loses an edit"
    return True


def test_no_suggestion_loses_doubles_or_joins_a_line():
    with closing(Store()) as store:
        blobs = BlobCache(store)
        assert sum(check(blobs, seed) for seed in range(500)) > 80

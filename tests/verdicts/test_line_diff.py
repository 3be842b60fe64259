"""Large texts are diffed in parts, and that changes nothing but the time."""

import random

import pytest

from patchq.git import line_diff
from patchq.git.line_diff import Edit, LineDiff, edits_touching, line_edits
from patchq.git.store import Store
from patchq.merge.blobs import BlobCache, absent_words
from patchq.merge.lines import splice

LINES = [b"    statement_%d(with, some, arguments);\n" % number for number in range(4000)]


@pytest.mark.parametrize("seed", range(12))
def test_scattered_edits_are_those_of_one_whole_diff(seed, monkeypatch):
    rng, after = random.Random(seed), list(LINES)
    for number in range(rng.choice((2, 10, 200))):
        at = rng.randrange(len(after))
        after[at : at + rng.randrange(4)] = [b"new %d\n" % number] * rng.randrange(3)
    old, new = b"".join(LINES), b"".join(after)[: rng.choice((None, -1))]
    edits = line_edits(old, new)
    assert b"".join(splice(LINES, 0, len(LINES), [(edit, new.splitlines(True)) for edit in edits])) == new
    lazy, span = LineDiff(lambda: (old, new)), (at - 50, at + 50)
    near = lazy.exact_near(span)
    assert edits_touching(near, span) == edits_touching(edits, span)
    assert b"".join(splice(LINES, 0, len(LINES), [(edit, new.splitlines(True)) for edit in near])) == new
    assert lazy.exact() == edits
    monkeypatch.setattr(line_diff, "_cuts", lambda *_texts: [])
    assert edits == line_edits(old, new)


def test_a_block_that_moved_far_is_what_moved():
    after = [*LINES[:100], *LINES[1950:2050], *LINES[100:1950], *LINES[2050:-1]]
    assert line_edits(b"".join(LINES), b"".join(after)) == [
        Edit(100, 100, 100, 200),
        Edit(1950, 2050, 2050, 2050),
        Edit(3999, 4000, 3999, 3999),
    ]


@pytest.mark.parametrize("more", [0, 300])
def test_only_a_whole_word_counts_as_present(more):
    others = [b"absent%d" % number for number in range(more)]
    texts = [b"gfx1151 agfx90 aaa", b"sm_120(gfx90a)"]
    wanted = [b"gfx1151", b"gfx115", b"gfx90", b"gfx90a", b"aa", b"aaa", b"sm_120", b"sm", *others]
    assert absent_words(wanted, texts) == [b"gfx115", b"gfx90", b"aa", b"sm", *others]


@pytest.mark.parametrize("span", [(0, 3), (101, 101), (102, 110), (2500, 2600), (3998, 4001), (5000, 5002)])
def test_an_excerpt_is_a_slice_of_the_lines(span):
    store = Store()
    blobs = BlobCache(store)
    lines = [*LINES[:-1], b"no end"]
    assert blobs.excerpt(blobs.write(lines).id, span) == lines[slice(*span)]
    store.close()

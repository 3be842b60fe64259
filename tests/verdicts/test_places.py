"""Whether one text has a hunk, on blobs in memory. Each character of a short text stands for a line."""

from contextlib import closing

import pytest

from patchq.git.line_diff import line_edits
from patchq.git.store import Store
from patchq.judge.hunks import hunks_of
from patchq.judge.places import State, locate
from patchq.merge.blobs import BlobCache
from patchq.merge.change import FileChange
from patchq.merge.lines import splice
from patchq.merge.texts import merge_texts

LINES = {"?": "#if 0\n", ".": "#endif\n", " ": "\n", "}": "}\n", ">": "    call_x(of, the_patch);\n"}


@pytest.fixture(scope="module")
def blobs():
    with closing(Store()) as store:
        yield BlobCache(store)


def blob(blobs, text):
    return blobs.write([LINES.get(sign, f"call_{sign}(of, the_patch);\n").encode() for sign in text])


@pytest.mark.parametrize(
    ("before", "after", "found", "state"),
    [
        ("abc", "abxc", "abxc", State.PRESENT),
        ("abc", "abxc", "zabxcz", State.PRESENT),
        ("abc", "abxc", "abyxc", State.PRESENT),
        ("abcd", "abxcd", "ayxzd", State.PRESENT),
        ("abc", "abxc", "abcx", State.ORIGINAL),
        ("abc", "abxc", "ab?x.c", State.OTHER),
        ("abc", "abxc", "ab>c", State.OTHER),
        ("abc", "abxc", "abyc", State.OTHER),
        ("abc", "axc", "abxc", State.ORIGINAL),
        ("abc", "ac", "ac", State.PRESENT),
        ("abc", "ac", "a c", State.GONE),
        ("abcde", "abde", "ae", State.GONE),
        ("abc", "ac", "ayc", State.OTHER),
        ("a}c", "a}}c", "a}c}", State.ORIGINAL),
    ],
)
def test_the_state_of_a_hunk(blobs, before, after, found, state):
    (hunk,) = hunks_of(blobs, (FileChange("f", "f", blob(blobs, before), blob(blobs, after)),))
    assert locate(blobs, hunk, "f", blob(blobs, found)).state is state


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "merged"),
    [
        ("abcde", "xbcde", "abcdy", "xbcdy"),
        ("abcde", "xbcde", "xbcdy", "xbcdy"),
        ("abcde", "bcde", "abcd", "bcd"),
        ("a   b", "x   b", "a   y", "x   y"),
        ("abc", "xbc", "ayc", None),
        ("abc", "axc", "ayc", None),
        ("ab", "axb", "ayb", None),
    ],
)
def test_a_merge(blobs, base, ours, theirs, merged):
    versions = tuple(blob(blobs, text).id for text in (base, ours, theirs))
    merge_texts(blobs, [versions])
    result, is_clean = blobs.merges[versions]
    assert (result if is_clean else None) == (merged and blob(blobs, merged).id)


@pytest.mark.parametrize("place", [0, 1, 40, 41, 500, 959, 999, 1000])
@pytest.mark.parametrize("line", [b"line %d\n", b"%.0a\n", b"no end %d "], ids=["distinct", "alike", "long"])
def test_the_edits_of_a_large_text_lead_to_the_new_one(place, line):
    old = [line % number for number in range(1000)]
    old, new = (b"".join(text) for text in (old, [*old[:place], b"new\n", *old[place + 1 :]]))
    before, after = old.splitlines(True), new.splitlines(True)
    edits = [(edit, after) for edit in line_edits(old, new)]
    assert (splice(before, 0, len(before), edits), len(edits)) == (after, 1)

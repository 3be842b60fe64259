import random
import re
import subprocess

import pytest

from patchq.model.errors import BadInput
from patchq.patch.apply import ambiguous_hunks, apply_exactly, explain_failure
from patchq.patch.diff import split_files
from patchq.patch.line_ends import restore_line_ends
from tests.patch.samples import DIFF, HEADER, QUOTED_DIFF, diff_of, read_one


def edited(rng, lines, words):
    lines = list(lines)
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(lines))
        lines[at : at + rng.randint(0, 2)] = rng.choices(words, k=rng.randint(0, 3))
    return lines


def differential(repo, seed, count):
    """Applies random diffs to drifted files, here and with git. Returns how many each of them applied."""
    rng = random.Random(seed)
    old, new, drifted = {}, {}, {}
    for name in map(str, range(count)):
        words = rng.choice(
            [[b"a\n"] * 5 + [b"b\n"], [b"a\n", b"b\n"], [b"a\n", b"a \n", b"a\r\n", b"\n", b"--\n"]]
        )
        lines = rng.choices(words, k=rng.randrange(40))
        versions = (lines, edited(rng, lines, [*words, b"new\n"]), edited(rng, lines, words))
        is_open = rng.random() < 0.2
        for files, version in zip((old, new, drifted), versions, strict=True):
            content = b"".join(version)
            files[name] = content[:-1] if is_open and rng.random() < 0.8 else content
    repo.commit("old", old)
    repo.commit("new", new)
    diffs = [split_files(diff_of(repo, f"-U{context}")) for context in (0, 1, 1, 2, 3)]
    files = [rng.choice(options) for options in zip(*diffs, strict=True)]
    repo.write(drifted)
    command = ["git", "apply", "--reject", "--whitespace=nowarn"]
    patch = b"".join(file.text for file in files)
    log = subprocess.run(command, cwd=repo.path, input=patch, capture_output=True).stderr
    assert len(re.findall(rb"Checking patch", log)) == len(files)
    ours = theirs = 0
    for file in files:
        is_rejected = (repo.path / f"{file.path}.rej").exists()
        result = apply_exactly(file, drifted[file.path])
        theirs += not is_rejected
        if result is not None:
            ours += 1
            assert not is_rejected, (file.text, drifted[file.path])
            assert result == (repo.path / file.path).read_bytes(), (file.text, drifted[file.path])
    return ours, theirs


def test_applying_matches_git(upstream):
    ours, theirs = differential(upstream, seed=1, count=1000)
    assert ours > 0.9 * theirs > 200


def test_only_plain_edits_are_applied():
    assert apply_exactly(split_files(QUOTED_DIFF.encode() + b"\n")[0], b"") is None


def converted(repo, before, after, pattern=rb"\r?\n"):
    repo.commit("old", {"f": before})
    repo.commit("new", {"f": after})
    patch = read_one(re.sub(pattern, b"\r\n", diff_of(repo)))
    assert patch.line_ends_lost
    return restore_line_ends(patch.diff, {"f": before}.get)


@pytest.mark.parametrize("pattern", [rb"\r?\n", rb"\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"a\nb\n", b"a\nB\n"),
        (b"a\r\nb\r\nc\r\n", b"0\r\na\r\nB\r\nB\r\nc\r\n"),
        (b"a\r\nb", b"a\r\nb\r\nc"),
        (b"a\nb\nc\r\nd\r\n", b"a\nB\nc\r\nd\r\ne\r\n"),
        (b"a\r\nb\r\n", b"a\nb\n"),
        (b"a\r\nb\r\nc", b"a\nb\nc"),
        (b"a\nb\n", b"a\r\nb\r\n"),
        (b"a\nb\r\nc\n", b"a\nb\nc\n"),
    ],
)
def test_line_ends_come_back(upstream, before, after, pattern):
    assert converted(upstream, before, after, pattern) == diff_of(upstream)


@pytest.mark.parametrize("last", [b"", b"z"])
def test_a_conversion_with_edits_is_refused_when_its_evidence_is_gone(upstream, last):
    with pytest.raises(BadInput, match="line ends of f"):
        converted(upstream, b"a\r\nb\r\nc\r\nd\r\n" + last, b"a\nb\nc\nD\n" + last)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (None, "It changes f.txt, which doesn't exist."),
        (
            b"one\nTWO\nthree\n",
            "Hunk 1 of f.txt doesn't fit: it expects 'two' at line 2, but the file has 'TWO'.",
        ),
        (b"one\n2\nthree\n", "already applied"),
        (b"one\r\ntwo\r\nthree\r\n", "Only the line ends differ"),
        (b"one\n\ttwo\nthree\n", "Only whitespace differs"),
        (b"one\n", "past the end"),
        (b"zero\none\ntwo\nthree\n", "the file's start"),
    ],
)
def test_misfits_are_explained(content, words):
    assert words in explain_failure(DIFF, lambda _: content)


def test_an_existing_file_is_explained():
    diff = QUOTED_DIFF.encode() + b"\n"
    assert explain_failure(diff, lambda _: b"other\n") == "It creates q, which already exists."
    assert "already applied" in explain_failure(diff, lambda _: b"quoted\n")


def test_a_hunk_is_ambiguous_only_when_nothing_places_it():
    def hunk(line, word):
        return b"@@ -%d,3 +%d,3 @@\n {\n-%s\n+new\n }\n" % (line, line, word)

    read = {"f.txt": b"\n\n{\nonce\n}\n{\ntwice\n}\n{\ntwice\n}\n"}.get
    assert ambiguous_hunks(HEADER + hunk(9, b"twice"), read) == []
    assert ambiguous_hunks(HEADER + hunk(2, b"once") + hunk(5, b"twice"), read) == []
    assert ambiguous_hunks(HEADER + hunk(5, b"twice"), read) == [
        "Hunk 1 of f.txt doesn't fit at line 5, where it says, but fits in 2 places: lines 6, 9."
    ]

import pytest

from patchq.model.errors import BadInput
from patchq.patch import patch_file as document
from patchq.patch.reader import read_patches
from tests.patch.samples import DIFF, HEADER, HUNK, commit_every_kind_of_change, mail, read_one


def refusal(raw):
    with pytest.raises(BadInput) as caught:
        read_patches(raw, "bad.patch")
    assert "bad.patch" in caught.value.message
    assert caught.value.hint
    return caught.value.message


@pytest.mark.parametrize(
    ("raw", "cause"),
    [
        (b"", "is empty"),
        (b"\xef\xbb\xbf\r\n", "is empty"),
        (b"\n<!DOCTYPE html>\n<pre>\n" + DIFF, "web page"),
        (b"just words\n", "no diff"),
        (mail() + mail(diff=b""), "mail at line 19 of bad.patch holds no diff"),
        (mail(subject=b"[PATCH 0/2] Intro", diff=b""), "cover letter"),
        (DIFF[:-7], "truncated"),
        (HEADER, "truncated"),
        (HEADER + b"@@ -1 +1 @@\n-a\n+half a li", "truncated"),
        (DIFF.decode().encode("utf-16")[:-1], "UTF-16"),
        (DIFF + b"+lost\n", "line 4: wrong hunk counts: hunk 1 of f.txt has 3 old and 4 new lines"),
        (mail(diff=DIFF + b"\n-lost\n"), "but its header says 3 and 3"),
        (DIFF + HUNK.replace(b"+1,3", b"+1,4") + DIFF, "hunk 2 of f.txt has 3 old and 3 new"),
        (mail(diff=DIFF.replace(b"-1,3", b"-1,4")), "has 3 old and 3 new lines, but its header says 4 and 3"),
        (DIFF.replace(b" three", b"three"), "line 8 doesn't begin with a space"),
        (DIFF + b"--\n" + DIFF, "has 4 old and 3 new lines"),
        (DIFF + b"stray\n" + HUNK, "line 10: this hunk has no `---`"),
        (b"diff --cc f\nindex 1,2..3\n--- a/f\n+++ b/f\n@@@ -1 -1 +1 @@@\n", "combined diff"),
        (b"*** a/f\n--- b/f\n***************\n*** 1 ****\n", "context diff"),
        (b"Binary files a/x and b/x differ\n" + DIFF, "binary files differ"),
        (
            b"diff --git a/x b/x\nindex 12..34 100644\nBinary files a/x and b/x differ\n",
            "binary files differ",
        ),
        (DIFF + b"Submodule sub 1234567..89abcde:\n  > Bump\n", "submodule"),
    ],
)
def test_the_cause_is_named(raw, cause):
    assert cause in refusal(raw)


@pytest.mark.parametrize(
    "path",
    ["../x", "d/../../x", "d\\..\\x", ".git/config", "d/.GIT/x", "GIT~1/x", ".git. /x", ".git::$I/x", "C:/x"],
)
def test_unsafe_paths(path):
    rename = f"diff --git a/f b/{path}\nsimilarity index 100%\nrename from f\nrename to {path}\n"
    for raw in (DIFF.replace(b"f.txt", path.encode()), rename.encode()):
        assert "the path" in refusal(raw)


def test_absolute_and_escaped_paths():
    assert "is absolute" in refusal(b"--- /etc/x\n+++ /etc/x\n" + HUNK)
    assert ".git" in refusal(b'--- "a/\\056git/x"\n+++ "b/\\056git/x"\n' + HUNK)


def test_the_size_limit(monkeypatch):
    monkeypatch.setattr(document, "MAX_PATCH_BYTES", len(DIFF) - 1)
    assert "over the limit" in refusal(DIFF)


def test_a_mail_cut_anywhere_is_refused_or_whole(upstream):
    commit_every_kind_of_change(upstream)
    raw = upstream.raw("format-patch", "-1", "--stdout")
    whole = read_one(raw).diff
    accepted = {}
    for size in range(len(raw)):
        try:
            accepted[size] = read_one(raw[:size]).diff
        except BadInput:
            continue
    assert accepted
    assert [raw[size - 40 : size] for size, diff in accepted.items() if diff != whole] == []


@pytest.mark.parametrize(
    "header", [b"@ -9,3 +9,3 @@", b"x@@ -9,3 +9,3 @@", b"\t@@ -9,3 +9,3 @@", b"9,3 +9,3", b"oops\n@ -9 +9 @"]
)
@pytest.mark.parametrize("rest", [b"", DIFF.replace(b"f.txt", b"g.txt"), b"-- \n2.39.5\n"])
def test_a_hunk_with_a_damaged_header_is_not_skipped(header, rest):
    line = 9 + header.count(b"\n")
    damaged = HUNK.replace(b"@@ -1,3 +1,3 @@", header)
    assert f"line {line}: this hunk's header is damaged" in refusal(DIFF + damaged + rest)


@pytest.mark.parametrize(
    "prose",
    [
        b"\nNotes:\n- one\n  more\n- two\n",
        b"\nOn Monday, Ann wrote:\n> @@ -1,3 +1,3 @@\n> -two\n",
        b"\nInterdiff against v1:\n  @@ -1,3 +1,3 @@\n  -two\n",
        b"-- \nAnn\n+1 555 0100\n",
    ],
)
def test_prose_after_the_last_hunk_is_no_hunk(prose):
    assert read_one(DIFF + prose).diff == DIFF

"""Small patches, and ways to hand them to real git."""

from patchq.patch.reader import read_patches

HEADER = b"diff --git a/f.txt b/f.txt\n--- a/f.txt\n+++ b/f.txt\n"
HUNK = b"@@ -1,3 +1,3 @@\n one\n-two\n+2\n three\n"
DIFF = HEADER + HUNK
QUOTED_DIFF = "diff --git a/q b/q\nnew file mode 100644\n--- /dev/null\n+++ b/q\n@@ -0,0 +1 @@\n+quoted"
AWKWARD_BODIES = [
    "above\n---\nbelow",
    "---",
    f"Like this:\n\n{QUOTED_DIFF}\n\nBut better.",
    f"Like this:\n---\n{QUOTED_DIFF}",
    "Cut short:\n\n--- a/f.txt\n+++ b/f.txt\n@@ -1,9 +1,9 @@\n-one",
    f"Stat:\n---\n q | 1 +\n 1 file changed, 1 insertion(+)\n\n{QUOTED_DIFF}",
]


def mail(subject=b"[PATCH] Fix it", body=b"", diff=DIFF, headers=b"", author=b"Ann <ann@example.org>"):
    top = b"From 1234567 Mon Sep 17 00:00:00 2001\nFrom: %s\nDate: Tue, 2 Jan 2024 03:04:05 +0100\n" % author
    return top + b"Subject: %s\n%s\n%s---\n\n%s-- \n2.39.5\n\n" % (subject, headers, body, diff)


def read_one(raw, origin="0001-some-name.patch", strip=None):
    (patch,) = read_patches(raw, origin, strip)
    return patch


def tree_after(repo, base, diff):
    repo.git("read-tree", base)
    repo.git("apply", "--cached", "--whitespace=nowarn", stdin=diff)
    return repo.git("write-tree")


def diff_of(repo, *options):
    return repo.raw("diff-tree", "-p", "--binary", "--full-index", "-M", *options, "HEAD^", "HEAD")


def commit_every_kind_of_change(repo, for_quilt=False):
    """Makes a base and one commit on it, and returns the base."""
    long = "".join(f"line {number}\n" for number in range(30))
    before = {
        "dos.txt": b"a\r\nb\r\nc\r\n",
        "latin.txt": b"caf\xe9\n",
        "open end": b"a\nb",
        "caf\u00e9 au lait/x y.txt": "a\n",
        "old name": long,
        "gone": "bye\n",
        "gone-empty": "",
        "emptied": "soon nothing\n",
        "tool": "run\n",
        "just moved": "same\n",
        "dashes.sql": "a\n\n--\n",
        "bullet": "a\n- \n",
    }
    after = {
        "dos.txt": b"a\r\nB \r\n" + b"x" * 75 + b"From me Mon Sep 17 00:00:00 2001\r\nc\r\n",
        "latin.txt": b"th\xe9 = 1\n",
        "open end": b"a\nB",
        "caf\u00e9 au lait/x y.txt": "b\n",
        "old name": None,
        "new b/name": long + "more\n",
        "gone": None,
        "just moved": None,
        "moved here": "same\n",
        "emptied": "",
        "dashes.sql": "a\n\n",
        "bullet": "a\n",
        "inner.patch": mail(body=b"text\n"),
        **({"gone-empty": None} if for_quilt else {"empty": "", "blob": bytes(range(256))}),
    }
    repo.git("config", "core.fileMode", "false")
    base = repo.commit("base", before)
    repo.write(after)
    repo.git("add", "-A")
    repo.git("update-index", "--chmod=+x", "tool")
    if not for_quilt:
        target = repo.git("hash-object", "-w", "--stdin", stdin=b"tool")
        repo.git("update-index", "--add", "--cacheinfo", f"120000,{target},link")
        repo.git("update-index", "--add", "--cacheinfo", f"160000,{base},sub")
    repo.git("commit", "-q", "-m", "[ROCm] Change everything")
    return base

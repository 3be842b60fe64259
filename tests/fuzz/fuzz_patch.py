"""Fuzzes the patch reader: `python -m tests.fuzz.fuzz_patch -max_total_time=60` (needs atheris)."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from patchq.model.errors import BadInput
from patchq.patch.apply import ambiguous_hunks, apply_exactly, explain_failure
from patchq.patch.diff import split_files, strip_noise, touched_paths
from patchq.patch.header import why_unsafe
from patchq.patch.importing.fitting import Options, fit
from patchq.patch.importing.levels import Tree
from patchq.patch.importing.tolerant import TolerantReader
from patchq.patch.line_ends import restore_line_ends
from patchq.patch.reader import read_patches
from patchq.patch.writer import mail_patch, plain_patch, plan_from_body, quilt_patch, stored_patch
from tests.patch.samples import AWKWARD_BODIES, DIFF, HUNK, mail

TARGET = b"one\r\ntwo\nthree\none\ntwo\nthree"
SEEDS = [
    *(mail(body=body.encode() + b"\n\n") for body in AWKWARD_BODIES),
    mail(subject=b"=?UTF-8?q?a=20b?=", headers=b"Content-Transfer-Encoding: quoted-printable\n") * 2,
    mail(headers=b"Content-Type: multipart/mixed; boundary=b\n", body=b"--b\n\n").replace(b"\n", b"\r\n"),
    b"Description: a\n b\nAuthor: c\nLast-Update: 2024-01-02\n--- f.orig\t1970-01-01\n+++ f\n" + HUNK,
    (b"commit 1234567\nAuthor: a <b@c>\nDate:   Tue Jan 2 03:04:05 2024 +0100\n\n    x\n\n" + DIFF) * 2,
    b'diff --git a/x "b/\\303"\nsimilarity index 100%\nrename from x\nrename to "\\303"\n',
    b"diff --git a/x b/x\nnew file mode 100644\nindex 00..12\nGIT binary patch\nliteral 0\nHcmV?d00001\n\n",
    DIFF + b"\\ No newline at end of file\n",
]
IMPORT_SEEDS = [
    b"*** a/f\n--- b/f\n***************\n*** 1,2 ****\n! two\n  three\n--- 1,2 ----\n! 2\n  three\n",
    b"Index: f\n2c2\n< two\n---\n> 2\n",
    b"# HG changeset patch\n# User a <b@c>\n# Date 1 -3600\nFix\n\n" + DIFF + b" spare\n",
    b"A note\n\n" + mail(diff=b"") + mail(diff=b"--- x/y/f\n+++ x/y/f\n@@ -2,0 +3 @@\n+a\n"),
    b"--- /dev/null\n+++ src/new\n@@ -0,0 +1 @@\n+a\nBinary files a and b differ\n" + DIFF[:-7],
]
TREE = Tree(lambda path: TARGET if "new" not in path else None, lambda path: "new" not in path, "src".__eq__)


def check_import(raw):
    """Any bytes are refused as bad input, or give safe diffs under a message that can be stored."""
    with suppress(BadInput):
        for patch in TolerantReader(lambda _: None).parse(raw, "fuzz.patch"):
            (again,) = read_patches(stored_patch(patch.message, DIFF), "again.patch")
            assert again.diff == DIFF
            for options in (Options(), Options(strip=1, fuzz=2), Options(strip=0, reverse=True)):
                with suppress(BadInput):
                    paths = touched_paths(fit(patch, TREE, options).diff)
                    assert paths and all(path and not why_unsafe(path) for path in paths)


def check(raw):
    """Any bytes are refused as bad input, or give safe patches that survive being written and read."""
    check_import(raw)
    try:
        patches = read_patches(raw, "fuzz.patch")
    except BadInput:
        return
    for patch in patches:
        paths = touched_paths(patch.diff)
        assert paths
        assert all(path and not why_unsafe(path) for path in paths)
        for write in (stored_patch, mail_patch):
            (again,) = read_patches(write(patch.message, patch.diff), "again.patch")
            assert again.diff == patch.diff, (again.diff, patch.diff)
            assert write is mail_patch or again.message == patch.message, (again.message, patch.message)
        for file in split_files(strip_noise(patch.diff)):
            apply_exactly(file, TARGET)
        explain_failure(patch.diff, lambda _: TARGET)
        ambiguous_hunks(patch.diff, lambda _: TARGET)
        plain_patch(patch.message, patch.diff)
        with suppress(BadInput):
            quilt_patch(patch.message, patch.diff, plan_from_body(patch.message.body))
            restore_line_ends(patch.diff, lambda _: TARGET)


def main():
    import atheris

    atheris.instrument_all()
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate([*SEEDS, *IMPORT_SEEDS]):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()

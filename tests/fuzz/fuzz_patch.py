"""Fuzzes the patch reader: `python -m tests.fuzz.fuzz_patch -max_total_time=60` (needs atheris)."""

import sys
import tempfile
from contextlib import suppress
from pathlib import Path

from patchq.model.errors import BadInput
from patchq.patch.diff import split_files, strip_noise, touched_paths
from patchq.patch.hunks import ambiguous_hunks, apply_exactly, explain_failure, restore_line_ends
from patchq.patch.paths import why_unsafe
from patchq.patch.reader import read_patches
from patchq.patch.writer import mail_patch, plan_from_body, quilt_patch, stored_patch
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


def check(raw):
    """Any bytes are refused as bad input, or give safe patches that survive being written and read."""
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
        with suppress(BadInput):
            quilt_patch(patch.message, patch.diff, plan_from_body(patch.message.body))
            restore_line_ends(patch.diff, lambda _: TARGET)


def main():
    import atheris

    atheris.instrument_all()
    with tempfile.TemporaryDirectory() as corpus:
        for number, seed in enumerate(SEEDS):
            Path(corpus, str(number)).write_bytes(seed)
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()


if __name__ == "__main__":
    main()

import base64
import quopri
import subprocess
import sys

import pytest

from patchq.model.mail import Message
from patchq.patch.diff import split_files, strip_noise, touched_paths
from patchq.patch.reader import read_patches
from tests.patch.samples import (
    AWKWARD_BODIES,
    DIFF,
    HEADER,
    HUNK,
    commit_every_kind_of_change,
    diff_of,
    mail,
    read_one,
    tree_after,
)


@pytest.mark.parametrize(
    "command",
    [
        "format-patch -1 --stdout",
        "format-patch -1 --stdout --no-stat --no-signature",
        "format-patch -1 --stdout --no-prefix --base=HEAD^",
        "format-patch -1 --stdout --cover-letter",
        "format-patch -1 --stdout --attach",
        "-c core.quotePath=false format-patch -1 --stdout",
        "show --binary --stat",
        "log -1 -p --binary --format=fuller --date=iso",
    ],
)
def test_git_output_gives_the_commit(upstream, command):
    base = commit_every_kind_of_change(upstream)
    patch = read_one(upstream.raw(*command.split()))
    date = upstream.git("log", "-1", "--format=%aD")
    assert patch.message == Message("[ROCm] Change everything", "", "Test Author", "author@example.org", date)
    assert not patch.line_ends_lost
    assert tree_after(upstream, base, patch.diff) == upstream.tree()


@pytest.mark.parametrize("quote", ["true", "false"])
def test_a_git_diff_is_kept_byte_for_byte(upstream, quote):
    commit_every_kind_of_change(upstream)
    upstream.git("config", "core.quotePath", quote)
    assert read_one(diff_of(upstream)).diff == diff_of(upstream)


def test_noise_goes_and_the_diff_still_applies(upstream):
    base = commit_every_kind_of_change(upstream)
    diff = strip_noise(diff_of(upstream))
    files = split_files(diff)
    assert {file.path for file in files if b"\nindex " in file.text} == {"blob", "link", "sub"}
    assert {file.path for file in files if not file.is_plain_edit} == {
        *("blob", "link", "sub", "empty", "gone", "inner.patch", "moved here", "new b/name", "tool")
    }
    changed = upstream.git("diff", "--name-only", "--no-renames", "-z", base, "HEAD").strip("\0").split("\0")
    assert sorted(touched_paths(diff)) == sorted(changed)
    assert read_one(diff).diff == diff
    assert tree_after(upstream, base, diff) == upstream.tree()


@pytest.mark.parametrize("body", AWKWARD_BODIES)
def test_a_quoted_diff_stays_in_the_message(upstream, body):
    upstream.commit("base", {"f.txt": "one\n"})
    upstream.commit(f"Subject\n\n{body}\n", {"f.txt": "two\n"})
    for command in (["format-patch", "-1", "--stdout"], ["show"]):
        patch = read_one(upstream.raw(*command))
        assert (patch.message.body, touched_paths(patch.diff)) == (body, ["f.txt"])


@pytest.mark.parametrize("body", [AWKWARD_BODIES[0], AWKWARD_BODIES[2], AWKWARD_BODIES[4]])
def test_the_last_separator_serves_when_there_is_no_diffstat(body):
    patch = read_one(mail(body=body.encode() + b"\n\n"))
    assert (patch.message.body, patch.diff) == (body, DIFF)


@pytest.mark.parametrize("command", ["log -p -3", "log -p -3 --reverse", "format-patch -3 --stdout"])
@pytest.mark.parametrize("same_file", [True, False])
def test_several_commits_come_oldest_first(upstream, command, same_file):
    for name in ("base", "a", "b", "c"):
        upstream.commit(name, {"f" if same_file else name: f"{name}\n"})
    assert [p.message.subject for p in read_patches(upstream.raw(*command.split()), "x")] == ["a", "b", "c"]


def test_patches_joined_without_from_lines_are_all_read():
    parts = [mail(subject=name).partition(b"\n")[2] for name in (b"a", b"b")]
    assert [(p.message.subject, p.diff) for p in read_patches(b"".join(parts), "x")] == [
        ("a", DIFF),
        ("b", DIFF),
    ]


@pytest.mark.parametrize(
    ("given", "subject"),
    [
        (b"[PATCH v2 03/12] [ROCm] Fix", "[ROCm] Fix"),
        (b"[RFC PATCH] Fix", "Fix"),
        (b"[ROCm] Fix", "[ROCm] Fix"),
        (b"[dispatch] Fix", "[dispatch] Fix"),
        (b"[PATCH] Fix a\n long line", "Fix a long line"),
        (b"[PATCH] =?UTF-8?q?caf=C3?=\n =?UTF-8?q?=A9=20au?= lait", "caf\u00e9 au lait"),
        (b"=?iso-8859-1?B?W1BBVENIXSBjYWbp?=", "caf\u00e9"),
        (b"[PATCH]", "some name"),
    ],
)
def test_subjects(given, subject):
    assert read_one(mail(subject=given)).message.subject == subject


@pytest.mark.parametrize(
    ("given", "name", "address"),
    [
        (b'"x[bot]" <1+x[bot]@example.org>', "x[bot]", "1+x[bot]@example.org"),
        (b"x[bot]@example.org", "", "x[bot]@example.org"),
        (b'"Doe, \\"J\\"" <j@example.org>', 'Doe, "J"', "j@example.org"),
        (b"=?UTF-8?q?J=C3=B6rg?=\n <j@example.org>", "J\u00f6rg", "j@example.org"),
        (b"j@example.org (J\xf6rg)", "J\u00f6rg", "j@example.org"),
    ],
)
def test_authors(given, name, address):
    message = read_one(mail(author=given)).message
    assert (message.author_name, message.author_email) == (name, address)


def test_the_author_in_the_body_wins():
    message = read_one(mail(body=b"From: Bob <bob@example.org>\n\nWhy.\n")).message
    assert (message.author_name, message.body) == ("Bob", "Why.")


@pytest.mark.parametrize(
    ("name", "encode"), [(b"base64", base64.encodebytes), (b"quoted-printable", quopri.encodestring)]
)
@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_transfer_encodings(name, encode, line_end):
    head = b"Subject: x\nContent-Type: text/plain;\n charset=koi8-r\nContent-Transfer-Encoding: %s\n\n" % name
    patch = read_one((head + encode("\u0434\u0430\n---\n".encode("koi8-r") + DIFF)).replace(b"\n", line_end))
    assert (patch.message.body, patch.diff) == ("\u0434\u0430", DIFF)


@pytest.mark.parametrize("encoding", ["utf8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_files_saved_on_windows(encoding, line_end):
    raw = mail(body="caf\u00e9\n".encode())
    patch = read_one(raw.decode().replace("\n", line_end).encode(encoding))
    assert (patch.message, patch.diff) == (read_one(raw).message, DIFF)
    assert patch.line_ends_lost == (line_end == "\r\n")


@pytest.mark.parametrize("converted", [slice(0, None, 2), slice(1, None, 2), slice(0, 8), slice(8, None)])
def test_a_file_converted_in_part(converted):
    lines = mail(body=b"Why.\n").splitlines(keepends=True)
    lines[converted] = [line.replace(b"\n", b"\r\n") for line in lines[converted]]
    patch = read_one(b"".join(lines))
    assert (patch.message.text, patch.diff) == ("Fix it\n\nWhy.\n", DIFF)


def test_dep3_fields():
    head = (
        b"Description: Short\n Long text.\n .\n More.\n"
        b"Author: Mo\nForwarded: no\nLast-update: 2023-09-03\n---\n"
        b"This patch header follows DEP-3: http://example.org/\nIndex: p/f.txt\n" + b"=" * 67 + b"\n"
    )
    patch = read_one(head + b"--- p.orig/f.txt\n+++ p/f.txt\n" + HUNK)
    body = "Long text.\n\nMore.\n\nForwarded: no"
    assert patch.message == Message("Short", body, "Mo", "", "Sun, 3 Sep 2023 00:00:00 +0000")
    assert patch.diff == DIFF


@pytest.mark.parametrize(
    ("head", "subject", "body"),
    [
        (b"", "some name", ""),
        (b"Forwarded: no\n\n", "some name", "Forwarded: no"),
        (b"Fix it\n\nUpstream-Status: Pending\n\n", "Fix it", "Upstream-Status: Pending"),
        (b"Subject: Fix it\nOrigin: vendor\n\nWhy.\n", "Fix it", "Why.\n\nOrigin: vendor"),
    ],
)
def test_other_descriptions(head, subject, body):
    assert read_one(head + DIFF).message == Message(subject, body)


@pytest.mark.parametrize(
    ("old", "new", "strip", "path"),
    [
        ("a/src/f.c\t2024-01-01 10:00:00 +0000", "b/src/f.c\t2024-01-01 10:00:01 +0000", None, "src/f.c"),
        ("old/f c.c   2024-01-01 10:00:00", "new/f c.c   2024-01-01 10:00:01", None, "f c.c"),
        ("f.c.orig", "f.c", None, "f.c"),
        ("f.c", "f.c.new", None, "f.c"),
        ("/tmp/saved.c", "f.c", None, "f.c"),
        ("src/f.c.orig", "src/f.c", None, "src/f.c"),
        ("./src/f.c~", "./src/f.c", None, "src/f.c"),
        ("pkg-1.2/src/f.c.orig", "pkg-1.2/src/f.c", None, "src/f.c"),
        ("a/f.c", "a/f.c", 0, "a/f.c"),
        ("x/y/f.c", "x/z/f.c", 2, "f.c"),
    ],
)
def test_paths_of_plain_diffs(old, new, strip, path):
    assert touched_paths(read_one(f"--- {old}\n+++ {new}\n".encode() + HUNK, strip=strip).diff) == [path]


def test_epoch_dates_create_and_delete_files(upstream):
    base = upstream.commit("base", {"gone": "x\n", "f.txt": "one\ntwo\nthree\n"})
    upstream.commit("next", {"gone": None, "new": "y\n", "f.txt": "one\n2\nthree\n"})
    raw = (
        b"--- a/f.txt\n+++ b/f.txt\n" + HUNK + b"--- a/gone\t2024-01-01 10:00:00 +0000\n"
        b"+++ b/gone\t1969-12-31 19:00:00.000000000 -0500\n@@ -1 +0,0 @@\n-x\ndiff -ruN a/new b/new\n"
        b"--- a/new\t1970-01-01 00:00:00 +0000\n+++ b/new\t2024-01-01 10:00:00 +0000\n@@ -0,0 +1 @@\n+y\n"
    )
    assert tree_after(upstream, base, read_one(raw).diff) == upstream.tree()


def test_what_editors_strip_is_put_back(upstream):
    whole = HEADER + b"@@ -1,5 +1,5 @@\n \n \n-a\n+b\n \n \n"
    assert read_one(mail(diff=whole).replace(b" \n", b"\n")).diff == whole
    assert read_one(DIFF.rstrip()).diff == DIFF
    upstream.commit("base", {"blob": b"\0a"})
    upstream.commit("next", {"blob": b"\0b"})
    assert read_one(diff_of(upstream)[:-1]).diff == diff_of(upstream)


def test_an_ordinary_mail_loads_no_heavy_module():
    code = (
        "import sys, patchq.patch.apply, patchq.patch.writer, patchq.patch.reader as s;"
        f"s.read_patches({mail()!r}, 'x');"
        "print(sorted({'email', 'unidiff', 'patchq.patch.importing'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"

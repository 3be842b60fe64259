import random
import shutil
import subprocess

import pytest

from patchq.model.errors import BadInput
from patchq.model.mail import Message, PatchText
from patchq.model.series import UpstreamPlan
from patchq.patch.diff import strip_noise
from patchq.patch.reader import read_patches
from patchq.patch.writer import mail_patch, plan_from_body, quilt_patch, stored_patch
from tests.patch.samples import AWKWARD_BODIES, DIFF, commit_every_kind_of_change, diff_of, mail, read_one

DATE = "Tue, 2 Jan 2024 03:04:05 +0100"
BODIES = [*AWKWARD_BODIES, "From: Bob <bob@example.org>\nSubject: Other", mail().decode().strip()]
PULL = "https://example.org/o/r/pull/7"
COMMIT = "0123abcd" * 5


def test_the_stored_form_is_readable_and_has_no_noise():
    message = Message("[ROCm] Caf\u00e9", "Why.", "J\u00f6rg", "j@example.org", DATE)
    head = f"From: J\u00f6rg <j@example.org>\nDate: {DATE}\nSubject: [ROCm] Caf\u00e9\n\nWhy.\n---\n\n"
    assert stored_patch(message, DIFF) == head.encode() + DIFF


@pytest.mark.parametrize("write", [stored_patch, mail_patch])
def test_any_message_is_read_back(write):
    rng = random.Random(1)
    lines = [line for body in BODIES for line in body.split("\n")]
    lines += ["> ---", "> > From x", "Date: now", "  indented", "caf\udce9", "a\rb", "Author: x", "\0", "=3D"]
    subjects = [
        "x",
        "",
        "[PATCH] x",
        "[RFC] [ROCm] x",
        " x ",
        "=?utf8?q?x?=",
        "Re: x",
        "[0/2] x",
        "a\tb",
        "\u00e9",
    ]
    names = ["", "Ann", 'A "B", <C>', "x[bot]", "a@b", "J\u00f6rg (x)", "=?utf8?q?x?="]
    for _ in range(1500):
        body = "\n".join(rng.choices(lines, k=rng.randrange(6))).strip("\n")
        address, date = rng.choice(["", "x[bot]@example.org"]), rng.choice(["", DATE])
        message = Message(rng.choice(subjects), body, rng.choice(names), address, date)
        assert read_one(write(message, DIFF)) == PatchText(message, DIFF)


@pytest.mark.parametrize("body", BODIES)
def test_a_stored_file_survives_conversion_to_crlf(body):
    message = Message("x", body)
    assert read_one(stored_patch(message, DIFF).replace(b"\n", b"\r\n")) == PatchText(message, DIFF, True)


@pytest.mark.parametrize("body", BODIES)
def test_git_am_takes_the_mail(upstream, body):
    base = commit_every_kind_of_change(upstream)
    wanted, diff = upstream.tree(), strip_noise(diff_of(upstream))
    message = Message("Caf\u00e9 = 1", body, "Doe, J\u00f6rg", "x[bot]@example.org", DATE)
    assert read_one(mail_patch(message, diff)) == PatchText(message, diff)
    upstream.git("reset", "-q", "--hard", base)
    upstream.git("am", "--whitespace=nowarn", stdin=mail_patch(message, diff))
    assert upstream.tree() == wanted
    log = upstream.git("log", "-1", "--format=%an|%ae|%aD|%s%n%b").split("\n")
    assert log[0] == f"Doe, J\u00f6rg|x[bot]@example.org|{DATE}|Caf\u00e9 = 1"
    assert [line.removeprefix("> ") for line in log[1:]] == [line.rstrip() for line in body.split("\n")]


def test_git_am_takes_a_mail_with_no_author_or_date(upstream):
    upstream.commit("base", {"f.txt": "one\ntwo\nthree\n"})
    upstream.git("am", stdin=mail_patch(Message("Fix"), DIFF))
    assert upstream.git("log", "-1", "--format=%an|%as|%B") == "Unknown author|2001-09-17|Fix"


@pytest.mark.skipif(not shutil.which("quilt"), reason="quilt is not installed")
def test_quilt_pushes_the_patch(upstream, tmp_path):
    base = commit_every_kind_of_change(upstream, for_quilt=True)
    wanted, diff = upstream.tree(), strip_noise(diff_of(upstream))
    upstream.git("reset", "-q", "--hard", base)
    body = "\n\n".join([*BODIES, "Prereq: 9\n1c1\n< a\n---\n> b\n*** a\n--- b\n***************\n1d\n."])
    raw = quilt_patch(Message("Fix", body), diff, UpstreamPlan())
    upstream.write({"patches/series": "x.patch\n", "patches/x.patch": raw})
    subprocess.run(["quilt", "--quiltrc=-", "push", "-a", "--fuzz=0"], cwd=upstream.path, check=True)
    upstream.git("config", "core.fileMode", "true")
    upstream.git("add", "-A", "--", ":!patches", ":!.pc")
    assert upstream.git("diff", "--cached", "--summary", "--stat", wanted) == ""
    assert strip_noise(read_one(raw).diff) == diff


def test_quilt_is_refused_what_it_cannot_carry(upstream):
    commit_every_kind_of_change(upstream)
    with pytest.raises(BadInput, match="binary file blob"):
        quilt_patch(Message("x"), diff_of(upstream), UpstreamPlan())
    with pytest.raises(BadInput, match="submodule pointer sub"):
        quilt_patch(Message("x"), diff_of(upstream, "-GSubproject"), UpstreamPlan())
    upstream.commit("swap", {"tool": None, "tool/inside": "x\n"})
    with pytest.raises(BadInput, match="a file and a folder at tool"):
        quilt_patch(Message("x"), diff_of(upstream, "-G^(run|x)$"), UpstreamPlan())


@pytest.mark.parametrize(
    "plan",
    [
        UpstreamPlan(pr=PULL),
        UpstreamPlan(commit=COMMIT),
        UpstreamPlan(PULL, COMMIT),
        UpstreamPlan(local_only="ours"),
    ],
)
def test_the_plan_replaces_older_fields_and_is_read_back(plan):
    body = "Why.\n\nForwarded: no\nUpstream-Status: Pending\nBug: 12"
    raw = quilt_patch(Message("Fix", body, "Ann", "a@example.org", DATE), DIFF, plan)
    assert raw.startswith(b"Description: Fix\n Why.\nAuthor: Ann <a@example.org>\nBug: 12\n")
    assert raw.count(b"Forwarded:") == raw.count(b"Upstream-Status:") == raw.count(b"Date: ") == 1
    again = read_one(raw).message
    assert plan_from_body(again.body) == plan
    assert quilt_patch(again, DIFF, plan) == raw


@pytest.mark.parametrize(
    ("body", "plan"),
    [
        ("Forwarded: no\nUpstream-Status: Pending", UpstreamPlan()),
        (f"Forwarded: {PULL}", UpstreamPlan(pr=PULL)),
        (f"Upstream: https://example.org/lib/commit/{COMMIT}", UpstreamPlan(commit=COMMIT)),
        (f"Upstream: {PULL}/commits/{COMMIT}", UpstreamPlan(pr=PULL)),
        ("Upstream: sent, https://example.org/list/7", UpstreamPlan(pr="https://example.org/list/7")),
        ("Upstream: N/A (Buildroot specific)", UpstreamPlan(local_only="Buildroot specific")),
        ("Upstream: not yet", UpstreamPlan()),
        ("Forwarded: not-needed", UpstreamPlan(local_only="not needed upstream")),
        (f"Origin: upstream, https://example.org/o/r/commit/{COMMIT}", UpstreamPlan(commit=COMMIT)),
        (f"Origin: vendor, https://example.org/o/r/commit/{COMMIT}", UpstreamPlan()),
        (f"Origin: backport, {PULL}", UpstreamPlan(pr=PULL)),
        (f"Applied-Upstream: 2.1, commit:{COMMIT}", UpstreamPlan(commit=COMMIT)),
        ("Applied-Upstream: 20240101", UpstreamPlan()),
        ("Upstream-Status: Inappropriate [oe specific]", UpstreamPlan(local_only="oe specific")),
    ],
)
def test_plans(body, plan):
    assert plan_from_body(body) == plan


@pytest.mark.parametrize(
    "header",
    [
        "Description: Fix\n",
        "Description: Fix\nLast-Update: 2019-03-04\n",
        f"Description: Fix\nOrigin: upstream, commit:{COMMIT}\n",
        f"Subject: Fix\nDate: {DATE}\nLast-Update: 2025-06-07\n",
    ],
)
def test_a_quilt_header_gets_no_field_that_it_didn_t_have(header):
    (text,) = read_patches(header.encode() + b"\n" + DIFF, "fix.patch")
    written = quilt_patch(text.message, DIFF, plan_from_body(text.message.body)).decode().partition("---")[0]
    assert sorted(written.splitlines()) == sorted(header.replace("Subject", "Description").splitlines())

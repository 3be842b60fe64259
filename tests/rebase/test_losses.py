"""The loss check names what a resolution leaves out, and nothing that it only rewrote."""

from pathlib import Path

import pytest

from tests.support.direct import carry
from tests.support.repo import Repo, numbered

ONTO = ("rebase", "lib", "--onto", "v2")


def stop(patchq, upstream, base, ours, theirs):
    upstream.commit("Start", base, tag="v1")
    carry(patchq, upstream, {"fix": ours | {"new.txt": "new\n"}})
    upstream.commit("Clash", theirs, tag="v2")
    return Repo(Path(patchq.json(*ONTO, code=1)["workdir"]))


def lost(patch):
    return [(loss["path"], loss["lines"], loss["arches"]) for loss in patch["lost"]]


@pytest.mark.parametrize(
    ("base", "ours", "theirs", "resolved", "expected"),
    [
        ("T gfx900", "T gfx900 gfx1151", "T gfx900 gfx950", "T gfx900 gfx950 gfx1151", None),
        ("T gfx900", "T gfx900 gfx1151", "T gfx900 gfx950", "T gfx900\n  gfx950\n  gfx1151", None),
        ("T gfx900", "T gfx900 gfx1150 gfx1151", "T gfx950", "T gfx950 gfx1150", (1, ["gfx1151"])),
        ("T gfx900", "T gfx900 gfx1150 gfx1151", "T gfx900 gfx1150", "T gfx900 gfx1150", (1, ["gfx1151"])),
        ("#if X", "#if X || __gfx1151__", "#if Y", "#if Y", (1, ["gfx1151"])),
        ("T a b", "T a", "T a b c", "T a c", None),
        ("T a b", "T a", "T a b c", "T a b c", (1, [])),
        ("get(old)", "get(old)\nlock(old)", "get(new)", "get(new)\nlock(new)", None),
        ("get(old)", "get(old)\nlock(old)", "get(new)", "get(new)", (1, [])),
        ("if i < n", "if i <= n", "if i < size", "if i <= size", None),
        ("if i < n", "if i <= n", "if i < size", "if i < size", (1, [])),
        ("free(p)", None, "free(p, size)", None, None),
        ("free(p)", None, "free(p, size)", "free(p, size)", (1, [])),
        ("copy(a, b)", "copy(b, a)", "copy(a, b, n)", "copy(a, b, n)", (1, [])),
        ("copy(a, b)", "copy(b, a)", "copy(a, b, n)", "copy(b, a, n)", None),
    ],
)
def test_one_line(patchq, upstream, base, ours, theirs, resolved, expected):
    folder = stop(patchq, upstream, *({"a.txt": numbered(n10=line)} for line in (base, ours, theirs)))
    folder.write({"a.txt": numbered(n10=resolved)})
    (patch,) = patchq.json("rebase", "lib", "--continue")["patches"]
    assert lost(patch) == ([("a.txt", *expected)] if expected else [])


def test_a_target_that_one_of_two_lists_lost_is_named_everywhere(patchq, upstream):
    lists = [numbered(n10=f"A {one}", n30=f"B {one}") for one in ("gfx900", "gfx900 gfx1151", "gfx950")]
    folder = stop(patchq, upstream, *({"a.txt": text} for text in lists))
    folder.write({"a.txt": numbered(n10="A gfx950", n30="B gfx950 gfx1151")})
    done = patchq("rebase", "lib", "--continue")
    assert "warning: the resolution of fix leaves out 1 line of a.txt, with gfx1151" in done.stderr
    assert "+A gfx900 gfx1151" in done.stdout
    versions = ("diff", "lib@v1", "lib@v2")
    assert lost(patchq.json(*versions)["series"][0]["patches"][0]) == [("a.txt", 1, ["gfx1151"])]
    for rendering in ("text", "markdown", "html"):
        assert "with gfx1151" in patchq(*versions, "--format", rendering).stdout


def test_a_patch_that_is_resolved_to_nothing_loses_its_target_also_in_diff(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.txt": numbered(n10="build gfx1151")}})
    upstream.commit("Clash", {"a.txt": numbered(n10="theirs")}, tag="v2")
    patchq(*ONTO, code=1)
    (resolved,) = patchq.json("rebase", "lib", "--take", "upstream")["patches"]
    (reviewed,) = patchq.json("diff", "lib@v1", "lib@v2")["series"][0]["patches"]
    assert lost(resolved) == lost(reviewed) == [("a.txt", 1, ["gfx1151"])]


def test_a_common_line_that_upstream_put_at_the_place_of_a_removal_is_no_loss(patchq, upstream):
    blocks = ("if(OLD)\nold()\nendif()", None, "if(NEW)\nnew()\nendif()\nif(OLD)\nold(1)\nendif()")
    folder = stop(patchq, upstream, *({"a.txt": numbered(n10=block, n30="endif()")} for block in blocks))
    folder.write({"a.txt": numbered(n10="new()\nendif()", n30="endif()")})
    assert lost(patchq.json("rebase", "lib", "--continue")["patches"][0]) == []


def test_a_hunk_that_was_moved_to_another_file_is_not_lost(patchq, upstream):
    base, ours = {"a.txt": numbered()}, {"a.txt": numbered(n10="line number 10\nreset(gfx1151)")}
    folder = stop(patchq, upstream, base, ours, {"a.txt": "gone\n"})
    folder.write({"a.txt": "gone\n", "b.txt": "reset(gfx1151)\n"})
    assert lost(patchq.json("rebase", "lib", "--continue")["patches"][0]) == []
    assert lost(patchq.json("diff", "lib@v1", "lib@v2")["series"][0]["patches"][0]) == []


@pytest.mark.parametrize(("side", "expected"), [("patch", []), ("upstream", ["a.txt", "b.txt", "logo"])])
def test_deleted_and_binary_files(patchq, upstream, side, expected):
    base = {"a.txt": numbered(), "b.txt": numbered(word="row"), "logo": b"\0old"}
    ours = {"a.txt": None, "b.txt": numbered(word="row", n5="ours"), "logo": b"\0ours"}
    stop(patchq, upstream, base, ours, {"a.txt": numbered(n5="theirs"), "b.txt": None, "logo": b"\0theirs"})
    (patch,) = patchq.json("rebase", "lib", "--take", side)["patches"]
    assert [loss["path"] for loss in patch["lost"]] == expected

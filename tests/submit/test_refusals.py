"""The checks that come before anything is published."""

import json
import sys

from tests.submit.conftest import BRANCH
from tests.support.repo import numbered

FIRST = "call the first routine"
SECOND = "call the second routine"
GENERATOR = r"""
import pathlib
file = pathlib.Path("a.txt")
file.write_bytes(file.read_bytes().replace(b"line number 1\n", b"made\n"))
"""


def subjects(lib, branch=BRANCH):
    return lib.fork.git("log", "--reverse", "--format=%s", f"main..{branch}").split("\n")


def test_a_landed_conflicting_or_local_patch_is_refused(lib):
    lib.carry({"landed": {"b.txt": "b\n"}, "clash": {"a.txt": numbered(n5="ours")}, "mine": {"c.txt": "c\n"}})
    lib.patchq("set", "lib", "mine", "--local-only", "our branding")
    landing = lib.advance("Land", {"b.txt": "b\n"})
    lib.advance("Differ", {"a.txt": numbered(n5="theirs")})
    assert landing[:12] in lib.send("landed", code=1).stderr
    assert "conflicts in a.txt" in lib.patchq.json("pr", "lib", "clash", "--dry-run", code=1)["error"]
    assert "our branding" in lib.send("mine", code=1).stderr
    lib.patchq("set", "lib", "mine", "--local-only", "", "--release-only", "its version number")
    assert "its version number" in lib.send("mine", code=1).stderr
    assert not lib.writes()


def test_a_dependency_is_named_and_a_neighbour_is_not(lib):
    lib.carry(
        {
            "first": {"a.txt": numbered(n5=FIRST)},
            "neighbour": {"a.txt": numbered(n5=FIRST, n6="next door")},
            "fix": {"a.txt": numbered(n5=SECOND, n6="next door")},
        }
    )
    refusal = lib.send("fix", code=1).stderr
    assert "without first\n" in refusal
    assert "--with-deps" in refusal
    lib.send("neighbour")
    assert subjects(lib, "patchq/lib/neighbour") == ["neighbour"]
    lib.send("fix", "--with-deps")
    assert subjects(lib) == ["first", "fix"]
    assert lib.fork.raw("show", f"{BRANCH}:a.txt").decode() == numbered(n5=SECOND)
    assert "also carries fix" in lib.send("first", code=1).stderr


def test_a_patch_that_undoes_an_earlier_one_depends_on_it(lib):
    lib.carry({"first": {"a.txt": numbered(n5=FIRST)}, "fix": {"a.txt": numbered(n30=SECOND)}})
    assert "without first" in lib.send("fix", code=1).stderr
    lib.patchq("set", "lib", "first", "--local-only", "ours")
    assert "first is local_only" in lib.send("fix", "--with-deps", code=1).stderr


def test_a_landed_dependency_or_neighbour_is_no_obstacle(lib):
    lib.carry(
        {
            "first": {"a.txt": numbered(n5=FIRST)},
            "neighbour": {"a.txt": numbered(n5=FIRST, n20="next door")},
            "fix": {"a.txt": numbered(n5=SECOND, n20="next door", n21="ours as well")},
        }
    )
    lib.advance("Land", {"a.txt": numbered(n5=FIRST, n20="next door")})
    lib.send("fix")
    assert subjects(lib) == ["fix"]
    assert lib.fork.raw("show", f"{BRANCH}:a.txt").decode() == numbered(
        n5=SECOND, n20="next door", n21="ours as well"
    )


def test_the_rest_of_a_partly_landed_patch_is_sent(lib):
    lib.carry({"fix": {"a.txt": numbered(n5=FIRST), "b.txt": numbered(word="other", n5=SECOND)}})
    lib.advance("Half", {"a.txt": numbered(n5=FIRST)})
    assert "partial" in lib.send("fix").stdout
    assert lib.fork.git("diff", "--name-only", "main", BRANCH) == "b.txt"


def test_a_look_alike_needs_keep(lib):
    added = "".join(f"register_backend(name_{n}, handler_{n})\n" for n in range(6))
    lib.carry({"fix": {"a.txt": added + numbered()}})
    lib.advance("Much the same", {"a.txt": numbered() + added})
    assert "--keep fix" in lib.send("fix", code=1).stderr
    lib.send("fix", "--keep", "fix")
    assert subjects(lib) == ["fix"]


def test_a_staged_patch_is_sent_only_if_it_keeps_off_generated_files(lib):
    lib.patchq.start(lib.url, extra=f"stages: {{made: {json.dumps([sys.executable, '-c', GENERATOR])}}}")
    patches = {"fix": {"b.txt": "b\n"}, "inside": {"a.txt": numbered(n30=FIRST)}}
    lib.carry(patches, "--stage", "made", "--run-stages")
    assert lib.patchq.json("pr", "lib", "fix", "--dry-run")["provisional"]
    assert "--run-stages" in lib.send("inside", code=2).stderr
    assert "a.txt, which is generated" in lib.send("inside", "--run-stages", code=1).stderr
    lib.send("fix", "--run-stages")
    assert lib.fork.git("diff", "--name-only", "main", BRANCH) == "b.txt"

    lib.upstream.git("checkout", "-q", "--detach")
    made = lib.upstream.commit("Generated", {"a.txt": numbered(n1="made")})
    lib.upstream.git("checkout", "-q", "main")
    folder, _ = lib.patchq.queue(lib.upstream, made, {"output": {"a.txt": numbered(n1="mended")}})
    lib.patchq("import", "lib", folder, "--base", "v1", "--stage", "made", "--run-stages")
    assert "has generated" in lib.send("output", code=1).stderr

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.cli import COMMAND, environment
from tests.support.direct import carry
from tests.support.repo import Repo, numbered
from tests.testing.conftest import python


def run(patchq, code, *options, status=0, env=None):
    return json.loads(
        patchq("test", "lib", "--json", *options, "--", *python(code), code=status, env=env).stdout
    )


def add_key(patchq, key, value):
    with (patchq.root / "upstream-map.yaml").open("a") as file:
        file.write(f"    {key}: {json.dumps(value)}\n")


def test_the_command_sees_the_patched_tree_and_no_token(three):
    code = "print(P('two.txt').read_text(), *(f'{k}={v}' for k, v in env.items()))"
    tokens = {"GH_TOKEN": "hush", "GITEA_TOKEN": "hush", "ACTIONS_RUNTIME_TOKEN": "hush"}
    [one] = run(three, code, "--arch", "gfx90a", "--os", "linux", env=tokens)["runs"]
    log = Path(one["log"]).read_text()
    for fact in ("PROJECT=lib", "VERSION=v1", "ARCH=gfx90a", "OS=linux"):
        assert f"PATCHQ_{fact}" in log
    assert log.startswith("x\n") and "hush" not in log


def test_a_failure_shows_its_output(three):
    done = three("test", "lib", "--", *python("print('it broke'); sys.exit(7)"), code=1)
    assert "it broke" in done.stdout and "exit code 7" in done.stdout
    assert "isn't on PATH" in three("test", "lib", "--", "no-such-program", code=2).stderr
    assert "no `test` key" in three("test", "lib", code=2).stderr


def test_a_command_from_the_map_needs_consent(three, tmp_path):
    add_key(three, "test", [*python("P(sys.argv[1]).touch()"), "{workspace}/ran"])
    assert "--run-stages" in three("test", "lib", code=2).stderr
    assert not (three.root / "ran").exists()
    three("test", "lib", "--run-stages")
    assert (three.root / "ran").exists()


def test_the_checkout_is_kept_and_only_changed_files_are_touched(three):
    tree = Path(run(three, "P('built.o').touch()")["runs"][0]["checkout"])
    stamp = (tree / "one.txt").stat().st_mtime_ns
    three("drop", "lib", "two")
    run(three, "assert P('built.o').exists() and not P('two.txt').exists()")
    assert (tree / "one.txt").stat().st_mtime_ns == stamp
    run(three, "assert not P('built.o').exists()", "--clean")


def test_edits_in_the_checkout_are_set_aside_and_damage_is_mended(three):
    run(three, "P('one.txt').write_text('a fix\\n'); P('.git/index.lock').touch()")
    done = three("test", "lib", "--", *python("assert P('one.txt').read_text() == 'x\\n'"))
    assert "+a fix" in Path(done.stderr.partition("kept in ")[2].split("\n")[0]).read_text()
    run(three, "P('.git/HEAD').unlink(); P('one.txt').unlink()")
    run(three, "assert P('one.txt').exists()")


def test_stages_and_submodules_are_there(patchq, upstream, tmp_path):
    inner = Repo.create(tmp_path / "inner")
    inner.commit("Start", {"inner.txt": "in\n"})
    upstream.git("submodule", "add", inner.path, "sub")
    upstream.commit("Start", {"a.txt": numbered(), ".gitignore": "made.txt\n"}, tag="v1")
    carry(patchq, upstream, {"one": {"one.txt": "1\n"}})
    add_key(patchq, "stages", {"gen": python("P('made.txt').write_text(P('one.txt').read_text())")})
    code = (
        "assert P('made.txt').read_text() == '1\\n'; P('made.txt').write_text(P('sub/inner.txt').read_text())"
    )
    assert "--run-stages" in patchq("test", "lib", "--", *python(code), code=2).stderr
    for _ in range(2):
        run(patchq, code, "--run-stages")
    # The generator fails on the base, which can't be tested then.
    assert run(patchq, "sys.exit(1)", "--run-stages", "--bisect", status=1)["suspects"] == ["one"]


HANG = "import subprocess as s; one = s.Popen(['sleep', '600']); P({!r}).write_text(str(one.pid)); one.wait()"


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def has_ended(file):
    state = subprocess.run(
        ["ps", "-o", "stat=", "-p", file.read_text()], capture_output=True, text=True
    ).stdout
    return state.strip()[:1] in ("", "Z")


def test_a_timeout_fails_the_run(three):
    assert run(three, "time.sleep(600)", "--timeout", "0.1", status=1)["runs"][0]["outcome"] == "timed-out"
    three("test", "lib", "--timeout", "0", "--", "git", code=2)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGKILL"])
def test_the_children_end_with_patchq_and_a_rerun_works(three, tmp_path, name):
    pid = tmp_path / "pid"
    argv = [*COMMAND, "test", "lib", "--", *python(HANG.format(str(pid)))]
    with subprocess.Popen(argv, cwd=three.root, env=environment(), stderr=subprocess.DEVNULL) as process:
        wait_until(lambda: pid.exists() and pid.read_text())
        os.kill(process.pid, getattr(signal, name))
    wait_until(lambda: has_ended(pid))
    assert run(three, "assert P('one.txt').exists()")["passed"]


def test_each_distinct_tree_is_tested_once(three):
    three("set", "lib", "one", "--arch", "gfx110X")
    three("set", "lib", "two", "--arch", "gfx1100", "--os", "windows")
    runs = run(three, "sys.exit(P('two.txt').exists())", "--all-selections", status=1)["runs"]
    found = {(one["arch"], one["os"]): one["passed"] for one in runs}
    assert found == {("gfx110X", "linux"): True, ("gfx110X", "windows"): False, ("gfx942", "linux"): True}


def test_bisect_finds_a_fault_among_64_patches_in_8_runs(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {f"p{n}": {f"{n}.txt": "x\n"} for n in range(1, 65)})
    for planted in (1, 41):
        report = run(patchq, f"sys.exit(P('{planted}.txt').exists())", "--bisect", status=1)
        assert report["culprit"] == f"p{planted}" and len(report["runs"]) <= 8


def test_bisect_reads_exit_codes_as_git_does(three):
    def bisect(codes, *options, status=1):
        code = f"sys.exit({codes}[len([*P().glob('*.txt')]) - 1])"
        return run(three, code, "--bisect", *options, status=status)

    assert bisect([0, 0, 0, 0], status=0)["culprit"] is None
    report = bisect([1, 0, 0, 1])
    assert (report["culprit"], report["base_fails"]) == (None, True)
    assert bisect([1, 0, 0, 1], "--good", "one")["culprit"] == "three"
    assert bisect([0, 127, 125, 1])["culprit"] == "one"
    report = bisect([0, 0, 125, 1])
    assert (report["culprit"], report["suspects"]) == (None, ["two", "three"])
    assert "exited with 200" in bisect([0, 0, 200, 1])["error"]


def test_unneeded_prefers_a_patchs_own_test_and_drops_nothing(three):
    file = three.root / "series/lib/v1/series.yaml"
    own = json.dumps(python("sys.exit(not P('two.txt').exists())"))
    file.write_text(file.read_text().replace("file: two.patch\n", f"file: two.patch\n    test: {own}\n"))
    before, code = three.files(), "sys.exit(not P('one.txt').exists())"
    three("test", "lib", "--unneeded", "--", *python(code), code=2)
    assert run(three, code, "--unneeded", "--run-stages")["unneeded"] == ["three"]
    assert three.files() == before
    report = three.json("test", "lib", "--unneeded", "--run-stages")
    assert [one["need"] for one in report["patches"]] == ["unknown", "needed", "unknown"]
    assert run(three, "sys.exit(1)", "--unneeded", "--patch", "one", status=1)["unneeded"] == []


def test_the_list_has_a_matrix_of_the_selections(three):
    assert three.json("list")["selection_matrix"]["include"] == [
        {"project": "lib", "version": "v1", "arch": "", "os": ""}
    ]
    three("set", "lib", "one", "--arch", "gfx1151")
    three("set", "lib", "two", "--os", "windows")
    jobs = [(job["arch"], job["os"]) for job in three.json("list")["selection_matrix"]["include"]]
    assert jobs == [(arch, system) for arch in ("gfx1151", "gfx942") for system in ("linux", "windows")]


def test_unneeded_leaves_out_what_builds_on_a_patch(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(
        patchq,
        upstream,
        {"low": {"a.txt": numbered(n5="x")}, "high": {"a.txt": numbered(n5="y")}},
        os="linux",
    )
    report = run(patchq, "sys.exit('y' not in P('a.txt').read_text())", "--unneeded")
    assert report["unneeded"] == [] and report["patches"][0]["also_without"] == ["high"]
    assert "no patch" in patchq("test", "lib", "--unneeded", "--os", "windows", "--", "git", code=2).stderr

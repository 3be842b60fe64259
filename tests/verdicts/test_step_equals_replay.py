"""A step that reuses findings reports what a replay from nothing does."""

import os
import random
import shutil
from pathlib import Path

import pytest

from patchq.git.store import Store
from patchq.judge.findings import Findings
from tests.support.cli import verdicts
from tests.support.repo import numbered


def _files_in(folder):
    return folder and {file: file.read_bytes() for file in Path(folder).rglob("*") if file.is_file()}


def _both_ways(patchq, home, *step):
    """Takes a step with the saved findings, after the same one without them."""
    before, findings = patchq.root.with_name("before"), home / "cache/status"
    shutil.copytree(patchq.root, before)
    findings.rename(home / "findings")
    afresh = patchq.json("rebase", "lib", *step, code=None)
    files_shown = _files_in(afresh["workdir"])
    shutil.rmtree(findings, ignore_errors=True)
    (home / "findings").rename(findings)
    shutil.rmtree(patchq.root)
    before.rename(patchq.root)
    assert patchq.json("rebase", "lib", *step, code=None) == afresh
    assert _files_in(afresh["workdir"]) == files_shown
    return afresh


@pytest.mark.parametrize("seed", range(int(os.environ.get("PROPERTY_SEEDS", "4"))))
def test_random_steps(patchq, upstream, sealed_environment, seed):
    rng, names = random.Random(seed), ("a.txt", "b.txt", "c.txt")
    upstream.commit("Start", {name: numbered(word=name) for name in names}, tag="v1")
    ours, theirs, patches = {name: {} for name in names}, {name: {} for name in names}, {}
    for number in range(9):
        name, line = rng.choice(names), f"n{rng.choice((5, 6, 20, 21, 35))}"
        ours[name][line] = text = f"patch {number} enables feature_{number} for target_{number}"
        patches[f"p{number}"] = {name: numbered(word=name, **ours[name])}
        fate = rng.choice((text, f"{text} at last", f"other work {number}", None))
        theirs[name] |= {line: fate} if fate else {}
        upstream.commit(f"Work {number}", {name: numbered(word=name, **theirs[name])})
    upstream.commit("Clash", {"new.txt": "upstream's own\n"})
    patchq.carry(upstream, "v1", {"first": {"new.txt": "ours\n"}} | patches)

    report, steps = patchq.json("rebase", "lib", "--onto", "main", code=1), 0
    while report["workdir"] and steps < 4:
        stopped = [
            one
            for one in report["patches"]
            if one["verdict"] in ("conflict", "likely-upstreamed") and one["settled"] in (None, "kept")
        ]
        keep = ("--keep", stopped[0]["name"])
        own = keep if stopped[0]["verdict"] == "likely-upstreamed" else ("--continue", "--take", "patch")
        choices = (own, own, ("--drop", rng.choice(stopped)["name"]), ("--accept-likely",))
        report, steps = _both_ways(patchq, sealed_environment, *rng.choice(choices)), steps + 1
    assert steps


def _three_conflicts(patchq, upstream):
    upstream.commit("Start", dict.fromkeys(("a.txt", "b.txt", "c.txt", "d.txt"), numbered()), tag="v1")
    patches = {name[0]: {name: numbered(n10=f"ours in {name}")} for name in ("a.txt", "b.txt", "c.txt")}
    patchq.carry(upstream, "v1", patches | {"d": {"d.txt": numbered(n30="still needed")}})
    for name in ("a.txt", "b.txt", "c.txt"):
        upstream.commit("Work", {name: numbered(n10="theirs")})
    return Path(patchq.json("rebase", "lib", "--onto", "main", code=1)["workdir"])


def _spy(monkeypatch):
    judged, afresh = [], Findings._afresh
    monkeypatch.setattr(
        Findings, "_afresh", lambda *args: judged.append(args[1].applied.name) or afresh(*args)
    )
    return judged


def test_a_resolution_leaves_the_patches_to_other_files_alone(patchq, upstream, monkeypatch):
    (_three_conflicts(patchq, upstream) / "a.txt").write_text(numbered(n10="both"))
    judged = _spy(monkeypatch)
    report = patchq.json("rebase", "lib", "--continue", code=1)
    assert judged == ["a"]
    assert verdicts(report) == {"a": "applies", "b": "conflict", "c": "conflict", "d": "applies"}


def test_a_resolution_that_edits_another_patchs_file_has_that_judged_again(patchq, upstream):
    folder = _three_conflicts(patchq, upstream)
    patchq("rebase", "lib", "--open", "d.txt", code=1)
    (folder / "a.txt").write_text(numbered(n10="both"))
    (folder / "d.txt").write_text(numbered(n30="in its way"))
    assert verdicts(patchq.json("rebase", "lib", "--continue", code=1))["d"] == "conflict"


def test_a_later_stop_is_offered_what_was_just_resolved(patchq, upstream):
    names = ("a.txt", "b.txt", "c.txt")
    upstream.commit("Start", dict.fromkeys(names, numbered()), tag="v1")
    lines = {"a.txt": "ours", "b.txt": "unlike the others", "c.txt": "ours"}
    patchq.carry(upstream, "v1", {name[0]: {name: numbered(n10=line)} for name, line in lines.items()})
    upstream.commit("Work", dict.fromkeys(names, numbered(n10="theirs")))
    first = patchq.json("rebase", "lib", "--onto", "main", code=1)
    (Path(first["workdir"]) / "a.txt").write_text(numbered(n10="both"))
    second = patchq.json("rebase", "lib", "--continue", code=1)
    assert [bool(one["patches"][2]["conflicts"][0]["suggestion"]) for one in (first, second)] == [False, True]


def test_the_next_step_walks_no_history_again(patchq, upstream, monkeypatch):
    _three_conflicts(patchq, upstream)
    commands, run = [], Store.try_git
    monkeypatch.setattr(Store, "try_git", lambda *args: commands.append(args[1][0]) or run(*args))
    assert verdicts(patchq.json("rebase", "lib", "--drop", "a", code=1))["b"] == "conflict"
    assert "log" not in commands


def test_damaged_findings_are_passed_over(patchq, upstream, sealed_environment):
    _three_conflicts(patchq, upstream)
    for file in (sealed_environment / "cache/status").iterdir():
        file.write_bytes(file.read_bytes()[:-20])
    assert verdicts(patchq.json("rebase", "lib", "--drop", "a", code=1))["d"] == "applies"


def test_a_patch_after_one_for_another_arch_is_judged_again_when_its_file_changes(patchq, upstream):
    upstream.commit("Start", dict.fromkeys(("r.txt", "a.txt", "s.txt"), numbered()), tag="v1")
    patches = {
        "restricted": {"r.txt": numbered(n10="for one arch")},
        "first": {"a.txt": numbered(n10="the first form")},
        "second": {"a.txt": numbered(n10="the second form")},
        "stop": {"s.txt": numbered(n10="ours")},
    }
    patchq.carry(upstream, "v1", patches)
    patchq("set", "lib", "restricted", "--arch", "gfx1151")
    upstream.commit("Clash", {"s.txt": numbered(n10="theirs")})
    patchq("rebase", "lib", "--onto", "main", code=1)
    report = patchq.json("rebase", "lib", "--drop", "first", "--drop", "stop", code=1)
    assert verdicts(report)["second"] == "conflict"


def test_a_step_that_drops_nothing_leaves_a_bulk_drop_to_undo(patchq, upstream):
    _three_conflicts(patchq, upstream)
    series = patchq.files()
    patchq("rebase", "lib", "--drop", "a", "--drop", "b", code=1)
    patchq("rebase", "lib", "--onto", "main", code=1)
    patchq("undo")
    assert patchq.files() == series

"""Conflicts are grouped by the upstream commit behind them, and each is explained."""

from pathlib import Path

import pytest

from patchq.judge.conflicts import new_names
from tests.rebase.test_submodules_and_stages import import_into, pin, staged  # noqa: F401
from tests.support.direct import carry, dry_run, judged
from tests.support.repo import Repo, numbered
from tests.upstream.test_archives import edit, pack

ONTO = ("rebase", "lib", "--onto", "main")
OLD, PATCHED, NEW = "#if CHIP_A || CHIP_B", "#if CHIP_A || CHIP_B || CHIP_C", "#if ANY_CHIP"
MACRO = "#if defined(CHIP_A) || defined(CHIP_B)\n#define ANY_CHIP 1\n#endif"


def kernel(name, line):
    return numbered(word=name, n10=line)


@pytest.fixture
def refactor(patchq, upstream):
    """One commit stops three patches with a new macro, and a later commit stops a fourth."""
    names = ["add", "mul", "div"]
    files = {f"{name}.c": kernel(name, OLD) for name in names}
    upstream.commit("Start", {**files, "chips.h": "// chips\n", "notes.c": numbered()}, tag="v1")
    patches = {name: {f"{name}.c": kernel(name, PATCHED)} for name in names}
    carry(patchq, upstream, {"note": {"notes.c": numbered(n5="ours")}, **patches})
    files = {f"{name}.c": kernel(name, NEW) for name in names}
    message = "Name the chips once\n\nThe lists had drifted apart.\n\nSigned-off-by: A <a@example.org>"
    commit = upstream.commit(message, {**files, "chips.h": f"// chips\n{MACRO}\n"})
    return commit, upstream.commit("Reword a note", {"notes.c": numbered(n5="theirs")})


def test_the_largest_group_is_first_with_its_change_and_its_new_name(patchq, refactor):
    first, second = patchq.json(*ONTO, "--dry-run", code=1)["causes"]
    assert (first["commit"], first["subject"]) == (refactor[0], "Name the chips once")
    assert (first["patches"], first["paths"]) == (["add", "mul", "div"], ["add.c", "mul.c", "div.c"])
    assert first["change"] == f"@@ add.c:10 @@\n-{OLD}\n+{NEW}"
    assert first["definitions"] == [{"name": "ANY_CHIP", "path": "chips.h", "line": 2, "text": MACRO}]
    assert (second["commit"], second["patches"], second["definitions"]) == (refactor[1], ["note"], [])


def test_the_report_shows_the_message_and_the_definition(patchq, refactor):
    text = patchq(*ONTO, "--dry-run", code=1).stdout
    first_screen = "\n".join(text.splitlines()[:24])
    assert "Name the chips once" in first_screen and "#define ANY_CHIP 1" in first_screen
    assert "The lists had drifted apart." in text and f"+{NEW}" in text
    assert text.count("#define ANY_CHIP 1") == 1
    assert "Signed-off-by" not in text
    assert "Signed-off-by" in patchq(*ONTO, "--dry-run", "--format", "html", code=1).stdout


def test_a_bump_has_the_causes_of_each_project(patchq, upstream, refactor):
    upstream.git("tag", "v2")
    (project,) = patchq.json("bump", "--dry-run", code=1)["projects"]
    assert [cause["commit"] for cause in project["causes"]] == list(refactor)


def test_a_later_step_drops_resolved_causes_and_seeks_no_definition_again(patchq, refactor, monkeypatch):
    started = patchq.json(*ONTO, code=1)
    (Path(started["workdir"]) / "notes.c").write_text(numbered(n5="both"))
    monkeypatch.delattr(new_names.NewNames, "definitions")
    assert patchq.json("rebase", "lib", "--continue", code=1)["causes"] == started["causes"][:1]


def test_a_name_that_an_earlier_commit_defined_is_found_and_an_old_one_is_left_out(patchq, upstream):
    def user(line):
        return numbered(n1='#include "util/locks.h"', n10=line)

    old = "void old_helper(void)\n{\n}\n"
    upstream.commit("Start", {"a.c": user("lock(x);"), "util/locks.h": old}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.c": user("lock(y);")}})
    upstream.commit("Add a helper", {"util/locks.h": f"{old}int take(int x)\n{{\n    return x;\n}}\n"})
    upstream.commit("Use it", {"a.c": user("take(x); old_helper();")})
    (cause,) = dry_run(patchq).causes
    assert cause.subject == "Use it"
    assert [(one.name, one.path, one.line) for one in cause.definitions] == [("take", "util/locks.h", 4)]


def ranked(patchq, onto="main"):
    (conflict,) = judged(patchq, onto).conflicts
    return [commit.subject for commit in conflict.ranked]


def test_a_rewrite_outranks_a_reformat_which_outranks_a_change_to_the_context(patchq, upstream):
    upstream.commit("Start", {"a.c": numbered(n10="open(path, flags);")}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.c": numbered(n10="open(path, flags | EXCL);")}})
    upstream.commit("Rewrite", {"a.c": numbered(n10="open_at(folder, flags);")})
    upstream.commit("Reformat", {"a.c": numbered(n10="open_at( folder, flags );")})
    neighbour = "a long and altogether different neighbouring line"
    upstream.commit("Context", {"a.c": numbered(n10="open_at( folder, flags );", n11=neighbour)})
    assert ranked(patchq) == ["Rewrite", "Reformat", "Context"]
    assert judged(patchq).conflicts[0].changed_by[0].subject == "Context"
    assert [cause.subject for cause in dry_run(patchq).causes] == ["Rewrite"]


def test_a_commit_that_both_branches_have_explains_nothing(patchq, upstream):
    long = "check(one, two, three, four, five);"
    upstream.commit("Start", {"a.c": numbered()})
    upstream.git("checkout", "-b", "release")
    upstream.commit("Check more\n\nA backport.", {"a.c": numbered(n10=long)}, tag="v1")
    upstream.git("checkout", "main")
    carry(patchq, upstream, {"fix": {"a.c": numbered(n10=f"{long} fixed();")}})
    upstream.commit("Check more", {"a.c": numbered(n10=long)})
    upstream.commit("Context", {"a.c": numbered(n10=long, n11="next")})
    assert ranked(patchq) == ["Context", "Check more", "Check more"]


def test_two_hunks_of_one_file_can_have_two_causes(patchq, upstream):
    upstream.commit("Start", {"a.c": numbered()}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.c": numbered(n10="ours", n30="mine")}})
    upstream.commit("Ten", {"a.c": numbered(n10="theirs")})
    upstream.commit("Thirty", {"a.c": numbered(n10="theirs", n30="yours")})
    assert [(cause.subject, cause.places) for cause in dry_run(patchq).causes] == [("Ten", 1), ("Thirty", 1)]


def test_a_file_with_very_many_hunks_still_gets_its_cause(patchq, upstream):
    def text(word):
        return "".join(f"{word if n % 10 == 5 else 'keep'} {n}\n" for n in range(400))

    upstream.commit("Start", {"a.c": text("old")}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.c": text("ours")}})
    upstream.commit("Rename", {"a.c": text("theirs")})
    upstream.commit("Append", {"a.c": text("theirs") + "more\n"})
    assert ranked(patchq) == ["Rename", "Append"]


@pytest.mark.parametrize("path", ["a.c", "new.c", "logo.bin"])
def test_a_conflict_of_a_whole_file_has_a_cause(patchq, upstream, path):
    upstream.commit("Start", {"a.c": numbered(), "logo.bin": b"\0old"}, tag="v1")
    ours = {"a.c": numbered(n10="ours"), "new.c": "ours\n", "logo.bin": b"\0ours"}
    carry(patchq, upstream, {"fix": {path: ours[path]}})
    cause = upstream.commit("Cause", {"a.c": None, "new.c": "theirs\n", "logo.bin": b"\0theirs"})
    upstream.commit("Later", {"new.c": "theirs\nand more\n"})
    assert [(one.commit, one.paths) for one in dry_run(patchq).causes] == [(cause, (path,))]


def test_show_lists_every_commit_and_puts_the_hunk_beside_upstreams_code(patchq, upstream):
    upstream.commit("Start", {"a.c": numbered()}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.c": numbered(n10="ours")}})
    commits = [upstream.commit(f"Step {n}", {"a.c": numbered(n10=f"form{n}")}) for n in range(8)]
    text = patchq("show", "lib", "fix").stdout
    assert all(commit[:12] in text for commit in commits) and "more" not in text
    lines = [line.strip() for line in text.splitlines()]
    assert lines.index("+ours") < lines.index("Upstream now, at a.c:8-12:") < lines.index("form7")
    (place,) = patchq.json("show", "lib", "fix")["conflicts"][0]["places"]
    assert (place["line"], place["commit"]) == (10, commits[0])


def test_show_follows_code_into_another_file(patchq, upstream):
    def function(limit):
        body = f"    if (lanes < {limit})\n        return report_failure(lanes);\n"
        return f"int probe_device(int lanes)\n{{\n{body}}}\n"

    upstream.commit("Start", {"a.c": numbered() + function("MINIMUM_LANES")}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.c": numbered() + function("MINIMUM_LANES + 1")}})
    move = upstream.commit("Split", {"a.c": numbered(), "probe.c": function("MINIMUM_LANES")})
    (place,) = patchq.json("show", "lib", "fix")["conflicts"][0]["places"]
    assert (place["upstream_at"]["path"], place["commit"]) == ("probe.c", move)
    assert "@@ probe.c:3 @@" in place["change"]


def test_show_seeks_suggestions_for_its_own_patch_alone(patchq, refactor, monkeypatch):
    from patchq.judge.conflicts import answering

    suggest, sought = answering.suggest, []

    def recording(blobs, change, *rest):
        sought.extend(file.path for file in change)
        return suggest(blobs, change, *rest)

    monkeypatch.setattr(answering, "suggest", recording)
    assert patchq.json("show", "lib", "mul")["verdict"] == "conflict"
    assert sought == ["mul.c"]


def test_a_pick_names_the_commit_that_the_base_lacks(patchq, upstream):
    upstream.commit("Start", {"a.c": numbered()}, tag="v1")
    carry(patchq, upstream, {"other": {"b.c": "b\n"}})
    needed = upstream.commit("Prepare", {"a.c": numbered(n10="prepared")})
    fix = upstream.commit("Fix", {"a.c": numbered(n10="prepared and fixed")})
    (cause,) = patchq.json("pick", "lib", fix, "--dry-run", code=1)["causes"]
    assert (cause["commit"], cause["is_taken_away"]) == (needed, True)
    assert "the new base lacks it" in patchq("pick", "lib", fix, "--dry-run", code=1).stdout


def test_a_copy_has_causes(patchq, upstream, refactor):
    upstream.git("tag", "v2")
    carry(patchq, upstream, {"other": {"b.c": "b\n"}}, base="v2")
    (cause,) = patchq.json("copy", "lib", "mul", "--from", "v1", "--to", "v2", code=1)["causes"]
    assert (cause["commit"], cause["definitions"][0]["name"]) == (refactor[0], "ANY_CHIP")


def test_a_submodule_has_its_own_commits_and_definitions(patchq, upstream, tmp_path):
    child = Repo.create(tmp_path / "child")
    child.commit("Start", {"k.c": kernel("k", OLD)}, tag="c1")
    pin(upstream, "dep", child, "v1")
    patches = {"fix": {"k.c": kernel("k", PATCHED)}}
    import_into(patchq.start(upstream.url), child, "c1", patches, "--submodule", "dep")
    commit = child.commit("Name the chips", {"k.c": kernel("k", NEW), "chips.h": MACRO + "\n"})
    pin(upstream, "dep", child, "v2")
    (cause,) = dry_run(patchq, "v2").causes
    assert (cause.commit, cause.submodule, cause.definitions[0].path) == (commit, "dep", "chips.h")


def test_between_archives_the_report_says_that_there_are_no_commits(patchq, tmp_path):
    pack(tmp_path / "dl/lib-1.0.tar.gz", {"a.c": numbered()})
    pack(tmp_path / "dl/lib-2.0.tar.gz", {"a.c": numbered(n5="theirs")})
    patchq("init")
    patchq("add", "lib", "--archive", tmp_path / "dl/lib-{version}.tar.gz")
    patchq("import", "lib", edit(tmp_path, "one", "a.c", 5, "line"), "--base", "1.0")
    rebase = ("rebase", "lib", "--onto", "2.0", "--dry-run")
    assert patchq.json(*rebase, code=1)["causes"] == []
    assert "An archive has no commits" in patchq(*rebase, code=1).stdout
    shown = patchq("show", "lib", "one", "--onto", "2.0").stdout
    assert "Upstream now" in shown and "theirs" in shown and "Mainly because" not in shown


def test_no_commit_is_blamed_for_a_generated_file(patchq, upstream, staged):  # noqa: F811
    upstream.commit("Both", {"k.cu": numbered(word="cuda", n7="theirs"), "a.txt": numbered(n5="y")})
    rebase = (*ONTO, "--dry-run", "--run-stages")
    assert [cause["paths"] for cause in patchq.json(*rebase, code=1)["causes"]] == [["a.txt"]]
    assert "No single upstream commit was found for k.hip." in patchq(*rebase, code=1).stdout


def test_show_has_both_forms_of_a_file_that_both_added(patchq, upstream):
    upstream.commit("Start", {"a.c": "a\n"}, tag="v1")
    carry(patchq, upstream, {"fix": {"new.c": "our form\n"}})
    upstream.commit("Add", {"new.c": "their text\n"})
    text = patchq("show", "lib", "fix").stdout
    assert text.index("+our form") < text.index("Upstream now, at new.c:1:") < text.index("their text")


def test_show_finds_the_hunks_place_in_a_long_rewrite(patchq, upstream):
    def program(indent, extra=""):
        lines = [f"{indent}step_{n}(state)\n" for n in range(80)]
        return "def run(state):\n" + "".join(lines[:50]) + extra + "".join(lines[50:])

    upstream.commit("Start", {"a.py": program("  ")}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.py": program("  ", "  check(state)\n")}})
    upstream.commit("Format", {"a.py": program("    ")})
    (place,) = patchq.json("show", "lib", "fix")["conflicts"][0]["places"]
    assert "step_49(state)\n    step_50(state)" in place["upstream"]
    assert place["upstream"].count("\n") < 12

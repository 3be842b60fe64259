"""Patch files as real queues have them, through the command line."""

import bz2
import gzip
import lzma

import pytest

from tests.patch.samples import mail
from tests.support.repo import Repo, numbered

A = "src/a.py"
BASE = {
    A: numbered(60),
    "src/b.py": numbered(60, "other"),
    "cmake/x": "x\n",
    "Makefile": "a:\n\tone\n\ttwo\n\tthree\n",
}


def hunk(line, word="line", stated=None, above=3, below=3):
    before, after = (
        "".join(f" {word} number {number}\n" for number in numbers)
        for numbers in (range(line - above, line), range(line + 1, line + below + 1))
    )
    span = f"{stated or line - above},{above + below + 1}"
    return f"@@ -{span} +{span} @@\n{before}-{word} number {line}\n+new\n{after}"


HEAD = f"--- a/{A}\n+++ b/{A}\n"
EDIT = HEAD + hunk(30)
OTHER = "--- a/src/b.py\n+++ b/src/b.py\n" + hunk(9, "other")
EDITED = {A: numbered(60, n30="new")}
BOTH = {**EDITED, "src/b.py": numbered(60, "other", n9="new")}
MAIL = mail(diff=EDIT.encode()).decode()
STAT = " a | 2 +-\n b | 2 +-\n 2 files changed, 2 insertions(+), 2 deletions(-)\n\n"
NEW = "@@ -0,0 +1 @@\n+x\n"


@pytest.fixture
def take(patchq, upstream, tmp_path):
    """Imports files, or one file's text, and checks the tree against the base with `changes`."""

    def run(files, changes=None, *options, base=BASE):
        upstream.commit("Start", base, tag="v1")
        Repo(tmp_path / "q").write(files if isinstance(files, dict) else {"0001-p.patch": files})
        done = patchq.start(upstream.path)(
            "import", "lib", tmp_path / "q", "--base", "v1", *options, code=0 if changes else 2
        )
        if changes:
            upstream.commit("Expected", changes)
            assert patchq.json("export")["exports"][0]["tree"] == upstream.tree()
        else:
            assert list(patchq.files()) == []
        return " ".join(done.stderr.split())

    return run


SILENT = {
    "no context": (HEAD + "@@ -30,0 +31 @@\n+extra\n", {A: numbered(60, n30="line number 30\nextra")}),
    "no context, at the top": (HEAD + "@@ -0,0 +1 @@\n+top\n", {A: "top\n" + numbered(60)}),
    "no context, at the top and below": (
        HEAD + "@@ -0,0 +1 @@\n+top\n@@ -30 +31 @@\n-line number 30\n+new\n",
        {A: "top\n" + EDITED[A]},
    ),
    "b twice": (
        f"diff --git b/cmake/p b/cmake/p\nnew file mode 100644\n--- /dev/null\n+++ b/cmake/p\n{NEW}",
        {"cmake/p": "x\n"},
    ),
    "new, in a known folder": (f"--- /dev/null\n+++ src/port.py\n{NEW}", {"src/port.py": "x\n"}),
    "new, below a tree's name": (f"--- /dev/null\n+++ lib/src/port.py\n{NEW}", {"src/port.py": "x\n"}),
    "orig": (f"--- lib/{A}.orig\n+++ lib/{A}\n{hunk(30)}", EDITED),
    "only the old name exists": (f"--- {A}\n+++ src/mine.py\n{hunk(30)}", EDITED),
    "absolute": (f"--- /home/me/lib/{A}\n+++ /home/me/new/{A}\n{hunk(30)}", EDITED),
    "spare context": (EDIT + " line number 34\n" + OTHER, BOTH),
    "lost space": (
        "--- a/Makefile\n+++ b/Makefile\n@@ -1,4 +1,4 @@\n a:\n\tone\n-\ttwo\n+\t2\n\tthree\n",
        {"Makefile": "a:\n\tone\n\t2\n\tthree\n"},
    ),
    "line 1 has moved": (HEAD + hunk(30, stated=1), EDITED),
    "one label": (f"+++ b/{A}\n{hunk(30)}", EDITED),
    "labels swapped": (f"+++ b/{A}\n--- a/{A}\n{hunk(30)}", EDITED),
    "a comment between hunks": (
        f"{HEAD}{hunk(10)}# why\n{hunk(30)}",
        {A: numbered(60, n10="new", n30="new")},
    ),
    "another prefix twice": (
        f"diff --git w/cmake/p w/cmake/p\nnew file mode 100644\n--- /dev/null\n+++ w/cmake/p\n{NEW}",
        {"cmake/p": "x\n"},
    ),
    "hunks out of order": (HEAD + hunk(30) + hunk(10), {A: numbered(60, n10="new", n30="new")}),
    "indented": ("Fix\n\n" + "".join(f"  {line}\n" for line in EDIT.splitlines()), EDITED),
    "no labels": (f"diff --git a/{A} b/{A}\nindex 1..2 100644\n{hunk(30)}", EDITED),
    "normal diff": (f"Index: {A}\n30c30\n< line number 30\n---\n> new\n", EDITED),
    "subversion": (
        f"Index: {A}\n{'=' * 67}\n--- {A}\t(revision 7)\n+++ {A}\t(working copy)\n{hunk(30)}",
        EDITED,
    ),
    "gz in a folder": ({"1-a.patch": EDIT, "2-b.patch.gz": gzip.compress(OTHER.encode())}, BOTH),
    "xz and bz2 in a series": (
        {
            "series": "b.xz\na.bz2\n",
            "a.bz2": bz2.compress(EDIT.encode()),
            "b.xz": lzma.compress(OTHER.encode()),
        },
        BOTH,
    ),
    "reversed": (
        {"series": "r -p1 -R\n", "r": EDIT.replace("\n-l", "\n+l").replace("\n+n", "\n-n")},
        EDITED,
    ),
    "reversed creation": (
        {"series": "r -R\n", "r": f"--- /dev/null\n+++ b/cmake/x\n{NEW}"},
        {"cmake/x": None},
    ),
    "Electron's order": (
        {
            ".patches": "z.patch\na.patch\n",
            "z.patch": EDIT,
            "a.patch": HEAD + "@@ -30 +30 @@\n-new\n+newer\n",
        },
        {A: numbered(60, n30="newer")},
    ),
}


@pytest.mark.parametrize("case", SILENT)
def test_sound_input_comes_in_without_a_warning(take, case):
    assert take(*SILENT[case]) == ""


@pytest.mark.parametrize(
    ("files", "said"),
    [
        ({"1.patch": EDIT, "windows/2.patch": OTHER}, "windows/2.patch looks like a patch"),
        ({"1.patch": EDIT, "README": "Hello"}, "README"),
        ({"1.patch": EDIT, "2.patch": ""}, "2.patch is empty"),
        (MAIL.replace("---\n\n", "---\n" + STAT).partition("-- \n")[0], "truncated"),
        (mail(subject=b"Nothing", diff=b"").decode() + MAIL, "'Nothing' holds no diff"),
        (EDIT + "Binary files a/x and b/x differ\n", "binary file"),
        (EDIT + "diff a/cmake/x b/cmake/x\n1c1\n< x\n---\n> y\n", "without `-u`"),
        (EDIT + "\nProperty changes on: x\n___\nAdded: svn:executable\n## -0,0 +1 ##\n+*\n", "properties"),
        (EDIT.replace("/src", "/projects/lib/src"), "-p3"),
        (HEAD + hunk(30, stated=1, above=1), "went to line 29"),
    ],
)
def test_what_is_overlooked_is_named(take, files, said):
    assert said in take(files, EDITED)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (EDIT + "+spare\n", "wrong hunk counts"),
        (EDIT + " line number 34\n-spare\n", "wrong hunk counts"),
        (f"--- /dev/null\n+++ fresh/port.py\n{NEW}", "-p0 gives fresh/port.py; -p1 gives port.py"),
        (f"--- /dev/null\n+++ b/../src/x\n{NEW}", "`..`"),
        (f"--- /dev/null\n+++ b/{A}\n{NEW}", "already exists"),
        (EDIT.replace("number 27", "gone"), "`--fuzz 1` would take it: hunk 1 of src/a.py went to line 27"),
        (EDIT.replace("number 29", "gone"), "Check --base"),
        ({"1.patch.gz": gzip.compress(EDIT.encode())[:-9]}, "truncated"),
        (MAIL + MAIL.replace("---\n\n", "---\n" + STAT).partition("--- a")[0], "holds no diff"),
    ],
)
def test_refusals_name_the_cause(take, text, said):
    assert said in take(text)


@pytest.mark.parametrize(("level", "path"), [(None, None), ("0", A), ("1", "a.py")])
def test_two_levels_that_fit_are_a_question(take, level, path):
    text, base = f"--- {A}.orig\n+++ {A}\n{hunk(30)}", {**BASE, "a.py": BASE[A]}
    said = take(text, path and {path: EDITED[A]}, *["-p", level] * bool(level), base=base)
    assert ("`-p 0`" in said) == (level is None)


def test_a_new_file_that_may_be_meant_for_a_known_folder_is_pointed_out(take):
    text = f"--- /dev/null\n+++ b/projects/lib/src/port.py\n{NEW}"
    assert "with -p3" in take(text, {"projects/lib/src/port.py": "x\n"})


def test_fuzz_is_reported_and_not_stored(take, patchq):
    base = {A: numbered(60, n1="a\nb", n27="x", n28="y")}
    said = take(EDIT, {A: base[A].replace("line number 30", "new")}, "--fuzz", "2", base=base)
    assert "hunk 1 of src/a.py went to line 28 with fuzz 2 (offset +1)" in said and "doubled" not in said
    assert b" x\n y\n" in patchq.files()["lib/v1/p.patch"]


def test_fuzz_that_doubles_a_landed_patch_is_pointed_out(take):
    text = HEAD + "@@ -29,2 +29,3 @@\n line number 29\n+check();\n line number 30\n"
    base = {A: numbered(60, n30="check();\nline number 30")}
    doubled = {A: base[A].replace("check();\n", "check();\n" * 2)}
    assert "already has its new lines at line 30" in take(text, doubled, "--fuzz", "1", base=base)


STATUS = "Upstream-Status: Inappropriate [our boards]\n"


@pytest.mark.parametrize(
    "text",
    [
        f"A note.\n{STATUS}\n{MAIL}",
        MAIL.replace("---\n\n", f"---\nA note.\n{STATUS}\n{STAT}"),
        MAIL.replace("---\n\n", f"---\n{STAT}A note.\n{STATUS}\n"),
        MAIL.replace("-- \n2.39.5\n", f"-- \n2.39.5\n\nA note.\n{STATUS}"),
        f"Fix it\n\n{EDIT}\nA note.\n{STATUS}",
    ],
)
def test_notes_are_kept_wherever_they_stand(take, patchq, text):
    take(text, EDITED)
    patchq("export", "--format", "quilt")
    exported = patchq.files("build")["patches/lib/p.patch"].decode()
    assert exported.startswith("Description: Fix it\n A note.\n") and STATUS in exported
    assert "2.39.5" not in exported and "files changed" not in exported


def test_mercurial_s_export(take, patchq):
    head = "# HG changeset patch\n# User Ann <ann@example.org>\n# Date 1700000000 -3600\n# Node ID 12ab\n"
    take(f"{head}Fix a\n\nWhy.\n\ndiff -r 1 -r 2 {A}\n{EDIT}{head}Fix b\n\n{OTHER}", BOTH)
    assert patchq.files()["lib/v1/fix-a.patch"].startswith(
        b"From: Ann <ann@example.org>\nDate: Tue, 14 Nov 2023 23:13:20 +0100\nSubject: Fix a\n\nWhy.\n---\n"
    )


BINARY_STUB = "diff --git a/logo b/logo\nnew file mode 100644\nindex 0000000..07b393b\n"
BINARY_STUB += "Binary files /dev/null and b/logo differ\n"
SUBMODULE_STUB = "Submodule deps/x e3eb28cf2e..319a534c22:\n"


def test_one_run_lists_every_problem(take):
    files = {
        "series": "stub.diff\nabsent.diff\nodd.diff -E\nstale.diff\nfollows.diff\ncut.diff\n",
        "stub.diff": OTHER + BINARY_STUB + SUBMODULE_STUB,
        "stale.diff": HEAD + hunk(30, "old"),
        "follows.diff": HEAD + hunk(40, "older"),
        "cut.diff": HEAD + "@@ -1,9 +1,9 @@\n-a\n",
    }
    said = " ".join(take(files).split())
    for part in (
        "6 problems",
        "logo",
        "deps/x",
        "--lenient",
        "absent.diff",
        "-E",
        "missing stale",
        "cut.diff",
    ):
        assert part in said


def test_lenient_leaves_out_stubs_and_names_them(take):
    said = take(BINARY_STUB + EDIT + SUBMODULE_STUB + OTHER, BOTH, "--lenient")
    assert "logo" in said and "deps/x" in said


def test_lenient_follows_a_rename_inside_a_summarised_submodule(take):
    rename = "diff --git a/cmake/x b/cmake/y\nsimilarity index 100%\nrename from x\nrename to y\n"
    take(SUBMODULE_STUB.replace("deps/x", "cmake") + rename, {"cmake/x": None, "cmake/y": "x\n"}, "--lenient")


def test_topgit_s_footer_is_no_part_of_the_diff(take):
    assert "warning" not in take(EDIT + "---\ntg: (9a079e2..) t/fix (depends on: baseline)\n", EDITED)


def test_a_listed_file_that_is_only_a_header_is_named(take):
    files = {"series": "note\nedit\n", "note": "Description: Debian's changes go here\n", "edit": EDIT}
    assert "note holds no diff, and was left out" in " ".join(take(files, EDITED).split())


def test_a_listed_file_that_may_hide_a_diff_is_refused(take):
    quoted = "".join(f"> {line}" for line in OTHER.splitlines(keepends=True))
    assert "no diff" in " ".join(take({"series": "quoted\nedit\n", "quoted": quoted, "edit": EDIT}).split())

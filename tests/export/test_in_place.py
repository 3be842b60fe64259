import gzip
import shutil
import subprocess

import pytest

from tests.export.consumers import clone, git_am, names
from tests.support.repo import Repo, numbered

HEADER = "Description: Change {0}\n size | 1\nAuthor: Ann <ann@example.org>\nLast-Update: 2019-03-04\n\n"
SERIES = "# ours\nfixes/stays.diff\nlands.patch # sent\n\n#off.patch\nchanges.patch\n"


def quilt_diff(path, line, top="lib.orig/"):
    above, below = (
        [f" line number {n}\n" for n in range(start, start + 3)] for start in (line - 3, line + 1)
    )
    hunk = [
        f"@@ -{line - 3},7 +{line - 3},7 @@\n",
        *above,
        f"-line number {line}\n",
        f"+ours in {path}\n",
        *below,
    ]
    return f"Index: lib/{path}\n{'=' * 67}\n--- {top}{path}\n+++ {top}{path}\n" + "".join(hunk)


def gnu_patch(upstream, ref, files, level=1):
    built = clone(upstream, ref)
    for file in files:
        command = ["patch", "-F0", f"-p{level}", "--no-backup-if-mismatch", "-i", file]
        subprocess.run(command, cwd=built.path, check=True, capture_output=True)
    return built


def start(patchq, upstream, out, files, *options):
    upstream.commit("Start", dict.fromkeys(["a", "b", "c"], numbered()), tag="v1")
    patchq.start(upstream.path, extra=f"export: {{out: '{out}', format: in-place}}")
    folder = Repo(patchq.root / out.replace("{version}", "v1"))
    folder.write(files(folder) if callable(files) else files)
    patchq("import", "lib", folder.path, "--base", "v1", *options)
    return folder.path


def release(patchq, upstream):
    """In v2 the patch to `a` has moved down, that to `b` has landed, and that to `c` has new context."""
    files = {"a": "top\n" + numbered(), "b": numbered(n9="ours in b"), "c": numbered(n18="theirs")}
    upstream.commit("Next", files, tag="v2")
    patchq("bump")


@pytest.fixture
def debian(patchq, upstream):
    files = {
        "series": SERIES,
        "README": "Notes\n",
        "off.patch": quilt_diff("a", 30),
        "fixes/stays.diff": HEADER.format("a") + quilt_diff("a", 9),
        "lands.patch": HEADER.format("b") + quilt_diff("b", 9),
        "changes.patch": HEADER.format("c") + quilt_diff("c", 20),
    }
    return start(patchq, upstream, "debian/patches", files)


def mails(patchq, upstream):
    def files(_folder):
        edits = {"a": {"n9": "ours in a"}, "b": {"n9": "ours in b"}, "c": {"n20": "ours in c"}}
        made, _ = patchq.queue(upstream, "v1", {f"fix-{n}": {n: numbered(**e)} for n, e in edits.items()})
        return {file.name: file.read_bytes() for file in made.iterdir()}

    return files


def test_an_export_after_an_import_changes_nothing(patchq, debian):
    before = patchq.tracked_files()
    (export,) = patchq.json("export")["exports"]
    assert (export["written"], export["removed"], export["foreign"]) == ([], [], [])
    assert patchq.tracked_files() == before
    patchq("check", "--offline")


def test_a_bump_changes_only_what_has_to_change(patchq, upstream, debian):
    before = patchq.files("debian/patches")
    release(patchq, upstream)
    shutil.rmtree(patchq.root / ".patchq")  # as in a new clone
    for options in ([], ["--offline"]):
        assert "lands.patch" in patchq("check", *options, code=1).stdout
    patchq("export")
    after = patchq.files("debian/patches")
    assert {path for path in before | after if before.get(path) != after.get(path)} == {
        "series",
        "lands.patch",
        "changes.patch",
    }
    assert after["series"].decode() == SERIES.replace("lands.patch # sent\n", "")
    assert after["changes.patch"].decode().startswith(HEADER.format("c") + "diff --git a/c b/c\n")
    built = gnu_patch(upstream, "v2", [debian / "fixes/stays.diff", debian / "changes.patch"])
    assert (built.path / "c").read_text() == numbered(n18="theirs", n20="ours in c")
    patchq("check")
    patchq("export", "--check")


def test_new_and_moved_patches_get_their_lines_in_the_series(patchq, upstream, debian):
    patchq.carry(upstream, "v1", {"added": {"d": "new\n"}})
    patchq("move", "lib", "changes", "--before", "stays")
    assert "order" in patchq("check", "--offline", code=1).stdout
    assert patchq.json("export")["exports"][0]["written"] == ["added.patch", "series"]
    lines = "# ours\nchanges.patch\nfixes/stays.diff\n\n#off.patch\nlands.patch # sent\nadded.patch\n"
    assert (debian / "series").read_text() == lines
    assert "Forwarded" not in (debian / "added.patch").read_text()


def test_a_patch_that_was_added_by_hand_stays(patchq, upstream, debian):
    (debian / "series").write_text(SERIES + "off.patch\n")
    release(patchq, upstream)
    assert "off.patch" in patchq("export").stderr
    assert (debian / "series").read_text().endswith("changes.patch\noff.patch\n")
    assert "off.patch" in patchq("check", code=1).stdout


@pytest.mark.parametrize("name", ["changes.patch", "lands.patch"])
def test_a_hunk_that_was_added_by_hand_is_not_lost(patchq, upstream, debian, name):
    edited = (debian / name).read_text() + quilt_diff("a", 30)
    (debian / name).write_text(edited)
    release(patchq, upstream)
    before = patchq.files("debian/patches")
    assert name in patchq("export", code=2).stderr
    assert patchq.files("debian/patches") == before
    patchq("export", "--force")
    assert edited.encode() in patchq.files(".patchq/set-aside").values()


@pytest.mark.parametrize("known_from", ["the undo log", "git"])
def test_a_patch_that_left_its_only_version_is_recognised(patchq, debian, known_from):
    if known_from == "git":
        Repo(patchq.root).git("init", "-q")
        Repo(patchq.root).commit("Start")
    patchq("drop", "lib", "lands", "--reason", "not needed")
    if known_from == "git":
        shutil.rmtree(patchq.root / ".patchq")
    assert patchq.json("export")["exports"][0]["removed"] == ["lands.patch"]


def test_a_buildroot_package_keeps_its_numbers_and_its_other_files(patchq, upstream):
    package = start(patchq, upstream, "package/lib", mails(patchq, upstream))
    Repo(package).write({"Config.in": "config\n", "lib.mk": "LIB_VERSION = 1\n"})
    head = (package / "0003-fix-c.patch").read_text().partition("diff --git")[0]
    release(patchq, upstream)
    patchq.carry(upstream, "v2", {"added": {"d": "new\n"}})
    assert "warning" not in patchq("export").stderr
    assert names(package) == [
        "0001-fix-a.patch",
        "0003-fix-c.patch",
        "0004-added.patch",
        "Config.in",
        "lib.mk",
    ]
    assert (package / "0003-fix-c.patch").read_text().partition("diff --git")[0] == head
    gnu_patch(upstream, "v2", sorted(package.glob("*.patch")))
    patchq("move", "lib", "fix-a", "--after", "added")
    assert patchq.json("export")["exports"][0]["written"] == ["0005-fix-a.patch"]


def test_a_plain_export_doesn_t_take_a_package_s_files_for_patches(patchq, carried):
    Repo(patchq.root).write({"package/lib/Config.in": "config\n", "package/lib/lib.mk": "A = 1\n"})
    assert "warning" not in patchq("export", "--format", "plain", "--out", "package").stderr


def test_a_new_version_s_folder_starts_from_the_old_one(patchq, upstream):
    start(patchq, upstream, "patches/{version}/lib", mails(patchq, upstream))
    old = patchq.files("patches/v1/lib")
    release(patchq, upstream)
    patchq("export", "--check", code=1)
    patchq("export")
    new = patchq.files("patches/v2/lib")
    assert list(new) == ["0001-fix-a.patch", "0003-fix-c.patch"]
    assert new["0001-fix-a.patch"] == old["0001-fix-a.patch"] and patchq.files("patches/v1/lib") == old
    built = git_am(clone(upstream, "v2"), patchq.root / "patches/v2/lib")
    assert (built.path / "c").read_text() == numbered(n18="theirs", n20="ours in c")


def test_a_changed_mail_gets_a_true_diffstat(patchq, upstream):
    def two_files(_folder):
        made, _ = patchq.queue(upstream, "v1", {"both": {n: numbered(n9=f"ours in {n}") for n in "ab"}})
        return {file.name: file.read_bytes() for file in made.iterdir()}

    folder = start(patchq, upstream, "patches", two_files)
    release(patchq, upstream)
    patchq("export")
    assert "---\n a | 2 +-\n 1 file changed" in (folder / "0001-both.patch").read_text()


def test_the_patches_of_an_mbox_stay_in_it(patchq, upstream):
    def mbox(folder):
        return {"all.patch": b"".join(text for _, text in sorted(mails(patchq, upstream)(folder).items()))}

    folder = start(patchq, upstream, "patches", mbox)
    assert patchq.json("export")["exports"][0]["written"] == []
    release(patchq, upstream)
    patchq("export")
    assert names(folder) == ["all.patch"]
    assert git_am(clone(upstream, "v2"), folder).git("log", "--format=%s", "v2..").split() == [
        "fix-c",
        "fix-a",
    ]


def test_a_changed_file_keeps_its_strip_level_and_its_compression(patchq, upstream, tmp_path):
    text = HEADER.format("c") + quilt_diff("c", 20, top="")
    folder = start(
        patchq, upstream, "patches", {"series": "c.gz -p0\n", "c.gz": gzip.compress(text.encode())}
    )
    release(patchq, upstream)
    assert patchq.json("export")["exports"][0]["written"] == ["c.gz"]
    (tmp_path / "c.patch").write_bytes(gzip.decompress((folder / "c.gz").read_bytes()))
    assert "ours in c" in (gnu_patch(upstream, "v2", [tmp_path / "c.patch"], 0).path / "c").read_text()


def test_a_hunk_that_only_git_would_place_is_refreshed_for_quilt(patchq, upstream):
    at_the_end = "--- a/a\n+++ b/a\n@@ -36,5 +36,5 @@\n" + "".join(
        f" line number {n}\n" for n in (36, 37, 38)
    )
    at_the_end += "-line number 39\n+ours\n line number 40\n"
    folder = start(patchq, upstream, "patches", {"series": "end.patch\n", "end.patch": at_the_end})
    upstream.commit("Longer", {"a": numbered(50)}, tag="v2")
    patchq("bump")
    patchq("export")
    assert "ours" in (gnu_patch(upstream, "v2", [folder / "end.patch"]).path / "a").read_text()


def test_it_needs_a_folder(patchq, carried):
    assert "--out" in patchq("export", "--format", "in-place", code=2).stderr
    patchq("export", "--format", "in-place", "--out", "debian/patches")
    assert (patchq.root / "debian/patches/series").read_text() == "first.patch\nsecond.patch\n"


def test_a_text_diff_with_a_nul_byte_is_exported_for_quilt(patchq, upstream, tmp_path):
    upstream.commit("Start", {"data": b"a\0b\nold\n"}, tag="v1")
    (tmp_path / "zero.patch").write_bytes(b"--- a/data\n+++ b/data\n@@ -1,2 +1,2 @@\n a\0b\n-old\n+new\n")
    patchq.start(upstream.path)("import", "lib", tmp_path / "zero.patch", "--base", "v1")
    patchq("export", "--format", "quilt")
    built = gnu_patch(upstream, "v1", [patchq.root / "build/patches/lib/zero.patch"])
    assert (built.path / "data").read_bytes() == b"a\0b\nnew\n"

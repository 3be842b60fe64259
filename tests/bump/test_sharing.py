"""A pending job in `pending/`: it goes from clone to clone with git alone."""

import json
import shlex
import shutil
import sys

import pytest

from tests.support.cli import Patchq
from tests.support.repo import Repo, numbered

OURS = {"one": {"a.txt": numbered(n10="ours")}, "two": {"a.txt": numbered(n10="ours", n20="ours too")}}


class Clone(Patchq):
    """A person's clone of the workspace, with a cache of its own."""

    def __init__(self, root):
        super().__init__(root)
        self.repo = Repo(root)

    def __call__(self, *args, code=0, env=None):
        cache = self.root.with_name(f"{self.root.name}-cache")
        return super().__call__(*args, code=code, env={"PATCHQ_CACHE_DIR": cache, **(env or {})})

    def clone(self, name, *options):
        self.repo.git("clone", "-q", *options, self.root, self.root.with_name(name))
        return Clone(self.root.with_name(name))

    def pull(self, other):
        self.repo.git("pull", "-q", "--no-rebase", "--no-edit", other.root, "HEAD")

    def work(self, project, path="a.txt"):
        return self.root / f".patchq/rebase/{project}/work/{path}"

    def resolve(self, project, text, code=0):
        self("rebase", project, code=1)
        self.work(project).write_text(text)
        return self("rebase", project, "--continue", code=code)

    def set_aside(self):
        return b"".join(self.files(".patchq/set-aside").values())


def in_git(patchq):
    patchq("init")
    clone = Clone(patchq.root)
    clone.repo.git("init", "-q", "-b", "main")
    clone.repo.commit("Carry patches")
    return clone


@pytest.fixture
def three(patchq, projects):
    """a and c conflict, and b is ready."""
    for name, change in {"a": "conflict", "b": "clean", "c": "conflict"}.items():
        projects.add(name, change, "default: v1", remote=name == "a")
    return in_git(patchq)


@pytest.fixture
def lib(patchq, upstream):
    """Both patches conflict on v2, in one file."""
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    patchq.carry(upstream, "v1", OURS)
    upstream.commit("Go on", {"a.txt": numbered(n10="theirs", n20="theirs too")}, tag="v2")
    return in_git(patchq)


def shared(clone, *command):
    clone(*(command or ("rebase", "lib", "--onto", "v2")), "--share", code=1)
    clone.repo.commit("Share")
    return clone


def first(word):
    return numbered(n10=word, n20="theirs too")


def test_two_people_resolve_a_bump_and_get_what_one_does(three, projects):
    alone = three.clone("alone")
    alone("bump", code=1)
    alone.resolve("a", numbered(n10="both"))
    alone("rebase", "c", "--drop", "fix", "--reason", "no longer: wanted")

    shared(three, "bump")
    projects["b"].commit("A newer release changes no target", {"b.txt": "b\n"}, tag="v3")
    one, other = three.clone("one"), three.clone("other")
    one("bump", code=1)
    assert one.repo.git("status", "--porcelain") == ""
    one.resolve("a", numbered(n10="both"))
    other("rebase", "c", "--drop", "fix", "--reason", "no longer: wanted")
    text = b"".join(one.files("pending").values())
    assert b"-theirs\n+both\n" in text and b"\nindex " not in text and bytes(one.root.parent) not in text
    for clone in (one, other):
        clone.repo.commit("Resolve")
        three.pull(clone)

    before = three.files("pending")
    assert three.json("bump")["written"]
    assert three.files() == alone.files() and not (three.root / "pending").exists()
    three("undo")
    assert three.repo.git("status", "--porcelain") == "" and three.files("pending") == before
    assert three.json("rebase", "b", "--continue")["written_with"] == ["a@v2", "c@v2"]
    assert three.files() == alone.files()

    three.repo.commit("Finish")
    one.pull(three)
    assert not any(project["pending"] for project in one.json("list")["projects"])
    assert "no rebase of c is pending" in one("rebase", "c", code=2).stderr


def test_the_last_stop_writes_all_after_a_pull_resolved_the_other(three):
    other = shared(three, "bump").clone("other")
    other.resolve("a", numbered(n10="both"))
    other.repo.commit("Resolve")
    three.pull(other)
    assert three.json("rebase", "c", "--take", "patch")["written_with"] == ["a@v2", "b@v2"]


def test_resolutions_that_build_on_each_other_go_along(lib):
    lib("rebase", "lib", "--onto", "v2", code=1)
    lib.resolve("lib", first("both"), code=1)
    other = shared(lib, "rebase", "lib").clone("other")
    assert other.json("rebase", "lib", "--take", "patch")["written"]
    lib("rebase", "lib", "--take", "patch")
    assert other.files() == lib.files() and b"+both" in other.files()["lib/v2/one.patch"]


def test_a_resolution_replays_and_a_guess_stays_a_question(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    patchq.carry(upstream, "v1", OURS)
    upstream.commit("Go on", {"a.txt": numbered(n10="theirs", n21="beside ours")}, tag="v2")
    lib = shared(in_git(patchq))
    lib.resolve("lib", numbered(n10="both", n21="beside ours"), code=1)
    lib.repo.commit("Resolve")
    one, two = lib.clone("other").json("rebase", "lib", "--continue", code=1)["patches"]
    assert (one["settled"], two["settled"]) == ("resolved", None) and two["conflicts"][0]["suggestions"]


def test_an_accepted_suggestion_of_one_clone_goes_along_as_a_diff(lib):
    lib("rebase", "lib", "--onto", "v2", code=1)
    lib.resolve("lib", first("remembered here"), code=1)
    lib("rebase", "lib", "--abort")
    shared(lib, "rebase", "lib", "--onto", "v2", "--accept-suggestions")
    assert b"+remembered here" in lib.files("pending")["lib/one.patch"]
    other = lib.clone("other")
    other("rebase", "lib", "--take", "patch")
    assert b"+remembered here" in other.files()["lib/v2/one.patch"]


def test_work_that_was_never_shared_joins_a_pulled_job(three):
    other = three.clone("other")
    other("bump", code=1)
    other.resolve("a", numbered(n10="mine"))
    other.pull(shared(three, "bump"))
    other("bump", code=1)
    assert b"+mine" in other.files("pending")["a/fix.patch"]


@pytest.mark.parametrize("is_finished", [True, False])
def test_work_that_a_pull_overtakes_is_set_aside(lib, is_finished):
    other = lib.clone("other")
    other("rebase", "lib", "--onto", "v2", code=1)
    other.work("lib").write_text(first("mine"))
    if is_finished:
        other("rebase", "lib", "--continue", code=1)
    shared(lib).resolve("lib", first("yours"), code=1)
    lib.repo.commit("Resolve")
    other.pull(lib)
    assert "kept in" in other("rebase", "lib", code=1).stderr and b"mine" in other.set_aside()
    other("rebase", "lib", "--take", "patch")
    assert b"+yours" in other.files()["lib/v2/one.patch"]


def test_take_is_not_used_on_a_stop_that_the_user_has_not_seen(lib):
    other = shared(lib).clone("other")
    other.resolve("lib", first("both"), code=1)
    other.repo.commit("Resolve")
    lib.pull(other)
    assert "no longer the stop" in lib("rebase", "lib", "--take", "upstream", code=2).stderr


def test_another_local_job_with_work_is_not_replaced(lib, upstream):
    upstream.commit("More", {"b.txt": "b\n"}, tag="v3")
    other = lib.clone("other")
    other("rebase", "lib", "--onto", "v3", code=1)
    other.work("lib").write_text(first("mine"))
    other.pull(shared(lib))
    assert "isn't used while another job" in other("rebase", "lib", code=1).stderr
    other("rebase", "lib", "--abort")
    assert other.repo.git("status", "--porcelain") == "" and b"mine" in other.set_aside()
    assert other.json("rebase", "lib", code=1)["version"] == "v2"
    assert "holds another job" in other("rebase", "lib", "--onto", "v3", code=1).stderr


def test_the_job_belongs_to_its_branch(lib):
    lib.repo.git("switch", "-qc", "bump")
    shared(lib).resolve("lib", first("both"), code=1)
    lib.repo.commit("Resolve")
    lib.work("lib").write_text("half done\n")
    lib.repo.git("switch", "-q", "main")
    assert "no longer pending here" in lib("rebase", "lib", code=2).stderr
    assert b"half done" in lib.set_aside() and lib.repo.git("status", "--porcelain") == ""
    lib.repo.git("switch", "-q", "bump")
    assert lib.json("rebase", "lib", code=1)["patches"][0]["settled"] == "resolved"


@pytest.mark.parametrize("converted_by", ["git", "an editor"])
def test_crlf_changes_nothing(lib, converted_by):
    shared(lib).resolve("lib", first("both"), code=1)
    lib.repo.commit("Resolve")
    other = lib.clone("other", "-c", f"core.autocrlf={converted_by == 'git'}")
    if converted_by == "an editor":
        for name in ("job.yaml", "one.patch"):
            file = other.root / "pending/lib" / name
            file.write_bytes(file.read_bytes().replace(b"\n", b"\r\n"))
    before = other.files("pending")
    other("rebase", "lib", "--continue", code=1)
    assert other.files("pending") == before and b"\r\n" in before["lib/job.yaml"]
    for clone in (lib, other):
        clone("rebase", "lib", "--take", "patch")
    assert other.files()["lib/v2/one.patch"] == lib.files()["lib/v2/one.patch"]


def test_two_resolutions_of_one_patch_are_a_git_conflict_that_is_explained(lib):
    other = shared(lib).clone("other")
    for clone, word in ((lib, "mine"), (other, "yours")):
        clone.resolve("lib", first(word), code=1)
        clone.repo.commit("Resolve")
    with pytest.raises(AssertionError, match="CONFLICT"):
        lib.pull(other)
    assert "git checkout --ours pending/lib/one.patch" in lib("rebase", "lib", code=2).stderr
    assert "conflict marker" in lib("check", code=1).stdout
    lib.repo.git("checkout", "--theirs", "pending/lib/one.patch")
    assert "differs from this clone about one" in lib("rebase", "lib", "--take", "patch").stderr
    assert b"+yours" in lib.files()["lib/v2/one.patch"] and b"+mine" in lib.set_aside()


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("job.yaml", "version: v2", "version: ../../x", "can't be a version's name"),
        ("job.yaml", "  one:", "  ../one:", "can't be a patch's name"),
        ("job.yaml", "ref: v2", "ref: --upload-pack=x", "looks like an option"),
        ("job.yaml", "format: 1", "format: 1\nresolve_with: make", "unknown key"),
        ("job.yaml", "format: 1", "<<<<<<< HEAD\nformat: 1", "conflict marker"),
        ("job.yaml", "  one:", "  two:", "two.patch is missing"),
        ("one.patch", '"a.txt"]', '"../a.txt"]', "leaves its folder"),
        ("one.patch", '"a.txt"]', '".git/hooks/x"]', "leads into `.git`"),
        ("one.patch", '"a.txt"]', "7]", "no pair of paths"),
        ("one.patch", "/a.txt", "/b.txt", "its header doesn't list"),
    ],
)
def test_bad_files_are_refused_and_stay(lib, file, old, new, message):
    shared(lib).resolve("lib", first("both"), code=1)
    place = lib.root / "pending/lib" / file
    place.write_text(place.read_text().replace(old, new))
    before = lib.tracked_files()
    assert message in " ".join(lib("rebase", "lib", "--take", "patch", code=2).stderr.split())
    assert lib.tracked_files() == before
    assert lib.json("check", code=1)["faults"][0]["kind"] == "pending"


def test_a_link_is_refused(lib):
    shared(lib)
    shutil.move(lib.root / "pending/lib", lib.root / "elsewhere")
    (lib.root / "pending/lib").symlink_to("../elsewhere")
    assert "symbolic link" in lib("rebase", "lib", code=2).stderr


def test_a_resolution_that_no_longer_applies_stays_until_it_is_replaced(lib):
    shared(lib).resolve("lib", first("both"), code=1)
    file = lib.root / "pending/lib/one.patch"
    file.write_text(file.read_text().replace("-theirs", "-something else"))
    lib.repo.commit("Edit")
    other = lib.clone("other")
    assert "doesn't apply" in other("rebase", "lib", "--continue", code=1).stderr
    assert other.repo.git("status", "--porcelain") == ""
    other.resolve("lib", first("anew"), code=1)
    assert b"+anew" in other.files("pending")["lib/one.patch"] and b"something else" in other.set_aside()


def test_abort_removes_the_files_and_undo_brings_them_back(three):
    shared(three, "bump").resolve("a", numbered(n10="both"))
    three.repo.commit("Resolve")
    other = three.clone("other")
    other("bump", "--abort")
    assert not (other.root / "pending").exists() and b"+both" in other.set_aside()
    other("undo")
    assert other.repo.git("status", "--porcelain") == ""
    other("rebase", "a", "--abort")
    assert sorted(other.files("pending")) == ["a/job.yaml", "b/job.yaml", "c/job.yaml"]
    assert other.json("rebase", "c", "--drop", "fix")["waits_for"] == ["a"]


def test_undo_of_a_bulk_drop_reaches_the_files_and_comments_stay(three):
    shared(three, "bump")
    file = three.root / "pending/a/job.yaml"
    file.write_text("# Ask the GPU team.\n" + file.read_text())
    before = three.files("pending")
    three("rebase", "a", "--drop", "1-2")
    assert file.read_text().count("decision: drop") == 2
    three("undo")
    assert three.files("pending") == before


def test_partial_leaves_the_rest_shared(three, projects):
    other = shared(three, "bump").clone("other")
    other("bump", "--partial", code=1)
    assert sorted(other.files("pending")) == ["a/job.yaml", "c/job.yaml"]
    assert [note["project"] for note in other.json("check")["notes"] if note["kind"] == "pending"] == [
        "a",
        "c",
    ]


def test_sharing_one_project_shares_its_bump_and_a_finished_one_leaves_nothing(three):
    three("bump", "b", "--share")
    assert not (three.root / "pending").exists()
    three("bump", code=1)
    three("rebase", "a", "--share", code=1)
    assert sorted(three.files("pending")) == ["a/job.yaml", "c/job.yaml"]
    three("bump", "--share", "--dry-run", code=2)
    three("rebase", "a", "--share", "--abort", code=2)


def test_a_project_that_failed_still_holds_up_the_others(three, tmp_path):
    shutil.move(tmp_path / "a", tmp_path / "away")
    three("bump", "--share", code=3)
    three.repo.commit("Share")
    shutil.move(tmp_path / "away", tmp_path / "a")
    assert three.clone("other").json("rebase", "c", "--drop", "fix")["waits_for"] == ["a"]


def test_a_pending_checkout_in_a_fresh_clone(lib, tmp_path):
    other = shared(lib, "rebase", "lib", "--onto", "v2", "--as", "next").clone("other")
    other("checkout", "lib", tmp_path / "tree", "--pending")
    tree = Repo(tmp_path / "tree")
    tree.write({"a.txt": first("both"), "new/data.bin": b"\0\1\r\n", "empty": ""})
    (tree.path / "a.txt").chmod(0o755)
    tree.git("add", "-A")
    other("rebase", "lib", "--continue", code=1)
    other.repo.commit("Resolve")
    lib.pull(other)
    lib("rebase", "lib", "--drop", "two")
    other("rebase", "lib", "--drop", "two")
    assert lib.files() == other.files() and b"data.bin" in lib.files()["lib/next/one.patch"]


def test_a_resolution_is_shared_as_it_fits_an_earlier_patch_that_changed(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    patches = {"early": {"a.txt": numbered(n7="early")}}
    patches |= {"one": {"a.txt": numbered(n7="early", n12="ours")}, "two": {"b.txt": "ours\n"}}
    patchq.carry(upstream, "v1", patches)
    upstream.commit("Go on", {"a.txt": numbered(n12="theirs"), "b.txt": "theirs\n"}, tag="v2")
    lib = in_git(patchq)
    lib("rebase", "lib", "--onto", "v2", code=1)
    lib.resolve("lib", numbered(n7="early", n10="near", n12="both"), code=1)
    early = lib.root / "series/lib/v1/early.patch"
    early.write_text(early.read_text().replace("+early", "+changed"))
    other = shared(lib, "rebase", "lib").clone("other")
    for clone in (lib, other):
        clone("rebase", "lib", "--take", "patch")
    assert other.files() == lib.files() and b"+near" in other.files()["lib/v2/one.patch"]


def test_edits_that_are_not_taken_yet_are_named(lib):
    lib("rebase", "lib", "--onto", "v2", code=1)
    lib.work("lib").write_text(first("both"))
    assert "shared only once" in lib("rebase", "lib", "--share", code=1).stderr
    assert (list(lib.files("pending")), lib.work("lib").read_text()) == (["lib/job.yaml"], first("both"))


@pytest.mark.parametrize("side", ["patch", "upstream"])
def test_every_kind_of_file_goes_along(patchq, upstream, side):
    def files(word):
        crlf = numbered(n10=word).replace("\n", "\r\n")
        return {"crlf.txt": crlf, "data.bin": b"\0" + word.encode(), "späce d.txt": b"\xe9 " + word.encode()}

    old = {"gone.txt": numbered(word="gone"), "doomed.txt": "doomed\n", "old.txt": numbered(word="moved")}
    upstream.commit("Start", files("base") | old, tag="v1")
    ours = {"gone.txt": numbered(word="gone", n1="x"), "doomed.txt": None, "old.txt": None, "place": "file\n"}
    ours |= {"our-name.txt": old["old.txt"], "added.txt": "ours\n"}
    patchq.carry(upstream, "v1", {"one": files("ours") | ours, "two": {"b.txt": "ours\n"}})
    theirs = {"gone.txt": None, "doomed.txt": "edited\n", "old.txt": None, "their-name.txt": old["old.txt"]}
    theirs |= {"place/inner": "folder\n", "added.txt": "theirs\n", "b.txt": "theirs\n"}
    upstream.commit("Go on", files("theirs") | theirs, tag="v2")
    lib = shared(in_git(patchq))
    lib("rebase", "lib", "--take", "upstream", "--only", "place", code=1)
    lib("rebase", "lib", "--take", side, code=1)
    lib.repo.commit("Resolve")
    other = lib.clone("other", "-c", "core.autocrlf=true")
    ours, theirs = (clone.json("rebase", "lib", "--take", "patch") for clone in (lib, other))
    assert ours["written"] and ours["tree"] == theirs["tree"]


def test_a_group_and_its_tests_go_along(patchq, projects):
    test = json.dumps([sys.executable, "-c", "assert 'both' in open('a.txt').read()"])
    projects.add("a", "conflict", f"group: pair\ntest: {test}")
    projects.add("b", "clean", "group: pair")
    projects.add("c", "conflict")
    other = shared(in_git(patchq), "bump", "--group", "pair", "--test").clone("other")
    assert "--run-stages" in other("rebase", "a", "--take", "patch", code=None).stderr
    assert "test: true" in other("rebase", "a", "--continue", "--run-stages", code=1).stderr
    assert not other.json("bump", "--partial", "--run-stages", code=1)["written"]
    for file in other.root.glob("pending/*/job.yaml"):
        file.write_text(file.read_text().replace("test: true\n", ""))
    assert [one["project"] for one in other.json("bump")["projects"] if one["written"]] == ["a", "b"]


def test_an_ignore_rule_for_patches_keeps_no_resolution_out(lib):
    lib.repo.commit("Ignore", {".gitignore": "*.patch\n"})
    shared(lib).resolve("lib", first("both"), code=1)
    lib.repo.commit("Resolve")
    assert "pending/lib/one.patch" in lib.repo.git("ls-files")


def half_resolved(lib):
    """Gives a fresh clone of a job in which `one` is resolved, and that resolution's file."""
    shared(lib).resolve("lib", first("both"), code=1)
    lib.repo.commit("Resolve")
    other = lib.clone("other")
    return other, other.root / "pending/lib/one.patch"


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text.partition(b"diff --git")[0], "is cut short"),
        (lambda text: text[:-40], "is cut short"),
        (lambda text: text.decode().encode("utf16"), "saved as UTF-16"),
    ],
)
def test_a_damaged_resolution_drops_no_patch(lib, damage, message):
    other, file = half_resolved(lib)
    file.write_bytes(damage(file.read_bytes()))
    assert message in other("rebase", "lib", "--take", "patch", code=2).stderr
    assert message in other.json("check", code=1)["faults"][0]["message"]


@pytest.mark.parametrize(
    "save",
    [
        bytes.rstrip,
        lambda text: text + b"\n\n",
        lambda text: b"\n" + text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n").rstrip(),
    ],
)
def test_a_resolution_as_an_editor_saves_it(lib, save):
    other, file = half_resolved(lib)
    file.write_bytes(save(file.read_bytes()))
    other("rebase", "lib", "--take", "patch")
    assert b"+both\n" in other.files()["lib/v2/one.patch"]


def test_a_resolution_of_a_changed_patch_is_named_and_not_replaced_unseen(lib):
    other, file = half_resolved(lib)
    patch = other.root / "series/lib/v1/one.patch"
    patch.write_text(patch.read_text().replace("+ours", "+fixed"))
    refusal = other("rebase", "lib", "--take", "patch", code=2).stderr
    assert "one has changed since it was resolved" in refusal and b"+both" in file.read_bytes()
    other("rebase", "lib", "--take", "patch", code=1)
    assert b"+fixed" in file.read_bytes()


@pytest.mark.skipif(not shutil.which("sh"), reason="needs a POSIX shell")
def test_a_pull_while_a_command_runs_is_not_overwritten(patchq, upstream):
    upstream.commit("Start", {name: numbered(word=name) for name in "abc"}, tag="v1")
    patchq.carry(upstream, "v1", {f"fix-{name}": {name: numbered(word=name, n5="ours")} for name in "abc"})
    upstream.commit("Go on", {name: numbered(word=name, n5="theirs") for name in "abc"}, tag="v2")
    mine = shared(in_git(patchq))
    other = mine.clone("other")
    other("rebase", "lib", "--drop", "fix-b", "--reason", "they say so", code=1)
    other.repo.commit("Drop")

    pull = shlex.join(["git", "-C", str(mine.root), "pull", "-q", str(other.root), "HEAD"])
    mine("rebase", "lib", "--take", "patch", "--resolve-with", pull, code=1)
    text = b"".join(mine.files("pending").values())
    assert b"they say so" in text and b"+ours" in text
    assert "Stopped at fix-c" in mine("rebase", "lib", code=1).stdout


def test_undo_brings_back_the_decisions_of_one_aborted_project(three):
    shared(three, "bump").resolve("a", numbered(n10="both"))
    before = three.tracked_files()
    three("rebase", "a", "--abort")
    assert three.tracked_files() != before
    three("undo")
    assert three.tracked_files() == before
    assert three.json("rebase", "c", "--take", "patch")["written_with"] == ["a@v2", "b@v2"]


def test_a_job_that_was_finished_already_says_so_before_anyone_works_on_it(lib):
    shared(lib)("rebase", "lib", "--drop", "one", "--drop", "two")
    lib.repo.git("checkout", "pending")
    assert "lib@v2, which exists already" in lib("rebase", "lib", code=1).stderr


@pytest.mark.parametrize("flags", [(), ("--share",)])
def test_undo_reaches_the_bulk_drop_of_each_project_before_any_older_change(three, tmp_path, flags):
    (tmp_path / "table.csv").write_text("series,name,decision\na,extra,drop\nb,extra,drop\n")
    before = three.files()
    three("bump", "--decisions", tmp_path / "table.csv", *flags, code=1)
    assert all("the drop of 1 patch" in three("undo").stdout for _ in "ab") and three.files() == before
    three("rebase", "a", "--take", "patch")
    three("rebase", "c", "--take", "patch")
    assert {"a/v2/extra.patch", "b/v2/extra.patch"} <= three.files().keys()


def test_a_comment_outlasts_the_job(lib):
    file = shared(lib).root / "pending/lib/job.yaml"
    file.write_text(file.read_text() + "# Ask before dropping two.\n")
    assert "is kept in" in lib("rebase", "lib", "--drop", "one,two").stderr
    assert b"Ask before" in lib.set_aside() and not file.exists()


def test_accepting_where_nothing_is_suggested_accepts_no_guess_of_another_clone(three):
    other = shared(three, "bump").clone("other")
    other("bump", "--accept-suggestions", code=1)
    assert other.files("pending") == three.files("pending")


def test_a_decision_written_by_hand_is_sent_to_the_command(lib):
    file = shared(lib).root / "pending/lib/job.yaml"
    file.write_text(file.read_text() + "patches:\n  two: {decision: drop}\n")
    assert "such as --drop" in lib("rebase", "lib", code=2).stderr

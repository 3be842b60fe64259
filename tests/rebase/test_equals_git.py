"""Import, rebase and export give the trees that git gives."""

import os
import random
import sys

import pytest

from tests.support.direct import carry, dry_run

SEEDS = range(int(os.environ.get("PROPERTY_SEEDS", "20")))
NAMES = ["a.txt", "dir/b.c", "dir/deep/c.h", "with space.txt", "accént.py", "other/d.cmake"]


def random_text(rng, end=b"\n"):
    pool = [b"", b"}", b"-- ", b"--- a/x", b"From me", b"caf\xe9", b"trailing  ", b"\ttab"]
    lines = [rng.choice(pool) if rng.random() < 0.3 else b"line %d" % rng.randrange(10**6) for _ in range(30)]
    return end.join(lines) + rng.choice([end, end, b""])


def random_content(rng):
    kind = rng.random()
    return (
        b""
        if kind < 0.1
        else b"\0" + rng.randbytes(200)
        if kind < 0.25
        else random_text(rng, rng.choice([b"\n", b"\r\n"]))
    )


def edited(rng, content):
    lines = content.splitlines(keepends=True)
    for _ in range(rng.randint(1, 2)):
        at = rng.randrange(len(lines) + 1)
        lines[at : at + rng.randint(0, 2)] = [
            b"new %d\n" % rng.randrange(10**6) for _ in range(rng.randint(1, 2))
        ]
    return b"".join(lines)


def random_commit(rng, repo, subject, kinds):
    names = sorted(
        name
        for name in repo.git("ls-files", "-z").split("\0")
        if name and not (repo.path / name).is_symlink()
    )
    for name in rng.sample(names, min(2, len(names))):
        content, fresh = (
            (repo.path / name).read_bytes(),
            f"{rng.choice(['', 'dir/'])}file-{rng.randrange(10**6)}",
        )
        match rng.choice(kinds):
            case "add":
                repo.write({fresh: random_content(rng)})
            case "delete":
                repo.write({name: None})
            case "rename":
                repo.write({name: None, fresh: edited(rng, content)})
            case "mode" if sys.platform != "win32":
                (repo.path / name).chmod((repo.path / name).stat().st_mode ^ 0o111)
            case "link" if sys.platform != "win32":
                (repo.path / f"link-{rng.randrange(10**6)}").symlink_to(name)
            case _:
                repo.write({name: edited(rng, content)})
    return repo.commit(subject)


def start(rng, upstream):
    upstream.commit("Start", {name: random_content(rng) for name in NAMES}, tag="v1")


@pytest.mark.parametrize("seed", SEEDS)
def test_import_then_export_keeps_the_tree(patchq, upstream, tmp_path, seed):
    rng = random.Random(seed)
    start(rng, upstream)
    for number in range(3):
        random_commit(
            rng, upstream, f"Change {number}", ["edit", "edit", "add", "delete", "rename", "mode", "link"]
        )
    upstream.git("format-patch", "-q", "-o", tmp_path / "queue", "v1")
    patchq.start(upstream.path)("import", "lib", tmp_path / "queue", "--base", "v1")
    patchq("export", "lib", "--out", tmp_path / "out")
    wanted = upstream.tree()
    upstream.git("checkout", "-q", "--detach", "v1")
    upstream.git("am", "-q", "--whitespace=nowarn", *sorted((tmp_path / "out/lib").glob("*.patch")))
    assert upstream.tree() == wanted


@pytest.mark.parametrize("seed", SEEDS)
def test_a_clean_rebase_equals_gits(patchq, upstream, tmp_path, seed):
    rng = random.Random(seed)
    upstream.commit("Start", {name: random_text(rng) for name in NAMES}, tag="v1")
    upstream.git("checkout", "-qb", "ours")
    for number in range(2):
        random_commit(rng, upstream, f"Ours {number}", ["edit", "edit", "edit", "add", "rename", "mode"])
    upstream.git("format-patch", "-q", "-o", tmp_path / "queue", "v1")
    upstream.git("checkout", "-q", "main")
    for number in range(2):
        random_commit(rng, upstream, f"Theirs {number}", ["edit", "edit", "edit", "add", "rename"])
    if rng.random() < 0.3 and upstream.git("ls-files", "dir"):
        upstream.git("mv", "dir", "moved")
        upstream.commit("Move a folder")
    patchq.start(upstream.path)("import", "lib", tmp_path / "queue", "--base", "v1")
    result = dry_run(patchq)
    try:
        upstream.git("-c", "merge.directoryRenames=true", "rebase", "-q", "main", "ours")
    except AssertionError as failure:
        # Git also stops at a folder that was split, and at a rename inside a folder that moved.
        assert result.stopped or "directory" in str(failure).partition("CONFLICT")[2]
    else:
        assert result.tree == upstream.tree()


def test_a_new_file_follows_its_renamed_folder(patchq, upstream):
    upstream.commit("Start", {"old/a": "aaa\n" * 9, "old/sub/b": "bbb\n" * 9}, tag="v1")
    carry(patchq, upstream, {"add": {"old/new": "new\n", "old/sub/newer": "newer\n"}})
    upstream.git("mv", "old", "renamed")
    upstream.commit("Move")
    tree = dry_run(patchq).tree
    upstream.commit("Expected", {"renamed/new": "new\n", "renamed/sub/newer": "newer\n"})
    assert tree == upstream.tree()


def test_a_submodule_pointer_survives_import_rebase_and_export(patchq, upstream, tmp_path):
    def point(commit, subject):
        upstream.git("update-index", "--add", "--cacheinfo", f"160000,{commit * 40},sub")
        upstream.git("commit", "-qm", subject)

    (upstream.path / "sub").mkdir()
    point("1", "Start")
    upstream.git("tag", "v1")
    upstream.git("checkout", "-qb", "ours")
    point("2", "Bump")
    upstream.git("format-patch", "-q", "-o", tmp_path / "queue", "v1")
    upstream.git("checkout", "-q", "main")
    upstream.commit("Other", {"a": "a\n"}, tag="v2")
    patchq.start(upstream.path)("import", "lib", tmp_path / "queue", "--base", "v1")
    tree = patchq.json("rebase", "lib", "--onto", "v2")["tree"]
    patchq("export", "--out", tmp_path / "out")
    upstream.git("am", "-q", "--whitespace=nowarn", *(tmp_path / "out/lib").glob("*.patch"))
    assert (upstream.rev("HEAD:sub"), upstream.tree()) == ("2" * 40, tree)


def test_user_config_changes_nothing(patchq, upstream, sealed_environment):
    upstream.commit("Start", {"a.txt": "one\r\ntwo\r\n" + "x\n" * 9, "b.txt": "b\n"}, tag="v1")
    ours = {"a.txt": "one\r\nspace at the end  \r\n" + "x\n" * 9, "new.txt": "blank at the end \n\n"}
    folder, _ = patchq.queue(upstream, "v1", {"fix": ours})
    upstream.commit("Other", {"b.txt": "changed\n"}, tag="v2")
    (sealed_environment / ".gitconfig").write_text(
        "[core]\nautocrlf = true\n[commit]\ngpgsign = true\n[apply]\nwhitespace = fix\n"
        "[diff]\nnoprefix = true\n"
        "[init]\ndefaultObjectFormat = sha256\ndefaultRefFormat = reftable\n[user]\nuseConfigOnly = true\n"
    )
    patchq.start(upstream.url)("import", "lib", folder, "--base", "v1")
    tree = patchq.json("rebase", "lib", "--onto", "v2")["tree"]
    upstream.commit("Expected", ours)
    assert tree == upstream.tree()

"""`checkout`, `save` and `undo` return what they changed as fields."""

from patchq import open_workspace
from tests.support.direct import carry
from tests.support.repo import Repo, numbered


def test_checkout_save_and_undo(patchq, upstream, tmp_path):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"one": {"one.txt": "1\n"}, "two": {"two.txt": "2\n"}})
    space, tree = open_workspace(patchq.root), Repo(tmp_path / "tree")
    made = space.checkout("lib", tree.path)
    assert (made.project, made.version, made.folder, made.patches) == ("lib", "v1", tree.path, ("one", "two"))
    assert not space.save(tree.path).written

    tree.git("reset", "-q", "--hard", "HEAD^")
    tree.write({"one.txt": "edited\n"})
    tree.git("commit", "-qa", "--amend", "--no-edit")
    tree.commit("three", {"three.txt": "3\n"})
    saved = space.save(tree.path)
    assert (saved.added, saved.rewritten, saved.dropped) == (("three",), ("one",), ("two",))
    assert (saved.written, saved.reordered) == (True, False)

    undone = space.undo()
    assert (undone.change, undone.removed) == ("save lib@v1", ("series/lib/v1/three.patch",))
    assert undone.restored == tuple(
        f"series/lib/v1/{name}" for name in ("one.patch", "series.yaml", "two.patch")
    )
    assert (undone.set_aside / "series/lib/v1/three.patch").is_file()
    (kept,) = patchq.json("checkout", "lib", tree.path)["kept_branches"]
    assert tree.git("show", f"{kept['branch']}:three.txt") == "3"


def test_a_pending_checkout_names_its_conflicts(patchq, upstream, tmp_path):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {"one": {"one.txt": "1\n"}, "two": {"a.txt": numbered(n5="ours")}})
    upstream.commit("Clash", {"a.txt": numbered(n5="theirs")}, tag="v2")
    space = open_workspace(patchq.root)
    space.rebase("lib", onto="v2")
    made = space.checkout("lib", tmp_path / "tree", pending=True)
    assert (made.patches, made.stopped_at, made.conflicts) == (("one",), "two", (tmp_path / "tree/a.txt",))

"""A patch's whole life against a real Gitea."""

from tests.support.cli import verdicts
from tests.support.repo import numbered


def test_fork_push_update_merge_and_drop(patchq, upstream, gitea):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    name = gitea.new_name()
    patchq.start(gitea.create_repo(name, upstream))
    patchq.carry(upstream, "v1", {"fix\n\nWhy.": {"a.txt": numbered(n5="call the fixed routine")}})

    opened = patchq.json("pr", "lib", "fix", "--yes", "--draft")
    assert (opened["url"], opened["created"]) == (f"{gitea.url}/{name}/pulls/1", True)
    assert patchq.json("status")["series"][0]["patches"][0]["pr"]["state"] == "draft"
    gitea.call("me", "PATCH", f"/repos/{name}/pulls/1", title="fix")

    # The fork is now behind, and Gitea's forks share no objects with their parents.
    upstream.commit("Go on", {"new.txt": "new\n"})
    gitea.push(name, upstream, "main")
    file = patchq.root / "series/lib/v1/fix.patch"
    file.write_bytes(file.read_bytes().replace(b"fixed", b"mended").replace(b"Why.", b"Because."))
    updated = patchq.json("pr", "lib", "fix", "--yes")
    assert (updated["url"], updated["created"], updated["pushed"]) == (opened["url"], False, True)
    assert gitea.call("me", "GET", f"/repos/{name}/pulls/1")["body"] == "Because."
    assert not patchq.json("pr", "lib", "fix", "--yes")["pushed"]

    landed = gitea.squash_merge(name, 1)
    (patch,) = patchq.json("status")["series"][0]["patches"]
    assert (patch["verdict"], patch["upstream_commit"], patch["pr"]["state"]) == (
        "upstreamed",
        landed,
        "merged",
    )
    assert "already upstream" in patchq("pr", "lib", "fix", "--yes", code=1).stderr
    assert verdicts(patchq.json("rebase", "lib", "--onto", "main")) == {"fix": "upstreamed"}
    assert list(patchq.files("series/lib/main")) == ["series.yaml"]

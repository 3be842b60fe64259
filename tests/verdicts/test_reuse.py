"""A step reuses the verdicts that its decisions can't change. The last step judges every patch again."""

from patchq.judge.tracer import Tracer
from tests.support.cli import verdicts
from tests.support.repo import numbered


def test_only_what_a_decision_can_change_is_followed_again(patchq, upstream, monkeypatch):
    upstream.commit("Start", dict.fromkeys(["a.txt", "b.txt", "c.txt"], numbered()), tag="v1")
    fixed, both = numbered(n10="a fix that lands"), numbered(n10="ours", n30="a fix that lands")
    patches = {"apart": {"b.txt": fixed}, "clash": {"a.txt": numbered(n10="ours")}, "beside": {"a.txt": both}}
    patchq.carry(upstream, "v1", patches | {"last": {"c.txt": numbered(n10="ours")}})
    theirs = numbered(n10="theirs", n30="a fix that lands")
    upstream.commit("Work", {"a.txt": theirs, "b.txt": fixed, "c.txt": theirs}, tag="v2")
    first = patchq.json("rebase", "lib", "--onto", "v2", code=1)

    followed, trace = set(), Tracer.trace
    monkeypatch.setattr(
        Tracer, "trace", lambda *args: followed.update(f.path for f in args[1]) or trace(*args)
    )
    second = patchq.json("rebase", "lib", "--drop", "clash", code=1)
    assert followed == set()
    assert verdicts(second) == verdicts(first)
    assert second["patches"][0] == first["patches"][0]
    patchq("rebase", "lib", "--drop", "last")
    assert followed == {"a.txt", "b.txt", "c.txt"}

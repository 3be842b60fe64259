"""A settling step reuses what the stop found, unless a decision bears on them."""

from patchq.judge.tracer import Tracer
from tests.support.cli import verdicts
from tests.support.repo import numbered


def test_only_what_a_decision_can_change_is_followed_again(patchq, upstream, monkeypatch):
    upstream.commit("Start", {"a.txt": numbered(), "b.txt": numbered()}, tag="v1")
    fixed, both = numbered(n10="a fix that lands"), numbered(n10="ours", n30="a fix that lands")
    patches = {"apart": {"b.txt": fixed}, "clash": {"a.txt": numbered(n10="ours")}, "beside": {"a.txt": both}}
    patchq.carry(upstream, "v1", patches)
    upstream.commit(
        "Work", {"a.txt": numbered(n10="theirs", n30="a fix that lands"), "b.txt": fixed}, tag="v2"
    )
    first = patchq.json("rebase", "lib", "--onto", "v2", code=1)

    followed, trace = set(), Tracer.trace
    monkeypatch.setattr(
        Tracer, "trace", lambda *args: followed.update(f.path for f in args[1]) or trace(*args)
    )
    second = patchq.json("rebase", "lib", "--drop", "clash")
    assert not followed
    assert verdicts(second) == {"apart": "upstreamed", "clash": "conflict", "beside": "upstreamed"}
    assert second["patches"][0] == first["patches"][0]

from patchq import open_workspace


def test_each_call_reads_the_process_s_token_whatever_environ_says(lib, monkeypatch, tmp_path):
    lib.carry().send("fix")
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", "expired")
    space = open_workspace(lib.patchq.root, environ={"PATCHQ_CACHE_DIR": str(tmp_path / "cache")})
    assert space.status().series[0].patches[0].pr.state is None
    monkeypatch.setenv("GH_ENTERPRISE_TOKEN", lib.server.token)
    assert space.status().series[0].patches[0].pr.state == "open"
    assert lib.server.token not in repr(space)

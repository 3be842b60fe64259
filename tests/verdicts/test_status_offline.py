from tests.support.repo import numbered


def moved_project(patchq, upstream, tmp_path):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    monorepo = (tmp_path / "monorepo").as_uri()
    patchq.start(upstream.path, extra=f"moved_to: {{url: '{monorepo}', branch: develop, subdir: lib}}")
    patchq.carry(upstream, "v1", {"fix": {"a.txt": numbered(n5="call the fixed routine")}})
    return upstream.commit("Fix", {"a.txt": numbered(n5="call the fixed routine")})


def test_without_the_monorepo_the_old_repository_judges_and_is_named(patchq, upstream, tmp_path):
    landing = moved_project(patchq, upstream, tmp_path)
    (series,) = patchq.json("status", "--offline")["series"]
    assert (series["old_repository"], series["patches"][0]["upstream_commit"]) == (True, landing)
    for form in ("text", "markdown", "html"):
        assert "of the old repository" in patchq("status", "--offline", "--format", form).stdout


def test_why_a_series_was_not_judged_is_said_once(patchq, upstream, tmp_path):
    moved_project(patchq, upstream, tmp_path)
    patchq.start((tmp_path / "elsewhere").as_uri())
    done = patchq("status", "--offline", code=3)
    assert (done.stdout + done.stderr).count("isn't in the cache") == 1
    assert "lib@v1" in done.stderr

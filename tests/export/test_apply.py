import pytest

from tests.export.consumers import carry_in_submodule, carry_staged, clone
from tests.support.cli import verdicts
from tests.support.repo import Repo, numbered


def shallow(upstream, tmp_path):
    copy = Repo(tmp_path / "ci")
    upstream.git("clone", "-q", "--depth=1", upstream.url, copy.path)
    return copy


def subjects(checkout, since):
    return checkout.git("log", "--reverse", "--format=%s", f"{since}..").splitlines()


@pytest.mark.parametrize("by_url", [False, True])
def test_it_skips_what_landed_and_a_second_run_adds_nothing(patchq, upstream, carried, tmp_path, by_url):
    if by_url:
        patchq.start(upstream.url)
    landing = upstream.commit("Take it", {"a.txt": numbered(n5="five")})
    head = upstream.commit("Nearby", {"b.txt": "top\n" + numbered(n7="seven")})
    checkout, before = shallow(upstream, tmp_path), patchq.tracked_files()
    report = patchq.json("apply", "lib", checkout.path)
    assert verdicts(report) == {"first": "upstreamed", "second": "applies"}
    assert report["patches"][0]["upstream_commit"] == landing
    assert subjects(checkout, head) == report["applied"] == ["second"]
    assert (checkout.path / "b.txt").read_text() == "top\n" + numbered(n7="seven", n9="nine")
    assert checkout.git("status", "--porcelain") == "" and patchq.tracked_files() == before
    checkout.git("fsck")
    assert patchq.json("apply", "lib", checkout.path)["commit"] == report["commit"] == checkout.rev("HEAD")


def test_a_history_that_upstream_lacks_is_judged_by_its_files(patchq, upstream, carried, tmp_path):
    fork = clone(upstream, "main")
    fork.commit("Private", {"a.txt": numbered(n5="five")})
    head = fork.commit("More", {"c.txt": "c\n"})
    checkout = shallow(fork, tmp_path)
    report = patchq.json("apply", "lib", checkout.path)
    assert verdicts(report) == {"first": "upstreamed", "second": "applies"}
    assert report["patches"][0]["upstream_commit"] is None and subjects(checkout, head) == ["second"]


def test_a_whole_clone_needs_no_upstream(patchq, upstream, carried, tmp_path):
    checkout = clone(upstream)
    patchq.start((tmp_path / "gone").as_uri())("apply", "lib", checkout.path, "--offline")
    assert checkout.tree() == upstream.tree(carried)


def test_a_conflict_changes_nothing_and_is_annotated(patchq, upstream, carried, tmp_path):
    head = upstream.commit("Clash", {"a.txt": numbered(n5="something else")})
    checkout, in_actions = shallow(upstream, tmp_path), {"GITHUB_ACTIONS": "true"}
    said = patchq("apply", "lib", checkout.path, code=1, env=in_actions).stdout
    (line,) = [line for line in said.splitlines() if line.startswith("::")]
    assert line.startswith("::error file=a.txt,line=5,") and "first" in line and "Clash" in line
    assert checkout.rev("HEAD") == head and checkout.git("status", "--porcelain") == ""
    for _ in range(2):
        report = patchq.json("apply", "lib", checkout.path, "--skip-conflicts", env=in_actions)
        assert report["skipped"] == ["first"] and subjects(checkout, head) == ["second"]
    # The advice names upstream's commit, since upstream lacks those that `apply` made.
    assert f"--onto {head}" in patchq("apply", "lib", checkout.path, "--skip-conflicts").stdout


def test_patches_that_rewrite_each_other_are_applied_once(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    patchq.start(upstream.path, extra="strict: true")
    edits = {"one": numbered(n5="five", n20="twenty"), "two": numbered(n5="FIVE"), "three": numbered(n5="5")}
    last = patchq.carry(upstream, "v1", {name: {"a.txt": text} for name, text in edits.items()})
    checkout = clone(upstream)
    for _ in range(2):
        patchq("apply", "lib", checkout.path)
        assert subjects(checkout, "v1") == list(edits) and checkout.tree() == upstream.tree(last)


def test_edits_that_aren_t_committed_are_kept(patchq, upstream, carried):
    checkout = clone(upstream)
    checkout.write({"a.txt": "mine\n"})
    assert "a.txt" in patchq("apply", "lib", checkout.path, code=2).stderr
    assert (checkout.path / "a.txt").read_text() == "mine\n" and subjects(checkout, "v1") == []


def test_selections_and_stages(patchq, upstream):
    carry_staged(patchq, upstream)
    for system, last in (("linux", []), ("windows", ["late"])):
        checkout = clone(upstream)
        for _ in range(2):
            patchq("apply", "lib", checkout.path, "--os", system, "--run-stages")
            assert subjects(checkout, "v1") == ["early", "Run stage hipified", *last]


def test_a_project_that_moved_into_a_monorepo(patchq, upstream, carried, tmp_path):
    mono = Repo.create(tmp_path / "mono")
    mono.commit("Import", {"libs/lib/a.txt": numbered(), "libs/lib/b.txt": numbered()})
    patchq.start(upstream.path, extra=f"moved_to: {{url: '{mono.path}', subdir: libs/lib}}")
    checkout = shallow(mono, tmp_path)
    patchq("apply", "lib", checkout.path)
    assert (checkout.path / "libs/lib/a.txt").read_text() == numbered(n5="five")


def test_what_it_can_t_commit_to_is_refused(patchq, upstream, carried, tmp_path):
    assert "no git checkout" in " ".join(patchq("apply", "lib", tmp_path / "no", code=2).stderr.split())
    carry_in_submodule(patchq, upstream)
    assert "submodule" in patchq("apply", "lib", upstream.path, "--version", "v2", code=2).stderr

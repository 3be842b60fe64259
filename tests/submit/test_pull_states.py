"""PR state in `status` and `show`."""

from tests.submit.conftest import FIX
from tests.support.repo import numbered

NO_TOKEN = {"GH_ENTERPRISE_TOKEN": ""}
IMPORTS = {"PYTHONPROFILEIMPORTTIME": "1"}


def test_the_forge_tells_what_git_cannot(lib, sent):
    lib.server.review("up/proj", 1, "maintainer", "APPROVED")
    lib.server.set_check("up/proj", lib.pull["head"]["sha"], "build", "failure")
    expected = {"state": "open", "review": "approved", "checks": "failing", "age_days": 0}
    assert (
        lib.status()["pr"]
        == lib.patchq.json("show", "lib", "fix")["pr"]
        == {"url": lib.pull["html_url"], **expected}
    )
    lib.server.close("up/proj", 1)
    assert lib.status()["pr"]["state"] == "closed"  # though the verdicts are cached


def test_content_overrules_the_state_and_the_labels(lib, sent):
    lib.advance("Landed by a bot", *FIX.values())
    assert lib.status()["pr"]["state"] == "merged"
    lib.pull.update(state="closed", labels=[{"name": "Merged"}])
    assert lib.status()["pr"]["state"] == lib.status(env=NO_TOKEN)["pr"]["state"] == "merged"
    revert = lib.advance("Back out", {"a.txt": numbered()})
    patch = lib.status()
    assert (patch["verdict"], patch["reverted_by"], patch["pr"]["state"]) == ("applies", revert, "reverted")
    assert lib.status("--offline")["pr"]["state"] == "reverted"


def test_a_forge_in_trouble_costs_one_warning_and_no_verdict(lib):
    lib.carry({"gone": {"b.txt": "b\n"}, **FIX}).send("fix")
    lib.patchq("set", "lib", "gone", "--pr", f"{lib.server.url}/up/proj/pull/99")

    def states(env=None):
        done = lib.patchq("status", env=env)
        assert (done.stderr.count("warning:"), done.stdout.count("applies")) == (1, 2)
        return done.stdout.count("state unknown"), done.stdout.count("(open")

    assert states() == (1, 1)
    assert states(NO_TOKEN) == states({"GH_ENTERPRISE_TOKEN": "expired"}) == (2, 0)
    lib.server.fail("GET", "/pulls/99", None, times=2)
    assert states() == (2, 0)


def test_no_http_library_loads_without_need(lib, carried):
    def loads_requests(*args):
        return " requests\n" in lib.patchq("status", *args, env=IMPORTS).stderr

    assert not loads_requests()
    lib.send("fix")
    assert (loads_requests(), loads_requests("--offline")) == (True, False)

import pytest

from tests.support.repo import Repo, numbered

LIST = 'set(TARGETS "gfx1100;gfx1151")\n'
CHAIN = "#if defined(__gfx1150__) || defined(__gfx1151__)\n#endif\n"
BLOCK = 'if (arch == "gfx1151") {\n  work_around();\n}\n'


@pytest.fixture
def lib(patchq, upstream):
    """A series with one plain patch, on a base that has two places."""
    upstream.commit(
        "Start", {"CMakeLists.txt": LIST + numbered(), "a.h": CHAIN, "b.txt": numbered()}, tag="v1"
    )
    patchq.carry(upstream, "v1", {"plain": {"b.txt": numbered(n5="plain")}})


@pytest.fixture
def work(tmp_path):
    return Repo(tmp_path / "work")


@pytest.fixture
def built(patchq, upstream, tmp_path):
    """Gives a file as the build of a selection has it."""
    upstream.git("clone", "-q", "--bare", upstream.path, tmp_path / "built")

    def read(path, *selection):
        result = Repo(tmp_path / "built")
        result.git("fetch", "-q", "--tags", upstream.path)
        report = patchq.json("export", "lib", "--format", "branch", "--out", result.path, *selection)
        return result.raw("show", f"{report['exports'][0]['tree']}:{path}").decode()

    return read


def places(report):
    return {(one["path"], one["line"]): one["action"] for one in report["projects"][0]["places"]}

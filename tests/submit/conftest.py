import pytest

from tests.support.gitea import gitea, gitea_server  # noqa: F401
from tests.support.github_fake import github  # noqa: F401
from tests.support.repo import Repo, numbered
from tests.support.sandbox import built_once

BRANCH = "patchq/lib/fix"
FIX = {"fix\n\nWhy it matters.": {"a.txt": numbered(n5="call the fixed routine")}}


class Project:
    """A workspace whose project `lib` is `up/proj` on the fake GitHub."""

    def __init__(self, patchq, upstream, server):
        self.patchq, self.upstream, self.server = patchq, upstream, server
        upstream.commit("Start", {"a.txt": numbered(), "b.txt": numbered(word="other")}, tag="v1")
        self.url = server.create_repo("up/proj", upstream)
        self.fork = server.repo("me/proj")
        patchq.start(self.url)

    def carry(self, patches=FIX, *options):
        self.patchq.carry(self.upstream, "v1", patches, *options)
        return self

    def advance(self, message, files):
        commit = self.upstream.commit(message, files)
        self.upstream.git("push", "-q", self.server.repo("up/proj").path, "HEAD:main")
        return commit

    def send(self, *args, code=0, env=None):
        return self.patchq("pr", "lib", *args, "--yes", code=code, env=env)

    def edit(self, old, new, name="fix"):
        file = self.patchq.root / f"series/lib/v1/{name}.patch"
        assert old.encode() in file.read_bytes()
        file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))

    def review_clone(self):
        clone = Repo(self.upstream.path.parent / "reviewer")
        self.fork.git("clone", "-q", "-b", BRANCH, ".", clone.path)
        return clone

    @property
    def pull(self):
        return self.server.pulls["up/proj", 1]

    @property
    def record(self):
        return (self.patchq.root / "series/lib/v1/series.yaml").read_text()

    def writes(self):
        """Gives the requests that could change something on the forge."""
        return [r for r in self.server.requests if r.method != "GET" and "upload-pack" not in r.path]

    def status(self, *args, env=None):
        return self.patchq.json("status", *args, env=env)["series"][0]["patches"][0]


@pytest.fixture
def lib(request, patchq, upstream):
    return Project(patchq, upstream, request.getfixturevalue("github"))


@pytest.fixture
@built_once
def memory_after_import(lib, upstream):
    return lib.carry().server.memory


@pytest.fixture
def carried(lib, memory_after_import):
    """The series has the patch `fix`."""
    lib.server.memory = memory_after_import


@pytest.fixture
@built_once
def memory_after_sending(lib, carried):
    lib.send("fix")
    return lib.server.memory


@pytest.fixture
def sent(lib, memory_after_sending):
    """The patch `fix` is pull request 1."""
    lib.server.memory = memory_after_sending


@pytest.fixture
def identity(sealed_environment):
    (sealed_environment / ".gitconfig").write_text("[user]\nname = Me Myself\nemail = me@example.org\n")

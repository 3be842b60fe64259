from patchq import open_workspace
from tests.support.repo import Repo, numbered

PATCHES = {"fix": {"a.txt": numbered(n10="ours")}, "extra": {"extra.txt": "extra\n"}}
CHANGES = {
    "clean": {"a.txt": numbered(n30="far away")},
    "landed": PATCHES["fix"],
    "conflict": {"a.txt": numbered(n10="theirs")},
}


class Projects(dict):
    """Upstreams by project. Each has a series on v1, with the patches `fix` and `extra`."""

    def __init__(self, patchq, folder):
        self._patchq, self._folder = patchq, folder
        self.map = patchq.root / "upstream-map.yaml"
        self.map.write_text("format: 1\nprojects:\n")

    def add(self, name, change=None, keys="", base="v1", remote=False):
        """`change` says what v2 brings, if there is one."""
        upstream = self[name] = Repo.create(self._folder / name)
        upstream.commit("Start", {"a.txt": numbered()}, tag=base)
        lines = [f"url: '{upstream.url if remote else upstream.path}'", *keys.splitlines()]
        self.map.write_text(self.map.read_text() + f"  {name}:\n" + "".join(f"    {one}\n" for one in lines))
        queue, _ = self._patchq.queue(upstream, base, PATCHES)
        open_workspace(self._patchq.root).import_(name, queue, base=base)
        if change:
            upstream.commit("Go on", CHANGES[change], tag="v2")
        return upstream

    def defaults(self):
        return {
            one.project: one.version for one in open_workspace(self._patchq.root).list().series if one.default
        }

    def resolve(self, name):
        (self._patchq.root / f".patchq/rebase/{name}/work/a.txt").write_text(numbered(n10="both"))

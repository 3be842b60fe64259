"""Searches a repository's tree for places. Git finds the files, so only those are read here."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from patchq.git.grep import grep_files
from patchq.git.trees import entry_at, graft
from patchq.model.objects import EMPTY_TREE, Entry
from patchq.model.project import RuledOut
from patchq.model.spelling import Target, respell
from patchq.model.targets import Place, PlaceAction
from patchq.series.stack import Stack
from patchq.targets.places import Finding, find_in_file
from patchq.targets.text import COVERED, Outcome, manual
from patchq.upstream.base import Upstream
from patchq.upstream.base_tree import needs_download


class Found(NamedTuple):
    """A finding, with the file that it is in."""

    repository: str  # a submodule's path, or empty for the project's own repository
    path: str  # within that repository
    finding: Finding

    @property
    def full_path(self) -> str:
        return f"{self.repository}/{self.path}".lstrip("/")

    @property
    def is_open(self) -> bool:
        return self.finding.outcome.action is not PlaceAction.SKIPPED

    @property
    def is_edit(self) -> bool:
        return self.finding.outcome.action is PlaceAction.EDITED

    def with_outcome(self, outcome: Outcome) -> "Found":
        return self._replace(finding=self.finding._replace(outcome=outcome))

    def as_place(self) -> Place:
        outcome = self.finding.outcome
        return Place(self.full_path, self.finding.line, outcome.action, outcome.reason, self.finding.text)


class Search(NamedTuple):
    """What is searched for in one project."""

    arch: Target
    sibling: Target
    ruled_out: Sequence[RuledOut] = ()
    subdir: str = ""  # where the project lives in a monorepo

    @classmethod
    def for_names(cls, arch: str, sibling: str, ruled_out: Sequence[RuledOut], subdir: str) -> "Search":
        target = Target.named(arch)
        own = [one for one in ruled_out if one.arch is None or target.name.fullmatch(one.arch)]
        return cls(target, Target.named(sibling), own, subdir)

    def in_project(self, full_path: str) -> str | None:
        """Returns a path from the project's own top folder, or None if it is outside the project."""
        prefix = f"{self.subdir}/".lstrip("/")
        return full_path.removeprefix(prefix) if full_path.startswith(prefix) else None

    def is_ruled_out(self, full_path: str, text: str | None = None) -> bool:
        path = self.in_project(full_path) or full_path
        return any(one.matches(path, text) for one in self.ruled_out)

    def run(
        self,
        upstream: Upstream,
        repository: str,
        tree: str,
        files: Mapping[str, Entry],
        *,
        is_whole: bool = False,
    ) -> list[Found]:
        """Searches these files of `tree`. `is_whole` says that they are all of its files."""
        store = upstream.store
        found = []
        named = [
            path for path in files if self.sibling.number in path.lower() and self.sibling.name.search(path)
        ]
        whole_tree = tree if is_whole else None
        for path in _matching_paths(upstream, whole_tree, files, self.sibling.search_patterns):
            if not self.sibling.name.search(path):
                findings = find_in_file(path, store.read(files[path].id), self.arch, self.sibling)
                found += [Found(repository, path, finding) for finding in findings]
        for path in named:
            has_own = entry_at(store, tree, respell(path, self.sibling, self.arch))
            outcome = COVERED if has_own else manual("a file that is named for the sibling")
            found.append(Found(repository, path, Finding(1, "", outcome)))
        return [self.unless_ruled_out(one) for one in found]

    def unless_ruled_out(self, found: Found) -> Found:
        if found.is_open and self.is_ruled_out(found.full_path, found.finding.text):
            return found.with_outcome(Outcome(PlaceAction.SKIPPED, "ruled out"))
        return found


def _matching_paths(
    upstream: Upstream, tree: str | None, files: Mapping[str, Entry], patterns: Sequence[str]
) -> list[str]:
    store = upstream.store
    regular = {path: entry for path, entry in files.items() if entry.is_regular}
    if not regular:
        return []
    tree = tree or graft(store, EMPTY_TREE, regular)
    matches = grep_files(store, tree, patterns)
    if not matches.is_complete:  # a cache or a partial clone fetches blobs only when they are needed
        absent = {entry.id for entry in regular.values() if not store.has(entry.id)}
        missing = upstream.want_blobs(absent)
        if missing != absent:
            matches = grep_files(store, tree, patterns)
        if missing:
            example = next(path for path, entry in regular.items() if entry.id in missing)
            upstream.events.warn(
                f"{len(missing)} file(s) of {upstream.url} aren't on this machine and weren't searched, "
                f"such as {example}"
            )
    return [path for path in matches.paths if path in regular]


def is_worth_fetching(stack: Stack, parent: Upstream, parent_path: str, submodule: str) -> bool:
    """Says whether to search a submodule. The user of a local clone expects no large download."""
    base_tree = stack.base_tree
    listed = (f"{base_tree.subdir}/{path}".lstrip("/") for path in base_tree.project.submodules)
    if not parent.is_local or submodule in stack.pins or submodule in listed:
        return True
    tree = stack.trees.get(parent_path) or base_tree.pin(parent_path, stack.trees).tree
    return not needs_download(
        base_tree.session, parent, tree, submodule.removeprefix(parent_path).lstrip("/")
    )

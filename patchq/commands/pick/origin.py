"""Finds the change that a commit's name or a pull request stands for, with git alone."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from patchq.forge.locate import ForgeLocation, PullAddress, locate, parse_pull_url
from patchq.git.commit_search import first_parent_line, fork_points, mainline, mentioning, only_in
from patchq.git.history import is_ancestor
from patchq.git.trees import folder_at
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.mail import Message
from patchq.model.objects import Commit
from patchq.model.project import ForgeConfig
from patchq.model.series import UpstreamPlan
from patchq.model.settings import ForgeSettings
from patchq.upstream.base import Upstream
from patchq.upstream.session import Session
from patchq.upstream.sources import landing_message, message_of, parent_tree


@dataclass(frozen=True)
class ProjectHome:
    """A repository in which a project's changes may be."""

    url: str
    branch: str | None
    base: str | None  # the series' base, if it is in this repository
    moved: bool = False
    subdir: str = ""
    forge: ForgeConfig = field(default_factory=ForgeConfig)

    def location(self, forges: ForgeSettings) -> ForgeLocation | None:
        return locate(forges, self.url, self.forge)


class CommitPair(NamedTuple):
    """Stands for the change from one commit to another, which is usually its child."""

    start: str
    end: str


@dataclass(frozen=True)
class PickedChange:
    home: ProjectHome
    start: str
    end: str
    message: Message
    plan: UpstreamPlan

    @property
    def pair(self) -> CommitPair:
        return CommitPair(self.start, self.end)


def find_changes(session: Session, homes: Sequence[ProjectHome], wanted: str) -> list[PickedChange]:
    """Asks each repository in turn. If none has it, raises the error of the first."""
    address = parse_pull_url(wanted)
    number = re.fullmatch(r"#(\d{1,10})|(\d{1,6})", wanted, re.ASCII)
    named = re.fullmatch(r"https?://\S+/commits?/([0-9a-f]{7,40})\b\S*", wanted)
    failures = []
    if address and not named:
        homes = _homes_of(session.settings.forges, address, homes)
    for home in homes:
        upstream = session.open(home.url)
        try:
            if address and not named:
                url = re.sub(rf"(/pulls?/{address.number}).*", r"\1", wanted.strip())
                return _pull(upstream, home, address.number, url)
            if number:
                return _pull(upstream, home, int(number[1] or number[2]), None)
            if ".." in wanted and not named:
                return _range(session, upstream, home, wanted)
            commit = session.resolve(upstream, named[1] if named else wanted)
            return [commit_change(upstream, home, upstream.store.commit(commit))]
        except BadInput as error:
            failures.append(error)
    raise failures[0]


def _range(session: Session, upstream: Upstream, home: ProjectHome, text: str) -> list[PickedChange]:
    """A pull request that was merged within the range is one change, as when it is picked by number."""
    ends = re.split(r"\.\.\.?", text)
    if len(ends) != 2 or not all(ends):
        raise BadInput(f"'{text}' isn't a range", "Write A..B, which is the commits after A and up to B.")
    start, tip = (session.resolve(upstream, end) for end in ends)
    found = []
    for commit in first_parent_line(upstream.store, tip, start, only_in(upstream.store, tip, [start])):
        if len(commit.parents) > 1:
            upstream.events.warn(
                f"left out the merge {commit.id[:12]}, which brings in commits from outside {text}"
            )
        elif commit.parents and _touches(upstream, home, commit.parents[0], commit.id):
            found.append(commit_change(upstream, home, commit))
    if not found:
        raise BadInput(f"{text} holds no commit to pick", "Name the older end first.")
    return found


def _homes_of(forges: ForgeSettings, address: PullAddress, homes: Sequence[ProjectHome]) -> list[ProjectHome]:
    """Gives the repositories that a pull request's URL may be about. Refuses one of another repository."""
    located = [(home, home.location(forges)) for home in homes]
    exact = [home for home, location in located if location and location.repo.lower() == address.repo.lower()]
    if found := exact or [home for home, location in located if not location]:
        return found
    raise BadInput(
        f"that pull request belongs to {address.repo}, not to {homes[0].url}",
        "For a submodule's, pass --submodule. For a fork's, use `$COMMAND`.",
        Command("import", "--range", "A..B", "--from", "URL"),
    )


def commit_change(
    upstream: Upstream, home: ProjectHome, commit: Commit, pull: str | None = None
) -> PickedChange:
    parent_tree(upstream, commit)  # refuses the edge of a shallow clone
    if not commit.parents:
        raise BadInput(f"{commit.id[:12]} is the first commit of {home.url}", "Pick a later one.")
    if not _touches(upstream, home, commit.parents[0], commit.id):
        raise BadInput(f"{commit.id[:12]} changes nothing in {home.subdir}", "Check the commit.")
    message = landing_message(commit)
    return PickedChange(home, commit.parents[0], commit.id, message, UpstreamPlan(pull, commit.id))


def _touches(upstream: Upstream, home: ProjectHome, start: str, end: str) -> bool:
    store = upstream.store
    return (
        not home.subdir
        or len({folder_at(store, store.commit(c).tree, home.subdir) for c in (start, end)}) > 1
    )


def _pull(upstream: Upstream, home: ProjectHome, number: int, url: str | None) -> list[PickedChange]:
    store, tip = upstream.store, upstream.tip(home.branch)
    if url is None and (found := home.location(upstream.settings.forges)):
        url = found.pull_url(number)
    if landings := _landings(upstream, home, tip, number):
        ids = ", ".join(commit.id[:12] for commit in landings)
        upstream.events.note(f"PR #{number} landed in {home.url} as {ids}")
        return [commit_change(upstream, home, commit, url) for commit in landings]
    try:
        head = upstream.resolve(f"refs/pull/{number}/head")
    except BadInput:
        raise BadInput(
            f"{home.url} has no commit that landed PR #{number}, and no refs/pull/{number}/head",
            "Check the number. A local clone has that ref after "
            f"`git fetch origin refs/pull/{number}/head:refs/pull/{number}/head`.",
        ) from None
    if is_ancestor(store, head, tip):
        return [commit_change(upstream, home, _merge_of(upstream, head, tip, number), url)]
    # A pull request for a release branch has that branch's commits too, and so does the series' base.
    bases = [base for base in (tip, home.base) if base and not is_ancestor(store, head, base)]
    starts = fork_points(store, head, bases)
    if len(starts) != 1 or not _touches(upstream, home, starts[0], head):
        raise BadInput(
            f"PR #{number} of {home.url} has no single change to this project", "Pick its commits."
        )
    commits = [one for one in map(store.commit, only_in(store, head, starts)) if len(one.parents) == 1]
    upstream.events.note(f"taking PR #{number} of {home.url} from its head, {head[:12]}")
    messages = [message_of(one) for one in commits or [store.commit(head)]]
    body = "\n\n".join(filter(None, [messages[0].body, *(f"* {one.text.strip()}" for one in messages[1:])]))
    plan = UpstreamPlan(pr=url) if url else UpstreamPlan(commit=head)
    return [PickedChange(home, starts[0], head, replace(messages[0], body=body), plan)]


def _landings(upstream: Upstream, home: ProjectHome, tip: str, number: int) -> list[Commit]:
    """Lists the commits that landed a pull request, oldest first. A rebase merge makes several."""
    store = upstream.store
    found: list[Commit] = []
    reverts: list[Commit] = []  # those after which it landed again
    for commit in map(store.commit, mentioning(store, tip, f"(#|/pulls?/){number}([^0-9]|$)")):
        if found and commit.subject.startswith('Revert "'):
            reverts.append(commit)
            continue
        if not (commit.parents and _lands(commit, number)):
            continue
        is_reverted = any(commit.id in one.body or commit.subject in one.subject for one in reverts)
        if is_reverted or not _touches(upstream, home, commit.parents[0], commit.id):
            continue
        if not found and len(commit.parents) > 1:
            return [commit]  # a merge has the whole change
        if not found or commit.id in found[-1].parents or commit.author_email == found[-1].author_email:
            found.append(commit)
        else:  # a history that came from another repository uses the same numbers
            upstream.events.warn(
                f'left out {commit.id[:12]} "{commit.subject}", which has another author and stands apart. '
                f"If it belongs to PR #{number}, pick it too"
            )
    return found[::-1]


def _lands(commit: Commit, number: int) -> bool:
    """True if the commit merged this pull request. A revert or a follow-up mentions it in other places."""
    subject = rf"\(#{number}\)$|^Merge pull request (#{number}\b|'.*' \(#{number}\) from )"
    trailer = rf"(?im)^(Pull[- ]Request(?: resolved)?|Reviewed-on): *\S+/pulls?/{number}\b"
    if re.search(subject, commit.subject):
        return True
    own = re.search(r"\(#\d+\)$", commit.subject) or commit.subject.startswith('Revert "')
    return not own and bool(re.search(trailer, commit.body))


def _merge_of(upstream: Upstream, head: str, tip: str, number: int) -> Commit:
    store = upstream.store
    for commit in map(store.commit, mainline(store, tip, head)):
        if head in commit.parents[1:]:
            return commit
    raise BadInput(
        f"PR #{number} was fast-forwarded to {head[:12]}, so git can't tell where it began",
        "Pick its commits by id, or use `$COMMAND`.",
        Command("import", "--range", "A..B"),
    )

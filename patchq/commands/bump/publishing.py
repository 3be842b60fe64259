"""Pushes a proposal, and opens or updates its pull request. This is the bot's half that holds a token.

It runs nothing of upstream's, and never asks whose token it is: GitHub won't tell that of an Actions token.
"""

import re
import time
from collections.abc import Collection, Mapping

from patchq.commands.bump.proposal import Proposal, WorkspaceRepository
from patchq.context import Context
from patchq.forge.base import Forge
from patchq.forge.connect import connect, remote_at
from patchq.forge.locate import locate
from patchq.forge.tokens import how_to_set_token, token_for
from patchq.forge.values import Fork, Pull
from patchq.git.history import is_ancestor
from patchq.git.pushing import Seal, is_sealed, origin_of, seal, user_identity
from patchq.git.store import Store
from patchq.git.trees import file_at, graft
from patchq.model.bumping import BumpPull, PullOutcome
from patchq.model.errors import BadInput, ExternalFailure
from patchq.model.objects import FILE, GITLINK, Entry
from patchq.model.project import ForgeConfig
from patchq.model.pulls import PullState
from patchq.series.projects import projects_with_series
from patchq.upstream.cache import digest
from patchq.upstream.session import Session

_BRANCH = "patchq/bump"


def workspace_forge(context: Context, home: WorkspaceRepository) -> Forge:
    """Finds the forge of the workspace's repository. It sends no request, so it can run before the bump."""
    if context.offline:
        raise BadInput("--pr needs the network", "Leave out --offline.")
    location = locate(context.settings.forges, home.repository.config("remote.origin.url"), ForgeConfig())
    if location is None:
        raise BadInput(
            "the workspace's repository has no remote `origin` on a forge that patchq knows",
            "See `git remote -v`. For a server of your own, set GITEA_URL or GH_HOST.",
        )
    if token_for(context.settings.forges, location.api) is None:
        raise BadInput(f"there is no token for {location.web}", how_to_set_token(location))
    return connect(location, context.settings, context.events)


def publish(context: Context, home: WorkspaceRepository, forge: Forge, proposal: Proposal) -> BumpPull | None:
    if not (proposal.targets or proposal.up_to_date):
        return None

    def run(session: Session) -> BumpPull | None:
        publisher = _Publisher(context, session.store, home, forge)
        return publisher.publish(proposal) if proposal.targets else publisher.withdraw(proposal.up_to_date)

    return context.run(run)


class _Publisher:
    def __init__(self, context: Context, store: Store, home: WorkspaceRepository, forge: Forge) -> None:
        self._context, self._store, self._home, self._forge = context, store, home, forge
        store.borrow(home.repository.common_dir)
        self._own = Fork(forge.full_name(), forge.clone_url())
        self._remote = remote_at(store, context.settings, self._own.push_url)
        default = forge.default_branch() or "main"
        self._base = home.repository.output("branch", "--show-current") or default
        # Each workspace of a repository, and each release branch, gets a pull request of its own.
        parts = ("" if self._base == default else self._base, home.folder)
        self._branch = "-".join([_BRANCH, *(re.sub(r"[^\w-]+", "-", part) for part in parts if part)])

    def publish(self, proposal: Proposal) -> BumpPull:
        branches = self._remote.branches()
        self._require_pushed(branches)
        pull = self._forge.find_pull(self._own.repo, self._branch, include_closed=True)
        tip, marker = branches.get(self._branch), f"<!-- patchq bump {proposal.targets} -->"
        if pull and not pull.is_open and marker in pull.body:
            return self._result(PullOutcome.CLOSED, pull)
        if tip and not self._may_replace(tip, branches[self._base], pull):
            return self._result(PullOutcome.LEFT_ALONE, pull if pull and pull.is_open else None)
        is_open = bool(pull and pull.is_open)
        is_pushed = self._push(proposal, tip, may_stay=is_open)
        title, body = proposal.title, f"{proposal.body}\n{marker}\n"
        body += f"<!-- patchq projects {' '.join(proposal.projects)} -->\n"
        if not (pull and is_open):
            made, _ = self._forge.create_pull(
                self._own, self._branch, base=self._base, title=title, body=body, draft=proposal.is_draft
            )
            return self._result(PullOutcome.OPENED, made)
        if not is_pushed and (pull.title, pull.body.split()) == (title, body.split()):
            return self._result(PullOutcome.UNCHANGED, pull)
        pull = self._forge.update_pull(pull, title=title, body=body)
        if (pull.state is PullState.DRAFT) != proposal.is_draft:
            try:
                pull = self._forge.set_draft(pull, draft=proposal.is_draft)
            except ExternalFailure as error:  # its title says as much
                self._context.events.warn(f"can't change whether {pull.url} is a draft: {error.message}")
        return self._result(PullOutcome.UPDATED, pull)

    def withdraw(self, up_to_date: Collection[str]) -> BumpPull | None:
        """Closes the open pull request if its projects are up to date, as after a bump by hand."""
        pull = self._forge.find_pull(self._own.repo, self._branch)
        if pull is None:
            return None
        listed = re.search(r"<!-- patchq projects (.+) -->", pull.body)
        projects = set(projects_with_series(self._context.workspace))
        if listed:
            projects &= set(listed[1].split())
        if not projects.issubset(up_to_date):
            return None
        branches = self._remote.branches()
        self._require_pushed(branches)
        tip = branches.get(self._branch)
        if tip and not self._may_replace(tip, branches[self._base], pull):
            return self._result(PullOutcome.LEFT_ALONE, pull)
        # The new text has no marker, so this doesn't count as a bump that was turned down.
        body = f"patchq closed this pull request, because its projects are up to date at {self._home.head}.\n"
        return self._result(PullOutcome.WITHDRAWN, self._forge.close_pull(pull, body=body))

    def _result(self, outcome: PullOutcome, pull: Pull | None) -> BumpPull:
        return BumpPull(
            outcome, self._branch, pull.url if pull else None, bool(pull and pull.state is PullState.DRAFT)
        )

    def _require_pushed(self, branches: Mapping[str, str]) -> None:
        """Refuses if HEAD has unpushed commits, because the pull request would publish them too."""
        if tip := branches.get(self._base):
            self._remote.fetch({self._base: tip})
        if not tip or not is_ancestor(self._store, self._home.head, tip):
            raise BadInput(
                f"HEAD has commits that {self._base} of {self._own.repo} doesn't have",
                "Push them, or switch to the branch that the bump is for.",
            )

    def _may_replace(self, tip: str, base_tip: str, pull: Pull | None) -> bool:
        """Says whether the branch may be overwritten. A person's commit on it must have been merged first."""
        self._remote.fetch({self._branch: tip})
        if is_sealed(self._store, tip, self._branch) or is_ancestor(self._store, tip, base_tip):
            return True
        # Gitea's API gives the branch's tip as the head even after the merge, and this ref stays put.
        is_merged = pull and pull.state is PullState.MERGED
        return bool(pull and is_merged and self._remote.commit_at(f"refs/pull/{pull.number}/head") == tip)

    def _push(self, proposal: Proposal, tip: str | None, *, may_stay: bool) -> bool:
        """Pushes the bump, and says whether it did.

        It doesn't if the branch has this change, even on an older base.
        """
        store, head = self._store, self._home.head
        before = store.commit(head).tree
        entries: dict[str, Entry | None] = dict.fromkeys(proposal.files)
        for path, data in proposal.files.items():
            if data is not None:
                old = file_at(store, before, path)  # a script with a pin in it must stay executable
                entries[path] = Entry(old.mode if old and old.is_regular else FILE, store.write("blob", data))
        entries |= {path: Entry(GITLINK, commit) for path, commit in proposal.gitlinks.items()}
        change = digest(proposal.targets, [(p, file_at(store, before, p), new) for p, new in entries.items()])
        if tip and may_stay and origin_of(store, tip).patch == change:
            return False
        name, email = user_identity(self._context.workspace.root) or ("patchq", "patchq@localhost")
        author = f"{name} <{email}> {int(time.time())} +0000"
        commit = store.write_commit(graft(store, before, entries), [head], f"{proposal.title}\n", author)
        sealed = seal(store, commit, self._branch, Seal(change, "", email))
        with self._context.events.task(f"Pushing {self._branch} to {self._own.repo}") as progress:
            self._remote.push(sealed, self._branch, tip, progress)
        return True

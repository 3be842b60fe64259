"""A pull request's branch: its name, and a push that never overwrites another person's work."""

import re
from collections.abc import Collection, Mapping, Sequence

from patchq.commands.pr.content import pushed_commits
from patchq.context import Context
from patchq.forge.connect import remote_at
from patchq.git.commit_search import only_in
from patchq.git.content import diff_trees
from patchq.git.history import is_ancestor
from patchq.git.pushing import Remote, blobs_to_send, changed_entries, is_sealed, origin_of
from patchq.git.transport import Unreachable
from patchq.git.trees import changes
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.objects import Commit
from patchq.model.submission import Plan
from patchq.patch.writer import stored_patch
from patchq.upstream.base import Upstream
from patchq.upstream.sources import blobs_of, message_of
from patchq.workspace.names import check_branch, patch_name
from patchq.workspace.set_aside import set_aside

DEFAULT_TEMPLATE = "patchq/{project}/{name}"

_FIELD = re.compile(r"\{([^{}]*)\}")
_COMMITS_SHOWN = 3


def branch_name(template: str, values: Mapping[str, str | None]) -> str:
    """Fills in a template. A field whose value isn't known yet stays as it is."""

    def fill(field: re.Match[str]) -> str:
        value = values[field[1]]
        return field[0] if value is None else re.sub(r"[^\w.+-]+|\.{2,}", "-", value).strip(".")

    if set(_FIELD.findall(template)) - set(values) or re.search("[{}]", _FIELD.sub("", template)):
        fields = ", ".join(f"{{{name}}}" for name in values)
        raise BadInput(
            f"the branch template {template!r} has an unknown field or a stray brace",
            f"Correct --branch or `forge.branch_template`. The fields are {fields}.",
        )
    return check_branch(_FIELD.sub(fill, template))


def _taken(found: str, head: str) -> ActionNeeded:
    return ActionNeeded(
        found,
        "Nothing was pushed. Bring what you want of them into the patch, then pass --overwrite "
        f"{head[:12]}. Or leave the branch alone with --new --branch NAME.",
    )


class Branch:
    """The PR's branch as it is on the fork now.

    Its commits say who pushed them, so nothing is stored locally.
    """

    def __init__(self, upstream: Upstream, push_url: str, plan: Plan) -> None:
        self._upstream, self._store, self._plan = upstream, upstream.store, plan
        self._remote = remote_at(self._store, self._upstream.settings, push_url)
        heads = self._remote.branches()
        self.head = heads.get(plan.branch)
        # Git sends all history that it can't see under one of the fork's heads.
        useful = (plan.branch, plan.base, "main", "master", "develop")
        self._remote.fetch({name: commit for name, commit in heads.items() if name in useful})
        if not any(map(self._store.has, heads.values())):
            self._remote.fetch(heads)
        self._known = set(filter(self._store.has, heads.values()))

    def refuse_private_history(self, upstream_url: str) -> None:
        """Refuses if the local base has commits that upstream doesn't, because a push would publish them."""
        plan, remote = self._plan, remote_at(self._store, self._upstream.settings, upstream_url)
        try:
            heads = {name: commit for name, commit in remote.branches().items() if name == plan.base}
            remote.fetch(heads)
        except Unreachable as error:
            self._upstream.events.warn(f"{plan.base} wasn't compared with the forge's: {error.message}")
            return
        if not any(is_ancestor(self._store, plan.tip, commit) for commit in heads.values()):
            raise ActionNeeded(
                f"your {plan.base} ({plan.tip[:12]}) has commits that the one at {upstream_url} lacks",
                "They would be published too. In a local clone, fetch upstream as the remote `upstream`.",
            )

    def needs_push(self, head: str, overwrite: str | None) -> bool:
        """Says whether the branch must be pushed. Refuses if that would replace another person's work."""
        name, store = self._plan.branch, self._store
        if self.head in (None, head):
            return self.head is None
        if self._is_named(overwrite):
            return True
        if is_sealed(store, self.head, name):
            self._refuse_anothers_push(self.head, head)
            return True
        foreign = [c for c in only_in(store, self.head, [self._plan.tip]) if not is_sealed(store, c, name)]
        commits = map(store.commit, foreign[-_COMMITS_SHOWN:] or [self.head])
        listing = "; ".join(f'{one.id[:12]} "{one.subject}" by {one.author_name}' for one in commits)
        found = f"the branch {name} has commits that patchq didn't push: {listing}"
        if is_ancestor(store, head, self.head):
            self._upstream.events.warn(f"{found}. They sit on these very patches, so nothing is pushed")
            return False
        raise _taken(found, self.head)

    def refuse_other_patches(self, url: str, landed: Collection[str], overwrite: str | None) -> None:
        """Refuses if a PR that isn't on record has other patches, which this push would remove."""
        if self.head is None or self._is_named(overwrite):
            return
        store, plan = self._store, self._plan
        accounted = {*landed, *(commit.name for commit in plan.patches)}
        held = (origin_of(store, one.id).patch or one.subject for one in self._pushed(self.head))
        if others := ", ".join(name for name in held if name not in accounted):
            raise ActionNeeded(
                f"the branch {plan.branch} of {url} holds {others}, which this push would take out of it",
                "Nothing was pushed. Name that too, give another --branch, or replace it with "
                f"--overwrite {self.head[:12]}.",
            )

    def _refuse_anothers_push(self, present: str, head: str) -> None:
        theirs, ours = origin_of(self._store, present), origin_of(self._store, head)
        emails = {origin.email.lower() for origin in (theirs, ours) if origin.email}  # a token may be shared
        is_own = theirs.login == ours.login and len(emails) < 2
        if not is_own and self._content(present) != self._content(head):
            who = theirs.login or "someone else"
            if theirs.email:
                who += f" <{theirs.email}>"
            raise _taken(
                f"{who} pushed commits to {self._plan.branch} that differ from your patches", present
            )

    def _content(self, head: str) -> list[tuple[str, bytes]]:
        return [(one.message, changed_entries(self._store, one.id)) for one in self._pushed(head)]

    def _pushed(self, head: str) -> list[Commit]:
        return pushed_commits(self._store, head, self._plan.branch)

    def _is_named(self, overwrite: str | None) -> bool:
        return bool(overwrite and self.head and self.head.startswith(overwrite.lower()))

    def keep_overwritten(self, context: Context, overwrite: str | None) -> None:
        if self.head and self._is_named(overwrite):
            commits = [*map(self._store.commit, only_in(self._store, self.head, [self._plan.tip]))]
            keep_replaced(context, self._remote, self._plan.branch, commits)

    def push(self, head: str) -> None:
        # A fork that is behind needs the files of upstream's newer commits, which the cache doesn't have.
        self._upstream.need_blobs(blobs_to_send(self._store, head, self._known))
        with self._upstream.events.task(f"Pushing {self._plan.branch} to {self._remote.url}") as progress:
            self._remote.push(head, self._plan.branch, self.head, progress)


_MOST_KEPT = 100  # a branch that was cut from another base holds much of upstream's history


def keep_replaced(context: Context, remote: Remote, branch: str, commits: Sequence[Commit]) -> None:
    """Saves the commits that `--overwrite` removes from a branch, as patch files. Merges are skipped."""
    store = remote.store
    kept = [one for one in commits if len(one.parents) == 1][-_MOST_KEPT:]
    trees = [(store.commit(one.parents[0]).tree, one.tree) for one in kept]
    remote.fetch_blobs({blob for pair in trees for blob in blobs_of(changes(store, *pair))})
    files = {
        f"{number:04}-{patch_name(one.subject, ())}.patch": stored_patch(
            message_of(one), diff_trees(store, *pair)
        )
        for number, (one, pair) in enumerate(zip(kept, trees, strict=True), 1)
    }
    if files:
        context.events.note(
            f"--overwrite replaces {len(commits)} commit(s) of {branch}, up to {commits[-1].id[:12]}. "
            f"A patch for each of {len(files)} is in {set_aside(context.workspace, files)}"
        )

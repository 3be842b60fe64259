"""A pull request's branch: its name, and the push that overwrites nobody's work."""

import re
from collections.abc import Mapping

from patchq.forge.tokens import push_credentials
from patchq.git.history import commits_between, is_ancestor
from patchq.git.pushing import Remote, blobs_to_send, is_sealed
from patchq.git.store import Store
from patchq.git.transport import Unreachable
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.submission import Plan
from patchq.upstream.base import Upstream

DEFAULT_TEMPLATE = "patchq/{project}/{name}"

_FIELD = re.compile(r"\{([^{}]*)\}")
# The rules of `git check-ref-format --branch`, and names that git would take for something else.
_NO_BRANCH = re.compile(
    r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|(^|/)\.|\.lock(/|$)|[./]$|^([-/]|refs/|(HEAD|@|)$)"
)
_COMMITS_SHOWN = 3


def check_branch(name: str) -> str:
    if _NO_BRANCH.search(name) or not name.isprintable():
        raise BadInput(f"{name!r} can't be a branch's name", "Use letters, digits, `.`, `_`, `-` and `/`.")
    return name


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


def remote_at(store: Store, url: str) -> Remote:
    credentials = push_credentials(url)
    if credentials is None:
        return Remote(store, url)
    return Remote(store, url, dict(credentials.git_config()), credentials.redact)


class Branch:
    """The branch as the fork has it now. The commits there say who made them, so no state is kept."""

    def __init__(self, upstream: Upstream, push_url: str, plan: Plan) -> None:
        self._upstream, self._store, self._plan = upstream, upstream.store, plan
        self._remote = remote_at(self._store, push_url)
        heads = self._remote.branches()
        self.head = heads.get(plan.branch)
        # Git sends all history that it can't see under one of the fork's heads.
        useful = (plan.branch, plan.base, "main", "master", "develop")
        self._remote.fetch({name: commit for name, commit in heads.items() if name in useful})
        if not any(map(self._store.has, heads.values())):
            self._remote.fetch(heads)
        self._known = set(filter(self._store.has, heads.values()))

    def refuse_private_history(self, upstream_url: str) -> None:
        """A clone or a mirror may hold commits that upstream lacks, which a push would publish too."""
        plan, remote = self._plan, remote_at(self._store, upstream_url)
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
        """Refuses if the push would replace commits that patchq didn't make for this branch."""
        name, store = self._plan.branch, self._store
        if self.head in (None, head):
            return self.head is None
        if is_sealed(store, self.head, name) or (overwrite and self.head.startswith(overwrite.lower())):
            return True
        foreign = [
            c for c in commits_between(store, self._plan.tip, self.head) if not is_sealed(store, c, name)
        ]
        commits = map(store.commit, foreign[-_COMMITS_SHOWN:] or [self.head])
        listing = "; ".join(f'{one.id[:12]} "{one.subject}" by {one.author_name}' for one in commits)
        found = f"the branch {name} has commits that patchq didn't push: {listing}"
        if is_ancestor(store, head, self.head):
            self._upstream.events.warn(f"{found}. They sit on these very patches, so nothing is pushed")
            return False
        raise ActionNeeded(
            found,
            f"Nothing was pushed. Bring what you want of them into the patch, then pass --overwrite "
            f"{self.head[:12]}. Or leave the branch alone with --new --branch NAME.",
        )

    def push(self, head: str) -> None:
        # A fork that is behind needs the files of upstream's newer commits, which the cache doesn't have.
        self._upstream.need_blobs(blobs_to_send(self._store, head, self._known))
        with self._upstream.events.task(f"Pushing {self._plan.branch} to {self._remote.url}") as progress:
            self._remote.push(head, self._plan.branch, self.head, progress)

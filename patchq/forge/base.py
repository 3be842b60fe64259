"""The forge interface, and the steps that GitHub and Gitea share."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from functools import cached_property
from typing import Any

from patchq.forge.client import CHECK_THE_API, Client
from patchq.forge.locate import ForgeLocation, origin_of
from patchq.forge.values import Fork, Pull, Refused, Timeouts, Unavailable, checks_outcome, review_decision
from patchq.model.errors import BadInput, ExternalFailure
from patchq.model.events import Events
from patchq.model.pulls import PullState, PullStatus

_MAY_EXIST = (409, 422)


@contextmanager
def _expecting_a_forge() -> Iterator[None]:
    """Turns JSON of the wrong shape into an error that a user can act on."""
    try:
        yield
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ExternalFailure("the forge's reply has an unexpected form", CHECK_THE_API) from error


class Forge(ABC):
    """One upstream repository on its forge."""

    def __init__(self, location: ForgeLocation, client: Client, events: Events, timeouts: Timeouts) -> None:
        self.location = location
        self._client = client
        self._events = events
        self._timeouts = timeouts
        self._repo = f"/repos/{location.repo}"

    @_expecting_a_forge()
    def whoami(self) -> str:
        """The login that the token belongs to."""
        self._client.require_token()
        return str(self._client.get("/user")["login"])

    @cached_property
    def _upstream(self) -> Any:
        return self._client.get(self._repo)

    @_expecting_a_forge()
    def default_branch(self) -> str | None:
        name = self._upstream.get("default_branch")
        return str(name) if name else None

    @_expecting_a_forge()
    def full_name(self) -> str:
        """OWNER/NAME as it is now, which differs from the URL's after a move."""
        return str(self._upstream["full_name"])

    @_expecting_a_forge()
    def clone_url(self) -> str:
        return self._as_fork(self._upstream).push_url

    @_expecting_a_forge()
    def find_fork(self) -> Fork | None:
        """The configured fork or the user's own, if it exists under the expected name. Creates nothing."""
        self._client.require_token()
        upstream, wanted = self._upstream, self._fork_name
        if _same(wanted, upstream["full_name"]) or (self.location.fork and _same(wanted, self.location.repo)):
            return self._as_fork(upstream)
        if _same(wanted, self.location.repo):
            raise BadInput(
                f"{wanted} has moved to {upstream['full_name']}, and your fork would take its old name",
                "Put the new URL in upstream-map.yaml.",
            )
        found = self._client.find(f"/repos/{wanted}")
        # A transferred repository answers to its old name, but is no longer that owner's.
        if found and not _same(_owner(found["full_name"]), _owner(wanted)):
            if self.location.fork:
                hint = "Correct `forge.fork` in upstream-map.yaml."
                raise BadInput(f"the fork {wanted} has moved to {found['full_name']}", hint)
            return None
        if not found:
            return None
        if _is_fork(found, upstream) or (self.location.fork and _hides_its_origin(found)):
            return self._as_fork(found)
        if self.location.fork:
            hint = "Correct `forge.fork` in upstream-map.yaml."
            raise BadInput(f"{wanted} is not a fork of {self.location.repo}", hint)
        return None

    @_expecting_a_forge()
    def ensure_fork(self) -> Fork:
        """The configured fork or the user's own, created if need be, and ready for a push."""
        fork = self.find_fork() or self._as_fork(self._create_fork(self._fork_name, self._upstream))
        if fork.repo != self._upstream["full_name"]:
            self._wait_until_filled(fork.repo)
        return fork

    def check_token(self, paths: Iterable[str]) -> None:  # noqa: B027 (only GitHub tells beforehand)
        """Refuses a token that could not both push changes to these paths and open their PR."""

    @cached_property
    def _fork_name(self) -> str:
        return self.location.fork or f"{self.whoami()}/{self._upstream['name']}"

    @_expecting_a_forge()
    def find_pull(self, head_repo: str, branch: str, *, include_closed: bool = False) -> Pull | None:
        """The open PR from a branch of OWNER/NAME, or else, if asked, its latest closed one."""
        states = ["open", "closed"] if include_closed else ["open"]
        for state in states:
            for pull in map(self._as_pull, self._list_pulls(state, head_repo, branch)):
                if pull.head_branch == branch and _same(pull.head_repo or "", head_repo):
                    return pull
        return None

    @_expecting_a_forge()
    def create_pull(
        self, fork: Fork, branch: str, *, base: str, title: str, body: str, draft: bool = False
    ) -> tuple[Pull, bool]:
        """Opens a PR. If the branch has one already, returns that one unchanged, with False."""
        head = branch if _same(fork.repo, self.location.repo) else f"{fork.owner}:{branch}"
        fields = {"head": head, "base": base, "body": body, **self._creation_fields(fork, title, draft)}
        try:
            return self._as_pull(self._client.write("POST", f"{self._repo}/pulls", fields)), True
        except Refused as error:
            if error.status in _MAY_EXIST and (pull := self.find_pull(fork.repo, branch)):
                return pull, False
            raise
        except Unavailable:
            for pause in self._timeouts.retry_pauses:  # The server may still be working on it.
                self._timeouts.sleep(pause)
                if pull := self.find_pull(fork.repo, branch):
                    return pull, True
            raise

    @_expecting_a_forge()
    def update_pull(self, pull: Pull, *, title: str, body: str) -> Pull:
        """Sets the title and body. A draft stays a draft."""
        fields = {"title": self._title_for(title, pull.state is PullState.DRAFT), "body": body}
        return self._as_pull(self._client.write("PATCH", f"{self._repo}/pulls/{pull.number}", fields))

    @_expecting_a_forge()
    def close_pull(self, pull: Pull, *, body: str) -> Pull:
        fields = {"state": "closed", "body": body}
        return self._as_pull(self._client.write("PATCH", f"{self._repo}/pulls/{pull.number}", fields))

    @_expecting_a_forge()
    def set_draft(self, pull: Pull, *, draft: bool) -> Pull:
        self._set_draft(pull, draft)
        return self.read_pull(pull.number)

    @_expecting_a_forge()
    def read_pull(self, number: int) -> Pull:
        return self._as_pull(self._client.get(f"{self._repo}/pulls/{number}"))

    @_expecting_a_forge()
    def pull_status(self, pull: Pull) -> PullStatus:
        """Adds the age and, for an open PR, the review decision and the checks."""
        age = max((datetime.now(UTC) - pull.created).days, 0)
        if not pull.is_open:
            return PullStatus(pull.url, pull.state, age_days=age)
        review = self._detail(f"reviews of {pull.url}", lambda: review_decision(self._reviews(pull)))
        checks = self._detail(f"checks of {pull.url}", lambda: checks_outcome(self._checks(pull)))
        return PullStatus(pull.url, pull.state, review, checks, age)

    def _detail(self, what: str, read: Callable[[], str | None]) -> str | None:
        """Reads a PR's reviews or checks. A token may not be allowed to, so a failure is only a warning."""
        try:
            with _expecting_a_forge():
                return read()
        except ExternalFailure as error:
            self._events.warn(f"can't read the {what}: {error.message}")
            return None

    def _create_fork(self, wanted: str, upstream: Any) -> Any:
        owner, _, name = wanted.partition("/")
        fields = {} if name == upstream["name"] else {"name": name}
        if self.location.fork and not _same(owner, self.whoami()):
            fields["organization"] = owner
        try:
            made = self._client.write("POST", f"{self._repo}/forks", fields)
        except (Refused, Unavailable) as error:
            if isinstance(error, Refused) and error.status not in _MAY_EXIST:
                raise
            found = self._client.find(f"/repos/{wanted}")
            made = found if found and _is_own_fork(found, upstream, owner) else self._renamed_fork(owner)
            if made is None:
                hint = f"{error.hint} `forge.fork` in upstream-map.yaml can name another fork."
                raise ExternalFailure(f"can't fork to {wanted}: {error.message}", hint) from None
        self._events.note(f"using the fork {made['full_name']}")
        return made

    def _wait_until_filled(self, repo: str) -> None:
        """A new fork is missing at first, and then has no branches for a while."""
        if self._is_filled(repo):
            return
        waited, pause = 0.0, 0.5
        with self._events.task(f"Waiting for the fork {repo}"):
            while waited < self._timeouts.fork:
                self._timeouts.sleep(pause)
                if self._is_filled(repo):
                    return
                waited, pause = waited + pause, min(pause * 2, 5)
        hint = "Run the command again in a few minutes."
        raise ExternalFailure(f"the fork {repo} is not ready after {waited:.0f} s", hint)

    def _is_filled(self, repo: str) -> bool:
        return bool(
            self._client.find(f"/repos/{repo}") and self._client.find(f"/repos/{repo}/branches") != []
        )

    def _as_fork(self, data: Any) -> Fork:
        url, api = data["clone_url"], origin_of(self.location.api)
        # Only a forge on this machine may name a path on it.
        is_local = api and api.is_loopback and url.startswith(("file://", "/"))
        if not (origin_of(url) or is_local):
            url = f"{self.location.web}/{data['full_name']}.git"
        return Fork(data["full_name"], url)

    def _as_pull(self, data: Any) -> Pull:
        head, base = data["head"], data["base"]
        merged = bool(data.get("merged") or data.get("merged_at"))
        title, draft = self._title_and_draft(data)
        if data["state"] == "open":
            state = PullState.DRAFT if draft else PullState.OPEN
        else:
            state = PullState.MERGED if merged else PullState.CLOSED
        # Until the merge, GitHub's merge_commit_sha is a trial merge.
        merge_commit = data.get("merge_commit_sha") if merged else None
        return Pull(
            number=int(data["number"]),
            url=data["html_url"],
            title=title,
            body=data.get("body") or "",
            state=state,
            merge_commit=_commit_id(merge_commit) if merge_commit else None,
            head_sha=_commit_id(head["sha"]),
            head_branch=self._head_branch(head),
            head_repo=(head.get("repo") or {}).get("full_name"),
            base_branch=base["ref"],
            labels=tuple(label["name"] for label in data.get("labels") or ()),
            created=datetime.fromisoformat(data["created_at"]).astimezone(UTC),
        )

    @abstractmethod
    def _renamed_fork(self, owner: str) -> Any:
        """The owner's fork under another name, after a refusal to make one, or None."""

    @abstractmethod
    def _list_pulls(self, state: str, head_repo: str, branch: str) -> Iterable[Any]:
        """PRs in this state, newest first, among them those from the branch."""

    @abstractmethod
    def _creation_fields(self, fork: Fork, title: str, draft: bool) -> dict[str, object]: ...

    @abstractmethod
    def _set_draft(self, pull: Pull, draft: bool) -> None: ...

    @abstractmethod
    def _title_for(self, title: str, draft: bool) -> str: ...

    @abstractmethod
    def _title_and_draft(self, data: Any) -> tuple[str, bool]: ...

    @abstractmethod
    def _head_branch(self, head: Any) -> str: ...

    @abstractmethod
    def _reviews(self, pull: Pull) -> Iterable[tuple[str, str | None]]: ...

    @abstractmethod
    def _checks(self, pull: Pull) -> Iterable[str]: ...


def _same(name: str, other: str) -> bool:
    return name.lower() == other.lower()


def _is_fork(repo: Any, upstream: Any) -> bool:
    """Whether the two share an ancestor, which a PR between them needs."""
    return bool(_lineage(repo) & _lineage(upstream))


def _owner(name: str) -> str:
    return name.partition("/")[0]


def _is_own_fork(repo: Any, upstream: Any, owner: str) -> bool:
    return _same(_owner(repo["full_name"]), owner) and _is_fork(repo, upstream)


def _hides_its_origin(repo: Any) -> bool:
    """Whether the reply leaves open if the repository is a fork."""
    return repo.get("fork") is not False and len(_lineage(repo)) == 1


def _lineage(repo: Any) -> set[str]:
    return {each["full_name"].lower() for each in (repo, repo.get("parent"), repo.get("source")) if each}


def _commit_id(text: str) -> str:
    """Ids from a reply end up in git's arguments. Gitea sends an empty one for a lost commit."""
    if not re.fullmatch(r"[0-9a-f]*", text):
        raise ValueError("not a commit id")
    return text

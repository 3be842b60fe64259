"""Gitea, and Forgejo, which has the same API."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Any

import requests

from patchq.forge.base import Forge
from patchq.forge.values import APPROVED, CHANGES_REQUESTED, FAILING, PASSING, PENDING, Fork, Pull

_PAGE_SIZE = 50  # the most that a default server allows
_CLOSED_PULLS_SEARCHED = 500
_DRAFT_PREFIX = re.compile(r"\A(WIP:|\[WIP\])\s*", re.IGNORECASE)
_DECISIONS = {"APPROVED": APPROVED, "REQUEST_CHANGES": CHANGES_REQUESTED}
_OUTCOMES = {"pending": PENDING, "success": PASSING, "skipped": PASSING}


def new_session() -> requests.Session:
    session = requests.Session()
    session.headers.update({"Accept": "application/json", "Content-Type": "application/json"})
    return session


class Gitea(Forge):
    def _renamed_fork(self, owner: str) -> Any:
        forks = self._client.each(f"{self._repo}/forks", limit=_PAGE_SIZE)
        return next((fork for fork in forks if fork["owner"]["login"].lower() == owner.lower()), None)

    def _list_pulls(self, state: str, head_repo: str, branch: str) -> Iterator[Any]:
        # Gitea can't filter by head, and a project's closed PRs are too many to read.
        pulls = self._client.each(f"{self._repo}/pulls", state=state, limit=_PAGE_SIZE)
        return pulls if state == "open" else islice(pulls, _CLOSED_PULLS_SEARCHED)

    def _creation_fields(self, fork: Fork, title: str, draft: bool) -> dict[str, object]:
        return {"title": self._title_for(title, draft)}

    def _set_draft(self, pull: Pull, draft: bool) -> None:
        fields = {"title": self._title_for(pull.title, draft)}
        self._client.write("PATCH", f"{self._repo}/pulls/{pull.number}", fields)

    def _title_for(self, title: str, draft: bool) -> str:
        return f"WIP: {title}" if draft and not _DRAFT_PREFIX.match(title) else title

    def _title_and_draft(self, data: Any) -> tuple[str, bool]:
        title = _DRAFT_PREFIX.sub("", data["title"])
        return title, bool(data.get("draft", title != data["title"]))

    def _head_branch(self, head: Any) -> str:
        # `ref` turns into refs/pull/N/head once the branch is deleted.
        return str(head["label"])

    def _reviews(self, pull: Pull) -> Iterator[tuple[str, str | None]]:
        path = f"{self._repo}/pulls/{pull.number}/reviews"
        for review in self._client.each(path, limit=_PAGE_SIZE, page=1):
            if review["state"] in _DECISIONS and review["user"]:
                yield review["user"]["login"], None if review["dismissed"] else _DECISIONS[review["state"]]

    def _checks(self, pull: Pull) -> Iterator[str]:
        path = f"{self._repo}/commits/{pull.head_sha}/status"
        for status in self._client.each(path, "statuses", limit=_PAGE_SIZE, page=1):
            yield _OUTCOMES.get(status["status"], FAILING)

"""GitHub and GitHub Enterprise. github3.py's models raise on optional keys, so this reads raw JSON."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any

import requests
from github3.session import GitHubSession

from patchq.forge.base import Forge
from patchq.forge.client import CLASSIC_TOKEN, PAGE_SIZE
from patchq.forge.values import APPROVED, CHANGES_REQUESTED, FAILING, PASSING, PENDING, Fork, Pull, Refused
from patchq.model.errors import BadInput, ExternalFailure

API_VERSION = "2022-11-28"

_DECISIONS = {"APPROVED": APPROVED, "CHANGES_REQUESTED": CHANGES_REQUESTED, "DISMISSED": None}
_CONCLUSIONS = {
    None: PENDING,
    "pending": PENDING,
    "action_required": PENDING,  # as when a newcomer's workflows wait for a maintainer
    "stale": PENDING,
    "success": PASSING,
    "neutral": PASSING,
    "skipped": PASSING,
}


def new_session() -> requests.Session:
    session: requests.Session = GitHubSession()
    session.headers.update({"Accept": "application/vnd.github+json", "X-GitHub-Api-Version": API_VERSION})
    return session


class GitHub(Forge):
    def check_token(self, paths: Iterable[str]) -> None:
        token, upstream = self._client.require_token(), self._upstream
        owners = {name.partition("/")[0].lower() for name in (self._fork_name, upstream["full_name"])}
        if token.is_fine_grained and len(owners) > 1:
            raise BadInput(
                f"the token from {token.source} is fine-grained, so it serves one owner, and can't both "
                f"push to {self._fork_name} and open a PR on {upstream['full_name']}",
                CLASSIC_TOKEN,
            )
        scopes = self._client.scopes
        if scopes is None or token.is_fine_grained:
            return
        needed = set() if "repo" in scopes else {"repo" if upstream.get("private") else "public_repo"}
        needed |= {"workflow" for path in paths if path.startswith(".github/workflows/")}
        if lacking := ",".join(sorted(needed - scopes)):
            raise BadInput(
                f"the token from {token.source} lacks the scope {lacking}, which this PR needs",
                f"Add it to the token, or run `gh auth refresh -s {lacking}`.",
            )

    def _renamed_fork(self, owner: str) -> Any:
        # Asking for a fork already answers with the existing one, whatever its name.
        return None

    def _list_pulls(self, state: str, head_repo: str, branch: str) -> Iterator[Any]:
        head = f"{head_repo.partition('/')[0]}:{branch}"
        return self._client.each(f"{self._repo}/pulls", state=state, head=head, per_page=PAGE_SIZE)

    def _creation_fields(self, fork: Fork, title: str, draft: bool) -> dict[str, object]:
        fields: dict[str, object] = {"title": title, "draft": draft}
        # OWNER:BRANCH is ambiguous when one organisation has both repositories.
        upstream = self.location.repo.lower()
        if fork.repo.lower() != upstream and upstream.startswith(f"{fork.owner.lower()}/"):
            fields["head_repo"] = fork.repo
        return fields

    def _set_draft(self, pull: Pull, draft: bool) -> None:
        """Uses GraphQL, because the REST API can't do this. On GitHub Enterprise it is at /api/graphql."""
        change = "convertPullRequestToDraft" if draft else "markPullRequestReadyForReview"
        query = f"mutation($id: ID!) {{ {change}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}"
        variables = {"id": self._client.get(f"{self._repo}/pulls/{pull.number}")["node_id"]}
        path = "/../graphql" if self.location.api.endswith("/v3") else "/graphql"
        if errors := self._client.write("POST", path, {"query": query, "variables": variables}).get("errors"):
            raise ExternalFailure(str(errors[0]["message"]), "Change it on the pull request's page.")

    def _title_for(self, title: str, draft: bool) -> str:
        return title

    def _title_and_draft(self, data: Any) -> tuple[str, bool]:
        return data["title"], bool(data.get("draft"))

    def _head_branch(self, head: Any) -> str:
        return str(head["ref"])

    def _reviews(self, pull: Pull) -> Iterator[tuple[str, str | None]]:
        for review in self._client.each(f"{self._repo}/pulls/{pull.number}/reviews", per_page=PAGE_SIZE):
            if review["state"] in _DECISIONS and review["user"]:
                yield review["user"]["login"], _DECISIONS[review["state"]]

    def _checks(self, pull: Pull) -> Iterator[str]:
        commit = f"{self._repo}/commits/{pull.head_sha}"
        runs = list(self._client.each(f"{commit}/check-runs", "check_runs", per_page=PAGE_SIZE))
        for run in self._current(runs, pull.head_sha):
            yield _CONCLUSIONS.get(run["conclusion"], FAILING)
        # Not the combined state, which is "pending" for a commit with no statuses at all.
        for status in self._client.each(f"{commit}/status", "statuses", per_page=PAGE_SIZE):
            yield _CONCLUSIONS.get(status["state"], FAILING)

    def _current(self, runs: list[Any], commit: str) -> Iterable[Any]:
        """Keeps only the latest run of each job.

        When a workflow runs again, its old runs are still listed.
        """
        workflows = {}
        if len({run["name"] for run in runs}) < len(runs):  # two workflows may each have a job of one name
            with suppress(Refused):
                listed = self._client.each(f"{self._repo}/actions/runs", "workflow_runs", head_sha=commit)
                workflows = {one["check_suite_id"]: (one["workflow_id"], one["event"]) for one in listed}

        def job(run: Any) -> tuple[object, ...]:
            suite, app = run.get("check_suite") or {}, run.get("app") or {}
            return run["name"], app.get("id"), workflows.get(suite.get("id"))

        return {job(run): run for run in sorted(runs, key=lambda run: run.get("id", 0))}.values()

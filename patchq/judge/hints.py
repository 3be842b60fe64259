"""What a patch and a commit say of their origin. A hint finds a candidate, and proves nothing."""

import re
from typing import NamedTuple

from patchq.model.objects import Commit
from patchq.model.regex import regex
from patchq.series.stack import Patch

_COMMIT = regex(
    r"(?:cherry[- ]picked from(?: commit)?|\(commit|/commit/)\s*([0-9a-f]{7,40})\b", re.IGNORECASE
)
_IN_SUBJECT = regex(r"\(#(\d+)\)|[\w.-]+/[\w.-]+#(\d+)|Merge pull request #(\d+)")
_RESOLVED = regex(r"^Pull[- ]Request(?: resolved)?: *\S+/pulls?/(\d+)", re.IGNORECASE | re.MULTILINE)
_ISSUE = regex(r"(?:/issues/|\b(?:fix(?:es)?|closes?|resolves?|issue):? *#)(\d+)", re.IGNORECASE)


def _pull_numbers(subject: str, body: str) -> set[str]:
    return {number for groups in _IN_SUBJECT.findall(subject) for number in groups if number} | {
        *_RESOLVED.findall(body)
    }


class Hints(NamedTuple):
    commits: frozenset[str]
    pulls: frozenset[str]
    issues: frozenset[str]
    subject: str | None

    @classmethod
    def of(cls, patch: Patch) -> "Hints":
        message, plan, source = patch.text.message, patch.entry.upstream, patch.entry.source
        commits = {
            *_COMMIT.findall(message.text),
            plan.commit,
            source.commit if source and not source.path else None,
        }
        pulls = _pull_numbers(message.subject, message.body) | {*re.findall(r"/pulls?/(\d+)", plan.pr or "")}
        return cls(
            frozenset(commit.lower() for commit in commits if commit),
            frozenset(pulls),
            frozenset(_ISSUE.findall(message.text)),
            message.subject,
        )

    @classmethod
    def of_commit(cls, commit: str) -> "Hints":
        return cls(frozenset([commit]), frozenset(), frozenset(), None)

    def is_origin(self, commit: Commit) -> bool:
        """Says whether the patch presents itself as a backport of this commit."""
        return commit.id.startswith(tuple(self.commits)) or commit.subject == self.subject

    def point_at(self, commit: Commit) -> str | None:
        """Says how the hints lead to a commit, if they do."""
        if self.commits:
            for named in (commit.id, *_COMMIT.findall(commit.message)):
                if any(named.startswith(ours) or ours.startswith(named) for ours in self.commits):
                    return f"the patch names commit {named[:12]}"
        if shared := self.pulls and self.pulls & _pull_numbers(commit.subject, commit.body):
            return f"both name PR #{min(shared)}"
        if shared := self.issues and self.issues.intersection(_ISSUE.findall(commit.message)):
            return f"both cite issue #{min(shared)}"
        return "both have the same subject" if commit.subject == self.subject else None

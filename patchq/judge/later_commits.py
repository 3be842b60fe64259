"""Finds the upstream commits that say that they revert or fix a backported one."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from patchq.git.commit_search import mentioning
from patchq.git.history import is_ancestor
from patchq.git.store import Store
from patchq.model.objects import Commit
from patchq.model.regex import regex
from patchq.model.series import PatchEntry
from patchq.model.verdicts import LaterCommit, Sequel

_SHORTEST_ID = 7
_OWN_NUMBER = regex(r"\(#(\d+)\)$|^Merge pull request #(\d+)")
_BLAMES = regex(r"fix|follow[- ]?up|regress|broke|break|bug|caused|introduced|correct|repair", re.I)


@dataclass(frozen=True)
class _Backport:
    commit: Commit
    number: str | None  # of its pull request

    @property
    def pattern(self) -> str:
        """Finds every mention and a few more, for `is_named_in` to sort out."""
        return self.commit.id[:_SHORTEST_ID] + (
            f"|(#|/pulls?/){self.number}([^0-9]|$)" if self.number else ""
        )

    def is_named_in(self, text: str) -> bool:
        if any(map(self.commit.id.startswith, re.findall(rf"\b[0-9a-f]{{{_SHORTEST_ID},40}}\b", text))):
            return True
        return bool(self.number and re.search(rf"(#|/pulls?/){self.number}\b", text))


def _number(commit: Commit) -> str | None:
    found = _OWN_NUMBER.search(commit.subject) or re.search(r"(?im)^Pull[- ]Request.*/(\d+)$", commit.body)
    return next(filter(None, found.groups())) if found else None


def later_commits(
    store: Store, entries: Iterable[PatchEntry], tip: str, base: str | None, known: Iterable[str]
) -> dict[str, tuple[LaterCommit, ...]]:
    """Gives them by patch name, oldest first, but for those in the base or among the `known` commits."""
    backports = dict(_backports(store, entries))
    if not backports:
        return {}
    pattern, had = "|".join(one.pattern for one in backports.values()), tuple(known)
    mentions = [
        store.commit(one) for one in mentioning(store, tip, pattern, since=base) if not one.startswith(had)
    ]
    return {name: tuple(_sequels(store, one, mentions[::-1])) for name, one in backports.items()}


def _backports(store: Store, entries: Iterable[PatchEntry]) -> Iterator[tuple[str, _Backport]]:
    for entry in entries:
        if (named := entry.upstream.commit) and (full := _full_id(store, named)):
            commit, linked = store.commit(full), re.search(r"/pulls?/(\d+)", entry.upstream.pr or "")
            yield entry.name, _Backport(commit, linked[1] if linked else _number(commit))


def _full_id(store: Store, name: str) -> str:
    return store.try_git(["rev-parse", "-q", "--verify", f"{name}^{{commit}}"]).stdout.decode().strip()


def _sequels(store: Store, backport: _Backport, mentions: Iterable[Commit]) -> Iterator[LaterCommit]:
    for commit in mentions:
        kind = _kind(backport, commit)
        if kind and not is_ancestor(store, commit.id, backport.commit.id):
            yield LaterCommit(commit.id, commit.subject, kind)


def _kind(backport: _Backport, commit: Commit) -> Sequel | None:
    is_its_landing = backport.number and _number(commit) == backport.number
    if is_its_landing or not backport.is_named_in(commit.message):
        return None
    if re.match(r'(?i)re-?land|reapply|revert "revert', commit.subject):
        return Sequel.RELANDS
    reverting = re.findall(r"(?im)^\W*(?:this )?(?:reverts?|back(?:s|ed)? out)\b.*", commit.message)
    if any(map(backport.is_named_in, reverting)):
        return Sequel.REVERTS
    # A quoted subject such as "Fix the loader" claims nothing of the commit that quotes it.
    claims = commit.message.replace(backport.commit.subject, "")
    is_cherry_pick = "(cherry picked from commit " + backport.commit.id in commit.message
    return Sequel.FIXES if _BLAMES.search(claims) and not is_cherry_pick else None

"""The commits of a pull request, and the title and body that follow from them."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace

from patchq.git.content import diff_trees
from patchq.git.pushing import Seal, commit_time, is_sealed, seal
from patchq.git.store import Store
from patchq.judge.outcome import Outcome
from patchq.model.errors import BadInput
from patchq.model.mail import Message
from patchq.model.objects import Commit
from patchq.model.submission import Plan, PlannedCommit
from patchq.model.verdicts import Verdict
from patchq.patch.diff import strip_noise
from patchq.patch.signature import moment, person
from patchq.upstream.sources import message_of

Identity = tuple[str, str]

_TRAILER = re.compile(r"[\w-]+: \S.*|\(cherry picked from commit \w+\)")
_SET_IDENTITY = "Set user.name and user.email with `git config`."


def plan_commit(
    store: Store, outcome: Outcome, named: Collection[str], user: Identity | None, *, signoff: bool
) -> PlannedCommit:
    applied = outcome.carried
    assert applied
    message = applied.patch.text.message
    if not message.author_email:
        if user is None:
            raise BadInput(f"{applied.name} names no author, and git doesn't know who you are", _SET_IDENTITY)
        message = replace(message, author_name=message.author_name or user[0], author_email=user[1])
    if signoff:
        if user is None:
            raise BadInput("--signoff needs your git identity, and there is none", _SET_IDENTITY)
        message = _signed_off(message, user)
    diff = strip_noise(diff_trees(store, applied.before, applied.after, binary=False)).decode(
        "utf8", "replace"
    )
    paths = tuple(file.path for file in applied.change)
    found = outcome.judgement
    remark = found.reason if found.verdict is Verdict.PARTIAL or found.reverted_by else ""
    return PlannedCommit(
        found.name,
        message.subject,
        found.verdict,
        remark,
        message,
        applied.after,
        paths,
        diff,
        applied.name not in named,
    )


def _signed_off(message: Message, user: Identity) -> Message:
    line = f"Signed-off-by: {user[0]} <{user[1]}>"
    last_paragraph = message.body.rpartition("\n\n")[2].split("\n")
    if line in last_paragraph:
        return message
    if not message.body:
        return replace(message, body=line)
    gap = "\n" if _TRAILER.fullmatch(last_paragraph[-1]) else "\n\n"
    return replace(message, body=message.body + gap + line)


def write_commits(store: Store, plan: Plan, user: Identity | None, login: str) -> str:
    """Writes the commits and returns the last.

    It never reads the clock, so a plan always gives the same ids.
    """
    head, now = plan.tip, commit_time(store, plan.tip)
    for commit in plan.patches:
        message = commit.message
        author = (message.author_name or message.author_email, message.author_email)
        seconds, zone = moment(message.date) or (now, "+0000")
        now = max(now, seconds)
        people = f"{person(*author)} {seconds} {zone}", f"{person(*user or author)} {now} +0000"
        origin = Seal(commit.name, login, user[1] if user else "")
        head = seal(
            store, store.write_commit(commit.tree, [head], message.text, *people), plan.branch, origin
        )
    return head


def pushed_commits(store: Store, head: str | None, branch: str) -> list[Commit]:
    """Reads back what patchq last pushed to a branch, oldest first."""
    commits: list[Commit] = []
    while head and is_sealed(store, head, branch):
        commit = store.commit(head)
        commits.insert(0, commit)
        head = next(iter(commit.parents), None)
    return commits


def pushed_messages(store: Store, head: str | None, branch: str) -> list[Message]:
    return [message_of(commit) for commit in pushed_commits(store, head, branch)]


def title_and_body(messages: Sequence[Message]) -> tuple[str, str]:
    """Makes a PR's text. It has every message in full, as some projects turn it into the commit message."""
    if len(messages) == 1:
        return messages[0].subject, messages[0].body or messages[0].subject
    return messages[-1].subject, "\n".join(message.text for message in messages).strip()

"""The content of a pull request: its commits, title and body, and whether an existing PR may be updated."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from patchq.forge.locate import ForgeLocation, locate, locate_project, parse_pull_url, same_pull
from patchq.forge.values import Pull, Refused
from patchq.git.content import diff_trees
from patchq.git.pushing import Seal, commit_time, is_sealed, seal
from patchq.git.store import Store
from patchq.judge.outcome import Outcome
from patchq.model.commands import Command
from patchq.model.errors import ActionNeeded, BadInput
from patchq.model.mail import Message
from patchq.model.objects import Commit
from patchq.model.project import ForgeConfig, Project
from patchq.model.series import PatchEntry, Series
from patchq.model.settings import ForgeSettings
from patchq.model.submission import Plan, PlannedCommit, Request
from patchq.model.verdicts import Verdict
from patchq.patch.diff import strip_noise
from patchq.patch.signature import moment, person
from patchq.upstream.sources import message_of

if TYPE_CHECKING:
    from patchq.forge.base import Forge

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


_OPEN_ANOTHER = "Pass --new to open another PR, which takes its place in series.yaml."


def forge_of(forges: ForgeSettings, project: Project, url: str, *, submodule: bool) -> ForgeLocation | None:
    own = locate_project(forges, project)
    if not submodule:
        return own
    # `forge.repo` and `forge.fork` are the parent's, but a submodule may share its server.
    beside = locate(forges, url, ForgeConfig(kind=own.kind)) if own else None
    if own and beside and beside.web == own.web:
        return replace(own, repo=beside.repo, fork=None)
    return locate(forges, url, ForgeConfig())


def url_on_record(named: Sequence[PatchEntry]) -> str | None:
    linked = {entry.name: entry.upstream.pr for entry in named if entry.upstream.pr}
    first = next(iter(linked.values()), None)
    if first and not all(same_pull(first, url) for url in linked.values()):
        raise ActionNeeded(
            "the patches have different PRs: "
            + ", ".join(f"{name} has {url}" for name, url in linked.items()),
            "Send them separately, or pass --new to open one PR for all of them.",
        )
    return first


def pull_on_record(forge: "Forge", url: str, user: str) -> Pull:
    """Reads the PR that series.yaml names, and refuses one that a push can't update."""
    location, address, pull = forge.location, parse_pull_url(url), None
    try:
        pull = forge.read_pull(address.number) if address else None
    except Refused as error:
        if error.status != 404:
            raise
    # The record has a repository's old name or its new one, after a rename.
    if pull is None or not any(same_pull(url, known) for known in (pull.url, location.pull_url(pull.number))):
        raise ActionNeeded(f"the PR on record, {url}, isn't one of {location.repo}", _OPEN_ANOTHER)
    if not pull.is_open:
        raise ActionNeeded(
            f"{url} is {pull.state}, though upstream's branch lacks some or all of the change", _OPEN_ANOTHER
        )
    source = (pull.head_repo or "").lower()
    if not (source == location.fork.lower() if location.fork else source.startswith(f"{user.lower()}/")):
        raise ActionNeeded(
            f"{url} comes from {pull.head_repo or 'a deleted fork'}, not from your fork",
            f"If you may push there, name it as `forge.fork` in upstream-map.yaml. {_OPEN_ANOTHER}",
        )
    return pull


def refuse_mismatch(pull: Pull, plan: Plan, series: Series, landed: Collection[str]) -> None:
    """Keeps a push from turning a PR into a different one."""
    if (pull.head_branch, pull.base_branch) != (plan.branch, plan.base):
        raise ActionNeeded(
            f"{pull.url} goes from {pull.head_branch} to {pull.base_branch}, "
            f"not from {plan.branch} to {plan.base}",
            "Give its own --branch and --base to update it, or --new --branch NAME to open another.",
        )
    accounted = {*landed, *(commit.name for commit in plan.patches)}
    linked = (entry.name for entry in series.patches if same_pull(entry.upstream.pr or "", pull.url))
    if others := [name for name in linked if name not in accounted]:
        raise ActionNeeded(
            f"{pull.url} also carries {' '.join(others)}, which this push would take out of it",
            "Name that too, unlink it with `$COMMAND`, or open another PR with --new --branch NAME.",
            Command("set", series.project, *others, "--pr", ""),
        )


def updated_text(pull: Pull, plan: Plan, request: Request, pushed: Sequence[Message]) -> tuple[str, str]:
    """Returns the PR's new title and body.

    Each is replaced only if no person has edited it since the last push.
    """
    was_title, was_body = title_and_body(pushed) if pushed else (None, None)

    def pick(current: str, automatic: str | None, planned: str, given: str | None) -> str:
        replaceable = given is not None or request.reset_text or _plain(current) == _plain(automatic)
        return planned if replaceable and _plain(current) != _plain(planned) else current

    return (
        pick(pull.title, was_title, plan.title, request.title),
        pick(pull.body, was_body, plan.body, request.body),
    )


def _plain(text: str | None) -> str | None:
    return text and text.replace("\r\n", "\n").strip()

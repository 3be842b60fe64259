"""Sending patches upstream: what was asked for, what would be published, and what came of it."""

from dataclasses import dataclass

from patchq.model.mail import Message
from patchq.model.verdicts import Verdict


@dataclass(frozen=True)
class Request:
    project: str
    patches: tuple[str, ...]
    version: str | None = None
    base: str | None = None
    branch: str | None = None  # a template
    title: str | None = None
    body: str | None = None
    keep: tuple[str, ...] = ()  # patches to send although an upstream commit resembles them
    overwrite: str | None = None  # the head of a branch that may be replaced, whoever pushed it
    draft: bool = False
    signoff: bool = False
    with_deps: bool = False
    new: bool = False  # disregard the PR on record
    reset_text: bool = False
    yes: bool = False
    dry_run: bool = False


@dataclass(frozen=True)
class PlannedCommit:
    name: str
    subject: str
    verdict: Verdict | None
    remark: str  # why a patch is sent in part, or again
    message: Message
    tree: str
    files: tuple[str, ...]
    diff: str
    dependency: bool


@dataclass(frozen=True)
class Plan:
    project: str
    version: str
    repository: str  # its page on the forge, or else its git URL
    base: str | None  # None: its default branch, whose name the forge hasn't been asked for
    tip: str
    patches: tuple[PlannedCommit, ...]
    branch: str
    fork: str | None  # None: the user's own
    title: str
    body: str
    draft: bool
    updates: str | None  # the PR on record
    provisional: bool  # a staged patch is among them, and its generators haven't run


@dataclass(frozen=True)
class Submission(Plan):
    """A plan, and what came of it."""

    url: str | None = None  # None: a dry run
    created: bool = False
    pushed: bool = False
    head: str | None = None

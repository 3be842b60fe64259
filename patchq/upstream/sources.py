"""Reads patches that live in git: `source:` entries and commits."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta, timezone

from patchq.git.content import diff_trees
from patchq.git.trees import changes, file_at
from patchq.model.commands import Command
from patchq.model.errors import BadInput
from patchq.model.mail import Message, PatchText
from patchq.model.objects import EMPTY_TREE, Commit, PathChange
from patchq.model.series import PatchSource
from patchq.patch.reader import read_patches
from patchq.upstream.base import Upstream
from patchq.upstream.session import Session


def message_of(commit: Commit) -> Message:
    from email.utils import format_datetime

    date = ""
    if stamp := re.fullmatch(r"(\d{1,11}) ([+-])([01]\d)(\d\d)", commit.author_time):
        offset = timedelta(hours=int(stamp[3]), minutes=int(stamp[4])) * (-1 if stamp[2] == "-" else 1)
        date = format_datetime(datetime.fromtimestamp(int(stamp[1]), timezone(offset)))
    subject = commit.subject or f"Commit {commit.id[:12]}"
    return Message(subject, commit.body.replace("\r\n", "\n"), commit.author_name, commit.author_email, date)


def landing_message(commit: Commit) -> Message:
    """Returns a commit's message.

    For a forge's merge commit, the subject becomes the pull request's title.
    """
    message = message_of(commit)
    if not (message.subject.startswith("Merge pull request #") and message.body):
        return message
    title, _, rest = message.body.partition("\n")
    return replace(message, subject=title, body=f"{rest.strip()}\n\n{message.subject}".strip())


def blobs_of(changed: Iterable[PathChange]) -> list[str]:
    return [side.id for change in changed for side in (change.old, change.new) if side and side.is_blob]


def parent_tree(upstream: Upstream, commit: Commit) -> str:
    if commit.id in upstream.store.shallow:
        raise BadInput(
            f"the parent of {commit.id[:12]} is missing from the shallow clone of {upstream.url}",
            "Deepen it with `git fetch --deepen 1`.",
        )
    return upstream.store.commit(commit.parents[0]).tree if commit.parents else EMPTY_TREE


def read_sources(session: Session, sources: Iterable[PatchSource]) -> Mapping[PatchSource, PatchText]:
    """Reads the patches of `source:` entries, with one fetch of blobs for each repository."""
    sources = set(sources).difference(session.source_texts)
    for url in {source.url for source in sources}:
        upstream = session.open(url)
        own = [source for source in sources if source.url == url]
        for commit in {source.commit for source in own}:
            upstream.need_commit(commit)
        upstream.need_blobs([blob for source in own for blob in _blobs(upstream, source)])
    session.source_texts |= {source: _read(session.open(source.url), source) for source in sources}
    return session.source_texts


def _blobs(upstream: Upstream, source: PatchSource) -> list[str]:
    commit = upstream.store.commit(source.commit)
    if source.path is None:
        return blobs_of(changes(upstream.store, parent_tree(upstream, commit), commit.tree))
    found = file_at(upstream.store, commit.tree, source.path)
    if found is None or not found.is_regular:
        raise BadInput(
            f"{source.url} has no file {source.path} at {source.commit[:12]}",
            "Correct `source` in series.yaml.",
        )
    return [found.id]


def _read(upstream: Upstream, source: PatchSource) -> PatchText:
    store = upstream.store
    if source.path is None:
        commit = store.commit(source.commit)
        return PatchText(message_of(commit), diff_trees(store, parent_tree(upstream, commit), commit.tree))
    return only_patch(store.read(_blobs(upstream, source)[0]), source.path)


def only_patch(raw: bytes, origin: str) -> PatchText:
    found = read_patches(raw, origin)
    if len(found) != 1:
        raise BadInput(
            f"{origin} holds {len(found)} patches, not one",
            "`$COMMAND` splits such a file.",
            Command("import"),
        )
    return found[0]

"""Finds which patch each commit of an edited checkout is."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from patchq.commands.work_tree.save_reading import CommitEdit, Effect
from patchq.model.mail import Message
from patchq.upstream.sources import message_of

# Git's note or the subject is enough alone. The author's time needs a file in common, and content
# alone needs two thirds of the lines.
_ENOUGH = 3.0


def identify(saved: Mapping[str, CommitEdit], current: Sequence[CommitEdit]) -> dict[str, str]:
    """Maps commits to the names of the patches that they were made from, the surest pairs first."""
    present = {edit.commit.id for edit in current}
    names: dict[str, str] = {old.commit.id: name for name, old in saved.items() if old.commit.id in present}
    stamps = Counter(map(_stamp, saved.values()))
    pairs = [
        (_likeness(name, old, edit, stamps[_stamp(old)] == 1), name, edit.commit.id)
        for name, old in saved.items()
        if old.commit.id not in present
        for edit in current
        if edit.commit.id not in names
    ]
    for score, name, commit in sorted(pairs, key=lambda pair: -pair[0]):
        if score >= _ENOUGH and commit not in names and name not in names.values():
            names[commit] = name
    return names


def _stamp(edit: CommitEdit) -> tuple[str, str]:
    return edit.commit.author_email, edit.commit.author_time


def _likeness(name: str, old: CommitEdit, new: CommitEdit, stamp_is_unique: bool) -> float:
    score = 5.0 if old.commit.subject == new.commit.subject else 0.0
    if name in new.noted:
        score += 3 if new.noted[0] == name else 0.5  # a squash lists the patch that it went into first
    if _stamp(old) == _stamp(new):
        score += 2 if stamp_is_unique else 0.25
    if {key[0] for key in old.effect} & {key[0] for key in new.effect}:
        score += 1 + 3 * max(share(old.effect, new.effect), share(new.effect, old.effect))
    return score + (old.effect == new.effect)


def share(part: Effect, whole: Effect) -> float:
    """Says how much of one change is in another."""
    return (part & whole).total() / (part.total() or 1)


def edited_message(stored: Message, old: CommitEdit, new: CommitEdit) -> Message:
    """Takes only what a person changed. Git tidies spaces and names by itself when it rewrites a commit."""
    was, now = message_of(old.commit), message_of(new.commit)
    if _lines(was.text) != _lines(now.text):
        stored = replace(stored, subject=now.subject, body=now.body)
    if (was.author_name.strip(" .,:;\"'\\"), was.author_email) != (
        now.author_name.strip(" .,:;\"'\\"),
        now.author_email,
    ):
        stored = replace(stored, author_name=now.author_name, author_email=now.author_email)
    return stored if was.date == now.date else replace(stored, date=now.date)


def _lines(text: str) -> list[str]:
    return [line.rstrip() for line in text.splitlines() if line.strip()]

"""Compares what surrounds a patch's code: its keys and its message."""

import shlex
from collections.abc import Iterator
from difflib import unified_diff

from patchq.model.review import Excerpt
from patchq.model.series import PatchEntry
from patchq.series.stack import Patch


def key_changes(old: PatchEntry, new: PatchEntry) -> Iterator[str]:
    def keys(entry: PatchEntry) -> dict[str, str | None]:
        return {
            "arch": ", ".join(sorted(entry.arch)),
            "os": ", ".join(sorted(entry.os)),
            "stage": entry.stage,
            "submodule": entry.submodule,
            "upstream.pr": entry.upstream.pr,
            "upstream.commit": entry.upstream.commit,
            "upstream.local_only": entry.upstream.local_only,
            "release_only": entry.release_only,
            "test": shlex.join(entry.test),
            "origin": entry.origin,
            "not_upstream": ", ".join(sorted(entry.not_upstream)),
        }

    before, after = keys(old), keys(new)
    if old.source and new.source:  # a reference that a rebase turned into a file is no news
        for found, source in ((before, old.source), (after, new.source)):
            found["source"] = " ".join(filter(None, (source.url, source.commit, source.path)))
    for key, value in after.items():
        if value != before[key]:
            yield f"Key {key}: {value or 'unset'}" + (f" (was {before[key]})" if before[key] else "")


def message_excerpts(old: Patch | None, new: Patch) -> list[Excerpt]:
    def lines(patch: Patch | None) -> list[str]:
        if not (patch and patch.text.diff):
            return []
        message = patch.text.message
        author = [f"From: {message.author_name} <{message.author_email}>"] * bool(message.author_email)
        return [*author, *message.text.rstrip("\n").split("\n")]

    diff = "\n".join(unified_diff(lines(old), lines(new), "a/message", "b/message", lineterm=""))
    return [Excerpt("The message", f"{diff}\n")] if diff else []

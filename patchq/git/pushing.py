"""Publishes commits from the throwaway store, so that no cache or clone is written."""

import hashlib
import json
import re
import subprocess
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

from patchq.git.process import last_words, try_git, user_environment
from patchq.git.store import Store
from patchq.git.transport import FETCH, Transport, Unreachable
from patchq.model.encoding import decode, encode
from patchq.model.errors import ActionNeeded

_SEAL = re.compile(rb"\npatchq-seal ([0-9a-f]{32})\Z")
_ORIGIN = re.compile(rb"\npatchq-origin (.+)")
_NEW_BLOB = re.compile(rb"^:\d{6} 1[02]\d{4} \w{40} (\w{40}) ", re.MULTILINE)


def user_identity(folder: Path) -> tuple[str, str] | None:
    """Returns the name and email that git commits with in `folder`, or None if git would have to guess."""
    done = try_git(
        ["-c", "user.useConfigOnly=true", "var", "GIT_COMMITTER_IDENT"], user_environment(), folder
    )
    found = re.match(r"(.+) <(.+)> \d+ ", decode(done.stdout))
    return (found[1], found[2]) if found else None


def commit_time(store: Store, commit: str) -> int:
    found = re.search(rb"^committer .*> (\d+) ", store.read(commit), re.MULTILINE)
    return int(found[1]) if found else 0


class Seal(NamedTuple):
    """The headers that patchq adds to a commit that it pushes: which patch it is, and who pushed it."""

    patch: str
    login: str  # of the pusher, on the forge
    email: str  # of the pusher; empty if git had no identity


def seal(store: Store, commit: str, branch: str, origin: Seal) -> str:
    """Rewrites a commit with headers that mark it as made by patchq for this branch.

    The last header is a digest of the rest, so a commit that a person amends or rebases loses the mark.
    """
    headers, _, message = store.read(commit).partition(b"\n\n")
    headers += b"\npatchq-origin " + json.dumps(origin).encode()
    digest = _digest(branch, headers, message)
    return store.write("commit", b"%s\npatchq-seal %s\n\n%s" % (headers, digest, message))


def is_sealed(store: Store, commit: str, branch: str) -> bool:
    headers, _, message = store.read(commit).partition(b"\n\n")
    found = _SEAL.search(headers)
    return bool(found and found[1] == _digest(branch, headers[: found.start()], message))


def origin_of(store: Store, commit: str) -> Seal:
    found = _ORIGIN.search(store.read(commit).partition(b"\n\n")[0])
    try:
        return Seal(*map(str, json.loads(found[1] if found else b"")))
    except (TypeError, ValueError):
        return Seal("", "", "")


def changed_entries(store: Store, commit: str) -> bytes:
    """Lists the paths that a commit changes, with their old and new ids, reading no blob."""
    return store.git(["diff-tree", "-r", "-z", "--no-commit-id", "--no-renames", commit])


def _digest(branch: str, headers: bytes, message: bytes) -> bytes:
    return hashlib.sha256(b"\0".join([encode(branch), headers, message])).hexdigest()[:32].encode()


def blobs_to_send(store: Store, head: str, theirs: Collection[str]) -> set[str]:
    """Lists every blob that a push of `head` may have to send to a remote that has the commits `theirs`."""
    options = ["--raw", "--no-abbrev", "--no-renames", "--root", "--diff-merges=first-parent"]
    request = encode("".join([f"{head}\n", *(f"^{commit}\n" for commit in theirs)]))
    return set(map(decode, _NEW_BLOB.findall(store.git(["log", "--format=", *options, "--stdin"], request))))


@dataclass(frozen=True)
class Remote:
    store: Store
    url: str
    timeout: float
    config: Mapping[str, str] = field(default_factory=dict, repr=False)
    redact: Callable[[str], str] = str

    @cached_property
    def _transport(self) -> Transport:
        return Transport(self.store.path, self.url, self.timeout)

    def branches(self) -> dict[str, str]:
        done = self._run(["ls-remote", "--heads", "--", self.url])
        self._check(done, "read")
        return {
            name: commit for commit, name in re.findall(r"(\w{40})\trefs/heads/(.+)", decode(done.stdout))
        }

    def commit_at(self, ref: str) -> str | None:
        done = self._run(["ls-remote", "--", self.url, ref])
        self._check(done, "read")
        found = re.search(rf"(\w{{40}})\t{re.escape(ref)}$", decode(done.stdout), re.MULTILINE)
        return found[1] if found else None

    def fetch(self, branches: Mapping[str, str]) -> None:
        """Fetches the commits and trees of the branches whose heads aren't in the store yet."""
        wanted = [f"refs/heads/{name}\n" for name, commit in branches.items() if not self.store.has(commit)]
        self._fetch(wanted)
        if not all(map(self.store.has, branches.values())):
            raise Unreachable(f"{self.url} changed while it was being read", "Run the command again.")

    def fetch_blobs(self, blobs: Iterable[str]) -> None:
        wanted = [f"{blob}\n" for blob in blobs if not self.store.has(blob)]
        self._fetch(wanted, {"fetch.negotiationAlgorithm": "noop"})

    def _fetch(self, wanted: Sequence[str], more: Mapping[str, str] | None = None) -> None:
        if not wanted:
            return
        # A filter needs a named remote, which lasts for this one command.
        keys = {"url": self.url, "promisor": "true", "partialCloneFilter": "blob:none"}
        config = {f"remote.patchq.{key}": value for key, value in keys.items()} | dict(more or {})
        self._check(self._run([*FETCH, "patchq"], config, stdin=encode("".join(wanted))), "read")

    def push(self, commit: str, branch: str, expected: str | None, progress: Callable[[str], None]) -> None:
        """Pushes a commit, but only if the branch is still at `expected`.

        None means that it must not exist.
        """
        ref = f"refs/heads/{branch}"
        options = ["--porcelain", "--progress", "--no-follow-tags", "--no-signed", "--recurse-submodules=no"]
        lease = f"--force-with-lease={ref}:{expected or ''}"
        # Thin and sparse packs both read blobs that the remote has and a blobless cache doesn't.
        command = ["push", *options, "--no-thin", lease, "--", self.url, f"{commit}:{ref}"]
        done = self._run(command, {"pack.useSparse": "false", "push.negotiate": "false"}, progress)
        if b"(stale info)" in done.stdout:
            raise ActionNeeded(
                f"someone pushed to {branch} just now, so it was left alone", "Run the command again."
            )
        self._check(done, "push to")

    def _run(
        self,
        args: Sequence[str],
        config: Mapping[str, str] | None = None,
        progress: Callable[[str], None] = lambda _text: None,
        stdin: bytes = b"",
    ) -> subprocess.CompletedProcess[bytes]:
        borrowing = ("GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_NO_LAZY_FETCH")
        return self._transport.run(
            args,
            stdin=stdin,
            progress=lambda text: progress(self.redact(text)),
            config={**self.config, **(config or {})},
            extra_environment={
                key: value for key, value in self.store.environment().items() if key in borrowing
            },
        )

    def _check(self, done: subprocess.CompletedProcess[bytes], doing: str) -> None:
        if not done.returncode:
            return
        # Why a forge declines a push is in its own lines and in the ref's status, not in git's error.
        declined = re.findall(rb"^!\t\S+\t(.+)", done.stdout, re.MULTILINE)
        remarks = re.findall(rb"^remote: ([^\r\n%]*\w[^\r\n%]*)$", done.stderr, re.MULTILINE)[-3:]
        said = [decode(line).strip() for line in (*declined, *remarks)] if declined else []
        hint = "Check the network and that your token may write there, and run the command again."
        if b"shallow update not allowed" in done.stdout:
            hint = "The clone is too shallow for this fork: deepen the clone, or sync the fork."
        elif re.search(rb"without `?workflows?`? (scope|permission)", done.stdout + done.stderr):
            hint = (
                "The push brings changes to .github/workflows: give the token that scope, or sync the fork."
            )
        why = self.redact("; ".join(said) or last_words(done.stderr))
        raise Unreachable(f"can't {doing} {self.url}: {why}", hint)

"""Talks to remotes, with progress, and gives up on one that has gone quiet."""

import contextlib
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import IO

from patchq.git.process import Child, spawn_git, try_git, user_environment
from patchq.model.encoding import decode
from patchq.model.errors import BadInput, ExternalFailure

_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
# These override the parts of the user's config that would run programs or start background work.
_SETTINGS = (
    f"core.hooksPath={os.devnull}",
    "gc.auto=0",
    "maintenance.auto=false",
    "fetch.unpackLimit=1",
    "fetch.fsckObjects=false",
    "fetch.writeCommitGraph=false",
    "protocol.version=2",
    "protocol.ext.allow=never",
)
# Fetches commits and trees, or the blobs asked for, by the names on stdin. It needs a named remote.
FETCH = (
    "fetch",
    "--no-tags",
    "--no-write-fetch-head",
    "--recurse-submodules=no",
    "--progress",
    "--filter=blob:none",
    "--stdin",
)


class Unreachable(ExternalFailure):
    """A remote didn't answer, or refused access."""


class Transport:
    """Runs the git commands by which one repository reaches one URL."""

    def __init__(self, git_dir: Path, url: str, timeout: float) -> None:
        self._git_dir, self._url, self._timeout = git_dir, url, timeout

    def run(
        self,
        args: Sequence[str],
        *,
        stdin: bytes = b"",
        progress: Callable[[str], None] = lambda _text: None,
        config: Mapping[str, str] | None = None,
        extra_environment: Mapping[str, str] | None = None,
    ) -> subprocess.CompletedProcess[bytes]:
        """Runs a git command that contacts the remote.

        `config` is passed in the environment, so it may hold a token.
        """
        import git

        try:
            git.Git.check_unsafe_protocols(self._url)
        except git.exc.UnsafeProtocolError:
            raise BadInput(
                f"'{self._url}' would run a remote helper", "Use an https, ssh or file URL."
            ) from None
        env = user_environment(GIT_DIR=str(self._git_dir), **_NO_PROMPTS, **(extra_environment or {}))
        hooks = {} if args[0] == "ls-remote" else self._hooks_turned_off  # it changes no ref, so runs none
        for key, value in {**(config or {}), **hooks}.items():
            count = int(env.get("GIT_CONFIG_COUNT") or 0)
            env |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
            env["GIT_CONFIG_COUNT"] = str(count + 1)

        class Progress(git.RemoteProgress):
            def update(self, *_args: object, **_kwargs: object) -> None:
                progress((self._cur_line or "").removeprefix("remote: ").strip())

        settings = [part for setting in _SETTINGS for part in ("-c", setting)]
        with spawn_git([*settings, *args], env, self._git_dir) as child:
            output, errors = self._communicate(child, stdin, Progress().new_message_handler())
        return subprocess.CompletedProcess(args, child.returncode, output, errors)

    @cached_property
    def _hooks_turned_off(self) -> dict[str, str]:
        """From git 2.54 on, config can define hooks, and `core.hooksPath` doesn't stop those."""
        query = ["config", "-z", "--name-only", "--get-regexp", r"^hook\..+\.event$"]
        keys = try_git(query, user_environment(GIT_DIR=str(self._git_dir)), self._git_dir).stdout
        return {key.removesuffix("event") + "enabled": "false" for key in decode(keys).split("\0") if key}

    def _communicate(self, child: Child, stdin: bytes, hear: Callable[[str], object]) -> tuple[bytes, bytes]:
        last_heard = time.monotonic()
        output, errors = bytearray(), bytearray()

        def listen(stream: IO[bytes], into: bytearray) -> None:
            nonlocal last_heard
            while chunk := os.read(stream.fileno(), 65536):
                last_heard = time.monotonic()
                into += chunk
                if into is errors and (lines := re.findall(rb"([^\r\n]+)[\r\n]", chunk)):
                    hear(lines[-1].decode("utf8", "replace"))

        def feed(stream: IO[bytes]) -> None:
            with contextlib.suppress(OSError), stream:
                stream.write(stdin)

        threads = [
            threading.Thread(target=listen, args=(child.stdout, output), daemon=True),
            threading.Thread(target=listen, args=(child.stderr, errors), daemon=True),
            threading.Thread(target=feed, args=(child.stdin,), daemon=True),
        ]
        for thread in threads:
            thread.start()
        while child.poll() is None:
            if time.monotonic() - last_heard > self._timeout:
                raise Unreachable(
                    f"{self._url} sent nothing for {self._timeout:g} s",
                    "Check the network, raise PATCHQ_TIMEOUT, or use --offline.",
                )
            threads[0].join(0.2)  # returns as soon as git ends; `wait` with a timeout would be later
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(0.02)
        for thread in threads:
            thread.join(2)  # an ssh master or a credential daemon may hold a pipe open for good
        return bytes(output), bytes(errors)

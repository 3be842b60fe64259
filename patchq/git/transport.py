"""Talks to remotes, with progress, and gives up on one that has gone quiet."""

import contextlib
import os
import re
import subprocess
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import IO

from patchq.git.process import decode, kill, spawn_git, try_git, user_environment
from patchq.model.errors import BadInput, ExternalFailure

_NO_PROMPTS = {"GIT_ASKPASS": "", "SSH_ASKPASS_REQUIRE": "never", "GCM_INTERACTIVE": "never"}
# The user's config stays for transport, less what would run programs or leave work in the background.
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


class Unreachable(ExternalFailure):
    """A remote didn't answer, or turned us away."""


def _hooks_turned_off(env: Mapping[str, str], git_dir: Path) -> dict[str, str]:
    """From git 2.54 on, config can define hooks, and `core.hooksPath` doesn't stop those."""
    keys = try_git(["config", "-z", "--name-only", "--get-regexp", r"^hook\..+\.event$"], env, git_dir).stdout
    return {key.removesuffix("event") + "enabled": "false" for key in decode(keys).split("\0") if key}


def run_transport(
    git_dir: Path,
    url: str,
    args: Sequence[str],
    timeout: float,
    *,
    stdin: bytes = b"",
    progress: Callable[[str], None] = lambda _text: None,
    config: Mapping[str, str] | None = None,
    extra_environment: Mapping[str, str] | None = None,
) -> subprocess.CompletedProcess[bytes]:
    """Runs a git command that reaches `url`. `config` goes by environment, so it may hold a secret."""
    import git

    try:
        git.Git.check_unsafe_protocols(url)
    except git.exc.UnsafeProtocolError:
        raise BadInput(f"'{url}' would run a remote helper", "Use an https, ssh or file URL.") from None
    env = user_environment(GIT_DIR=str(git_dir), **_NO_PROMPTS, **(extra_environment or {}))
    for key, value in {**(config or {}), **_hooks_turned_off(env, git_dir)}.items():
        count = int(env.get("GIT_CONFIG_COUNT") or 0)
        env |= {f"GIT_CONFIG_KEY_{count}": key, f"GIT_CONFIG_VALUE_{count}": value}
        env["GIT_CONFIG_COUNT"] = str(count + 1)

    class Progress(git.RemoteProgress):
        def update(self, *_args: object, **_kwargs: object) -> None:
            progress((self._cur_line or "").removeprefix("remote: ").strip())

    parse_progress = Progress().new_message_handler()
    last_heard = time.monotonic()
    output, errors = bytearray(), bytearray()

    def listen(stream: IO[bytes], into: bytearray) -> None:
        nonlocal last_heard
        while chunk := os.read(stream.fileno(), 65536):
            last_heard = time.monotonic()
            into += chunk
            if into is errors and (lines := re.findall(rb"([^\r\n]+)[\r\n]", chunk)):
                parse_progress(lines[-1].decode("utf8", "replace"))

    def feed(stream: IO[bytes]) -> None:
        with contextlib.suppress(OSError), stream:
            stream.write(stdin)

    settings = [part for setting in _SETTINGS for part in ("-c", setting)]
    with spawn_git([*settings, *args], env, git_dir) as child:
        threads = [
            threading.Thread(target=listen, args=(child.stdout, output), daemon=True),
            threading.Thread(target=listen, args=(child.stderr, errors), daemon=True),
            threading.Thread(target=feed, args=(child.stdin,), daemon=True),
        ]
        for thread in threads:
            thread.start()
        while child.poll() is None:
            if time.monotonic() - last_heard > timeout:
                kill(child)
                raise Unreachable(
                    f"{url} sent nothing for {timeout:g} s",
                    "Check the network, raise PATCHQ_TIMEOUT, or use --offline.",
                )
            with contextlib.suppress(subprocess.TimeoutExpired):
                child.wait(0.2)
        for thread in threads:
            thread.join(2)  # an ssh master or a credential daemon may hold a pipe open for good
    return subprocess.CompletedProcess(args, child.returncode, bytes(output), bytes(errors))

"""Ends patchq's child processes when patchq is killed and can't do so itself.

It runs as a script, so it imports nothing from patchq. It reads lines until its input closes, which happens
when patchq ends. Each line has a child's key, and then one of these: the name of its stdin pipe while it
starts, its process id while it runs, or nothing when it has ended.
"""

import os
import sys

_SIGKILL = 9
_MOST_SWEEPS = 10


def kill_session(leader: int) -> None:
    """Ends a process that leads a session, together with what it started."""
    if sys.platform == "win32":
        import subprocess

        subprocess.run(["taskkill", "/F", "/T", "/PID", str(leader)], capture_output=True, check=False)
    else:
        _kill_group(leader)
        # Ninja and `timeout` put their commands in groups of their own. Linux lists those in /proc.
        ended = {leader}
        for _ in range(_MOST_SWEEPS):
            if not (groups := _groups_in(leader) - ended):
                break
            for group in groups:
                _kill_group(group)
            ended |= groups


if sys.platform != "win32":

    def _kill_group(group: int) -> None:
        try:
            os.killpg(group, _SIGKILL)
        except (ProcessLookupError, PermissionError):
            return

    def _processes() -> list[int]:
        names = os.listdir("/proc") if sys.platform == "linux" else []  # noqa: PTH208 (starts sooner)
        return [int(name) for name in names if name.isdecimal()]

    def _groups_in(session: int) -> set[int]:
        groups = set()
        for pid in _processes():
            try:
                if os.getsid(pid) == session:
                    groups.add(os.getpgid(pid))
            except OSError:
                continue
        return groups

    def _kill_readers(pipe: str) -> None:
        for pid in _processes():
            try:
                if os.readlink(f"/proc/{pid}/fd/0") == pipe:  # noqa: PTH115
                    kill_session(os.getsid(pid))
            except OSError:
                continue


def _watch() -> None:
    children = {}
    for line in sys.stdin:
        key, _, child = line.strip().partition(" ")
        children[key] = child
        if not child:
            del children[key]
    for child in children.values():
        if child.isdecimal():
            kill_session(int(child))
        elif sys.platform != "win32":
            _kill_readers(child)


if __name__ == "__main__":
    _watch()

"""Ends a child of patchq's when patchq dies without a chance to do so, as under SIGKILL.

It runs as a script, and so imports nothing of patchq's. Its input is the child's id, and that input
ends only when patchq does.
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

    def _groups_in(session: int) -> set[int]:
        groups = set()
        for name in os.listdir("/proc") if sys.platform == "linux" else ():  # noqa: PTH208 (starts sooner)
            try:
                if name.isdecimal() and os.getsid(int(name)) == session:
                    groups.add(os.getpgid(int(name)))
            except OSError:
                continue
        return groups


if __name__ == "__main__" and (child := sys.stdin.buffer.read()):
    kill_session(int(child))

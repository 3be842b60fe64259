"""Runs patchq commands with a fault at their Nth change to a file of the workspace.

Each line of stdin is the JSON of [folder, fault, N, arguments], and each line of stdout an exit code.
Forking from one warm process keeps hundreds of runs quick.
"""

import errno
import importlib
import json
import os
import pkgutil
import sys
import traceback

import patchq
from patchq.cli.main import main

KILLED, NO_SUCH_STEP, CRASHED = 70, 71, 72


def run(folder, fault, step, arguments):
    changes = 0

    def watch(event, args):
        nonlocal changes
        writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if not (writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")):
            return
        if not str(args[0]).startswith(folder):
            return
        changes += 1
        if fault == "kill" and changes == step:
            os._exit(KILLED)
        if fault == "disk" and changes >= step and event in ("open", "os.mkdir"):
            raise OSError(errno.ENOSPC, "No space left on device")

    os.chdir(folder)
    os.dup2(2, 1)
    sys.argv = ["patchq", *arguments]
    sys.addaudithook(watch)
    try:
        main()
    except SystemExit as end:
        return NO_SUCH_STEP if fault and changes < step else end.code or 0
    except BaseException:
        traceback.print_exc()
    return CRASHED


if __name__ == "__main__":
    for name in (
        "pygit2",
        "filelock",
        *(found.name for found in pkgutil.walk_packages(patchq.__path__, "patchq.")),
    ):
        importlib.import_module(name)
    for line in sys.stdin:
        if os.fork() == 0:
            os._exit(run(*json.loads(line)))
        print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)

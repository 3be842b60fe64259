"""Runs patchq commands with a fault at their Nth step: a change to a watched file, or the start of a child.

Each line of stdin is the JSON of `run`'s arguments, and each line of stdout an exit code.
One warm process keeps hundreds of runs quick.
"""

import errno
import gc
import importlib
import json
import os
import pickle
import pkgutil
import signal
import sys
import traceback
from pathlib import Path

import patchq
from patchq.cli.main import main
from tests.support.states import capture

CRASHED = 72
UNFINISHED = (".tmp", ".part", ".old", ".new", "lock")  # files that nobody reads before they are whole


# An audit hook can't be removed, so the process has one that calls the present run's.
_watchers = []


def _audit(event, args):
    for watch in _watchers:
        watch(event, args)


def is_step(event, args, watched):
    if event == "subprocess.Popen":
        return True
    writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
    if not (writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")):
        return False
    if not str(args[0]).startswith(tuple(watched)):
        return False
    # Any other `mkdir` fails by itself, and makes nothing.
    return event != "os.mkdir" or (not Path(args[0]).is_dir() and Path(args[0]).parent.is_dir())


def run(env, folder, watched, fault, step, arguments, log):
    """A kill leaves the files as they are at that moment. So one run gives every kill's state, in `log`."""
    counts, states, is_busy = dict.fromkeys(("kill", "interrupt", "disk"), 0), [], False

    def watch(event, args):
        nonlocal is_busy
        if is_busy or not is_step(event, args, watched):
            return
        takes_room = event in ("open", "os.mkdir")
        counts["kill"] += 1
        counts["interrupt"] += 1
        counts["disk"] += takes_room
        if fault == "kill":
            is_busy = True
            states.append(capture(watched))
            if event == "open" and args[2] & os.O_TRUNC and not str(args[0]).endswith(UNFINISHED):
                states.append(
                    {**states[-1], str(args[0]): (0o100644, b"", None)}
                )  # opened, and not yet written
            is_busy = False
        elif fault == "interrupt" and counts[fault] == step:
            signal.raise_signal(signal.SIGINT)
        elif fault == "disk" and takes_room and 0 < step <= counts[fault]:
            raise OSError(errno.ENOSPC, "No space left on device")

    os.environ.clear()
    os.environ.update(env)
    os.chdir(folder)
    sys.argv = ["patchq", *arguments]
    _watchers.append(watch)
    try:
        main()
    except SystemExit as end:
        is_busy = True
        Path(log).write_bytes(pickle.dumps((counts, states)))
        return end.code or 0
    except BaseException:
        traceback.print_exc()
    finally:
        _watchers.clear()
    return CRASHED


def run_and_forget(env, folder, watched, fault, *more):
    """Ctrl-C may leave threads behind, so those runs get a process of their own."""
    if fault != "interrupt":
        code = run(env, folder, watched, fault, *more)
        gc.collect()  # lets go of locks and files, as the end of a process would
        return code
    if (child := os.fork()) == 0:
        os._exit(run(env, folder, watched, fault, *more))
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


if __name__ == "__main__":
    for name in (
        "git",
        "pygit2",
        "filelock",
        *(found.name for found in pkgutil.walk_packages(patchq.__path__, "patchq.")),
    ):
        importlib.import_module(name)
    gc.freeze()
    sys.addaudithook(_audit)
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        print(run_and_forget(*json.loads(line)), file=replies, flush=True)

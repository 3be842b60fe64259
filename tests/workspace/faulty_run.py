"""Runs one action in the workspace at ROOT, with a fault at its Nth change to a file.

Usage: python faulty_run.py ROOT ACTION FAULT N. Exits with FINISHED when there was no Nth change.
"""

import errno
import os
import sys
from dataclasses import replace
from pathlib import Path

from patchq.model.errors import ExternalFailure
from patchq.model.project import Project
from patchq.workspace.workspace import Workspace

FINISHED, SUCCEEDED, REPORTED, KILLED = 10, 11, 12, 13


def change(root):
    """Creates, rewrites and deletes files, in old and new folders."""
    workspace = Workspace.find(root)
    series = workspace.series("torch", "v2.7.0")
    with workspace.transaction("change") as transaction:
        transaction.add_project(Project("jax", "../jax"))
        transaction.write_series(replace(series, project="jax", patches=series.patches[:1]), {}, like=series)
        transaction.write_series(replace(series, patches=series.patches[1:]), {})


ACTIONS = {"change": change, "undo": lambda root: Workspace.find(root).undo(), "init": Workspace.create}


def run(root, action, fault, step):
    changes = 0

    def watch(event, args):
        nonlocal changes
        writes = event == "open" and args[2] & (os.O_WRONLY | os.O_RDWR)
        if not (writes or event in ("os.rename", "os.remove", "os.mkdir", "os.rmdir")):
            return
        changes += 1
        if fault == "kill" and changes == step:
            os._exit(KILLED)
        if fault == "disk" and changes >= step:
            raise OSError(errno.ENOSPC, "No space left on device")

    sys.addaudithook(watch)
    try:
        ACTIONS[action](root)
    except ExternalFailure:
        return REPORTED
    return FINISHED if changes < step else SUCCEEDED


if __name__ == "__main__":
    sys.dont_write_bytecode = True
    os._exit(run(Path(sys.argv[1]), sys.argv[2], sys.argv[3], int(sys.argv[4])))

"""Runs one action in a workspace, with a fault at its Nth change to a file."""

import errno
import os
import sys
from dataclasses import replace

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


def run_and_exit(*arguments):
    """Exits with FINISHED when there was no Nth change."""
    sys.dont_write_bytecode = True
    os._exit(run(*arguments))

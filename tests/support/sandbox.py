"""The folder that holds all of a test's files, and fixtures whose files are built once for many tests."""

import copy
import functools
import itertools
import os
from pathlib import Path

from tests.support.repo import Repo
from tests.support.states import capture, change


def free_sandbox(parent):
    """Tests follow each other at one path, since workspaces, caches and checkouts record absolute paths."""
    folders = (parent / f"sandbox{number}" for number in itertools.count())
    return next(folder for folder in folders if not folder.exists())


def built_once(fixture):
    """Spares a fixture's work where it starts from the same files and environment as in an earlier test.

    Its files are then written as it left them. So it may change nothing but files in the sandbox.
    """
    outcomes = {}

    @functools.wraps(fixture)
    def build(**arguments):
        sandbox = [Path(os.environ["HOME"]).parent]
        repos = [one for one in arguments.values() if isinstance(one, Repo)]
        before = capture(sandbox)
        start = (
            # Git's index holds the times at which the files were written.
            frozenset(item for item in before.items() if not item[0].endswith(f".git{os.sep}index")),
            frozenset(item for item in os.environ.items() if item[0] != "PYTEST_CURRENT_TEST"),
        )
        if start not in outcomes:
            result = fixture(**arguments)
            outcomes[start] = capture(sandbox), [repo.clock for repo in repos], copy.deepcopy(result)
            return result
        after, clocks, result = outcomes[start]
        change(before, after)
        for repo, clock in zip(repos, clocks, strict=True):
            repo.clock = clock
        return copy.deepcopy(result)

    return build

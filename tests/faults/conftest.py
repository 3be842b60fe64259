import json
import pickle
import subprocess
import sys

import pytest

from tests.faults import faulty_cli
from tests.support.cli import environment
from tests.support.states import capture, put_back

INTERRUPTED = 130


@pytest.fixture(scope="session")
def runner():
    if sys.platform == "win32":
        pytest.skip("the fault runner forks")
    pipe, command = subprocess.PIPE, [sys.executable, faulty_cli.__file__]
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, env=environment()) as process:
        yield process


class Faults:
    """Runs a command of one workspace with faults. Each starts from the files as they were at `begin`."""

    def __init__(self, runner, root, scratch):
        self._runner, self._root, self._scratch = runner, root, scratch

    def begin(self, *others):
        self._watched = [str(folder) for folder in (self._root, *others)]
        self._start, self._counts, self._met = capture(self._watched), None, []

    def is_new_state(self):
        """Is false when the files are, byte for byte, as at an earlier call."""
        is_new = (state := capture(self._watched)) not in self._met
        self._met += [state] * is_new
        return is_new

    def _run(self, arguments, fault, step):
        put_back(self._watched, self._start)
        log = self._scratch / "steps"
        request = [
            environment(),
            str(self._root),
            self._watched,
            fault,
            step,
            [*map(str, arguments)],
            str(log),
        ]
        print(json.dumps(request), file=self._runner.stdin, flush=True)
        code = int(self._runner.stdout.readline())
        assert code != faulty_cli.CRASHED, (fault, step)
        return code, *pickle.loads(log.read_bytes())

    def each(self, arguments, fault, usual_code=0, most=None):
        """Leaves the files as each fault does, and yields its step. `most` takes a few, evenly spread."""
        if fault == "kill" or not (counts := most and self._counts):
            code, counts, states = self._run(arguments, fault, 0)
            assert code == usual_code
        steps = counts[fault]
        assert steps > 3
        if fault == "kill":
            self._counts = counts  # spares the other faults a run of their own to count their steps
            distinct = [state for index, state in enumerate(states) if state not in states[:index]]
            for step in _spread(len(distinct), most):
                put_back(self._watched, distinct[step - 1])
                yield step
            return
        seen = []
        for step in _spread(steps, most):
            code = self._run(arguments, fault, step)[0]
            assert code in (3 if fault == "disk" else INTERRUPTED, usual_code), step
            if (left := capture(self._watched)) not in seen:
                seen.append(left)
                yield step


def _spread(count, most):
    if most is None or count <= most:
        return range(1, count + 1)
    return [count * (2 * index + 1) // (2 * most) + 1 for index in range(most)]


@pytest.fixture
def faults(runner, patchq, tmp_path):
    return Faults(runner, patchq.root, tmp_path)

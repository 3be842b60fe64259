"""Workers only save time: a rebase reports the same with them, without them, and when they die."""

import os
import signal
import sys

import pytest

from patchq.judge import replay, tracer
from patchq.judge.workers import Workers
from tests.support.cli import verdicts
from tests.support.repo import numbered

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has workers")


def _function(name, body):
    return f"int {name}(int size)\n{{\n    prepare_{name}(size);\n{body}    return finish_{name}(size);\n}}\n"


@pytest.fixture
def branch(patchq, upstream):
    """Has patches that stand, were reverted, landed after their code had moved, or are still needed."""
    check = "    check_the_bounds(size);\n"
    start = {f"{name}.c": _function(name, "") for name in ("stands", "reverted", "moves")}
    start["moves.c"] += _function("stays", "")
    upstream.commit("Start", start | {"notes.txt": numbered()}, tag="v1")
    patches = {
        "needed": {"notes.txt": numbered(n10="still needed")},
        "stands": {"stands.c": _function("stands", check)},
        "reverted": {"reverted.c": _function("reverted", check)},
        "moves": {"moves.c": _function("moves", check) + _function("stays", "")},
    }
    patchq.carry(upstream, "v1", patches)
    upstream.commit("Split", {"moves.c": _function("stays", ""), "new.c": _function("moves", "")})
    upstream.commit("Check", patches["stands"] | patches["reverted"] | {"new.c": _function("moves", check)})
    upstream.commit("Revert the check", {"reverted.c": start["reverted.c"]})


def _report(patchq, monkeypatch, workers):
    monkeypatch.setattr(tracer, "_STEPS_WORTH_A_WORKER", 0)
    monkeypatch.setattr(replay, "spare_cores", lambda: workers)
    return patchq.json("rebase", "lib", "--onto", "main", "--dry-run", code=None)


@pytest.fixture
def results(monkeypatch):
    """Lets the workers finish first, and collects what the caller gets from them."""
    found, result = [], Workers.result

    def after_the_workers(self, job):
        while self._ids:
            os.waitpid(self._ids.pop(), 0)
        found.append(result(self, job))
        return found[-1]

    monkeypatch.setattr(Workers, "result", after_the_workers)
    return found


def test_workers_give_the_same_report(patchq, branch, monkeypatch, results):
    alone = _report(patchq, monkeypatch, 0)
    assert verdicts(alone) == {
        "needed": "applies",
        "stands": "upstreamed",
        "reverted": "applies",
        "moves": "upstreamed",
    }
    assert _report(patchq, monkeypatch, 2) == alone
    assert len(results) == 4 and all(results)
    assert any(answers.moved_to for sent in results for answers in sent)


@pytest.mark.parametrize("fault", [lambda: os.kill(os.getpid(), signal.SIGKILL), lambda: 1 / 0])
def test_the_caller_does_the_job_of_a_worker_that_fails(patchq, branch, monkeypatch, results, fault):
    alone = _report(patchq, monkeypatch, 0)
    monkeypatch.setattr(tracer.Tracer, "_as_a_worker", lambda *_: fault())
    assert _report(patchq, monkeypatch, 2) == alone
    assert results == [None] * 4


def test_no_worker_outlasts_its_use(tmp_path):
    workers = Workers(lambda _job: signal.pause(), 1, 1, tmp_path)
    (process,) = workers._ids
    workers.stop()
    with pytest.raises(ProcessLookupError):
        os.kill(process, 0)


def test_the_caller_does_the_job_of_a_worker_that_hangs(tmp_path, monkeypatch):
    monkeypatch.setattr("patchq.judge.workers._MOST_SECONDS_WAITED", 0.01)
    reader, writer = os.pipe()
    workers = Workers(lambda _job: (os.write(writer, b"!"), signal.pause()), 1, 1, tmp_path)
    try:
        assert os.read(reader, 1) == b"!"
        assert workers.result(0) is None
    finally:
        workers.stop()
        os.close(reader)
        os.close(writer)


def test_a_worker_that_the_system_has_reaped_is_no_error(tmp_path):
    workers = Workers(lambda job: job + 7, 1, 1, tmp_path)
    os.waitpid(workers._ids[0], 0)
    workers.stop()
    assert workers.result(0) == 7

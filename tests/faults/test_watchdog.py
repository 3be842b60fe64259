"""One watchdog serves every child, from the moment that the child exists."""

import select
import subprocess
import sys

import pytest

from tests.support.cli import environment

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems can't list a session")

# The child is handed this script's stderr, which ends only when the child does.
START = """\
import os, signal, subprocess, sys, time
from patchq.git import process, watching

def child(*argv):
    return process.spawn(argv, os.environ, stderr=2)

def die(*_):
    os.kill(os.getpid(), signal.SIGKILL)

with child("true"):
    pass
"""
DEATHS = {
    "before_the_id_is_known": """
start = subprocess.Popen.__init__
subprocess.Popen.__init__ = lambda *args, **options: die(start(*args, **options))
with child("sleep", "60"):
    pass
""",
    "with_several_children": """
with child("sleep", "60"), child("sleep", "60"):
    with child("true"):
        pass
    die()
""",
    "after_the_watchdog_was_killed": """
watching._watchdog._process.kill()
watching._watchdog._process.wait()
with child("sleep", "60"):
    die()
""",
    "while_a_forked_copy_lives": """
with child("sleep", "60"):
    if os.fork() == 0:
        os.close(2)
        sys.stdin.read()
        os._exit(0)
    die()
""",
    "where_the_child_tells_its_own_id": """
sys.platform, start = "darwin", subprocess.Popen.__init__
subprocess.Popen.__init__ = lambda *args, **options: die(start(*args, **options))
with child("sh", "-c", "exec sleep 60 </dev/null"):
    pass
""",
}


@pytest.mark.parametrize("death", DEATHS)
def test_no_child_outlives_a_sigkill(death):
    command, pipe = [sys.executable, "-c", START + DEATHS[death]], subprocess.PIPE
    with subprocess.Popen(command, env=environment(), stdin=pipe, stderr=pipe, bufsize=0) as script:
        assert script.wait() == -9
        assert select.select([script.stderr], [], [], 30)[0]
        assert script.stderr.read() == b""

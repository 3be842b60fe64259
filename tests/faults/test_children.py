"""However patchq ends, nothing that it started runs on."""

import os
import select
import signal
import subprocess
import sys

import pytest

from tests.support.cli import COMMAND, environment
from tests.support.direct import carry
from tests.support.repo import numbered

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems can't list a session")

# Both processes hold the named pipe open. The second is in a group of its own, as ninja's commands are.
LINGERING = """\
import os, sys, time
pipe = os.open(sys.argv[1], os.O_WRONLY)
if os.fork() == 0:
    os.setpgid(0, 0)
    os.write(pipe, b"started")
time.sleep(60)
"""


@pytest.mark.parametrize("how", ["SIGKILL", "SIGINT"])
def test_a_killed_patchq_leaves_no_generator_running(patchq, upstream, tmp_path, how):
    os.mkfifo(pipe := tmp_path / "pipe")
    upstream.commit("Start", {"a.txt": numbered(), "gen.py": LINGERING}, tag="v1")
    patchq.start(upstream.path, extra=f"stages: {{hip: ['{sys.executable}', gen.py, '{pipe}']}}")
    carry(patchq, upstream, {"one": {"a.txt": numbered(n5="one")}})
    command = [*COMMAND, "checkout", "lib", tmp_path / "work", "--run-stages"]
    env = environment(TMPDIR=str(tmp_path))
    with subprocess.Popen(command, cwd=patchq.root, env=env) as running, pipe.open("rb", 0) as held:
        assert held.read(7) == b"started"
        running.send_signal(getattr(signal, how))
        assert select.select([held], [], [], 30)[0]
        assert held.read() == b""

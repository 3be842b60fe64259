"""Runs the real command line in a workspace: in this process, unless a test is about the process."""

import io
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command

from patchq.cli.main import run_command
from tests.support.states import capture

PROJECT_ROOT = Path(__file__).resolve().parents[2]
COMMAND = [sys.executable, "-m", "patchq"]


_built = {}


def _command_built_once(app):
    """Typer would read a command's signature anew for each of thousands of runs."""
    functions = tuple(one.callback for one in app.registered_commands)
    if functions not in _built:
        _built[functions] = get_command(app)
    return _built[functions]


def environment(**extra):
    return {**os.environ, "PYTHONPATH": str(PROJECT_ROOT), "PYTHONDONTWRITEBYTECODE": "", **extra}


def _in_subprocess(args, folder, env):
    streams = {"stdin": subprocess.DEVNULL, "capture_output": True, "encoding": "utf8", "errors": "replace"}
    return subprocess.run([*COMMAND, *args], cwd=folder, env=environment(**env), timeout=300, **streams)


def _in_process(args, folder, env):
    streams = [io.TextIOWrapper(io.BytesIO(), "utf8", "backslashreplace") for _ in range(3)]
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.chdir(folder)
        patch.setattr("typer.main.get_command", _command_built_once)
        for name, value in env.items():
            patch.setenv(name, str(value))
        for name, stream in zip(("stdin", "stdout", "stderr"), streams, strict=True):
            patch.setattr(sys, name, stream)
        run_command(args)
    output = (stream.detach().getvalue().decode("utf8", "replace") for stream in streams[1:])
    return subprocess.CompletedProcess(args, ended.value.code or 0, *output)


class Patchq:
    def __init__(self, root):
        self.root = Path(root)
        self.root.mkdir(parents=True, exist_ok=True)

    def __call__(self, *args, code=0, env=None, spawn=False):
        """Checks the exit code, unless `code` is None, and that there is no traceback."""
        spawn = spawn or any(name.startswith("PYTHON") for name in env or ())  # read at start-up alone
        done = (_in_subprocess if spawn else _in_process)([*map(str, args)], self.root, env or {})
        assert "Traceback" not in done.stderr, done.stderr
        assert code in (None, done.returncode), (args, done.returncode, done.stdout, done.stderr)
        return done

    def json(self, *args, code=0, env=None):
        report = json.loads(self(*args, "--json", code=code, env=env).stdout)
        assert report["format"] == 1
        return report

    def start(self, url, project="lib", extra=""):
        """Writes a map with one project. `extra` holds more of its keys, one to a line."""
        lines = [f"url: '{url}'", "branch: main", *extra.splitlines()]
        text = f"format: 1\nprojects:\n  {project}:\n" + "".join(f"    {line}\n" for line in lines)
        (self.root / "upstream-map.yaml").write_text(text, encoding="utf8")
        return self

    def queue(self, upstream, base, patches):
        """Commits `{subject: files}` on `base`. Gives a folder of their patches, and the last commit."""
        folders = (self.root.with_name(f"{self.root.name}-queue-{number}") for number in itertools.count(1))
        folder = next(one for one in folders if not one.exists())
        with upstream.detached(base):
            for subject, files in patches.items():
                last = upstream.commit(subject, files)
            upstream.git("format-patch", "-q", "-o", folder, f"-{len(patches)}")
        return folder, last

    def carry(self, upstream, base, patches, *options, project="lib"):
        """Imports `{subject: files}` on `base`. Each patch's name is its subject, if that is one word."""
        if not (self.root / "upstream-map.yaml").exists():
            self.start(upstream.path, project)
        folder, last = self.queue(upstream, base, patches)
        self("import", project, folder, "--base", base, *options)
        return last

    def files(self, folder="series"):
        """Gives every file's bytes by path, to show what a command changed."""
        paths = (path for path in sorted((self.root / folder).rglob("*")) if path.is_file())
        return {path.relative_to(self.root / folder).as_posix(): path.read_bytes() for path in paths}

    def tracked_files(self):
        """Gives the same for the whole workspace, without patchq's own state."""
        state = capture(path for path in self.root.iterdir() if path.name != ".patchq")
        return {path: data for path, (_, data, _) in state.items() if data is not None}


def verdicts(report):
    return {patch["name"]: patch["verdict"] for patch in report["patches"]}

import sys

import pytest

from tests.support.direct import carry
from tests.support.repo import numbered
from tests.support.sandbox import built_once


def python(code):
    """Gives the words after `--` that run Python code, in which `P` is `Path` and `env` the environment."""
    start = "import os, sys, time; from pathlib import Path as P; env = os.environ\n"
    return [sys.executable, "-I", "-S", "-c", start + code]


@pytest.fixture
@built_once
def three(patchq, upstream):
    upstream.commit("Start", {"a.txt": numbered()}, tag="v1")
    carry(patchq, upstream, {name: {f"{name}.txt": "x\n"} for name in ("one", "two", "three")})
    return patchq

"""The work folder shows a long conflict with its markers near the patch's own edits."""

import re
from pathlib import Path

import pytest

from tests.support.direct import carry

ONTO = ("rebase", "lib", "--onto", "v2")
REGION = re.compile(r"^<{7} .*?\n(.*?)^\|{7} .*?\n(.*?)^={7}\n(.*?)^>{7} .*?\n", re.DOTALL | re.MULTILINE)


def module(indent, gaps):
    """Makes functions whose blank lines stand at different places, which misleads a diff of lines."""
    lines = []
    for function in range(8):
        lines.append(f"def step_{function}(job):\n")
        for line in range(30):
            lines.append(f"{indent}part_{function}_{line} = job.read_{function}_{line}()\n")
            if (function, line) in gaps:
                lines.append("\n")
    return "".join(lines)


OLD = module("  ", {(function, line) for function in (4, 5, 6, 7) for line in (2, 28)})
NEW = module("    ", {(function, line) for function in (0, 1, 2, 3) for line in (2, 28)})
PATCHED = OLD.replace("job.read_5_15()", "the_patchs(job)")
UPSTREAM = NEW.replace("job.read_5_15()", "upstreams(job)")


@pytest.fixture
def shown(patchq, upstream):
    upstream.commit("Start", {"a.py": OLD}, tag="v1")
    carry(patchq, upstream, {"fix": {"a.py": PATCHED}})
    upstream.commit("Indent by four", {"a.py": UPSTREAM}, tag="v2")
    return Path(patchq.json(*ONTO, code=1)["workdir"]) / "a.py"


def test_the_markers_hold_upstreams_form_of_the_patched_line(shown, patchq, upstream):
    text = shown.read_text()
    assert REGION.findall(text) == [
        (
            "    part_5_15 = upstreams(job)\n",
            "  part_5_15 = job.read_5_15()\n",
            "  part_5_15 = the_patchs(job)\n",
        )
    ]
    assert REGION.sub(r"\1", text) == UPSTREAM
    shown.write_text(resolved := UPSTREAM.replace("upstreams", "both"))
    tree = patchq.json("rebase", "lib", "--continue")["tree"]
    upstream.commit("Expected", {"a.py": resolved})
    assert tree == upstream.tree()


def test_the_resolution_is_suggested_again(shown, patchq, upstream):
    shown.write_text(resolved := UPSTREAM.replace("upstreams", "both"))
    patchq.json("rebase", "lib", "--continue")
    tree = patchq.json(*ONTO, "--version", "v1", "--as", "again", "--accept-suggestions")["tree"]
    upstream.commit("Expected", {"a.py": resolved})
    assert tree == upstream.tree()

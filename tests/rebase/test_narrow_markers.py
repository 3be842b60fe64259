"""The work folder shows a long conflict with its markers near the patch's own edits."""

import re
from pathlib import Path

import pytest

from tests.rebase.test_narrowing import module
from tests.support.direct import carry

ONTO = ("rebase", "lib", "--onto", "v2")
REGION = re.compile(r"^<{7} .*?\n(.*?)^\|{7} .*?\n(.*?)^={7}\n(.*?)^>{7} .*?\n", re.DOTALL | re.MULTILINE)

OLD = module(b"  ", range(4, 8)).decode()
NEW = module(b"    ", range(4)).decode()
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

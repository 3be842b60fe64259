import codecs

import pytest

from patchq.model.errors import BadInput
from patchq.model.project import ForgeConfig, MovedTo, UpstreamMap
from patchq.model.series import Base, DroppedPatch, PatchEntry, PatchSource, UpstreamPlan
from tests.workspace.samples import COMMIT, HEAD, MAP, SERIES, parse_map, parse_series


def test_a_series_with_every_key():
    series = parse_series(SERIES)
    assert (series.base, series.rebased_from) == (Base("v2.7.0", COMMIT, moved=True), "v2.6.0")
    assert series.patches == (
        PatchEntry("first", "first.patch", arch=("gfx115x",), os=("Windows",)),
        PatchEntry(
            "second",
            "second.patch",
            submodule="third_party/fbgemm",
            upstream=UpstreamPlan(pr="https://example.org/pull/1", commit="0123456"),
            not_upstream=("abcdef0",),
        ),
        PatchEntry(
            "third",
            source=PatchSource("https://example.org/fork.git", COMMIT, "patches/x.patch"),
            stage="hipified",
            upstream=UpstreamPlan(local_only="ours # only"),
        ),
    )
    assert series.dropped == (
        DroppedPatch("old", "[ROCm] Old", "abc1234", submodule="sub", files=("a.c",)),
        DroppedPatch("older", reason="no"),
    )


def test_a_map_with_every_key():
    upstream_map = parse_map(MAP.replace('"2.10"', "2.10"))
    torch, miopen = upstream_map.projects.values()
    assert upstream_map.families == {"dgpu": ("gfx1100", "gfx1101")}
    assert torch.stages == {"hipified": ("python", "tools/hipify.py")}
    assert (torch.submodules, torch.watch) == (("third_party/kineto",), (".ci/**", "requirements.txt"))
    assert torch.forge == ForgeConfig("github", "https://example.org/api", "a/b", "me/b", "pq/{name}")
    assert (torch.branch, torch.pin, miopen.default) == ("main", "gitlink:../super:torch", "2.10")
    assert miopen.moved_to == MovedTo("https://example.org/mono.git", "develop", "projects/miopen")


@pytest.mark.parametrize(
    "saved",
    [
        codecs.BOM_UTF8 + SERIES.encode(),
        SERIES.replace("\n", "\r\n").encode("utf-16"),
        SERIES.encode("utf-16-be"),
        SERIES.replace("\n", "\r\n"),
        SERIES.rstrip(),
        f"---\n{SERIES}...\n",
        SERIES.replace("[gfx115x]", "gfx115x").replace("[abcdef0]", "ABCDEF0"),
        SERIES.replace("    stage:", "    arch:\n    os: null\n    submodule: .\n    stage:"),
    ],
    ids=["bom", "utf-16", "utf-16-be", "crlf", "no-newline", "markers", "scalars", "empty-keys"],
)
def test_ways_of_saving_give_the_same_series(saved):
    assert parse_series(saved) == parse_series(SERIES)


def test_lists_take_separators_and_aliases():
    series = parse_series(
        HEAD + "patches:\n- {file: a.patch, arch: &r 'x; y,z'}\n- {file: b.patch, arch: *r}"
    )
    assert [entry.arch for entry in series.patches] == [("x", "y", "z")] * 2


@pytest.mark.parametrize("text", ["", "# nothing\n", "projects:\n"])
def test_an_empty_map(text):
    assert parse_map(text) == UpstreamMap()


@pytest.mark.parametrize(
    ("rest", "complaint"),
    [
        ("  - file: a.patch\n    arches: x", ":5: unknown key 'arches' in a patch; did you mean `arch`"),
        ("  - file: a.patch\n    file: b.patch", ":5: duplicate key 'file', first given on line 4"),
        ("  - file: a.patch\n  - file: A.diff", ":5: duplicate patch name"),
        ("  - file: ../a.patch", ":4: .*leaves its folder"),
        ("  - file: a.patch\n    stage: hip", ":5: torch has no stage 'hip'"),
        ("  - file: a.patch\n    name: b", ":5: .*takes its name"),
        ("  - file: a.patch\n    arch: gfx1 gfx2", ":5: 'gfx1 gfx2' is no arch name"),
        ("  - file: a.patch\n    upstream: {commit: main}", ":5: 'main' is no commit id"),
        ("  - name: a\n    source: {url: u, commit: abc1234}", ":5: 'abc1234' is no full commit id"),
        ("  - file: [a, b]", ":4: `file` must be a single value"),
        ("  - arch: x", ":4: a patch needs either"),
        ("  - a.patch", ":4: a patch must be keys"),
        ("\t- file: a.patch", ":4: this isn't valid YAML"),
        ("  - file: a.patch\n    arch: [*gfx]", ":5: `.gfx` names no"),
        ("<<<<<<< HEAD\n  - file: a.patch\n=======\n>>>>>>> b", ":4: a merge conflict marker"),
        ("  - file: \x01", ":4: the control character U.0001"),
        ('  - file: "\\U99999999"', ":4: a number or an escape is out of range"),
        ("---\nformat: 1", ":4: this isn't valid YAML"),
        ("  - &a [*a]", ":4: `.a` names no"),
        pytest.param("  - " + "[" * 100_000, ":4: nesting", id="flow-nesting"),
        pytest.param("  " + "- " * 100_000, ":4: nesting", id="block-nesting"),
        pytest.param("- a\n" * 10_001, ":10004: .*10,000", id="too-many"),
        pytest.param("#" * 2**23, " is larger than 8 MiB", id="too-large"),
    ],
)
def test_a_bad_series_is_refused_with_its_line(rest, complaint):
    with pytest.raises(BadInput, match=f"^series.yaml{complaint}") as caught:
        parse_series(f"{HEAD}patches:\n{rest}\n")
    assert caught.value.hint


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("novel: 1\nformat: 2", ":2: format 2 is newer"),
        ("format: one", ":1: unknown format"),
        ("- a", ":1: the file must be keys"),
        (b"format: 1\n# caf\xe9", ":2: this isn't UTF-8"),
        ("projects:\n  a:\n", ":2: project a has no `url`"),
        ("projects:\n  ../a: {url: u}", ":2: .*can't be a project's name"),
        ("projects:\n  a: {url: u}\n  A: {url: u}", ":3: .*differ only in case"),
        ("projects:\n  a:\n    url: ext::sh", ":3: .*remote helper"),
        ("projects:\n  a:\n    url: u\n    pin: v1", ":4: 'v1' is no pin"),
        ("projects:\n  a:\n    url: u\n    stages: {base: [x]}", ":4: 'base' can't be"),
        ("projects:\n  a:\n    url: u\n    stages: {s: python x.py}", ":4: stage s needs a list"),
        ("families:\n  f:\n", ":2: family 'f' has no members"),
    ],
)
def test_a_bad_map_is_refused_with_its_line(text, complaint):
    with pytest.raises(BadInput, match=f"^upstream-map.yaml{complaint}"):
        parse_map(text)


def test_aliases_cannot_multiply_without_bound():
    lines = [f"a{n}: &a{n} [{', '.join([f'*a{n - 1}'] * 9)}]" for n in range(1, 12)]
    with pytest.raises(BadInput, match="aliases expanded"):
        parse_map("\n".join(["a0: &a0 x", *lines]))


def test_a_pasted_no_break_space_is_pointed_out():
    with pytest.raises(BadInput) as caught:
        parse_map(MAP.replace("format: ", "format:\xa0"))
    assert "Line 2 has a no-break space" in caught.value.hint

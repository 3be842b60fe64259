import random
import re
from dataclasses import replace

import pytest
import yaml

from patchq.model.errors import BadInput
from patchq.model.project import Project
from patchq.model.series import Base, DroppedPatch, PatchEntry, UpstreamPlan
from patchq.workspace.map_file import NEW_MAP, with_project
from patchq.workspace.series_file import with_series
from tests.workspace.samples import COMMIT, HEAD, MAP, SERIES, STYLES, as_bytes, parse_map, parse_series

OLD = parse_series(SERIES)
FIRST, SECOND, THIRD = OLD.patches
FIRST_TEXT = SERIES[SERIES.index("  # about first") : SERIES.index("  # about second")]


def rewritten(text=SERIES, **changes):
    return with_series("series.yaml", as_bytes(text), replace(parse_series(text), **changes)).decode()


def test_an_unchanged_series_changes_no_byte():
    assert rewritten(SERIES.rstrip()) == SERIES.rstrip()


def test_a_new_base_changes_only_its_own_text():
    new = SERIES.replace(
        f"{{ref: v2.7.0, commit: {COMMIT}, moved: true}}", f'{{ref: "2.10", commit: {COMMIT}}}'
    )
    assert rewritten(base=Base("2.10", COMMIT)) == new


def test_comments_travel_with_their_entry():
    moved = SERIES.replace(FIRST_TEXT, "").replace("dropped:", FIRST_TEXT + "dropped:")
    assert rewritten(patches=(SECOND, THIRD, FIRST)) == moved


def test_keys_are_changed_added_and_removed_in_place():
    patches = (replace(FIRST, arch=("a", "b"), os=()), replace(SECOND, os=("linux",)), THIRD)
    assert rewritten(patches=patches) == (
        SERIES.replace("[gfx115x]", "[a, b]")
        .replace("    os: [Windows]\n", "")
        .replace("'second.patch'\n", "'second.patch'\n    os: [linux]\n")
    )


def test_a_source_entry_becomes_a_file():
    text = rewritten(patches=(FIRST, SECOND, replace(THIRD, source=None, file="third.patch")))
    assert "  - file: third.patch\n    # by reference\n    stage: hipified\n" in text


def test_comments_follow_a_patch_into_dropped():
    text = rewritten(patches=(SECOND, THIRD), dropped=(*OLD.dropped, DroppedPatch("first")))
    assert text.endswith(
        "  # about first\n  # beside first\n  # only here\n  # below first\n  - name: first\n# the end\n"
    )


def test_a_heading_outlives_the_entry_below_it():
    text = HEAD + "patches:\n- file: a.patch\n\n# Windows\n\n# why b\n- file: b.patch\n- file: c.patch\n"
    a, _, c = parse_series(text).patches
    assert rewritten(text, patches=(a, c)) == text.replace("# why b\n- file: b.patch\n", "")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_line_ends_and_encoding_are_kept(encoding):
    patches = (*OLD.patches, PatchEntry("né", "né.patch"))
    saved = SERIES.replace("\n", "\r\n").encode(encoding)
    expected = rewritten(patches=patches).replace("\n", "\r\n").encode(encoding)
    assert with_series("series.yaml", saved, replace(OLD, patches=patches)) == expected


@pytest.mark.parametrize(
    "text",
    [
        *("2.10", "0123456", "1e5", "0x1f", "no", "null", "~", "2025-01-02", "1:30", "=", "<<"),
        *("a: b", "a #b", "[x] y", "-", "a, b", " a ", "a?b", "======="),
        *("two\nlines", 'q"\\', "\x85\u2028", "caf\udce9", "\U0001f600"),
    ],
)
def test_other_yaml_readers_see_the_same_strings(text):
    series = replace(
        OLD, patches=(replace(FIRST, upstream=UpstreamPlan(local_only=text)),), rebased_from=text
    )
    data = yaml.safe_load(with_series("series.yaml", b"", series))
    assert data["format"] == 1
    assert data["rebased_from"] == data["patches"][0]["upstream"]["local_only"] == text


def test_a_series_that_could_not_be_read_back_is_refused():
    with pytest.raises(BadInput, match="duplicate patch name"):
        rewritten(patches=(FIRST, FIRST))


def random_change(series, chance):
    patches, dropped = list(series.patches), list(series.dropped)
    name = f"new{chance.randrange(10**6)}"
    action = chance.choice(["add", "move", "set", "drop"]) if patches else "add"
    entry = (
        PatchEntry(name, f"{name}.patch") if action == "add" else patches.pop(chance.randrange(len(patches)))
    )
    if action == "set":
        plan = chance.choice([UpstreamPlan(), UpstreamPlan(local_only="a: b")])
        entry = replace(entry, arch=(*entry.arch, name), os=chance.choice([(), ("linux",)]), upstream=plan)
    if action == "drop":
        dropped.append(DroppedPatch(entry.name, "[x] y"))
    else:
        patches.insert(chance.randint(0, len(patches)), entry)
    base = chance.choice([series.base, Base(name, COMMIT)])
    return replace(series, base=base, patches=tuple(patches), dropped=tuple(dropped))


def comments_of(data):
    return sorted(re.findall(rb'# (?!only")[\w ]+', data))


@pytest.mark.parametrize("style", STYLES)
def test_random_changes_read_back_and_keep_every_comment(style):
    for seed in range(12):
        chance = random.Random(seed)
        data = STYLES[style].encode()
        series = parse_series(data)
        for _ in range(4):
            series = random_change(series, chance)
            data = with_series("series.yaml", data, series)
            assert parse_series(data) == series
            assert comments_of(data) == comments_of(STYLES[style].encode())


def test_a_project_is_appended_to_the_map():
    text = with_project(MAP.encode(), Project("2.10", "C:\\src", branch="no")).decode()
    assert text == MAP.replace("# the end", '  "2.10":\n    url: "C:\\\\src"\n    branch: "no"\n# the end')


def test_every_key_of_a_project_is_written():
    data = NEW_MAP
    for project in parse_map(MAP).projects.values():
        data = with_project(data, project)
    assert parse_map(data).projects == parse_map(MAP).projects
    assert data.startswith(NEW_MAP.removesuffix(b" {}\n"))


@pytest.mark.parametrize("text", ["# kept", "projects: # kept\n", "projects: {a: {url: u}} # kept\n"])
def test_a_project_is_added_to_a_sparse_map(text):
    data = with_project(text.encode(), Project("new", "u"))
    assert b"# kept" in data
    assert list(parse_map(data).projects) == [*parse_map(text).projects, "new"]


def test_a_project_is_added_only_once():
    with pytest.raises(BadInput, match="MIOpen already"):
        with_project(MAP.encode(), Project("miopen", "u"))

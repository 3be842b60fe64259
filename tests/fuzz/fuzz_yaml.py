"""Fuzzes the YAML readers and the rewriter: `python -m tests.fuzz.fuzz_yaml -max_total_time=60`.

A file is either refused with BadInput, or can be rewritten without losing a comment. Needs atheris.
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["patchq", "yaml"]):
    from patchq.model.errors import BadInput
    from patchq.model.project import Project
    from patchq.model.series import Base, DroppedPatch, PatchEntry
    from patchq.workspace.map_file import read_clones, read_map, with_project
    from patchq.workspace.series_file import read_series, with_series
    from patchq.workspace.yaml_file import YamlFile
    from tests.workspace.samples import COMMIT, MAP, STYLES


def accepted(read, data, *args):
    try:
        return read(YamlFile("fuzz.yaml", data), *args)
    except BadInput as error:
        assert error.message.startswith("fuzz.yaml:")
        return None


def comments(data):
    return {text.rstrip() for _, text in YamlFile("fuzz.yaml", data).comments()}


def changes_to(series):
    patches = series.patches
    yield replace(
        series, base=Base("2.10", COMMIT), patches=(*patches[::-1], PatchEntry("added", "added.diff"))
    )
    yield replace(series, patches=tuple(replace(entry, os=("plan9",), stage="base") for entry in patches))
    if patches:
        yield replace(series, patches=patches[1:], dropped=(*series.dropped, DroppedPatch(patches[0].name)))


def check(data):
    accepted(read_clones, data)
    if accepted(read_map, data):
        assert comments(data) <= comments(with_project(data, Project("added-by-fuzzer", "url")))
    if series := accepted(read_series, data, "project", "version"):
        for changed in changes_to(series):
            assert comments(data) <= comments(with_series("fuzz.yaml", data, changed))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus:
        for number, text in enumerate([MAP, "clones: {url: path}\n", *STYLES.values()]):
            Path(corpus, str(number)).write_bytes(text.encode())
        atheris.Setup([*sys.argv, corpus], check)
        atheris.Fuzz()

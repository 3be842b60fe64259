"""Workspace files that use every key, and ways to read and write them."""

from patchq.workspace.map_file import read_map
from patchq.workspace.series_file import read_series
from patchq.workspace.workspace import Workspace
from patchq.workspace.yaml_file import YamlFile

COMMIT = "134179474539648ba7dee1317959529fbd0e7f89"

MAP = """\
# Our upstreams
format: 1
families:
  dgpu: [gfx1100, gfx1101]
projects:
  torch:
    url: https://example.org/torch.git   # the main one
    branch: main
    stages:
      hipified: [python, tools/hipify.py]
    submodules: [third_party/kineto]
    watch: [".ci/**", requirements.txt]
    pin: gitlink:../super:torch
    forge: {kind: github, api: https://example.org/api, repo: a/b, fork: me/b, branch_template: "pq/{name}"}
  # folded into a monorepo
  MIOpen:
    url: ../miopen
    default: "2.10"
    moved_to: {url: https://example.org/mono.git, branch: develop, subdir: projects/miopen}
# the end
"""

SERIES = f"""\
# Patches for the wheel build
format: 1
base: {{ref: v2.7.0, commit: {COMMIT}, moved: true}}   # pinned
rebased_from: v2.6.0
patches:
  # about first
  - file: first.patch   # beside first
    arch: [gfx115x]     # only here
    os: [Windows]
    # below first
  # about second
  - file:   'second.patch'
    submodule: third_party/fbgemm
    upstream: {{pr: https://example.org/pull/1, commit: "0123456"}}
    not_upstream: [abcdef0]
  - name: third   # by reference
    source: {{url: https://example.org/fork.git, commit: {COMMIT}, path: patches/x.patch}}
    stage: hipified
    upstream:
      local_only: "ours # only"
dropped:
  - {{name: old, subject: "[ROCm] Old", upstream_commit: abc1234, submodule: sub, files: [a.c]}}
  - name: older
    reason: no
# the end
"""

HEAD = f"format: 1\nbase: {{ref: v1, commit: {COMMIT}}}\n"

# The same kind of file in the styles that YAML allows.
STYLES = {
    "usual": SERIES,
    "mixed-line-ends": SERIES.replace("\n", "\r\n", 7),
    "indentless": HEAD
    + "patches:\n# c1\n- arch:\n  - x # c2\n  - y\n  file: a.patch\n-\n  # c3\n  file: b.patch\n  os:",
    "flow-list": HEAD + "patches: [ # c1\n  {file: a.patch}, # c2\n  # c3\n  {file: b.patch}\n] # c4\n",
    "json": f'# c1\n{{"base": {{"commit": "{COMMIT}"}}, # c2\n "patches": [{{"file": "a.patch"}}]}}\n# c3',
    "aliases": HEAD + "patches:\n- file: a.patch # c1\n  arch: &r [x]\n# c2\n- file: b.patch\n  arch: *r\n",
    "block-scalar": HEAD
    + "patches:\n- file: a.patch\n  upstream:\n    local_only: | # c1\n      a\n\n# c2\n",
    "one-entry": HEAD + "patches: # c1\n  file: a.patch # c2\n",
    "empty": "---\n" + HEAD + "dropped: # c1\npatches: [] # c2\n...\n",
    "indented": f"  base:\n    commit: {COMMIT} # c1\n  patches:\n      -   file: a.patch # c2\n",
}


def as_bytes(text):
    return text.encode() if isinstance(text, str) else text


def parse_series(text):
    return read_series(YamlFile("series.yaml", as_bytes(text)), "torch", "v2.7.0", ("base", "hipified"))


def parse_map(text):
    return read_map(YamlFile("upstream-map.yaml", as_bytes(text)))


def put(root, files):
    for path, text in files.items():
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(as_bytes(text))


def sample_workspace(root):
    folder = "series/torch/v2.7.0"
    put(root, {"upstream-map.yaml": MAP, f"{folder}/series.yaml": SERIES})
    put(root, {f"{folder}/first.patch": "one\r\n", f"{folder}/second.patch": "two\n"})
    return Workspace.find(root)


def snapshot(root):
    """Every file and folder but patchq's own state."""
    paths = (path for path in root.rglob("*") if ".patchq" not in path.parts)
    return {path.relative_to(root).as_posix(): path.is_file() and path.read_bytes() for path in paths}
